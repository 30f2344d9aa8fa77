"""Making a move symmetric."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, as_indices, as_points
from ..errors import InputError
from ..geometry.surface import Surface
from .backstop import report_move
from .results import Moved


class Symmetry:
    """The points that mirror each other, from the arguments of `symmetrize_move`. Without those, there are none."""

    def __init__(self, surface: Surface, reflections: ArrayLike | None, pairs: ArrayLike | None) -> None:
        count = len(surface.vertices)
        self._matrices = np.empty((0, 3, 3)) if reflections is None else np.asarray(reflections, np.float64)
        partners = np.empty((0, count), int) if pairs is None else as_indices(np.add(pairs, 1), count + 1, "pairs") - 1
        if self._matrices.shape[1:] != (3, 3) or partners.shape != (len(self._matrices), count):
            raise InputError(f"reflections and pairs must have the shapes (k, 3, 3) and (k, {count})")
        partners = partners[:, surface.point_sources]
        self.images = np.where(partners < 0, -1, surface.vertex_map[partners])
        """(k, N) each point's image, or -1."""

    def mean(self, displacements: Array) -> Array:
        """(N, 3) the mean of each displacement and its image's, reflected."""
        for matrix, images in zip(self._matrices, self.images, strict=True):
            means = (displacements + displacements[images] @ matrix.T) / 2
            displacements = np.where(images[:, None] < 0, displacements, means)
        return displacements


def symmetrize_move(
    surface: Surface, moved: ArrayLike, reflections: ArrayLike, pairs: ArrayLike, *, rebuilds: bool = False
) -> Moved:
    """The move to the (n, 3) positions `moved`, with each vertex going the mean of its own way and its image's.

    `pairs` (k, n) come from `MirrorMaps.pairs` for the (k, 3, 3) `reflections`. A vertex in a plane stays in it. Even
    a symmetric shape needs this, since its triangles and the order of its vertices are rarely symmetric.
    """
    targets, symmetry = as_points(moved), Symmetry(surface, reflections, pairs)
    if len(targets) != len(surface.vertices):
        raise InputError(f"moved must have the shape ({len(surface.vertices)}, 3)")
    displacements = symmetry.mean((targets - surface.vertices)[surface.point_sources] / surface.scale)
    return report_move(surface, displacements, "the two sides cancel", rebuilds=rebuilds)
