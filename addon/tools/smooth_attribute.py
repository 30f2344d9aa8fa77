"""Smooth Attribute."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object, SpaceView3D

from ...core.options import Options, option
from ...core.smoothing.options import FieldOptions
from ...core.smoothing.results import SmoothedField
from ..bridge.influence import read_influence
from ..bridge.meshes import read_shape
from ..bridge.vertex_fields import field_on_screen, read_vertex_field, write_vertex_field
from ..processes.client import Job, remote
from .options import InfluenceOptions
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


@dataclass(frozen=True)
class AttributeChoice(Options):
    attribute: str = option(
        "",
        "The vertex group, colour or float attribute to smooth; if empty, the one on screen",
        names="attribute",
    )


def _field_name(obj: Object, request: Request) -> str:
    view = bpy.context.space_data
    shows_colors = isinstance(view, SpaceView3D) and (view.shading.type, view.shading.color_type) == ("SOLID", "VERTEX")
    return request.options(AttributeChoice).attribute or field_on_screen(obj, request.mode, shows_colors)


def read(obj: Object, request: Request) -> Job[SmoothedField]:
    where = request.options(InfluenceOptions)
    arrays: dict[str, object] = {**read_shape(obj)}
    arrays["values"] = read_vertex_field(obj, _field_name(obj, request))
    arrays["influence"] = read_influence(obj, request.mode, where.vertex_group, where.invert_group)
    return Job(remote.smooth_field, arrays, request.options(FieldOptions))


def write(obj: Object, result: SmoothedField, request: Request) -> str:
    name = _field_name(obj, request)
    write_vertex_field(obj, name, result.values, result.changed)
    return f"smoothed {name} on {np.count_nonzero(result.changed):,} vertices"


SMOOTH_ATTRIBUTE = Tool(
    name="smooth_attribute",
    label="Smooth Attribute",
    help="Smooth a vertex group, colour or float attribute by a size on the surface, whatever the mesh's density.",
    scope=MESHES_AND_CLOUDS,
    options=(
        AttributeChoice,
        FieldOptions,
        InfluenceOptions,
    ),
    read=read,
    write=write,
    panel="Smooth",
    order=50,
    icon="GROUP_VERTEX",
    produces=("vertex_fields",),
    menus=("VIEW3D_MT_edit_mesh_vertices", "VIEW3D_MT_paint_weight", "VIEW3D_MT_paint_vertex"),
    uses_selection=True,
    dragged_options=("size", "iterations"),
)
