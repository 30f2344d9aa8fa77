"""Denoise."""

from typing import Any

from ...core.smoothing.denoise_options import DenoiseOptions
from ...core.smoothing.options import InfluenceOptions, MarkOptions, MirrorOptions, OutputOptions
from ..moving import MovingTool
from ..worker.client import Job


class Denoise(MovingTool):
    """Measure the noise of a scan and remove it, keeping sharp edges and fine detail and mending folded triangles."""

    bl_idname = "eigenmesh.denoise"
    bl_label = "Denoise"
    order, icon, past_tense = 20, "MOD_NOISE", "denoised"
    option_sets = (DenoiseOptions, MarkOptions, InfluenceOptions, MirrorOptions, OutputOptions)

    def read(self, context: Any, obj: Any) -> Job:
        return Job("denoise", self.read_arrays(obj), self.settings(DenoiseOptions))

    def write(self, context: Any, obj: Any, result: Any) -> str:
        return super().write(context, obj, result) + f", for noise of {result.noise:.3g}" * (result.noise > 0)
