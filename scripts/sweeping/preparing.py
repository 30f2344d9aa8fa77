"""What a user does before the tools that need more than a shape: parts, weights, picked faces or a copy."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from eigenmesh.addon.bridge import parts
from eigenmesh.addon.bridge.blender import mesh_of
from eigenmesh.addon.bridge.groups import bone_names, read_group, write_weights
from eigenmesh.addon.bridge.points import is_cloud
from eigenmesh.addon.bridge.selection import select_faces
from eigenmesh.addon.bridge.separating import add_copy
from eigenmesh.addon.bridge.skins import deform_groups
from eigenmesh.addon.run import press
from eigenmesh.addon.tools.segment import SEGMENT
from eigenmesh.core.arrays import Array
from eigenmesh.core.errors import InputError

from .snapshots import GROUP

Preparation = Callable[[Sequence[Object]], list[Object]]
"""From the selected objects to those that the tool must now accept."""

_PARTS = 3


def _with_weights(objects: Sequence[Object]) -> list[Object]:
    """A rigged mesh has its bones. Any other gets a second group, which holds the rest of the weight."""
    meshes = [obj for obj in objects if not is_cloud(obj)]
    for obj in meshes:
        if not bone_names(obj):
            rest = 1 - read_group(obj, GROUP)
            write_weights(obj.vertex_groups.new(name="Users Rest"), np.arange(len(rest)), rest)
    return [obj for obj in meshes if deform_groups(obj)]


def _with_copy(objects: Sequence[Object]) -> list[Object]:
    """A mesh again, turned and moved within its own coordinates."""
    meshes = [obj for obj in objects if obj.type == "MESH" and mesh_of(obj).vertices]
    for obj in meshes[:1]:
        mesh = mesh_of(obj).copy()
        assert mesh
        mesh.transform(Matrix.Translation(obj.dimensions) @ Matrix.Rotation(1, 4, "X"), shape_keys=True)
        meshes.append(add_copy(obj, mesh, "Users Copy"))
    return meshes


def _with_parts(
    objects: Sequence[Object], pick: Callable[[Array], Array] | None = None, **outputs: bool
) -> list[Object]:
    """Segment, and select the faces that `pick` chooses by their parts. It takes two parts, and two faces."""
    with suppress(InputError):  # That is a finding of Segment's own.
        press(SEGMENT, {"parts": _PARTS, **outputs})
    ready = []
    for obj in objects:
        labels = None if is_cloud(obj) else parts.read_parts(obj)
        if labels is None or not np.ptp(labels):
            continue
        if pick:
            picked = np.isin(np.arange(len(labels)), pick(labels))
            select_faces(obj, picked)
            if np.count_nonzero(picked) < 2:
                continue
        ready.append(obj)
    return ready


def _across_parts(labels: Array) -> Array:
    return np.array([labels.argmin(), labels.argmax()])


def _within_a_part(labels: Array) -> Array:
    return np.flatnonzero(labels == np.bincount(labels).argmax())[[0, -1]]


PREPARATIONS: dict[str, Preparation] = {
    "smooth_weights": _with_weights,
    "make_instances": _with_copy,
    "merge_parts": partial(_with_parts, pick=_across_parts),
    "assign_part": partial(_with_parts, pick=_across_parts),
    "split_part": partial(_with_parts, pick=_within_a_part),
    "parts_from_face_sets": partial(_with_parts, face_sets=True),
    "parts_from_materials": partial(_with_parts, materials=True),
    "parts_to_face_sets": _with_parts,
    "parts_to_vertex_groups": _with_parts,
    "parts_to_materials": _with_parts,
    "parts_to_seams": _with_parts,
    "parts_to_objects": _with_parts,
}
