"""Custom normals that follow a surface as it moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.vectors import sum_rows, unit_rows
from .attributes import read_attribute, rewrite
from .meshes import get_array, linear_part
from .points import normal_name

_CUSTOM = "custom_normal"
_ALIKE = np.cos(np.radians(2))


@contextmanager
def following_normals(obj: Any, moved: Any) -> Iterator[None]:
    """Around a change of positions by a `Moved` result: renew the custom and stored normals where faces turned."""
    mesh = obj.data
    names = [name for name in (_CUSTOM, normal_name(obj)) if name and name in mesh.attributes]
    if not names or moved.normals is not None:
        yield
        for name in names:
            _follow_cloud(obj, name, moved)
        return
    corners, starts = read_attribute(mesh, ".corner_vert"), get_array(mesh.polygons, "loop_start", np.int32)
    sizes = np.diff(starts, append=len(corners))
    old_faces = _face_vectors(mesh, corners, starts, sizes)
    given = [
        get_array(mesh.corner_normals, "vector", np.float32, 3)
        if name == _CUSTOM
        else read_attribute(mesh, name)[corners]
        for name in names
    ]
    yield
    new_faces = _face_vectors(mesh, corners, starts, sizes)
    for name, old in zip(names, given, strict=True):
        normals = _renewed(old, moved.vertex_map[corners], old_faces, new_faces)
        domain = mesh.attributes[name].domain
        if mesh.attributes[name].data_type != "FLOAT_VECTOR":
            mesh.normals_split_custom_set(normals.tolist())
        elif domain == "POINT":
            at_points = read_attribute(mesh, name)
            at_points[corners] = normals
            rewrite(obj, name, at_points)
        else:
            rewrite(obj, name, normals if domain == "CORNER" else normals[starts], domain)
    mesh.update()


def _renewed(normals: Array, points: Array, old_faces: Array, new_faces: Array) -> Array:
    """New normals for the corners, given each one's joined point and its face's area vector before and after.

    Corners that shared a normal still do, also across split seams. What an artist added to the surface's own normal
    is kept, unless the faces turn by more than that.
    """
    fans = _fans(points, unit_rows(normals))
    old, new = (unit_rows(sum_rows(fans, faces)[fans]) for faces in (old_faces, new_faces))
    turns = np.zeros(len(fans), np.float32)
    np.maximum.at(turns, fans, np.linalg.norm(unit_rows(new_faces) - unit_rows(old_faces), axis=1))
    sides = np.where(np.einsum("ij,ij->i", normals, old) < 0, -1, 1)[:, None]
    added = normals - sides * old
    kept = np.clip(1 - turns[fans] / np.maximum(np.linalg.norm(added, axis=1), 1e-9), 0, 1)
    return np.where(
        ((turns[fans] > 0) & new.any(axis=1))[:, None], unit_rows(sides * new + kept[:, None] * added), normals
    )


def _follow_cloud(obj: Any, name: str, moved: Any) -> None:
    old, new = read_attribute(obj.data, name), unit_rows(moved.normals @ linear_part(obj))
    new[np.einsum("ij,ij->i", old, new) < 0] *= -1
    rewrite(obj, name, np.where((moved.distances > 0)[:, None], new, old))


def _face_vectors(mesh: Any, corners: Array, starts: Array, sizes: Array) -> Array:
    """For each corner, twice its polygon's area vector. Blender's own face normals follow the custom ones."""
    spokes = read_attribute(mesh, "position")[corners].astype(float)
    spokes -= spokes[starts].repeat(sizes, axis=0)
    return np.add.reduceat(np.cross(spokes, np.roll(spokes, -1, axis=0)), starts).repeat(sizes, axis=0)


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
