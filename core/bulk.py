"""Where a shape is and how large, whatever lies far from it. It needs only NumPy, so the window may use it."""

import numpy as np

from .arrays import Array
from .vectors import row_lengths

_SAMPLE = 1024  # Enough for a median, at a cost that does not grow.
_GOLDEN = (5**0.5 - 1) / 2  # Steps of this share of the rows fall into no pattern of a scanner's.
_GAP = 8.0
"""The bulk ends at the first empty shell whose outer radius is this many times its inner."""
_WIDEST = 1024.0
"""It ends at this many median radii even without a gap. Within that, float32 still resolves the middle."""


def find_bulk(points: Array) -> Array:
    """(n,) bool: which of finite (n, 3) points belong to the main body, and not to strays or specks far from it.

    An ordinary shape is all bulk, however uneven. Repeated points count once, so a heap of zeros is one stray.
    """
    sample = points
    if len(points) > _SAMPLE:
        sample = points[(np.arange(_SAMPLE) * _GOLDEN % 1 * len(points)).astype(np.intp)]
    sample = sample[np.lexsort(sample.T)]
    sample = sample[np.r_[True, (sample[1:] != sample[:-1]).any(axis=1)]]
    middle = np.median(sample, axis=0)
    with np.errstate(over="ignore"):
        radii = row_lengths(points - middle)
        typical = np.median(row_lengths(sample - middle))
    near = radii <= _GAP * typical
    if near.all():
        return near
    if typical == 0:  # The sample met nothing but a heap.
        bulk = np.zeros(len(points), bool)
        bulk[~near] = find_bulk(points[~near])
        return bulk
    shells = np.r_[radii[near].max(), np.sort(radii[~near]), np.inf]
    ends = shells[1:] > np.minimum(_GAP * shells[:-1], _WIDEST * typical)
    return radii <= shells[ends.argmax()]


def bulk_box(points: Array) -> tuple[Array, Array]:
    """The lowest and highest corner (3,) of the bulk: the bounding box that no stray point can stretch."""
    bulk = find_bulk(points)
    columns = (points if bulk.all() else points[bulk]).T
    return np.array([column.min() for column in columns]), np.array([column.max() for column in columns])
