"""The discs that stand for a cloud's points in the viewport."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from .attributes import read_attribute

MOST_DRAWN = 500_000
"""Larger clouds are drawn by a random sample of this size, so that the viewport stays quick."""
_GREY = 0.6
_BITS, _STEPS, _RUN = 16, 8, 64


class Discs(NamedTuple):
    """In the object's space: `centers`, `normals` (zero if there are none) and linear `colors` (n, 3); `radii` (n,)."""

    centers: Array
    normals: Array
    colors: Array
    radii: Array


def read_discs(data: Any, normal: str | None, color: str | None, size: float = 1.0, most: int = MOST_DRAWN) -> Discs:
    """Discs that cover the surface when `size` is 1. They are never smaller than a Point Cloud's own spheres."""
    centers = read_attribute(data, "position")
    count = len(centers)
    kept = np.random.default_rng(0).choice(count, most, replace=False) if count > most else np.arange(count)
    kept = kept[np.isfinite(centers[kept]).all(axis=1)]
    centers = centers[kept]

    def read(name: str | None, default: float) -> Array:
        if name and name in data.attributes:
            return read_attribute(data, name)[kept, :3]
        return np.full(centers.shape, default, np.float32)

    radii = size * _covering_radii(centers)
    if hasattr(data, "points"):
        spheres = read_attribute(data, "radius")[kept] if "radius" in data.attributes else 0.01
        radii = np.maximum(radii, 1.1 * spheres)
    return Discs(centers, read(normal, 0), read(color, _GREY), radii)


def _z_order(points: Array) -> Array:
    """An order in which neighbours are mostly near in space. Far strays do not coarsen it."""
    low, high = np.quantile(points[:: len(points) // 4096 + 1], [0.001, 0.999], axis=0)
    cells = (((points - low) / ((high - low).max() or 1)).clip(0, 1) * (2**_BITS - 1)).astype(np.int64)
    bits = np.arange(_BITS, dtype=np.int64)
    spread = (np.arange(2**_BITS)[:, None] >> bits & 1) @ (1 << 3 * bits)
    return np.argsort(spread[cells[:, 0]] | spread[cells[:, 1]] << 1 | spread[cells[:, 2]] << 2)


def _covering_radii(points: Array) -> Array:
    """A little over the local spacing, judged by how far a few steps lead along the Z-order curve."""
    radii = np.zeros(len(points), np.float32)
    if len(points) > _STEPS:
        order = _z_order(points)
        ordered = points[order]
        strides = np.linalg.norm(ordered[_STEPS:] - ordered[:-_STEPS], axis=1)
        runs = np.median(np.pad(strides, (0, _STEPS + -len(points) % _RUN), "reflect").reshape(-1, _RUN), axis=1)
        radii[order] = 0.35 * np.minimum(runs, 2 * np.median(runs)).repeat(_RUN)[: len(points)]
    return radii
