"""Solving sparse symmetric positive definite systems."""

from typing import Protocol

import numpy as np
from scipy import linalg, sparse

from ..arrays import Array
from .elimination import eliminate
from .simd import aligned_zeros, lane_count
from .substitution import substitute
from .symbolic import Structure

DENSE_UP_TO = 700
"""Up to this size a dense factor takes milliseconds, and spares the wait for kernels to compile."""


class Factor(Protocol):
    nbytes: int

    def solve(self, rhs: Array) -> Array:
        """The float64 solution for `rhs` (n,) or (n, k). Eight columns cost no more than one."""

    def refactor(self, matrix: sparse.sparray) -> "Factor":
        """A new factor, for a matrix whose entries lie within this one's pattern. It shares the analysis."""


def factorize(matrix: sparse.sparray) -> Factor:
    """The Cholesky factor of an (n, n) matrix with both triangles stored; `LinAlgError` unless positive definite."""
    if matrix.shape[0] <= DENSE_UP_TO:
        return _DenseFactor(matrix)
    rows = sparse.csr_array(matrix)
    return _SparseFactor(rows, Structure(rows))


class _DenseFactor:
    def __init__(self, matrix: sparse.sparray) -> None:
        self._factor = linalg.cho_factor(matrix.toarray().astype(np.float64), lower=True)
        self.nbytes: int = self._factor[0].nbytes

    def solve(self, rhs: Array) -> Array:
        return np.ascontiguousarray(linalg.cho_solve(self._factor, rhs, check_finite=False))

    def refactor(self, matrix: sparse.sparray) -> Factor:
        return _DenseFactor(matrix)


class _SparseFactor:
    def __init__(self, matrix: sparse.csr_array, structure: Structure) -> None:
        if matrix.shape != (len(structure.order),) * 2:
            raise ValueError(f"the matrix must be square with {len(structure.order)} rows, not {matrix.shape}")
        self._structure, self._panels = structure, eliminate(matrix, structure)
        self.nbytes: int = structure.nbytes + self._panels.nbytes

    def solve(self, rhs: Array) -> Array:
        structure, lanes = self._structure, lane_count(np.float64)
        if len(rhs) != len(structure.order):
            raise ValueError(f"the right-hand side must have {len(structure.order)} rows, not {len(rhs)}")
        columns = np.reshape(rhs, (len(rhs), -1))
        solutions = []
        for first in range(0, columns.shape[1], lanes):
            width = min(lanes, columns.shape[1] - first)
            block = aligned_zeros((len(rhs), lanes), np.float64)
            block[:, :width] = columns[:, first : first + width].take(structure.order, axis=0)
            substitute(structure, self._panels, block)
            solutions.append(np.ascontiguousarray(block[:, :width]).take(structure.positions, axis=0))
        return np.hstack(solutions).reshape(np.shape(rhs))

    def refactor(self, matrix: sparse.sparray) -> Factor:
        return _SparseFactor(sparse.csr_array(matrix), self._structure)
