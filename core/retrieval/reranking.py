"""Using a collection's own structure: re-ranking and grouping by diffusion among mutual neighbours."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..linalg.dense import gram
from ..vectors import unit_rows
from .projections import neighbor_ranks

POOL = 160
"""How many of a query's nearest shapes are re-ranked."""
MOST_LINKED = 3000
"""How many shapes are grouped at once. Time grows with the cube."""

_SCALE_NEIGHBORS, _LEAST_SCALE = 5, 0.01
"""A shape's own scale is the mean square distance to this many neighbours, plus a floor for near duplicates."""
_RANK_REACH, _RELATIVE_REACH, _ABSOLUTE_REACH = 5, 1.5, 1.0
"""A link weakens by 1 / e at this mutual rank, this square distance on its ends' scale, and this square distance."""
_MOST_FADING = 30
"""Keeps subnormal numbers, which are slow, out of the inverse."""
_SELF_LINK = 0.02
_PERSISTENCE = 0.97
"""The chance that a walk goes on at each step."""
_MOST_SHORTENING = 0.9
_GROUP_WIDTH, _FEW_GROUP_WIDTH, _NARROWING = 0.55, 0.85, 0.6
"""The mean square distance up to which two groups are joined. It starts wider, and narrows as diffusion is trusted."""
_HALF_TRUSTED = 50
"""Diffusion shortens every distance among a few shapes, so it counts for half at this many."""
_BATCH = 4096


def diffuse(squares: Array) -> Array:
    """(n, n) square distances, shortened between shapes from which a random walk reaches the same places.

    Links fade with the mutual rank, with distance on the scale of both ends, and with distance itself. A shape
    without relatives is therefore hardly linked, and its distances stay as they were.
    """
    scales = np.sqrt(np.sort(squares, axis=1)[:, 1 : _SCALE_NEIGHBORS + 1].mean(axis=1) + _LEAST_SCALE)
    fading = neighbor_ranks(squares) / _RANK_REACH
    fading += squares / (_RELATIVE_REACH * np.outer(scales, scales))
    fading += squares / _ABSOLUTE_REACH
    links = np.exp(-np.minimum(fading, _MOST_FADING))
    np.fill_diagonal(links, _SELF_LINK)
    degrees = np.sqrt(links.sum(axis=1))
    steps = _PERSISTENCE * links / np.outer(degrees, degrees)
    visits = unit_rows(linalg.inv(np.eye(len(links)) - steps))
    return squares * (1 - _MOST_SHORTENING * gram(visits.T))


def rerank_by_diffusion(squares: Array) -> Array:
    """A better order (n,) for a query's n nearest shapes, from the (n + 1, n + 1) square distances of it and them.

    The first stays first: on it, the plain distance is right more often than the neighbourhood is.
    """
    if len(squares) <= 3:
        return np.arange(len(squares) - 1)
    return np.concatenate([[0], 1 + np.argsort(diffuse(squares)[0, 2:], kind="stable")])


def link_groups(rows: Array, measure: Callable[[Array, Array], Array], count: int) -> Array:
    """(n,) labels by average linkage: `count` groups, or for 0 as many as are needed to keep each alike.

    `measure` gives the square distances between two sets of rows. Of a large collection a sample is linked. The rest
    join their nearest in it, or wait for the next sample.
    """
    labels = np.full(len(rows), -1)
    waiting = np.random.default_rng(0).permutation(len(rows))
    size = max(MOST_LINKED, count)
    while len(waiting):
        linked = np.sort(waiting[:size])
        waiting = waiting[size:]
        sample = rows[linked]
        labels[linked] = labels.max() + _link(measure(sample, sample), count) + 1
        for start in range(0, len(waiting), _BATCH):
            some = waiting[start : start + _BATCH]
            squares = measure(rows[some], sample)
            near = (squares.min(axis=1) < _GROUP_WIDTH) | bool(count)
            labels[some[near]] = labels[linked[squares.argmin(axis=1)[near]]]
        waiting = waiting[labels[waiting] < 0]
    return labels


def _link(squares: Array, count: int) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(squares) <= max(count, 1):
        return np.arange(len(squares))
    trust = len(squares) / (len(squares) + _HALF_TRUSTED)
    shortened = squares + trust * (diffuse(squares) - squares)
    tree = linkage(shortened[np.triu_indices(len(squares), 1)], "average")
    if count:
        return fcluster(tree, count, "maxclust") - 1
    return fcluster(tree, max(_GROUP_WIDTH, _FEW_GROUP_WIDTH - _NARROWING * trust), "distance") - 1
