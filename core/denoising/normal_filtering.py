"""The two halves of a denoising stage: normal filtering, and the vertex update (Sun et al. 2007).

A network only sets the weights of these averages, so no output of it can throw a point far from the surface.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, over_range
from ..vec3 import dot, minus, row
from .halfedge_features import DualGraph

STAGES = 5
OUTPUT_COUNT = 8  # For each halfedge: two weights of the filter, two that choose its source, and four of the update.
FILTER_STEPS = 20  # A normal reaches about four rings of triangles in each stage.
UPDATE_STEPS = 12
_LOG_LIMIT = 9  # Logarithms of weights saturate here, which single precision can still sum.
_DAMPING = 1.2  # Above 1, a triangle keeps some of its normal, so that neighbours cannot swap theirs for ever.
OVER_RELAXATION = 1.5  # Of the vertex update, which is stable below 2.


class StageWeights(NamedTuple):
    sources: Array
    """(M, 3) the normals to filter."""
    neighbor_weights: Array
    """(M, 3) the share of its next normal that a triangle takes from each neighbour."""
    source_weights: Array
    """(M,) the share that it takes from its source. It keeps the rest."""
    corner_weights: Array
    """(4, M, 3) how hard each corner is drawn to its triangle's middle and to its noisy place along the normal, then
    the same two within the plane."""


def decode_weights(
    outputs: Array, normals: Array, guides: Array, tilts: Array, interior: Array, arrays: ModuleType = np
) -> StageWeights:
    """What a network's `outputs` mean. `interior` (M, 3) is 0 at corners on a boundary, which must not slide.

    Training passes tensors, and its own module of `arrays`. The biases are the logarithms of the weights that
    an untrained network gives.
    """

    def positive(values: Array, bias: float) -> Array:
        return arrays.exp(_LOG_LIMIT * arrays.tanh((values + bias) / _LOG_LIMIT))

    neighbor_weights = positive(outputs[0], 0)
    source_weights = positive(arrays.einsum("tk->t", outputs[1]), 1)
    totals = _DAMPING * arrays.einsum("tk->t", neighbor_weights) + source_weights
    trust = arrays.tanh(arrays.einsum("tk->t", outputs[2]))[:, None] / 2 + 0.5
    sources = guides + trust * (normals - guides) + arrays.einsum("tk,tkd->td", outputs[3], tilts)
    corner_weights = [positive(outputs[4], 0), positive(outputs[5], -4), positive(outputs[6], -4) * interior]
    return StageWeights(
        sources,
        neighbor_weights / totals[:, None],
        source_weights / totals,
        arrays.stack([*corner_weights, positive(outputs[7], -3)]),
    )


def filter_normals(
    graph: DualGraph, sources: Array, neighbor_weights: Array, source_weights: Array, normals: Array
) -> Array:
    """The normals (M, 3) after one more exchange with their neighbours."""
    filtered = np.empty_like(normals)
    over_range(
        _filter_step, len(normals), graph.neighbors, sources, neighbor_weights, source_weights, normals, filtered
    )
    return filtered


@fast_kernel
def _filter_step(
    start: int,
    stop: int,
    neighbors: Array,
    sources: Array,
    neighbor_weights: Array,
    source_weights: Array,
    normals: Array,
    filtered: Array,
) -> None:
    for index in range(start, stop):
        t = np.uint32(index)
        a, b, c = np.uint32(neighbors[t, 0]), np.uint32(neighbors[t, 1]), np.uint32(neighbors[t, 2])
        first, second, third, anchor = (
            neighbor_weights[t, 0],
            neighbor_weights[t, 1],
            neighbor_weights[t, 2],
            source_weights[t],
        )
        kept = np.float32(1) - first - second - third - anchor
        for d in range(3):
            taken = first * normals[a, d] + second * normals[b, d] + third * normals[c, d]
            filtered[t, d] = taken + anchor * sources[t, d] + kept * normals[t, d]


def update_vertices(graph: DualGraph, noisy: Array, normals: Array, corner_weights: Array, points: Array) -> Array:
    """The points (N, 3) after one more step toward the planes of their triangles.

    The `corner_weights` at each point sum to `OVER_RELAXATION`.
    """
    moved = points.copy()
    _update_step(graph.triangles, noisy, normals, corner_weights, points, moved)
    return moved


@fast_kernel
def _update_step(
    triangles: Array, noisy: Array, normals: Array, corner_weights: Array, points: Array, moved: Array
) -> None:
    for t in range(len(triangles)):
        a, b, c = row(points, triangles[t, 0]), row(points, triangles[t, 1]), row(points, triangles[t, 2])
        middle, normal = ((a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3), row(normals, t)
        for k in range(3):
            v = np.uint32(triangles[t, k])
            inward, back = minus(middle, row(points, v)), minus(row(noisy, v), row(points, v))
            even, hold = corner_weights[2, t, k], corner_weights[3, t, k]
            lift = (corner_weights[0, t, k] - even) * dot(inward, normal)
            lift += (corner_weights[1, t, k] - hold) * dot(back, normal)
            moved[v, 0] += lift * normal[0] + even * inward[0] + hold * back[0]
            moved[v, 1] += lift * normal[1] + even * inward[1] + hold * back[1]
            moved[v, 2] += lift * normal[2] + even * inward[2] + hold * back[2]
