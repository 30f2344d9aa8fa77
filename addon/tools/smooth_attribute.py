"""Smooth Attribute."""

from collections.abc import Generator
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object, SpaceView3D

from ...core.errors import InputError
from ...core.options import Options, option
from ...core.smoothing.options import FieldOptions
from ...core.smoothing.results import SmoothedField
from ...core.smoothing.weight_options import SmoothedWeights, WeightOptions
from ..bridge.blender import scene_of
from ..bridge.influence import read_influence, read_reflections, symmetry_axes
from ..bridge.meshes import read_shape
from ..bridge.skins import Skin, deform_groups, read_skin, rebalanced, write_skin
from ..bridge.vertex_fields import field_on_screen, read_vertex_field, write_vertex_field
from ..processes.client import Job, Progress, remote
from .options import InfluenceOptions
from .scopes import MESHES_AND_CLOUDS
from .symmetric import Mirrored
from .tool import Computation, Request, Tool

_NEAREST_BONES = WeightOptions(max_bones=2, join_pieces=False)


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


@dataclass(frozen=True, eq=False)
class _SmoothedBone(SmoothedField):
    others: SmoothedWeights
    """The other bones, spread over the mesh, to take up weight where this one was alone."""


@dataclass(frozen=True, eq=False)
class _SmoothingBone:
    bone: Computation[SmoothedField]
    others: Job[SmoothedWeights]

    def steps(self) -> Generator[Progress, None, SmoothedField]:
        smoothed = yield from self.bone.steps()
        others = yield from self.others.steps()
        return _SmoothedBone(**vars(smoothed), others=others)


def _field_names(obj: Object, request: Request) -> list[str]:
    """The field and, under X symmetry, the group that mirrors it."""
    name = _field_name(obj, request)
    counterpart = obj.vertex_groups.get(bpy.utils.flip_name(name))
    if 0 in symmetry_axes(obj) and name in obj.vertex_groups and counterpart and not counterpart.lock_weight:
        return list(dict.fromkeys([name, counterpart.name]))
    return [name]


def _skin_to_keep(obj: Object, names: list[str]) -> Skin | None:
    """All the bones' weights, if Auto Normalize is on and a bone is being smoothed."""
    settings = scene_of().tool_settings
    if obj.type != "MESH" or not settings or not settings.use_auto_normalize:
        return None
    bones = deform_groups(obj)
    return read_skin([obj], bones) if set(names) <= set(bones) else None


def read(obj: Object, request: Request) -> Computation[SmoothedField]:
    where, names = request.options(InfluenceOptions), _field_names(obj, request)
    shape, fields = read_shape(obj), [read_vertex_field(obj, name) for name in names]
    influence = read_influence(obj, request.mode, where.vertex_group, where.invert_group)
    arrays = shape | {"values": np.column_stack(fields), "influence": influence.combined()}
    job, reflections = Job(remote.smooth_field, arrays, request.options(FieldOptions)), read_reflections(obj)
    smoothing: Computation[SmoothedField] = job if reflections is None else Mirrored(job, reflections, influence)
    skin = _skin_to_keep(obj, names)
    if skin is None:
        return smoothing
    is_other = ~skin.locked & ~np.isin(skin.names, names)
    others = shape | {"weights": skin.weights * is_other[skin.bones], "bones": skin.bones}
    if not others["weights"].any():
        raise InputError("Auto Normalize is on, and no other unlocked bone can take up the weight: turn it off")
    return _SmoothingBone(smoothing, Job(remote.smooth_weights, others, _NEAREST_BONES))


def write(obj: Object, result: SmoothedField, request: Request) -> str:
    names = _field_names(obj, request)
    message = f"smoothed {' and '.join(names)} on {np.count_nonzero(result.changed):,} vertices"
    if isinstance(result, _SmoothedBone):
        skin = _skin_to_keep(obj, names)
        assert skin and result.others.bones is not None
        driven = [skin.names.index(name) for name in names]
        write_skin([obj], skin, *rebalanced(skin, driven, result.values, (result.others.bones, result.others.weights)))
        return f"{message}, keeping each one's sum"
    for name, values in zip(names, np.hsplit(result.values, len(names)), strict=True):
        write_vertex_field(obj, name, values[:, 0] if values.shape[1] == 1 else values, result.changed)
    return message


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
