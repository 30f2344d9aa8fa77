"""Reading and changing parts without leaving Edit Mode, which would take longer than any edit."""

from collections.abc import Iterator
from contextlib import contextmanager

import bmesh
import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from . import display, objects, parts, records
from .attributes import read_attribute, stored_name
from .blender import mesh_of
from .meshes import polygon_starts
from .points import is_cloud


@contextmanager
def readable(obj: Object, was_read: bool = False) -> Iterator[Object]:
    """The object as it stands, with arrays that can be read: itself, or in Edit Mode a throw-away copy.

    If it `was_read` in this way just now, its mesh is up to date, which saves most of the time.
    """
    if obj.mode == "EDIT" and obj.type == "MESH":
        if not was_read:
            obj.update_from_editmode()
        mesh = mesh_of(obj).copy()
        assert mesh
        copy = bpy.data.objects.new(obj.name, mesh)
        copy.matrix_world = obj.matrix_world
        try:
            yield copy
        finally:
            bpy.data.objects.remove(copy)
            bpy.data.meshes.remove(mesh)
    elif obj.use_dynamic_topology_sculpting:
        with objects.object_mode(bpy.context):
            yield obj
    else:
        yield obj


def replace_parts(obj: Object, source: Object, labels: Array) -> None:
    """Store and show new parts. `source` is what `readable` gave."""
    if source == obj or is_cloud(source) or not _replace_in_edit_mesh(obj, source, labels):
        with objects.object_mode(bpy.context):
            display.show(obj, parts.store_parts(obj, labels))


def _replace_in_edit_mesh(obj: Object, copy: Object, labels: Array) -> bool:
    """Write to the copy, and hand over what changed. False if that takes new attributes."""
    mesh, before = mesh_of(copy), parts.read_parts(copy)
    if before is None:
        return False
    names, was_shown = mesh.attributes.keys(), display.shown_on(copy)
    name = parts.store_parts(copy, labels)
    display.show(copy, name)
    editable = bmesh.from_edit_mesh(mesh_of(obj))
    layer = editable.faces.layers.int.get(name)
    is_painted = not display.has_window
    if layer is None or mesh.attributes.keys() != names or (is_painted and was_shown != display.shown_on(copy)):
        return False
    editable.faces.ensure_lookup_table()
    changed = np.flatnonzero(labels != before)
    faces = list(map(editable.faces.__getitem__, changed.tolist()))
    for face, label in zip(faces, labels[changed].tolist(), strict=True):
        face[layer] = label
    if is_painted and (preview := stored_name(copy, display.COLOR)):
        colors = editable.loops.layers.float_color[preview]
        _, firsts, numbers = np.unique(labels[changed], return_index=True, return_inverse=True)
        palette = read_attribute(mesh, preview)[polygon_starts(mesh)[changed[firsts]]].tolist()
        for face, number in zip(faces, numbers.tolist(), strict=True):
            for corner in face.loops:
                corner[colors] = palette[number]
    records.copy(mesh, mesh_of(obj))
    bmesh.update_edit_mesh(mesh_of(obj), loop_triangles=False, destructive=False)
    return True
