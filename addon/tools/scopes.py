"""What tools work on."""

from functools import partial

from bpy.types import Context, Object, Scene

from ..bridge import objects, points
from .tool import Request, Scope


def _each_mesh(context: Context, request: Request) -> list[Object]:
    return objects.one_for_each_mesh(objects.chosen(context))


def _why_no_mesh(context: Context, takes_clouds: bool) -> str:
    reasons = [objects.why_unusable(obj, takes_clouds) for obj in objects.chosen(context)]
    if not all(reasons):
        return ""
    return reasons[0] if reasons else "Select a mesh or a point cloud"


def _meshes(takes_clouds: bool) -> Scope[Object]:
    return Scope(
        _each_mesh,
        partial(_why_no_mesh, takes_clouds=takes_clouds),
        partial(objects.why_unusable, takes_clouds=takes_clouds),
        records_settings=True,
    )


def _why_no_cloud(obj: Object) -> str:
    reason = objects.why_unusable(obj)
    if reason or points.is_cloud(obj):
        return reason
    return f"{obj.name} has faces: to treat it as a cloud, use Delete > Only Edges & Faces first"


def _why_no_clouds(context: Context) -> str:
    reasons = [_why_no_cloud(obj) for obj in objects.chosen(context)] or ["Select a point cloud"]
    return reasons[0] if all(reasons) else ""


def _why_no_object(context: Context) -> str:
    return "" if objects.chosen(context) else "Select an object"


def the_scene(context: Context, request: Request) -> list[Scene]:
    return [context.scene] if context.scene else []


MESHES_AND_CLOUDS = _meshes(takes_clouds=True)
"""Each selected mesh or cloud, in any mode, and once for a mesh that several objects share."""
MESHES = _meshes(takes_clouds=False)
"""The same, less Blender's point cloud objects."""
CLOUDS = Scope(_each_mesh, _why_no_clouds, _why_no_cloud, records_settings=True)
"""Each selected point cloud, or mesh without faces."""
ACTIVE_OBJECT: Scope[Object] = Scope(lambda context, request: objects.chosen(context)[:1], _why_no_object)
"""The active object, of any type, or else another selected one."""
SCENE: Scope[Scene] = Scope(the_scene)
"""The scene, for a tool that takes all objects at once. `Request.selected_objects` has the selection."""
