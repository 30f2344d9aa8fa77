"""The options and the results of `compute_wear`. They need only NumPy, so they can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..options import AUTO, Options, option
from ..results import Result


@dataclass(frozen=True)
class WearOptions(Options):
    size: float = option(
        float(AUTO), "How far the mask reaches to each side of a sharp edge", low=0, auto=True, unit="length"
    )
    full_angle: float = option(
        float(AUTO),
        "The mask is 1 where the surface turns by this much within the size. Less shows gentler edges",
        low=1,
        high=180,
        auto=True,
        unit="degrees",
    )


@dataclass(frozen=True, eq=False)
class Wear(Result):
    """The last axis of each array has edge wear and then cavity, both from 0 to 1."""

    vertices: Array
    """(n, 2) the mean over the faces around each vertex."""
    corners: Array
    """(m, 3, 2) for the corners of the faces. They keep a wide face dark beside a narrow bevel."""
    image: Array | None
    """(rows, columns, 2) float32, with the top row first; none without UVs. It resolves edges on any mesh."""
    size: float
    full_angle: float
    missed: float
    """The share of the mask that `corners` cannot hold, since it lies along the edges of far wider faces."""
