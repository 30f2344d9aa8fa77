"""Smooth."""

from typing import Any

from ...core.smoothing.options import SmoothOptions
from ..processes.client import Job
from .moving import MovingTool
from .options import InfluenceOptions, MarkOptions, MirrorOptions, MoveOutputOptions


class Smooth(MovingTool):
    """Remove bumps finer than a size, without shrinking the shape, sliding its vertices or rounding its creases."""

    bl_idname = "eigenmesh.smooth"
    bl_label = "Smooth"
    order, icon, past_tense = 10, "MOD_SMOOTH", "smoothed"
    option_sets = (SmoothOptions, MarkOptions, InfluenceOptions, MirrorOptions, MoveOutputOptions)
    presets = {
        "Scan": {"borders": "smooth"},
        "Hard Surface": {"sharp_angle": 30.0},
        "Round Everything": {"find_creases": False, "keep_marks": False, "borders": "smooth"},
        "3D Print": {"keep_volume": True},
        "Soap Film": {"method": "laplacian", "iterations": 200, "weights": "delaunay"},
    }

    def read(self, context: Any, obj: Any) -> Job:
        return Job("smooth", self.read_arrays(obj), self.settings(SmoothOptions))
