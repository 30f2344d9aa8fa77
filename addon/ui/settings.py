"""The values in the sidebar: one property group for each tool, on the window manager."""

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
        _draw(layout, tool, preset, "NONE", {**values, **tool.presets[preset].settings, "preset": preset})
    else:
        _draw(layout, tool, tool.label, tool.icon, values)


def draw_drag_button(layout: UILayout, context: Context, tool: AnyTool, text: str = "") -> None:
    """The same, to be steered with the mouse."""
    _draw(layout, tool, text, "MOUSE_MOVE", {**panel_values(context, tool), "drag": True})


def _draw(layout: UILayout, tool: AnyTool, text: str, icon: str, values: dict[str, Value]) -> None:
    layout.operator_context = "INVOKE_DEFAULT"
    button = layout.operator(tool.idname, text=text, icon=icon)  # type: ignore[arg-type]
    for name, value in values.items():
        setattr(button, name, value)
