"""Spectral Filter."""

from bpy.types import Object

from ...core.smoothing.options import BandOptions
from ...core.smoothing.results import Filtered
from ..processes.client import Job, remote
from .moving import moving, read_movable, write_move
from .options import MarkOptions
from .scopes import MESHES_AND_CLOUDS
from .tool import Preset, Request, Tool


def read(obj: Object, request: Request) -> Job[Filtered]:
    return Job(remote.filter_spectrum, read_movable(obj, request), request.options(BandOptions))


def write(obj: Object, result: Filtered, request: Request) -> str:
    return write_move(obj, result, request, "filtered")


SPECTRAL_FILTER = moving(
    Tool(
        name="spectral_filter",
        label="Spectral Filter",
        help="Turn coarse, middle and fine detail down or up.",
        scope=MESHES_AND_CLOUDS,
        options=(BandOptions, MarkOptions),
        read=read,
        write=write,
        panel="Spectra",
        order=10,
        icon="FORCE_HARMONIC",
        presets={
            "Sharpen": Preset("Double the fine detail, and raise the middle a little", {"fine": 2.0, "middle": 1.3}),
            "Exaggerate Forms": Preset(
                "Deepen the larger forms, as in a caricature, and leave fine detail as it is",
                {"fine": 1.0, "middle": 1.6, "coarse": 1.3},
            ),
            "Remove Lumps, Keep Pores": Preset(
                "Take out the middle detail, and keep the fine detail on top of it", {"fine": 1.0, "middle": 0.0}
            ),
            "Worn Down": Preset(
                "Remove the fine detail and most of the middle, as long wear does", {"fine": 0.0, "middle": 0.3}
            ),
        },
    )
)
