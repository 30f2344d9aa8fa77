"""Choosing which result colours an object, hiding it, and keeping its colours."""

from bpy.props import StringProperty
from bpy.types import Context, Object, Operator

from ...core.results import counted
from ..bridge import display, objects
from ..bridge.blender import Status, scene_of


def _showing(candidates: list[Object]) -> list[Object]:
    usable = [obj for obj in candidates if display.shown_on(obj) and not objects.why_unusable(obj)]
    return objects.one_for_each_mesh(usable)


class Show(Operator):
    """Colour the object by this stored result. Nothing is computed again"""

    bl_idname = "eigenmesh.show"
    bl_label = "Show Result"
    bl_options = {"UNDO", "INTERNAL"}

    attribute: StringProperty(name="Attribute")  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.object
        cls.poll_message_set("The active object has no stored result")
        return obj is not None and bool(display.colorable(obj)) and not objects.why_unusable(obj)

    def execute(self, context: Context) -> Status:
        obj = context.object
        assert obj
        results = display.colorable(obj)
        if self.attribute not in results:
            self.report({"ERROR"}, f"{obj.name} has no result named {self.attribute!r}")
            return {"CANCELLED"}
        with objects.object_mode(context):
            display.show(obj, self.attribute, signed=results[self.attribute])
        self.report({"INFO"}, f"{obj.name}: showing {self.attribute}")
        return {"FINISHED"}


class HideColors(Operator):
    """Give the viewport back as it was: no object of the scene shows a result. The results stay stored"""

    bl_idname = "eigenmesh.hide_colors"
    bl_label = "Hide Results"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        showing = _showing(list(scene_of(context).objects))
        display.restore_views(context)
        with objects.object_mode(context):
            for obj in showing:
                display.hide(obj)
        self.report({"INFO"}, f"Hid the results on {counted(len(showing), 'object')}")
        return {"FINISHED"}


class StoreColors(Operator):
    """Keep the colours on screen as a colour attribute, to paint on, render or export"""

    bl_idname = "eigenmesh.store_colors"
    bl_label = "Store as Colors"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select an object that shows a result")
        return bool(_showing(objects.chosen(context)))

    def execute(self, context: Context) -> Status:
        showing = _showing(objects.chosen(context))
        with objects.object_mode(context):
            names = [display.store_colors(obj) for obj in showing]
        self.report({"INFO"}, f"Stored the colour attribute {', '.join(dict.fromkeys(names))}")
        return {"FINISHED"}
