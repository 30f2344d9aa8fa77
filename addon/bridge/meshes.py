"""Meshes and clouds as arrays, in the shape that the user sees."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from .attributes import read_attribute


def get_array(collection: Any, name: str, dtype: Any, width: int = 1) -> Array:
    """One property of every item. `dtype` must be Blender's own, or the copy is a hundred times slower."""
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def linear_part(obj: Any) -> Array:
    """(3, 3) from the object's space to the scene's. Leaving out the location keeps far-away objects precise."""
    matrix = np.array(obj.matrix_world, np.float64)[:3, :3]
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3:
        raise InputError("its scale is zero along an axis")
    return matrix


def to_local(obj: Any, vectors: Array) -> Array:
    """Positions, displacements or tangents (n, 3) from `read_shape`'s space, in the object's own."""
    return vectors @ np.linalg.inv(linear_part(obj)).T


def local_positions(obj: Any, active_key: bool = False) -> Array:
    """(n, 3) float32 positions under the mix of shape keys or, with `active_key`, those that editing would change."""
    keys = getattr(obj.data, "shape_keys", None)
    if not keys:
        return read_attribute(obj.data, "position") if "position" in obj.data.attributes else np.empty((0, 3), "f4")

    def read(key: Any) -> Array:
        return get_array(key.data, "co", np.float32, 3)

    if active_key or obj.show_only_shape_key or not keys.use_relative:
        return read(obj.active_shape_key or keys.reference_key)
    mixed = read(keys.reference_key)
    for key in keys.key_blocks[1:]:
        if key.value and not key.mute and not key.vertex_group:
            mixed += key.value * (read(key) - read(key.relative_key))
    return mixed


def read_vertices(obj: Any, active_key: bool = False) -> Array:
    """(n, 3) positions with the object's rotation and scale, about its origin. Modifiers do not count."""
    positions, matrix = local_positions(obj, active_key), linear_part(obj)
    if not len(positions):
        raise InputError("it is empty: it has no vertices")
    return positions if np.array_equal(matrix, np.eye(3)) else positions @ matrix.T


def polygon_sizes(mesh: Any) -> Array:
    """(p,) the number of corners of each polygon."""
    return np.diff(get_array(mesh.polygons, "loop_start", np.int32), append=np.int32(len(mesh.loops)))


def on_corners(mesh: Any, values: Array) -> Array:
    """A value for each polygon, repeated for each of its corners."""
    return values.repeat(polygon_sizes(mesh), axis=0)


def read_triangles(mesh: Any) -> tuple[Array, Array | None]:
    """Triangles (m, 3), and the polygon of each (m,), or None if every polygon is a triangle."""
    if not len(getattr(mesh, "polygons", ())):
        return np.empty((0, 3), np.int32), None
    corners = read_attribute(mesh, ".corner_vert")
    if len(corners) == 3 * len(mesh.polygons):
        return corners.reshape(-1, 3), None
    polygons = np.arange(len(mesh.polygons), dtype=np.int32).repeat(polygon_sizes(mesh) - 2)
    return corners[get_array(mesh.loop_triangles, "loops", np.uint32, 3)], polygons


def read_shape(obj: Any, active_key: bool = False) -> dict[str, Any]:
    """The arrays from which `core` makes a `Surface`. A mirrored object's faces keep their front."""
    vertices, (faces, polygons) = read_vertices(obj, active_key), read_triangles(obj.data)
    if np.linalg.det(linear_part(obj)) < 0:
        faces = faces[:, ::-1]
    return {"vertices": vertices, "faces": faces, "polygons": polygons}


def to_polygons(mesh: Any, values: Array) -> Array:
    """Values (m, ...) for the triangles of `read_shape`, as one for each polygon: that of its first triangle."""
    starts = get_array(mesh.polygons, "loop_start", np.int32)
    return values[starts - 2 * np.arange(len(starts))]


def read_selection(obj: Any) -> Array:
    """(n,) whether each vertex is selected and visible."""
    data = obj.data
    if obj.type == "POINTCLOUD":
        has_selection = ".selection" in data.attributes
        return read_attribute(data, ".selection") > 0 if has_selection else np.ones(len(data.points), bool)
    return read_flags(data, ".select_vert", len(data.vertices)) & ~read_flags(data, ".hide_vert", len(data.vertices))


def read_flags(data: Any, name: str, count: int) -> Array:
    """A boolean attribute such as "sharp_edge", which Blender leaves out while it is false everywhere."""
    return read_attribute(data, name) if name in data.attributes else np.zeros(count, bool)
