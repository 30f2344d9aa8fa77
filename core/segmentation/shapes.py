"""Splitting a shape into parts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..linalg.eigen import lowest_eigenpairs
from ..arrays import Array
from ..geometry.surface import Surface
from ..results import Result
from .clustering import cluster
from .graph import Graph, by_size
from .options import SegmentOptions


@dataclass(frozen=True, eq=False)
class Segmented(Result):
    labels: Array
    """(m,) int32: the part of each face, or (n,) of each point of a cloud. Part 0 is the largest."""
    parts: int


def segment(surface: Surface, **options: Any) -> Segmented:
    """Split a shape into `parts` by a k-way normalized cut of its faces, with concave edges weakened."""
    parts = SegmentOptions.of(options).parts or 6
    twins = surface.twins.ravel()
    sides = np.flatnonzero(twins > np.arange(len(twins)))
    pairs = np.column_stack([sides // 3, twins[sides] // 3]).astype(np.int32)
    centers, normals = surface.points[surface.triangles].mean(axis=1), surface.triangle_normals
    step, turn = np.diff(centers[pairs], axis=1)[:, 0], np.diff(normals[pairs], axis=1)[:, 0]
    concavity = np.maximum(-(step * turn).sum(axis=1), 0) / np.linalg.norm(step, axis=1)
    graph = Graph(pairs, surface.side_lengths.ravel()[sides] / (1 + (concavity / 0.05) ** 2), surface.areas)
    vectors = lowest_eigenpairs(graph.laplacian(), graph.volumes, parts, tolerance=1e-2)[1]
    labels = by_size(cluster(pairs, vectors, graph.volumes, parts), graph.volumes)
    return Segmented(surface.to_faces(labels), int(labels.max()) + 1)
