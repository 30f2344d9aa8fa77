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
    """(n,) the length of each row of (n, d)."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def row_products(first: Array, second: Array) -> Array:
    """(n,) the dot products of two (n, d) arrays, row by row."""
    return np.einsum("ij,ij->i", first, second)


def column_products(first: Array, second: Array) -> Array:
    """(n,) the dot products of two (d, n) arrays, column by column."""
    return np.einsum("ij,ij->j", first, second)


def row_angles(first: Array, second: Array) -> Array:
    """(n,) the angle in radians between the rows of two (n, 3) arrays, precise near 0 and pi too."""
    return np.arctan2(row_lengths(np.cross(first, second)), row_products(first, second))
