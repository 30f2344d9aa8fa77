"""Sparse Cholesky factorisation."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import Array


class Cholesky:
    """The factorisation of a sparse symmetric positive definite matrix."""

    def __init__(self, matrix: sparse.sparray) -> None:
        options = {"SymmetricMode": True}
        self._factor = splu(sparse.csc_array(matrix, dtype=float), "MMD_AT_PLUS_A", 0.0, options=options)
        self.nbytes: int = 12 * self._factor.nnz

    def solve(self, rhs: Array) -> Array:
        """The float64 solution for `rhs` of shape (n,) or (n, k)."""
        return np.ascontiguousarray(self._factor.solve(np.asarray(rhs, float)))

    def refactor(self, matrix: sparse.sparray) -> "Cholesky":
        """The factorisation of another matrix whose entries lie within this one's pattern."""
        return Cholesky(matrix)


def factorize(matrix: sparse.sparray, points: Array | None = None) -> Cholesky:
    """Factorise a sparse symmetric positive definite (n, n) matrix."""
    return Cholesky(matrix)
