"""Splitting shapes into parts, and picking a part."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, UILayout

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.options import Options, option
from ...core.results import counted
from ...core.segmentation.options import SegmentOptions
from ...core.segmentation.results import Segmented
from ..bridge import display, meshes, objects, parts
from ..bridge.attributes import read_attribute
from ..bridge.blender import mesh_of
from ..bridge.part_materials import write_materials
from ..bridge.points import is_cloud
from ..bridge.selection import select_faces, select_points
from ..bridge.separating import separate
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Settings, Tool

_NEED_FACES = ("respect_seams", "respect_sharp", "respect_materials", "face_sets", "materials", "seams")
_NEED_MESH = ("vertex_groups", "separate")


@dataclass(frozen=True)
class SegmentScopeOptions(Options):
    only_selected: bool = option(True, "In Edit Mode, split just the selected faces and keep the other parts")
    respect_seams: bool = option(False, "Put borders on UV seams")
    respect_sharp: bool = option(False, "Put borders on edges that are marked sharp", label="Respect Sharp Edges")
    respect_materials: bool = option(False, "Put borders between materials")


@dataclass(frozen=True)
class SegmentOutputOptions(Options):
    face_sets: bool = option(False, "Make the parts the face sets of Sculpt Mode", label="Make Face Sets")
    vertex_groups: bool = option(False, "Make a vertex group for each part", label="Make Vertex Groups")
    materials: bool = option(False, "Give each part a material in its colour", label="Make Materials")
    seams: bool = option(False, "Mark the borders as UV seams", label="Mark UV Seams")
    separate: bool = option(False, "Make each part an object, with its UVs and materials", label="Separate Objects")


def _visible(obj: Any) -> Array:
    count = obj.data.attributes.domain_size(parts.domain_of(obj))
    return ~meshes.read_flags(obj.data, ".hide_vert" if is_cloud(obj) else ".hide_poly", count)


def _selected(obj: Any) -> Array:
    """Which faces, or points of a cloud, are selected."""
    if is_cloud(obj):
        return meshes.read_selection(obj)
    return meshes.read_flags(obj.data, ".select_poly", len(obj.data.polygons)) & _visible(obj)


def _fit_in(labels: Array, earlier: Array | None) -> Array:
    """New `labels` among the `earlier` ones, which stay where they are -1. New parts take the lowest free numbers."""
    new = labels >= 0
    result = np.zeros_like(labels) if earlier is None else earlier
    free = np.setdiff1d(np.arange(labels.max() + result.max(initial=0) + 2), result[~new])
    result[new] = free[labels[new]]
    return result


def _is_limited(request: Request) -> bool:
    """In Edit Mode with nothing selected at all, the whole shape is meant."""
    if request.mode != "EDIT" or not request.options(SegmentScopeOptions).only_selected:
        return False
    usable = (obj for obj in request.selected_objects() if not objects.why_unusable(obj))
    return any(meshes.read_selection(obj).any() for obj in usable)


def read(obj: Any, request: Request) -> Job[Segmented]:
    scope, arrays, mesh = request.options(SegmentScopeOptions), meshes.read_shape(obj), obj.data
    for name in _NEED_FACES * is_cloud(obj) + _NEED_MESH * (obj.type != "MESH"):
        if request.settings[name]:
            raise InputError(f"it is a point cloud, and {name} needs {'faces' if name in _NEED_FACES else 'a mesh'}")
    faces = slice(None) if arrays["polygons"] is None else arrays["polygons"]
    if _is_limited(request) and not (selected := _selected(obj)).all():
        arrays["selection"] = selected[faces]
    if scope.respect_seams or scope.respect_sharp:
        marked = meshes.read_flags(mesh, "sharp_edge", len(mesh.edges)) & scope.respect_sharp
        marked |= scope.respect_seams and parts.users_seams(obj)
        arrays["seams"] = read_attribute(mesh, ".edge_verts")[marked]
    if scope.respect_materials:
        arrays["regions"] = meshes.read_integers(mesh, "material_index")[faces]
    return Job(remote.segment, arrays, request.options(SegmentOptions))


def write(obj: Object, result: Segmented, request: Request) -> str:
    labels = result.labels if is_cloud(obj) else meshes.to_polygons(mesh_of(obj), result.labels)
    changed, outputs = labels >= 0, request.options(SegmentOutputOptions)
    if not changed.all():
        labels = _fit_in(labels, parts.read_parts(obj))
    display.show(obj, parts.store_parts(obj, labels))
    if outputs.face_sets and (kept := parts.write_face_sets(obj, labels, changed)):
        request.notes.append(f"Kept the face sets that you painted on {counted(kept, 'face')}.")
    if outputs.vertex_groups:
        parts.write_vertex_groups(obj, labels)
    if outputs.materials and (kept := write_materials(obj, labels, changed)):
        request.notes.append(f"Kept the materials that you chose or edited on {counted(kept, 'face')}.")
    if outputs.seams:
        parts.write_seams(obj, labels)
    if outputs.separate:
        separate(obj, np.where(changed, labels, -1))
    made = counted(result.parts, "object" if outputs.separate else "part")
    return f"split {'it' if changed.all() else 'the selection'} into {made}"


def _result_kinds(settings: Settings) -> tuple[str, ...]:
    kinds = {"separate": "objects", "materials": "materials"}
    return tuple(kind for name, kind in kinds.items() if settings.get(name)) or ("face_labels",)


def _draw_extras(layout: UILayout, context: Context) -> None:
    layout.operator(SelectPart.bl_idname, icon="RESTRICT_SELECT_OFF")


SEGMENT = Tool(
    name="segment",
    label="Segment",
    help="Split the shape into its natural parts, such as limbs, handles and legs, with borders along the creases.",
    scope=MESHES_AND_CLOUDS,
    options=(
        SegmentOptions,
        SegmentScopeOptions,
        SegmentOutputOptions,
    ),
    read=read,
    write=write,
    panel="Parts",
    order=10,
    icon="MOD_EXPLODE",
    produces=_result_kinds,
    uses_selection=True,
    draw_extras=_draw_extras,
)


class SelectPart(bpy.types.Operator):
    """Extend the selection to the whole of every part that it touches"""

    bl_idname = "eigenmesh.select_part"
    bl_label = "Select Part"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select a face in Edit Mode")
        return context.mode in ("EDIT_MESH", "EDIT_POINTCLOUD")

    def execute(self, context: Any) -> Any:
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

    def _extend(self, context: Any, obj: Any, labels: Array) -> int:
        touched = labels[_selected(obj)]
        if not len(touched) and not is_cloud(obj):
            corners = meshes.read_selection(obj)[read_attribute(obj.data, ".corner_vert")]
            touched = meshes.on_corners(obj.data, labels)[corners]
        if len(touched):
            # By vertices, Blender would also select the neighbours' faces whose corners all lie on the border.
            context.tool_settings.mesh_select_mode = (is_cloud(obj), False, not is_cloud(obj))
            select = select_points if is_cloud(obj) else select_faces
            select(obj, np.isin(labels, touched) & _visible(obj))
        return len(np.unique(touched))


def _draw_select_part(self: Any, context: Any) -> None:
    self.layout.operator(SelectPart.bl_idname, text="Part")


MENU_ENTRIES = [("VIEW3D_MT_edit_mesh_select_linked", _draw_select_part)]
