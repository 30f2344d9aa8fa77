"""Finding triangles that lie folded over their neighbours, as opposed to the knife edges of a shape."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles
from ..geometry.surface import Surface
from ..smoothing.creases import label_chains
from ..vectors import row_products, unit_rows
from .halfedge_features import Graph

_FOLDED = -0.5  # The cosine of the least turn at the rim of a fold.
_DOUBLED = -0.94  # The same on a clean mesh, whose steep turns may be meant.
_ROUNDS = 24
_LARGEST_FLAP = 8  # Triangles. Its island must have ten times as many, and ten times the area.


def find_flaps(surface: Surface, graph: Graph, displacements: Array, cosine: float) -> Array:
    """(M,) the triangles of small patches that turn back on the surface all along their rim, after the move."""
    _, areas, normals = measure_triangles(surface.points + displacements, graph.triangles)
    gentle = np.column_stack([row_products(normals, normals.take(k, axis=0)) > cosine for k in graph.neighbors.T])
    if gentle.all():
        return np.zeros(len(areas), bool)
    patches = label_chains(np.column_stack([np.nonzero(gentle)[0], graph.neighbors[gentle]]), len(areas))
    counts, sizes = np.bincount(patches), np.bincount(patches, areas)
    flaps, hosts = patches[np.nonzero(~gentle)[0]], patches[graph.neighbors[~gentle]]
    small = (counts[flaps] <= _LARGEST_FLAP) & (counts[hosts] > 10 * counts[flaps]) & (sizes[hosts] > 10 * sizes[flaps])
    return np.isin(patches, flaps[small])


def mend_folds(surface: Surface, graph: Graph, displacements: Array, free: Array) -> Array:
    """`displacements`, with the `free` (N,) corners of folded triangles slid until those face forward."""
    corners = np.zeros(len(displacements), bool)
    corners[
        graph.triangles[find_flaps(surface, graph, displacements, _FOLDED if displacements.any() else _DOUBLED)]
    ] = True
    corners &= free & (graph.inner > 0)
    if not corners.any():
        return displacements
    members, triangles = np.unique(graph.triangles[corners[graph.triangles].any(axis=1)], return_inverse=True)
    triangles = triangles.reshape(-1, 3).astype(np.int32)
    around = Graph.of(triangles, np.full_like(triangles, -1), len(members))
    displacements[members] += _slides(around, surface.points[members] + displacements[members], corners[members])
    return displacements


def _slides(graph: Graph, points: Array, free: Array) -> Array:
    """Steps toward the neighbours' mean. A point's summed area vector does not depend on where it lies itself."""
    slides = np.zeros_like(points)
    for _ in range(_ROUNDS):
        _, areas, normals = measure_triangles(points + slides, graph.triangles)
        outward = unit_rows(graph.on_points(normals * areas[:, None])) * free[:, None]
        backward = row_products(normals, unit_rows(graph.on_triangles(outward))) < 0.3
        moving = np.intersect1d(graph.triangles[backward], np.flatnonzero(free))
        if not len(moving):
            break
        pulls, across = graph.umbrellas(points + slides)[moving], outward[moving]
        slides[moving] += 0.6 * (pulls - across * row_products(across, pulls)[:, None])
    return slides
