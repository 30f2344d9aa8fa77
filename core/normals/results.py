"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Normals(Result):
    """With l0 <= l1 <= l2 the eigenvalues of a neighbourhood's covariance. All but `normals` are (n,) float32."""

    normals: Array
    """(n, 3) float64, of unit length even where the fit failed."""
    variation: Array
    """l0 / (l0 + l1 + l2): 0 on a plane, and 1/3 where there is no surface."""
    confidence: Array
    """From 0 to 1: 1 - l0 / l1, lowered where the neighbours are very few or nearly on a line."""
    planarity: Array
    """(l1 - l0) / l2."""
    linearity: Array
    """(l2 - l1) / l2."""
    neighbors: int
    """The count that was asked for, or else about how many points the median neighbourhood held."""
    method: str
    """The method that was used."""


@dataclass(frozen=True, eq=False)
class Outliers(Result):
    outliers: Array
    """(n,) bool."""
    scores: Array
    """(n,) float32: how far each point strays. Above 1 it is an outlier at the default strictness."""
