"""Denoise."""

from typing import Any

from ...core.denoising.options import DenoiseOptions
from ..processes.client import Job
from .moving import MovingTool
from .options import InfluenceOptions, MarkOptions, MirrorOptions, MoveOutputOptions


class Denoise(MovingTool):
    """Measure the noise of a scan and remove it, keeping sharp edges and fine detail and mending folded triangles."""

    bl_idname = "eigenmesh.denoise"
    bl_label = "Denoise"
    order, icon, past_tense = 20, "MOD_NOISE", "denoised"
    option_sets = (DenoiseOptions, MarkOptions, InfluenceOptions, MirrorOptions, MoveOutputOptions)

    def read(self, context: Any, obj: Any) -> Job:
        return Job("denoise", self.read_arrays(obj), self.settings(DenoiseOptions))

    def write(self, context: Any, obj: Any, result: Any) -> str:
        return super().write(context, obj, result) + f", for noise of {result.noise:.3g}" * (result.noise > 0)
