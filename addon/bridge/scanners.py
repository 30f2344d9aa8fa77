"""Where the scanner stood, as a file gave it: the vector from each point to its scanner, in the object's space."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from . import meshes
from .attributes import read_attribute
from .blender import geometry_of

_VECTOR = "scanner"
_COLUMNS = ("scanner_x", "scanner_y", "scanner_z")


def read_scanners(obj: Object) -> Array | None:
    """(n, 3) positions in the space of `meshes.read_vertices`, or None. An unknown one is at its own point."""
    data = geometry_of(obj)
    types = {layer.name: layer.data_type for layer in data.attributes if layer.domain == "POINT"}
    if types.get(_VECTOR) == "FLOAT_VECTOR":
        ways = read_attribute(data, _VECTOR)
    elif all(types.get(name) in ("FLOAT", "INT") for name in _COLUMNS):
        ways = np.column_stack([read_attribute(data, name) for name in _COLUMNS])
    else:
        return None
    return meshes.read_vertices(obj) + ways @ meshes.linear_part(obj).T
