"""A part for each island."""

import numpy as np

from ..geometry.graph import by_size, components
from ..geometry.surface import Surface
from ..segmentation.results import Segmented


def label_islands(surface: Surface) -> Segmented:
    """The connected piece of each face, or of each point of a cloud.

    Faces are joined by their edges, also where those are split along seams, but not by a single vertex.
    """
    if surface.is_cloud:
        labels = by_size(surface.islands, np.ones(len(surface.points)))
        return Segmented(surface.to_vertices(labels), surface.island_count)
    triangles = np.arange(len(surface.triangles), dtype=np.int32).repeat(3)
    on_edges = np.empty(len(surface.edges), np.int32)
    on_edges[surface.triangle_edges.ravel()] = triangles
    islands = components(np.column_stack([triangles, on_edges[surface.triangle_edges.ravel()]]), len(surface.triangles))
    return Segmented(surface.to_faces(by_size(islands, surface.areas)), int(islands.max()) + 1)
