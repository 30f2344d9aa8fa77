"""A sparse grid of values at cell centres, stored in bricks of 4 x 4 x 4 cells.

A cell or brick is named by a key, which packs its three signed indices, so that keys add as vectors do. Each level
stores only the bricks that were solved, and interpolates all others from the level above.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..kernels import kernel, over_range
from ..linalg.dense import matmul

SIDE = 4
CELLS = SIDE**3
_BITS = 21
REACH = 1 << (_BITS - 2)
"""Cells within this many of the origin have keys, with room to spare for their surroundings."""
_BIAS = 1 << (_BITS - 1)


def to_keys(indices: Array) -> Array:
    """(..., 3) integers as (...,) int64 keys, which sort by x, then y, then z."""
    indices = indices.astype(np.int64, copy=False)
    return (indices[..., 0] << 2 * _BITS) + (indices[..., 1] << _BITS) + indices[..., 2]


def to_indices(keys: Array) -> Array:
    """(n, 3) the inverse of `to_keys`."""
    indices = np.empty((len(keys), 3), np.int64)
    for axis in (2, 1, 0):
        indices[:, axis] = ((keys + _BIAS) & (2 * _BIAS - 1)) - _BIAS
        keys = (keys - indices[:, axis]) >> _BITS
    return indices


def box_indices(side: int) -> Array:
    """(side^3, 3) the indices of a cube of cells, in the order of their keys."""
    return np.indices((side, side, side)).reshape(3, -1).T


OCTET = to_keys(box_indices(2))
"""(8,) the steps to a brick itself and to those that touch its upper corner."""
AROUND = to_keys(box_indices(3) - 1)
"""(27,) the steps to all that touch a brick. It stands in the middle itself."""


def distinct(keys: Array) -> Array:
    """The keys sorted, each once. `np.unique` hashes, which is several times slower here."""
    keys = np.sort(keys, axis=None)
    return keys[np.diff(keys, prepend=keys[:1] - 1) != 0]


def locate(keys: Array, wanted: Array) -> Array:
    """Where each of `wanted` is among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1, np.int32)
    slots = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[slots] == wanted, slots, -1).astype(np.int32)


def locate_steps(keys: Array, starts: Array, steps: Array) -> Array:
    """(n, s) `locate` of each start plus each step. Searching step by step keeps the queries in order."""
    return np.ascontiguousarray(locate(keys, steps[:, None] + starts).T)


class GridField(Protocol):
    def bricks(self, keys: Array) -> Array:
        """(n, 64) float32: the values in any bricks."""


@dataclass(frozen=True, eq=False)
class DenseField:
    """The coarsest level. It goes on outside its box as it is at the sides."""

    values: Array
    """(x, y, z) float32."""
    corner: Array
    """(3,) the indices of the first cell."""

    def bricks(self, keys: Array) -> Array:
        cells = SIDE * to_indices(keys)[:, None] + box_indices(SIDE) - self.corner
        return self.values.ravel()[np.ravel_multi_index(tuple(cells.transpose(2, 0, 1)), self.values.shape, "clip")]


@dataclass(frozen=True, eq=False)
class BandField:
    keys: Array
    """(n,) sorted."""
    values: Array
    """(n, 64) float32."""
    coarser: GridField

    def bricks(self, keys: Array) -> Array:
        slots = locate(self.keys, keys)
        missing = slots < 0
        if missing.all():
            return prolong(self.coarser, keys)
        values = self.values.take(slots, axis=0)
        if missing.any():
            values[missing] = prolong(self.coarser, keys[missing])
        return values


_LINEAR = np.array([[1, 0, 0, 0], [3, 3, 1, 0], [0, 1, 3, 3], [0, 0, 0, 1]], np.float32) / 4
"""From four coarse cells in a row to the four fine ones in their middle."""
_TRILINEAR = np.kron(_LINEAR, np.kron(_LINEAR, _LINEAR))


def prolong(coarser: GridField, keys: Array) -> Array:
    """(n, 64) the values in bricks of the next finer level, by trilinear interpolation."""
    return matmul(read_windows(coarser, SIDE // 2 * to_indices(keys) - 1, SIDE).reshape(-1, CELLS), _TRILINEAR)


def read_windows(field: GridField, corners: Array, side: int) -> Array:
    """(n, side, side, side) the values in cubes that start at the cells `corners` (n, 3), within two bricks an axis."""
    first = to_keys(corners // SIDE)
    needed = distinct(distinct(first)[:, None] + OCTET)
    windows = np.empty((len(corners), side, side, side), np.float32)
    octets = locate_steps(needed, first, OCTET)
    over_range(_copy_windows, len(corners), field.bricks(needed), octets, corners % SIDE, windows, grain=4000)
    return windows


@kernel
def _copy_windows(start: int, stop: int, values: Array, octets: Array, offsets: Array, windows: Array) -> None:
    side = windows.shape[1]
    for window in range(start, stop):
        for i in range(side):
            x = offsets[window, 0] + i
            for j in range(side):
                y = offsets[window, 1] + j
                pair = (x >> 2) * 4 + (y >> 2) * 2
                line = (x & 3) * 16 + (y & 3) * 4
                for k in range(side):
                    z = offsets[window, 2] + k
                    brick = np.uint32(octets[window, np.uint32(pair + (z >> 2))])
                    windows[window, i, j, k] = values[brick, np.uint32(line + (z & 3))]
