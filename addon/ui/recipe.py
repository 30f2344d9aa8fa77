"""Saving what was done to an object as a recipe for `eigenmesh run`."""

import json
from functools import cache
from pathlib import Path

import bpy
from bpy.types import Context, Event, Object
from bpy_extras.io_utils import ExportHelper

from ...core.errors import InputError
from ...core.formats.atomic import staged
from ...core.options import Value
from ..bridge import records
from ..bridge.blender import Status
from ..tools.catalog import command_tools
from ..tools.tool import AnyTool
from .menus import layout_of
from .panels import SidebarPanel, order_of
from .settings import panel_values


@cache  # Blender does not keep the strings of a menu that a function makes.
def _choices() -> list[tuple[str, str, str, int]]:
    return [(name, tool.label, tool.tooltip, 1 << bit) for bit, (name, tool) in enumerate(command_tools().items())]


def _used_on(obj: Object | None) -> list[str]:
    """The tools that have run on the object, in the order of their first use."""
    return [name for name in obj.data.get("eigenmesh", ()) if name in command_tools()] if obj and obj.data else []


def _settings(context: Context, tool: AnyTool) -> dict[str, Value]:
    """Those of the tool's latest run on the active object, or the sidebar's if there was none."""
    data = context.object.data if context.object else None
    used = records.recall(data, tool.command).get("settings") if data else None
    return tool.checked(used.to_dict()) if used else panel_values(context, tool)


def _step(context: Context, name: str) -> str:
    """One table. JSON spells these plain values as TOML does."""
    tool = command_tools()[name]
    values = _settings(context, tool)
    lines = ["[[step]]", f'tool = "{name}"']
    for key, spec in tool.specs().items():
        value = bpy.path.abspath(str(values[key])) if spec.names in ("file", "folder") else values[key]
        if spec.applies(values):
            lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    if tool.uses_selection:
        lines.append('# To select vertices, add a line such as select = "0,17,40-60" or select_group = "Group".')
    return "\n".join(lines)


class SaveRecipe(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Save the tools and settings used on the active object as a recipe, which `eigenmesh run` applies to files"""

    bl_idname = "eigenmesh.save_recipe"
    bl_label = "Save Recipe"

    filename_ext = ".toml"
    filter_glob: bpy.props.StringProperty(default="*.toml", options={"HIDDEN"})  # type: ignore[valid-type]
    tools: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="Steps",
        description="The tools in the recipe. Those used on the active object come first, in the order of use",
        items=lambda self, context: _choices(),
        options={"ENUM_FLAG", "SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:  # type: ignore[override]
        self.tools = self.tools or set(_used_on(context.object) or list(command_tools())[:1])
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: Context) -> None:
        layout = layout_of(self)
        layout.label(text="Steps (Shift-click for several):")
        layout.column().prop(self.properties, "tools", expand=True)

    def execute(self, context: Context) -> Status:
        used = _used_on(context.object)
        names = [name for name in dict.fromkeys([*used, *command_tools()]) if name in (self.tools or used)]
        path = Path(bpy.path.abspath(self.properties.filepath))
        try:
            if not names:
                raise InputError("Choose at least one tool for the recipe")
            parts = ["# eigenmesh run THIS_FILE INPUT... -o FOLDER", *(_step(context, name) for name in names)]
            with staged(path, overwrite=True) as staging:  # The file browser has asked.
                staging.path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
                staging.publish()
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Saved {', then '.join(names)} in {path.name}")
        return {"FINISHED"}


class BatchPanel(SidebarPanel):
    bl_idname = "EIGENMESH_PT_batch"
    bl_label = "Batch"
    bl_order = order_of("Spectra") + 5
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout = layout_of(self)
        layout.operator(SaveRecipe.bl_idname, icon="FILE_SCRIPT")
