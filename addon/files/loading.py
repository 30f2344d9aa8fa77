"""Any supported file into Blender: `load` for a run without a window, `add_to_scene` for the user's open scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import bpy
from bpy.types import Object

from ...core.errors import InputError
from ...core.formats.catalog import SCENE_SUFFIXES, check_counts, check_readable, suffix_of
from ...core.formats.shape import Shape
from ...core.formats.sidecars import as_text
from ..bridge.blender import active_collection, mesh_of, scene_of, view_layer
from ..processes.client import Job, compute, remote
from .building import Piece, build_objects, share_offset
from .materials import read_materials
from .scene_reading import Frame, append_blend, import_scene, open_blend


@dataclass(frozen=True, eq=False)
class Loaded:
    """A file in the scene, with what `save` needs to write it again faithfully."""

    path: Path
    objects: list[Object]
    """Its visible meshes and clouds. They are selected, and the first is active."""
    notes: tuple[str, ...] = ()
    frame: Frame | None = None
    """The axes that a scene format declares. Other formats declare none, and their numbers are taken as they are."""
    source: Shape | None = None
    pieces: list[Piece] = field(default_factory=list)

    @property
    def up(self) -> str:
        """Which of the scene's axes is probably up. OBJ files are Y up by custom."""
        return "Y" if suffix_of(self.path) == ".obj" else "Z"


def empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def load(path: str | Path) -> Loaded:
    """Make a file the whole scene. Scripts and drivers in a .blend do not run."""
    path = Path(path).absolute()
    suffix = suffix_of(path)
    check_readable(path)
    if suffix not in SCENE_SUFFIXES:
        from ...core.formats.files import read_shape

        shape = read_shape(path)
        empty_scene()
        pieces, notes = _place(shape, path)
        return Loaded(path, _select([piece.object for piece in pieces]), notes, None, shape, pieces)
    if suffix == ".blend":
        open_blend(path)
        frame = Frame()
    else:
        empty_scene()
        frame = import_scene(path)
    shapes = [obj for obj in view_layer().objects if obj.type in ("MESH", "POINTCLOUD")]
    if suffix != ".blend" and not shapes:
        raise InputError("the file holds no mesh or point cloud")
    meshes = {mesh_of(obj) for obj in shapes if obj.type == "MESH"}
    check_counts(sum(len(mesh.vertices) for mesh in meshes), sum(len(mesh.polygons) for mesh in meshes))
    objects = _select(shapes)
    hidden = len(shapes) - len(objects)
    notes = (f"{hidden} hidden or locked objects were left as they are.",) if hidden else ()
    return Loaded(path, objects, notes, frame)


def _place(shape: Shape, path: Path) -> tuple[list[Piece], tuple[str, ...]]:
    materials, notes = read_materials(shape, path.parent)
    return build_objects(shape, as_text(path.stem), materials, active_collection()), (*shape.notes, *notes)


def _select(objects: list[Object]) -> list[Object]:
    """Select only these objects, and return those that let themselves be selected."""
    layer = view_layer()
    layer.update()
    for obj in list(layer.objects.selected):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    selected = [obj for obj in objects if obj.select_get() and obj.visible_get()]
    layer.objects.active = selected[0] if selected else None
    return selected


def add_to_scene(path: str | Path, objects: Sequence[str] = (), collections: Sequence[str] = ()) -> list[Object]:
    """Add a file to the open scene, remove nothing, and return the new objects, which are selected.

    Of a .blend, only the named `objects` and `collections` are taken, if any are named.
    """
    return add_with_notes(Path(path).absolute(), objects, collections)[0]


def add_with_notes(
    path: Path, objects: Sequence[str] = (), collections: Sequence[str] = ()
) -> tuple[list[Object], tuple[str, ...]]:
    """`add_to_scene`, with the reader's notes. With a window, the compute process does the reading."""
    check_readable(path)
    is_scene = suffix_of(path) in SCENE_SUFFIXES
    notes: tuple[str, ...] = ()
    fields = None if is_scene else vars(compute(Job(remote.read_shape, {"path": str(path), "keep_source": False})))
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    before = set(bpy.data.objects)
    if fields:
        pieces, notes = _place(Shape(**fields), path)
        share_offset([piece.object for piece in pieces], scene_of())
    elif suffix_of(path) == ".blend":
        append_blend(path, active_collection(), objects, collections)
    else:
        import_scene(path, pack_images=True)
    view_layer().update()
    return _select([obj for obj in view_layer().objects if obj not in before]), notes
