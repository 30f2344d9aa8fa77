"""Telling the same geometry, moved, scaled or mirrored, from geometry that is only alike."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..geometry.cleaning import WELD_TOLERANCE
from ..geometry.surface import Surface
from ..geometry.welding import find_representatives
from .pairs import upper_triangle

_FREQUENCIES = np.geomspace(1, 40, 8)
_POINTS, _TRIANGLES, _AREA, _TOLERANCE, _INVARIANTS = 0, 1, 2, 3, slice(4, None)
MOMENTS = 2 * len(_FREQUENCIES) + 3 + 3 + 6
FINGERPRINT_SIZE = 4 + MOMENTS


def invariant_moments(points: Array, weights: Array) -> tuple[Array, float]:
    """(MOMENTS,) numbers that no similarity transform changes, and the mean radius. `weights` (n,) sum to 1.

    They are means of functions whose slope is at most about 1, so noise averages out of them while an edit does not.
    """
    offsets = points - weights @ points
    radii = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    size = weights @ radii
    radii /= size
    phases = radii.astype(np.float32)
    waves = [weights @ wave(float(rate) * phases) / rate for rate in _FREQUENCIES for wave in (np.cos, np.sin)]
    inside = offsets / (size * np.sqrt(1 + radii**2))[:, None]
    squares = upper_triangle(inside[:, :, None] * inside[:, None])
    weighted = inside.T * weights
    moments = [weighted @ inside, weighted @ squares, squares.T * weights @ squares]
    return np.concatenate([waves, *(np.linalg.svd(moment, compute_uv=False) for moment in moments)]), size


def fingerprint(surface: Surface) -> Array:
    """(FINGERPRINT_SIZE,) counts, area, a tolerance for rounding, and the `invariant_moments` of the vertices."""
    # Closed parts that touch are joined in an STL file and apart in others, so each place counts once.
    leaders = find_representatives(surface.points, np.full(len(surface.points), WELD_TOLERANCE))
    places = surface.points[leaders == np.arange(len(leaders))]
    count = len(places)
    moments, size = invariant_moments(places, np.full(count, 1 / count))
    rounding = min(2.0**-24 * np.abs(surface.center).max() / (surface.scale * size), 1e-3)
    tolerance = 3e-6 + 3e-4 / np.sqrt(count) + rounding
    extent = (0, 0) if surface.is_cloud else (len(surface.triangles), surface.area / size**2)
    return np.concatenate([[count, *extent, tolerance], moments]).astype(np.float32)


def are_duplicates(one: Array, others: Array) -> Array:
    """Which of the (n, FINGERPRINT_SIZE) fingerprints are of the same geometry as `one`, as (n,) booleans."""
    same = others[:, _POINTS] == one[_POINTS]
    rest = others[same]
    gaps = np.abs(rest - one)
    # The other diagonal of a bent quad changes the area a little, and rounding can cost a sliver its area.
    same[same] = (
        (gaps[:, _INVARIANTS].max(axis=1) <= np.maximum(rest[:, _TOLERANCE], one[_TOLERANCE]))
        & (gaps[:, _AREA] <= 0.02 * one[_AREA])
        & (gaps[:, _TRIANGLES] <= 0.002 * one[_TRIANGLES])
    )
    return same


def label_duplicates(fingerprints: Array) -> Array:
    """(n,) for each shape, the index of one that stands for all with its geometry."""
    labels = np.full(len(fingerprints), -1)
    places = np.column_stack([fingerprints[:, _POINTS], fingerprints[:, _INVARIANTS]])
    tree = KDTree(places)
    for shape in np.argsort(-fingerprints[:, _TOLERANCE], kind="stable"):
        if labels[shape] < 0:
            near = np.array(tree.query_ball_point(places[shape], fingerprints[shape, _TOLERANCE], p=np.inf))
            near = near[labels[near] < 0]
            labels[near[are_duplicates(fingerprints[shape], fingerprints[near])]] = shape
    return labels
