"""The closest point of a mesh to a place near a known triangle, by walking there.

Unlike a search of the whole mesh, a walk stays on its own side of a thin wall, and of any edge that it may not cross.
"""

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, over_range
from ..vec3 import minus, row, set_row
from .closest import closest_in_triangle, projected_barycentric

_PATIENCE = 8  # Steps that get no closer: enough to go round a vertex.


def walk(points: Array, triangles: Array, twins: Array, starts: Array, targets: Array) -> tuple[Array, Array]:
    """The triangle (k,) and barycentric coordinates (k, 3) closest to each of `targets` (k, 3).

    Each walk begins in its triangle of `starts` (k,), and crosses no halfedge whose entry in `twins` (m, 3) is -1.
    """
    found, weights = starts.astype(np.int32), np.empty((len(targets), 3))
    over_range(_walk, len(targets), points, triangles, twins, np.ascontiguousarray(targets), found, weights)
    return found, weights


def interpolate(values: Array, corners: Array, weights: Array) -> Array:
    """(k, d) the (n, d) `values` at the vertices `corners` (k, 3), mixed by `weights` (k, 3)."""
    return np.einsum("kc,kcd->kd", weights, values.take(corners, axis=0))


@fast_kernel
def _walk(
    start: int, stop: int, points: Array, triangles: Array, twins: Array, targets: Array, found: Array, weights: Array
) -> None:
    for query in range(start, stop):
        target = row(targets, query)
        triangle, entry = int(found[query]), -1
        best, patience = np.inf, _PATIENCE
        while patience:
            a = minus(row(points, triangles[triangle, 0]), target)
            b = minus(row(points, triangles[triangle, 1]), target)
            c = minus(row(points, triangles[triangle, 2]), target)
            inside = projected_barycentric(a, b, c)
            here, squared = closest_in_triangle(a, b, c, inside)
            patience -= 1
            if squared < best:
                best, patience = squared, _PATIENCE
                found[query] = triangle
                set_row(weights, query, here)
            way_out, farthest = -1, 0.0
            for k in range(3):
                if inside[k] < farthest and k != entry and twins[triangle, k] >= 0:
                    way_out, farthest = int(twins[triangle, k]), inside[k]
            if way_out < 0:
                break
            triangle, entry = way_out // 3, way_out % 3
