"""Entries in Blender's own menus."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from bpy.types import Context, Menu, Operator, Panel, UILayout

from ..tools.tool import AnyTool
from .settings import draw_button, draw_drag_button

_SUBMENU = "EIGENMESH_MT_tools"
_SUBMENU_PARENTS = ("VIEW3D_MT_object", "VIEW3D_MT_edit_mesh", "VIEW3D_MT_sculpt")
Draw = Callable[[Menu, Context], None]


def layout_of(drawn: Menu | Panel | Operator) -> UILayout:
    """Blender's types call it optional, but it is there within `draw`."""
    assert drawn.layout
    return drawn.layout


def preset_menu_name(tool: AnyTool) -> str:
    return f"EIGENMESH_MT_{tool.name}_presets"


def _make_menu(name: str, label: str, draw: Draw) -> type[Menu]:
    return type(name, (Menu,), {"bl_label": label, "draw": draw})


def _draw_entry(layout: UILayout, context: Context, tool: AnyTool) -> None:
    draw_button(layout, context, tool)
    if tool.dragged_options:
        draw_drag_button(layout, context, tool, f"{tool.label} by Dragging")
    if tool.presets:
        layout.menu(preset_menu_name(tool))


def make_preset_menu(tool: AnyTool) -> type[Menu]:
    def draw(self: Menu, context: Context) -> None:
        for preset in tool.presets:
            draw_button(layout_of(self), context, tool, preset)

    return _make_menu(preset_menu_name(tool), f"{tool.label} Presets", draw)


def make_submenu(tools: Sequence[AnyTool]) -> type[Menu]:
    def draw(self: Menu, context: Context) -> None:
        columns = layout_of(self).row()
        for panel, members in groupby(tools, lambda tool: tool.panel):
            if panel in ("Smooth", "Measure", "Search"):  # One column would be taller than the screen.
                column = columns.column()
            else:
                column.separator()
            for tool in members:
                _draw_entry(column, context, tool)

    return _make_menu(_SUBMENU, "Eigenmesh", draw)


def _entries_for(tools: Sequence[AnyTool]) -> Draw:
    def draw(self: Menu, context: Context) -> None:
        layout = layout_of(self)
        layout.separator()
        layout.label(text="Eigenmesh")
        for tool in tools:
            draw_button(layout, context, tool)

    return draw


def _draw_submenu_entry(self: Menu, context: Context) -> None:
    layout_of(self).separator()
    layout_of(self).menu(_SUBMENU)


def menu_entries(tools: Sequence[AnyTool]) -> Iterator[tuple[str, Draw]]:
    """Each of Blender's menus that gains something, with the function that draws it."""
    for menu in dict.fromkeys(menu for tool in tools for menu in tool.menus):
        yield menu, _entries_for([tool for tool in tools if menu in tool.menus])
    for menu in _SUBMENU_PARENTS:
        yield menu, _draw_submenu_entry
