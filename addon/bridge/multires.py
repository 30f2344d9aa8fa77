"""The level of a Multires sculpt that is being worked on, as an ordinary mesh."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from bpy.types import MultiresModifier, Object

from . import multires_grids
from .attributes import read_attribute, write_attribute
from .blender import mesh_of, scene_of
from .copies import apply_modifiers, scratch_copy
from .layers import MASK
from .meshes import on_corners


def sculpted_level(obj: Object, mode: str) -> int:
    """The level that the user sees in Sculpt or Object Mode; 0 for the base mesh, and in the other modes."""
    modifier = _multires_of(obj)
    if modifier is None or obj.use_dynamic_topology_sculpting:
        return 0
    return {"SCULPT": modifier.sculpt_levels, "OBJECT": modifier.levels}.get(mode, 0)


@contextmanager
def level_as_object(obj: Object, level: int, with_mask: bool = False) -> Iterator[Object]:
    """A scratch copy whose mesh is that level, and which keeps the modifiers below Multires."""
    with scratch_copy(obj) as copy, _at_level(copy, level) as modifier:
        grids = multires_grids.read_mask_grids(copy) if with_mask else None
        if grids is not None:
            multires_grids.label_grids(mesh_of(copy))
        apply_modifiers(copy, copy.modifiers.find(modifier.name) + 1)
        mesh = mesh_of(copy)
        if grids is not None:
            write_attribute(mesh, MASK, multires_grids.sample(mesh, grids))
        if ".hide_poly" in mesh.attributes:  # Multires hides whole faces of the base mesh.
            corners = on_corners(mesh, read_attribute(mesh, ".hide_poly"))
            uses = np.bincount(read_attribute(mesh, ".corner_vert"), corners, len(mesh.vertices))
            write_attribute(mesh, ".hide_vert", uses > 0)
        yield copy


def reshape_level(obj: Object, level: int, shaped: Object) -> None:
    """Give the level the positions of a `level_as_object`. Finer levels keep their detail on top of it."""
    shaped.modifiers.clear()
    selecting = bpy.context.temp_override(object=obj, active_object=obj, selected_editable_objects=[obj, shaped])
    with _at_level(obj, level) as modifier, selecting:
        bpy.ops.object.multires_reshape(modifier=modifier.name)


def _multires_of(obj: Object) -> MultiresModifier | None:
    enabled = (each for each in obj.modifiers if each.show_viewport)
    return next((each for each in enabled if isinstance(each, MultiresModifier)), None)


@contextmanager
def _at_level(obj: Object, level: int) -> Iterator[MultiresModifier]:
    """Outside Sculpt Mode, Blender evaluates and reshapes the viewport's level, as far as Simplify allows."""
    modifier, render = _multires_of(obj), scene_of().render
    assert modifier
    name, shown = modifier.name, modifier.levels
    with ExitStack() as undo:
        if render.use_simplify:
            render.use_simplify = False
            undo.callback(setattr, render, "use_simplify", True)
        modifier.levels = level
        try:
            yield modifier
        finally:
            if name in obj.modifiers:
                modifier.levels = shown
