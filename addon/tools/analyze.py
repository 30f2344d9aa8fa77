"""The main job."""

from bpy.types import Object

from ...core.analysis_result import Analysis
from ...core.results import counted
from ...core.spectral.options import AnalyzeOptions
from ..bridge import display, meshes, records
from ..bridge.blender import geometry_of, mesh_of
from ..bridge.parts import store_parts
from ..bridge.points import is_cloud
from ..bridge.series import store_series
from ..processes.client import Job, remote
from .curvature import store_curvature
from .scopes import MESHES_AND_CLOUDS
from .spectrum import store_spectrum
from .tool import Request, Tool


def read(obj: Object, request: Request) -> Job[Analysis]:
    return Job(remote.analyze, meshes.read_shape(obj), request.options(AnalyzeOptions))


def write(obj: Object, result: Analysis, request: Request) -> str:
    store_curvature(obj, result.curvature)
    labels = result.labels if is_cloud(obj) else meshes.to_polygons(mesh_of(obj), result.labels)
    display.offer(obj, store_parts(obj, labels))
    modes = store_spectrum(obj, result.eigenvalues, result.eigenfunctions, first=1)
    for method, values in result.signatures.items():
        store_series(obj, f"{method}_signature", values)
    records.remember(geometry_of(obj), "analyze", figures=result.figures | {"parts": result.parts})
    display.show(obj, modes[0], signed=True)
    parts = counted(result.parts, "part")
    return f"stored curvature, {len(modes)} eigenfunctions, {len(result.signatures)} signatures and {parts}"


ANALYZE = Tool(
    name="analyze",
    label="Analyze",
    help="Find curvature, eigenfunctions, signatures and parts in one run.",
    scope=MESHES_AND_CLOUDS,
    options=(AnalyzeOptions,),
    read=read,
    write=write,
    panel="Measure",
    order=90,
    icon="SHADERFX",
    produces=("vertex_fields",),
)
