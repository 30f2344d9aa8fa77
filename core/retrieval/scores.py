"""The standard scores of shape retrieval (Shilane et al. 2004)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..results import Result

_PAGE = 32
"""How many matches the E-measure looks at."""


@dataclass(frozen=True, eq=False)
class Scores(Result):
    """Means over the queries, from 0 to 1. A query's relatives are the other shapes of its class."""

    nearest_neighbor: float
    """How often the first match is a relative."""
    first_tier: float
    """The share of a query's c relatives that are among its first c matches."""
    second_tier: float
    """The share that are among its first 2c matches."""
    e_measure: float
    """The harmonic mean of precision and recall over the first 32 matches."""
    dcg: float
    """Discounted cumulative gain, over that of a perfect ranking."""


def score_retrieval(distances: ArrayLike, classes: ArrayLike) -> Scores:
    """Score the rankings in the rows of `distances` (n, n), given each shape's class (n,).

    Each query is left out of its own list. A shape that is alone in its class is no query, but stays in the others'
    lists. Ties count against the ranking, so the order of the shapes cannot flatter it.
    """
    distances, classes = np.asarray(distances, float), np.asarray(classes)
    count = len(classes)
    if distances.shape != (count, count):
        raise InputError(f"{count} shapes need distances of shape ({count}, {count}), not {distances.shape}")
    others = ~np.eye(count, dtype=bool)
    related = (classes[:, None] == classes)[others].reshape(count, max(count - 1, 0))
    queries = related.any(axis=1)
    if not queries.any():
        raise InputError("no class has two shapes, so there is nothing to find")
    related = related[queries]
    hits = np.take_along_axis(related, np.lexsort((related, distances[others].reshape(count, -1)[queries])), axis=1)
    relatives, found, rows = hits.sum(axis=1), hits.cumsum(axis=1), np.arange(len(hits))
    page = min(_PAGE, count - 1)
    gains = 1 / np.log2(np.maximum(np.arange(1, count), 2))
    alone = count - len(hits)
    return Scores(
        nearest_neighbor=float(hits[:, 0].mean()),
        first_tier=float(np.mean(found[rows, relatives - 1] / relatives)),
        second_tier=float(np.mean(found[rows, np.minimum(2 * relatives, count - 1) - 1] / relatives)),
        e_measure=float(np.mean(2 * found[:, page - 1] / (page + relatives))),
        dcg=float(np.mean(hits @ gains / gains.cumsum()[relatives - 1])),
        notes=(f"Shapes alone in their class were not used as queries: {alone}.",) if alone else (),
    )
