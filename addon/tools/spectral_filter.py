"""Spectral Filter."""

from typing import Any

from ...core.smoothing.options import BandOptions
from ..processes.client import Job
from .moving import MovingTool
from .options import InfluenceOptions, MarkOptions, MirrorOptions, MoveOutputOptions


class SpectralFilter(MovingTool):
    """Turn coarse, middle and fine detail down or up."""

    bl_idname = "eigenmesh.spectral_filter"
    bl_label = "Spectral Filter"
    order, icon, past_tense = 40, "FORCE_HARMONIC", "filtered"
    option_sets = (BandOptions, MarkOptions, InfluenceOptions, MirrorOptions, MoveOutputOptions)
    presets = {
        "Sharpen": {"fine": 2.0, "middle": 1.3},
        "Exaggerate Forms": {"fine": 1.0, "middle": 1.6, "coarse": 1.3},
        "Remove Lumps, Keep Pores": {"fine": 1.0, "middle": 0.0},
        "Worn Down": {"fine": 0.0, "middle": 0.3},
    }

    def read(self, context: Any, obj: Any) -> Job:
        return Job("filter_spectrum", self.read_arrays(obj), self.settings(BandOptions))
