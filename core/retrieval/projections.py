"""Distances, ranks and principal axes of rows."""

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..linalg.dense import matmul
from ..vectors import row_products

_SPARE_AXES, _POWER_STEPS = 32, 3
"""Of the randomised range finder. The last wanted axes come out good to a few percent."""


def square_distances(rows: Array, others: Array) -> Array:
    """(n, m) between the rows of (n, d) and (m, d)."""
    lengths = row_products(rows, rows)[:, None] + row_products(others, others)
    return np.maximum(lengths - 2 * matmul(rows, others.T), 0)


def neighbor_ranks(distances: Array) -> Array:
    """(n, n) how far down each other's lists two shapes are, whichever is farther: 1 if each is the other's nearest."""
    order = np.argsort(distances - np.eye(len(distances), dtype=distances.dtype), axis=1)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(len(order))[None], axis=1)
    return np.maximum(ranks, ranks.T)


def principal_axes(centred: Array, count: int) -> Array:
    """(d, at most `count`) orthonormal directions of greatest spread in (n, d) rows, the greatest first."""
    width = min(count + _SPARE_AXES, *centred.shape)
    sketch = np.random.default_rng(0).standard_normal((len(centred), width)).astype(centred.dtype)
    for _ in range(_POWER_STEPS):
        basis = linalg.qr(matmul(centred.T, sketch), mode="economic")[0]
        sketch = matmul(centred, basis)
    turns = linalg.svd(sketch, full_matrices=False)[2]
    return matmul(basis, turns[:count].T)


def split_along(centred: Array, axes: Array) -> tuple[Array, Array]:
    """The coordinates (n, r) of rows along orthonormal `axes` (d, r), and the length (n,) of what those leave out."""
    coordinates = matmul(centred, axes)
    rest = centred - matmul(coordinates, axes.T)
    return coordinates, np.sqrt(row_products(rest, rest))
