"""Selecting vertices by number or by group, as a user would before pressing a tool's button."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.errors import InputError
from ..bridge.blender import scene_of, view_layer
from ..bridge.groups import read_group
from ..bridge.meshes import local_positions
from ..bridge.objects import one_for_each_mesh
from ..bridge.selection import select_points
from .options import SelectionOptions


@contextmanager
def selecting(objects: Sequence[Object], options: SelectionOptions) -> Iterator[None]:
    """Be in Edit Mode with the asked vertices selected, on the objects that have any. Without a request, do nothing."""
    if not (options.select or options.select_group):
        yield
        return
    distinct = one_for_each_mesh(objects)
    if options.select:
        masks = _by_index(distinct, options.ranges())
    else:
        masks = [_by_name(obj, options.select_group) for obj in distinct]
    edited = [obj for obj, mask in zip(distinct, masks, strict=True) if mask.any()]
    if not edited:
        raise InputError(f"no vertex belongs to a vertex group or attribute named {options.select_group!r}")
    for obj, mask in zip(distinct, masks, strict=True):
        select_points(obj, mask)
    left_out = [obj for obj in objects if obj not in edited]
    for obj in left_out:
        obj.select_set(False)
    view_layer().objects.active = edited[0]
    scene_of().tool_settings.mesh_select_mode = (True, False, False)  # type: ignore[assignment]
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        for obj in left_out:
            obj.select_set(True)


def _by_index(objects: Sequence[Object], ranges: Sequence[range]) -> list[Array]:
    ends = np.cumsum([len(local_positions(obj)) for obj in objects])
    mask = np.zeros(ends[-1], bool)
    for indices in ranges:
        if indices.stop > len(mask):
            raise InputError(f"there is no vertex {indices[-1]}: the file has {len(mask):,}, counted from 0")
        mask[indices.start : indices.stop] = True
    return np.split(mask, ends[:-1])


def _by_name(obj: Object, name: str) -> Array:
    try:
        return read_group(obj, name) > 0
    except InputError:  # Another of the file's objects may have it.
        return np.zeros(len(local_positions(obj)), bool)
