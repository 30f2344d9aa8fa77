"""Which objects a tool works on, and in which mode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy


def chosen(context: Any) -> list[Any]:
    """The selected objects, or those being edited or sculpted. The active one comes first."""
    active = context.view_layer.objects.active
    if active and active.mode != "OBJECT":
        objects = [obj for obj in context.view_layer.objects if obj.mode == active.mode]
    else:
        objects = list(context.view_layer.objects.selected)
    return sorted(objects, key=lambda obj: obj != active)


def one_for_each_mesh(objects: Iterable[Any]) -> list[Any]:
    """The first user of each mesh. Empties, which only hold a hierarchy together, are left out."""
    users: dict[Any, Any] = {}
    for obj in objects:
        if obj.data:
            users.setdefault(obj.data, obj)
    return list(users.values())


def why_unusable(obj: Any, takes_clouds: bool = True) -> str:
    """Why a tool cannot work on the object, or "" if it can."""
    if obj.type not in ("MESH", "POINTCLOUD"):
        kind = obj.bl_rna.properties["type"].enum_items[obj.type].name.lower()
        cure = ": use Object > Convert > Mesh" if obj.type in ("CURVE", "SURFACE", "META", "FONT") else ""
        return f"{obj.name} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}, not a mesh{cure}"
    if obj.library or obj.data.library or obj.data.override_library:
        return f"{obj.name} is linked from a library: use Object > Relations > Make Local"
    if obj.type == "POINTCLOUD" and not takes_clouds:
        return f"{obj.name} is a point cloud, and this tool needs faces"
    return ""


@contextmanager
def object_mode(context: Any) -> Iterator[None]:
    """Be in Object Mode for a while, then return to the user's mode."""
    objects = context.view_layer.objects
    mode = objects.active.mode if objects.active else "OBJECT"
    if mode == "OBJECT":
        yield
        return
    # Blender enters Edit Mode with whatever is selected, which need not be what was being edited.
    editing, selected = chosen(context), list(objects.selected)
    bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if objects.active == editing[0]:
            swapped = [obj for obj in objects if (obj in editing) != (obj in selected)]
            for obj in swapped:
                obj.select_set(obj in editing)
            bpy.ops.object.mode_set(mode=mode)  # type: ignore[arg-type]
            for obj in swapped:
                obj.select_set(obj in selected)
