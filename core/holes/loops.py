"""The boundary loops of a mesh."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import inline, kernel
from ..vectors import row_products


class Loops(NamedTuple):
    """Closed paths that pass no point twice, one after another. They run as the triangles of a patch must."""

    points: Array
    """(b,) int32."""
    halfedges: Array
    """(b,) the mesh's halfedge that leads to each point from the next one."""
    starts: Array
    """(loops + 1,) int32."""

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """(b,) the loop of each entry."""
        return np.arange(len(self.starts) - 1, dtype=np.int32).repeat(self.sizes)

    @property
    def following(self) -> Array:
        """(b,) the entry after each."""
        following = np.arange(1, len(self.points) + 1)
        following[self.starts[1:] - 1] = self.starts[:-1]
        return following

    def only(self, chosen: Array) -> Self:
        """The loops of a mask."""
        kept = chosen.repeat(self.sizes)
        starts = np.concatenate([[0], np.cumsum(self.sizes[chosen])]).astype(np.int32)
        return type(self)(self.points[kept], self.halfedges[kept], starts)

    def means(self, values: Array) -> Array:
        """The mean of (b,) or (b, d) `values` along each loop."""
        return (sum_by(self.owners, values, len(self.sizes)).T / self.sizes).T

    def greatest(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts[:-1])


def find_loops(surface: Surface) -> Loops:
    """Boundaries that end at a non-manifold edge close no loop, and are left out."""
    halfedges = np.flatnonzero(surface.edge_uses[surface.triangle_edges] == 1)
    triangles, k = np.divmod(halfedges, 3)
    tails, heads = surface.triangles[triangles, (k + 2) % 3], surface.triangles[triangles, (k + 1) % 3]
    order, starts = np.empty(len(halfedges), np.int32), np.zeros(len(halfedges) + 1, np.int32)
    by_tail = np.argsort(tails, kind="stable")
    halfedges, tails, heads = halfedges[by_tail], tails[by_tail], heads[by_tail]
    bearings = _bearings(surface, tails, heads), _bearings(surface, heads, tails)
    depths, path = np.full(len(surface.points), -1, np.int32), np.empty(len(halfedges), np.int32)
    is_used = np.zeros(len(halfedges), bool)
    count = _trace(tails, heads, np.searchsorted(tails, heads), *bearings, is_used, depths, path, order, starts)
    order = order[: starts[count]]
    return Loops(tails[order], halfedges[order], starts[: count + 1])


def _bearings(surface: Surface, centers: Array, others: Array) -> Array:
    """The angle about the normal of each of `centers` at which it sees the other point."""
    if not len(centers):
        return np.empty(0)
    normals, offsets = surface.normals[centers], surface.points[others] - surface.points[centers]
    east = np.cross(np.eye(3)[np.abs(normals).argmin(axis=1)], normals)
    return np.arctan2(row_products(offsets, np.cross(normals, east)), row_products(offsets, east))


@inline
def _next_edge(tails: Array, first: int, point: int, bearings: Array, back: float, is_used: Array) -> int:
    """Of the unused edges that leave `point`, from `first` on: the next clockwise from the way `back`, or -1."""
    chosen, least = -1, np.inf
    for edge in range(first, len(tails)):
        if tails[edge] != point:
            break
        turn = (back - bearings[edge]) % (2 * np.pi)
        if turn < least and not is_used[edge]:
            chosen, least = edge, turn
    return chosen


@kernel
def _trace(
    tails: Array,
    heads: Array,
    onward: Array,
    bearings: Array,
    back_bearings: Array,
    is_used: Array,
    depths: Array,
    path: Array,
    order: Array,
    starts: Array,
) -> int:
    """Follow edges with the hole on the left, and cut off a loop whenever the path meets itself."""
    count = 0
    for first in range(len(tails)):
        depth, edge = 0, -1 if is_used[first] else first
        while edge >= 0 or depth:
            if edge < 0:
                depth -= 1
                depths[tails[path[depth]]] = -1
            else:
                is_used[edge], depths[tails[edge]], path[depth] = True, depth, edge
                depth += 1
                back = depths[heads[edge]]
                if back >= 0:
                    for step in range(back, depth):
                        order[starts[count] + step - back] = path[step]
                        depths[tails[path[step]]] = -1
                    starts[count + 1] = starts[count] + depth - back
                    count, depth = count + 1, back
            edge = -1
            if depth:
                last = path[depth - 1]
                edge = _next_edge(tails, onward[last], heads[last], bearings, back_bearings[last], is_used)
    return count
