"""Watching for Apply Rotation and Apply Scale, so that our normals turn with the mesh."""

import bpy
from bpy.types import Depsgraph, Object, Scene

from ..bridge import directions, objects, records


@bpy.app.handlers.persistent
def _follow_transforms(_: Scene, depsgraph: Depsgraph) -> None:
    updated = [update.id.original for update in depsgraph.updates if update.id]
    for obj in updated:
        if isinstance(obj, Object) and obj.mode == "OBJECT" and records.has_record(obj.data):
            is_edited = getattr(obj.data, "is_editmode", False)
            if not is_edited and not objects.why_unusable(obj):
                directions.follow_transform(obj)


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_follow_transforms)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_follow_transforms)
