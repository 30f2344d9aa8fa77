"""Values on the corners of faces, such as UVs: where they jump, and what they are after their vertices slide."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..geometry.walking import interpolate, walk

SAME_VALUE = 1e-5  # Well under a texel, and over the rounding of a text file.


class CornerField:
    """The caller's (m, 3, c) values, on the corners of the surface's triangles."""

    def __init__(self, surface: Surface, values: ArrayLike) -> None:
        given = np.asarray(values, np.float64)
        if given.ndim != 3 or given.shape[:2] != surface.faces.shape:
            raise InputError(f"uvs must have shape ({len(surface.faces)}, 3, columns), not {given.shape}")
        self._surface, self._shape = surface, given.shape
        self._values = given.reshape(surface.faces.size, -1)
        points = surface.vertex_map[surface.faces]
        matches = points[surface.triangle_sources][:, None] == surface.triangles[:, :, None]
        self._corners = 3 * surface.triangle_sources[:, None] + matches.argmax(axis=2)
        """(M, 3) the caller's corner at each of the triangles'."""
        self._is_sound = matches.any(axis=2).all(axis=1)  # Not so where an edge was flipped to mend a face.

    def at(self, triangles: Array, corners: Array) -> Array:
        """(k, c) at these `corners`, from 0 to 2, of the surface's `triangles`."""
        return self._values[self._corners[triangles, corners]]

    def seams(self) -> Array:
        """(E,) whether the values differ across each edge."""
        surface = self._surface
        triangles, k = np.nonzero(surface.twins >= 0)
        others, j = np.divmod(surface.twins[triangles, k], 3)
        here = self._values.take(self._corners[triangles, (k + 1) % 3], axis=0)
        there = self._values.take(self._corners[others, (j + 2) % 3], axis=0)
        is_seam = np.zeros(len(surface.edges), bool)
        is_seam[surface.triangle_edges[triangles, k][(np.abs(here - there) > SAME_VALUE).any(axis=1)]] = True
        is_seam[surface.triangle_edges[~self._is_sound]] = True
        return is_seam

    def resampled(self, displacements: Array, twins: Array) -> Array:
        """Each corner's value where its point has gone, read on its own side of the edges that `twins` cut."""
        surface = self._surface
        triangles, k = np.nonzero(displacements.any(axis=1)[surface.triangles] & self._is_sound[:, None])
        targets = (surface.points + displacements).take(surface.triangles[triangles, k], axis=0)
        found, weights = walk(surface.points, surface.triangles, twins, triangles, targets)
        values = self._values.copy()
        corners = self._corners[triangles, k]
        values[corners] = interpolate(self._values, self._corners.take(found, axis=0), weights)
        self._rejoin(values, corners, surface.triangles[triangles, k])
        return values.reshape(self._shape)

    def _rejoin(self, values: Array, corners: Array, points: Array) -> None:
        """Walks from different triangles may end a little apart. Corners that shared a value must still do so."""
        before = self._values[corners]
        order = np.lexsort((*before.T, points))
        is_first = np.ones(len(order), bool)
        is_first[1:] = (np.diff(points[order]) != 0) | (np.abs(np.diff(before[order], axis=0)) > SAME_VALUE).any(axis=1)
        values[corners[order]] = values[corners[order[is_first]]][np.cumsum(is_first) - 1]
