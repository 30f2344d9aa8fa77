"""Linear maps learned from a collection without labels."""

from typing import Self

import numpy as np

from ..arrays import Array
from ..linalg.dense import matmul
from ..vectors import unit_rows

FUSED_SIZE = 66
_WEIGHTS = (1.0, 0.65, 1.75)
_COMPONENTS = 128
_NEIGHBORS = 7
_PRIOR = 3
_SPECTRAL_SHARE = 0.3
_USUAL_VARIANCE = 0.75
"""Of the joined descriptors in a mixed collection."""


def square_distances(rows: Array, others: Array) -> Array:
    """(n, m) between the rows of (n, d) and (m, d)."""
    lengths = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.maximum(lengths - 2 * matmul(rows, others.T), 0)


def neighbor_ranks(distances: Array) -> Array:
    """(n, n) how far down each other's lists two shapes are, whichever is farther: 1 if each is the other's nearest."""
    order = np.argsort(distances - np.eye(len(distances), dtype=distances.dtype), axis=1)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(len(order))[None], axis=1)
    return np.maximum(ranks, ranks.T)


def principal_axes(centred: Array, count: int) -> Array:
    """(d, at most `count`) orthonormal directions of greatest spread in (n, d) rows, the greatest first."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred, min(count, *centred.shape), n_oversamples=32, n_iter=2, random_state=0)[2].T


class Fusion:
    """Joins point pairs, F and Shape-DNA into the default descriptor.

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

    def fit(self, spatial: Array, relations: Array, spectra: Array, usual: Array | None = None) -> Self:
        """Learn from the three descriptors of n different shapes, each (n, its size).

        `usual` is the `mean` of a wider collection. The centre is drawn toward it, if these shapes are few.
        """
        joined = _join(spatial, relations, spectra)
        count = len(joined)
        self.mean = joined.mean(axis=0)
        if usual is not None:
            self.mean += (usual - self.mean) * (_PRIOR / (_PRIOR + count))
        joined -= self.mean
        axes = principal_axes(joined, _COMPONENTS)
        coordinates = matmul(joined, axes).astype(float)
        first, second = _find_relatives(*np.split(joined, [spatial.shape[1]], axis=1))
        differences = coordinates[first] - coordinates[second]
        spreads, turns = np.linalg.eigh(differences.T @ differences)
        floor = (0.2 + 100 / count) * spreads.sum() / len(spreads) + 1e-9
        gains = (1 + np.abs(spreads) / floor) ** -0.5
        weighting = turns * gains
        weighted = coordinates @ weighting
        strongest = np.linalg.eigh(weighted.T @ weighted)[1][:, ::-1][:, : FUSED_SIZE - 2]
        basis, self.mixing = np.linalg.qr(weighting @ strongest)
        self.axes = axes @ basis
        lift = max(1.4 / count, _USUAL_VARIANCE - np.square(joined).sum() / count)
        self.gains = np.sqrt([min(1, 10 / count), lift]) * gains.mean()
        return self

    def transform(self, spatial: Array, relations: Array, spectra: Array) -> Array:
        """(n, FUSED_SIZE) unit vectors."""
        joined = _join(spatial, relations, spectra) - self.mean
        coordinates = matmul(joined, self.axes)
        fused = np.zeros((len(joined), FUSED_SIZE))
        fused[:, 0] = self.gains[0] * np.linalg.norm(joined - matmul(coordinates, self.axes.T), axis=1)
        fused[:, 1] = self.gains[1]
        fused[:, 2 : 2 + len(self.mixing)] = coordinates @ self.mixing
        return unit_rows(fused)


def _join(*parts: Array) -> Array:
    return np.hstack([weight * part for weight, part in zip(_WEIGHTS, parts, strict=True)], dtype=np.float32)


def _find_relatives(spatial: Array, spectral: Array) -> tuple[Array, ...]:
    """Pairs of mutual neighbours. A product of distances lets whichever view is surer of a pair decide."""
    in_space, in_spectrum = (square_distances(rows, rows) for rows in (unit_rows(spatial), unit_rows(spectral)))
    ranks = neighbor_ranks(in_space ** (1 - _SPECTRAL_SHARE) * in_spectrum**_SPECTRAL_SHARE)
    return np.nonzero(np.triu(ranks <= min(_NEIGHBORS, len(ranks) // 20), 1))
