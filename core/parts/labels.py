"""A caller's parts, on a surface."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface


def read_labels(surface: Surface, labels: ArrayLike) -> Array:
    """(M,) the part of each of the surface's triangles, from that of each of the caller's faces."""
    if surface.is_cloud:
        raise InputError("a point cloud has no faces to cut: reconstruct a mesh from it")
    array = np.asarray(labels)
    if array.shape != (len(surface.faces),) or array.dtype.kind not in "biu":
        raise InputError(f"labels must be {len(surface.faces)} integers, one for each face")
    return array[surface.triangle_sources].astype(np.int64)
