"""What tools work on."""

from functools import partial

from bpy.types import Context, Object, Scene

from ..bridge import objects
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


def _why_no_object(context: Context) -> str:
    return "" if objects.chosen(context) else "Select an object"


def the_scene(context: Context, request: Request) -> list[Scene]:
    return [context.scene] if context.scene else []


MESHES_AND_CLOUDS = _meshes(takes_clouds=True)
"""Each selected mesh or cloud, in any mode, and once for a mesh that several objects share."""
MESHES = _meshes(takes_clouds=False)
"""The same, less Blender's point cloud objects."""
ACTIVE_OBJECT: Scope[Object] = Scope(lambda context, request: objects.chosen(context)[:1], _why_no_object)
"""The active object, of any type, or else another selected one."""
SCENE: Scope[Scene] = Scope(the_scene)
"""The scene, for a tool that takes all objects at once. `Request.selected_objects` has the selection."""
