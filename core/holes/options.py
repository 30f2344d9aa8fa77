"""Options of hole filling."""

from dataclasses import dataclass

from ..options import Options, option
from ..smoothing.options import FairOptions

_CONTINUITY = FairOptions.specs()["continuity"]


@dataclass(frozen=True)
class HoleOptions(Options):
    max_size: float = option(0.0, "Leave holes that are wider than this open; 0 sets no limit", low=0, unit="length")
    continuity: str = option("tangent", _CONTINUITY.help, choices=_CONTINUITY.choices)
    flat_caps: bool = option(True, "Close with a flat cap what was cut off square, such as the end of a pipe")
