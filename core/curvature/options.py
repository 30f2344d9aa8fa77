"""Options of curvature."""

from dataclasses import dataclass

from ..options import Options, option


@dataclass(frozen=True)
class CurvatureOptions(Options):
    radius: float = option(
        0.0,
        "Average over about this distance, to see past noise and fine detail. 0 keeps all that the mesh resolves",
        low=0,
        unit="length",
    )
