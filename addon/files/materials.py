"""OBJ materials. Blender reads and writes the library, for a proxy mesh that has one triangle of each material."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import Material

from ...core.formats.atomic import Staging
from ...core.formats.names import decode
from ...core.formats.shape import Shape, free_name
from ...core.formats.sidecars import encode_name, find, rename_textures
from ..bridge.blender import mesh_of, scene_of, view_layer
from .changes import change
from .linked_files import withhold_outside_images


def read_materials(shape: Shape, folder: Path) -> tuple[list[Material | None], list[str]]:
    """A material for each of the shape's, and a note on each library that is missing."""
    libraries = {name: find(folder, name) for name in shape.libraries if shape.materials}
    notes = [f"{name}, which holds its materials, was not found." for name, path in libraries.items() if not path]
    if not any(libraries.values()):
        return [bpy.data.materials.new(name) for name in shape.materials], notes
    with tempfile.TemporaryDirectory() as scratch:
        text = b"\n".join(_as_library(path) for path in libraries.values() if path)
        Path(scratch, "proxy.mtl").write_bytes(text)
        faces = (f"usemtl {name}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n" for name in shape.materials)
        Path(scratch, "proxy.obj").write_bytes("".join(["mtllib proxy.mtl\n", *faces]).encode())
        bpy.ops.wm.obj_import(filepath=str(Path(scratch, "proxy.obj")))
    mesh = mesh_of(view_layer().objects.selected[0])
    materials = [mesh.materials[face.material_index] if mesh.materials else None for face in mesh.polygons]
    bpy.data.meshes.remove(mesh)
    return materials, notes


def _as_library(path: Path) -> bytes:
    """A library that can be read from anywhere. A PLY names only textures, each of which makes a material."""
    if path.suffix.lower() != ".mtl":
        return encode_name(f"newmtl {path.stem}\nmap_Kd {path.absolute()}")
    text = rename_textures(path, lambda texture, _: str(texture.absolute())).removeprefix(b"\xef\xbb\xbf")
    return re.sub(rb"newmtl[^\r\n]*", lambda line: decode(line[0]).encode(), text)  # As the OBJ's names were.


def write_material_library(names: Sequence[str], staging: Staging) -> str:
    """Stage a library of these materials with its textures, and return its name."""
    stem = _stem_of(staging)
    with tempfile.TemporaryDirectory(dir=staging.folder) as scratch, ExitStack() as undo:
        withhold_outside_images(undo, staging)
        _copy_images(Path(scratch), stem, undo)
        _select_proxy(names, undo)
        path = str(Path(scratch, f"{stem}.obj"))
        bpy.ops.wm.obj_export(filepath=path, export_selected_objects=True, path_mode="STRIP")
        return staging.carry(Path(scratch), f"{stem}.mtl")


def textures_in(library: str, staging: Staging) -> list[str]:
    """The pictures that a library of `write_material_library` names."""
    path = staging.folder / library
    text = (path if path.exists() else staging.destination.parent / library).read_text(errors="replace")
    names = {Path(line.split()[-1]).stem for line in text.splitlines() if line.startswith("map_")}
    return [name.removeprefix(f"{_stem_of(staging)}_") for name in sorted(names)]


def _stem_of(staging: Staging) -> str:
    return "_".join(staging.destination.stem.split())


def _select_proxy(names: Sequence[str], undo: ExitStack) -> None:
    mesh = bpy.data.meshes.new("proxy")
    undo.callback(bpy.data.meshes.remove, mesh)
    mesh.from_pydata([(0, 0, 0)] * 3 * len(names), [], [range(3 * i, 3 * i + 3) for i in range(len(names))])
    for face, name in zip(mesh.polygons, names, strict=True):
        mesh.materials.append(bpy.data.materials[name])
        face.material_index = face.index
    for obj in list(view_layer().objects.selected):
        obj.select_set(False)
        undo.callback(obj.select_set, True)
    obj = bpy.data.objects.new("proxy", mesh)
    scene_of().collection.objects.link(obj)
    obj.select_set(True)


def _copy_images(folder: Path, stem: str, undo: ExitStack) -> None:
    """Give each image a file in this folder for now. The exporter only names packed ones, and never writes them."""
    taken: list[str] = []
    for image in bpy.data.images:
        path = Path(bpy.path.abspath(image.filepath, library=image.library))
        if not image.users or not (image.packed_file or os.path.isfile(path)):  # noqa: PTH113
            continue
        content = image.packed_file.data if image.packed_file else path.read_bytes()
        suffix = path.suffix or (".jpg" if content.startswith(b"\xff\xd8") else f".{image.file_format.lower()}")
        taken.append(free_name(f"{stem}_{bpy.path.clean_name(Path(image.name).stem)}", taken))
        (folder / (taken[-1] + suffix)).write_bytes(content)
        change(undo, image, "filepath_raw", str(folder / (taken[-1] + suffix)))
