"""Joining a picture's regions, the least distinct pair first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...geometry.graph import contract, renumber, sum_edges
from ...geometry.measures import sum_by
from ...vectors import row_lengths
from .superpixels import Superpixels, hellinger


class _Cue(NamedTuple):
    weight: float
    neutral: float
    """Its mean where a join is just worth making."""

    def evidence(self, values: Array) -> Array:
        return self.weight * (values - self.neutral)


# A logistic regression of whether people parted two regions, over the joins of BSDS500's training photographs.
# These four are means along the boundary:
_LOG_SLOPE = _Cue(0.64, -2.263)
_ROOT_LIGHTNESS_STEP = _Cue(1.09, 0.408)
_HUE_CONTRAST = _Cue(1.41, 0.474)
_LOG_SPECTRAL_STEP = _Cue(0.33, 1.982)
# These compare the regions as wholes. A difference in lightness that the boundary lacks is mostly shading.
_LOG_HUE_DISTANCE = _Cue(0.75, -0.48)
_LOG_TEXTURE_DISTANCE = _Cue(0.53, -1.433)
_LOG_LIGHTNESS_DISTANCE = _Cue(-0.28, -1.699)
_LOG_HARMONIC_AREA = _Cue(0.34, -6.157)
_LOG_TOTAL_AREA = _Cue(0.2, -3.631)
_ENCLOSURE = _Cue(-0.17, 2.173)

_SPECK = 0.003  # Of the picture. Below this, a region's odds fall with its area, or a blend along an edge would last.
_ENCLOSED = 6.0  # A boundary this many times the root of the smaller area long runs all round it.
# What is added under each logarithm: about the least that can be told from nothing.
_LEAST_SLOPE, _LEAST_SPECTRAL_STEP, _LEAST_DISTANCE, _LEAST_LIGHTNESS = 0.005, 0.001, 0.01, 0.03


def join_regions(
    superpixels: Superpixels, embedding: Array, labels: Array, color: float, edges: float
) -> Iterator[tuple[Array, float]]:
    """Ever fewer regions, from `labels` (n,) on, each time with the log odds that the next join is wrong.

    `embedding` (n, d) are the superpixels' eigenvectors. `color` and `edges` weigh those two kinds of cue.
    """
    graph = superpixels.graph
    lengths = graph.weights / np.sqrt(superpixels.labels.size)
    boundaries = np.column_stack([lengths, lengths * _boundary_evidence(superpixels, embedding, color, edges)])
    columns = np.column_stack([np.ones(len(graph)), superpixels.lightness, superpixels.hues, superpixels.textures])
    regions, pairs, joined = columns * graph.volumes[:, None], graph.pairs, labels
    hue_count = superpixels.hues.shape[1]
    while labels.max() > 0:
        pairs, edge_map = contract(pairs, joined)
        boundaries = sum_edges(edge_map, boundaries, len(pairs))
        regions = sum_by(joined, regions, joined.max() + 1)
        odds = boundaries[:, 1] / boundaries[:, 0] + _region_evidence(
            regions, pairs, boundaries[:, 0], hue_count, color
        )
        yield labels, float(odds.min())
        kept, gone = pairs[odds.argmin()]
        joined = np.arange(len(regions))
        joined[gone] = kept
        joined = renumber(joined)
        labels = joined[labels]
    yield labels, np.inf


def _boundary_evidence(superpixels: Superpixels, embedding: Array, color: float, edges: float) -> Array:
    first, second = superpixels.graph.pairs.T
    spectral_steps = row_lengths(embedding[first] - embedding[second])
    usual_step = np.median(spectral_steps) + np.finfo(float).eps
    lightness_steps = np.abs(superpixels.lightness[first] - superpixels.lightness[second])
    evidence = _LOG_SPECTRAL_STEP.evidence(np.log(spectral_steps / usual_step + _LEAST_SPECTRAL_STEP))
    evidence += edges * _LOG_SLOPE.evidence(np.log(superpixels.slopes + _LEAST_SLOPE))
    evidence += edges * _ROOT_LIGHTNESS_STEP.evidence(np.sqrt(lightness_steps))
    return evidence + color * _HUE_CONTRAST.evidence(superpixels.hue_contrasts)


def _region_evidence(regions: Array, pairs: Array, lengths: Array, hue_count: int, color: float) -> Array:
    """`regions` are sums over area of 1, the lightness, and the histograms of hues and of textures."""
    areas = regions[pairs.T, 0]
    means = regions[:, 1:] / regions[:, :1]
    lightness, hues, textures = np.split(means[pairs.T], [1, 1 + hue_count], axis=2)
    total_areas = areas.sum(axis=0)
    harmonic_areas = areas.prod(axis=0) / total_areas
    looks = _LOG_HUE_DISTANCE.evidence(np.log(np.hypot(hellinger(*hues), _LEAST_DISTANCE)))
    looks += _LOG_TEXTURE_DISTANCE.evidence(np.log(np.hypot(hellinger(*textures), _LEAST_DISTANCE)))
    looks += _LOG_LIGHTNESS_DISTANCE.evidence(np.log(np.abs(lightness[0] - lightness[1])[:, 0] + _LEAST_LIGHTNESS))
    sizes = _LOG_HARMONIC_AREA.evidence(np.log(harmonic_areas)) + _LOG_TOTAL_AREA.evidence(np.log(total_areas))
    sizes += np.minimum(np.log(harmonic_areas / _SPECK), 0)
    return color * looks + sizes + _ENCLOSURE.evidence(np.minimum(lengths / np.sqrt(harmonic_areas), _ENCLOSED))
