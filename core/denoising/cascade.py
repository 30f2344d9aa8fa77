"""Removing noise in stages, each of which corrects what the one before has left."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..results import report_progress
from ..vectors import unit_rows
from .halfedge_features import Graph, View, look
from .message_passing import blank_state, load_network, run_network
from .normal_filtering import (
    FILTER_STEPS,
    STAGES,
    STRIDE,
    UPDATE_STEPS,
    Controls,
    filter_normals,
    steer,
    update_vertices,
)


def remove_noise(graph: Graph, noisy: Array, noise: Array, marked: Array) -> Array:
    """The points (N, 3) without their `noise` (M,). No normal spreads across the `marked` sides, as flat indices."""
    points, normals = noisy, None
    state = blank_state(len(noise))
    for stage in range(STAGES):
        report_progress("Removing noise", stage / STAGES)
        controls = _decide(stage, graph, look(graph, noisy, points, normals, noise), state, marked)
        points, normals = _advance(graph, noisy, points, controls)
        del controls
    return points


def _decide(stage: int, graph: Graph, view: View, state: Array, marked: Array) -> Controls:
    outputs = run_network(load_network(f"stage{stage}"), view.features, graph.neighbors, state)
    outputs[0].reshape(-1)[marked] = -np.inf
    return steer(outputs, view.normals, view.guides, view.tilts, graph.inner[graph.triangles])


def _advance(graph: Graph, noisy: Array, points: Array, controls: Controls) -> tuple[Array, Array]:
    sources, flows, anchors, pulls = controls
    normals = sources
    for _ in range(FILTER_STEPS):
        normals = filter_normals(graph, sources, flows, anchors, normals)
    normals = unit_rows(normals)
    totals = sum_by(graph.triangles.ravel(), pulls.sum(axis=0).ravel(), len(points))
    pulls *= (STRIDE / totals).astype(np.float32).take(graph.triangles)
    for _ in range(UPDATE_STEPS):
        points = update_vertices(graph, noisy, normals, pulls, points)
    return points, normals
