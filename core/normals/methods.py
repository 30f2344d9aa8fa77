"""The four estimators. Each takes a block of leaves and returns its columns' points and their rows for the table."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.knn import Neighborhoods, find_neighborhoods, rank_candidates
from ..geometry.planes import NORMAL, SPREADS, WEIGHT, fit_planes
from ..geometry.point_tree import Tree
from ..vectors import column_products
from .edges import FLAT_FACE, SMOOTH_FACE, WITNESSES, fit_own_face, refit
from .network import predict
from .network_inputs import describe
from .scales import CLOSE, CLOSEST, Scale, chance_to_stop, close_scales, first_flat, flatness, pick, wide_scales
from .table import HEIGHT, NOISE, SUPPORT, TAPER_SHARE, summarize

FEWEST = 8
"""A radius that holds fewer points is widened to this many."""
_LOOK_BEYOND = 2
"""The network sees this many scales past a point's first flat one."""
_THIN_FACE = -4.4
"""The `flatness` below which a point's own face is believed."""


class Reach(NamedTuple):
    """The user's neighbourhood, in the tree's units. Both are 0 where it is automatic."""

    neighbors: int = 0
    radius: float = 0.0

    def find(self, tree: Tree, leaves: Array, tapered: bool) -> Neighborhoods:
        """A taper gives its last neighbour no weight, so it takes one more."""
        return find_neighborhoods(tree, tree, leaves, (self.neighbors or FEWEST) + tapered, self.radius)

    def distrust_widened(self, neighborhoods: Neighborhoods, rows: Array) -> tuple[Array, Array]:
        if self.radius:
            rows[SUPPORT] *= neighborhoods.own[3] <= np.float32(self.radius**2)
        return neighborhoods.members, rows


def pca(pyramid: Sequence[Tree], leaves: Array, reach: Reach) -> tuple[Array, Array]:
    def plain(neighborhoods: Neighborhoods) -> Array:
        return summarize(neighborhoods, fit_planes(neighborhoods, False), tapered=False)

    if any(reach):
        neighborhoods = reach.find(pyramid[0], leaves, False)
        return reach.distrust_widened(neighborhoods, plain(neighborhoods))
    return _climb(pyramid, leaves, close_scales(pyramid[0], leaves)[0], lambda scale: plain(scale.neighborhoods), False)


def weighted(pyramid: Sequence[Tree], leaves: Array, reach: Reach) -> tuple[Array, Array]:
    if any(reach):
        neighborhoods = reach.find(pyramid[0], leaves, True)
        return reach.distrust_widened(neighborhoods, summarize(neighborhoods, fit_planes(neighborhoods, True)))
    scales = close_scales(pyramid[0], leaves)[0]
    return _climb(pyramid, leaves, scales, lambda scale: summarize(scale.neighborhoods, scale.fit), False)


def robust(pyramid: Sequence[Tree], leaves: Array, reach: Reach) -> tuple[Array, Array]:
    def reweighted(scale: Scale) -> Array:
        rows = summarize(scale.neighborhoods, scale.fit)
        enough = ((rows[SUPPORT] - 16) / 8).clip(0, 1)  # Among a dozen points, curvature looks like outliers.
        _replace_plane(rows, summarize(scale.neighborhoods, refit(scale.neighborhoods, scale.fit)), enough)
        return rows

    if any(reach):
        neighborhoods = reach.find(pyramid[0], leaves, True)
        ranks = rank_candidates(neighborhoods, min(reach.neighbors or FEWEST + 1, CLOSE, len(pyramid[0].points)))
        members, rows = reach.distrust_widened(neighborhoods, reweighted(close := Scale.of(neighborhoods)))
    else:
        scales, ranks = close_scales(pyramid[0], leaves)
        close, (members, rows) = scales[1], _climb(pyramid, leaves, scales, reweighted, True)
    smooth, flat = (fit_own_face(close.neighborhoods, ranks, trial) for trial in (SMOOTH_FACE, FLAT_FACE))
    _prefer_face(rows, close, smooth, _thin_at_an_edge(close, smooth))
    _prefer_face(rows, close, flat, _exactly_flat(flat))
    return members, rows


def learned(pyramid: Sequence[Tree], leaves: Array, reach: Reach) -> tuple[Array, Array]:
    """The user's neighbourhood only limits which of its wide scales the network may look at."""
    scales, ranks = close_scales(pyramid[0], leaves)
    members, usable = scales[0].neighborhoods.members, [np.ones(ranks.shape[1], bool)] * 2
    wanted = usable[0].copy()
    for scale in wide_scales(pyramid, leaves, wanted):
        if reach.neighbors:
            wanted &= scale.fit[WEIGHT] <= 1.5 * TAPER_SHARE * reach.neighbors
        elif reach.radius:
            wanted &= scale.reach <= 1.25 * reach.radius
        scales.append(scale)
        usable.append(wanted.copy())
        wanted &= first_flat([scale.fit for scale in scales], np.array(usable)) + _LOOK_BEYOND >= len(scales)
    choice = first_flat([scale.fit for scale in scales], np.array(usable))
    rows = pick([summarize(scale.neighborhoods, scale.fit) for scale in scales[: choice.max() + 1]], choice)
    description = describe(scales, ranks, np.array(usable), choice)
    is_new = np.r_[True, members[1:] != members[:-1]]
    normals = predict(description, np.flatnonzero(is_new)).take(is_new.cumsum() - 1, axis=1)
    rows[HEIGHT] *= np.sign(column_products(normals, rows[NORMAL]))
    rows[NORMAL] = normals = normals / np.sqrt(column_products(normals, normals))
    face = description.flat_face  # Where the network comes close to an exact face, the face is the answer.
    _prefer_face(rows, scales[1], face, _exactly_flat(face) * (np.abs(column_products(normals, face[NORMAL])) > 0.95))
    if reach.radius:
        rows[SUPPORT] *= scales[0].reach * np.sqrt(FEWEST / CLOSEST) <= reach.radius
    return members, rows


def _climb(
    pyramid: Sequence[Tree], leaves: Array, close: Sequence[Scale], fit: Callable[[Scale], Array], blend: bool
) -> tuple[Array, Array]:
    """Widen each point's neighbourhood until it is flat."""
    rows, undecided = fit(close[0]), 1 - chance_to_stop(close[0].fit, 0, blend)
    for index, scale in enumerate(chain(close[1:], wide_scales(pyramid, leaves, undecided)), 1):
        rows = _mix(rows, fit(scale), undecided)
        undecided *= 1 - chance_to_stop(scale.fit, index, blend)
        undecided *= undecided > 0.05
    return close[0].neighborhoods.members, rows


def _mix(rows: Array, others: Array, share: Array) -> Array:
    """`rows` moved a `share` of the way to `others`, whose normals may have the opposite sign."""
    sign = np.copysign(np.float32(1), column_products(rows[NORMAL], others[NORMAL]))
    others[NORMAL] *= sign
    others[HEIGHT] *= sign
    return rows * (1 - share) + others * share


def _replace_plane(rows: Array, others: Array, share: Array) -> None:
    """Take the normal, noise and height from `others`. The shape of the neighbourhood stays that of the plain fit."""
    mixed = _mix(rows, others, share)
    rows[NORMAL], rows[NOISE], rows[HEIGHT] = mixed[NORMAL], mixed[NOISE], mixed[HEIGHT]


def _thin_at_an_edge(scale: Scale, face: Array) -> Array:
    """From 0 to 1. A smooth patch has thin slices too, but they lie within ten degrees of its plane."""
    tilted = ((0.985 - np.abs(column_products(face[NORMAL], scale.fit[NORMAL]))) / 0.02).clip(0, 1)
    return (0.5 + 0.7 * np.tanh(_THIN_FACE - flatness(face))).clip(0, 1) * tilted


def _exactly_flat(face: Array) -> Array:
    """1 where more points lie in the face than chance would put there, and not along a line; elsewhere 0."""
    return ((face[WITNESSES] > 2.5) & (face[SPREADS][1] > 0.05 * face[SPREADS][2])).astype(np.float32)


def _prefer_face(rows: Array, scale: Scale, face: Array, share: Array) -> None:
    """A scan line lies exactly in a plane too, so a face that cuts across a thin neighbourhood is not believed."""
    believed = (flatness(scale.fit) > -2.2) | (np.abs(column_products(face[NORMAL], scale.fit[NORMAL])) > 0.5)
    _replace_plane(rows, summarize(scale.neighborhoods, face), share * believed)


METHODS = {"pca": pca, "weighted": weighted, "robust": robust, "learned": learned}
