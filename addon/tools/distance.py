"""Distance along the surface from the selected vertices."""

from bpy.types import Object

from ...core.spectral.options import DistanceOptions
from ...core.spectral.results import Distance
from ..bridge import display, meshes
from ..bridge.attributes import store
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


def read(obj: Object, request: Request) -> Job[Distance]:
    arrays = meshes.read_shape(obj) | {"sources": meshes.read_selection(obj)}
    return Job(remote.compute_distance, arrays, request.options(DistanceOptions))


def write(obj: Object, result: Distance, request: Request) -> str:
    name = store(obj, f"{request.options(DistanceOptions).method}_distance", result.values)
    display.show(obj, name)
    return f"measured {name}, up to {result.values.max():.4g}"


DISTANCE = Tool(
    name="distance",
    label="Measure Distance",
    help="Measure the distance along the surface from the nearest selected vertex.",
    scope=MESHES_AND_CLOUDS,
    options=(DistanceOptions,),
    read=read,
    write=write,
    panel="Measure",
    order=60,
    icon="DRIVER_DISTANCE",
    produces=("vertex_fields",),
    uses_selection=True,
    worst=lambda result: float(result.values.max()),
)
