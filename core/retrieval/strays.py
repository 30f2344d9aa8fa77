"""A shape without the stray vertices and specks that lie far from it, which would otherwise set its centre and size."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..vectors import row_lengths

_FAR = 30
"""In median radii. A shape with even sampling ends within about five."""
_NEGLIGIBLE_SHARE = 0.01
"""Of the area, or of a cloud's points. More than this that lies far away is a part of the shape."""
_SPIKE_LENGTH = 1000
"""In median radii. Pins and aerials are modelled as single cones, but none is this slender."""
_NEEDLE_AREA = 0.01
"""Of a triangle, over the square of its longest edge. A ground plane's corners are far too, but make no needles."""
_MEDIAN_SAMPLES = 20_000


def without_strays(surface: Surface) -> Surface:
    """The surface itself, or a new one in the same units if anything lay far outside it."""
    return surface.remember("without strays", lambda: _trim(surface)) or surface


def _trim(surface: Surface) -> Surface | None:
    radii = _relative_radii(surface.points, np.ones(len(surface.points)))
    if radii.max() <= _FAR:
        return None
    vertices = surface.vertices[surface.point_sources]
    if surface.is_cloud:
        near = radii <= _FAR
        if np.mean(~near) >= _NEGLIGIBLE_SHARE:
            return None
        return Surface(vertices[near], normals=surface.oriented_normals[near])
    kept = ~_find_spikes(surface, radii)
    if not kept.any():
        return None
    kept &= ~_find_specks(surface, surface.areas * kept)
    return None if kept.all() else Surface(vertices, surface.triangles[kept])


def _find_spikes(surface: Surface, radii: Array) -> Array:
    """(M,) the triangles around each very far vertex whose one-ring is all needles."""
    is_needle = surface.areas < _NEEDLE_AREA * surface.halfedge_lengths.max(axis=1) ** 2
    is_stray = radii > _SPIKE_LENGTH
    is_stray[surface.triangles[~is_needle]] = False
    return is_stray[surface.triangles].any(axis=1)


def _find_specks(surface: Surface, areas: Array) -> Array:
    """(M,) the triangles that lie far from most of the area, if together they have next to none."""
    masses = sum_by(surface.triangles, areas, len(surface.points))
    is_far = (_relative_radii(surface.points, masses) > _FAR)[surface.triangles].all(axis=1)
    return is_far & (areas[is_far].sum() < _NEGLIGIBLE_SHARE * areas.sum())


def _relative_radii(points: Array, weights: Array) -> Array:
    """(n,) distances from the weighted median of the points, over the weighted median of those distances."""
    shares = np.cumsum(weights)
    count = min(len(points), _MEDIAN_SAMPLES)
    drawn = np.searchsorted(shares, (np.arange(count) + 0.5) * shares[-1] / count)
    radii = row_lengths(points - np.median(points[drawn], axis=0))
    typical = np.median(radii[drawn])
    return radii / typical if typical > 0 else np.zeros(len(points))
