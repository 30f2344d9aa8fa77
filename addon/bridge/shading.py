"""Custom normals that follow a surface as it moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.arrays import Array
from .attributes import read_attribute, write_attribute
from .meshes import get_array, linear_part

_NAME = "custom_normal"
_ALIKE = np.cos(np.radians(2))


@contextmanager
def following_normals(obj: Any, moved: Any) -> Iterator[None]:
    """Around a change of positions by a `Moved` result: renew the custom normals where faces turned.

    Corners that shared a normal still do, also across split seams. What an artist added to the surface's own normal
    is kept, unless the faces turn by more than that.
    """
    mesh, attribute = obj.data, obj.data.attributes.get(_NAME)
    if attribute is None or not len(getattr(mesh, "polygons", ())):
        yield
        if attribute is not None and moved.normals is not None:
            _follow_cloud(obj, moved)
        return
    domain, is_free = attribute.domain, attribute.data_type == "FLOAT_VECTOR"
    corners, starts = read_attribute(mesh, ".corner_vert"), get_array(mesh.polygons, "loop_start", np.int32)
    sizes = np.diff(starts, append=len(corners))
    custom, old_faces = (
        get_array(mesh.corner_normals, "vector", np.float32, 3),
        _face_vectors(mesh).repeat(sizes, axis=0),
    )
    yield
    new_faces = _face_vectors(mesh).repeat(sizes, axis=0)
    fans = _fans(moved.vertex_map[corners], custom)
    old, new = (
        _unit(np.column_stack([np.bincount(fans, column)[fans] for column in faces.T]))
        for faces in (old_faces, new_faces)
    )
    turns = np.zeros(len(fans), np.float32)
    np.maximum.at(turns, fans, np.linalg.norm(_unit(new_faces) - _unit(old_faces), axis=1))
    added = custom - old
    kept = np.clip(1 - turns[fans] / np.maximum(np.linalg.norm(added, axis=1), 1e-9), 0, 1)
    normals = np.where(
        (turns[fans] > 0)[:, None] & new.any(axis=1, keepdims=True), _unit(new + kept[:, None] * added), custom
    )
    if not is_free:
        mesh.normals_split_custom_set(normals.tolist())
    elif domain == "POINT":
        at_points = read_attribute(mesh, _NAME)
        at_points[corners] = normals
        write_attribute(mesh, _NAME, at_points)
    else:
        write_attribute(mesh, _NAME, normals if domain == "CORNER" else normals[starts], domain)


def _follow_cloud(obj: Any, moved: Any) -> None:
    old, new = read_attribute(obj.data, _NAME), _unit(moved.normals @ linear_part(obj))
    new[np.einsum("ij,ij->i", old, new) < 0] *= -1
    write_attribute(obj.data, _NAME, np.where((moved.distances > 0)[:, None], new, old))


def _face_vectors(mesh: Any) -> Array:
    return (
        get_array(mesh.polygon_normals, "vector", np.float32, 3) * get_array(mesh.polygons, "area", np.float32)[:, None]
    )


def _fans(points: Array, normals: Array) -> Array:
    """For each corner, one corner that stands for all with its point and its normal."""
    fans, waiting = np.arange(len(points)), np.flatnonzero(points >= 0)
    leaders = np.empty(points.max() + 1, int)
    while len(waiting):
        leaders[points[waiting]] = waiting
        chosen = leaders[points[waiting]]
        alike = (np.einsum("ij,ij->i", normals[waiting], normals[chosen]) > _ALIKE) | (chosen == waiting)
        fans[waiting[alike]], waiting = chosen[alike], waiting[~alike]
    return fans


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
