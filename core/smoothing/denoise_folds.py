"""Finding triangles that lie folded over their neighbours, as opposed to the knife edges of a shape."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by, unit_rows
from ..geometry.surface import Surface
from .creases import label_chains
from .denoise_features import Graph
from .folds import unfold
from .moves import row_products

_FOLDED = -0.5  # The cosine of the least turn at the rim of a fold.
_DOUBLED = -0.94  # The same on a clean mesh, whose steep turns may be meant.
_LARGEST_FLAP = 8  # Triangles. Its island must have ten times as many, and ten times the area.


def find_flaps(surface: Surface, graph: Graph, shifts: Array, cosine: float) -> Array:
    """(M,) the triangles of small patches that turn back on the surface all along their rim, after the move."""
    _, areas, normals = measure_triangles(surface.points + shifts, graph.triangles)
    gentle = np.column_stack([row_products(normals, normals.take(k, axis=0)) > cosine for k in graph.neighbors.T])
    if gentle.all():
        return np.zeros(len(areas), bool)
    patches = label_chains(np.column_stack([np.nonzero(gentle)[0], graph.neighbors[gentle]]), len(areas))
    counts, sizes = np.bincount(patches), np.bincount(patches, areas)
    flaps, hosts = patches[np.nonzero(~gentle)[0]], patches[graph.neighbors[~gentle]]
    small = (counts[flaps] <= _LARGEST_FLAP) & (counts[hosts] > 10 * counts[flaps]) & (sizes[hosts] > 10 * sizes[flaps])
    return np.isin(patches, flaps[small])


def mend_folds(surface: Surface, graph: Graph, shifts: Array, free: Array) -> Array:
    """`shifts`, with the `free` (N,) corners of folded triangles slid along the surface until those face forward."""
    corners = np.zeros(len(shifts), bool)
    corners[graph.triangles[find_flaps(surface, graph, shifts, _FOLDED if shifts.any() else _DOUBLED)]] = True
    corners &= free & (graph.inner > 0)
    if not corners.any():
        return shifts
    _, areas, normals = measure_triangles(surface.points + shifts, graph.triangles)
    outward = unit_rows(sum_by(graph.triangles, normals * areas[:, None], len(shifts)))
    return unfold(surface, shifts, outward, corners, corners)
