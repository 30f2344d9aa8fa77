"""The matrix product of the sparse kernels, which keeps a tile of sums in registers."""

from typing import TypeVar

from ..arrays import Array
from ..kernels import inline
from .simd import broadcast_flat, filled, load_flat, prefetch, store_flat

TILE = 8
"""The rows that `add_product` sums at once."""

Count = TypeVar("Count", int, Array)


def ceil_divide(count: Count, size: int) -> Count:
    """How many groups of `size` it takes to hold `count`."""
    return (count + size - 1) // size


@inline
def add_product(
    out: Array,
    out_at: int,
    left: Array,
    left_at: int,
    left_steps: tuple[int, int],
    right: Array,
    right_at: int,
    step: int,
    rows: int,
    depth: int,
    sign: float,
    upcoming: int,
) -> None:
    """Add `sign` times `left` (rows, depth) @ `right` (depth, lanes) to `out` (rows, lanes), for up to `TILE` rows.

    Each matrix starts at a flat index. Rows of `out` and `right` lie `step` apart, and `left_steps` has the steps of
    both axes, so that a transpose is free. A short tile repeats its last row, which spares a second loop.
    Meanwhile as many numbers as it reads of `left` are fetched from the index `upcoming` on.
    """
    row_step, depth_step = left_steps
    last = rows - 1
    r1, r2, r3, r4 = min(1, last), min(2, last), min(3, last), min(4, last)
    r5, r6, r7 = min(5, last), min(6, last), min(7, last)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = filled(out, 0.0)
    for k in range(depth):
        lanes, at = load_flat(right, right_at + k * step), left_at + k * depth_step
        prefetch(left, upcoming + k * TILE)
        s0 += broadcast_flat(left, at) * lanes
        s1 += broadcast_flat(left, at + r1 * row_step) * lanes
        s2 += broadcast_flat(left, at + r2 * row_step) * lanes
        s3 += broadcast_flat(left, at + r3 * row_step) * lanes
        s4 += broadcast_flat(left, at + r4 * row_step) * lanes
        s5 += broadcast_flat(left, at + r5 * row_step) * lanes
        s6 += broadcast_flat(left, at + r6 * row_step) * lanes
        s7 += broadcast_flat(left, at + r7 * row_step) * lanes
    sums = (s0, s1, s2, s3, s4, s5, s6, s7)
    for row in range(TILE):
        if row < rows:
            at = out_at + row * step
            store_flat(out, at, load_flat(out, at) + filled(out, sign) * sums[row])
