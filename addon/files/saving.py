"""The scene into any written format, whole or not at all."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from ...core.formats.atomic import Staging, explaining_failure, staged
from ...core.formats.catalog import SCENE_SUFFIXES, check_holds, holds, suffix_of
from ...core.formats.files import stage_shape
from ...core.formats.shape import Shape
from ...core.formats.sidecars import InputScope, sidecars
from ..bridge.attributes import write_attribute
from ..bridge.blender import mesh_of, scene_of
from .building import state_of
from .columns import NORMAL_ATTRIBUTE
from .gathering import gather, shows_result, update_source
from .linked_files import check_buffers
from .loading import Loaded
from .materials import write_materials
from .scene_reading import Y_UP, Frame
from .scene_writing import write_blend, write_fbx, write_gltf


@dataclass(frozen=True)
class Saved:
    paths: list[Path]
    """The main file, and then its sidecars."""
    notes: tuple[str, ...]


def save(
    loaded: Loaded,
    path: str | Path,
    overwrite: bool = False,
    protect: Iterable[Path] = (),
    staging: Path | None = None,
    scope: InputScope | None = None,
) -> Saved:
    """Write the scene in the format of the path's suffix. No other file is ever replaced by a sidecar.

    Given a `staging` folder, the files go there instead, for a caller that moves them beside `path` itself.
    """
    path = Path(path).absolute()
    protected = [*protect, *sidecars(loaded.path)]
    scope = (scope or InputScope()).including(loaded.path.parent, loaded.path.resolve().parent)
    check_holds(path)
    if staging is None:
        with staged(path, overwrite, protected, scope) as files:
            notes = _write(loaded, files)
            return Saved(files.publish(), notes + files.notes)
    with explaining_failure(path):
        files = Staging(staging, path, protected, scope)
        notes = _write(loaded, files)
    return Saved([files.path, *(staging / name for name in files.names)], notes + files.notes)


def _write(loaded: Loaded, staging: Staging) -> tuple[str, ...]:
    suffix, origin = suffix_of(staging.destination), suffix_of(loaded.path)
    check_buffers(loaded.path, staging.scope)
    if suffix not in SCENE_SUFFIXES:
        return stage_shape(_shape_of(loaded, staging), staging)
    _refresh_normals(loaded)
    if suffix == ".blend":
        return tuple(write_blend(staging, origin == ".blend"))
    if suffix != ".fbx":
        return tuple(write_gltf(staging, loaded.frame is not None, origin in (".glb", ".gltf")))
    if loaded.frame is None:
        return tuple(write_fbx(staging, Y_UP if loaded.up == "Y" else Frame(), turn=False))
    return tuple(write_fbx(staging, loaded.frame, turn=True))


def _is_still_its_source(loaded: Loaded) -> bool:
    """Whether the scene is the loaded file, with no more than other positions and attributes."""
    try:
        same = all(state_of(piece.object) == piece.state for piece in loaded.pieces)
    except ReferenceError:
        return False
    return loaded.source is not None and same and len(scene_of().objects) == len(loaded.pieces)


def _shape_of(loaded: Loaded, staging: Staging) -> Shape:
    suffix = suffix_of(staging.destination)
    shown = shows_result(scene_of().objects) and holds(suffix, ["face_labels"])
    # A PLY's textures become an OBJ's materials by way of Blender's.
    needs_library = suffix == ".obj" and suffix_of(loaded.path) != ".obj" and len(bpy.data.images) > 0
    if loaded.source and not needs_library and _is_still_its_source(loaded):
        return update_source(loaded.source, loaded.pieces, shown)
    shape = gather(bpy.context, None, loaded.frame.matrix if loaded.frame else np.eye(3), shown)
    if suffix != ".obj" or not shape.materials:
        return shape
    names = tuple(name.replace(" ", "_") for name in shape.materials)
    return replace(shape, materials=names, libraries=(write_materials(shape.materials, staging),))


def _refresh_normals(loaded: Loaded) -> None:
    """Let the normals of a mesh file follow its moved vertices, as they do on the way to any other format."""
    source = loaded.source
    if source is None or not len(source.sizes) or ("nx" not in source.columns and source.corner_normals is None):
        return
    if not _is_still_its_source(loaded):
        return
    shape = update_source(source, loaded.pieces, False)
    for piece in loaded.pieces:
        if shape.corner_normals is not None and len(mesh_of(piece.object).loops):
            write_attribute(mesh_of(piece.object), "custom_normal", shape.corner_normals[piece.corners], "CORNER")
        elif shape.normals is not None:
            write_attribute(mesh_of(piece.object), NORMAL_ATTRIBUTE, shape.normals[piece.vertices].astype(np.float32))
