"""Fits that leave out outliers, and the neighbours that lie on another face."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.knn import Neighborhoods, load_vector, store_vector
from ..geometry.planes import CENTROID, EIGENVALUES, NORMAL, fit_planes
from ..linalg.simd import (
    WIDTH,
    broadcast,
    lane_array,
    load,
    maximum,
    minimum,
    rough_log,
    simd_kernel,
    sqrt,
    store,
    where,
)
from ..vectors import column_products


class Trial(NamedTuple):
    """How to try planes through a point. Residuals are in units of its k-NN radius."""

    anchors: int
    """Each plane passes through two more of this many nearest points."""
    exact: float
    """The residual below which a neighbour lies in the plane."""
    loose: float
    """The residual above which it does not matter how far away the neighbour is."""


SMOOTH_FACE = Trial(8, 1e-3, 1.0)
FLAT_FACE = Trial(12, 5e-6, 1e-4)
WITNESSES = 16
"""The row that `fit_own_face` adds to a fit: about how many neighbours lie in the plane, besides the three it needs."""
_REFIT_SIGMAS = 2.0  # The scale of Geman and McClure's weight, in RMS residuals of the last fit.
_LEAST_RESIDUAL = np.float32(2e-3)  # Keeps a nearly exact fit from disowning the rest of a curved surface.
_LEAST_SINE = 0.1  # Two anchors at a smaller angle from each other define no plane.
_LEAST_WITNESSES = 2.5
_LEAST_BREADTH = 0.05  # Of an exact face. A scan line lies exactly in a plane too.


def refit(neighborhoods: Neighborhoods, fit: Array, rounds: int = 2) -> Array:
    """Fit again with less weight on the neighbours far from the last plane."""
    for _ in range(rounds):
        guide = np.vstack([fit[NORMAL], column_products(fit[NORMAL], fit[CENTROID])])
        fit = fit_planes(neighborhoods, True, guide / (_REFIT_SIGMAS * np.sqrt(fit[EIGENVALUES][0]) + _LEAST_RESIDUAL))
    return fit


def fit_own_face(neighborhoods: Neighborhoods, ranks: Array, trial: Trial) -> Array:
    """The fit to the neighbours near the plane through each point that those in `ranks` support best.

    Beside a sharp edge that is the point's own face, however many neighbours lie on the other.
    """
    guide = lane_array(4, len(neighborhoods.members))
    _best_plane(neighborhoods, ranks, *trial, lane_array(3 * len(ranks)), guide)
    free = len(ranks) - 3
    mean_log_square = guide[3] / np.float32(2**23 * max(free, 1)) - 127  # Undoes `rough_log`.
    typical = np.exp2(mean_log_square.clip(-40, 0) / 2)
    witnesses = free * np.log(trial.loose / typical) / np.float32(np.log(trial.loose / trial.exact))
    guide[:3] /= typical
    guide[3] = 0
    return np.vstack([fit_planes(neighborhoods, True, guide), witnesses])


def is_exactly_flat(face: Array) -> Array:
    """Whether more points lie in a `FLAT_FACE` than chance would put there, and not along a line."""
    _, width, length = face[EIGENVALUES]
    return (face[WITNESSES] > _LEAST_WITNESSES) & (width > _LEAST_BREADTH * length)


@simd_kernel
def _best_plane(
    neighborhoods: Neighborhoods, ranks: Array, anchors: int, exact: float, loose: float, near: Array, planes: Array
) -> None:
    """The normal with the least sum of logarithms of squared residuals, which suits any noise, and that sum."""
    for column in range(0, ranks.shape[1], WIDTH):
        for rank in range(len(ranks)):
            for lane in range(WIDTH):
                for axis in range(3):
                    near[3 * rank + axis, lane] = neighborhoods.candidates[np.uint32(ranks[rank, column + lane]), axis]
        px, py, pz = load_vector(neighborhoods.own, 0, column)
        shrink = 1 / sqrt(load(neighborhoods.own, 3, column))
        for row in range(0, len(near), 3):
            x, y, z = load_vector(near, row, 0)
            store_vector(near, row, 0, (x - px) * shrink, (y - py) * shrink, (z - pz) * shrink)
        least, bx, by, bz = broadcast(1e30), broadcast(0), broadcast(0), broadcast(0)
        for first in range(2, min(anchors, len(ranks))):
            ax, ay, az = load_vector(near, 3 * first, 0)
            for second in range(1, first):
                x, y, z = load_vector(near, 3 * second, 0)
                nx, ny, nz = ay * z - az * y, az * x - ax * z, ax * y - ay * x
                squared = nx * nx + ny * ny + nz * nz
                apart = squared > _LEAST_SINE**2 * (ax * ax + ay * ay + az * az) * (x * x + y * y + z * z)
                unit = 1 / sqrt(maximum(squared, 1e-30))
                nx, ny, nz = nx * unit, ny * unit, nz * unit
                cost = -2 * rough_log(broadcast(exact * exact))  # The two that define the plane are no evidence for it.
                for row in range(3, len(near), 3):
                    x, y, z = load_vector(near, row, 0)
                    residual = nx * x + ny * y + nz * z
                    cost += rough_log(minimum(residual * residual, loose * loose) + exact * exact)
                better = apart & (cost < least)
                least = where(better, cost, least)
                bx, by, bz = where(better, nx, bx), where(better, ny, by), where(better, nz, bz)
        store_vector(planes, 0, column, bx, by, bz)
        store(planes, 3, column, least)
