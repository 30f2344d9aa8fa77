"""Array types, and checks on what callers pass in. It needs only NumPy, so the window may use it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Array: TypeAlias = NDArray[Any]
"""An array whose shape and element type its docstring gives."""


def as_points(points: ArrayLike, name: str = "vertices") -> Array:
    """`points` as a contiguous (n, 3) float64 array that is finite and not empty."""
    try:
        array = np.require(points, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an (n, 3) array of numbers") from error
    if array.size == 0:
        raise InputError(f"the shape is empty: it has no {name}")
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{name} must have shape (n, 3), not {array.shape}")
    if not np.isfinite(array).all():
        bad = np.flatnonzero(~np.isfinite(array).all(axis=1))
        raise InputError(f"{len(bad)} of the {name} have NaN or infinite coordinates, the first at index {bad[0]}")
    return array


def as_directions(vectors: ArrayLike, count: int, name: str) -> Array:
    """`vectors` as a new (count, 3) array of unit rows. A row that is zero or not finite becomes zero."""
    try:
        array = np.array(vectors, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an (n, 3) array of numbers") from error
    if array.shape != (count, 3):
        raise InputError(f"{name} must have one row for each point, shape {(count, 3)}, not {array.shape}")
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    return np.divide(array, lengths, out=np.zeros((count, 3)), where=np.isfinite(lengths) & (lengths > 0))


def as_indices(indices: ArrayLike, count: int, name: str) -> Array:
    """`indices` as a contiguous int32 array whose entries all lie in `range(count)`."""
    try:
        array = np.asarray(indices)
    except ValueError as error:
        raise InputError(f"{name} must be a regular array of indices") from error
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must be integer indices, not {array.dtype}")
    if array.size and (array.min() < 0 or array.max() >= count):
        bad = array.min() if array.min() < 0 else array.max()
        raise InputError(f"{name} hold the index {bad}, which is out of range: it must be from 0 to {count - 1}")
    return np.require(array, np.int32, ["C", "W", "E"])


def as_triangles(faces: ArrayLike | None, vertex_count: int) -> Array:
    """`faces` as (m, 3) indices of the vertices. None is no faces."""
    indices = as_indices([] if faces is None else faces, vertex_count, "faces")
    if indices.size and (indices.ndim != 2 or indices.shape[1] != 3):
        raise InputError(f"faces must be triangles, of shape (m, 3), not {indices.shape}")
    return indices.reshape(-1, 3)
