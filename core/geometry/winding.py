"""Making neighbouring triangles face the same way, and closed shapes face outward."""

import numpy as np

from ..arrays import Array
from ..bulk import find_bulk
from ..kernels import kernel
from ..vectors import row_products

_LEAST_VOLUME = 1e-9  # Of the area to the power 1.5. Less is rounding: the patch is flat.


def find_reversed(points: Array, triangles: Array, twins: Array, areas: Array, normals: Array) -> Array:
    """Which triangles to turn over, as (m,) booleans.

    A closed patch ends up facing outward. An open one follows a clear majority of its area, since only its author
    knows which side is the front; without one, it faces away from its own centre.
    """
    patches, signs = np.full(len(triangles), -1, np.int32), np.ones(len(triangles), np.int8)
    count = _flood(triangles, twins, patches, signs, np.empty(len(triangles), np.int32))
    spikes = _find_spikes(points, triangles)
    sums = np.zeros((count, 10))
    _sum_patches(points, triangles, twins, np.where(spikes, 0.0, areas), normals, patches, signs, sums)
    area, agreeing, boundary_edges, volume = sums[:, :4].T
    volume = volume - row_products(sums[:, 4:7], sums[:, 7:]) / np.where(area > 0, area, 1)
    closed = boundary_edges == 0
    closed[patches[spikes]] = False
    undecided = np.abs(agreeing) < area / 2
    by_volume = (closed | undecided) & (np.abs(volume) > _LEAST_VOLUME * area**1.5)
    backward = np.where(by_volume, volume, agreeing) < 0
    return backward[patches] != (signs < 0)


def _find_spikes(points: Array, triangles: Array) -> Array:
    """(m,) the triangles around vertices that lie alone, far from the rest. Their volume could outweigh the shape's."""
    far = ~find_bulk(points)
    if not far.any():
        return np.zeros(len(triangles), bool)
    far[triangles[far[triangles].sum(axis=1) > 1]] = False
    return far[triangles].any(axis=1)


@kernel
def _flood(triangles: Array, twins: Array, patches: Array, signs: Array, stack: Array) -> int:
    """Number the patches, and give each triangle the sign that makes it agree with its patch's first."""
    count = 0
    for seed in range(len(triangles)):
        if patches[seed] >= 0:
            continue
        patches[seed], stack[0], height = count, seed, 1
        while height:
            height -= 1
            t = stack[height]
            for k in range(3):
                twin = twins[t, k]
                other = twin // 3
                if twin >= 0 and patches[other] < 0:
                    agrees = triangles[t, (k + 1) % 3] != triangles[other, (twin + 1) % 3]
                    patches[other], signs[other] = count, signs[t] if agrees else -signs[t]
                    stack[height] = other
                    height += 1
        count += 1
    return count


@kernel
def _sum_patches(
    points: Array,
    triangles: Array,
    twins: Array,
    areas: Array,
    normals: Array,
    patches: Array,
    signs: Array,
    sums: Array,
) -> None:
    """For each patch: area, signed area, boundary edges, and the integrals of x.n, of x and of n."""
    for t in range(len(triangles)):
        patch, signed = patches[t], signs[t] * areas[t]
        volume, boundary_edges = 0.0, 0
        for k in range(3):
            center = (points[triangles[t, 0], k] + points[triangles[t, 1], k] + points[triangles[t, 2], k]) / 3
            boundary_edges += twins[t, k] < 0
            volume += signed * normals[t, k] * center
            sums[patch, 4 + k] += areas[t] * center
            sums[patch, 7 + k] += signed * normals[t, k]
        sums[patch, 0] += areas[t]
        sums[patch, 1] += signed
        sums[patch, 2] += boundary_edges
        sums[patch, 3] += volume
