"""Fair."""

from bpy.types import Object

from ...core.smoothing.options import FairOptions
from ...core.smoothing.results import Moved
from ..processes.client import Job, remote
from .moving import moving, read_movable, write_move
from .options import InfluenceOptions
from .scopes import MESHES
from .tool import Request, Tool


def read(obj: Object, request: Request) -> Job[Moved]:
    # It needs a region, so in Object Mode it takes the selection that Edit Mode left.
    has_region = request.mode == "SCULPT" or request.options(InfluenceOptions).vertex_group
    return Job(remote.fair, read_movable(obj, request, "" if has_region else "EDIT"), request.options(FairOptions))


def write(obj: Object, result: Moved, request: Request) -> str:
    return write_move(obj, result, request, "faired")


FAIR = moving(
    Tool(
        name="fair",
        label="Fair",
        help="Replace the selected region by the smoothest surface that meets its rim.",
        scope=MESHES,
        options=(FairOptions,),
        read=read,
        write=write,
        panel="Smooth",
        order=30,
        icon="SURFACE_NSURFACE",
    ),
    rebuilds=True,
)
