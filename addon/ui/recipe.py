"""Saving the sidebar's settings as a recipe for `eigenmesh run`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import bpy
from bpy_extras.io_utils import ExportHelper

from ...core.errors import InputError
from ...core.formats.atomic import staged
from ..tools.catalog import command_tools
from .panels import SidebarPanel
from .settings import panel_values


@cache  # Blender does not keep the strings of a menu that a function makes.
def _choices() -> list[tuple[str, str, str, int]]:
    return [(name, tool.label, tool.tooltip, 1 << bit) for bit, (name, tool) in enumerate(command_tools().items())]


def _used_on(obj: Any) -> list[str]:
    """The tools that have run on the object, in the order of their first use."""
    return [name for name in obj.data.get("eigenmesh", ()) if name in command_tools()] if obj and obj.data else []


def _step(context: Any, name: str) -> str:
    """One table. JSON spells these plain values as TOML does."""
    tool = command_tools()[name]
    values = panel_values(context, tool)
    lines = ["[[step]]", f'tool = "{name}"']
    for key, spec in tool.specs().items():
        value = bpy.path.abspath(values[key]) if spec.names in ("file", "folder") else values[key]
        if all(values[other] in allowed for other, allowed in (spec.when or {}).items()):
            lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    if tool.uses_selection:
        lines.append('# To select vertices, add a line such as select = "0,17,40-60" or select_group = "Group".')
    return "\n".join(lines)


class SaveRecipe(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Save the sidebar's settings as a recipe, which the command `eigenmesh run` applies to folders of files"""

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

    def invoke(self, context: Any, event: Any) -> Any:
        self.tools = self.tools or set(_used_on(context.object) or list(command_tools())[:1])
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.label(text="Steps (Shift-click for several):")
        layout.column().prop(self.properties, "tools", expand=True)

    def execute(self, context: Any) -> Any:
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
    bl_order = 20

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator(SaveRecipe.bl_idname, icon="FILE_SCRIPT")
