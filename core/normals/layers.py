"""Whether a cloud is a thin wall that was scanned from both sides, which the network takes for one noisy sheet."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..vectors import row_products

_PROBES, _NEIGHBORS = 200, 96
_REFITS = 3
_LEAF_SIZE = 256  # Building the tree costs more than the few queries do.
_LEAST_SEPARATION = 0.75  # What evenly spread noise would give. Sensors give up to 0.72.
_LEAST_GAP = 0.35  # In k-NN radii: about two thirds of a spacing. Closer layers are more often two passes.


class _Layers(NamedTuple):
    """Medians of two parallel quadrics, fitted to the neighbourhoods of a few points."""

    separation: float
    """The share of one quadric's residual variance that two remove: 0.64 of Gaussian noise, and 0.75 of uniform."""
    gap: float
    noise: float
    """The RMS distance of the points from their own layer."""


def thin_wall_noise(points: Array, radius: float) -> float | None:
    """The noise within each layer, if most of (m, 3) points with this k-NN `radius` lie in two distinct ones."""
    if len(points) <= _NEIGHBORS:
        return None
    layers = _fit_layers(points)
    return layers.noise if layers.separation > _LEAST_SEPARATION and layers.gap > _LEAST_GAP * radius else None


def _fit_layers(points: Array) -> _Layers:
    tree = KDTree(points, _LEAF_SIZE, balanced_tree=False, compact_nodes=False)
    centers = points[:: len(points) // _PROBES + 1]
    offsets = tree.data[tree.query(centers, _NEIGHBORS)[1]]
    offsets -= offsets.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1]
    heights, u, v = (offsets @ axes).transpose(2, 0, 1)
    basis = np.linalg.qr(np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=2))[0]

    def residuals(values: Array) -> Array:
        return values - np.einsum("pkc,pc->pk", basis, np.einsum("pkc,pk->pc", basis, values))

    single = residuals(heights)
    levels = single
    for _ in range(_REFITS):
        sides = np.sign(levels)
        steps = residuals(sides)
        half_gaps = row_products(single, steps) / (row_products(steps, steps) + 1e-30)
        double = single - half_gaps[:, None] * steps
        levels = double + half_gaps[:, None] * sides
    separations = 1 - double.var(axis=1) / (single.var(axis=1) + 1e-60)
    return _Layers(*np.median([separations, 2 * half_gaps, double.std(axis=1)], axis=1).tolist())
