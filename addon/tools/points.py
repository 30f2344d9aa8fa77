"""Finding a cloud's outliers, and drawing its points."""

from typing import Any

import bpy

from ...core.errors import InputError
from ...core.normals.options import OutlierOptions
from ..bridge import display, meshes, objects, points
from ..bridge.selection import select_points
from ..bridge.series import store_field
from ..processes.client import Job
from .mesh_tool import MeshTool
from .options import PointDisplayOptions
from .tool import Tool


class SelectOutliers(MeshTool):
    """Select the stray points that lie on no surface, ready to be deleted."""

    bl_idname = "eigenmesh.outliers"
    bl_label = "Select Outliers"
    option_sets = (OutlierOptions,)
    group, order, icon = "Points", 20, "STICKY_UVS_DISABLE"
    menus = ("VIEW3D_MT_select_edit_mesh",)

    def read(self, context: Any, target: Any) -> Job:
        return Job("find_outliers", {"points": meshes.read_vertices(target)}, self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        store_field(target, "outlier_score", result.scores)
        name, count = store_field(target, "outlier", result.outliers), select_points(target, result.outliers)
        if self.started_in != "EDIT" and points.is_cloud(target) and not bpy.app.background:
            display.show(target, name)
        if target.type == "MESH":
            context.tool_settings.mesh_select_mode = (True, False, False)
        return f"selected {count:,} outliers among {len(result.outliers):,} points"


class ShowPoints(Tool):
    """Draw the selected clouds in their colours, lit by their normals. Nothing is added to the scene."""

    bl_idname = "eigenmesh.show_points"
    bl_label = "Show Points"
    option_sets = (PointDisplayOptions,)
    group, order, icon = "Points", 30, "POINTCLOUD_DATA"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select a point cloud, or a mesh without faces")
        return bool(_clouds(context))

    def targets(self, context: Any) -> list[Any]:
        return _clouds(context)

    def access(self, context: Any) -> Any:
        return objects.object_mode(context)

    def read(self, context: Any, target: Any) -> list[Job]:
        meshes.read_vertices(target)
        if self.settings()["style"] == "needles" and not points.normal_name(target):
            raise InputError("it has no normals to show: run Estimate Normals first")
        return []

    def write(self, context: Any, target: Any, result: Any) -> str:
        settings = self.settings()
        points.choose(target, style=settings["style"], size=settings["size"])
        if settings["style"] == "off":
            return "drawn as plain dots"
        lit = "" if points.normal_name(target) else ", unlit since it has no normals yet"
        return f"drawn as {settings['style']} in the viewport's overlays{lit}"


def _clouds(context: Any) -> list[Any]:
    return [obj for obj in objects.chosen(context) if not objects.why_unusable(obj) and points.is_cloud(obj)]
