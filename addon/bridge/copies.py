"""Short-lived copies of an object, with modifiers applied."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Mesh, Object

from .blender import mesh_of, scene_of


@contextmanager
def scratch_copy(obj: Object) -> Iterator[Object]:
    """A copy in the scene, with a mesh of its own. Both are gone afterwards."""
    copy = obj.copy()
    assert copy
    copy.data = mesh_of(obj).copy()
    copy.hide_viewport = False
    scene_of().collection.objects.link(copy)
    try:
        yield copy
    finally:
        mesh = mesh_of(copy)
        bpy.data.objects.remove(copy)
        bpy.data.meshes.remove(mesh)


def evaluated_mesh(obj: Object) -> Mesh:
    """A new mesh of the object under its shape keys and modifiers, with all its attributes and groups."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    seen = obj.evaluated_get(depsgraph)
    return bpy.data.meshes.new_from_object(seen, preserve_all_data_layers=True, depsgraph=depsgraph)


def apply_modifiers(copy: Object, count: int | None = None) -> None:
    """Make the first `count` modifiers of a scratch copy, or all, part of its mesh."""
    modifiers = list(copy.modifiers)
    applied, later = modifiers[:count], modifiers[len(modifiers) if count is None else count :]
    paused = [modifier for modifier in later if modifier.show_viewport]
    for modifier in paused:
        modifier.show_viewport = False
    before, after = mesh_of(copy), evaluated_mesh(copy)
    for modifier in applied:
        copy.modifiers.remove(modifier)
    copy.data = after
    bpy.data.meshes.remove(before)
    for modifier in paused:
        modifier.show_viewport = True
