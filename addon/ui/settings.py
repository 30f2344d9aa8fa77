"""The values in the sidebar: one property group for each tool, on the window manager."""

from collections.abc import Mapping

import bpy
from bpy.types import Context, PropertyGroup, UILayout

from ...core.options import Value
from ..tools.tool import AnyTool
from .fields import make_property, read_fields


def _slot(tool: AnyTool) -> str:
    return f"eigenmesh_{tool.name}"


def make_group(tool: AnyTool) -> type[PropertyGroup]:
    properties = {name: make_property(name, spec) for name, spec in tool.specs().items()}
    return type(f"{_slot(tool)}_settings", (PropertyGroup,), {"__annotations__": properties})


def attach(tool: AnyTool, group: type[PropertyGroup]) -> None:
    setattr(bpy.types.WindowManager, _slot(tool), bpy.props.PointerProperty(type=group))


def detach(tool: AnyTool) -> None:
    delattr(bpy.types.WindowManager, _slot(tool))


def panel_group(context: Context, tool: AnyTool) -> PropertyGroup:
    return getattr(context.window_manager, _slot(tool))


def panel_values(context: Context, tool: AnyTool) -> dict[str, Value]:
    """The sidebar's present settings for a tool."""
    return read_fields(panel_group(context, tool), tool.specs())


def draw_button(layout: UILayout, context: Context, tool: AnyTool, preset: str = "") -> None:
    """A button or menu entry that runs the tool with the sidebar's settings, under one of its presets if named."""
    values = panel_values(context, tool)
    if preset:
        values |= {**tool.presets[preset].settings, "preset": preset}
        draw_operator(layout, tool.idname, preset, "NONE", values)
    else:
        draw_operator(layout, tool.idname, tool.label, tool.icon, values)


def draw_drag_button(layout: UILayout, context: Context, tool: AnyTool, text: str = "") -> None:
    """The same, to be steered with the mouse."""
    draw_operator(layout, tool.idname, text, "MOUSE_MOVE", {**panel_values(context, tool), "drag": True})


def draw_operator(layout: UILayout, idname: str, text: str, icon: str, values: Mapping[str, object]) -> None:
    layout.operator_context = "INVOKE_DEFAULT"
    button = layout.operator(idname, text=text, icon=icon, translate=False)  # type: ignore[arg-type]
    for name, value in values.items():
        setattr(button, name, value)
