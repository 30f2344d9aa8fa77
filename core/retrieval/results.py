"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass
from typing import Any

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Description(Result):
    values: Array
    """The descriptor: a unit vector of 48 (deep) or 66 (fused) numbers, or 50 eigenvalues at unit area (dna)."""
    model: str
    """The id of the model. Deep and fused descriptors can be compared only within one model."""
    codewords: Array
    """(n,) the nearest codeword at each vertex, or -1 at a loose one."""
    histogram: Array
    """(k,) the codes, pooled by area."""
    relations: Array
    """(k, k) the matrix F."""


@dataclass(frozen=True, eq=False)
class Ranking(Result):
    """Shapes of a collection, the best match first."""

    rows: Array
    """(n,) their places in the collection."""
    distances: Array
    """(n,) ascending: 0 for a duplicate, and about 1.4 between unrelated shapes. Re-ranking changes which shape has
    each place, and leaves the distance of each place as it was."""
    scores: Array
    """(n,) 1 - distance^2 / 2, or 0 if that is less."""
    duplicates: Array
    """(n,) whether each is the query's own geometry, moved, scaled or mirrored."""


@dataclass(frozen=True, eq=False)
class Matches(Result):
    matches: list[dict[str, Any]]
    """Each has the asset's "path", "object" (None for a whole file), "kind", "children" and "id". A search adds
    "distance", "score" and "duplicate" (see `Ranking`), and sorting adds "group"."""


@dataclass(frozen=True, eq=False)
class Sorting(Result):
    labels: Array
    """(n,) each shape's set, numbered from 0 for the largest, or -1 if it is in none."""
