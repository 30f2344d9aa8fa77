"""The weights of the bones that deform one or several meshes, as tables with a few places for each vertex."""

from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from .blender import mesh_of
from .groups import LEAST_WEIGHT, bone_names, read_memberships, write_weights
from .influence import symmetry_axes
from .references import names_in_use


class Skin(NamedTuple):
    names: list[str]
    bones: Array
    """(n, k) places in `names`, for the vertices of all the meshes in turn."""
    weights: Array
    """(n, k) 0 in unused places."""
    locked: Array
    """For each name, whether its group is locked on any of the meshes."""


def deform_groups(obj: Object) -> list[str]:
    """The groups of the armature's deforming bones. Without an armature, those that nothing else uses."""
    names = obj.vertex_groups.keys()
    if bones := bone_names(obj):
        return [name for name in names if name in bones]
    used = names_in_use(obj)
    return [name for name in names if name not in used]


def read_skin(objects: Sequence[Object], names: list[str]) -> Skin:
    vertices, bones, weights = [], [], []
    count = 0
    for obj in objects:
        memberships = read_memberships(obj)
        places = np.array([names.index(group.name) if group.name in names else -1 for group in obj.vertex_groups], int)
        used = (places[memberships.groups] >= 0) & (memberships.weights > 0)
        vertices.append(memberships.vertices[used] + count)
        bones.append(places[memberships.groups[used]])
        weights.append(memberships.weights[used])
        count += len(mesh_of(obj).vertices)
    rows = np.concatenate(vertices)
    counts = np.bincount(rows, minlength=count)
    columns = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    shape = count, int(counts.max(initial=1))
    locked = {group.name for obj in objects for group in obj.vertex_groups if group.lock_weight}
    is_locked = np.array([name in locked for name in names])
    skin = Skin(names, np.zeros(shape, np.int32), np.zeros(shape, np.float32), is_locked)
    skin.bones[rows, columns] = np.concatenate(bones)
    skin.weights[rows, columns] = np.concatenate(weights)
    return skin


def write_skin(objects: Sequence[Object], before: Skin, bones: Array, weights: Array) -> None:
    """Write the weights that differ from those `before`. A mesh gains the groups that reach it for the first time."""
    start = 0
    for obj in objects:
        own = slice(start, start + len(mesh_of(obj).vertices))
        start, active = own.stop, obj.vertex_groups.active_index
        old = _by_bone(before.bones[own], before.weights[own], len(before.names))
        new = _by_bone(bones[own], weights[own].astype(np.float32), len(before.names))
        for name, (old_vertices, old_weights), (new_vertices, new_weights) in zip(before.names, old, new, strict=True):
            wanted, present = np.zeros((2, own.stop - own.start), np.float32)
            wanted[new_vertices], present[old_vertices] = new_weights, old_weights
            vertices = np.flatnonzero(wanted != present)
            if len(vertices):
                group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
                write_weights(group, vertices, wanted[vertices])
        obj.vertex_groups.active_index = active


def counterparts(obj: Object, names: list[str]) -> Array:
    """(k, bones) for each symmetry switch that is on, the bone that mirrors each. Only X swaps left and right."""
    places = {name: place for place, name in enumerate(names)}
    own = list(range(len(names)))
    flipped = [places.get(bpy.utils.flip_name(name), place) for name, place in places.items()]
    flipped = [other if flipped[other] == place else place for place, other in enumerate(flipped)]
    return np.array([flipped if axis == 0 else own for axis in symmetry_axes(obj)], int)


def column_of(skin: Skin, bone: int) -> Array:
    """(n,) the weights of one bone."""
    return (skin.weights * (skin.bones == bone)).sum(axis=1)


def rebalanced(skin: Skin, driven: list[int], values: Array, nearby: tuple[Array, Array]) -> tuple[Array, Array]:
    """Bones and weights in which the `driven` bones have the (n, d) `values`, and every vertex keeps its sum.

    The other unlocked bones give or take the difference in proportion. Where there are none, those `nearby`, a table
    of bones and weights, take it. Where there are none of those either, the vertex stays as it is.
    """
    is_locked = skin.locked[skin.bones]
    held = skin.weights * is_locked
    others = skin.weights * ~(is_locked | np.isin(skin.bones, driven))
    budgets = (skin.weights - held).sum(axis=1, dtype=np.float64)
    has_others = others.any(axis=1, keepdims=True)
    takers = np.hstack([others, np.where(has_others, 0, nearby[1])])
    old = np.column_stack([column_of(skin, bone) for bone in driven])
    values = np.where((values < LEAST_WEIGHT) & (old == 0), 0, values)
    stays = (values == old).all(axis=1) | ~takers.any(axis=1) | (budgets == 0)

    tiny = np.finfo(np.float32).tiny
    values = values * np.minimum(budgets / np.maximum(values.sum(axis=1), tiny), 1)[:, None]
    rest = np.maximum(budgets - values.sum(axis=1), 0)
    shares = takers * (rest / np.maximum(takers.sum(axis=1), tiny))[:, None]
    shares[stays], values[stays] = 0, old[stays]
    shares[stays, : others.shape[1]] = others[stays]
    bones = np.hstack([skin.bones, skin.bones, nearby[0], np.broadcast_to(driven, values.shape)])
    return bones, np.hstack([held, shares, values])


def _by_bone(bones: Array, weights: Array, count: int) -> list[tuple[Array, Array]]:
    """The vertices and weights of each bone."""
    used = weights > 0
    vertices, owners, values = np.nonzero(used)[0], bones[used].astype(np.uint16), weights[used]
    order = np.argsort(owners, kind="stable")
    ends = np.cumsum(np.bincount(owners, minlength=count))[:-1]
    return list(zip(np.split(vertices[order], ends), np.split(values[order], ends), strict=True))
