"""Which triangles meet at which edges.

Halfedge k of a triangle lies opposite its corner k, and runs from corner k + 1 to corner k + 2.
Halfedge 3t + k of a mesh is halfedge k of its triangle t.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import kernel


class Connectivity(NamedTuple):
    edges: Array
    """(e, 2) vertices, the lower first, in ascending order of the lower."""
    triangle_edges: Array
    """(m, 3) the edge along each halfedge."""
    twins: Array
    """(m, 3) the other halfedge along the same edge, or -1 unless there is exactly one."""
    edge_uses: Array
    """(e,) how many halfedges lie along each edge: 1 on a boundary, more than 2 where the mesh is not manifold."""


def connect(triangles: Array, vertex_count: int) -> Connectivity:
    """The connectivity of contiguous (m, 3) int32 triangles, in linear time."""
    halfedges = triangles.size
    starts, by_vertex = np.zeros(vertex_count + 2, np.int32), np.empty((halfedges, 2), np.int32)
    _sort_halfedges(triangles, starts, by_vertex)
    edges, uses = np.empty((halfedges, 2), np.int32), np.empty(halfedges, np.int32)
    halfedge_edges, twins = np.empty(halfedges, np.int32), np.full(halfedges, -1, np.int32)
    count = _match_halfedges(
        starts, by_vertex, np.full((vertex_count, 2), -1, np.int32), edges, uses, halfedge_edges, twins
    )
    return Connectivity(edges[:count], halfedge_edges.reshape(-1, 3), twins.reshape(-1, 3), uses[:count])


@kernel
def _sort_halfedges(triangles: Array, starts: Array, by_vertex: Array) -> None:
    """Counting sort of (halfedge, its higher vertex) by the lower vertex, whose run then begins at `starts`."""
    for t in range(len(triangles)):
        for k in range(3):
            starts[min(triangles[t, (k + 1) % 3], triangles[t, (k + 2) % 3]) + 2] += 1
    for v in range(2, len(starts)):
        starts[v] += starts[v - 1]
    for t in range(len(triangles)):
        for k in range(3):
            a, b = triangles[t, (k + 1) % 3], triangles[t, (k + 2) % 3]
            slot = starts[min(a, b) + 1]
            starts[min(a, b) + 1] = slot + 1
            by_vertex[slot, 0] = 3 * t + k
            by_vertex[slot, 1] = max(a, b)


@kernel
def _match_halfedges(
    starts: Array, by_vertex: Array, latest: Array, edges: Array, uses: Array, halfedge_edges: Array, twins: Array
) -> int:
    """`latest` holds the newest edge to each higher vertex, and its first halfedge, so that no run is searched."""
    count = 0
    for low in range(len(latest)):
        first_edge = count
        for slot in range(starts[low], starts[low + 1]):
            halfedge, high = by_vertex[slot, 0], by_vertex[slot, 1]
            edge, other = latest[high, 0], latest[high, 1]
            if edge < first_edge:
                latest[high, 0], latest[high, 1] = count, halfedge
                edges[count, 0], edges[count, 1] = low, high
                uses[count], halfedge_edges[halfedge] = 1, count
                count += 1
                continue
            halfedge_edges[halfedge] = edge
            uses[edge] += 1
            if uses[edge] == 2:
                twins[halfedge], twins[other] = other, halfedge
            elif uses[edge] == 3:
                twins[twins[other]] = -1
                twins[other] = -1
    return count


def flip_halfedges(triangles: Array, halfedges: Array, twins: Array) -> None:
    """Replace the edge along each of `halfedges` by the other diagonal of its two triangles, which no two may share."""
    first, k = np.divmod(halfedges, 3)
    second, j = np.divmod(twins.ravel()[halfedges], 3)
    apex, start, end = (triangles[first, (k + step) % 3] for step in range(3))
    far = triangles[second, j]
    triangles[first] = np.column_stack([apex, start, far])
    triangles[second] = np.column_stack([far, end, apex])
