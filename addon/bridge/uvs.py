"""UV maps as values on the corners of `read_shape`'s triangles."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from .attributes import read_attribute, rewrite
from .blender import mesh_of
from .meshes import on_corners, read_integers, shape_corners


def read_uvs(obj: Object) -> Array | None:
    """(m, 3, c) two columns for each UV map, then the material's index, so that its borders are seams too."""
    mesh = mesh_of(obj)
    materials = read_integers(mesh, "material_index")
    if not len(mesh.uv_layers) and not materials.any():
        return None
    columns = [read_attribute(mesh, layer.name) for layer in mesh.uv_layers]
    return np.column_stack([*columns, on_corners(mesh, materials.astype(np.float32))]).take(shape_corners(obj), axis=0)


def write_uvs(obj: Object, uvs: Array) -> None:
    """Values like those of `read_uvs`."""
    mesh, corners = mesh_of(obj), shape_corners(obj)
    for index, name in enumerate(mesh.uv_layers.keys()):
        values = read_attribute(mesh, name)
        values[corners] = uvs[..., 2 * index : 2 * index + 2]
        rewrite(obj, name, values)
