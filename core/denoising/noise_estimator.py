"""Telling noise from shape, and measuring it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from .halfedge_features import DualGraph, measure_features, measure_roughness
from .message_passing import blank_state, load_network, run_network

_RINGS = 10  # How far around a triangle its neighbours' evidence counts.
_SUREST = 5.0  # No triangle's log odds count for more.
_PLAIN = 3.7  # With mean log odds above this, a patch is noisy whatever its island is like.
_LIKELY = 0.3  # A large island is noisy above this, but for its patches that are plainly clean.
_CHANCE = 35.0  # Over the root of its triangle count: what a small island needs on top, as it may be a low-poly model.
_GRAIN = (0.035, 0.065), (1.4, 0.0)  # What faint noise, in edge lengths, needs on top: it may be a good scan's grain.
_ISLAND_PRIOR = 0.5  # The weight of the island's level of noise beside that of the neighbourhood.
_MOST_DOUBT = 4.0  # In the logarithm of the noise. It keeps any one triangle's weight within bounds.
_LEAST_SHARE = 0.02  # Of the selection. No scanner spoils less, and of many modelled parts some look noisy.
_FEWEST = 200  # Triangles. In an island not much larger, no patch is judged on its own.


class NoiseEstimate(NamedTuple):
    noise: Array
    """(M,) its standard deviation along the normal."""
    presence: Array
    """(M,) 0 where the surface is clean, and 1 where it is noisy."""


class _Evidence(NamedTuple):
    """(M,) each, from a triangle's surroundings."""

    odds: Array
    """The log odds of noise."""
    logs: Array
    """Its logarithm."""
    weights: Array
    """What that figure counts for."""
    sensor_odds: Array
    """The log odds that a depth camera made it."""


def is_from_sensor(surface: Surface, graph: DualGraph, presence: Array) -> bool:
    """Whether most of the noise, where it has this `presence` (M,), is a depth camera's."""
    return bool(np.average(_evidence(surface, graph).sensor_odds, weights=presence) > 0)


def _evidence(surface: Surface, graph: DualGraph) -> _Evidence:
    return surface.remember("noise evidence", lambda: _classify_triangles(graph, surface.points))


def _classify_triangles(graph: DualGraph, points: Array) -> _Evidence:
    guess = measure_roughness(graph, points)[1]
    features, state = measure_features(graph, points, points, None, guess).features, blank_state(len(guess))
    odds, correction, doubt, sensor_odds = np.einsum(
        "ctk->ct", run_network(load_network("estimator"), features, graph.neighbors, state)
    )
    odds = odds.clip(-_SUREST, _SUREST)
    weights = np.exp(-2 * doubt.clip(-_MOST_DOUBT, _MOST_DOUBT)) / (1 + np.exp(-odds))
    return _Evidence(odds, np.log(guess) + correction, weights, sensor_odds.clip(-_SUREST, _SUREST))


def estimate_noise(surface: Surface, graph: DualGraph, selected: Array) -> NoiseEstimate:
    """Pool the evidence over each triangle's neighbourhood, its island, and the `selected` (M,) part of that."""
    odds, logs, weights, _ = _evidence(surface, graph)
    islands, count = surface.islands[surface.triangles[:, 0]], surface.island_count
    evidence = np.column_stack([odds, weights * logs, weights, np.einsum("ij->i", surface.halfedge_lengths) / 3])
    sizes, sums = np.bincount(islands, minlength=count), sum_by(islands, evidence, count)
    margins = _margins(sums, sizes)
    if not selected.all():
        chosen = sum_by(islands, evidence * selected[:, None], count)
        margins = np.fmax(margins, _margins(chosen, np.bincount(islands, selected, count)))
    judged = sizes[islands] >= _FEWEST
    if max(odds[judged].sum(), odds[judged & selected].sum()) < 0:
        # On a mostly clean model, rough pieces are hair, cloth or knurling, if there is any doubt.
        margins = np.minimum(margins, sums[:, 0] / sizes - _PLAIN + _LIKELY)
    near = graph.blurred(evidence[:, :3], _RINGS)
    by_island = np.minimum(2 * margins[islands], near[:, 0] + _PLAIN)
    by_itself = near[:, 0] - _PLAIN - _FEWEST / sizes[islands]
    pooled = near + (_ISLAND_PRIOR * sums[:, :3] / sizes[:, None])[islands]
    noise = np.exp(pooled[:, 1] / pooled[:, 2])
    presence = np.maximum(by_island, by_itself).clip(0, 1)
    presence[_are_too_thin(surface, noise, islands)] = 0
    if presence[selected].mean() < _LEAST_SHARE:
        presence[:] = 0
    return NoiseEstimate(noise, presence)


def _are_too_thin(surface: Surface, noise: Array, islands: Array) -> Array:
    """(M,) whether most triangles of the island are narrower than its supposed `noise`, which would have widened them.

    Such an island is made of slivers, as modelled springs and cables are.
    """
    first, second, third = surface.halfedge_lengths.T
    altitudes = 2 * surface.areas / np.maximum(np.maximum(first, second), third)
    return (np.bincount(islands, altitudes < noise) > np.bincount(islands) / 2)[islands]


def _margins(sums: Array, sizes: Array) -> Array:
    """By how much the evidence for noise on each island exceeds what it takes; NaN where there is none."""
    odds, logs, weights, lengths = sums.T
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = np.exp(logs / weights) * sizes / lengths
        return odds / sizes - _LIKELY - _CHANCE / np.sqrt(sizes) - np.interp(levels, *_GRAIN)
