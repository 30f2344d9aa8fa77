"""Removing noise in stages, each of which corrects what the one before has left."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..results import report_progress
from ..vectors import unit_rows
from .halfedge_features import DualGraph, StageInput, measure_features
from .message_passing import blank_state, load_network, run_network
from .normal_filtering import (
    FILTER_STEPS,
    OVER_RELAXATION,
    STAGES,
    UPDATE_STEPS,
    StageWeights,
    decode_weights,
    filter_normals,
    update_vertices,
)

WHITE, SENSOR = "stage", "sensor"
"""The two cascades. One that learns both white noise and a depth camera's lumps does worse on each."""


def remove_noise(cascade: str, graph: DualGraph, noisy: Array, noise: Array, marked: Array) -> Array:
    """The points (N, 3) without their `noise` (M,). No normal spreads across the `marked` halfedges."""
    points, normals = noisy, None
    state = blank_state(len(noise))
    for stage in range(STAGES):
        report_progress("Removing noise", stage / STAGES)
        stage_weights = _decide(
            f"{cascade}{stage}", graph, measure_features(graph, noisy, points, normals, noise), state, marked
        )
        points, normals = _advance(graph, noisy, points, stage_weights)
        del stage_weights
    return points


def _decide(network: str, graph: DualGraph, inputs: StageInput, state: Array, marked: Array) -> StageWeights:
    outputs = run_network(load_network(network), inputs.features, graph.neighbors, state)
    outputs[0].reshape(-1)[marked] = -np.inf
    return decode_weights(outputs, inputs.normals, inputs.guides, inputs.tilts, graph.interior[graph.triangles])


def _advance(graph: DualGraph, noisy: Array, points: Array, stage_weights: StageWeights) -> tuple[Array, Array]:
    sources, neighbor_weights, source_weights, corner_weights = stage_weights
    normals = sources
    for _ in range(FILTER_STEPS):
        normals = filter_normals(graph, sources, neighbor_weights, source_weights, normals)
    normals = unit_rows(normals)
    totals = sum_by(graph.triangles.ravel(), corner_weights.sum(axis=0).ravel(), len(points))
    corner_weights *= (OVER_RELAXATION / totals).astype(np.float32).take(graph.triangles)
    for _ in range(UPDATE_STEPS):
        points = update_vertices(graph, noisy, normals, corner_weights, points)
    return points, normals
