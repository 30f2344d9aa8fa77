"""Limiting a move, and the normals that it leaves."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..geometry.surface import Surface
from ..vectors import row_lengths, row_products, unit_rows

TINY = 1e-300
"""Stands in for a divisor of zero."""


def limited(displacements: Array, limit: float | Array) -> Array:
    """`displacements` (N, 3), each shortened to at most `limit`."""
    return displacements * np.minimum(1, limit / np.maximum(row_lengths(displacements), TINY))[:, None]


def tangential(vectors: Array, normals: Array) -> Array:
    """`vectors` (k, 3) without their parts along the unit `normals`."""
    return vectors - normals * row_products(normals, vectors)[:, None]


def point_area_vectors(surface: Surface, displacements: Array) -> Array:
    """(N, 3) each point's normal times its share of the area, after the move: the gradient of the volume."""
    moved, total = surface.points + displacements, np.zeros_like(displacements)
    for triangles in surface.triangulations:
        _, areas, normals = measure_triangles(moved, triangles)
        vectors = normals * areas[:, None]
        if not surface.is_cloud:
            total += sum_by(triangles, vectors, len(moved))
            continue
        for corners in triangles.T:
            signs = np.sign(row_products(vectors, surface.normals.take(corners, axis=0)))
            total += sum_by(corners, vectors * signs[:, None], len(moved))
    return total / (3 * len(surface.triangulations))


def along_normals(surface: Surface, displacements: Array) -> Array:
    """The least moves that take each point to the tangent plane at which `displacements` would leave it."""
    normals = unit_rows(point_area_vectors(surface, displacements))
    return normals * row_products(normals, displacements)[:, None]
