"""Moving the borders between parts to where cutting is cheapest, by minimum cuts in a band around them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from ..arrays import Array
from ..geometry.graph import Graph, best_of_each, components, crossing, renumber


def find_rivals(graph: Graph, labels: Array, rings: int = 1) -> Array:
    """For each node within `rings` edges of a border, the part across it; for the others, their own."""
    rivals, reached = labels.copy(), np.zeros(len(graph), bool)
    for ring in range(rings):
        edges = np.flatnonzero(crossing(graph.pairs, reached if ring else labels))
        nodes, others = graph.pairs[edges].ravel(), graph.pairs[edges, ::-1].ravel()
        best = best_of_each(nodes, graph.weights[edges].repeat(2))
        best = best[~reached[nodes[best]]]
        rivals[nodes[best]] = rivals[others[best]]
        reached[nodes[best]] = True
    return rivals


def refine_boundaries(graph: Graph, labels: Array, rivals: Array, inertia: float = 0.1) -> Array:
    """`labels` after each node has chosen between its own part and its rival, so that the total cut is least.

    Parts stay connected and none vanishes. `inertia` is the share of a border's cut that giving up its whole band
    costs, which keeps a border from sliding down a tapering limb.
    """
    free = rivals != labels
    free &= np.bincount(labels, ~free)[labels] > 0
    nodes = np.flatnonzero(free)
    if not len(nodes):
        return labels
    low, high = np.where(free, np.minimum(labels, rivals), labels), np.where(free, np.maximum(labels, rivals), labels)
    near = np.flatnonzero(free[graph.pairs[:, 0]] | free[graph.pairs[:, 1]])
    here, there = graph.pairs[near].ravel(), graph.pairs[near, ::-1].ravel()
    weights, slots = graph.weights[near].repeat(2), np.cumsum(free) - 1
    # Every pair of parts is a problem of its own, so one flow solves them all.
    linked = (low[here] == low[there]) & (high[here] == high[there])
    side = (labels[there] == low[here]).astype(float) - (labels[there] == high[here])
    pull = np.bincount(here, weights * side * ~linked, len(graph))[nodes]
    band = np.unique(low[nodes].astype(np.int64) * len(graph) + high[nodes], return_inverse=True)[1]
    cut = np.bincount(band, np.bincount(here, weights * (labels[here] != labels[there]), len(graph))[nodes])
    hold = inertia * graph.volumes[nodes] * (cut / np.bincount(band, graph.volumes[nodes]))[band]
    pull += np.where(labels[nodes] == low[nodes], hold, -hold)
    lower = _source_side(slots[here[linked]], slots[there[linked]], weights[linked], pull)
    moved = labels.copy()
    moved[nodes] = np.where(lower, low[nodes], high[nodes])
    return absorb_strays(graph, moved)


def _source_side(tails: Array, heads: Array, capacities: Array, pull: Array) -> Array:
    """Which nodes a minimum cut leaves with the source. `pull` ties each to the source (+) or to the sink (-)."""
    source, sink = len(pull), len(pull) + 1
    nodes = np.flatnonzero(pull)
    tails = np.concatenate([tails, np.where(pull[nodes] > 0, source, nodes)])
    heads = np.concatenate([heads, np.where(pull[nodes] > 0, nodes, sink)])
    capacities = np.concatenate([capacities, np.abs(pull[nodes])])
    whole = np.ceil(capacities * (2**29 / capacities.sum())).astype(np.int32)
    network = sparse.csr_array((whole, (tails.astype(np.int32), heads.astype(np.int32))), shape=(sink + 1, sink + 1))
    spare = network - maximum_flow(network, source, sink).flow
    reached = np.zeros(sink + 1, bool)
    reached[breadth_first_order(spare, source, return_predecessors=False)] = True
    return reached[:source]


def absorb_strays(graph: Graph, labels: Array) -> Array:
    """`labels` with every part in one piece: its other pieces join the neighbours that they are tied to most."""
    pieces = components(graph.pairs.compress(~crossing(graph.pairs, labels), axis=0), len(graph))
    if pieces.max() == labels.max():
        return labels
    small = graph.merged(pieces)
    owners = np.empty(len(small), np.int32)
    owners[pieces] = labels
    settled = np.zeros(len(small), bool)
    settled[best_of_each(owners, small.volumes)] = True
    here, there, weights = small.pairs.ravel(), small.pairs[:, ::-1].ravel(), small.weights.repeat(2)
    while len(edges := np.flatnonzero(~settled[here] & settled[there])):
        edges = edges[best_of_each(here[edges], weights[edges])]
        owners[here[edges]], settled[here[edges]] = owners[there[edges]], True
    return renumber(owners)[pieces]
