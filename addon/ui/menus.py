"""Entries in Blender's own menus."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import bpy

from ..tools.tool import AnyTool
from .settings import draw_button

_SUBMENU = "EIGENMESH_MT_tools"
_SUBMENU_PARENTS = ("VIEW3D_MT_object", "VIEW3D_MT_edit_mesh", "VIEW3D_MT_sculpt")
Draw = Callable[[Any, Any], None]


def preset_menu_name(tool: AnyTool) -> str:
    return f"EIGENMESH_MT_{tool.name}_presets"


def _make_menu(name: str, label: str, draw: Draw) -> type:
    return type(name, (bpy.types.Menu,), {"bl_label": label, "draw": draw})


def _draw_entry(layout: Any, context: Any, tool: AnyTool) -> None:
    draw_button(layout, context, tool)
    if tool.presets:
        layout.menu(preset_menu_name(tool))


def make_preset_menu(tool: AnyTool) -> type:
    def draw(self: Any, context: Any) -> None:
        for preset in tool.presets:
            draw_button(self.layout, context, tool, preset)

    return _make_menu(preset_menu_name(tool), f"{tool.label} Presets", draw)


def make_submenu(tools: Sequence[AnyTool]) -> type:
    def draw(self: Any, context: Any) -> None:
        for _, group in groupby(tools, lambda tool: tool.panel):
            for tool in group:
                _draw_entry(self.layout, context, tool)
            self.layout.separator()

    return _make_menu(_SUBMENU, "Eigenmesh", draw)


def _entries_for(tools: Sequence[AnyTool]) -> Draw:
    def draw(self: Any, context: Any) -> None:
        self.layout.separator()
        self.layout.label(text="Eigenmesh")
        for tool in tools:
            _draw_entry(self.layout, context, tool)

    return draw


def _draw_submenu_entry(self: Any, context: Any) -> None:
    self.layout.separator()
    self.layout.menu(_SUBMENU)


def menu_entries(tools: Sequence[AnyTool]) -> Iterator[tuple[str, Draw]]:
    """Each of Blender's menus that gains something, with the function that draws it."""
    for menu in dict.fromkeys(menu for tool in tools for menu in tool.menus):
        yield menu, _entries_for([tool for tool in tools if menu in tool.menus])
    for menu in _SUBMENU_PARENTS:
        yield menu, _draw_submenu_entry
