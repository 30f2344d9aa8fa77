"""The closest point of a mesh to a place near a known triangle, by walking there.

Unlike a search of the whole mesh, a walk stays on its own side of a thin wall, and of any edge that it may not cross.
"""

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, inline, over_range
from ..vec3 import Vec3, cross, dot, minus, plus, row, scaled, set_row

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


@inline
def _barycentric(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Of the origin's projection on the plane. A triangle with no area gives NaN."""
    normal = cross(minus(b, a), minus(c, a))
    areas = dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal)
    return scaled(areas, 1 / dot(normal, normal))


@inline
def _on_segment(start: Vec3, end: Vec3) -> tuple[float, float]:
    """The share of the way to the point closest to the origin, and its squared distance."""
    along = minus(end, start)
    share = min(max(-dot(start, along) / max(dot(along, along), 1e-300), 0.0), 1.0)
    closest = plus(start, scaled(along, share))
    return share, dot(closest, closest)


@inline
def _on_outline(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, float]:
    (u, to_bc), (v, to_ca), (w, to_ab) = _on_segment(b, c), _on_segment(c, a), _on_segment(a, b)
    if to_bc <= min(to_ca, to_ab):
        return (0.0, 1 - u, u), to_bc
    if to_ca <= to_ab:
        return (v, 0.0, 1 - v), to_ca
    return (1 - w, w, 0.0), to_ab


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
            inside = _barycentric(a, b, c)
            if inside[0] >= 0 and inside[1] >= 0 and inside[2] >= 0:
                closest = plus(plus(scaled(a, inside[0]), scaled(b, inside[1])), scaled(c, inside[2]))
                here, squared = inside, dot(closest, closest)
            else:
                here, squared = _on_outline(a, b, c)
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
