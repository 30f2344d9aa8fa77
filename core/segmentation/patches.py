"""A shape as patches with neighbours: first its polygons or points, then ever larger clusters of them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array
from ..geometry.graph import contract, restrict
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vectors import unit_rows
from .clustering import cluster

_FLATNESS = 1.5
"""How many patch widths apart two patches may as well be if their normals differ by a radian."""


@dataclass(frozen=True, eq=False)
class Patches:
    areas: Array
    frames: Array
    """(n, 6) each patch's centre and its mean normal."""
    pairs: Array
    """(e, 2) int32: the patches that share a border."""
    borders: Array
    """(e, 5) sums along each border: the vector across it, from the first patch to the second and as long as the
    border; its length; and how much of that the user has marked."""

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def centers(self) -> Array:
        return self.frames[:, :3]

    @property
    def open_pairs(self) -> Array:
        """The pairs whose border is not marked."""
        return self.pairs.compress(self.borders[:, 4] == 0, axis=0) if self.borders[:, 4].any() else self.pairs

    def merged(self, labels: Array) -> Self:
        pairs, edge_map = contract(self.pairs, labels)
        borders = np.zeros((len(pairs), 5))
        _add_borders(self.pairs, labels, edge_map, self.borders, borders)
        areas = np.bincount(labels, self.areas)
        frames = sum_by(labels, self.frames * self.areas[:, None], len(areas)) / areas[:, None]
        return type(self)(areas, frames, pairs, borders)

    def within(self, chosen: Array) -> Self:
        if chosen.all():
            return self
        pairs, kept = restrict(self.pairs, chosen)
        return type(self)(self.areas[chosen], self.frames[chosen], pairs, self.borders[kept])

    def of_unit_area(self) -> Self:
        scale = self.areas.sum() ** -0.5
        frames = self.frames * np.repeat([scale, 1], 3)
        return replace(self, areas=self.areas * scale**2, frames=frames, borders=self.borders * scale)

    def calmed(self, largest: float) -> Self:
        """With each normal twice averaged with its neighbours', except on areas over `largest`.

        Clustering sorts patches by their normals, and would otherwise make creases out of noise.
        """
        frames = self.frames.copy()
        for _ in range(2):
            _average_normals(self.pairs, self.areas, largest, frames, np.zeros((len(self), 3)))
        return replace(self, frames=frames)

    def clusters(self, count: int) -> Array:
        """Labels of `count` compact, flat clusters of a shape of unit area. None spans a marked border."""
        features = self.frames * np.repeat([1, _FLATNESS / math.sqrt(count)], 3)
        return cluster(self.open_pairs, features, self.areas, count)

    def bends(self) -> Array:
        """(e,) how far the normal turns across each border, in about radians. Concave is negative."""
        bends = np.empty(len(self.pairs))
        _measure_bends(self.pairs, self.frames, self.borders, bends)
        return bends


def triangle_patches(surface: Surface, marked: Array | None) -> Patches:
    """A patch for each triangle. `marked` (E,) are edges of the surface. All triangles on one edge are joined."""
    edges = surface.triangle_edges.ravel()
    sides, leaders = np.arange(len(edges), dtype=np.int32), np.empty(len(surface.edges), np.int32)
    leaders[edges] = sides
    sides = np.flatnonzero(leaders[edges] != sides).astype(np.int32)
    pairs = np.column_stack([sides // 3, leaders[edges[sides]] // 3])
    frames, borders = np.empty((len(surface.triangles), 6)), np.zeros((len(pairs), 5))
    frames[:, 3:] = surface.triangle_normals
    _place_triangles(surface.points, surface.triangles, frames)
    over_range(_span_sides, len(sides), surface.points, surface.triangles, frames, sides, pairs, borders, grain=60_000)
    if marked is not None:
        borders[:, 4] = borders[:, 3] * marked[edges[sides]]
    return Patches(surface.areas, frames, pairs, borders)


def point_patches(surface: Surface) -> Patches:
    """A patch for each point of a cloud, joined to the neighbours in its local triangulation."""
    from ..normals.estimate import estimate_normals

    # The long triangles that reach out to a stray point stand for no more surface than their short sides do.
    shares = np.minimum(surface.areas, 2 * surface.halfedge_lengths.min(axis=1) ** 2) / (3 * surface.overlap)
    areas = sum_by(surface.triangles, shares, len(surface.points))
    areas += 1e-6 * areas.mean()
    steps = np.diff(surface.points[surface.edges], axis=1)[:, 0]
    # In a mesh of even triangles, the border between two vertices' cells is 0.62 times the root of a cell's area.
    lengths = 0.62 * np.sqrt(areas[surface.edges].mean(axis=1)) * surface.edge_uses / (2 * surface.overlap)
    borders = np.column_stack([unit_rows(steps) * lengths[:, None], lengths, np.zeros(len(lengths))])
    normals = estimate_normals(surface.points, orient="outward").normals
    return Patches(areas, np.column_stack([surface.points, normals]), surface.edges, borders)


@fast_kernel
def _place_triangles(points: Array, triangles: Array, frames: Array) -> None:
    for t in range(len(triangles)):
        for k in range(3):
            frames[t, k] = (points[triangles[t, 0], k] + points[triangles[t, 1], k] + points[triangles[t, 2], k]) / 3


@fast_kernel
def _span_sides(
    start: int, stop: int, points: Array, triangles: Array, frames: Array, sides: Array, pairs: Array, borders: Array
) -> None:
    for i in range(start, stop):
        a, b = pairs[i, 0], pairs[i, 1]
        tail, head = triangles[a, (sides[i] + 1) % 3], triangles[a, (sides[i] + 2) % 3]
        x, y, z = (
            points[head, 0] - points[tail, 0],
            points[head, 1] - points[tail, 1],
            points[head, 2] - points[tail, 2],
        )
        u, v, w = frames[a, 3] + frames[b, 3], frames[a, 4] + frames[b, 4], frames[a, 5] + frames[b, 5]
        scale = 1 / math.sqrt(u * u + v * v + w * w + 1e-12)
        borders[i, 0], borders[i, 1] = scale * (y * w - z * v), scale * (z * u - x * w)
        borders[i, 2], borders[i, 3] = scale * (x * v - y * u), math.sqrt(x * x + y * y + z * z)


@fast_kernel
def _average_normals(pairs: Array, areas: Array, largest: float, frames: Array, sums: Array) -> None:
    for edge in range(len(pairs)):
        a, b = pairs[edge, 0], pairs[edge, 1]
        if max(areas[a], areas[b]) <= largest:
            for k in range(3):
                sums[a, k] += areas[b] * frames[b, 3 + k]
                sums[b, k] += areas[a] * frames[a, 3 + k]
    for node in range(len(areas)):
        for k in range(3):
            sums[node, k] += areas[node] * frames[node, 3 + k]
        length = math.sqrt(sums[node, 0] ** 2 + sums[node, 1] ** 2 + sums[node, 2] ** 2 + 1e-200)
        for k in range(3):
            frames[node, 3 + k] = sums[node, k] / length


@fast_kernel
def _add_borders(pairs: Array, labels: Array, edge_map: Array, borders: Array, sums: Array) -> None:
    for edge in range(len(pairs)):
        if edge_map[edge] >= 0:
            sign = 1 if labels[pairs[edge, 0]] < labels[pairs[edge, 1]] else -1
            for column in range(5):
                sums[edge_map[edge], column] += borders[edge, column] * (sign if column < 3 else 1)


@fast_kernel
def _measure_bends(pairs: Array, frames: Array, borders: Array, bends: Array) -> None:
    for edge in range(len(pairs)):
        turn, span = 0.0, 1e-200
        for k in range(3):
            turn += (frames[pairs[edge, 1], 3 + k] - frames[pairs[edge, 0], 3 + k]) * borders[edge, k]
            span += borders[edge, k] ** 2
        bends[edge] = turn / math.sqrt(span)
