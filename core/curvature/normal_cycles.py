"""Curvature as the folds of a mesh's edges (Cohen-Steiner and Morvan 2003), which suits creases and facets.

The normals and areas used here do not depend on how flat faces are cut into triangles.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..geometry.halfedges import connect
from ..geometry.surface import Surface
from ..kernels import inline, kernel


def sum_facets(surface: Surface) -> Array:
    """(N, 4) angle times normal, and angle, summed over the corners at each point. A cloud has no facets."""
    facets = np.zeros((len(surface.points), 4))
    for triangles in () if surface.is_cloud else surface.triangulations:
        _add_facets(triangles, *surface.measure(triangles), facets)
    return facets


def add_folds(surface: Surface, stiffness: csr_array, frames: Array, weights: Array, forms: Array) -> None:
    """Add `weights` (N,) times the xx, xy and yy curvature in `frames` to `forms`. `stiffness` is the Delaunay one."""
    areas = np.empty(len(weights))
    _sum_cells(stiffness.indptr, stiffness.indices, stiffness.data, surface.points, areas)
    shares = weights / areas / len(surface.triangulations)
    for triangles in surface.triangulations:
        twins = surface.twins if triangles is surface.triangles else connect(triangles, len(areas)).twins
        _add_folds(surface.points, triangles, twins, surface.measure(triangles)[2], frames, shares, forms)


@inline
def along(frames: Array, point: int, axis: int, x: float, y: float, z: float) -> float:
    """The part of (x, y, z) along one axis of a point's frame."""
    return frames[point, axis, 0] * x + frames[point, axis, 1] * y + frames[point, axis, 2] * z


@kernel
def _add_facets(triangles: Array, lengths: Array, areas: Array, normals: Array, facets: Array) -> None:
    for t in range(len(triangles)):
        for k in range(3):
            a, b, c = lengths[t, (k + 1) % 3], lengths[t, (k + 2) % 3], lengths[t, k]
            angle = math.pi / 2 - math.atan((a * a + b * b - c * c) / (4 * areas[t] + 1e-300))
            facets[triangles[t, k], 3] += angle
            for axis in range(3):
                facets[triangles[t, k], axis] += angle * normals[t, axis]


@kernel
def _sum_cells(starts: Array, neighbors: Array, entries: Array, points: Array, areas: Array) -> None:
    """A Voronoi cell's area is the sum over its point's edges of weight times squared length, over 4."""
    for point in range(len(points)):
        total = 1e-30
        for slot in range(starts[point], starts[point + 1]):
            for axis in range(3):
                step = points[neighbors[slot], axis] - points[point, axis]
                total += abs(entries[slot]) * step * step
        areas[point] = total / 4


@kernel
def _add_folds(
    points: Array, triangles: Array, twins: Array, normals: Array, frames: Array, shares: Array, forms: Array
) -> None:
    """Each edge curves its two ends, across itself, by its angle times half its length."""
    for t in range(len(triangles)):
        for k in range(3):
            a, b, other = triangles[t, (k + 1) % 3], triangles[t, (k + 2) % 3], twins[t, k] // 3
            if other <= t or shares[a] + shares[b] == 0:
                continue
            x, y, z = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
            px, py, pz = normals[t, 0], normals[t, 1], normals[t, 2]
            qx, qy, qz = normals[other, 0], normals[other, 1], normals[other, 2]
            length = math.sqrt(x * x + y * y + z * z)
            sine = (x * (py * qz - pz * qy) + y * (pz * qx - px * qz) + z * (px * qy - py * qx)) / length
            if triangles[other, (twins[t, k] + 1) % 3] != b or abs(sine) < 1e-9:  # A Moebius seam, or no fold.
                continue
            fold = math.atan2(sine, px * qx + py * qy + pz * qz) / (2 * length)
            for end in (a, b):
                u, v = along(frames, end, 0, x, y, z), along(frames, end, 1, x, y, z)
                forms[end, 0] += shares[end] * fold * v * v
                forms[end, 1] -= shares[end] * fold * u * v
                forms[end, 2] += shares[end] * fold * u * u
