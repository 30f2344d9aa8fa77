"""Finding triangles that lie folded over their neighbours, as opposed to the knife edges of a shape."""

import numpy as np

from ..arrays import Array
from ..geometry.graph import components
from ..geometry.measures import measure_triangles
from ..geometry.surface import Surface
from ..smoothing.displacements import point_area_vectors
from ..smoothing.unfolding import unfold
from ..vectors import row_products, unit_rows
from .halfedge_features import DualGraph

_FOLDED = -0.5  # The cosine of the least dihedral angle at the rim of a fold.
_LARGEST_FLAP = 8  # Triangles.
_HOST_RATIO = 10  # The patch that a flap lies on has this many times its triangles, and its area.


def find_flaps(surface: Surface, graph: DualGraph, displacements: Array) -> Array:
    """(M,) the triangles of small patches that turn back on the surface all along their rim, after the move."""
    _, areas, normals = measure_triangles(surface.points + displacements, graph.triangles)
    gentle = np.column_stack([row_products(normals, normals.take(k, axis=0)) > _FOLDED for k in graph.neighbors.T])
    if gentle.all():
        return np.zeros(len(areas), bool)
    patches = components(np.column_stack([np.nonzero(gentle)[0], graph.neighbors[gentle]]), len(areas))
    counts, sizes = np.bincount(patches), np.bincount(patches, areas)
    flaps, hosts = patches[np.nonzero(~gentle)[0]], patches[graph.neighbors[~gentle]]
    small = counts[flaps] <= _LARGEST_FLAP
    small &= (counts[hosts] > _HOST_RATIO * counts[flaps]) & (sizes[hosts] > _HOST_RATIO * sizes[flaps])
    return np.isin(patches, flaps[small])


def mend_folds(surface: Surface, graph: DualGraph, displacements: Array) -> Array:
    """`displacements`, with the corners of folded triangles slid until those face forward.

    Only points that lost noise slide. Where there was none, what looks like a fold was modelled.
    """
    sliding = displacements.any(axis=1) & (graph.interior > 0)
    if sliding.any():
        corners = graph.triangles[find_flaps(surface, graph, displacements)]
        sliding &= np.bincount(corners.ravel(), minlength=len(sliding)) > 0
    if not sliding.any():
        return displacements
    # A point's summed area vector does not depend on where it lies itself, so a fold does not mislead it.
    return unfold(surface, displacements, unit_rows(point_area_vectors(surface, displacements)), sliding, sliding)
