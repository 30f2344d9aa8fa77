"""Results and clouds, drawn over the 3D views. Nothing that Blender paints into, renders or exports changes."""

from contextlib import ExitStack
from typing import NamedTuple

import bpy
import gpu
from bpy.types import Context, Depsgraph, Object, Scene, SpaceView3D, ViewLayer
from gpu.types import GPUBatch

from ..bridge import display, points
from ..bridge.blender import geometry_of, view_layer
from . import clouds, tinting
from .operators import STROKES


class _Key(NamedTuple):
    """Objects without modifiers share their mesh's batch."""

    data: int
    obj: int | None


_batches: dict[_Key, GPUBatch | tinting.Drawable | None] = {}
_drawn: dict[int, set[str]] = {}
"""For each view layer, the names of the objects that have something to draw. A redraw looks at no others."""
_undo = ExitStack()


def drawn_objects(layer: ViewLayer) -> list[Object]:
    if layer.as_pointer() not in _drawn:
        _drawn[layer.as_pointer()] = {obj.name for obj in layer.objects if _has_overlay(obj)}
    found: list[Object | None] = [layer.objects.get(name) for name in _drawn[layer.as_pointer()]]
    return [obj for obj in found if obj and _has_overlay(obj)]


def _has_overlay(obj: Object) -> bool:
    return points.style_of(obj) != "off" or (display.shown_on(obj) is not None and obj.type == "MESH")


def _key_of(obj: Object) -> _Key:
    return _Key(geometry_of(obj).session_uid, obj.session_uid if obj.modifiers else None)


def _is_covered(context: Context, obj: Object) -> bool:
    """Whether the overlay would hide what the user is working on, or lag behind it."""
    if obj.mode.endswith("_PAINT"):
        return True
    running = context.window.modal_operators if context.window else ()
    return obj.mode != "OBJECT" and any(each and each.bl_idname.startswith(STROKES) for each in running)


def _draw_object(context: Context, obj: Object, space: SpaceView3D) -> None:
    as_discs = points.style_of(obj) != "off" and points.is_cloud(obj)
    if as_discs:
        is_wanted = obj.mode != "EDIT" and not getattr(obj.data, "is_editmode", False)
    else:
        is_wanted = space.shading.type != "WIREFRAME" and obj.display_type != "WIRE"
    if not is_wanted or obj.display_type == "BOUNDS" or _is_covered(context, obj):
        return
    key = _key_of(obj)
    if key not in _batches:
        depsgraph = view_layer(context).depsgraph
        assert depsgraph
        make_batch = clouds.make_batch if as_discs else tinting.make_batch
        _batches[key] = make_batch(obj, depsgraph)
    batch = _batches[key]
    if isinstance(batch, tinting.Drawable):
        tinting.draw(context, obj, batch)
    elif batch:
        clouds.draw(context, obj, batch)


def _draw() -> None:
    context = bpy.context
    space = context.space_data
    if not isinstance(space, SpaceView3D) or not space.overlay.show_overlays:
        return
    gpu.state.depth_test_set("LESS_EQUAL")
    for obj in drawn_objects(view_layer(context)):
        if obj.visible_get(viewport=space):
            _draw_object(context, obj, space)
    gpu.state.depth_test_set("NONE")


@bpy.app.handlers.persistent
def _follow_changes(_: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT" or not (_drawn or _batches):
        return
    changed = set()
    for update in depsgraph.updates:
        block = update.id.original if update.id else None
        if isinstance(block, Object) and _has_overlay(block):
            for names in _drawn.values():
                names.add(block.name)
        if block and update.is_updated_geometry:
            changed.add(block.session_uid)
            if isinstance(block, Object) and block.data and not block.modifiers:
                changed.add(block.data.session_uid)
    layers = [layer for scene in bpy.data.scenes for layer in scene.view_layers if layer.as_pointer() in _drawn]
    needed = {_key_of(obj) for layer in layers for obj in drawn_objects(layer)}
    for key in list(_batches):
        if key not in needed or changed.intersection(key):
            del _batches[key]


@bpy.app.handlers.persistent
def _forget_all(*_: object) -> None:
    _batches.clear()
    _drawn.clear()


def register() -> None:
    _undo.callback(clouds.forget_shader)
    _undo.callback(_forget_all)
    if not bpy.app.background:  # Blender as a module crashes at exit if it has a draw handler.
        handle = SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")
        _undo.callback(SpaceView3D.draw_handler_remove, handle, "WINDOW")
    for handler, events in (
        (_follow_changes, ("depsgraph_update_post", "frame_change_post")),
        (_forget_all, ("undo_post", "redo_post", "load_post")),
    ):
        for event in events:
            getattr(bpy.app.handlers, event).append(handler)
            _undo.callback(getattr(bpy.app.handlers, event).remove, handler)


def unregister() -> None:
    _undo.close()
