"""Finding a cloud's outliers, thinning it, and drawing its points."""

from dataclasses import dataclass

import bpy
from bpy.types import Context, Object

from ...core.errors import InputError
from ...core.normals.options import OutlierOptions, ThinningOptions
from ...core.normals.results import Outliers, Thinning
from ...core.options import Options, option
from ...core.results import counted
from ..bridge import display, meshes, objects, points
from ..bridge.deleting import keep_points
from ..bridge.selection import select_points
from ..bridge.series import store_field
from ..processes.client import Job, remote
from .scopes import CLOUDS, MESHES_AND_CLOUDS
from .tool import NO_JOB, Computation, Request, Scope, Tool


@dataclass(frozen=True)
class PointDisplayOptions(Options):
    style: str = option(
        "discs",
        "How the points are drawn",
        choices={
            "discs": "Small patches in the points' colours, lit by their normals",
            "needles": "The same, each with a spike that shows which way its normal points",
            "off": "Blender's own dots",
        },
    )
    size: float = option(1.0, "The size of a patch, relative to the spacing of the points", low=0.05, high=20)


@dataclass(frozen=True)
class RemovalOptions(Options):
    remove: bool = option(False, "Delete the outliers, instead of selecting them")


def read_outliers(obj: Object, request: Request) -> Job[Outliers]:
    return Job(remote.find_outliers, {"points": meshes.read_vertices(obj)}, request.options(OutlierOptions))


def write_outliers(obj: Object, result: Outliers, request: Request) -> str:
    if request.options(RemovalOptions).remove:
        count = keep_points(obj, ~result.outliers)
        return f"removed {counted(count, 'outlier')} among {len(result.outliers):,} points"
    store_field(obj, "outlier_score", result.scores)
    name, count = store_field(obj, "outlier", result.outliers), select_points(obj, result.outliers)
    if request.mode != "EDIT" and points.is_cloud(obj) and not bpy.app.background:
        display.show(obj, name)
    if obj.type == "MESH" and bpy.context.tool_settings:
        bpy.context.tool_settings.mesh_select_mode = (True, False, False)  # type: ignore[assignment]
    return f"selected {count:,} outliers among {len(result.outliers):,} points"


OUTLIERS = Tool(
    name="outliers",
    label="Select Outliers",
    help="Select the stray points that lie on no surface, or delete them.",
    scope=MESHES_AND_CLOUDS,
    options=(OutlierOptions, RemovalOptions),
    read=read_outliers,
    write=write_outliers,
    panel="Points",
    order=20,
    icon="STICKY_UVS_DISABLE",
    produces=lambda settings: ("positions",) if settings.get("remove") else ("vertex_fields",),
    menus=("VIEW3D_MT_select_edit_mesh",),
    worst=lambda result: int(result.outliers.sum()),
)


def read_thinning(obj: Object, request: Request) -> Job[Thinning]:
    return Job(remote.thin_points, {"points": meshes.read_vertices(obj)}, request.options(ThinningOptions))


def write_thinning(obj: Object, result: Thinning, request: Request) -> str:
    total = len(result.kept)
    return f"kept {total - keep_points(obj, result.kept):,} of {total:,} points, at least {result.spacing:.3g} apart"


THIN = Tool(
    name="thin",
    label="Thin Points",
    help="Delete points of a cloud until none is closer to another than a spacing. The rest stay exactly as they are.",
    scope=CLOUDS,
    options=(ThinningOptions,),
    read=read_thinning,
    write=write_thinning,
    panel="Points",
    order=25,
    icon="MOD_DECIM",
    produces=("positions",),
)


def _clouds(context: Context) -> list[Object]:
    return [obj for obj in objects.chosen(context) if not objects.why_unusable(obj) and points.is_cloud(obj)]


def _why_no_cloud(context: Context) -> str:
    return "" if _clouds(context) else "Select a point cloud, or a mesh without faces"


def check_cloud(obj: Object, request: Request) -> Computation[object]:
    meshes.read_vertices(obj)
    if request.options(PointDisplayOptions).style == "needles" and not points.normal_name(obj):
        raise InputError("it has no normals to show: run Estimate Normals first")
    return NO_JOB


def write_style(obj: Object, result: object, request: Request) -> str:
    options = request.options(PointDisplayOptions)
    points.choose(obj, style=options.style, size=options.size)
    if options.style == "off":
        return "drawn as plain dots"
    lit = "" if points.normal_name(obj) else ", unlit since it has no normals yet"
    return f"drawn as {options.style} in the viewport's overlays{lit}"


SHOW_POINTS = Tool(
    name="show_points",
    label="Show Points",
    help="Draw the selected clouds in their colours, lit by their normals. Nothing is added to the scene.",
    scope=Scope(lambda context, request: _clouds(context), _why_no_cloud),
    options=(PointDisplayOptions,),
    read=check_cloud,
    write=write_style,
    panel="Points",
    order=30,
    icon="POINTCLOUD_DATA",
)
