"""The normalized cut of a picture."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...errors import InputError
from ...geometry.graph import by_size, renumber
from ...geometry.measures import sum_by
from ...options import expand_options
from ...results import report_progress
from ..clustering import cluster
from ..cuts import shortfall
from ..options import ImageOptions
from ..results import SegmentedImage
from .pixels import as_rgba, draw_overlay, enlarge, shrink, to_lab
from .superpixels import Superpixels, find_superpixels, hellinger

_WORKING_PIXELS = 160_000
_SUPERPIXELS = 900
_SPARE_PIECES = 200
_NATURAL_COST = -0.72
"""Without a number of parts, regions are joined until the log cost of that exceeds this."""
_FAINTER = 1.3
"""So are those whose log cost is this far below the highest, as in noise beside a bold edge."""


@expand_options()
def segment_image(
    pixels: ArrayLike, *, linear: bool = False, overlay: bool = False, settings: ImageOptions
) -> SegmentedImage:
    """Split a picture by colour, texture, distance and edges (Shi and Malik 2000).

    `pixels` are (h, w) or (h, w, 1 to 4): grey or sRGB, with or without alpha, as floats from 0 to 1, bytes or 16-bit
    integers. `linear` says that they are linear light. A normalized cut alone would halve a large plain area, such as
    the sky, so it makes more pieces than parts, which are then joined across their faintest borders.
    """
    rgba = as_rgba(pixels, linear)
    if not (settings.color or settings.edges):
        raise InputError("color and edges are both 0, which leaves nothing to cut by")
    small = shrink(rgba, _WORKING_PIXELS)
    labels = enlarge(_cut(small, settings), small, rgba)
    made = int(labels.max()) + 1
    notes = shortfall(made, settings.parts, "pixels")
    if made == 1 and not settings.parts:
        notes += ("The picture has no distinct regions: give a number of parts to split it anyway.",)
    return SegmentedImage(labels, made, draw_overlay(rgba, labels) if overlay else None, notes=notes)


def _cut(rgba: Array, settings: ImageOptions) -> Array:
    size = rgba.shape[0] * rgba.shape[1]
    if size == 1:
        return np.zeros((1, 1), np.int32)
    report_progress("Finding contours")
    count = min(size, max(min(size // 40, _SUPERPIXELS), 3 * settings.parts, 30))
    superpixels = find_superpixels(to_lab(rgba), count, settings.color, settings.edges)
    levels = list(_join_faintest(superpixels, _cut_k_way(superpixels, _SPARE_PIECES + settings.parts)))
    if settings.parts:
        labels = levels[-min(settings.parts, len(levels))][0]
    else:
        limit = max(_NATURAL_COST, *(cost - _FAINTER for _, cost in levels[:-1]))
        labels = next(labels for labels, cost in levels if cost > limit)
    return by_size(labels, superpixels.graph.volumes)[superpixels.labels]


def _cut_k_way(superpixels: Superpixels, pieces: int) -> Array:
    """Clusters of the eigenvectors, each scaled to count less the more its cuts cost."""
    graph = superpixels.graph
    graph = replace(graph, weights=graph.weights * np.exp(-5 * superpixels.contours))
    values, vectors = graph.eigenpairs(32)
    return cluster(graph.pairs, vectors[:, 1:] / np.sqrt(values[1:] + 1e-12), graph.volumes, pieces, pace=0.2)


def _join_faintest(superpixels: Superpixels, labels: Array) -> Iterator[tuple[Array, float]]:
    """Ever fewer regions, with the log cost of the next join: low for small, like regions and faint borders."""
    lengths = superpixels.graph.merged(labels)
    strengths = superpixels.graph.weights * superpixels.contours**2
    strengths = replace(superpixels.graph, weights=strengths).merged(labels)
    counts = sum_by(labels, superpixels.histograms * superpixels.graph.volumes[:, None], len(lengths))
    usual = max(superpixels.contours.mean(), 0.7)
    while len(lengths) > 1:
        sides = lengths.pairs.T
        unlike = hellinger(*(counts / lengths.volumes[:, None])[sides])
        size = 1 / (1 / lengths.volumes[sides]).sum(axis=0)
        costs = (
            np.log(strengths.weights / lengths.weights / usual + 1e-6)
            + 0.3 * np.log(unlike + 1e-6)
            + 0.2 * np.log(size)
        )
        yield labels, float(costs.min())
        joined = np.arange(len(lengths))
        joined[sides[1, costs.argmin()]] = sides[0, costs.argmin()]
        joined = renumber(joined)
        labels, lengths, strengths = joined[labels], lengths.merged(joined), strengths.merged(joined)
        counts = sum_by(joined, counts, len(lengths))
    yield labels, np.inf
