"""The Results panel: which result is shown, what its colours mean, and the buttons that hide, keep or remove it."""

from bpy.types import Context, Menu, Object, UILayout

from ..bridge import display, records
from ..bridge.series import series_with
from .panels import SidebarPanel, order_of


class ResultsMenu(Menu):
    """Choose which stored result colours the object"""

    bl_idname = "EIGENMESH_MT_results"
    bl_label = "Results"

    def draw(self, context: Context | None) -> None:
        assert self.layout and context
        for name in display.colorable(context.object):
            _draw_show_button(self.layout, name, text=name)


class ResultsPanel(SidebarPanel):
    bl_idname = "EIGENMESH_PT_results"
    bl_label = "Results"
    bl_order = order_of("Measure") + 5

    def draw(self, context: Context) -> None:
        """Its height never changes, so that no button moves from under the mouse."""
        assert self.layout
        obj = context.object
        shown = display.shown_on(obj)
        before, after = neighbors_of_shown(obj)
        chooser = self.layout.row(align=True)
        chooser.enabled = bool(after)
        _draw_show_button(chooser, before, icon="TRIA_LEFT")
        chooser.menu(ResultsMenu.bl_idname, text=shown.attribute if shown else "None shown")
        _draw_show_button(chooser, after, icon="TRIA_RIGHT")

        buttons = self.layout.row(align=True)
        buttons.operator("eigenmesh.hide_colors", text="", icon="HIDE_ON")
        buttons.operator("eigenmesh.store_colors", text="", icon="GROUP_VCOL")
        buttons.operator("eigenmesh.remove_results", text="", icon="TRASH")
        buttons.separator()
        buttons.label(text=legend(obj))


def neighbors_of_shown(obj: Object | None) -> tuple[str, str]:
    """The results before and after the one shown: within its series if it is in one, or else among all."""
    names, shown = list(display.colorable(obj)), display.shown_on(obj)
    if obj is None or not names:
        return "", ""
    if shown is None or shown.attribute not in names:
        return names[-1], names[0]
    names = list(series_with(obj, shown.attribute)) or names
    place = names.index(shown.attribute)
    return names[place - 1], names[(place + 1) % len(names)]


def legend(obj: Object | None) -> str:
    """An eigenfunction's eigenvalue, or the values at the two ends of the colours."""
    shown = display.shown_on(obj)
    if obj is None or shown is None or shown.limits is None or shown.image:
        return ""
    eigenvalues = records.recall(obj.data, "spectrum").get("eigenvalues", ())
    number = series_with(obj, shown.attribute).get(shown.attribute, len(eigenvalues))
    if shown.attribute.startswith("eigenfunction") and number < len(eigenvalues):
        return f"Eigenvalue {eigenvalues[number]:.4g}"
    return f"{shown.limits[0]:.3g} to {shown.limits[1]:.3g}"


def _draw_show_button(layout: UILayout, attribute: str, text: str = "", icon: str = "NONE") -> None:
    button = layout.operator("eigenmesh.show", text=text, icon=icon)  # type: ignore[arg-type]
    button.attribute = attribute  # type: ignore[union-attr]
