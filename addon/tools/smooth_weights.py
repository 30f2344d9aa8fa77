"""Smooth Weights."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np
from bpy.types import Context, Object

from ...core.errors import InputError
from ...core.results import counted
from ...core.smoothing.weight_options import SmoothedWeights, WeightOptions
from ..bridge import objects
from ..bridge.assembly import read_assembly
from ..bridge.blender import mesh_of
from ..bridge.influence import Influence, read_influence, read_reflections
from ..bridge.skins import Skin, counterparts, deform_groups, read_skin, write_skin
from ..processes.client import Job, remote
from .options import InfluenceOptions
from .scopes import MESHES
from .symmetric import MirroredWeights
from .tool import Computation, Request, Tool


def _rig_of(obj: Object) -> tuple[str, Object]:
    """What unites the meshes of one character: their armature. Any other object is on its own."""
    is_skinned = not objects.why_unusable(obj, takes_clouds=False) and len(mesh_of(obj).polygons) > 0
    armature = obj.find_armature() if is_skinned and deform_groups(obj) else None
    return ("skin of", armature) if armature else ("only", obj)


def _first_of_each_rig(context: Context, request: Request) -> list[Object]:
    firsts: dict[tuple[str, Object], Object] = {}
    for obj in MESHES.targets(context, request):
        if obj.type != "ARMATURE":  # It is usually selected with its skin.
            firsts.setdefault(_rig_of(obj), obj)
    return list(firsts.values())


def _pieces(first: Object, request: Request) -> list[Object]:
    """The selected meshes of a character are smoothed as one, so that no crack opens between them."""
    fellows = [obj for obj in request.selected_objects() if _rig_of(obj) == _rig_of(first)]
    return objects.one_for_each_mesh([first, *sorted(fellows, key=lambda obj: obj.name)])


def _read_influence(pieces: Iterable[Object], request: Request) -> Influence:
    where, parts = request.options(InfluenceOptions), []
    refusals = []
    for obj in pieces:
        try:
            parts.append(read_influence(obj, request.mode, where.vertex_group, where.invert_group))
        except InputError as error:  # Nothing is selected on this piece, though something may be on another.
            refusals.append(error)
            count = len(mesh_of(obj).vertices)
            parts.append(Influence(np.zeros(count, np.float32), np.ones(count, np.float32)))
    if len(refusals) == len(parts):
        raise refusals[0]
    return Influence(*map(np.concatenate, zip(*parts, strict=True)))


def read(obj: Object, request: Request) -> Computation[SmoothedWeights]:
    pieces, limit = _pieces(obj, request), request.options(InfluenceOptions).vertex_group
    arrays = read_assembly(pieces)
    arrays["vertices"] -= np.array(obj.matrix_world.translation)
    has_rig = obj.find_armature() is not None
    names = [name for piece in pieces for name in deform_groups(piece) if has_rig or name != limit]
    names = list(dict.fromkeys(names))
    if not names:
        raise InputError("it has no vertex groups of deforming bones")
    if len(names) == 1 and not has_rig:
        raise InputError("it has no armature and one group, whose weights would all become 1: use Smooth Attribute")
    if not has_rig:
        request.notes.append(f"It has no armature, so {len(names)} groups were taken for bones.")
    skin = request.memo["skin"] = read_skin(pieces, names)
    influence = _read_influence(pieces, request)
    arrays |= {"weights": skin.weights, "bones": skin.bones, "locked": skin.locked, "influence": influence.combined()}
    reflections = read_reflections(obj)
    if reflections is None:
        return Job(remote.smooth_weights, arrays, request.options(WeightOptions))
    arrays["mirror_bones"] = counterparts(obj, names)
    return MirroredWeights(Job(remote.smooth_weights, arrays, request.options(WeightOptions)), reflections, influence)


def write(obj: Object, result: SmoothedWeights, request: Request) -> str:
    pieces, skin = _pieces(obj, request), cast(Skin, request.memo["skin"])
    assert result.bones is not None
    write_skin(pieces, skin, result.bones, result.weights)
    groups = counted(int(np.count_nonzero(~skin.locked)), "group")
    place = f" of {len(pieces)} meshes" if len(pieces) > 1 else ""
    return f"smoothed {groups} on {np.count_nonzero(result.changed):,} vertices{place}, over {result.size:.3g}"


SMOOTH_WEIGHTS = Tool(
    name="smooth_weights",
    label="Smooth Weights",
    help="Smooth all bones' weights at once over a size, across seams and between pieces that touch. "
    "They then sum to 1, and locked groups stay.",
    scope=replace(MESHES, targets=_first_of_each_rig),
    options=(WeightOptions, InfluenceOptions),
    read=read,
    write=write,
    panel="Smooth",
    order=45,
    icon="MOD_VERTEX_WEIGHT",
    produces=("weights",),
    menus=("VIEW3D_MT_paint_weight", "VIEW3D_MT_vertex_group"),
    uses_selection=True,
)
