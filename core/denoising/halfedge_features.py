"""What the denoising networks see: numbers for each side of each triangle that no pose, scale or order changes."""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..kernels import fast_kernel, inline, over_range
from ..vectors import unit_rows

FEATURE_COUNT = 24
Vector: TypeAlias = tuple[float, float, float]


class Graph(NamedTuple):
    """How the triangles hang together."""

    triangles: Array
    across: Array
    """(M, 3) the side that faces each side; itself, on a border."""
    neighbors: Array
    """(M, 3) the triangle of that side."""
    shares: Array
    """(N,) one over the number of triangles at each point."""
    inner: Array
    """(N,) 1 for a point on no border, and 0 for the others."""

    @classmethod
    def of(cls, triangles: Array, twins: Array, count: int) -> Self:
        across = np.where(twins < 0, np.arange(twins.size, dtype=np.int32).reshape(-1, 3), twins)
        inner = np.ones(count, np.float32)
        owners, corners = np.nonzero(twins < 0)
        inner[triangles[owners, (corners + 1) % 3]] = inner[triangles[owners, (corners + 2) % 3]] = 0
        return cls(triangles, across, across // 3, 1 / np.bincount(triangles.ravel(), minlength=count).clip(1), inner)

    def on_points(self, field: Array) -> Array:
        """The mean (N, d) at each point of a field (M, d) on the triangles."""
        return sum_by(self.triangles, field, len(self.shares)) * self.shares[:, None]

    def on_triangles(self, field: Array) -> Array:
        """The mean (M, d) over each triangle's corners of a field (N, d)."""
        means = np.empty((len(self.triangles), field.shape[1]))
        over_range(_corner_means, len(means), self.triangles, field, means)
        return means

    def blurred(self, field: Array, rings: int) -> Array:
        """A field (M, d), averaged that many times over the triangles that touch."""
        for _ in range(rings):
            field = self.on_triangles(self.on_points(field))
        return field

    def umbrellas(self, field: Array) -> Array:
        """(N, d) from each point's value to the mean over its triangles."""
        return self.on_points(self.on_triangles(field)) - field


@fast_kernel
def _corner_means(start: int, stop: int, triangles: Array, field: Array, means: Array) -> None:
    for t in range(start, stop):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        for d in range(field.shape[1]):
            means[t, d] = (field[a, d] + field[b, d] + field[c, d]) / 3


class View(NamedTuple):
    """The surface as one stage finds it. Fields are float32."""

    features: Array
    """(M, 3, FEATURE_COUNT)"""
    normals: Array
    """(M, 3) of the triangles as they lie."""
    guides: Array
    """(M, 3) the best guess so far at the true normals."""
    tilts: Array
    """(M, 3, 3) for each side, the change of normal toward it that is typical of the noise."""


def measure_roughness(graph: Graph, points: Array) -> tuple[Array, Array]:
    """The local edge length (M,), and a first guess (M,) at the noise from each triangle's gentler turns."""
    lengths, _, normals = measure_triangles(points, graph.triangles)
    sizes = np.einsum("ij->i", lengths) / 3
    turns = np.zeros(len(normals))
    for others in graph.neighbors.T:
        steps = normals - normals.take(others, axis=0)
        turns += 1 / (np.sqrt(np.einsum("ij,ij->i", steps, steps)) + 0.02 + (others == np.arange(len(others))))
    logs = graph.blurred(np.log(np.column_stack([sizes, sizes / turns])), 3)
    return np.exp(logs[:, 0]), np.exp(logs[:, 1])


def look(graph: Graph, noisy: Array, points: Array, guides: Array | None, noise: Array) -> View:
    """Describe `points`, which began as `noisy` with `noise` (M,). The first stage has no `guides` yet."""
    lengths, areas, normals = measure_triangles(points, graph.triangles)
    local = graph.blurred(np.column_stack([normals * areas[:, None], np.einsum("ij->i", lengths) / 3]), 1)
    wide, sizes, umbrellas = unit_rows(local[:, :3]), local[:, 3] + 1e-30, graph.umbrellas(points)
    if guides is None:
        guides = unit_rows(0.1 * normals + (noise / sizes)[:, None] * wide).astype(np.float32)
        wide, removed = unit_rows(graph.blurred(local, 1)[:, :3]), 3 * graph.umbrellas(umbrellas)
    else:
        removed = noisy - points
    view = View(
        np.empty((len(areas), 3, FEATURE_COUNT), np.float32),
        normals.astype(np.float32),
        guides,
        np.empty((len(areas), 3, 3), np.float32),
    )
    over_range(_describe, len(areas), *graph, points, removed, umbrellas, wide, sizes, noise, *view, grain=4000)
    return view


@inline
def row(field: Array, index: int | np.uint32) -> Vector:
    i = np.uint32(index)
    return np.float64(field[i, 0]), np.float64(field[i, 1]), np.float64(field[i, 2])


@inline
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inline
def minus(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@fast_kernel
def _describe(
    start: int,
    stop: int,
    triangles: Array,
    across: Array,
    neighbors: Array,
    shares: Array,
    inner: Array,
    points: Array,
    removed: Array,
    umbrellas: Array,
    wide: Array,
    sizes: Array,
    noise: Array,
    features: Array,
    normals: Array,
    guides: Array,
    tilts: Array,
) -> None:
    """Each side has a frame of its own: along it, outward across it, and the guide. Mirror images look alike."""
    for t in range(start, stop):
        guide, normal, per_size, per_noise = row(guides, t), row(normals, t), 1 / sizes[t], 1 / noise[t]
        level = noise[t] * per_size
        slope = level / (1 + 2 * level) + 0.005
        per_slope, log_level = 1 / slope, math.log(level) + 2
        for k in range(3):
            apex, a, b = triangles[t, k], triangles[t, (k + 1) % 3], triangles[t, (k + 2) % 3]
            other = neighbors[t, k]
            far = triangles[other, across[t, k] - 3 * other]
            side, leg = minus(row(points, b), row(points, a)), minus(row(points, a), row(points, apex))
            length = math.sqrt(dot(side, side)) + 1e-30
            x, y, z = side[0] / length, side[1] / length, side[2] / length
            out = y * guide[2] - z * guide[1], z * guide[0] - x * guide[2], x * guide[1] - y * guide[0]
            bend, turn = minus(row(normals, other), normal), minus(row(guides, other), guide)
            own, first, second = row(removed, apex), row(removed, a), row(removed, b)
            reach, height = minus(row(points, far), row(points, a)), dot(leg, out) * per_size
            found = features[t, k]
            found[0] = dot(bend, out) * per_slope
            found[1] = dot(minus(normal, guide), out) * per_slope
            found[2] = dot(turn, out) * per_slope * 2
            found[3] = abs(dot(turn, (x, y, z))) * per_slope * 2
            found[4] = dot(minus(row(wide, t), guide), out) * per_slope * 2
            found[5] = math.sqrt(dot(turn, turn)) * 4
            found[6] = dot(bend, bend) * 2
            found[7] = (1 - dot(normal, guide)) * 4
            found[8] = dot(own, guide) * per_noise
            found[9] = dot(row(removed, far), row(guides, other)) * per_noise
            found[10] = (dot(first, guide) + dot(second, guide)) * per_noise
            found[11] = (dot(first, out) + dot(second, out)) * per_noise
            found[12] = math.sqrt(dot(own, own)) * per_noise - 1
            found[13] = (length * per_size - 1) * 4
            found[14] = (height - 0.8) * 4
            found[15] = abs(dot(leg, (x, y, z)) + length / 2) * per_size * 3
            found[16] = 3.0 * (other == t) + 1 - inner[apex]
            found[17] = log_level
            found[18] = (dot(reach, guide) - dot(side, guide) / 2) * per_noise
            found[19] = dot(row(umbrellas, apex), guide) * per_noise * 2
            found[20] = dot(row(umbrellas, apex), out) * per_size * 8
            found[21] = shares[apex] * 18 - 3
            found[22] = (length * per_size * height - 0.8) * 3
            found[23] = 1.0
            for d in range(3):
                tilts[t, k, d] = out[d] * slope
    flat = features[start:stop].reshape(-1)
    for i in range(len(flat)):
        flat[i] = min(max(flat[i] / np.sqrt(np.float32(1) + abs(flat[i])), np.float32(-8)), np.float32(8))
