"""Separate pieces: which are specks, and which belong together when there are more of them than parts."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from ..arrays import Array
from ..geometry.graph import Graph, best_of_each, contract
from .clustering import cluster
from .patches import Patches
from .splitting import Criterion, Splitter

SPECK = 0.005
"""An island with less than this share of the largest one's area is a speck, and joins the part nearest to it."""
_MOST_NODES = 2000


def nearest_hosts(patches: Patches, islands: Array, solid: Array) -> Array:
    """(n,) each patch's index among the `solid` ones. For a speck, that of the one nearest to its largest patch."""
    hosts = np.cumsum(solid, dtype=np.int32) - 1
    if len(specks := np.flatnonzero(~solid)):
        leaders = specks[best_of_each(islands[specks], patches.areas[specks])]
        nearest = np.zeros(islands.max() + 1, np.int32)
        nearest[islands[leaders]] = KDTree(patches.centers[solid], balanced_tree=False).query(patches.centers[leaders])[
            1
        ]
        hosts[specks] = nearest[islands[specks]]
    return hosts


def contact_graph(patches: Patches, islands: Array) -> Graph:
    """A connected graph of the islands, whose edges weigh more the more of their surfaces lie close together."""
    # Four far corners make the triangulation possible for any number of centres, also on a plane or a line.
    reach = 10 * (np.ptp(patches.centers, axis=0).max() + 1)
    corners = patches.centers.mean(axis=0) + reach * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    cells = Delaunay(np.vstack([patches.centers, corners]), qhull_options="QJ").simplices
    pairs = cells[:, [0, 1, 0, 2, 0, 3, 1, 2, 1, 3, 2, 3]].reshape(-1, 2).astype(np.int32)
    pairs = contract(pairs.compress(pairs.max(axis=1) < len(patches), axis=0), np.arange(len(patches)))[0]
    sizes = np.sqrt(patches.areas[pairs]).mean(axis=1)
    gaps = np.linalg.norm(np.diff(patches.centers[pairs], axis=1)[:, 0], axis=1)
    return Graph(pairs, sizes * ((1 + gaps / sizes) ** -3 + 1e-9), patches.areas).merged(islands)


class Grouping:
    """Nested partitions that cut none of the `pieces` (n,) of the patches. `graph` has a node for each piece."""

    def __init__(self, patches: Patches, pieces: Array, graph: Graph) -> None:
        bunches = cluster(graph.pairs, patches.merged(pieces).centers, graph.volumes, _MOST_NODES)
        self._nodes = bunches[pieces]
        self._splitter = Splitter(graph.merged(bunches), Criterion(balance=0.9, vectors=4, tolerance=1e-3))

    def labels(self, parts: int) -> Array:
        return self._splitter.labels(parts)[self._nodes]
