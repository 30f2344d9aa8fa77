"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

from ..arrays import Array
from ..results import Result


class ShapeArrays(TypedDict):
    """A shape as plain values, which can be given in place of a `Surface`. Without faces it is a cloud."""

    vertices: Array
    faces: NotRequired[Array]
    name: NotRequired[str]
    """For messages."""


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
    """(n,) each match's own: 0 for a duplicate, and about 1.4 between unrelated shapes. They ascend unless the matches
    were re-ranked, which may put one ahead of a nearer one."""
    scores: Array
    """(n,) 1 - distance^2 / 2, or 0 if that is less."""
    duplicates: Array
    """(n,) whether each is the query's own geometry, moved, scaled or mirrored."""


class Match(TypedDict):
    """An asset of a library. A search adds its distance, score and duplicate (see `Ranking`), and sorting its group."""

    path: str
    object: str | None
    """None for a whole file."""
    kind: str
    children: list[str]
    id: int
    distance: NotRequired[float]
    score: NotRequired[float]
    duplicate: NotRequired[bool]
    group: NotRequired[int]


@dataclass(frozen=True, eq=False)
class Matches(Result):
    matches: list[Match]


@dataclass(frozen=True, eq=False)
class Sorting(Result):
    labels: Array
    """(n,) each shape's set, numbered from 0 for the largest, or -1 if it is in none."""
