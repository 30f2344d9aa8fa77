"""Vectors in kernels, as tuples of three numbers, which stay in registers. `vectors` has the same for whole arrays."""

import math
from typing import TypeAlias

import numpy as np

from .arrays import Array
from .kernels import inline

Vec3: TypeAlias = tuple[float, float, float]
Index: TypeAlias = int | np.integer


@inline
def row(field: Array, index: Index) -> Vec3:
    """The first three columns of a row, as doubles. The index must not be negative, which saves a test."""
    i = np.uint32(index)
    return np.float64(field[i, 0]), np.float64(field[i, 1]), np.float64(field[i, 2])


@inline
def set_row(field: Array, index: Index, v: Vec3) -> None:
    i = np.uint32(index)
    field[i, 0], field[i, 1], field[i, 2] = v


@inline
def add_to_row(field: Array, index: Index, v: Vec3) -> None:
    set_row(field, index, plus(row(field, index), v))


@inline
def edge_vector(field: Array, start: Index, end: Index) -> Vec3:
    """Row `end` minus row `start`."""
    return minus(row(field, end), row(field, start))


@inline
def plus(u: Vec3, v: Vec3) -> Vec3:
    return u[0] + v[0], u[1] + v[1], u[2] + v[2]


@inline
def minus(u: Vec3, v: Vec3) -> Vec3:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@inline
def scaled(v: Vec3, factor: float) -> Vec3:
    return factor * v[0], factor * v[1], factor * v[2]


@inline
def dot(u: Vec3, v: Vec3) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inline
def cross(u: Vec3, v: Vec3) -> Vec3:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@inline
def triple(u: Vec3, v: Vec3, w: Vec3) -> float:
    """The determinant: six times the signed volume of the tetrahedron that they span."""
    return dot(cross(u, v), w)


@inline
def length(v: Vec3) -> float:
    return math.sqrt(dot(v, v))


@inline
def unit(v: Vec3) -> Vec3:
    """Zero stays zero."""
    size = length(v)
    return scaled(v, 1 / size if size > 0 else 0.0)
