"""Denoise."""

from bpy.types import Object

from ...core.denoising.options import DenoiseOptions
from ...core.denoising.results import Denoised
from ..processes.client import Job, remote
from .moving import moving, read_movable, write_move
from .options import MarkOptions
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


def read(obj: Object, request: Request) -> Job[Denoised]:
    return Job(remote.denoise, read_movable(obj, request), request.options(DenoiseOptions))


def write(obj: Object, result: Denoised, request: Request) -> str:
    message = write_move(obj, result, request, "denoised")
    return f"{message}, for noise of {result.noise:.3g}" if result.noise > 0 else message


DENOISE = moving(
    Tool(
        name="denoise",
        label="Denoise",
        help="Measure the noise of a scan and remove it, keeping sharp edges "
        "and fine detail and mending folded triangles.",
        scope=MESHES_AND_CLOUDS,
        options=(DenoiseOptions, MarkOptions),
        read=read,
        write=write,
        panel="Smooth",
        order=20,
        icon="MOD_NOISE",
    )
)
