"""The borders between the parts of a mesh, as paths of edges."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.graph import best_of_each, components
from ..geometry.halfedges import Connectivity

MOST_ARCS = 3000
"""250 parts that all touch their neighbours have about 750."""
_SPECK = 0.01  # Of a part's area. A smaller patch of it, away from the rest, would be a crumb with no thickness.


class Arc(NamedTuple):
    """A border from junction to junction, or all the way round, in which case its last point is its first."""

    points: Array
    left: int
    """The part whose halfedges run along it."""
    right: int

    @property
    def is_closed(self) -> bool:
        return bool(self.points[0] == self.points[-1])

    def reversed(self) -> Self:
        return type(self)(self.points[::-1], self.right, self.left)


def border_halfedges(twins: Array, labels: Array) -> Array:
    """One for each edge between two parts, on the side of the lower label."""
    return np.flatnonzero((twins >= 0) & (labels[:, None] < labels[twins // 3]))


def find_arcs(triangles: Array, twins: Array, labels: Array) -> tuple[list[Arc], list[Array]]:
    """The arcs, and the halfedges along each."""
    halfedges = border_halfedges(twins, labels)
    owners, k = np.divmod(halfedges, 3)
    tails, heads = triangles[owners, (k + 1) % 3], triangles[owners, (k + 2) % 3]
    left, right = labels[owners], labels[twins.ravel()[halfedges] // 3]
    count = int(triangles.max()) + 1
    leaving = np.zeros(count, int)
    leaving[tails] = np.arange(len(tails))
    is_plain = (np.bincount(tails, minlength=count) == 1) & (np.bincount(heads, minlength=count) == 1)
    following = leaving[heads]
    goes_on = is_plain[heads] & (left[following] == left) & (right[following] == right)
    is_first = np.ones(len(tails), bool)
    is_first[following[goes_on]] = False
    successors = np.where(goes_on, following, -1).tolist()
    is_used, paths = [False] * len(tails), []
    for first in np.argsort(~is_first, kind="stable").tolist():
        path, edge = [], first
        while edge >= 0 and not is_used[edge]:
            is_used[edge] = True
            path.append(edge)
            edge = successors[edge]
        if path:
            paths.append(path)
    if len(paths) > MOST_ARCS:
        raise InputError(f"the parts are too scattered to cut apart: they have over {MOST_ARCS:,} stretches of border")
    arcs = [Arc(np.append(tails[path], heads[path[-1]]), int(left[path[0]]), int(right[path[0]])) for path in paths]
    return arcs, [halfedges[path] for path in paths]


def find_regions(twins: Array, labels: Array) -> Array:
    """(m,) the connected patch of its part that each triangle lies in."""
    halfedges = np.flatnonzero((twins > np.arange(twins.size).reshape(-1, 3)) & (labels[:, None] == labels[twins // 3]))
    return components(np.column_stack([halfedges, twins.ravel()[halfedges]]) // 3, len(labels))


def absorb_specks(connectivity: Connectivity, areas: Array, labels: Array) -> tuple[Array, Array]:
    """`labels` after each speck of a part has joined the largest patch beside it, and each part's count of patches."""
    twins = connectivity.twins
    regions = find_regions(twins, labels)
    sizes = np.bincount(regions, areas)
    owners = np.empty(len(sizes), labels.dtype)
    owners[regions] = labels
    is_speck = sizes < _SPECK * np.bincount(owners, sizes)[owners]
    is_speck[best_of_each(owners, sizes)] = False
    halfedges = border_halfedges(twins, labels)
    pairs = regions[np.column_stack([halfedges, twins.ravel()[halfedges]]) // 3]
    specks, hosts = np.vstack([pairs, pairs[:, ::-1]]).T
    usable = np.flatnonzero(is_speck[specks] & ~is_speck[hosts])
    chosen = usable[best_of_each(specks[usable], sizes[hosts[usable]])]
    owners[specks[chosen]] = owners[hosts[chosen]]
    return owners[regions], np.bincount(np.delete(owners, specks[chosen]), minlength=labels.max() + 1)
