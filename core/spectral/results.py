"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Spectrum(Result):
    values: Array
    """(k,) ascending, in 1/length^2 for cotangent weights. Each island that is not fixed gives one exact zero."""
    vectors: Array
    """(n, k) orthonormal under the mass matrix. Each lives on one island, and is 0 at loose vertices."""
    residuals: Array
    """(k,) the length of M^-1 L phi - lambda phi under the mass matrix, as a share of the largest eigenvalue."""
    island_masses: Array
    """(k,) the mass of the island that each vector lives on: its area, for cotangent weights."""

    @property
    def eigenfunctions(self) -> Array:
        """(n, k) the vectors scaled to a mean square of 1 over their islands, which leaves them without units."""
        return self.vectors * self.island_masses**0.5


@dataclass(frozen=True, eq=False)
class Signature(Result):
    values: Array
    """(n, scales) from fine to coarse, without units. A column's mean over an island is 1; loose vertices get 0."""


@dataclass(frozen=True, eq=False)
class Resemblance(Result):
    values: Array
    """(n,) 1 where the signature is that of a selected vertex, falling to 0 where it is like none of theirs."""


@dataclass(frozen=True, eq=False)
class Distance(Result):
    values: Array
    """(n,) lengths, 0 at the sources. Vertices that are not `reached` get the greatest distance of those that are."""
    reached: Array
    """(n,) whether a path along the surface leads from a source to the vertex."""
