"""The one rule by which stored normals follow a mesh that moves. It needs only NumPy, so the window may use it.

Normals that were alike at a vertex form a fan, which also reaches across split seams. A fan's new normal is the
area-weighted normal of its moved faces, on the side where it was. What an artist had added to the surface's own normal
is kept, less the angle by which the faces turned: a large turn means that the offset stood for detail that has gone.
"""

import numpy as np

from ..arrays import Array
from ..vectors import row_lengths, row_products, unit_rows

_SAME_FAN_COSINE = np.cos(np.radians(2))
"""Normals stored in bytes, or in Blender's corner spaces, differ by up to about a degree though meant to be equal."""


def follow_vertex_normals(
    normals: Array, corners: Array, sizes: Array, before: Array, after: Array, vertex_map: Array | None = None
) -> Array:
    """The (n, 3) `normals` of a mesh whose vertices went from `before` to `after`, both (n, 3).

    `corners` lists the vertices of all polygons, and `sizes` their numbers of corners. `vertex_map` (n,) gives vertices
    that are one point of the surface the same number, or -1. A normal whose faces did not turn keeps its bits.
    """
    points = np.arange(len(normals)) if vertex_map is None else vertex_map
    fans = _find_fans(points, unit_rows(normals))
    return _follow(normals, fans, fans[corners], sizes, *(area_vectors(v, corners, sizes) for v in (before, after)))


def follow_corner_normals(
    normals: Array, corners: Array, sizes: Array, before: Array, after: Array, vertex_map: Array | None = None
) -> Array:
    """`follow_vertex_normals` for (corners, 3) normals."""
    points = corners if vertex_map is None else vertex_map[corners]
    fans = _find_fans(points, unit_rows(normals))
    return _follow(normals, fans, fans, sizes, *(area_vectors(v, corners, sizes) for v in (before, after)))


def follow_face_normals(normals: Array, corners: Array, sizes: Array, before: Array, after: Array) -> Array:
    """`follow_vertex_normals` for (m, 3) normals, one for each polygon."""
    fans = np.arange(len(sizes))
    return _follow(
        normals, fans, fans.repeat(sizes), sizes, *(area_vectors(v, corners, sizes) for v in (before, after))
    )


def refit_vertex_normals(normals: Array, corners: Array, sizes: Array, vertices: Array) -> Array:
    """Area-weighted normals on the side of the old ones, for a mesh whose earlier positions are not known."""
    fitted = unit_rows(_sum_faces(area_vectors(vertices, corners, sizes), corners, sizes, len(normals)))
    fitted[row_products(fitted, normals) < 0] *= -1
    return np.where(fitted.any(axis=1, keepdims=True), fitted, normals)


def follow_tangents(tangents: Array, old_normals: Array, new_normals: Array) -> Array:
    """(n, 3) tangents or bitangents, each turned by the least rotation that takes its old normal to its new one."""
    old, new = unit_rows(old_normals), unit_rows(new_normals)
    # Reflections in the planes normal to `old` and to the bisector make that rotation.
    bisectors = unit_rows(old + new)
    mirrored = tangents - 2 * row_products(tangents, old)[:, None] * old
    turned = mirrored - 2 * row_products(mirrored, bisectors)[:, None] * bisectors
    return np.where((old_normals != new_normals).any(axis=1, keepdims=True), turned, tangents)


def area_vectors(vertices: Array, corners: Array, sizes: Array) -> Array:
    """(m, 3) the normal of each polygon, as long as twice its area."""
    if (sizes == 3).all():
        first, second, third = (vertices.take(column, axis=0) for column in corners.reshape(-1, 3).T)
        return np.cross(np.subtract(second, first, dtype=np.float64), np.subtract(third, first, dtype=np.float64))
    faces = np.repeat(np.arange(len(sizes)), sizes)
    starts = np.cumsum(sizes, dtype=np.int64) - sizes
    spokes = np.subtract(vertices[corners], vertices[corners[starts[faces]]], dtype=np.float64)
    # The spoke after a polygon's last is the next polygon's first, which is zero like its own.
    crosses = np.cross(spokes, np.roll(spokes, -1, axis=0))
    return np.column_stack([np.bincount(faces, column, len(sizes)) for column in crosses.T])


def _follow(normals: Array, fans: Array, corner_fans: Array, sizes: Array, old_areas: Array, new_areas: Array) -> Array:
    corner_fans = corner_fans.astype(np.intp, copy=False)
    old = unit_rows(_sum_faces(old_areas, corner_fans, sizes, len(fans)))[fans]
    new = unit_rows(_sum_faces(new_areas, corner_fans, sizes, len(fans)))[fans]
    face_turns = row_lengths(unit_rows(new_areas) - unit_rows(old_areas))
    fan_turns = np.zeros(len(fans))
    np.maximum.at(fan_turns, corner_fans, face_turns.repeat(sizes))
    turns = fan_turns[fans]

    sides = np.where(row_products(normals, old) < 0, -1.0, 1.0)[:, None]
    offsets = unit_rows(normals) - sides * old
    kept_lengths = np.maximum(row_lengths(offsets) - turns, 0)
    followed = unit_rows(sides * new + kept_lengths[:, None] * unit_rows(offsets))
    # A zero normal stands for none, and stays so.
    changes = (turns > 0) & (row_lengths(new) > 0) & (row_lengths(normals) > 0)
    return np.where(changes[:, None], followed, normals)


def _sum_faces(values: Array, corner_groups: Array, sizes: Array, count: int) -> Array:
    """(count, 3) for each group of corners, the sum of their polygons' (m, 3) values."""
    return np.column_stack([np.bincount(corner_groups, column.repeat(sizes), count) for column in values.T])


def _find_fans(points: Array, normals: Array) -> Array:
    """For each unit normal, the index of one that stands for all those alike at its point."""
    fans = np.arange(len(points))
    waiting = np.flatnonzero(points >= 0)
    representatives = np.empty(points.max(initial=-1) + 1, np.intp)
    while len(waiting):
        representatives[points[waiting]] = waiting
        chosen = representatives[points[waiting]]
        others = chosen != waiting
        waiting, chosen = waiting[others], chosen[others]
        alike = row_products(normals[waiting], normals[chosen]) > _SAME_FAN_COSINE
        fans[waiting[alike]] = chosen[alike]
        waiting = waiting[~alike]
    return fans
