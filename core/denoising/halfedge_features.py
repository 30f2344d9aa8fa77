"""What the denoising networks see: numbers for each halfedge that no pose, scale or order changes."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..kernels import fast_kernel, over_range
from ..vec3 import dot, minus, row
from ..vectors import row_lengths, unit_rows

FEATURE_COUNT = 24
_LEAST_ANGLE = 0.02  # Radians, added to each dihedral angle so that one flat edge does not hide the others' noise.
_OWN_NORMAL = 0.1  # Below this noise, in edge lengths, a triangle's own normal is a better guide than its one-ring's.
_LEAST_SLOPE = 0.005  # Radians. Features are divided by the slope that the noise explains, which must not vanish.


class DualGraph(NamedTuple):
    """The triangles, and their neighbours across each halfedge."""

    triangles: Array
    twins: Array
    """(M, 3) each halfedge's twin; itself, on a boundary."""
    neighbors: Array
    """(M, 3) the triangle of that twin."""
    inverse_valences: Array
    """(N,) one over the number of triangles at each point."""
    interior: Array
    """(N,) 1 for a point on no boundary, and 0 for the others."""

    @classmethod
    def of(cls, triangles: Array, twins: Array, count: int) -> Self:
        interior = np.ones(count, np.float32)
        owners, corners = np.nonzero(twins < 0)
        interior[triangles[owners, (corners + 1) % 3]] = 0
        interior[triangles[owners, (corners + 2) % 3]] = 0
        twins = np.where(twins < 0, np.arange(twins.size, dtype=np.int32).reshape(-1, 3), twins)
        valences = np.bincount(triangles.ravel(), minlength=count).clip(1)
        return cls(triangles, twins, twins // 3, 1 / valences, interior)

    def on_points(self, field: Array) -> Array:
        """The mean (N, d) at each point of a field (M, d) on the triangles."""
        return sum_by(self.triangles, field, len(self.inverse_valences)) * self.inverse_valences[:, None]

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

    def laplacians(self, field: Array) -> Array:
        """The umbrella Laplacian (N, d): from each point's value to the mean over its triangles."""
        return self.on_points(self.on_triangles(field)) - field


@fast_kernel
def _corner_means(start: int, stop: int, triangles: Array, field: Array, means: Array) -> None:
    for t in range(start, stop):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        for d in range(field.shape[1]):
            means[t, d] = (field[a, d] + field[b, d] + field[c, d]) / 3


class StageInput(NamedTuple):
    """The surface as one stage finds it. Fields are float32."""

    features: Array
    """(M, 3, FEATURE_COUNT)"""
    normals: Array
    """(M, 3) of the triangles as they lie."""
    guides: Array
    """(M, 3) the best guess so far at the true normals."""
    tilts: Array
    """(M, 3, 3) for each halfedge, the change of normal toward it that is typical of the noise."""


def measure_roughness(graph: DualGraph, points: Array) -> tuple[Array, Array]:
    """The local edge length (M,), and a first guess (M,) at the noise from each triangle's smaller dihedral angles."""
    lengths, _, normals = measure_triangles(points, graph.triangles)
    sizes = np.einsum("ij->i", lengths) / 3
    flatness = np.zeros(len(normals))
    for others in graph.neighbors.T:
        steps = normals - normals.take(others, axis=0)
        on_boundary = others == np.arange(len(others))
        angles = np.where(on_boundary, 1.0, row_lengths(steps))
        flatness += 1 / (angles + _LEAST_ANGLE)
    logs = graph.blurred(np.log(np.column_stack([sizes, sizes / flatness])), 3)
    return np.exp(logs[:, 0]), np.exp(logs[:, 1])


def measure_features(graph: DualGraph, noisy: Array, points: Array, guides: Array | None, noise: Array) -> StageInput:
    """Describe `points`, which began as `noisy` with `noise` (M,). The first stage has no `guides` yet."""
    lengths, areas, normals = measure_triangles(points, graph.triangles)
    local = graph.blurred(np.column_stack([normals * areas[:, None], np.einsum("ij->i", lengths) / 3]), 1)
    wide = unit_rows(local[:, :3])
    sizes = local[:, 3] + 1e-30
    laplacians = graph.laplacians(points)
    if guides is None:
        guides = unit_rows(_OWN_NORMAL * normals + (noise / sizes)[:, None] * wide).astype(np.float32)
        wide = unit_rows(graph.blurred(local, 1)[:, :3])
        removed = 3 * graph.laplacians(laplacians)  # Nothing is removed yet, and this is about what will be.
    else:
        removed = noisy - points
    inputs = StageInput(
        np.empty((len(areas), 3, FEATURE_COUNT), np.float32),
        normals.astype(np.float32),
        guides,
        np.empty((len(areas), 3, 3), np.float32),
    )
    over_range(_fill_features, len(areas), *graph, points, removed, laplacians, wide, sizes, noise, *inputs, grain=4000)
    return inputs


@fast_kernel
def _fill_features(
    start: int,
    stop: int,
    triangles: Array,
    twins: Array,
    neighbors: Array,
    inverse_valences: Array,
    interior: Array,
    points: Array,
    removed: Array,
    laplacians: Array,
    wide: Array,
    sizes: Array,
    noise: Array,
    features: Array,
    normals: Array,
    guides: Array,
    tilts: Array,
) -> None:
    """Each halfedge has a frame of its own: along it, outward across it, and the guide. Mirror images look alike.

    The factors and offsets only bring each feature to a mean near 0 and a spread near 1. The weights were trained with
    them, so none can change without training again.
    """
    for t in range(start, stop):
        guide, normal, per_size, per_noise = row(guides, t), row(normals, t), 1 / sizes[t], 1 / noise[t]
        level = noise[t] * per_size
        slope = level / (1 + 2 * level) + _LEAST_SLOPE
        per_slope, log_level = 1 / slope, math.log(level) + 2
        for k in range(3):
            apex, a, b = triangles[t, k], triangles[t, (k + 1) % 3], triangles[t, (k + 2) % 3]
            other = neighbors[t, k]
            far = triangles[other, twins[t, k] - 3 * other]
            edge, leg = minus(row(points, b), row(points, a)), minus(row(points, a), row(points, apex))
            length = math.sqrt(dot(edge, edge)) + 1e-30
            x, y, z = edge[0] / length, edge[1] / length, edge[2] / length
            out = y * guide[2] - z * guide[1], z * guide[0] - x * guide[2], x * guide[1] - y * guide[0]
            normal_step, guide_step = minus(row(normals, other), normal), minus(row(guides, other), guide)
            own, first, second = row(removed, apex), row(removed, a), row(removed, b)
            to_far, height = minus(row(points, far), row(points, a)), dot(leg, out) * per_size
            found = features[t, k]
            found[0] = dot(normal_step, out) * per_slope
            found[1] = dot(minus(normal, guide), out) * per_slope
            found[2] = dot(guide_step, out) * per_slope * 2
            found[3] = abs(dot(guide_step, (x, y, z))) * per_slope * 2
            found[4] = dot(minus(row(wide, t), guide), out) * per_slope * 2
            found[5] = math.sqrt(dot(guide_step, guide_step)) * 4
            found[6] = dot(normal_step, normal_step) * 2
            found[7] = (1 - dot(normal, guide)) * 4
            found[8] = dot(own, guide) * per_noise
            found[9] = dot(row(removed, far), row(guides, other)) * per_noise
            found[10] = (dot(first, guide) + dot(second, guide)) * per_noise
            found[11] = (dot(first, out) + dot(second, out)) * per_noise
            found[12] = math.sqrt(dot(own, own)) * per_noise - 1
            found[13] = (length * per_size - 1) * 4
            found[14] = (height - 0.8) * 4
            found[15] = abs(dot(leg, (x, y, z)) + length / 2) * per_size * 3
            found[16] = 3.0 * (other == t) + 1 - interior[apex]
            found[17] = log_level
            found[18] = (dot(to_far, guide) - dot(edge, guide) / 2) * per_noise
            found[19] = dot(row(laplacians, apex), guide) * per_noise * 2
            found[20] = dot(row(laplacians, apex), out) * per_size * 8
            found[21] = inverse_valences[apex] * 18 - 3
            found[22] = (length * per_size * height - 0.8) * 3
            found[23] = 1.0
            for d in range(3):
                tilts[t, k, d] = out[d] * slope
    flat = features[start:stop].reshape(-1)
    for i in range(len(flat)):
        flat[i] = min(max(flat[i] / np.sqrt(np.float32(1) + abs(flat[i])), np.float32(-8)), np.float32(8))
