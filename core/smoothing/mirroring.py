"""Making a move symmetric."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import as_indices, as_points
from ..errors import InputError
from ..geometry.surface import Surface
from .backstop import report_move
from .results import Moved


def symmetrize_move(
    surface: Surface, moved: ArrayLike, reflections: ArrayLike, pairs: ArrayLike, *, rebuilds: bool = False
) -> Moved:
    """The move to the (n, 3) positions `moved`, with each vertex going the mean of its own way and its image's.

    `pairs` (k, n) come from `MirrorMaps.pairs` for the (k, 3, 3) `reflections`. A vertex in a plane stays in it. Even
    a symmetric shape needs this, since its triangles and the order of its vertices are rarely symmetric.
    """
    targets, matrices, count = as_points(moved), np.asarray(reflections, np.float64), len(surface.vertices)
    partners = as_indices(np.add(pairs, 1), count + 1, "pairs") - 1
    if len(targets) != count or matrices.shape[1:] != (3, 3) or partners.shape != (len(matrices), count):
        raise InputError(f"moved, reflections and pairs must have the shapes ({count}, 3), (k, 3, 3) and (k, {count})")
    displacements = (targets - surface.vertices)[surface.point_sources] / surface.scale
    for matrix, images in zip(matrices, partners[:, surface.point_sources], strict=True):
        paired = np.flatnonzero(images >= 0)
        reflected = displacements[surface.vertex_map[images[paired]]] @ matrix.T
        displacements[paired] = (displacements[paired] + reflected) / 2
    return report_move(surface, displacements, "the two sides cancel", rebuilds=rebuilds)
