"""The values in the sidebar: one property group for each tool, on the window manager."""

from collections.abc import Mapping
from typing import Any

import bpy

from ..tools.tool import Tool
from .fields import make_property, plain_value


def _slot(tool: type[Tool]) -> str:
    return tool.bl_idname.replace(".", "_")


def make_group(tool: type[Tool]) -> type:
    properties = {name: make_property(name, spec) for name, spec in tool.specs().items()}
    return type(f"{_slot(tool)}_settings", (bpy.types.PropertyGroup,), {"__annotations__": properties})


def attach(tool: type[Tool], group: type) -> None:
    setattr(bpy.types.WindowManager, _slot(tool), bpy.props.PointerProperty(type=group))


def detach(tool: type[Tool]) -> None:
    delattr(bpy.types.WindowManager, _slot(tool))


def panel_group(context: Any, tool: type[Tool]) -> Any:
    return getattr(context.window_manager, _slot(tool))


def panel_values(context: Any, tool: type[Tool]) -> dict[str, Any]:
    """The sidebar's present settings for a tool."""
    group = panel_group(context, tool)
    return {name: plain_value(getattr(group, name), spec) for name, spec in tool.specs().items()}


def draw_button(layout: Any, context: Any, tool: type[Tool], preset: str = "") -> None:
    """A button or menu entry that runs the tool with the sidebar's settings, under one of its presets if named."""
    values: Mapping[str, Any] = panel_values(context, tool) | dict(tool.presets.get(preset, {}))
    layout.operator_context = "INVOKE_DEFAULT"
    button = layout.operator(tool.bl_idname, text=preset or tool.bl_label, icon="NONE" if preset else tool.icon)
    for name, value in values.items():
        setattr(button, name, value)
