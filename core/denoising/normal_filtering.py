"""The two halves of a denoising stage: spreading normals between triangles, and fitting the points to them.

A network only sets the weights of these averages, so no output of it can throw a point far from the surface.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, over_range
from .halfedge_features import Graph, dot, minus, row

STAGES, CONTROL_COUNT = 5, 8
FILTER_STEPS, UPDATE_STEPS = 20, 12
STRIDE = 1.5  # Over-relaxation of the fit, which is stable below 2.


class Controls(NamedTuple):
    sources: Any
    """(M, 3) the normals to spread."""
    flows: Any
    """(M, 3) the share of its next normal that a triangle takes from each neighbour."""
    anchors: Any
    """(M,) the share that it takes from its source. It keeps the rest."""
    pulls: Any
    """(4, M, 3) how hard each corner is drawn to its triangle's middle and to its noisy place along the normal, then
    the same two within the plane."""


def steer(outputs: Any, normals: Any, guides: Any, tilts: Any, inner: Any, arrays: ModuleType = np) -> Controls:
    """What a network's `outputs` mean. `inner` (M, 3) is 0 at corners on a border, which must not slide.

    Training passes tensors, and its own module of `arrays`.
    """

    def positive(values: Any, bias: float) -> Any:
        return arrays.exp(9 * arrays.tanh((values + bias) / 9))

    flows, anchors = positive(outputs[0], 0), positive(arrays.einsum("tk->t", outputs[1]), 1)
    totals = 1.2 * arrays.einsum("tk->t", flows) + anchors
    trust = arrays.tanh(arrays.einsum("tk->t", outputs[2]))[:, None] / 2 + 0.5
    sources = guides + trust * (normals - guides) + arrays.einsum("tk,tkd->td", outputs[3], tilts)
    pulls = [positive(outputs[4], 0), positive(outputs[5], -4), positive(outputs[6], -4) * inner]
    return Controls(
        sources, flows / totals[:, None], anchors / totals, arrays.stack([*pulls, positive(outputs[7], -3)])
    )


def filter_normals(graph: Graph, sources: Array, flows: Array, anchors: Array, normals: Array) -> Array:
    """The normals (M, 3) after one more exchange with their neighbours."""
    spread = np.empty_like(normals)
    over_range(_spread, len(normals), graph.neighbors, sources, flows, anchors, normals, spread)
    return spread


@fast_kernel
def _spread(
    start: int, stop: int, neighbors: Array, sources: Array, flows: Array, anchors: Array, normals: Array, spread: Array
) -> None:
    for index in range(start, stop):
        t = np.uint32(index)
        a, b, c = np.uint32(neighbors[t, 0]), np.uint32(neighbors[t, 1]), np.uint32(neighbors[t, 2])
        first, second, third, anchor = flows[t, 0], flows[t, 1], flows[t, 2], anchors[t]
        kept = np.float32(1) - first - second - third - anchor
        for d in range(3):
            taken = first * normals[a, d] + second * normals[b, d] + third * normals[c, d]
            spread[t, d] = taken + anchor * sources[t, d] + kept * normals[t, d]


def update_vertices(graph: Graph, noisy: Array, normals: Array, pulls: Array, points: Array) -> Array:
    """The points (N, 3) after one more step toward the planes of their triangles. `pulls` sum to `STRIDE` a point."""
    moved = points.copy()
    _fit(graph.triangles, noisy, normals, pulls, points, moved)
    return moved


@fast_kernel
def _fit(triangles: Array, noisy: Array, normals: Array, pulls: Array, points: Array, moved: Array) -> None:
    for t in range(len(triangles)):
        a, b, c = row(points, triangles[t, 0]), row(points, triangles[t, 1]), row(points, triangles[t, 2])
        middle, normal = ((a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3), row(normals, t)
        for k in range(3):
            v = np.uint32(triangles[t, k])
            inward, back = minus(middle, row(points, v)), minus(row(noisy, v), row(points, v))
            even, hold = pulls[2, t, k], pulls[3, t, k]
            lift = (pulls[0, t, k] - even) * dot(inward, normal) + (pulls[1, t, k] - hold) * dot(back, normal)
            moved[v, 0] += lift * normal[0] + even * inward[0] + hold * back[0]
            moved[v, 1] += lift * normal[1] + even * inward[1] + hold * back[1]
            moved[v, 2] += lift * normal[2] + even * inward[2] + hold * back[2]
