"""Ward's clustering along the edges of a graph. It makes patches, superpixels and clusters of eigenvectors."""

import numpy as np

from ..arrays import Array
from ..geometry.graph import contract, find_root, number_trees
from ..kernels import fast_kernel, inline


def cluster(pairs: Array, features: Array, masses: Array, count: int, pace: float = 0.6) -> Array:
    """Labels (n,) of `count` connected clusters of like `features` (n, d), or more if the edges run out.

    Each round takes the cheapest `pace` of the edges in order, and merges across those that have not become dearer
    than all of these meanwhile. That is close to merging one pair at a time, and needs no priority queue.
    """
    labels = np.arange(len(masses), dtype=np.int32)
    means, masses = np.array(features, np.float32, order="C"), masses.astype(np.float64)
    rounds = []
    while len(masses) > count and len(pairs):
        costs = np.empty(len(pairs), np.float32)
        _price_edges(pairs, means, masses, costs)
        # Positive floats sort as their bits do, and a plain sort is several times faster than an argsort.
        queue = np.sort(costs.view(np.int32).astype(np.int64) << 32 | np.arange(len(pairs)))
        order = queue[: int(pace * len(pairs)) + 1].astype(np.int32)
        parents = np.arange(len(masses), dtype=np.int32)
        _merge_cheapest(
            pairs, order, 1.001 * float(costs[order[-1]]) + 1e-37, len(masses) - count, means, masses, parents
        )
        roots = np.flatnonzero(parents == labels[: len(parents)])
        means, masses = means.take(roots, axis=0), masses[roots]
        rounds.append(number_trees(parents))
        pairs = contract(pairs, rounds[-1])[0]
    labels = labels[: len(masses)]
    for merged in reversed(rounds):
        labels = labels[merged]
    return labels


@inline
def _added_variance(means: Array, masses: Array, first: int, second: int) -> float:
    distance = 0.0
    for column in range(means.shape[1]):
        distance += (means[first, column] - means[second, column]) ** 2
    return distance * masses[first] * masses[second] / (masses[first] + masses[second])


@fast_kernel
def _price_edges(pairs: Array, means: Array, masses: Array, costs: Array) -> None:
    for edge in range(len(pairs)):
        costs[edge] = _added_variance(means, masses, pairs[edge, 0], pairs[edge, 1])


@fast_kernel
def _merge_cheapest(
    pairs: Array, order: Array, limit: float, allowed: int, means: Array, masses: Array, parents: Array
) -> None:
    for edge in order:
        first, second = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
        if allowed and first != second and _added_variance(means, masses, first, second) <= limit:
            kept, gone = min(first, second), max(first, second)
            masses[kept] += masses[gone]
            share = masses[gone] / masses[kept]
            for column in range(means.shape[1]):
                means[kept, column] += share * (means[gone, column] - means[kept, column])
            parents[gone] = kept
            allowed -= 1
