"""The sidebar tab: a panel for each group of tools."""

from collections.abc import Sequence
from typing import get_args

import bpy
from bpy.types import Context, Panel, UILayout

from ..tools.tool import AnyTool
from ..tools.tool import Panel as PanelName
from . import preparing
from .fields import draw_fields
from .menus import layout_of, preset_menu_name
from .settings import draw_button, draw_drag_button, panel_group

PANELS: tuple[PanelName, ...] = get_args(PanelName)
_FOLDED = ("Edit Parts", "Spectra")
"""For later steps and for specialists, so closed at first."""


def order_of(panel: PanelName) -> int:
    """A panel's `bl_order`, with room for others in between."""
    return 10 * (1 + PANELS.index(panel))


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Eigenmesh"


def draw_tool(layout: UILayout, context: Context, tool: AnyTool, unfolded: bool = False) -> None:
    """A tool is one row: its button, with its settings folded under it."""
    if tool.hides_if_unavailable and tool.scope.why_unavailable(context):
        return
    specs = tool.specs()
    header, body = layout.panel(tool.idname, default_closed=not unfolded) if specs else (layout, None)
    row = header.row(align=True)
    draw_button(row, context, tool)
    if tool.presets:
        row.menu(preset_menu_name(tool), text="", icon="PRESET")
    if tool.dragged_options:
        draw_drag_button(row, context, tool)
    if body:
        draw_fields(body, panel_group(context, tool), specs, tool.idname)
    if tool.draw_extras:
        tool.draw_extras(layout, context)


def make_panel(name: PanelName, tools: Sequence[AnyTool]) -> type[Panel]:
    is_for_images = name == "Image"

    def draw(self: Panel, context: Context) -> None:
        preparing.begin()
        for tool in tools:
            draw_tool(layout_of(self), context, tool, unfolded=is_for_images)

    members = {
        "bl_label": name,
        "bl_space_type": "IMAGE_EDITOR" if is_for_images else "VIEW_3D",
        "bl_order": order_of(name),
        "bl_options": {"DEFAULT_CLOSED"} if name in _FOLDED else set(),
        "draw": draw,
    }
    return type(f"EIGENMESH_PT_{name.lower().replace(' ', '_')}", (SidebarPanel,), members)
