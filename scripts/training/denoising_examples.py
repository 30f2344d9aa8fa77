"""Patches of clean meshes with noise added, gathered into batches for the denoiser's training."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csgraph, csr_array
from shapes import area_vectors, log_uniform, waves

from eigenmesh.core.arrays import Array
from eigenmesh.core.denoising.halfedge_features import DualGraph
from eigenmesh.core.geometry.halfedges import connect
from eigenmesh.core.geometry.scanners import Camera, Scan, depth_camera
from eigenmesh.core.geometry.surface import Surface
from eigenmesh.core.vectors import row_products, unit_rows

_FRAME = 72  # Pixels along a side.
_DISTANCE = 4.0
_TABLE_FACES = np.array([[0, 1, 2], [0, 2, 3]])


class Example(NamedTuple):
    clean: Array
    noisy: Array
    triangles: Array
    noise: Array
    """(M,) its standard deviation. Edges have a mean length of 1."""
    level: Array
    """(M,) the same over the whole patch."""


class Source:
    """A clean mesh to cut patches from."""

    def __init__(self, vertices: Array, faces: Array) -> None:
        surface = Surface(vertices, faces)
        self.points, self.triangles = surface.points, surface.triangles
        neighbors = DualGraph.of(surface.triangles, surface.twins, len(surface.points)).neighbors.ravel()
        self.links = csr_array((np.ones(len(neighbors)), neighbors, np.arange(0, len(neighbors) + 1, 3)))

    def patch(self, random: Generator, count: int) -> tuple[Array, Array]:
        used, triangles = self.cut(random, count)
        return in_edge_lengths(self.points[used], triangles), triangles

    def cut(self, random: Generator, count: int) -> tuple[Array, Array]:
        """The points of up to `count` connected triangles, and those triangles."""
        order = csgraph.breadth_first_order(self.links, random.integers(len(self.triangles)), return_predecessors=False)
        used, triangles = np.unique(self.triangles[order[:count]], return_inverse=True)
        return used, np.ascontiguousarray(triangles.reshape(-1, 3)[:, :: random.choice([1, 1, -1])], np.int32)


class ScanSource(Source):
    """The range image that a simulated depth camera takes of a mesh, or of that mesh on a table."""

    def __init__(self, random: Generator, mesh: Source) -> None:
        scan = _take_frame(random, mesh)
        while len(scan.faces) < _FRAME**2 / 2:
            scan = _take_frame(random, mesh)
        super().__init__(scan.truth, scan.faces)
        surface = Surface(scan.truth, scan.faces)
        self.errors = (scan.points - scan.truth)[surface.point_sources] / surface.scale

    def example(self, random: Generator, count: int) -> Example:
        used, triangles = self.cut(random, count)
        while len(triangles) < min(count, _FRAME) / 2:
            used, triangles = self.cut(random, count)
        clean = in_edge_lengths(self.points[used], triangles)
        errors = self.errors[used] / mean_edge_length(self.points[used], triangles)
        errors -= errors.mean(axis=0)  # No patch shows how far it is off as a whole.
        normals = unit_rows(area_vectors(clean, triangles))
        noise = np.full(len(triangles), np.sqrt(np.mean(row_products(errors[triangles[:, 0]], normals) ** 2)) + 1e-4)
        return Example(clean, clean + errors, triangles, noise, noise)


def _take_frame(random: Generator, mesh: Source) -> Scan:
    """The mesh is about 1 across, and spans from one to twelve frames."""
    shape = mesh.points, mesh.triangles
    target = mesh.points[random.integers(len(mesh.points))]
    direction = unit_rows(random.normal(size=3))
    if random.random() < 0.55:
        table = np.array([[-9, -9, 0], [9, -9, 0], [9, 9, 0], [-9, 9, 0]]) + np.array([0, 0, target[2]])
        shape = np.vstack([mesh.points, table]), np.vstack([mesh.triangles, len(mesh.points) + _TABLE_FACES])
        target = target + np.array([*random.normal(0, 0.25, 2), 0])
        direction = unit_rows(np.array([*direction[:2], random.uniform(0.5, 1.5)]))
    width = log_uniform(random, 0.08, 0.8)
    step = 0.0 if random.random() < 0.3 else random.uniform(0.5, 2.6)
    noise = log_uniform(random, 0.2, 0.9)
    camera = Camera(_FRAME, _FRAME, np.degrees(width / _DISTANCE), noise, random.uniform(0.8, 3.2), step)
    return depth_camera(shape, target + _DISTANCE * direction, target, camera, random)


class UnevenSource(Source):
    """Its patches are inverted in a sphere, which curves them and grades their triangles from large to small."""

    def patch(self, random: Generator, count: int) -> tuple[Array, Array]:
        points, triangles = super().patch(random, count)
        offsets = (
            points
            - points[random.integers(len(points))]
            + unit_rows(random.normal(size=(1, 3))) * random.uniform(4, 14)
        )
        points = offsets / (np.square(offsets).sum(axis=1, keepdims=True) + 4)
        return in_edge_lengths(points, triangles), triangles


def in_edge_lengths(points: Array, triangles: Array) -> Array:
    return (points - points.mean(axis=0)) / mean_edge_length(points, triangles)


def mean_edge_length(points: Array, triangles: Array) -> float:
    return float(np.linalg.norm(points[triangles] - points[np.roll(triangles, 1, axis=1)], axis=2).mean())


def graph_of(triangles: Array, count: int) -> DualGraph:
    return DualGraph.of(triangles, connect(triangles, count).twins, count)


def with_noise(random: Generator, points: Array, triangles: Array, level: float) -> Example:
    """Noise along normals, in any direction or along a line of sight; white, in spikes, in lumps or in places."""
    graph, count = graph_of(triangles, len(points)), len(points)
    normals = unit_rows(graph.on_points(unit_rows(area_vectors(points, triangles))))
    heights = random.normal(size=(count, 1)) if random.random() < 0.85 else random.uniform(-1.73, 1.73, (count, 1))
    direction, pattern, spread = random.random(), random.random(), np.ones((count, 1))
    if direction < 0.5:
        shifts = heights * normals
    elif direction < 0.72:
        shifts = heights * unit_rows(random.normal(size=(count, 3))) * 1.5
    elif direction < 0.92:
        shifts = random.normal(size=(count, 3)) * min(1, 0.45 / (level + 1e-9))
    else:
        shifts = heights * unit_rows(normals.mean(axis=0, keepdims=True) + random.normal(0, 0.2, 3))
    if pattern < 0.14:
        shifts *= np.where(random.random((count, 1)) < log_uniform(random, 0.03, 0.6), 1.5, random.choice([0, 0, 0.2]))
    elif pattern < 0.24:
        for _ in range(random.integers(1, 3)):
            shifts += graph.laplacians(shifts) * random.uniform(0.6, 1.1)
    elif pattern < 0.32:
        spread = 1 / (1 + np.exp(3 * waves(random, points, 0.15)[:, None] - 1)) + 0.05
    deviation = level * np.sqrt(np.square(np.einsum("ij,ij->i", shifts, normals)).mean()) + 1e-4
    noise = deviation * graph.on_triangles(spread)[:, 0]
    return Example(points, points + level * spread * shifts, triangles, noise, np.full(len(noise), noise.mean()))


def noise_level(random: Generator) -> float:
    return float(log_uniform(random, 0.015, 0.12) if random.random() < 0.22 else log_uniform(random, 0.1, 0.8))


def joined(examples: list[Example]) -> tuple[Example, DualGraph]:
    """Several patches as the islands of one mesh."""
    starts = np.cumsum([0, *(len(example.clean) for example in examples)]).tolist()
    moved = [one._replace(triangles=one.triangles + start) for one, start in zip(examples, starts, strict=False)]
    batch = Example(*map(np.concatenate, zip(*moved, strict=True)))
    return batch, graph_of(batch.triangles, starts[-1])
