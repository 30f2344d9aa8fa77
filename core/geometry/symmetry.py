"""Which vertex is the mirror image of which."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ..arrays import Array
from ..cache import content_key
from ..errors import InputError
from ..vectors import row_lengths, unit_rows
from .mirror_maps import MirrorMaps
from .surface import Surface

_EXACT = 0.01
"""Points this near to each other's image, as a share of their edges' length, were meant to be mirrored."""


def find_mirror_maps(surface: Surface, reflections: ArrayLike) -> MirrorMaps:
    """The mirror image of each vertex under each of the (k, 3, 3) `reflections`, whose planes pass through the origin.

    `np.diag([-1, 1, 1])` is the reflection in x = 0. Welded vertices have the same image.
    """
    matrices = np.asarray(reflections, np.float64)
    if matrices.shape[1:] != (3, 3) or not len(matrices) or not np.allclose(matrices @ matrices, np.eye(3), atol=1e-4):
        raise InputError("reflections must have shape (k, 3, 3), and each must be its own inverse")
    nearest, is_exact = [], []
    for matrix in matrices:
        images, exact = mirror_points(surface, matrix)
        nearest.append(surface.to_vertices(np.where(images < 0, -1, surface.point_sources[images]), fill=-1))
        is_exact.append(surface.to_vertices(exact))
    return MirrorMaps(np.array(nearest), np.array(is_exact))


def mirror_points(surface: Surface, reflection: Array) -> tuple[Array, Array]:
    """(N,) the point within an edge's length of each point's image, or -1; and whether the two are an exact pair."""
    return surface.remember(("mirror points", content_key(reflection)), lambda: _match(surface, reflection))


def _match(surface: Surface, reflection: Array) -> tuple[Array, Array]:
    points = surface.vertices[surface.point_sources]
    spacing = _mean_edge_lengths(surface) * surface.scale
    # The normals only tell apart points in one place, as on the two sides of a sheet. A cloud's face either way.
    normals = np.zeros_like(points) if surface.is_cloud else surface.normals
    nudges = _EXACT * spacing.min()
    tree = cKDTree(points + nudges * normals, balanced_tree=False, compact_nodes=False)
    reflected = points @ reflection.T
    # Unbounded, the search for an image that is far from the surface would visit most of the tree.
    reach = spacing.max() + 2 * nudges
    images = tree.query(reflected + nudges * unit_rows(normals @ reflection), distance_upper_bound=reach)[1]
    images = np.minimum(images, len(points) - 1)
    gaps = row_lengths(points[images] - reflected)
    is_mutual = images[images] == np.arange(len(points))
    is_exact = is_mutual & (gaps <= _EXACT * np.minimum(spacing, spacing[images]))
    return np.where(gaps <= spacing, images, -1), is_exact


def _mean_edge_lengths(surface: Surface) -> Array:
    ends, count = surface.edges.ravel(), len(surface.points)
    lengths = row_lengths(surface.points[surface.edges[:, 0]] - surface.points[surface.edges[:, 1]])
    return np.bincount(ends, lengths.repeat(2), count) / np.bincount(ends, minlength=count)
