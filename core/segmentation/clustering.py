"""Ward's clustering along the edges of a graph. It makes patches, superpixels and clusters of eigenvectors."""

import numpy as np

from ..arrays import Array
from ..geometry.graph import contract, find_root, number_trees
from ..kernels import fast_kernel, inline

_ROUNDING, _LEAST_COST = 1.001, 1e-37
"""A round's limit is raised by this factor and this amount, so that float32 cannot reject the edge that set it."""


def ward_clusters(pairs: Array, features: Array, masses: Array, count: int, pace: float = 0.6) -> Array:
    """Labels (n,) of `count` connected clusters of like `features` (n, d), or more if the edges run out.

    Each round takes the cheapest `pace` of the edges in order, and merges across those that have not become dearer
    than all of these meanwhile. That is close to merging one pair at a time, and needs no priority queue.
    """
    means = np.array(features, np.float32, order="C")
    masses = masses.astype(np.float64)
    rounds = []
    while len(masses) > count and len(pairs):
        costs = np.empty(len(pairs), np.float32)
        _measure_costs(pairs, means, masses, costs)
        order = _cheapest(costs, int(pace * len(pairs)) + 1)
        limit = _ROUNDING * float(costs[order[-1]]) + _LEAST_COST
        nodes = np.arange(len(masses), dtype=np.int32)
        parents = nodes.copy()
        _merge_cheapest(pairs, order, limit, len(masses) - count, means, masses, parents)
        roots = np.flatnonzero(parents == nodes)
        means, masses = means.take(roots, axis=0), masses[roots]
        rounds.append(number_trees(parents))
        pairs = contract(pairs, rounds[-1])[0]
    labels = np.arange(len(masses), dtype=np.int32)
    for merged in reversed(rounds):
        labels = labels[merged]
    return labels


def _cheapest(costs: Array, count: int) -> Array:
    """The indices of the `count` least of the float32 `costs`, in order.

    Positive floats sort as their bits do, and a plain sort of cost and index is several times faster than an argsort.
    """
    keys = costs.view(np.int32).astype(np.int64) << 32
    keys |= np.arange(len(costs))
    keys.sort()
    return keys[:count].astype(np.int32)


@inline
def _added_variance(means: Array, masses: Array, first: int, second: int) -> float:
    distance = 0.0
    for column in range(means.shape[1]):
        distance += (means[first, column] - means[second, column]) ** 2
    return distance * masses[first] * masses[second] / (masses[first] + masses[second])


@fast_kernel
def _measure_costs(pairs: Array, means: Array, masses: Array, costs: Array) -> None:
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
