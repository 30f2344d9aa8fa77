"""Operations on arrays with one vector a row. It needs only NumPy, so the window may use it."""

import numpy as np

from .arrays import Array


def unit_rows(vectors: Array) -> Array:
    """Each row scaled to length 1; zero rows stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[..., None]


def sum_rows(groups: Array, values: Array, count: int = 0) -> Array:
    """(count, d) the sum of the (n, d) `values` in each of `groups` (n,). Hot paths use the compiled `sum_by`."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def row_lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def row_products(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->i", first, second)
