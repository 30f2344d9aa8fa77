"""UVs for patches. Seams that end at a hole cut its rim into arcs, and each triangle stays in the chart of one."""

import numpy as np

from ..arrays import Array
from ..relaxing.corner_fields import SAME_VALUE, CornerField
from .loops import Loops
from .patches import HolePatches


def patch_uvs(field: CornerField, loops: Loops, patches: HolePatches, entries: Array, weights: Array) -> Array:
    """(f, 3, c) at the patches' corners, given `HolePatches.blends`. Each two columns have their own seams."""
    count = patches.rim_count
    triangles, k = np.divmod(loops.halfedges, 3)
    preceding = np.argsort(loops.following)
    leaving, arriving = field.at(triangles, (k + 2) % 3), field.at(triangles, (k + 1) % 3)[preceding]
    # An entry of the rim is its own source.
    sources = np.vstack([np.arange(count).repeat(3).reshape(-1, 3), entries])[patches.triangles]
    shares = np.vstack([np.broadcast_to([1.0, 0.0, 0.0], (count, 3)), weights])[patches.triangles]
    maps = []
    for first in range(0, leaving.shape[1], 2):
        after, before = leaving[:, first : first + 2], arriving[:, first : first + 2]
        arcs = _find_arcs(loops, (np.abs(after - before) > SAME_VALUE).any(axis=1))
        chosen = _choose_arcs(arcs[sources], arcs[preceding][sources], shares)[:, None, None]
        is_after, is_before = arcs[sources] == chosen, arcs[preceding][sources] == chosen
        values = np.where(is_after[..., None], after[sources], before[sources])
        maps.append(_mix(values, shares * (is_after | is_before)))
    return np.concatenate(maps, axis=2)


def _find_arcs(loops: Loops, is_cut: Array) -> Array:
    """(b,) the arc, within its loop, of the edge after each entry."""
    cut_counts = np.bincount(loops.owners, is_cut).astype(int)
    return np.cumsum(is_cut) % cut_counts.clip(1)[loops.owners]


def _choose_arcs(after: Array, before: Array, shares: Array) -> Array:
    """(f,) Of the arcs of a triangle's corners, the one that has most of its sources. All arguments are (f, 3, 3)."""
    candidates = np.take_along_axis(after, shares.argmax(axis=2)[..., None], axis=2)[..., 0].T
    votes = [(shares * ((after == arcs) | (before == arcs))).sum(axis=(1, 2)) for arcs in candidates[..., None, None]]
    return np.choose(np.argmax(votes, axis=0), candidates)


def _mix(values: Array, shares: Array) -> Array:
    """(f, 3, 3, c) `values` by their (f, 3, 3) `shares`. A corner with no share takes the mean of its triangle."""
    sums, totals = np.einsum("tks,tksc->tkc", shares, values), shares.sum(axis=2, keepdims=True)
    means = sums.sum(axis=1, keepdims=True) / totals.sum(axis=1, keepdims=True)
    return np.divide(sums, totals, out=means.repeat(3, axis=1), where=totals > 0)
