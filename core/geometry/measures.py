"""Lengths, areas and normals of triangles in space."""

import math

import numpy as np

from ..arrays import Array
from ..kernels import kernel, over_range


def measure_triangles(points: Array, triangles: Array) -> tuple[Array, Array, Array]:
    """Side lengths (m, 3), areas (m,) and unit normals (m, 3), which are zero where the area is."""
    lengths, areas, normals = np.empty(triangles.shape), np.empty(len(triangles)), np.empty(triangles.shape)
    over_range(_measure, len(triangles), points, triangles, lengths, areas, normals, grain=40_000)
    return lengths, areas, normals


@kernel
def _measure(
    start: int, stop: int, points: Array, triangles: Array, lengths: Array, areas: Array, normals: Array
) -> None:
    for t in range(start, stop):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ux, uy, uz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
        vx, vy, vz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
        wx, wy, wz = vx - ux, vy - uy, vz - uz
        lengths[t, 0] = math.sqrt(wx * wx + wy * wy + wz * wz)
        lengths[t, 1] = math.sqrt(vx * vx + vy * vy + vz * vz)
        lengths[t, 2] = math.sqrt(ux * ux + uy * uy + uz * uz)
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        double_area = math.sqrt(x * x + y * y + z * z)
        inverse = 1 / double_area if double_area > 0 else 0.0
        areas[t] = double_area / 2
        normals[t, 0], normals[t, 1], normals[t, 2] = x * inverse, y * inverse, z * inverse


def sum_by(groups: Array, values: Array, count: int) -> Array:
    """Add row i of `values`, (m,) or (m, d), to each group named in row i of `groups`, (m,) or (m, k)."""
    columns = np.ascontiguousarray(values, np.float64).reshape(len(values), -1)
    sums = np.zeros((count, columns.shape[1]))
    _sum_by(np.ascontiguousarray(groups, np.int32).reshape(len(values), -1), columns, sums)
    return sums.reshape(count, *values.shape[1:])


@kernel
def _sum_by(groups: Array, values: Array, sums: Array) -> None:
    for i in range(len(groups)):
        for k in range(groups.shape[1]):
            for d in range(values.shape[1]):
                sums[groups[i, k], d] += values[i, d]
