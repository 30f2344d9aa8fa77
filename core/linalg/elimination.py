"""The numbers of a Cholesky factor, by Duff and Reid's multifrontal method.

A front is a dense upper triangle, stored by rows that are padded to whole tiles. Eliminating its pivots leaves an
update that is added to its parent's front.
"""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..kernels import in_parallel, inline, kernel
from .simd import aligned_zeros, broadcast_flat, filled, load_flat, store_flat
from .symbolic import PANEL, Fronts, SymbolicFactor, compressed_rows, front_of
from .tiles import TILE, add_product

GROUP = 32
"""The pivots that update the rest of a front together, so that a large one crosses the cache fewer times."""


def eliminate(matrix: csr_array, symbolic: SymbolicFactor) -> Array:
    """The panels of a matrix's factor. With A a panel's pivot block and B the rows below, it holds A^-1 and -B A^-1."""
    panels = np.empty(symbolic.fronts.panel_starts[-1])
    workspace = aligned_zeros((symbolic.workspace,), np.float64)
    entries = (*compressed_rows(matrix), np.require(matrix.data, np.float64, ["C", "W"]))
    tree = (symbolic.order, symbolic.positions, symbolic.parents, symbolic.in_trunk, symbolic.front_starts)

    def run(nodes: Array, trunk: bool = False) -> None:
        places, inverse = np.empty(len(symbolic.order), np.uint32), np.empty((PANEL, PANEL))
        _eliminate_nodes(nodes, trunk, symbolic.fronts, *entries, *tree, workspace, places, inverse, panels)

    in_parallel(run, symbolic.branches)
    run(symbolic.joints, trunk=True)
    return panels


@kernel
def _eliminate_nodes(
    nodes: Array,
    trunk: bool,
    fronts: Fronts,
    indptr: Array,
    indices: Array,
    values: Array,
    order: Array,
    positions: Array,
    parents: Array,
    in_trunk: Array,
    front_starts: Array,
    workspace: Array,
    places: Array,
    inverse: Array,
    panels: Array,
) -> None:
    """The top of a branch is eliminated by its own thread, but extend-added by the trunk's, so that none collide."""
    for node in nodes:
        first, size, pivots = front_of(fronts, node)
        rows, front, parent = fronts.rows[first : first + size], workspace[front_starts[node] :], parents[node]
        if in_trunk[node] == trunk:
            _assemble_front(front, rows, pivots, indptr, indices, values, order, positions, places)
            _factor_front(front, size, pivots)
            _write_panels(front, size, pivots, inverse, panels[fronts.panel_starts[node] :])
        if parent >= 0 and in_trunk[parent] == trunk:
            first, parent_size, _ = front_of(fronts, parent)
            parent_rows = fronts.rows[first : first + parent_size]
            _extend_add(front, rows, pivots, workspace[front_starts[parent] :], parent_rows, places)
            if not trunk:
                for at in range(0, size * _padded(size), TILE):
                    store_flat(front, at, filled(front, 0.0))


@inline
def _padded(size: int) -> int:
    return (size + TILE - 1) // TILE * TILE


@inline
def _assemble_front(
    front: Array,
    rows: Array,
    pivots: int,
    indptr: Array,
    indices: Array,
    values: Array,
    order: Array,
    positions: Array,
    places: Array,
) -> None:
    step = _padded(len(rows))
    for row in range(len(rows)):
        places[rows[row]] = row
    for row in range(pivots):
        vertex = order[rows[row]]
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            position = positions[indices[slot]]
            if position >= rows[row]:
                column = places[position]
                if column >= len(rows) or rows[column] != position:
                    raise ValueError("the matrix has an entry outside the pattern that was analysed")
                front[row * step + column] += values[slot]


@inline
def _factor_front(front: Array, size: int, pivots: int) -> None:
    """Turn the pivots' rows into those of the upper Cholesky factor, and the others into the parent's update."""
    step = _padded(size)
    for group in range(0, pivots, GROUP):
        end = min(group + GROUP, pivots)
        row = group
        while row < size:
            count = min(TILE, (end if row < end else size) - row)
            depth, above = min(row, end) - group, group * step
            for column in range(row // TILE * TILE, step if depth else 0, TILE):
                at = row * step + column
                add_product(
                    front, at, front, above + row, (1, step), front, above + column, step, count, depth, -1.0, at
                )
            if row < end:
                _factor_rows(front, step, row, row + count)
            row += count


@inline
def _factor_rows(front: Array, step: int, first: int, stop: int) -> None:
    """Eliminate up to a tile of pivots from one another's rows."""
    for pivot in range(first, stop):
        at = pivot * step
        if not front[at + pivot] > 0:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
        scale = filled(front, 1 / np.sqrt(front[at + pivot]))
        for column in range(first, step, TILE):
            lanes = load_flat(front, at + column) * scale
            store_flat(front, at + column, lanes)
            for row in range(pivot + 1, stop):
                below = row * step + column
                store_flat(front, below, load_flat(front, below) - broadcast_flat(front, at + row) * lanes)


@inline
def _write_panels(front: Array, size: int, pivots: int, inverse: Array, panels: Array) -> None:
    step, at = _padded(size), 0
    for pivot in range(0, pivots, PANEL):
        width = min(PANEL, pivots - pivot)
        _invert_triangle(front[pivot * step + pivot :], step, width, inverse)
        for row in range(size - pivot):
            if row < width:
                a, b, c, d = inverse[row, 0], inverse[row, 1], inverse[row, 2], inverse[row, 3]
            else:
                top = pivot * step + pivot + row
                a, b = -front[np.uint64(top)], -front[np.uint64(top + min(1, width - 1) * step)]
                c, d = -front[np.uint64(top + min(2, width - 1) * step)], -front[np.uint64(top + (width - 1) * step)]
            for k in range(PANEL):
                panels[np.uint64(at + k)] = (
                    inverse[k, 0] * a + inverse[k, 1] * b + inverse[k, 2] * c + inverse[k, 3] * d
                )
            at += PANEL


@inline
def _invert_triangle(upper: Array, step: int, width: int, inverse: Array) -> None:
    """The inverse of an upper triangle of `width` rows, padded with zeros."""
    for row in range(PANEL - 1, -1, -1):
        scale = 1 / upper[row * step + row] if row < width else 0.0
        for column in range(PANEL):
            total = 1.0 if row == column else 0.0
            for k in range(row + 1, width):
                total -= upper[row * step + k] * inverse[k, column]
            inverse[row, column] = total * scale


@inline
def _extend_add(front: Array, rows: Array, pivots: int, parent: Array, parent_rows: Array, places: Array) -> None:
    """Add the Schur complement that a front's pivots leave to the matching rows and columns of its parent."""
    place, step, parent_step = 0, _padded(len(rows)), _padded(len(parent_rows))
    for row in range(pivots, len(rows)):
        while parent_rows[place] != rows[row]:
            place += 1
        places[row] = place
    for row in range(pivots, len(rows)):
        source, target = np.uint64(row * step), np.uint64(places[row] * parent_step)
        for column in range(np.uint64(row), np.uint64(len(rows))):
            parent[target + places[column]] += front[source + column]
