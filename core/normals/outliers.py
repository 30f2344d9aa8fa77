"""Points that belong to no surface."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, as_points
from ..geometry.knn import nearest
from ..geometry.point_tree import sort_cloud
from ..kernels import fast_kernel, over_range
from ..options import expand_options
from .estimate import fit_table
from .methods import Reach
from .options import OutlierOptions
from .results import Outliers
from .table import HEIGHT, NOISE, THICKNESS


@expand_options()
def find_outliers(points: ArrayLike, *, settings: OutlierOptions) -> Outliers:
    """Which of (n, 3) points lie off the surface.

    A point strays if it is far from its neighbours' planes for their noise, if it is much lonelier than they are
    (as in Breunig et al. 2000), or if it floats in a sparse haze. A sparse surface is no outlier.
    """
    cloud = sort_cloud(as_points(points, "points"))
    count = len(cloud.tree.points)
    if count <= settings.neighbors:
        note = f"there are only {count} distinct points, too few to tell outliers from the surface"
        return Outliers(np.zeros(len(cloud.slots), bool), np.zeros(len(cloud.slots), np.float32), notes=(note,))
    table, (neighbors, reach) = fit_table(cloud.tree, "robust", Reach()), nearest(cloud.tree, settings.neighbors)
    spacing = reach * np.sqrt(np.pi / settings.neighbors)

    def judge(start: int, stop: int) -> Array:
        """By the quarter of the neighbours that think best of a point: beside an edge, those on its own face."""
        strays = np.empty((2, stop - start, settings.neighbors - 1), np.float32)
        _measure(start, cloud.tree.points, table, neighbors, spacing, strays)
        strays.sort(axis=2)
        return np.maximum(strays[0, :, settings.neighbors // 4], (strays[1, :, -settings.neighbors // 4] - 1) / 2.5)

    scores = np.concatenate(over_range(judge, count))
    plump = fit_table(cloud.tree, "pca", Reach(settings.neighbors))[:, THICKNESS]
    haze = (spacing / np.median(spacing) - 1) / 2 * (plump / 0.15).clip(0, 1) ** 2
    scores = np.maximum(scores, haze, dtype=np.float32)[cloud.slots]
    return Outliers(scores > 3 ** (1 - 2 * settings.strictness), scores)


@fast_kernel
def _measure(start: int, points: Array, table: Array, neighbors: Array, spacing: Array, strays: Array) -> None:
    """For each point and neighbour: the height above its plane over what is usual there, and the ratio of spacings."""
    for row in range(strays.shape[1]):
        i = start + row
        for rank in range(strays.shape[2]):
            j = neighbors[i, rank + 1]
            height = np.float64(table[j, HEIGHT])
            for axis in range(3):
                height += table[j, axis] * (points[i, axis] - points[j, axis])
            strays[0, row, rank] = abs(height) / (4 * table[j, NOISE] + 0.5 * spacing[j])
            strays[1, row, rank] = spacing[i] / spacing[j]
