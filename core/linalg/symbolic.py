"""Where the entries of a Cholesky factor lie, and how its work divides among threads. No values are involved.

Each node of the dissection is a supernode, and has a front: its own positions (the pivots), then those of its
ancestors that its subtree touches. The factor is stored as panels of `PANEL` pivots. A panel has a row of `PANEL`
numbers for each position of the front from its first pivot on, and is padded with zeros where pivots are lacking.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..kernels import inline, kernel
from .dissection import dissect
from .tiles import TILE, ceil_divide

PANEL = 4
"""The pivots that substitution keeps in registers. The kernels are unrolled for this number."""
BRANCHES = 5
"""Subtrees of less than one in this many vertices are independent tasks. It does not depend on the core count."""


class Fronts(NamedTuple):
    """What the kernels need to know of each node."""

    starts: Array
    """(nodes + 1,) the first pivot."""
    row_starts: Array
    """(nodes + 1,) where the front begins in `rows`."""
    rows: Array
    """The positions in each front, ascending."""
    panel_starts: Array
    """(nodes + 1,) where the first panel begins in the factor."""


class SymbolicFactor:
    """The symbolic analysis of a symmetric matrix, which every matrix of that pattern can share."""

    def __init__(self, matrix: csr_array) -> None:
        # Sparse products drop exact zeros, which can leave a symmetric matrix with a lopsided pattern.
        pattern = csr_array((np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), shape=matrix.shape)
        graph = compressed_rows(pattern + pattern.T)
        self.order, starts, self.parents = dissect(*graph)
        self.positions = np.empty_like(self.order)
        self.positions[self.order] = np.arange(len(self.order))
        row_starts, rows = self._find_fronts(graph, starts)
        pivots, sizes = np.diff(starts), np.diff(row_starts)
        panels = ceil_divide(pivots, PANEL)
        entries = PANEL * (panels * sizes - PANEL * panels * (panels - 1) // 2)
        self.fronts = Fronts(starts, row_starts, rows, np.append(0, np.cumsum(entries)))
        self._plan_tasks(starts, sizes)

    def _find_fronts(self, graph: tuple[Array, Array], starts: Array) -> tuple[Array, Array]:
        """One walk counts the rows of each front, and a second one lists them."""
        owners = np.repeat(np.arange(len(self.parents), dtype=np.int32), np.diff(starts))

        def walk(ends: Array, rows: Array) -> None:
            latest = np.full(len(self.parents), -1, np.int32)
            _walk_rows(*graph, self.order, self.positions, owners, self.parents, latest, ends, rows)

        sizes = np.zeros(len(self.parents), np.int64)
        walk(sizes, np.empty(0, np.uint32))
        row_starts = np.append(0, np.cumsum(sizes))
        rows = np.empty(row_starts[-1], np.uint32)
        walk(row_starts[:-1].copy(), rows)
        return row_starts, rows

    def _plan_tasks(self, starts: Array, sizes: Array) -> None:
        """Split the nodes into `branches`, which threads can take at once, and the `trunk` above them."""
        share = len(self.order) // BRANCHES + 1
        spans = np.diff(starts).astype(np.int64)
        areas = sizes * ceil_divide(sizes, TILE) * TILE
        self.front_starts = np.zeros(len(sizes), np.int64)
        self.workspace = _place_fronts(self.parents, areas, share, spans, np.zeros_like(areas), self.front_starts)
        in_trunk = spans > share
        tops = ~in_trunk & np.append(in_trunk, True)[self.parents]
        self.trunk, self.in_trunk = np.flatnonzero(in_trunk), in_trunk
        self.joints = np.flatnonzero(in_trunk | tops)
        """The trunk and the top of each subtree that hangs from it."""
        # Small subtrees that follow one another, as islands do, share a task.
        lasts = np.flatnonzero(tops)
        middles = starts[lasts + 1] - spans[lasts] // 2
        tasks = np.cumsum(in_trunk)[lasts] + middles * 2 // share
        last_of_task = lasts[np.flatnonzero(np.diff(tasks))]
        ends = np.cumsum(~in_trunk)[last_of_task]
        self.branches = sorted(np.split(np.flatnonzero(~in_trunk), ends), key=len, reverse=True)
        trunk_positions = np.repeat(in_trunk, np.diff(starts))
        self.trunk_rows = np.flatnonzero(trunk_positions)
        self.trunk_slots = np.cumsum(trunk_positions, dtype=np.int32) - 1
        """(n,) for a position of the trunk, its place in `trunk_rows`."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.fronts, self.order, self.positions, self.trunk_slots))


def compressed_rows(matrix: csr_array) -> tuple[Array, Array]:
    """A matrix's `indptr` and `indices` as unsigned numbers, which Numba indexes by without a test for negatives."""
    indptr, indices = (
        np.require(part, np.int32, ["C", "W"]).view(np.uint32) for part in (matrix.indptr, matrix.indices)
    )
    return indptr, indices


@inline
def front_of(fronts: Fronts, node: int) -> tuple[int, int, int]:
    """Where a node's rows begin, how many they are, and how many of them are pivots."""
    first = fronts.row_starts[node]
    return first, fronts.row_starts[node + 1] - first, fronts.starts[node + 1] - fronts.starts[node]


@kernel
def _walk_rows(
    indptr: Array,
    indices: Array,
    order: Array,
    positions: Array,
    owners: Array,
    parents: Array,
    latest: Array,
    ends: Array,
    rows: Array,
) -> None:
    """A position is in its own front, and in every one on the way up to that from a neighbour eliminated earlier."""
    for position in range(len(order)):
        vertex = order[position]
        for slot in range(indptr[vertex] - 1, indptr[vertex + 1]):
            earlier = position if slot < indptr[vertex] else min(position, positions[indices[slot]])
            node = owners[earlier]
            while node >= 0 and latest[node] != position:
                if len(rows):
                    rows[ends[node]] = position
                latest[node], ends[node] = position, ends[node] + 1
                node = parents[node] if earlier < position else -1


@kernel
def _place_fronts(parents: Array, areas: Array, share: int, spans: Array, below: Array, places: Array) -> int:
    """Sum `spans` over subtrees, give each dense front a place, and return the room that they need.

    Within a branch only the fronts from its top down to the current node are in use, so siblings share a place.
    """
    for node in range(len(parents)):
        parent = parents[node]
        if parent >= 0:
            spans[parent] += spans[node]
            below[parent] = max(below[parent], below[node] + areas[node])
    room = 0
    for node in range(len(parents) - 1, -1, -1):
        parent = parents[node]
        if parent >= 0 and spans[parent] <= share:
            places[node] = places[parent] + areas[parent]
        else:
            places[node] = room
            room += areas[node] + (below[node] if spans[node] <= share else 0)
    return room
