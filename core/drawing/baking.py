"""Which place on a mesh each pixel of its texture shows."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..arrays import Array
from ..kernels import kernel

_EDGE_SLACK = 1e-6


class Texels(NamedTuple):
    """The pixels that a face covers, in a square image with the top row first."""

    covered: Array
    """(rows, columns) booleans."""
    faces: Array
    """(c,) for those pixels, in order."""
    barycentric: Array
    """(c, 3)"""
    overlap: float
    """The share of them that several faces cover. The last of those has the pixel."""

    def image(self, values: Array) -> Array:
        """(rows, columns, k) from (c, k) `values`. Other pixels copy the nearest, so that no seam shows."""
        pixels = np.zeros((*self.covered.shape, values.shape[1]), np.float32)
        pixels[self.covered] = values
        rows, columns = distance_transform_edt(~self.covered, return_distances=False, return_indices=True)
        return pixels[rows, columns]


def find_texels(uvs: Array, resolution: int) -> Texels:
    """For the (m, 3, 2) `uvs` of triangles. The image repeats outside 0 to 1."""
    faces = np.full((resolution, resolution), -1, np.int32)
    barycentric = np.zeros((resolution, resolution, 3), np.float32)
    covers = np.zeros((resolution, resolution), np.int32)
    in_first_tile = uvs - np.floor(uvs.min(axis=1, keepdims=True))
    _rasterize(in_first_tile * resolution - 0.5, faces, barycentric, covers)
    covered = faces[::-1] >= 0
    overlap = np.count_nonzero(covers > 1) / max(int(np.count_nonzero(covered)), 1)
    return Texels(covered, faces[::-1][covered], barycentric[::-1][covered], float(overlap))


@kernel
def _rasterize(corners: Array, faces: Array, barycentric: Array, covers: Array) -> None:
    """Row by row, so that a long thin triangle costs its pixels and not those of its box."""
    size = len(faces)
    slopes = np.empty((3, 3))
    for face in range(len(corners)):
        xs, ys = corners[face, :, 0], corners[face, :, 1]
        area = (xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])
        if area == 0:
            continue
        for k in range(3):  # Each barycentric coordinate is linear in x and y.
            i, j = (k + 1) % 3, (k + 2) % 3
            slopes[k, 0], slopes[k, 1] = (ys[i] - ys[j]) / area, (xs[j] - xs[i]) / area
            slopes[k, 2] = (xs[i] * ys[j] - xs[j] * ys[i]) / area
        for y in range(int(np.ceil(ys.min())), int(np.floor(min(ys.max(), ys.min() + size))) + 1):
            left, right = xs.min(), xs.max()
            for k in range(3):
                crossing = -(slopes[k, 1] * y + slopes[k, 2] + _EDGE_SLACK) / slopes[k, 0]
                if slopes[k, 0] > 0:
                    left = max(left, crossing)
                elif slopes[k, 0] < 0:
                    right = min(right, crossing)
            for x in range(int(np.ceil(left)), int(np.floor(min(right, left + size))) + 1):
                pixel = y % size, x % size
                faces[pixel] = face
                for k in range(3):
                    barycentric[y % size, x % size, k] = slopes[k, 0] * x + slopes[k, 1] * y + slopes[k, 2]
                covers[pixel] += barycentric[pixel].min() > _EDGE_SLACK
