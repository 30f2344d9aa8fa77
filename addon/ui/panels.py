"""The sidebar tab: a panel for each group of tools, and one that says what the colours mean."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..bridge import records
from ..tools.show import colorable
from ..tools.tool import AnyTool
from .fields import draw_fields
from .menus import preset_menu_name
from .settings import draw_button, panel_group

GROUPS = {
    "Smooth": "VIEW_3D",
    "Measure": "VIEW_3D",
    "Parts": "VIEW_3D",
    "Points": "VIEW_3D",
    "Search": "VIEW_3D",
    "Spectra": "VIEW_3D",
    "Image": "IMAGE_EDITOR",
}
"""The panels in order, each with its editor."""


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Eigenmesh"


def draw_tool(layout: Any, context: Any, tool: AnyTool, unfolded: bool = False) -> None:
    """A tool is one row: its button, with its settings folded under it."""
    specs = tool.specs()
    header, body = layout.panel(tool.idname, default_closed=not unfolded) if specs else (layout, None)
    row = header.row(align=True)
    draw_button(row, context, tool)
    if tool.presets:
        row.menu(preset_menu_name(tool), text="", icon="PRESET")
    if body:
        draw_fields(body, panel_group(context, tool), specs, tool.idname)
    if tool.draw_extras:
        tool.draw_extras(layout, context)


def make_panel(group: str, tools: Sequence[AnyTool]) -> type:
    def draw(self: Any, context: Any) -> None:
        for tool in tools:
            draw_tool(self.layout, context, tool, unfolded=GROUPS[group] != "VIEW_3D")

    details = {"bl_label": group, "bl_space_type": GROUPS[group], "bl_order": 1 + list(GROUPS).index(group)}
    return type(f"EIGENMESH_PT_{group.lower()}", (SidebarPanel,), {**details, "draw": draw})


class ResultsMenu(bpy.types.Menu):
    """Choose which stored result colours the object"""

    bl_idname = "EIGENMESH_MT_results"
    bl_label = "Results"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        for name in colorable(context.object):
            layout.operator("eigenmesh.show", text=name).attribute = name
        layout.separator()
        layout.operator("eigenmesh.hide_colors")


class ColorsPanel(SidebarPanel):
    bl_idname = "EIGENMESH_PT_colors"
    bl_label = "Colors"

    def draw(self, context: Any) -> None:
        """Its height never changes, so that no button moves from under the mouse."""
        layout: Any = self.layout
        layout.enabled = bool(colorable(context.object))
        shown = records.recall(context.object.data, "shown") if layout.enabled else {}
        layout.menu(ResultsMenu.bl_idname, text=shown.get("attribute", "No result shown"), icon="GROUP_VCOL")
        limits = shown.get("range", ())
        layout.label(text=f"From {limits[0]:.3g} to {limits[1]:.3g}" if len(limits) else "")
