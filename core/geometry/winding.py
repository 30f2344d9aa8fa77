"""Making neighbouring triangles face the same way, and closed shapes face outward."""

import numpy as np

from ..arrays import Array
from ..kernels import kernel


def find_reversed(points: Array, triangles: Array, twins: Array, areas: Array, normals: Array) -> Array:
    """Which triangles to turn over, as (m,) booleans.

    A closed patch ends up facing outward. An open one follows a clear majority of its area, since only its author
    knows which side is the front; without one, it faces away from its own centre.
    """
    patches, signs = np.full(len(triangles), -1, np.int32), np.ones(len(triangles), np.int8)
    count = _flood(triangles, twins, patches, signs, np.empty(len(triangles), np.int32))
    sums = np.zeros((count, 10))
    _sum_patches(points, triangles, twins, areas, normals, patches, signs, sums)
    area, agreeing, open_sides, volume = sums[:, :4].T
    volume = volume - np.einsum("ij,ij->i", sums[:, 4:7], sums[:, 7:]) / area
    by_volume = ((open_sides == 0) | (np.abs(agreeing) < area / 2)) & (np.abs(volume) > 1e-9 * area**1.5)
    return (np.where(by_volume, volume, agreeing) < 0)[patches] != (signs < 0)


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
    """For each patch: area, signed area, open sides, and the integrals of x.n, of x and of n."""
    for t in range(len(triangles)):
        patch, signed = patches[t], signs[t] * areas[t]
        volume, open_sides = 0.0, 0
        for k in range(3):
            center = (points[triangles[t, 0], k] + points[triangles[t, 1], k] + points[triangles[t, 2], k]) / 3
            open_sides += twins[t, k] < 0
            volume += signed * normals[t, k] * center
            sums[patch, 4 + k] += areas[t] * center
            sums[patch, 7 + k] += signed * normals[t, k]
        sums[patch, 0] += areas[t]
        sums[patch, 1] += signed
        sums[patch, 2] += open_sides
        sums[patch, 3] += volume
