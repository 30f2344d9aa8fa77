"""Sliding points toward the middle of their neighbours, along the surface and along its feature lines."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.graph import directed_edges
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..geometry.walking import interpolate, walk
from ..kernels import fast_kernel, inline, over_range
from ..vec3 import Vec3, dot, edge_vector, length, minus, plus, row, scaled, set_row, unit
from ..vectors import row_lengths, row_products, unit_rows

_STEP = 0.8  # Of the way to the middle. At 1, quads swing to and fro.
_STRAIGHT = np.cos(np.radians(40))  # A line that turns by more has a corner.
_FIXED, _FREE, _ON_LINE, _ON_LOOP = range(4)
_UPPER = np.triu_indices(3)


class Slider:
    """How the points of a surface may slide, given the (E,) mask of edges that are `lines` and the `selected` (N,)."""

    def __init__(self, surface: Surface, lines: Array, selected: Array) -> None:
        self.surface = surface
        count, points = len(surface.points), surface.points
        self.twins = np.where(lines[surface.triangle_edges], np.int32(-1), surface.twins)
        """As the surface's, but -1 across lines."""
        self._edges = surface.edges if surface.polygons is None else surface.edges[surface.real_edges]
        self._valences = np.bincount(self._edges.ravel(), minlength=count).clip(1)
        self.in_patch = _in_selected_polygons(surface, selected)
        """(N,) the corners of the polygons that are selected whole. The rest of the selection is loops."""
        line = _chains(surface.edges[lines], count)
        loop = _chains(_sides_among(surface, selected & ~self.in_patch), count)
        on_line = np.flatnonzero(line.degrees == 2)
        before, after = (unit_rows(points[line.ends[on_line, end]] - points[on_line]) for end in range(2))
        self._kinds = np.where(line.degrees, _FIXED, np.where(loop.degrees == 2, _ON_LOOP, _FREE)).astype(np.int8)
        self._kinds[on_line[row_products(before, after) < -_STRAIGHT]] = _ON_LINE
        self._is_through = self._kinds == _ON_LINE
        self._kinds[~selected] = _FIXED
        self._ends = np.where(line.degrees[:, None], line.ends, loop.ends)
        self._axes = surface.normals.copy()
        self._axes[on_line] = unit_rows(after - before)
        self._quadrics = _plane_quadrics(surface)
        self._quadrics[on_line] = np.eye(3)[_UPPER] - (_outer(before) + _outer(after)) / 2

    def mean_edge_lengths(self) -> Array:
        points = self.surface.points
        lengths = row_lengths(points.take(self._edges[:, 0], axis=0) - points.take(self._edges[:, 1], axis=0))
        return sum_by(self._edges, lengths, len(points)) / self._valences

    def slide(self, iterations: int, tolerances: Array) -> Array:
        """Tangent vectors (N, 3). None takes a point further than its tolerance (N,) from the planes around it."""
        points = self.surface.points
        positions, sums = points.copy(), np.empty_like(points)
        rules = self._kinds, self._ends, self._valences, self._axes, self._quadrics, tolerances
        for _ in range(iterations):
            sums.fill(0)
            _sum_neighbors(self._edges, positions, sums)
            over_range(_step, len(points), points, positions, *rules, sums)
            positions, sums = sums, positions
        return positions - points

    def land(self, tangents: Array) -> Array:
        """The displacements (N, 3) that go as far as `tangents` do, on the surface and on its lines."""
        surface = self.surface
        displacements = np.zeros_like(tangents)
        is_moving = row_products(tangents, tangents) > 0
        free = np.flatnonzero(is_moving & (self._kinds != _ON_LINE))
        homes = np.empty(len(tangents), np.int32)
        homes[surface.triangles] = np.arange(len(surface.triangles), dtype=np.int32)[:, None]
        starts = surface.points.take(free, axis=0)
        found, weights = walk(surface.points, surface.triangles, self.twins, homes[free], starts + tangents[free])
        displacements[free] = interpolate(surface.points, surface.triangles.take(found, axis=0), weights) - starts
        bound = np.flatnonzero(is_moving & (self._kinds == _ON_LINE))
        _follow_lines(bound, surface.points, self._ends, self._is_through, self._axes, tangents, displacements)
        return displacements


class _Chains(NamedTuple):
    degrees: Array
    """(N,) how many of the edges meet at each point."""
    ends: Array
    """(N, 2) where those lead, if there are two."""


def _chains(edges: Array, count: int) -> _Chains:
    tails, heads = directed_edges(edges)
    ends = np.column_stack([np.full(count, count - 1, np.int32), np.zeros(count, np.int32)])
    np.minimum.at(ends[:, 0], tails, heads)
    np.maximum.at(ends[:, 1], tails, heads)
    return _Chains(np.bincount(tails, minlength=count), ends)


def _in_selected_polygons(surface: Surface, selected: Array) -> Array:
    if selected.all():
        return selected
    owners = surface.triangle_polygons
    is_whole = np.bincount(owners, ~selected[surface.triangles].all(axis=1)) == 0
    in_patch = np.zeros(len(selected), bool)
    in_patch[surface.triangles[is_whole[owners]]] = True
    return in_patch


def _sides_among(surface: Surface, chosen: Array) -> Array:
    if not chosen.any():
        return surface.edges[:0]
    return surface.edges[chosen[surface.edges].all(axis=1) & surface.real_edges]


def _outer(vectors: Array) -> Array:
    """(n, 6) the upper triangle of each vector times its transpose."""
    return vectors[:, _UPPER[0]] * vectors[:, _UPPER[1]]


def _plane_quadrics(surface: Surface) -> Array:
    """(N, 6) the mean squared distance from the planes of a point's triangles, as a form in its displacement."""
    count = len(surface.points)
    sums = sum_by(surface.triangles, _outer(surface.triangle_normals), count)
    return sums / np.bincount(surface.triangles.ravel(), minlength=count)[:, None]


@fast_kernel
def _sum_neighbors(edges: Array, positions: Array, sums: Array) -> None:
    for edge in range(len(edges)):
        first, second = edges[edge, 0], edges[edge, 1]
        set_row(sums, first, plus(row(sums, first), row(positions, second)))
        set_row(sums, second, plus(row(sums, second), row(positions, first)))


@inline
def _along(v: Vec3, axis: Vec3) -> Vec3:
    return scaled(axis, dot(v, axis))


@inline
def _quadric_error(quadrics: Array, point: int, v: Vec3) -> float:
    x, y, z = v
    squares = quadrics[point, 0] * x * x + quadrics[point, 3] * y * y + quadrics[point, 5] * z * z
    return squares + 2 * (quadrics[point, 1] * x * y + quadrics[point, 2] * x * z + quadrics[point, 4] * y * z)


@fast_kernel
def _step(
    start: int,
    stop: int,
    points: Array,
    positions: Array,
    kinds: Array,
    ends: Array,
    valences: Array,
    axes: Array,
    quadrics: Array,
    tolerances: Array,
    sums: Array,
) -> None:
    """Replace the `sums` of the neighbours by the next positions. `axes` are normals, or the tangents of lines."""
    for point in range(start, stop):
        kind, axis, position = kinds[point], row(axes, point), row(positions, point)
        pull = minus(scaled(row(sums, point), 1 / valences[point]), position)
        if kind in (_ON_LINE, _ON_LOOP):
            before, after = edge_vector(positions, point, ends[point, 0]), edge_vector(positions, point, ends[point, 1])
            tangent = axis if kind == _ON_LINE else unit(minus(after, before))
            pull = plus(minus(pull, _along(pull, tangent)), scaled(tangent, (length(after) - length(before)) / 2))
        pull = _along(pull, axis) if kind == _ON_LINE else minus(pull, _along(pull, axis))
        slid = plus(minus(position, row(points, point)), scaled(pull, _STEP if kind != _FIXED else 0.0))
        error = _quadric_error(quadrics, point, slid)
        if error > tolerances[point] ** 2:
            slid = scaled(slid, tolerances[point] / np.sqrt(error))
        set_row(sums, point, plus(row(points, point), slid))


@fast_kernel
def _follow_lines(
    chosen: Array, points: Array, ends: Array, is_through: Array, axes: Array, tangents: Array, displacements: Array
) -> None:
    for point in chosen:
        distance = dot(row(tangents, point), row(axes, point))
        here, ahead, distance = point, ends[point, int(distance > 0)], abs(distance)
        segment = edge_vector(points, here, ahead)
        while distance > length(segment) and is_through[ahead]:
            distance -= length(segment)
            here, ahead = ahead, ends[ahead, int(ends[ahead, 0] == here)]
            segment = edge_vector(points, here, ahead)
        rest = scaled(segment, min(distance / length(segment), 1.0))
        set_row(displacements, point, plus(edge_vector(points, point, here), rest))
