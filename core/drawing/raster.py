"""Which triangle or point is nearest to the viewer at each sample of a picture.

Positions are (column, row, nearness), in samples. Both kernels fill `nearness` (rows, columns) and `owner`, the index
of what is seen there. Shading comes afterwards, so its cost depends on the picture and not on the mesh.
"""

import math

from ..arrays import Array
from ..kernels import inline, kernel

_OVERLAP = 1e-9  # Rounding must not leave a sample on a shared edge to neither triangle.


@inline
def _samples_between(low: float, high: float, count: int) -> tuple[int, int]:
    return math.ceil(min(max(low, 0.0), count)), math.floor(max(min(high, count - 1.0), -1.0)) + 1


@kernel
def draw_triangles(screen: Array, triangles: Array, nearness: Array, owner: Array, barycentrics: Array) -> None:
    """Also fills `barycentrics` (rows, columns, 3)."""
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, bx, by, cx, cy = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1], screen[c, 0], screen[c, 1]
        scale = 1 / ((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))
        left, right = _samples_between(min(ax, bx, cx), max(ax, bx, cx), owner.shape[1])
        top, bottom = _samples_between(min(ay, by, cy), max(ay, by, cy), owner.shape[0])
        for row in range(top, bottom):
            for column in range(left, right):
                u = ((bx - column) * (cy - row) - (by - row) * (cx - column)) * scale
                v = ((cx - column) * (ay - row) - (cy - row) * (ax - column)) * scale
                w = 1 - u - v
                if u >= -_OVERLAP and v >= -_OVERLAP and w >= -_OVERLAP:
                    here = u * screen[a, 2] + v * screen[b, 2] + w * screen[c, 2]
                    if here > nearness[row, column]:
                        nearness[row, column], owner[row, column] = here, triangle
                        barycentrics[row, column, 0], barycentrics[row, column, 1], barycentrics[row, column, 2] = (
                            u,
                            v,
                            w,
                        )


@kernel
def draw_points(screen: Array, radius: float, nearness: Array, owner: Array) -> None:
    """Each point is a small dome, so that neighbours meet halfway instead of overlapping like scales."""
    for point in range(len(screen)):
        x, y = screen[point, 0], screen[point, 1]
        left, right = _samples_between(x - radius, x + radius, owner.shape[1])
        top, bottom = _samples_between(y - radius, y + radius, owner.shape[0])
        for row in range(top, bottom):
            for column in range(left, right):
                rise = radius - ((column - x) * (column - x) + (row - y) * (row - y)) / radius
                if rise >= 0 and screen[point, 2] + rise > nearness[row, column]:
                    nearness[row, column], owner[row, column] = screen[point, 2] + rise, point
