"""Custom and stored normals that follow a surface as it moves, by the rule of `core.geometry.following`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from ...core.geometry.following import follow_corner_normals, follow_vertex_normals
from ...core.smoothing.results import Moved
from ...core.vectors import row_products, unit_rows
from . import directions
from .attributes import read_attribute, rewrite, write_attribute
from .blender import geometry_of, mesh_of
from .meshes import get_array, linear_part, polygon_sizes, polygon_starts, read_flags
from .points import CUSTOM_NORMAL, normal_name


@contextmanager
def following_normals(obj: Object, moved: Moved, after: Array) -> Iterator[None]:
    """Around the change of the object's positions to `after`: renew its normals where the surface turned."""
    data = geometry_of(obj)
    names = [name for name in (CUSTOM_NORMAL, normal_name(obj)) if name and name in data.attributes]
    if moved.normals is None:
        followed = {name: _follow_faces(obj, name, after, moved.vertex_map) for name in names}
    else:
        followed = {name: _follow_cloud(obj, name, moved.normals, moved.distances > 0) for name in names}
    yield
    for name, normals in followed.items():
        if data.attributes[name].data_type == "FLOAT_VECTOR":
            rewrite(obj, name, normals)
        else:  # They are stored relative to the faces around them.
            set_corner_normals(mesh_of(obj), normals)
    if followed and obj.type == "MESH":
        mesh_of(obj).update()
    directions.anchor(obj)


def set_corner_normals(mesh: Mesh, normals: Array) -> None:
    """Blender marks an edge sharp wherever normals in a fan differ. Plain vectors need no marks, so they take over."""
    marks = read_flags(mesh, "sharp_edge", len(mesh.edges))
    mesh.normals_split_custom_set(normals.tolist())
    if not np.array_equal(marks, read_flags(mesh, "sharp_edge", len(mesh.edges))):
        write_attribute(mesh, "sharp_edge", marks, "EDGE")
        write_attribute(mesh, CUSTOM_NORMAL, normals, "CORNER")


def _follow_faces(obj: Object, name: str, after: Array, vertex_map: Array) -> Array:
    """The new normals, on the domain of the attribute."""
    mesh = mesh_of(obj)
    corners = read_attribute(mesh, ".corner_vert")
    move = corners, polygon_sizes(mesh), read_attribute(mesh, "position"), after, vertex_map
    domain = mesh.attributes[name].domain
    if domain == "POINT":
        return follow_vertex_normals(read_attribute(mesh, name), *move)
    normals = follow_corner_normals(get_array(mesh.corner_normals, "vector", np.float32, 3), *move)
    return normals if domain == "CORNER" else normals[polygon_starts(mesh)]


def _follow_cloud(obj: Object, name: str, fitted: Array, has_moved: Array) -> Array:
    """The normals that were `fitted` after the move, on the side of the old ones."""
    old = read_attribute(geometry_of(obj), name)
    new = unit_rows(fitted @ linear_part(obj))
    new[row_products(old, new) < 0] *= -1
    return np.where(has_moved[:, None], new, old)
