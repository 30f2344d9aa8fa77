"""Thinning a cloud to a spacing: a maximal Poisson-disc subset of its own points."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, as_points
from ..geometry.knn import find_neighborhoods
from ..geometry.point_tree import Tree, sort_cloud
from ..kernels import inline, kernel
from ..options import expand_options
from ..results import report_progress
from ..vec3 import Index, dot, edge_vector
from .options import ThinningOptions
from .results import Thinning

_AUTOMATIC_NEIGHBORS = 7  # A disc that holds this many points, its centre among them, leaves about a quarter.
_SAMPLE_LEAVES = 256
_STACK_DEPTH = 256


@expand_options("spacing")
def thin_points(points: ArrayLike, *, settings: ThinningOptions) -> Thinning:
    """Which of (n, 3) points to keep, so that no two are closer than `spacing` and none is dropped without need.

    No point moves, so colours and other columns stay exact. Sparse parts stay whole.
    """
    cloud = sort_cloud(as_points(points, "points"))
    tree = cloud.tree
    spacing = settings.spacing or _automatic_spacing(tree) * cloud.size
    report_progress("Thinning")
    alive = np.ones(len(tree.points), bool)
    _thin(tree, spacing / cloud.size, alive, np.empty(_STACK_DEPTH, np.uint32))
    kept = np.zeros(len(cloud.slots), bool)
    kept[cloud.sources()[alive]] = True
    notes = ("no two points are closer than the spacing, so all stay",) if kept.all() else ()
    return Thinning(kept, spacing, notes=notes)


def _automatic_spacing(tree: Tree) -> float:
    neighborhoods = find_neighborhoods(tree, tree, tree.spread_leaves(_SAMPLE_LEAVES), _AUTOMATIC_NEIGHBORS)
    return float(np.sqrt(np.median(neighborhoods.own[3])))


@inline
def _box_distance(tree: Tree, node: Index, point: Index) -> float:
    """Squared."""
    total = 0.0
    for axis in range(3):
        place = tree.points[point, axis]
        total += max(tree.boxes[node, axis] - place, place - tree.boxes[node, axis + 3], 0.0) ** 2
    return total


@kernel
def _thin(tree: Tree, spacing: float, alive: Array, stack: Array) -> None:
    """Along the curve, each point that is still there removes the later ones near it.

    Only a few kept points are near any one point, so the cost is linear whatever the spacing.
    """
    leaf_count, limit = len(tree.starts) - 1, spacing * spacing
    for point in range(len(alive)):
        if not alive[point]:
            continue
        stack[0], depth = len(tree.boxes) - 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _box_distance(tree, node, point) >= limit:
                continue
            if node < leaf_count:
                for other in range(max(tree.starts[node], point + 1), tree.starts[node + 1]):
                    step = edge_vector(tree.points, point, other)
                    alive[other] &= dot(step, step) >= limit
                continue
            stack[depth] = tree.children[node, 1]
            depth += 1
            if tree.starts[tree.children[node, 2] + 1] > point + 1:  # The left side has later points too.
                stack[depth] = tree.children[node, 0]
                depth += 1
