"""Numbering the edges of a polygon mesh."""

import numpy as np

from ..arrays import Array
from ..kernels import kernel


def number_edges(corners: Array, sizes: Array, vertex_count: int) -> tuple[Array, Array]:
    """(e, 2) the vertices of each edge, and for each of the polygons' corners the edge that begins at it."""
    corners, sizes = (np.require(values, np.int32, ["C", "W"]) for values in (corners, sizes))
    edges, corner_edges = np.empty((len(corners), 2), np.int32), np.empty(len(corners), np.int32)
    latest, earlier = np.full(vertex_count, -1, np.int32), np.empty(len(corners), np.int32)
    _chain_by_lower_end(corners, sizes, latest, earlier, corner_edges)
    count = _number_chains(latest, earlier, np.full(vertex_count, -1, np.int32), edges, corner_edges)
    return edges[:count], corner_edges


@kernel
def _chain_by_lower_end(corners: Array, sizes: Array, latest: Array, earlier: Array, upper_ends: Array) -> None:
    """Link the halfedges that have the same lower vertex: `latest` is each chain's head, and `earlier` leads on."""
    start = 0
    for size in sizes:
        for corner in range(start, start + size):
            tail, head = corners[corner], corners[corner + 1 if corner + 1 < start + size else start]
            lower = min(tail, head)
            upper_ends[corner] = max(tail, head)
            earlier[corner] = latest[lower]
            latest[lower] = corner
        start += size


@kernel
def _number_chains(latest: Array, earlier: Array, edge_to: Array, edges: Array, corner_edges: Array) -> int:
    """`corner_edges` holds the upper ends at first. `edge_to` remembers edges by those, so any valence is linear."""
    count = 0
    for lower in range(len(latest)):
        first, corner = count, latest[lower]
        while corner >= 0:
            upper = corner_edges[corner]
            if edge_to[upper] < first:
                edge_to[upper] = count
                edges[count, 0], edges[count, 1] = lower, upper
                count += 1
            corner_edges[corner] = edge_to[upper]
            corner = earlier[corner]
    return count
