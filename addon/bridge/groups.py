"""Vertex groups as arrays."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Literal, NamedTuple

import bmesh
import numpy as np
from bpy.types import Object, VertexGroup

from ...core.arrays import Array
from ...core.errors import InputError
from . import ownership
from .attributes import read_attribute
from .blender import geometry_of, mesh_of
from .ownership import Mark
from .references import names_in_use

LEAST_WEIGHT = 1e-3
"""A vertex does not join a group for less."""


class Memberships(NamedTuple):
    """One entry for each vertex in each group, sorted by vertex."""

    vertices: Array
    groups: Array
    weights: Array

    def of_group(self, index: int) -> tuple[Array, Array]:
        """The vertices of one group, and their weights."""
        own = self.groups == index
        return self.vertices[own], self.weights[own]


def read_memberships(obj: Object) -> Memberships:
    """All weights at once. Blender has no bulk access to them, and BMesh's is four times as fast as the mesh's."""
    editable = bmesh.new()
    editable.from_mesh(mesh_of(obj), face_normals=False, vertex_normals=False)
    layer = editable.verts.layers.deform.verify()
    entries = [vertex[layer] for vertex in editable.verts]
    counts = np.fromiter(map(len, entries), np.intp, len(entries))
    groups = np.fromiter(chain.from_iterable(entry.keys() for entry in entries), np.intp)
    weights = np.fromiter(chain.from_iterable(entry.values() for entry in entries), np.float32)
    editable.free()
    # A mesh may hold weights for groups that no longer exist.
    named = groups < len(obj.vertex_groups)
    return Memberships(np.arange(len(counts)).repeat(counts)[named], groups[named], weights[named])


def read_group(obj: Object, name: str) -> Array:
    """(n,) each vertex's weight in a group, 0 outside it; or a float attribute of that name, as files give them."""
    data = geometry_of(obj)
    if obj.type == "MESH" and (group := obj.vertex_groups.get(name)):
        vertices, own_weights = read_memberships(obj).of_group(group.index)
        weights = np.zeros(data.attributes.domain_size("POINT"), np.float32)
        weights[vertices] = own_weights
        return weights
    attribute = data.attributes.get(name)
    if attribute and attribute.domain == "POINT" and attribute.data_type in ("FLOAT", "INT", "BOOLEAN"):
        return read_attribute(data, name).astype(np.float32).clip(0, 1)
    raise InputError(f"it has no vertex group named {name!r}")


def write_weights(group: VertexGroup, vertices: Array, weights: Array) -> None:
    """Set the weights of some vertices, to 24 binary places, whoever made the group. Those that get 0 leave it.

    One call gives one weight to any number of vertices. So the weights are added up byte by byte, which is exact in
    float32, and takes at most 768 calls where each vertex would need its own.
    """
    members = weights > 0
    group.remove(vertices[~members].tolist())
    vertices = vertices[members]
    fixed = np.rint(weights[members].astype(np.float64) * 2**24).clip(1, 2**24).astype(np.int32)
    _add_digits(group, vertices, fixed >> 16, 2**-8, "REPLACE")
    for shift in (8, 0):
        digits = fixed >> shift & 255
        _add_digits(group, vertices[digits > 0], digits[digits > 0], 2.0 ** (shift - 24), "ADD")


def _add_digits(
    group: VertexGroup, vertices: Array, digits: Array, unit: float, how: Literal["REPLACE", "ADD"]
) -> None:
    ordered = vertices[np.argsort(digits.astype(np.uint16), kind="stable")].tolist()
    counts, start = np.bincount(digits), 0
    for digit, count in zip(np.flatnonzero(counts).tolist(), counts[counts > 0].tolist(), strict=True):
        group.add(ordered[start : start + count], digit * unit, how)
        start += count


def group_mark(vertices: Array, weights: Array, locked: bool = False) -> Mark:
    content = vertices.astype(np.int64).tobytes() + weights.astype(np.float32).tobytes()
    return Mark.of_bytes("locked" if locked else "free", content)


class _Groups(ownership.Kind):
    label = "group"
    plural = "vertex groups"

    def names(self, obj: Object) -> Collection[str]:
        return obj.vertex_groups.keys()

    def taken(self, obj: Object) -> set[str]:
        return {*self.names(obj), *geometry_of(obj).attributes.keys()}

    def marks(self, obj: Object, names: list[str]) -> list[Mark]:
        memberships = read_memberships(obj)
        groups = [obj.vertex_groups[name] for name in names]
        return [group_mark(*memberships.of_group(group.index), group.lock_weight) for group in groups]

    def is_in_use(self, obj: Object, name: str) -> bool:
        return name in names_in_use(obj) or name in bone_names(obj)

    def remove(self, obj: Object, name: str) -> None:
        obj.vertex_groups.remove(obj.vertex_groups[name])


GROUPS = _Groups()


def store_groups(obj: Object, wanted: Mapping[str, tuple[Array, Array]]) -> dict[str, str]:
    """Write groups, each from its vertices and their weights, never over the user's. Returns the names they got."""
    names = ownership.claim(obj, GROUPS, wanted)
    everything = range(len(mesh_of(obj).vertices))
    active = obj.vertex_groups.active
    for each, (vertices, weights) in wanted.items():
        if group := obj.vertex_groups.get(names[each]):
            group.remove(everything)
        write_weights(group or obj.vertex_groups.new(name=names[each]), vertices, weights)
    if active:  # It is the one that Weight Paint Mode paints into.
        obj.vertex_groups.active = active
    ownership.seal(obj, GROUPS, wanted)
    return names


def bone_names(obj: Object) -> set[str]:
    """The deforming bones of the armatures that move the object."""
    rigs = [getattr(modifier, "object", None) for modifier in obj.modifiers if modifier.type == "ARMATURE"]
    if obj.parent_type == "ARMATURE":
        rigs.append(obj.parent)
    bones = (bone for rig in rigs if rig and rig.type == "ARMATURE" for bone in rig.data.bones)
    return {bone.name for bone in bones if bone.use_deform}
