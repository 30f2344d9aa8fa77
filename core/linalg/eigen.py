"""The lowest eigenpairs of a graph Laplacian."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from ..arrays import Array
from .cholesky import factorize


def lowest_eigenpairs(
    stiffness: sparse.sparray, masses: Array, count: int, points: Array | None = None, tolerance: float = 1e-4
) -> tuple[Array, Array]:
    """Values (k,), ascending, and vectors (n, k), orthonormal under `masses`, with k = min(count, n)."""
    size = len(masses)
    count = min(count, size)
    scale = sparse.diags_array(masses**-0.5)
    matrix = scale @ stiffness @ scale
    if size < max(600, 3 * count):
        values, vectors = linalg.eigh(matrix.toarray(), subset_by_index=(0, count - 1))
    else:
        shift = stiffness.diagonal().sum() / masses.sum() / size
        factor = factorize(matrix + shift * sparse.eye_array(size))
        start = np.random.default_rng(0).normal(size=size)
        inverse = LinearOperator((size, size), factor.solve)
        values, vectors = eigsh(matrix, count, sigma=-shift, OPinv=inverse, v0=start, tol=tolerance)
    order = np.argsort(values)
    vectors = scale @ vectors[:, order]
    return np.maximum(values[order], 0), vectors * np.where(masses @ vectors**3 < 0, -1, 1)
