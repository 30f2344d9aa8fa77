"""The points of each cell merged into one sample, with the area that it stands for."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.knn import nearest
from ..geometry.measures import sum_by
from ..geometry.point_tree import sort_cloud
from ..kernels import fast_kernel, over_range
from ..vec3 import dot, edge_vector, row, unit
from .bricks import to_keys

NEIGHBORS = 12  # Enough to surround a sample, so that its k-NN radius measures area.
_SPARSE = 3.0  # A k-NN radius this many times the usual one is a stray's, unless it lies in a sheet of its like.
_STEEPEST = 0.3  # Mean sine of the neighbours' elevation: 0 in a sheet, and 0.5 among points strewn through space.
_WIDEST = 8.0  # In usual k-NN radii. Sparser points would be joined by wide sheets that no data bears out.


class CellSamples(NamedTuple):
    """All lengths are in cells of the samples' own level."""

    positions: Array
    """(m, 3)."""
    fluxes: Array
    """(m, 3) the sum of normal times area. Opposite sides of a wall that shares one cell cancel."""
    areas: Array
    """(m,)."""
    radii: Array
    """(m,) the k-NN radius among the finest samples."""

    def coarsened(self) -> "CellSamples":
        """The samples for cells of twice the size."""
        groups, sources = _group_by_cell(self.positions / 2)
        areas = sum_by(groups, self.areas, len(sources))
        positions = sum_by(groups, self.positions * self.areas[:, None], len(sources)) / areas[:, None]
        radii = sum_by(groups, self.radii * self.areas, len(sources)) / areas
        return CellSamples(positions / 2, sum_by(groups, self.fluxes, len(sources)) / 4, areas / 4, radii / 2)


def merge_points(points: Array, normals: Array) -> tuple[CellSamples, Array, int]:
    """The finest samples of (n, 3) points in cells; one of the points behind each; and how many points were strays."""
    groups, sources = _group_by_cell(points)
    counts = np.bincount(groups).astype(float)
    positions = sum_by(groups, points, len(counts)) / counts[:, None]
    normal_sums = sum_by(groups, normals, len(counts))
    point_areas, radii = _measure_density(positions, normal_sums, counts)
    kept = np.flatnonzero(point_areas)
    fluxes = normal_sums.take(kept, axis=0) * point_areas[kept, None]
    samples = CellSamples(positions.take(kept, axis=0), fluxes, (point_areas * counts)[kept], radii[kept])
    return samples, sources[kept], len(points) - int(counts[kept].sum())


def _measure_density(positions: Array, normal_sums: Array, counts: Array) -> tuple[Array, Array]:
    """For each sample of `counts` points: the area of one point, which is 0 for a stray, and a k-NN radius.

    Both are measured among cells of twice the size, which the thickness of noise does not reach across.
    """
    groups, members = _group_by_cell(positions / 2)
    point_counts = np.bincount(groups, counts)
    centroids = sum_by(groups, positions * counts[:, None], len(members)) / point_counts[:, None]
    cloud = sort_cloud(centroids)
    order = cloud.sources()
    neighbors, radii = nearest(cloud.tree, NEIGHBORS)
    radii *= cloud.size
    normals = sum_by(groups, normal_sums, len(members))
    elevations = np.empty(len(order))
    over_range(_measure_elevations, len(order), centroids[order], normals[order], neighbors, elevations)
    surrounding_radii = radii[neighbors].mean(axis=1)
    usual = np.median(radii)
    is_in_sheet = (elevations < _STEEPEST) & (radii < _SPARSE * surrounding_radii) & (radii < _WIDEST * usual)
    is_stray = (radii > _SPARSE * usual) & ~is_in_sheet
    discs = np.where(is_stray, 0, np.pi * np.minimum(radii, surrounding_radii) ** 2)
    point_areas = discs / point_counts[order][neighbors].sum(axis=1)
    sample_areas = discs / np.bincount(groups)[order][neighbors].sum(axis=1)
    slots = cloud.slots[groups]
    return point_areas[slots], np.sqrt(NEIGHBORS / np.pi * sample_areas)[slots]


def _group_by_cell(positions: Array) -> tuple[Array, Array]:
    """(n,) the group of each position, and (m,) a member of each group."""
    keys = to_keys(np.floor(positions))
    order = np.argsort(keys)
    keys = keys[order]
    is_first = np.diff(keys, prepend=keys[0] - 1) != 0
    groups = np.empty(len(keys), np.int32)
    groups[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return groups, order[is_first].astype(np.int32)


@fast_kernel
def _measure_elevations(start: int, stop: int, positions: Array, normals: Array, neighbors: Array, out: Array) -> None:
    """The mean sine of the angle at which each position sees its neighbours over its tangent plane."""
    for center in range(start, stop):
        normal = unit(row(normals, center))
        total = 0.0
        for neighbor in neighbors[center]:
            total += abs(dot(normal, unit(edge_vector(positions, center, neighbor))))
        out[center] = total / neighbors.shape[1]
