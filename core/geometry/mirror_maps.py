"""The result of `find_mirror_maps`, and what is done with it. It needs only NumPy, so the window may use it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class MirrorMaps(Result):
    images: Array
    """(k, n) for each reflection, the vertex within an edge's length of each vertex's image; -1 if there is none."""
    is_exact: Array
    """(k, n) whether the two are each other's image, to a hundredth of an edge."""

    def spread(self, weights: Array) -> Array:
        """(n,) `weights`, such as a selection, raised at each vertex to those of its images."""
        for images in self.images:
            weights = np.maximum(weights, np.where(images < 0, 0, weights[images]))
        return weights

    def pairs(self, influence: Array | None = None) -> Array:
        """(k, n) each vertex's exact image if both have the same `influence` above 0, or else -1."""
        are_paired = self.is_exact
        if influence is not None:
            are_paired = are_paired & (influence > 0) & np.isclose(influence, influence[self.images])
        return np.where(are_paired, self.images, -1)
