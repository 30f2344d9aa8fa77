import numpy as np
import pytest
from PIL import Image
from scenes import attribute
from solids import volume_of

from eigenmesh import core as em
from eigenmesh.addon.cli.main import main
from eigenmesh.core.geometry import samples

DISC = np.hypot(*(np.mgrid[:60, :90] - 25)) < 18


@pytest.fixture
def creature(tmp_path):
    vertices, faces = samples.creature(40)
    em.write_shape(em.Shape(vertices, faces.ravel(), np.full(len(faces), 3)), tmp_path / "creature.obj")
    return str(tmp_path / "creature.obj")


def test_parts_are_saved_as_objects(blender, creature, tmp_path):
    assert main(["segment", creature, "--parts", "5", "--separate", "-o", str(tmp_path / "parts.obj")]) == 0
    blender.ops.wm.obj_import(filepath=str(tmp_path / "parts.obj"))
    assert len(blender.data.objects) == 5
    assert sum(len(mesh.polygons) for mesh in blender.data.meshes) == len(em.read_shape(creature).triangles)


def test_closed_pieces_are_saved_at_once_or_from_the_parts_in_a_file(blender, creature, tmp_path):
    stored, direct, later = (str(tmp_path / name) for name in ("parts.blend", "direct.obj", "later.obj"))
    assert main(["segment", creature, "--parts", "5", "--solid", "-o", direct]) == 0
    assert main(["segment", creature, "--parts", "5", "-o", stored]) == 0
    assert main(["parts-to-objects", stored, "--solid", "-o", later]) == 0
    whole = em.read_shape(creature)
    for shape in map(em.read_shape, (direct, later)):
        assert volume_of(shape.vertices, shape.triangles) == pytest.approx(
            volume_of(whole.vertices, whole.triangles), 1e-4
        )
        surface = em.Surface(shape.vertices, shape.triangles)
        assert surface.island_count == 5 and not surface.boundary.any()


def test_a_selection_is_split_and_the_rest_is_part_zero(blender, creature, tmp_path):
    assert main(["segment", creature, "--parts", "2", "--select", "0-600", "-o", str(tmp_path / "parts.blend")]) == 0
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "parts.blend"))
    (obj,) = blender.data.objects
    labels, selected = attribute(obj, "part"), (em.read_shape(creature).triangles <= 600).all(axis=1)
    assert (set(labels[selected]), set(labels[~selected])) == ({1, 2}, {0})


def test_pictures_of_every_depth_get_labels_and_an_overlay_and_bad_ones_fail_alone(blender, tmp_path):
    (folder := tmp_path / "in").mkdir()
    grey, upright = np.where(DISC, 200, 60).astype(np.uint8), Image.Exif()
    upright[0x0112] = 6
    Image.fromarray(grey).save(folder / "grey.png")
    Image.fromarray(grey.astype(np.uint16) * 16).save(folder / "deep.png")
    Image.fromarray(np.dstack([0 * grey] * 3 + [np.uint8(255) * DISC])).save(folder / "alpha.png")
    Image.fromarray(np.rot90(grey)).save(folder / "camera.jpg", exif=upright, quality=95)
    light = blender.data.images.new("light", 90, 60, float_buffer=True)
    light.pixels.foreach_set(np.float32(np.where(DISC[::-1, :, None], [30, 20, 9, 1], [2, 3, 4, 1])).ravel())
    light.file_format = "OPEN_EXR"
    light.save(filepath=str(folder / "light.exr"))
    (folder / "junk.png").write_text("no picture")
    for name, source in (("short.png", "grey.png"), ("cut.jpg", "camera.jpg")):
        (folder / name).write_bytes((folder / source).read_bytes()[:-100])
    assert main(["segment-image", str(folder), "--parts", "2", "-o", str(tmp_path / "out")]) == 1
    good = {"grey", "deep", "alpha", "camera", "light"}
    assert {path.name.split(".")[0] for path in (tmp_path / "out").glob("*.png")} == good
    for name in good:
        assert np.mean(np.asarray(Image.open(tmp_path / "out" / f"{name}.png")) == DISC) > 0.98
        assert Image.open(tmp_path / "out" / f"{name}.overlay.png").size == (90, 60)
