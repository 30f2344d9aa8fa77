"""Solving with a Cholesky factor, for a whole line of right-hand sides at once.

A block (n, lanes) has one cache line for each position. A panel's four pivots stay in registers while its rows stream
past, so each entry of the factor costs one vector multiply-add.
"""

import numpy as np

from ..arrays import Array
from ..kernels import in_parallel, kernel
from .simd import broadcast_flat, filled, load_flat, store_flat
from .symbolic import PANEL, Fronts, SymbolicFactor, front_of

SHARED_FROM = 10_000
"""The size from which threads save more than they cost."""


def substitute(symbolic: SymbolicFactor, panels: Array, block: Array, threaded: bool = True) -> None:
    """Replace `block`, whose rows are in elimination order and whose precision is that of `panels`, by the solution."""
    fronts, trunk, slots = symbolic.fronts, symbolic.trunk, symbolic.trunk_slots

    def forward(nodes: Array) -> Array:
        spill = np.zeros((len(symbolic.trunk_rows), block.shape[1]), block.dtype)
        _forward(nodes, fronts, panels, block, slots, spill)
        return spill

    def backward(nodes: Array) -> None:
        _backward(nodes, fronts, panels, block)

    each = in_parallel if threaded and len(block) >= SHARED_FROM else map
    block[symbolic.trunk_rows] += sum(each(forward, symbolic.branches))
    if len(trunk):
        forward(trunk)
        backward(trunk)
    list(each(backward, symbolic.branches[::-1]))


@kernel
def _forward(nodes: Array, fronts: Fronts, panels: Array, block: Array, slots: Array, spill: Array) -> None:
    """Add each panel's share to the rows below it. Branches share the rows past their end, so those go to `spill`."""
    lanes, end = block.shape[1], fronts.starts[nodes[-1] + 1]
    for node in nodes:
        first, size, pivots = front_of(fronts, node)
        at = fronts.panel_starts[node]
        for pivot in range(0, pivots, PANEL):
            last, own = min(PANEL, pivots - pivot) - 1, (fronts.starts[node] + pivot) * lanes
            a, b = load_flat(block, own), load_flat(block, own + min(1, last) * lanes)
            c, d = load_flat(block, own + min(2, last) * lanes), load_flat(block, own + last * lanes)
            at += PANEL * (last + 1)
            for slot in range(first + pivot + last + 1, first + size):
                row = fronts.rows[np.uint64(slot)]
                share = broadcast_flat(panels, at) * a + broadcast_flat(panels, at + 1) * b
                share = share + broadcast_flat(panels, at + 2) * c + broadcast_flat(panels, at + 3) * d
                if row < end:
                    store_flat(block, row * lanes, load_flat(block, row * lanes) + share)
                else:
                    store_flat(spill, slots[row] * lanes, load_flat(spill, slots[row] * lanes) + share)
                at += PANEL


@kernel
def _backward(nodes: Array, fronts: Fronts, panels: Array, block: Array) -> None:
    """Solve for each panel's pivots from their own rows and the solved ones below. It reads the factor backward."""
    lanes = block.shape[1]
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        first, size, pivots = front_of(fronts, node)
        at = fronts.panel_starts[node + 1]
        for pivot in range((pivots - 1) // PANEL * PANEL, -1, -PANEL):
            a = b = c = d = filled(block, 0.0)
            for slot in range(first + size - 1, first + pivot - 1, -1):
                at -= PANEL
                solved = load_flat(block, fronts.rows[np.uint64(slot)] * lanes)
                a += broadcast_flat(panels, at) * solved
                b += broadcast_flat(panels, at + 1) * solved
                c += broadcast_flat(panels, at + 2) * solved
                d += broadcast_flat(panels, at + 3) * solved
            # Padding lands on the last pivot's row, and is overwritten by it.
            last, own = min(PANEL, pivots - pivot) - 1, (fronts.starts[node] + pivot) * lanes
            store_flat(block, own + last * lanes, d)
            store_flat(block, own + min(2, last) * lanes, c)
            store_flat(block, own + min(1, last) * lanes, b)
            store_flat(block, own, a)
