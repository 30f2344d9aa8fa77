"""Fair."""

from typing import Any

from ...core.smoothing.options import FairOptions
from ..processes.client import Job
from .moving import MovingTool
from .options import InfluenceOptions, MirrorOptions, MoveOutputOptions


class Fair(MovingTool):
    """Replace the selected region by the smoothest surface that meets its rim."""

    bl_idname = "eigenmesh.fair"
    bl_label = "Fair"
    order, icon, past_tense = 30, "SURFACE_NSURFACE", "faired"
    option_sets = (FairOptions, InfluenceOptions, MirrorOptions, MoveOutputOptions)
    takes_clouds = False

    def read(self, context: Any, obj: Any) -> Job:
        # It needs a region, so in Object Mode it takes the selection that Edit Mode left.
        has_region = self.started_in == "SCULPT" or self.settings()["vertex_group"]
        return Job("fair", self.read_arrays(obj, "" if has_region else "EDIT"), self.settings(FairOptions))
