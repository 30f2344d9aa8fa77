"""The one rule by which stored normals follow a mesh that moves. It needs only NumPy, so the window may use it.

Normals that were alike at a vertex form a fan, which also reaches across split seams. A fan's new normal is the
area-weighted normal of its moved faces, on the side where it was. What an artist had added to the surface's own normal
is kept, less the angle by which the faces turned: a large turn means that the offset stood for detail that has gone.
"""

import numpy as np

from ..arrays import Array
from ..vectors import column_products, row_products, unit_rows

_SAME_FAN_COSINE = np.cos(np.radians(2))
"""Normals stored in bytes, or in Blender's corner spaces, differ by up to about a degree though meant to be equal."""
_BLOCK = 8192
"""Polygons or normals that are worked on together: few enough that their temporary arrays stay in the cache."""


def follow_vertex_normals(
    normals: Array, corners: Array, sizes: Array, before: Array, after: Array, vertex_map: Array | None = None
) -> Array:
    """The (n, 3) `normals` of a mesh whose vertices went from `before` to `after`, both (n, 3).

    `corners` lists the vertices of all polygons, and `sizes` their numbers of corners. `vertex_map` (n,) gives vertices
    that are one point of the surface the same number, or -1. A normal whose faces did not turn keeps its bits.
    """
    points = np.arange(len(normals)) if vertex_map is None else vertex_map
    fans = _find_fans(points, normals)
    return _follow(normals, fans, fans[corners], sizes, corners, before, after)


def follow_corner_normals(
    normals: Array, corners: Array, sizes: Array, before: Array, after: Array, vertex_map: Array | None = None
) -> Array:
    """`follow_vertex_normals` for (corners, 3) normals."""
    points = corners if vertex_map is None else vertex_map[corners]
    fans = _find_fans(points, normals)
    return _follow(normals, fans, fans, sizes, corners, before, after)


def follow_face_normals(normals: Array, corners: Array, sizes: Array, before: Array, after: Array) -> Array:
    """`follow_vertex_normals` for (m, 3) normals, one for each polygon."""
    fans = np.arange(len(sizes))
    return _follow(normals, fans, fans.repeat(sizes), sizes, corners, before, after)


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
        ax, ay, az = np.subtract(second, first, dtype=np.float64).T
        bx, by, bz = np.subtract(third, first, dtype=np.float64).T
        return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T
    faces = np.repeat(np.arange(len(sizes)), sizes)
    starts = np.cumsum(sizes, dtype=np.int64) - sizes
    spokes = np.subtract(vertices[corners], vertices[corners[starts[faces]]], dtype=np.float64)
    # The spoke after a polygon's last is the next polygon's first, which is zero like its own.
    crosses = np.cross(spokes, np.roll(spokes, -1, axis=0))
    return np.column_stack([np.bincount(faces, column, len(sizes)) for column in crosses.T])


def _follow(
    normals: Array, fans: Array, corner_fans: Array, sizes: Array, corners: Array, before: Array, after: Array
) -> Array:
    old_sums, new_sums, turns = _sum_fans(len(fans), corner_fans, sizes, corners, before, after)
    followed = np.empty(normals.shape)
    for start in range(0, len(fans), _BLOCK):
        block = slice(start, start + _BLOCK)
        own = fans[block]
        columns = np.array(normals[block].T, np.float64, order="C")
        followed[block] = _turn(columns, old_sums.take(own, axis=1), new_sums.take(own, axis=1), turns[own]).T
    return followed


def _sum_fans(
    count: int, corner_fans: Array, sizes: Array, corners: Array, before: Array, after: Array
) -> tuple[Array, Array, Array]:
    """For each fan its (3, count) area vectors before and after, and (count,) the most that one of its faces turned."""
    sums, turns = np.zeros((2, 3, count)), np.zeros(count)
    first_corner = 0
    for start in range(0, len(sizes), _BLOCK):
        own_sizes = sizes[start : start + _BLOCK]
        own = slice(first_corner, first_corner + int(own_sizes.sum()))
        first_corner = own.stop
        own_corners, fans = corners[own].astype(np.intp), corner_fans[own].astype(np.intp)
        faces = np.arange(len(own_sizes)).repeat(own_sizes)
        areas = [area_vectors(vertices, own_corners, own_sizes).T for vertices in (before, after)]
        for totals, components in zip(sums, areas, strict=True):
            for total, component in zip(totals, components, strict=True):
                np.add.at(total, fans, component.take(faces))
        np.maximum.at(turns, fans, _lengths(_unit(areas[1]) - _unit(areas[0])).take(faces))
    return sums[0], sums[1], turns


def _turn(normals: Array, old_areas: Array, new_areas: Array, turns: Array) -> Array:
    """The rule itself, on (3, k) vectors."""
    old, new = _unit(old_areas), _unit(new_areas)
    sides = np.where(column_products(normals, old) < 0, -1.0, 1.0)
    offsets = _unit(normals) - sides * old
    kept_lengths = np.maximum(_lengths(offsets) - turns, 0)
    followed = _unit(sides * new + kept_lengths * _unit(offsets))
    # A zero normal stands for none, and stays so.
    return np.where((turns > 0) & new.any(axis=0) & normals.any(axis=0), followed, normals)


def _lengths(columns: Array) -> Array:
    return np.sqrt(column_products(columns, columns))


def _unit(columns: Array) -> Array:
    lengths = _lengths(columns)
    return columns * (1 / np.where(lengths > 0, lengths, 1))


def _sum_faces(values: Array, corner_groups: Array, sizes: Array, count: int) -> Array:
    """(count, 3) for each group of corners, the sum of their polygons' (m, 3) values."""
    return np.column_stack([np.bincount(corner_groups, column.repeat(sizes), count) for column in values.T])


def _find_fans(points: Array, normals: Array) -> Array:
    """For each normal, the index of one that stands for all those alike at its point."""
    fans = np.arange(len(points))
    waiting = np.flatnonzero(points >= 0)
    representatives = np.empty(points.max(initial=-1) + 1, np.intp)
    while len(waiting):
        representatives[points[waiting]] = waiting
        chosen = representatives[points[waiting]]
        others = chosen != waiting
        waiting, chosen = waiting[others], chosen[others]
        alike = row_products(unit_rows(normals[waiting]), unit_rows(normals[chosen])) > _SAME_FAN_COSINE
        fans[waiting[alike]] = chosen[alike]
        waiting = waiting[~alike]
    return fans
