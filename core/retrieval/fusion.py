"""The two vectors of the default search, learned from a collection without labels, and the distance that joins them."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..linalg.dense import eigh, gram, matmul
from ..vectors import unit_rows
from .projections import neighbor_ranks, principal_axes, split_along, square_distances

FUSED_SIZE, ISOMETRY_SIZE = 66, 49

_SHAPES_PER_AXIS, _LEAST_AXES, _MOST_AXES = 4, 48, 160
"""Further principal axes would describe single shapes, and not kinds."""
_KEPT_SHARE = 2 / 3
"""Of those axes, after the ways in which relatives differ have been turned down."""
_RELATIVES, _SHAPES_PER_RELATIVE = 7, 20
"""The mutual rank up to which shapes count as relatives. It is less in a small collection."""
_INTRINSIC_SHARE = 0.1
"""In the choice of relatives. The spectrum of a shape of many parts is too fragile for more."""
_FLOOR, _FLOOR_SHAPES = 0.2, 100
"""Differences below this share of the mean are not turned down. It grows for fewer shapes than the second number."""
_PRIOR_SHAPES = 5
"""How many shapes the starter model's centre counts for."""
_RESIDUAL_SHAPES = 10
"""Beyond this many shapes, what lies outside the axes is less and less a difference of kind."""
_USUAL_VARIANCE = 1.45
"""Of the joined channels. A constant makes up for less, so that most relatives score over 0.55 in any collection."""
_LEAST_LIFT = 2.0
"""Over the number of shapes."""
_TINY = 1e-9

_SPECTRUM_WEIGHT = 5.0
"""Against F. The eigenvalues then tell builds apart as well as F does."""
_SAME_BODY, _GATE_POWER = 0.14, 5
"""The square distance of isometry vectors at which they count for half. Poses of one body mostly lie within 0.05, and
unrelated shapes beyond 0.15."""
_POSES, _SURELY_SAME_BODY = 3, 0.05
"""The mutual rank and the square distance within which two shapes are taken for poses of one body."""
_POSE_FLOOR, _PRIOR_PAIRS = 3e-4, 20
"""A variance among poses below the first is not turned down. The second keeps a few pairs from counting for much."""
_ISOMETRY_GAIN = 2.0
"""Brings that distance to the scale of the fused one."""
_POSE_WEIGHT = 0.003
"""What the fused distance still counts for among poses of one body: enough to put the same pose first."""
_OPEN_PENALTY = 2.0
"""A closed surface bends only at joints, but a sheet takes any form, so its intrinsic shape says little."""


class Channels(NamedTuple):
    """What is joined, each (n, its size). A model of library format 1 has no views, and leaves the last two empty."""

    pairs: Array
    relations: Array
    spectra: Array
    visible_pairs: Array
    harmonics: Array


_WEIGHTS = (0.7, 0.55, 0.5, 1.0, 0.65)
"""Of the `Channels`."""
_FORMAT_1_WEIGHTS = (1.0, 0.65, 1.75, 0.0, 0.0)


class Fusion:
    """Joins all channels into one unit vector.

    Shapes that are each other's near neighbours are mostly of one kind, so the ways in which they differ (pose in
    one library, proportions in another) say little. The fusion learns those directions and turns them down.
    """

    mean: Array
    axes: Array
    """(d, r) orthonormal."""
    mixing: Array
    """(r, r) from coordinates along `axes` to the descriptor."""
    gains: Array
    """The weight of what lies outside `axes`, and a constant coordinate. Both keep distances meaningful when the shapes
    learned from are few or all of a kind: without them, any two shapes would be opposites."""

    def __init__(self) -> None:
        self.weights = np.array(_FORMAT_1_WEIGHTS)  # Models of that format store none.

    def fit(self, channels: Channels, usual: Array | None = None) -> Self:
        """Learn from n different shapes. If they are few, the centre is drawn toward the `usual` one."""
        self.weights = np.array(_WEIGHTS)
        joined = self._join(channels)
        count = len(joined)
        self.mean = joined.mean(axis=0)
        if usual is not None:
            self.mean += (usual - self.mean) * (_PRIOR_SHAPES / (_PRIOR_SHAPES + count))
        joined -= self.mean
        axis_count = int(np.clip(count // _SHAPES_PER_AXIS, _LEAST_AXES, _MOST_AXES))
        axes = principal_axes(joined, axis_count)
        coordinates = matmul(joined, axes).astype(float)
        first, second = _find_relatives(joined, channels)
        spreads, turns = eigh(gram(coordinates[first] - coordinates[second]))
        floor = (_FLOOR + _FLOOR_SHAPES / count) * spreads.mean() + _TINY
        gains = 1 / np.sqrt(1 + np.abs(spreads) / floor)
        weighting = turns * gains
        kept = min(round(_KEPT_SHARE * axis_count), FUSED_SIZE - 2)
        strongest = eigh(gram(matmul(coordinates, weighting)))[1][:, ::-1][:, :kept]
        basis, self.mixing = np.linalg.qr(weighting @ strongest)
        self.axes = matmul(axes, basis)
        lift = max(_LEAST_LIFT / count, _USUAL_VARIANCE - np.square(joined).sum() / count)
        self.gains = np.sqrt([min(1, _RESIDUAL_SHAPES / count), lift]) * gains.mean()
        return self

    def transform(self, channels: Channels) -> Array:
        """(n, FUSED_SIZE) unit vectors."""
        coordinates, rest = split_along(self._join(channels) - self.mean, self.axes)
        fused = np.zeros((len(rest), FUSED_SIZE))
        fused[:, 0] = self.gains[0] * rest
        fused[:, 1] = self.gains[1]
        fused[:, 2 : 2 + len(self.mixing)] = matmul(coordinates, self.mixing)
        return unit_rows(fused)

    def _join(self, channels: Channels) -> Array:
        return np.hstack([weight * rows for weight, rows in zip(self.weights, channels, strict=True)], dtype=np.float32)


def _find_relatives(joined: Array, channels: Channels) -> tuple[Array, ...]:
    """Pairs of mutual neighbours. A product of distances lets whichever side is surer of a pair decide."""
    start = channels.pairs.shape[1]
    intrinsic = slice(start, start + channels.relations.shape[1] + channels.spectra.shape[1])
    sides = unit_rows(np.delete(joined, intrinsic, axis=1)), unit_rows(joined[:, intrinsic])
    in_space, in_spectrum = (square_distances(rows, rows) for rows in sides)
    ranks = neighbor_ranks(in_space ** (1 - _INTRINSIC_SHARE) * in_spectrum**_INTRINSIC_SHARE)
    return np.nonzero(np.triu(ranks <= min(_RELATIVES, len(ranks) // _SHAPES_PER_RELATIVE), 1))


class IsometryProjection:
    """F and Shape-DNA in their principal axes, and at their own scale: a distance means the same in any collection.

    Posing and remeshing move them a little, in a few directions. Those are learned from poses, and turned down.
    """

    mean: Array
    axes: Array
    mixing: Array

    def fit(self, channels: Channels) -> Self:
        rows = _intrinsic_rows(channels)
        self.mean = rows.mean(axis=0)
        self.axes = principal_axes(rows - self.mean, ISOMETRY_SIZE - 1)
        coordinates = matmul(rows - self.mean, self.axes).astype(float)
        squares = square_distances(coordinates, coordinates)
        first, second = np.nonzero(np.triu((neighbor_ranks(squares) <= _POSES) & (squares < _SURELY_SAME_BODY), 1))
        spreads, turns = eigh(gram(coordinates[first] - coordinates[second]) / (len(first) + _PRIOR_PAIRS))
        self.mixing = turns / np.sqrt(1 + np.abs(spreads) / _POSE_FLOOR)
        return self

    def transform(self, channels: Channels) -> Array:
        """(n, ISOMETRY_SIZE): the length of what the axes leave out, then the coordinates."""
        coordinates, rest = split_along(_intrinsic_rows(channels) - self.mean, self.axes)
        rows = np.column_stack([rest, matmul(coordinates, self.mixing)])
        return np.pad(rows, ((0, 0), (0, ISOMETRY_SIZE - rows.shape[1])))


def _intrinsic_rows(channels: Channels) -> Array:
    return np.hstack([channels.relations, _SPECTRUM_WEIGHT * channels.spectra], dtype=np.float32)


def default_square_distances(records: Array, others: Array) -> Array:
    """(n, m) between records of `model.DESCRIPTORS`, from 0 to 4.

    Intrinsic shape is a poor guide to kind, but where it nearly agrees it is sure: the two are one body, in whatever
    pose. There it decides alone, since a similar body in the same pose would look more alike. Elsewhere it is ignored.
    """
    fused = square_distances(records["fused"], others["fused"])
    intrinsic = square_distances(records["isometry"], others["isometry"])
    intrinsic += _OPEN_PENALTY * (np.square(records["openness"])[:, None] + np.square(others["openness"]))
    trust = 1 / (1 + (intrinsic / _SAME_BODY) ** _GATE_POWER)
    return (trust * (_ISOMETRY_GAIN * intrinsic + _POSE_WEIGHT * fused) + (1 - trust) * fused).astype(float)
