"""What `analyze` returns."""

from dataclasses import dataclass
from typing import TypeAlias

from .arrays import Array
from .curvature.results import Curvature
from .results import Result

Figure: TypeAlias = int | float | list[float] | dict[str, float]
"""A count, a measure, a size along each axis, or percentiles by name."""


@dataclass(frozen=True, eq=False)
class Analysis(Result):
    curvature: Curvature
    eigenvalues: Array
    """(k,) of the island with the most area, ascending from 0, in 1/length^2."""
    eigenfunctions: Array
    """(n, modes) each island's own, after the constant one, with a mean square of 1. Column j has eigenvalue j + 1."""
    signatures: dict[str, Array]
    """The "heat", "wave" and "wavelet" signatures, each as in `Signature`."""
    labels: Array
    """(m,) the part of each face, or (n,) of each point of a cloud."""
    parts: int
    figures: dict[str, Figure]
    """Counts and sizes, as plain numbers in the caller's units."""
