"""A file may name any path. Only what lies in the input's folders reaches the output."""

import json
import os

import bpy
import numpy as np
import pytest
from PIL import Image

from eigenmesh import core as em
from eigenmesh.addon.files.loading import load
from eigenmesh.addon.files.saving import save
from eigenmesh.core.formats.sidecars import InputScope

pytestmark = pytest.mark.usefixtures("blender")
TRIANGLE = "mtllib a.mtl\nusemtl M\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"


@pytest.fixture
def photo(tmp_path):
    for name in "in", "private":
        (tmp_path / name).mkdir()
    pixels = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "private" / "photo.png")
    return tmp_path / "private" / "photo.png"


def naming(photo, suffix, name="../private/photo.png"):
    """A textured triangle that names the photo and does not hold it."""
    path = photo.parent.parent / "in" / f"a{suffix}"
    path.with_suffix(".obj").write_text(TRIANGLE)
    path.with_suffix(".mtl").write_text(f"newmtl M\nmap_Kd {name}\n")
    load(path.with_suffix(".obj"))
    if suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    elif suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), path_mode="ABSOLUTE")
    elif suffix == ".gltf":
        bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE", export_keep_originals=True)
    elif suffix == ".usda":
        bpy.ops.wm.usd_export(filepath=str(path))
        copy = path.parent / "textures" / "photo.png"
        copy.unlink(missing_ok=True)
        path.write_text(path.read_text().replace("./textures/photo.png", name))
    return path


def holds(folder, photo):
    return any(photo.read_bytes() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("first", [".obj", ".blend", ".gltf", ".fbx", ".usda"])
@pytest.mark.parametrize("second", [".obj", ".blend", ".gltf", ".glb", ".fbx", ".usdz"])
def test_a_picture_outside_is_named_and_not_copied(tmp_path, photo, first, second):
    saved = save(load(naming(photo, first)), tmp_path / "out" / "deep" / f"b{second}")
    assert not holds(tmp_path / "out", photo)
    assert first == second == ".blend" or "photo.png" in " ".join(saved.notes)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_a_link_to_a_picture_outside_is_outside(tmp_path, photo, suffix):
    try:
        (tmp_path / "in" / "photo.png").symlink_to(photo)
    except OSError:
        pytest.skip("this account may not make links")
    save(load(naming(photo, ".obj", "photo.png")), tmp_path / "out" / f"b{suffix}")
    assert not holds(tmp_path / "out", photo)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
@pytest.mark.parametrize("asked", [False, True])
def test_a_picture_comes_along_from_a_named_folder_or_when_asked_for(tmp_path, photo, suffix, asked):
    scope = InputScope(copy_outside=True) if asked else InputScope((tmp_path,))
    saved = save(load(naming(photo, ".obj")), tmp_path / "out" / f"b{suffix}", scope=scope)
    assert holds(tmp_path / "out", photo)
    assert not saved.notes


@pytest.mark.parametrize("suffix", [".obj", ".blend"])
def test_an_output_still_finds_a_picture_that_stayed_outside(tmp_path, photo, suffix):
    load(save(load(naming(photo, suffix)), tmp_path / "out" / "deep" / f"b{suffix}").paths[0])
    assert [os.path.realpath(image.filepath_from_user()) for image in bpy.data.images] == [str(photo.resolve())]


def test_a_buffer_outside_is_refused_by_name(tmp_path, photo):
    path = naming(photo, ".gltf")
    path.with_suffix(".bin").rename(photo.with_name("data.bin"))
    document = json.loads(path.read_text())
    document["buffers"][0]["uri"] = "../private/data.bin"
    path.write_text(json.dumps(document))
    with pytest.raises(em.InputError, match=r"data\.bin lies outside"):
        save(load(path), tmp_path / "out" / "b.glb")


def test_a_blend_links_to_the_output_of_another_input(tmp_path, photo):
    library = naming(photo, ".blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (available, taken):
        taken.objects = available.objects
    bpy.context.collection.objects.link(taken.objects[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(library.with_name("shot.blend")))
    scope = InputScope(outputs={library: tmp_path / "out" / "props" / "a.blend"})
    shot = save(load(library.with_name("shot.blend")), tmp_path / "out" / "shot.blend", scope=scope).paths[0]
    save(load(library), scope.outputs[library], scope=scope)
    load(shot)
    (linked,) = bpy.data.libraries
    assert os.path.realpath(bpy.path.abspath(linked.filepath)) == str(scope.outputs[library])
    assert len(bpy.context.scene.objects[0].data.vertices) == 3
