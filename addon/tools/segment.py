"""Splitting shapes into parts, and picking a part."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.results import counted
from ...core.segmentation.options import SegmentOptions
from ..bridge import display, meshes, objects, parts
from ..bridge.attributes import read_attribute, store
from ..bridge.points import is_cloud
from ..bridge.selection import select_faces, select_points
from ..bridge.separating import separate
from ..processes.client import Job
from .mesh_tool import MeshTool
from .options import SegmentOutputOptions, SegmentScopeOptions

_NEED_FACES = ("respect_seams", "respect_sharp", "respect_materials", "face_sets", "materials", "seams")
_NEED_MESH = ("vertex_groups", "separate")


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


class Segment(MeshTool):
    """Split the shape into its natural parts, such as limbs, handles and legs, with borders along the creases."""

    bl_idname = "eigenmesh.segment"
    bl_label = "Segment"
    option_sets = (SegmentOptions, SegmentScopeOptions, SegmentOutputOptions)
    group, order, icon = "Parts", 10, "MOD_EXPLODE"
    produces = ("face_labels",)
    uses_selection = True

    @classmethod
    def result_kinds(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        kinds = {"separate": "objects", "materials": "materials"}
        return tuple(kind for name, kind in kinds.items() if settings.get(name)) or cls.produces

    @classmethod
    def draw_extras(cls, layout: Any, context: Any) -> None:
        layout.operator(SelectPart.bl_idname, icon="RESTRICT_SELECT_OFF")

    def read(self, context: Any, target: Any) -> Job:
        settings, arrays, mesh = self.settings(), meshes.read_shape(target), target.data
        for name in _NEED_FACES * is_cloud(target) + _NEED_MESH * (target.type != "MESH"):
            if settings[name]:
                raise InputError(
                    f"it is a point cloud, and {name} needs {'faces' if name in _NEED_FACES else 'a mesh'}"
                )
        faces = slice(None) if arrays["polygons"] is None else arrays["polygons"]
        if self._is_limited(context) and not (selected := _selected(target)).all():
            arrays["selection"] = selected[faces]
        if settings["respect_seams"] or settings["respect_sharp"]:
            marked = meshes.read_flags(mesh, "sharp_edge", len(mesh.edges)) & settings["respect_sharp"]
            marked |= settings["respect_seams"] and parts.users_seams(target)
            arrays["seams"] = read_attribute(mesh, ".edge_verts")[marked]
        if settings["respect_materials"]:
            arrays["regions"] = parts.read_integers(mesh, "material_index")[faces]
        return Job("segment", arrays, self.settings(SegmentOptions))

    def _is_limited(self, context: Any) -> bool:
        """In Edit Mode with nothing selected at all, the whole shape is meant."""
        if self.started_in != "EDIT" or not self.settings()["only_selected"]:
            return False
        usable = (obj for obj in {context.object, *objects.chosen(context)} if obj and not objects.why_unusable(obj))
        return any(meshes.read_selection(obj).any() for obj in usable)

    def write(self, context: Any, target: Any, result: Any) -> str:
        labels = result.labels if is_cloud(target) else meshes.to_polygons(target.data, result.labels)
        changed, outputs = labels >= 0, SegmentOutputOptions(**self.settings(SegmentOutputOptions))
        if not changed.all():
            labels = _fit_in(labels, parts.read_parts(target))
        display.show(target, store(target, parts.PART, labels, parts.domain_of(target)))
        if outputs.face_sets:
            parts.write_face_sets(target, labels, changed)
        if outputs.vertex_groups:
            parts.write_vertex_groups(target, labels)
        if outputs.materials:
            parts.write_materials(target, labels, changed)
        if outputs.seams:
            parts.write_seams(target, labels)
        if outputs.separate:
            separate(target, np.where(changed, labels, -1))
        made = counted(result.parts, "object" if outputs.separate else "part")
        return f"split {'it' if changed.all() else 'the selection'} into {made}"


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
