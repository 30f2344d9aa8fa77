"""Options of Relax."""

from dataclasses import dataclass

from ..options import Options, option
from ..smoothing.options import strength_option


@dataclass(frozen=True)
class RelaxOptions(Options):
    iterations: int = option(20, "How many steps to take. More even out wider areas", low=1, high=1000)
    strength: float = strength_option()
    keep_facets: bool = option(True, "On hard-surface parts, keep flat polygons flat, holes round and bevels even")
    tolerance: float = option(
        0.003,
        "How far the shape may change where it is curved, as a share of its piece's size",
        low=0,
        high=0.1,
        advanced=True,
    )
