"""Remove Results."""

from collections import Counter

from bpy.props import BoolProperty
from bpy.types import Context, Operator

from ..bridge import display, objects, ownership
from ..bridge.blender import Status, scene_of
from ..bridge.images import discard_images
from ..bridge.properties import MODIFIERS
from ..bridge.removal import remove_results


class RemoveResults(Operator):
    """Take away all that Eigenmesh added to the selected objects, except what you have edited or built on since"""

    bl_idname = "eigenmesh.remove_results"
    bl_label = "Remove Results"
    bl_options = {"REGISTER", "UNDO"}

    everywhere: BoolProperty(  # type: ignore[valid-type]
        name="Everywhere",
        description="Clear every object of the scene, and remove the label images too",
        options={"SKIP_SAVE"},
    )

    def execute(self, context: Context) -> Status:
        candidates = scene_of(context).objects if self.everywhere else objects.chosen(context)
        targets = [obj for obj in candidates if not objects.why_unusable(obj)]
        if not targets and not self.everywhere:
            self.report({"ERROR"}, "Select a mesh or a point cloud")
            return {"CANCELLED"}
        if not any(display.shown_on(obj) for obj in set(scene_of(context).objects) - set(targets)):
            display.restore_views(context)
        removed: Counter[str] = Counter()
        with objects.object_mode(context):
            # Objects that share a mesh must all lose their modifiers before it can lose what those read.
            removed += Counter(modifiers=sum(ownership.discard(obj, MODIFIERS) for obj in targets))
            for obj in targets:
                removed += remove_results(obj)
        if self.everywhere:
            removed += Counter(images=discard_images())
        listed = ", ".join(f"{sort}: {count:,}" for sort, count in removed.items())
        self.report({"INFO"}, f"Removed {listed}" if removed else "There were no results to remove")
        return {"FINISHED"}
