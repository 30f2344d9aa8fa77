"""Smooth Attribute."""

from typing import Any

import numpy as np

from ...core.smoothing.options import FieldOptions
from ..bridge.influence import read_influence
from ..bridge.meshes import read_shape
from ..bridge.vertex_fields import active_field, read_vertex_field, write_vertex_field
from ..processes.client import Job
from .mesh_tool import MeshTool
from .options import AttributeChoice, InfluenceOptions


class SmoothAttribute(MeshTool):
    """Smooth a vertex group, colour or float attribute by a size on the surface, whatever the mesh's density."""

    bl_idname = "eigenmesh.smooth_attribute"
    bl_label = "Smooth Attribute"
    group, order, icon = "Smooth", 50, "GROUP_VERTEX"
    menus = ("VIEW3D_MT_edit_mesh_vertices", "VIEW3D_MT_paint_weight", "VIEW3D_MT_paint_vertex")
    option_sets = (AttributeChoice, FieldOptions, InfluenceOptions)
    uses_selection = True

    def read(self, context: Any, obj: Any) -> Job:
        arrays = read_shape(obj)
        arrays["values"] = read_vertex_field(obj, self._name(obj))
        arrays["influence"] = read_influence(obj, self.started_in, **self.settings(InfluenceOptions))
        return Job("smooth_field", arrays, self.settings(FieldOptions))

    def write(self, context: Any, obj: Any, result: Any) -> str:
        name = self._name(obj)
        write_vertex_field(obj, name, result.values, result.changed)
        return f"smoothed {name} on {np.count_nonzero(result.changed):,} vertices"

    def _name(self, obj: Any) -> str:
        return self.settings()["attribute"] or active_field(obj, self.started_in)
