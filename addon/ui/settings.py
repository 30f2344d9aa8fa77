"""The values in the sidebar: one property group for each tool, on the window manager."""

from typing import Any

import bpy

from ..tools.tool import AnyTool
from .fields import make_property, plain_value


def _slot(tool: AnyTool) -> str:
    return tool.idname.replace(".", "_")


def make_group(tool: AnyTool) -> type:
    properties = {name: make_property(name, spec) for name, spec in tool.specs().items()}
    return type(f"{_slot(tool)}_settings", (bpy.types.PropertyGroup,), {"__annotations__": properties})


def attach(tool: AnyTool, group: type) -> None:
    setattr(bpy.types.WindowManager, _slot(tool), bpy.props.PointerProperty(type=group))


def detach(tool: AnyTool) -> None:
    delattr(bpy.types.WindowManager, _slot(tool))


def panel_group(context: Any, tool: AnyTool) -> Any:
    return getattr(context.window_manager, _slot(tool))


def panel_values(context: Any, tool: AnyTool) -> dict[str, Any]:
    """The sidebar's present settings for a tool."""
    group = panel_group(context, tool)
    return {name: plain_value(getattr(group, name), spec) for name, spec in tool.specs().items()}


def draw_button(layout: Any, context: Any, tool: AnyTool, preset: str = "") -> None:
    """A button or menu entry that runs the tool with the sidebar's settings, under one of its presets if named."""
    values = panel_values(context, tool)
    if preset:
        values |= {**tool.presets[preset].settings, "preset": preset}
    layout.operator_context = "INVOKE_DEFAULT"
    button = layout.operator(tool.idname, text=preset or tool.label, icon="NONE" if preset else tool.icon)
    for name, value in values.items():
        setattr(button, name, value)
