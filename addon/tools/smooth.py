"""Smooth."""

from bpy.types import Object

from ...core.smoothing.options import SmoothOptions
from ...core.smoothing.results import Smoothed
from ..processes.client import Job, remote
from .moving import moving, read_movable, write_move
from .options import MarkOptions
from .scopes import MESHES_AND_CLOUDS
from .tool import Preset, Request, Tool


def read(obj: Object, request: Request) -> Job[Smoothed]:
    return Job(remote.smooth, read_movable(obj, request), request.options(SmoothOptions))


def write(obj: Object, result: Smoothed, request: Request) -> str:
    return write_move(obj, result, request, "smoothed")


SMOOTH = moving(
    Tool(
        name="smooth",
        label="Smooth",
        help="Remove bumps finer than a size, without shrinking the shape, "
        "sliding its vertices or rounding its creases.",
        scope=MESHES_AND_CLOUDS,
        options=(SmoothOptions, MarkOptions),
        read=read,
        write=write,
        panel="Smooth",
        order=10,
        icon="MOD_SMOOTH",
        presets={
            "Scan": Preset("For scans: also smooth the ragged rims of holes and open borders", {"borders": "smooth"}),
            "Hard Surface": Preset(
                "For remeshed or scanned machined parts: flatten the faces and rebuild crisp edges between them",
                {"sharpen": True},
            ),
            "Round Everything": Preset(
                "Round creases, marked edges and borders along with the rest",
                {"find_creases": False, "keep_marks": False, "borders": "smooth"},
            ),
            "3D Print": Preset("For solids: give each piece exactly the volume that it had", {"keep_volume": True}),
            "Soap Film": Preset(
                "Pull the surface tight between its borders, as a soap film is",
                {"method": "laplacian", "iterations": 200, "weights": "delaunay"},
            ),
        },
    )
)
