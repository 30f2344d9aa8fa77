"""Lone spikes: the outliers of a scan that was meshed. To the filter they would be thin parts, and so shape."""

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import kernel
from .explicit import Neighbors
from .modelling import find_modelling

_TALL = 2.0  # A spike's shortest edge is this many times the longest edge around its foot.
_MOST_SPOKES = 9  # With more, long edges are the fan that closes a hole or a pole.


def level_spikes(surface: Surface, free: Array) -> tuple[Array, Array]:
    """The `free` points that are spikes, and the displacements (k, 3) that take them to their neighbours' mean."""
    tips = surface.remember("spikes", lambda: _find_spikes(surface))
    tips = tips[free[tips]]
    if not len(tips):
        return tips, np.empty((0, 3))
    return tips, Neighbors.uniform(surface).means(tips) @ surface.points - surface.points[tips]


def _find_spikes(surface: Surface) -> Array:
    """Only an irregular surface has any: on another, a spike was modelled."""
    irregular = find_modelling(surface).irregular
    if surface.is_cloud or not irregular.any():
        return np.empty(0, int)
    valences = np.bincount(surface.triangles.ravel())
    spokes, rims = np.full(len(irregular), np.inf), np.zeros(len(irregular))
    _measure_fans(surface.triangles, surface.halfedge_lengths, spokes, rims)
    return np.flatnonzero(irregular & (spokes > _TALL * rims) & (valences <= _MOST_SPOKES))


@kernel
def _measure_fans(triangles: Array, lengths: Array, spokes: Array, rims: Array) -> None:
    """The shortest edge at each point, and the longest opposite to it."""
    for t in range(len(triangles)):
        for k in range(3):
            point = np.uint32(triangles[t, k])
            spokes[point] = min(spokes[point], min(lengths[t, (k + 1) % 3], lengths[t, (k + 2) % 3]))
            rims[point] = max(rims[point], lengths[t, k])
