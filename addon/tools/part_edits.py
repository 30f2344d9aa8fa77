"""Correcting parts, and making them from what a mesh has already."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Context, Menu, Object, UILayout

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.options import Options, option
from ...core.results import counted
from ...core.segmentation.results import Segmented
from ..bridge import layers, meshes, objects, parts
from ..bridge.blender import Status, mesh_of, scene_of
from ..bridge.part_editing import readable, replace_parts
from ..bridge.part_materials import adopt_materials, has_corrections
from ..bridge.points import is_cloud
from ..bridge.selection import select_faces, select_points
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import NO_JOB, Computation, Request, Tool

_IN_ANY_MODE = replace(MESHES_AND_CLOUDS, needs_object_mode=False, records_settings=False)
"""The edits read through `readable`, and stay in the user's mode."""

Edit = Callable[[Object, object, Request], tuple[Array, str]]
"""From the mesh and the job's result to the new parts and what to report."""


@dataclass(frozen=True)
class AssignOptions(Options):
    to: str = option(
        "active",
        "Which part the selection joins",
        choices={
            "active": "That of the active face, or else the one with most of the selection; a new one if it has all",
            "new": "A new part",
            "number": "The part of a given number",
        },
    )
    part: int = option(0, "The part's number", low=0, when={"to": ("number",)})


def _present_parts(obj: Object) -> Array:
    """A shape without parts is all one."""
    if parts.read_parts(obj, imported=True) is None:
        return np.zeros(len(parts.visible(obj)), np.int32)
    return parts.require_parts(obj)


def _free_number(labels: Array) -> int:
    return int(np.bincount(labels[labels <= len(labels)], minlength=len(labels) + 1).argmin())


def _require_faces(obj: Object) -> None:
    if is_cloud(obj):
        raise InputError("it is a point cloud, and this needs faces")


def _merge(obj: Object, result: object, request: Request) -> tuple[Array, str]:
    labels = parts.require_parts(obj)
    touched = np.unique(labels[parts.picked(obj)])
    if len(touched) < 2:
        raise InputError("select a face in each of two or more parts")
    return np.where(np.isin(labels, touched), touched[0], labels), f"merged {len(touched):,} parts as part {touched[0]}"


def _assign(obj: Object, result: object, request: Request) -> tuple[Array, str]:
    labels, chosen, options = _present_parts(obj), parts.selected(obj), request.options(AssignOptions)
    noun = "point" if is_cloud(obj) else "face"
    if not chosen.any():
        raise InputError(f"no {noun} is selected")
    touched, counts = np.unique(labels[chosen], return_counts=True)
    part = options.part
    if options.to == "active" and len(touched) > 1:
        active = None if is_cloud(obj) else mesh_of(obj).polygons.active
        is_active = chosen & (np.arange(len(labels)) == active)
        part = int(labels[active] if is_active.any() else touched[counts.argmax()])
    elif options.to != "number":
        part = _free_number(labels[~chosen])
    return np.where(chosen, part, labels), f"assigned {counted(int(counts.sum()), noun)} to part {part}"


def _read_split(obj: Object, request: Request) -> Job[Segmented]:
    """Only the parts that have picks are sent."""
    with readable(obj) as source:
        _require_faces(source)
        labels, picks = (
            meshes.to_triangles(mesh_of(source), values) for values in (_present_parts(source), parts.picked(source))
        )
        if not picks.any():
            raise InputError("select two separate places in the same part")
        sent = np.flatnonzero(np.isin(labels, np.unique(labels[picks])))
        request.memo["sent"] = sent
        arrays = meshes.read_shape(source)
        arrays["faces"] = arrays["faces"].take(sent, axis=0)
        if arrays["polygons"] is not None:
            arrays["polygons"] = np.cumsum(np.diff(arrays["polygons"][sent], prepend=-1) > 0) - 1
        return Job(remote.bisect_part, arrays | {"labels": labels[sent], "picks": picks[sent]})


def _split(obj: Object, result: object, request: Request) -> tuple[Array, str]:
    assert isinstance(result, Segmented)
    labels, sent = _present_parts(obj), np.asarray(request.memo["sent"])
    on_triangles = meshes.to_triangles(mesh_of(obj), labels)
    leaves = np.zeros(len(on_triangles), bool)
    leaves[sent] = result.labels != on_triangles[sent]
    part = _free_number(labels)
    split = np.where(meshes.to_polygons(mesh_of(obj), leaves), part, labels)
    return split, f"split part {part} off part {on_triangles[leaves][0]}"


def _read_islands(obj: Object, request: Request) -> Job[Segmented]:
    with readable(obj) as source:
        return Job(remote.label_islands, meshes.read_shape(source))


def _islands(obj: Object, result: object, request: Request) -> tuple[Array, str]:
    assert isinstance(result, Segmented)
    labels = result.labels if is_cloud(obj) else meshes.to_polygons(mesh_of(obj), result.labels)
    return labels, f"made {counted(result.parts, 'part')} of the islands"


def _from_layer(obj: Object, name: str, plural: str) -> tuple[Array, str]:
    _require_faces(obj)
    distinct, labels = np.unique(meshes.read_integers(mesh_of(obj), name), return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"its faces are not divided into {plural}")
    return labels, f"made {counted(len(distinct), 'part')} of the {plural}"


def _writing(edit: Edit) -> Callable[[Object, object, Request], str]:
    def write(obj: Object, result: object, request: Request) -> str:
        with readable(obj, was_read=isinstance(result, Segmented)) as source:
            labels, message = edit(source, result, request)
            replace_parts(obj, source, labels.astype(np.int32))
        return message

    return write


def _writing_from(
    name: str, plural: str, is_corrected: Callable[[Object], bool], adopt: Callable[[Object], None]
) -> Callable[[Object, object, Request], str]:
    def write(obj: Object, result: object, request: Request) -> str:
        with readable(obj) as source:
            labels, message = _from_layer(source, name, plural)
            if not is_corrected(source):
                replace_parts(obj, source, labels.astype(np.int32))
                return message
        with objects.object_mode(bpy.context):
            adopt(obj)
            replace_parts(obj, obj, labels.astype(np.int32))
        return message

    return write


def _nothing(obj: Object, request: Request) -> Computation[object]:
    return NO_JOB


def _draw_select_part(layout: UILayout, context: Context) -> None:
    layout.operator(SelectPart.bl_idname, icon="RESTRICT_SELECT_OFF")


MERGE_PARTS = Tool(
    name="merge_parts",
    label="Merge",
    help="Make one part of all those that the selection touches.",
    scope=_IN_ANY_MODE,
    read=_nothing,
    write=_writing(_merge),
    panel="Edit Parts",
    order=20,
    icon="AUTOMERGE_ON",
)
ASSIGN_PART = Tool(
    name="assign_part",
    label="Assign Selection",
    help="Move the selected faces to the part of the active one, or to a new part.",
    scope=_IN_ANY_MODE,
    options=(AssignOptions,),
    read=_nothing,
    write=_writing(_assign),
    panel="Edit Parts",
    order=21,
    icon="BRUSH_DATA",
)
SPLIT_PART = Tool(
    name="split_part",
    label="Split",
    help="Split a part in two, along the best border between two places that are selected in it.",
    scope=_IN_ANY_MODE,
    read=_read_split,
    write=_writing(_split),
    panel="Edit Parts",
    order=22,
    icon="MOD_EDGESPLIT",
    draw_extras=_draw_select_part,
)
FROM_FACE_SETS = Tool(
    name="parts_from_face_sets",
    label="From Face Sets",
    help="Make a part of each face set of Sculpt Mode.",
    scope=_IN_ANY_MODE,
    read=_nothing,
    write=_writing_from(layers.FACE_SETS, "face sets", parts.has_painted_face_sets, parts.adopt_face_sets),
    panel="Edit Parts",
    order=25,
    icon="SCULPTMODE_HLT",
)
FROM_MATERIALS = Tool(
    name="parts_from_materials",
    label="From Materials",
    help="Make a part of the faces of each material.",
    scope=_IN_ANY_MODE,
    read=_nothing,
    write=_writing_from("material_index", "materials", has_corrections, adopt_materials),
    panel="Edit Parts",
    order=26,
    icon="MATERIAL",
)
FROM_ISLANDS = Tool(
    name="parts_from_islands",
    label="From Islands",
    help="Make a part of each connected piece. Vertices that are split along seams count as joined.",
    scope=_IN_ANY_MODE,
    read=_read_islands,
    write=_writing(_islands),
    panel="Edit Parts",
    order=27,
    icon="UV_ISLANDSEL",
)


class SelectPart(bpy.types.Operator):
    """Extend the selection to the whole of every part that it touches"""

    bl_idname = "eigenmesh.select_part"
    bl_label = "Select Part"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select a face in Edit Mode")
        return context.mode in ("EDIT_MESH", "EDIT_POINTCLOUD")

    def execute(self, context: Context) -> Status:
        edited = objects.one_for_each_mesh(objects.chosen(context))
        with objects.object_mode(context):
            known = [(obj, labels) for obj in edited if (labels := parts.read_parts(obj, imported=True)) is not None]
            count = sum(self._extend(context, obj, labels) for obj, labels in known)
        if not count:
            self.report(
                {"ERROR"}, "Select a face of a part first" if known else "There are no parts: run Segment first"
            )
            return {"CANCELLED"}
        self.report({"INFO"}, f"Selected {counted(count, 'part')}")
        return {"FINISHED"}

    def _extend(self, context: Context, obj: Object, labels: Array) -> int:
        touched = np.unique(labels[parts.picked(obj)])
        if len(touched):
            # By vertices, Blender would also select the neighbours' faces whose corners all lie on the border.
            modes = is_cloud(obj), False, not is_cloud(obj)
            scene_of(context).tool_settings.mesh_select_mode = modes  # type: ignore[assignment]
            select = select_points if is_cloud(obj) else select_faces
            select(obj, np.isin(labels, touched) & parts.visible(obj))
        return len(touched)


def _draw_menu_entry(self: Menu, context: Context) -> None:
    assert self.layout
    self.layout.operator(SelectPart.bl_idname, text="Part")


MENU_ENTRIES = [("VIEW3D_MT_edit_mesh_select_linked", _draw_menu_entry)]
