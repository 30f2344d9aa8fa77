"""Checks on the matrices that callers hand to the solvers."""

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..errors import InputError

_ASYMMETRY = 1e-5
"""As a share of the largest entry, this much is the rounding of a matrix that was assembled in float32."""


def as_symmetric(matrix: sparse.sparray | Array, name: str) -> sparse.csr_array:
    """`matrix` as float64 compressed rows, which may share its arrays. It must be real, finite and symmetric."""
    if np.iscomplexobj(matrix):
        raise InputError(f"{name} must be real, not complex")
    try:
        rows = sparse.csr_array(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a square matrix of numbers") from error
    if rows.ndim != 2 or rows.shape[0] != rows.shape[1]:
        raise InputError(f"{name} must be square, not of shape {rows.shape}")
    largest = np.abs(rows.data).max(initial=0)
    if not np.isfinite(largest):
        raise InputError(f"{name} must not hold NaN or infinite values")
    # Two products with a random vector cost much less than a transpose.
    probe = np.random.default_rng(0).random(rows.shape[0])
    if np.abs(rows @ probe - rows.T @ probe).max(initial=0) > _ASYMMETRY * largest:
        raise InputError(f"{name} must be symmetric, with both triangles stored")
    return rows


def as_masses(masses: sparse.sparray | Array, count: int) -> Array:
    """(count,) positive float64 masses, from a vector or from a diagonal sparse matrix."""
    if sparse.issparse(masses):
        matrix = sparse.csr_array(masses)
        masses = matrix.diagonal()
        if np.count_nonzero(matrix.data) > np.count_nonzero(masses):
            raise InputError("the mass matrix must be diagonal: lump it by summing its rows")
    diagonal = np.asarray(masses, np.float64)
    if diagonal.shape != (count,):
        raise InputError(f"masses must have one entry for each of {count} rows, not shape {diagonal.shape}")
    if not np.all(np.isfinite(diagonal) & (diagonal > 0)):
        raise InputError("masses must be positive and finite")
    return diagonal
