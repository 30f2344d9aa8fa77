"""Switching the colours between the results that a mesh holds."""

from typing import Any

import bpy

from ..bridge import display, objects, records


def colorable(obj: Any) -> list[str]:
    """The object's attributes that a tool has shown, or has marked as fit to show."""
    if obj is None or objects.why_unusable(obj):
        return []
    return [name for name in records.recall(obj.data, "colorable") if name in obj.data.attributes]


class Show(bpy.types.Operator):
    """Colour the object by this stored result. Nothing is computed again"""

    bl_idname = "eigenmesh.show"
    bl_label = "Show Result"
    bl_options = {"UNDO", "INTERNAL"}

    attribute: bpy.props.StringProperty(name="Attribute")  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no stored result")
        return bool(colorable(context.object))

    def execute(self, context: Any) -> Any:
        obj = context.object
        if self.attribute not in colorable(obj):
            self.report({"ERROR"}, f"{obj.name} has no result named {self.attribute!r}")
            return {"CANCELLED"}
        with objects.object_mode(context):
            display.show(obj, self.attribute, signed=records.recall(obj.data, "colorable")[self.attribute])
        self.report({"INFO"}, f"{obj.name}: showing {self.attribute}")
        return {"FINISHED"}


class HideColors(bpy.types.Operator):
    """Show the objects' own materials again in this view. The results stay stored"""

    bl_idname = "eigenmesh.hide_colors"
    bl_label = "Show Materials"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return isinstance(context.space_data, bpy.types.SpaceView3D)

    def execute(self, context: Any) -> Any:
        context.space_data.shading.color_type = "TEXTURE"  # It falls back on the material's colour.
        return {"FINISHED"}
