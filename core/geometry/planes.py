"""Weighted plane fits to every k-NN neighbourhood of a block."""

import numpy as np

from ..arrays import Array
from ..kernels import inline
from ..linalg.simd import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    lane_array,
    load,
    maximum,
    popcount,
    simd_kernel,
    sqrt,
    store,
    where,
)
from .knn import Neighborhoods, load_vector, store_vector

NORMAL, AXES, EIGENVALUES, CENTROID, WEIGHT = slice(0, 3), slice(0, 9), slice(9, 12), slice(12, 15), 15
"""The rows of a fit: three eigenvectors and their eigenvalues, smallest first, then the centroid and the total weight.

Lengths are measured from the point, in units of its reach.
"""

_UNGUIDED = np.empty((0, WIDTH), np.float32)


def fit_planes(neighborhoods: Neighborhoods, tapered: bool, guide: Array = _UNGUIDED) -> Array:
    """The (16, columns) fits. If `tapered`, a neighbour at distance d counts (1 - d^2)^2 times its weight.

    `guide` (4, columns) gives each neighbour x the residual r = guide[:3] . x - guide[3], and it then counts only
    1 / (1 + r^2)^2 as much (Geman and McClure).
    """
    fits = lane_array(16, len(neighborhoods.members))
    _sum_covariances(neighborhoods, tapered, guide, fits)
    _diagonalize(fits)
    return fits


@simd_kernel
def _sum_covariances(neighborhoods: Neighborhoods, tapered: bool, guide: Array, fits: Array) -> None:
    candidates, guided = neighborhoods.candidates, len(guide) > 0
    for slot in range(len(neighborhoods.starts) - 1):
        column = WIDTH * slot
        px, py, pz = load_vector(neighborhoods.own, 0, column)
        reach = load(neighborhoods.own, 3, column)
        shrink = 1 / sqrt(reach)
        total = sx = sy = sz = xx = xy = xz = yy = yz = zz = gx = gy = gz = offset = broadcast(0)
        if guided:
            gx, gy, gz = load_vector(guide, 0, column)
            offset = load(guide, 3, column)
        for row in range(np.uint32(neighborhoods.starts[slot]), np.uint32(neighborhoods.starts[slot + 1])):
            x, y, z = (
                (candidates[row, 0] - px) * shrink,
                (candidates[row, 1] - py) * shrink,
                (candidates[row, 2] - pz) * shrink,
            )
            inside = 1 - x * x - y * y - z * z
            factor = maximum(inside, 0) if tapered else where(inside > -1e-6, 1, 0)
            if guided:
                residual = gx * x + gy * y + gz * z - offset
                factor = factor / (1 + residual * residual)
            weight = factor * factor * candidates[row, 3]
            wx, wy, wz = weight * x, weight * y, weight * z
            total, sx, sy, sz = total + weight, sx + wx, sy + wy, sz + wz
            xx, xy, xz, yy, yz, zz = xx + wx * x, xy + wx * y, xz + wx * z, yy + wy * y, yz + wy * z, zz + wz * z
        share = 1 / maximum(total, 1e-30)
        sx, sy, sz = sx * share, sy * share, sz * share
        store_vector(fits, 0, column, xy * share - sx * sy, xz * share - sx * sz, yz * share - sy * sz)
        store_vector(fits, 9, column, xx * share - sx * sx, yy * share - sy * sy, zz * share - sz * sz)
        store_vector(fits, 12, column, sx, sy, sz)
        store(fits, 15, column, total)


@inline
def _turn(a: tuple[Lanes, ...], b: tuple[Lanes, ...], cosine: Lanes, sine: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return cosine * a[0] + sine * b[0], cosine * a[1] + sine * b[1], cosine * a[2] + sine * b[2]


@simd_kernel
def _diagonalize(fits: Array) -> None:
    """Replace covariances by eigenpairs. Jacobi rotations need no case for repeated eigenvalues, and so no branch."""
    zero, one = broadcast(0), broadcast(1)
    for column in range(0, fits.shape[1], WIDTH):
        ab, ac, bc = load_vector(fits, 0, column)
        a, b, c = load_vector(fits, 9, column)
        u, v, w = (one, zero, zero), (zero, one, zero), (zero, zero, one)
        negligible = 1e-8 * (a + b + c) + 1e-18
        for _ in range(18):
            if not popcount(negligible < absolute(ab) + absolute(ac) + absolute(bc)):
                break
            ab = where(absolute(ab) < 1e-12, 0, ab)
            half = 0.5 * (b - a)
            tangent = where(half < 0, 0 - ab, ab) / (absolute(half) + sqrt(half * half + ab * ab) + 1e-30)
            cosine = 1 / sqrt(1 + tangent * tangent)
            sine = tangent * cosine
            a, b, c = b + tangent * ab, c, a - tangent * ab  # The axes move up one, so the next pair is first.
            ab, ac, bc = sine * ac + cosine * bc, zero, cosine * ac - sine * bc
            u, v, w = _turn(v, u, cosine, sine), w, _turn(u, v, cosine, 0 - sine)
        store_vector(fits, 0, column, *u)
        store_vector(fits, 3, column, *v)
        store_vector(fits, 6, column, *w)
        store_vector(fits, 9, column, maximum(a, 0), maximum(b, 0), maximum(c, 0))
        for step in range(3):
            low = step & 1
            swap = load(fits, 10 + low, column) < load(fits, 9 + low, column)
            for field in range(4):
                row, other = (3 * low + field, 3 * low + field + 3) if field < 3 else (9 + low, 10 + low)
                first, second = load(fits, row, column), load(fits, other, column)
                store(fits, row, column, where(swap, second, first))
                store(fits, other, column, where(swap, first, second))
