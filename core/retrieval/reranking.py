"""Using a collection's own structure: re-ranking and grouping by diffusion among mutual neighbours."""

import numpy as np

from ..arrays import Array
from ..vectors import unit_rows
from .projections import neighbor_ranks, square_distances

POOL = 160
"""How many of a query's nearest shapes are re-ranked."""

_MOST_LINKED = 3000
_GROUP_WIDTH = 0.55
"""The mean square distance up to which two groups are joined."""


def diffuse(squares: Array) -> Array:
    """(n, n) square distances, shortened between shapes from which a random walk reaches the same places.

    Links fade with the mutual rank, with distance on the scale of both ends, and with distance itself. A shape
    without relatives is therefore hardly linked, and its distances stay as they were.
    """
    scales = np.sqrt(np.sort(squares, axis=1)[:, 1:6].mean(axis=1) + 0.01)
    fading = neighbor_ranks(squares) / 4 + squares / (1.5 * np.outer(scales, scales)) + squares / 0.5
    links = np.exp(-np.minimum(fading, 30))
    np.fill_diagonal(links, 0.02)
    degrees = np.sqrt(links.sum(axis=1))
    reach = unit_rows(np.linalg.inv(np.eye(len(links)) - 0.97 * links / np.outer(degrees, degrees)))
    return squares * (1 - 0.9 * reach @ reach.T)


def rerank_by_diffusion(query: Array, nearest: Array) -> Array:
    """A better order (n,) for the (n, d) descriptors `nearest`, which are sorted by distance from `query` (d,).

    The first stays first: on it, the plain distance is right more often than the neighbourhood is.
    """
    if len(nearest) < 3:
        return np.arange(len(nearest))
    nodes = np.vstack([query, nearest], dtype=float)
    return np.concatenate([[0], 1 + np.argsort(diffuse(square_distances(nodes, nodes))[0, 2:], kind="stable")])


def cluster(descriptors: Array, count: int) -> Array:
    """(n,) labels by average linkage: `count` groups, or for 0 as many as are needed to keep each alike.

    Of a large collection a sample is linked. The rest join their nearest in it, or wait for the next sample.
    """
    labels = np.full(len(descriptors), -1)
    waiting = np.random.default_rng(0).permutation(len(descriptors))
    while len(waiting):
        size = max(_MOST_LINKED, count)
        linked, waiting = np.sort(waiting[:size]), waiting[size:]
        sample = descriptors[linked]
        labels[linked] = labels.max() + _link(sample.astype(float), count) + 1
        for start in range(0, len(waiting), 4096):
            some = waiting[start : start + 4096]
            squares = square_distances(descriptors[some], sample)
            near = (squares.min(axis=1) < _GROUP_WIDTH) | bool(count)
            labels[some[near]] = labels[linked[squares.argmin(axis=1)[near]]]
        waiting = waiting[labels[waiting] < 0]
    return labels


def _link(descriptors: Array, count: int) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(descriptors) <= max(count, 1):
        return np.arange(len(descriptors))
    squares = square_distances(descriptors, descriptors)
    # Diffusion shortens every distance among a few shapes, so it is trusted only as they become many.
    trust = len(squares) / (len(squares) + 50)
    tree = linkage((squares + trust * (diffuse(squares) - squares))[np.triu_indices(len(squares), 1)], "average")
    width = max(_GROUP_WIDTH, 0.85 - 0.6 * trust)
    return (fcluster(tree, count, "maxclust") if count else fcluster(tree, width, "distance")) - 1
