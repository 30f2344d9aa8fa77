"""Triangles for a point cloud, from which `Surface` builds its Laplacian (Sharp and Crane 2020)."""

import numpy as np

from ..arrays import Array
from ..kernels import inline, kernel, over_range
from ..vec3 import set_row
from ..vectors import row_lengths, unit_rows
from .cleaning import WELD_TOLERANCE
from .knn import cut_strays_loose, find_neighborhoods, nearest, over_leaves
from .planes import NORMAL, fit_planes
from .point_tree import sort_cloud
from .welding import find_representatives

_NEIGHBORS = 30
_WIDEST_CIRCLE = 1.0
"""A triangle whose circumradius exceeds this, in units of the neighbourhood's reach, spans a hole or a boundary."""
_OPEN_CELL = (100.0, -100.0, 0.0), (100.0, 100.0, 0.0), (-100.0, 100.0, 0.0), (-100.0, -100.0, 0.0)
_WELD_SHARE = 1e-4  # Of the size of a typical leaf of the tree, which is a few spacings.
_TIE_BREAK = 1e-4  # Of the squared distance to the nearest neighbour: above float32 rounding, and too little to see.


def weld_cloud(points: Array) -> Array:
    """(n,) the lowest index among the points that differ from each only by rounding. The bulk's size is about 1."""
    cloud = sort_cloud(points)
    boxes = cloud.tree.boxes[: len(cloud.tree.starts) - 1]
    leaf_size = cloud.size * np.median(row_lengths(boxes[:, 3:] - boxes[:, :3]))
    tolerance = min(WELD_TOLERANCE / 16, _WELD_SHARE * leaf_size)
    return find_representatives(points, np.full(len(points), tolerance))


def triangulate_cloud(points: Array) -> tuple[Array, Array, Array]:
    """The union of every point's Delaunay fan in its tangent plane, for distinct (n, 3) float64 points.

    Returns triangles (t, 3) int32, in which a triangle stands once for each of its corners that chose it, normally
    three times; unit normals (n, 3) of arbitrary sign; and whether each point's fan is open (n,), as on a boundary.
    """
    cloud = sort_cloud(points)
    tree, count = cloud.tree, len(cloud.tree.points)
    frames = np.empty((count, 9))

    def fit(leaves: Array) -> None:
        neighborhoods = find_neighborhoods(tree, tree, leaves, _NEIGHBORS)
        frames[neighborhoods.members] = fit_planes(neighborhoods, True)[:9].T

    over_leaves(fit, tree)
    neighbors, reach = nearest(tree, _NEIGHBORS)
    neighbors = cut_strays_loose(neighbors, reach)
    boundary = np.empty(count, bool)

    def fans(start: int, stop: int) -> Array:
        triangles = np.empty(((stop - start) * neighbors.shape[1], 3), np.int32)
        scratch = np.empty((_NEIGHBORS, 3)), np.empty((2, _NEIGHBORS + 5, 3))
        found = _fans(start, stop, tree.points, frames, neighbors, reach, *scratch, triangles, boundary)
        return triangles[:found].copy()

    triangles = cloud.sources()[np.concatenate(over_range(fans, count, grain=5000))]
    normals = unit_rows(frames[:, NORMAL] @ cloud.axes)
    return triangles, normals[cloud.slots], boundary[cloud.slots]


@inline
def _hash(index: int) -> float:
    """A number from 0 to 1 that has no pattern in `index`."""
    return (index * 40503 % 65521) ** 3 % 65521 / 65521


@inline
def _flatten(points: Array, frames: Array, neighbors: Array, point: int, reach: float, flat: Array) -> None:
    """Lay the neighbours in the tangent plane at their true distances, so that those across a thin wall stay away."""
    for rank in range(neighbors.shape[1]):
        u = v = squared = 0.0
        for axis in range(3):
            step = (points[neighbors[point, rank], axis] - points[point, axis]) / reach
            u, v, squared = u + step * frames[point, 3 + axis], v + step * frames[point, 6 + axis], squared + step**2
        stretch = np.sqrt(squared / (u * u + v * v + 1e-300))
        flat[rank, 0], flat[rank, 1] = u * stretch, v * stretch
        # A tiny weight on each point, which all its neighbours agree on, settles the diagonals of a regular grid.
        lift = _hash(neighbors[point, rank]) - _hash(point)
        closest = flat[min(rank, 1), 0] ** 2 + flat[min(rank, 1), 1] ** 2
        flat[rank, 2] = 0.5 * squared + _TIE_BREAK * closest * lift


@inline
def _clip(cells: Array, side: int, corners: int, flat: Array, rank: int) -> int:
    """Cut the Voronoi cell `cells[side]` at a neighbour's bisector, into the other side, and count its corners.

    A corner is (u, v, the neighbour whose bisector leaves it).
    """
    kept, u, v, limit = 0, flat[rank, 0], flat[rank, 1], flat[rank, 2]
    for corner in range(corners):
        following = corner + 1 if corner + 1 < corners else 0
        here = cells[side, corner, 0] * u + cells[side, corner, 1] * v - limit
        there = cells[side, following, 0] * u + cells[side, following, 1] * v - limit
        if here <= 0 and kept < cells.shape[1]:
            for field in range(3):
                cells[1 - side, kept, field] = cells[side, corner, field]
            kept += 1
        if (here <= 0) != (there <= 0) and kept < cells.shape[1]:
            for field in range(2):
                start = cells[side, corner, field]
                cells[1 - side, kept, field] = start + (cells[side, following, field] - start) * here / (here - there)
            cells[1 - side, kept, 2] = rank if here <= 0 else cells[side, corner, 2]
            kept += 1
    return kept


@kernel
def _fans(
    start: int,
    stop: int,
    points: Array,
    frames: Array,
    neighbors: Array,
    reach: Array,
    flat: Array,
    cells: Array,
    triangles: Array,
    boundary: Array,
) -> int:
    """Each corner of a point's Voronoi cell is the circumcentre of one triangle of its fan."""
    count = 0
    for point in range(start, stop):
        _flatten(points, frames, neighbors, point, reach[point], flat)
        side, corners = 0, 4
        for corner in range(4):
            set_row(cells[0], corner, _OPEN_CELL[corner])
        for rank in range(1, neighbors.shape[1]):
            if neighbors[point, rank] != point:
                corners = _clip(cells, side, corners, flat, rank)
                side = 1 - side
        boundary[point] = False
        for corner in range(corners):
            previous = corner - 1 if corner else corners - 1
            before, after = int(cells[side, previous, 2]), int(cells[side, corner, 2])
            near = cells[side, corner, 0] ** 2 + cells[side, corner, 1] ** 2 <= _WIDEST_CIRCLE**2
            if before and after and before != after and near and count < len(triangles):
                triangles[count, 0], triangles[count, 1] = point, neighbors[point, before]
                triangles[count, 2] = neighbors[point, after]
                count += 1
            else:
                boundary[point] = True
    return count
