"""The discs that stand for a cloud's points in the viewport."""

from typing import NamedTuple

import numpy as np
from bpy.types import PointCloud

from ...core.arrays import Array
from ...core.drawing.colors import to_linear
from ...core.vectors import row_lengths
from .attributes import read_attribute
from .blender import Geometry
from .display import Shown, shown_colors

MOST_DRAWN = 500_000
"""Larger clouds are drawn by a random sample of this size, so that the viewport stays quick."""
_GREY = 0.6
_BLENDERS_RADIUS = 0.01
_OVER_SPHERES = 1.1
_BITS = 16
_QUANTILE_SAMPLE = 4096
_STRAYS = 0.001
_STEPS = 8
_RUN = 64
"""Points along the curve that share one radius."""
_RADIUS_PER_STRIDE = 0.35
"""On a surface, a stride of `_STEPS` points spans about the square root of that many spacings."""


class Discs(NamedTuple):
    """In the object's space: `centers`, `normals` (zero if there are none) and linear `colors` (n, 3); `radii` (n,)."""

    centers: Array
    normals: Array
    colors: Array
    radii: Array


def read_discs(
    data: Geometry, normal: str | None, color: str | Shown | None, size: float = 1.0, most: int = MOST_DRAWN
) -> Discs:
    """Discs that cover the surface when `size` is 1. They are never smaller than a Point Cloud's own spheres.

    `color` is a colour attribute, or the result that is shown.
    """
    centers = read_attribute(data, "position")
    count = len(centers)
    kept = np.random.default_rng(0).choice(count, most, replace=False) if count > most else np.arange(count)
    kept = kept[np.isfinite(centers[kept]).all(axis=1)]
    centers = centers[kept]

    def read(name: str | None, default: float) -> Array:
        if name and name in data.attributes:
            return read_attribute(data, name)[kept]
        return np.full(centers.shape, default, np.float32)

    if isinstance(color, Shown):
        colors = to_linear(shown_colors(read(color.attribute, 0), color))
    else:
        colors = read(color, _GREY)[:, :3]
    radii = size * _covering_radii(centers)
    if isinstance(data, PointCloud):
        spheres = read_attribute(data, "radius")[kept] if "radius" in data.attributes else _BLENDERS_RADIUS
        radii = np.maximum(radii, _OVER_SPHERES * spheres)
    return Discs(centers, read(normal, 0), colors, radii)


def _z_order(points: Array) -> Array:
    """An order in which neighbours are mostly near in space. Far strays do not coarsen it."""
    low, high = np.quantile(points[:: len(points) // _QUANTILE_SAMPLE + 1], [_STRAYS, 1 - _STRAYS], axis=0)
    extent = (high - low).max() or 1
    cells = (((points - low) / extent).clip(0, 1) * (2**_BITS - 1)).astype(np.int64)
    bits = np.arange(_BITS, dtype=np.int64)
    interleaved = (np.arange(2**_BITS)[:, None] >> bits & 1) @ (1 << 3 * bits)
    return np.argsort(interleaved[cells[:, 0]] | interleaved[cells[:, 1]] << 1 | interleaved[cells[:, 2]] << 2)


def _covering_radii(points: Array) -> Array:
    """A little over the local spacing, judged by how far a few steps lead along the Z-order curve."""
    radii = np.zeros(len(points), np.float32)
    if len(points) > _STEPS:
        order = _z_order(points)
        ordered = points[order]
        strides = row_lengths(ordered[_STEPS:] - ordered[:-_STEPS])
        padded = np.pad(strides, (0, _STEPS + -len(points) % _RUN), "reflect")
        runs = np.median(padded.reshape(-1, _RUN), axis=1)
        capped = np.minimum(runs, 2 * np.median(runs))
        radii[order] = _RADIUS_PER_STRIDE * capped.repeat(_RUN)[: len(points)]
    return radii
