"""The three plane fits. Each takes a block of leaves and returns its columns' points and their rows for the table."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.knn import Neighborhoods, find_neighborhoods, rank_candidates
from ..geometry.planes import NORMAL, fit_planes
from ..geometry.point_tree import Tree
from ..vectors import column_products
from .edges import FLAT_FACE, SMOOTH_FACE, fit_own_face, is_exactly_flat, refit
from .scales import CLOSE, Scale, chance_to_stop, close_scales, flatness, wide_scales
from .table import CONFIDENCE, HEIGHT, NOISE, SUPPORT, mix_rows, summarize

FEWEST = 8
"""A radius that holds fewer points is widened to this many."""
_REFIT_SUPPORT = (16, 24)  # Refits fade in between these counts. Among a dozen points, curvature looks like outliers.
_THIN_FACE = (-3.6, -5.2)  # A point's own face is believed more as its `flatness` falls between these.
_TILTED_FACE = (0.985, 0.965)  # Cosines. A smooth patch has thin slices too, but within ten degrees of its plane.
_THIN_NEIGHBORHOOD = -2.2  # A `flatness`: a third as thick as it is wide.
_CROSSING_COSINE = 0.5
_DECIDED = 0.05  # Wider scales are not searched for a smaller share than this.


class NeighborhoodSize(NamedTuple):
    """The user's neighbourhood, in the tree's units. Both are 0 where it is automatic."""

    neighbors: int = 0
    radius: float = 0.0

    def find(self, tree: Tree, leaves: Array, tapered: bool) -> Neighborhoods:
        """A taper gives its last neighbour no weight, so it takes one more."""
        return find_neighborhoods(tree, tree, leaves, (self.neighbors or FEWEST) + tapered, self.radius)

    def distrust_widened(self, neighborhoods: Neighborhoods, rows: Array) -> tuple[Array, Array]:
        if self.radius:
            rows[[SUPPORT, CONFIDENCE]] *= neighborhoods.own[3] <= np.float32(self.radius**2)
        return neighborhoods.members, rows


def pca(pyramid: Sequence[Tree], leaves: Array, size: NeighborhoodSize) -> tuple[Array, Array]:
    def plain(neighborhoods: Neighborhoods) -> Array:
        return summarize(neighborhoods, fit_planes(neighborhoods, False), tapered=False)

    if any(size):
        neighborhoods = size.find(pyramid[0], leaves, False)
        return size.distrust_widened(neighborhoods, plain(neighborhoods))
    scales = close_scales(pyramid[0], leaves)[0]
    return _widen_until_flat(pyramid, leaves, scales, lambda scale: plain(scale.neighborhoods), False)


def weighted(pyramid: Sequence[Tree], leaves: Array, size: NeighborhoodSize) -> tuple[Array, Array]:
    if any(size):
        neighborhoods = size.find(pyramid[0], leaves, True)
        return size.distrust_widened(neighborhoods, summarize(neighborhoods, fit_planes(neighborhoods, True)))
    scales = close_scales(pyramid[0], leaves)[0]
    return _widen_until_flat(pyramid, leaves, scales, lambda scale: summarize(scale.neighborhoods, scale.fit), False)


def robust(pyramid: Sequence[Tree], leaves: Array, size: NeighborhoodSize) -> tuple[Array, Array]:
    def reweighted(scale: Scale) -> Array:
        rows = summarize(scale.neighborhoods, scale.fit)
        enough = _ramp(rows[SUPPORT], *_REFIT_SUPPORT)
        _replace_plane(rows, summarize(scale.neighborhoods, refit(scale.neighborhoods, scale.fit)), enough)
        return rows

    if any(size):
        neighborhoods = size.find(pyramid[0], leaves, True)
        ranks = rank_candidates(neighborhoods, min(size.neighbors or FEWEST + 1, CLOSE, len(pyramid[0].points)))
        close = Scale.of(neighborhoods)
        members, rows = size.distrust_widened(neighborhoods, reweighted(close))
    else:
        scales, ranks = close_scales(pyramid[0], leaves)
        close = scales[1]
        members, rows = _widen_until_flat(pyramid, leaves, scales, reweighted, True)
    smooth, flat = (fit_own_face(close.neighborhoods, ranks, trial) for trial in (SMOOTH_FACE, FLAT_FACE))
    _prefer_face(rows, close, smooth, _thin_at_an_edge(close, smooth))
    _prefer_face(rows, close, flat, is_exactly_flat(flat).astype(np.float32))
    return members, rows


def _widen_until_flat(
    pyramid: Sequence[Tree], leaves: Array, close: Sequence[Scale], fit: Callable[[Scale], Array], blend: bool
) -> tuple[Array, Array]:
    rows, undecided = fit(close[0]), 1 - chance_to_stop(close[0].fit, 0, blend)
    for index, scale in enumerate(chain(close[1:], wide_scales(pyramid, leaves, undecided)), 1):
        rows = mix_rows(rows, fit(scale), undecided)
        undecided *= 1 - chance_to_stop(scale.fit, index, blend)
        undecided *= undecided > _DECIDED
    return close[0].neighborhoods.members, rows


def _replace_plane(rows: Array, others: Array, share: Array) -> None:
    """Take the normal, noise and height from `others`. The shape of the neighbourhood stays that of the plain fit."""
    mixed = mix_rows(rows, others, share)
    rows[NORMAL], rows[NOISE], rows[HEIGHT] = mixed[NORMAL], mixed[NOISE], mixed[HEIGHT]


def _ramp(values: Array, zero_at: float, one_at: float) -> Array:
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)


def _cosines(face: Array, scale: Scale) -> Array:
    return np.abs(column_products(face[NORMAL], scale.fit[NORMAL]))


def _thin_at_an_edge(scale: Scale, face: Array) -> Array:
    """From 0 to 1: how surely `face` is one of two that meet in the neighbourhood."""
    return _ramp(flatness(face), *_THIN_FACE) * _ramp(_cosines(face, scale), *_TILTED_FACE)


def _prefer_face(rows: Array, scale: Scale, face: Array, share: Array) -> None:
    """A scan line lies exactly in a plane too, so a face that cuts across a thin neighbourhood is not believed."""
    believed = (flatness(scale.fit) > _THIN_NEIGHBORHOOD) | (_cosines(face, scale) > _CROSSING_COSINE)
    _replace_plane(rows, summarize(scale.neighborhoods, face), share * believed)


PLANE_FITS = {"pca": pca, "weighted": weighted, "robust": robust}
