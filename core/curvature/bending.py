"""By how much a surface turns within a distance of any place on it.

The mean curvature of a mesh is a measure on its edges: dihedral angle times length. Summed under a round kernel, it
does not depend on how flat faces are cut up, and has a value between the vertices too.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vec3 import dot, minus, row
from ..vectors import row_lengths, row_products, unit_rows

MOST_PIECES = 20_000_000
FLAT = np.radians(0.5)
"""A smaller dihedral angle is the rounding of a flat face."""
_PIECES_PER_RADIUS = 4
_KERNEL_WIDTH = 16 / 15
"""The integral of (1 - x^2)^2 across the kernel, so that a long straight edge gives its own dihedral angle."""
_CELL_BITS = 20


class Hinges(NamedTuple):
    """The edges between two triangles."""

    triangles: Array
    """(h, 2)"""
    ends: Array
    """(h, 2) points."""
    angles: Array
    """(h,) dihedral, positive on a ridge."""

    @classmethod
    def of(cls, surface: Surface) -> "Hinges":
        twins = surface.twins.ravel()
        halfedges = np.flatnonzero(twins > np.arange(len(twins)))
        first, second = halfedges // 3, twins[halfedges] // 3
        ends = np.column_stack([surface.triangles[first, (halfedges + step) % 3] for step in (1, 2)])
        directions = unit_rows(surface.points[ends[:, 1]] - surface.points[ends[:, 0]])
        here, there = surface.triangle_normals[first], surface.triangle_normals[second]
        angles = np.arctan2(row_products(np.cross(here, there), directions), row_products(here, there))
        is_moebius_seam = surface.triangles[second, (twins[halfedges] + 1) % 3] != ends[:, 1]
        return cls(np.column_stack([first, second]), ends, np.where(is_moebius_seam, 0, angles))


class _Sources(NamedTuple):
    """Short pieces of edges, sorted by their cells in a grid of the kernel's radius."""

    cells: Array
    places: Array
    normals: Array
    islands: Array
    amounts: Array


class BendingField:
    """Lengths are in the units of `surface.points`."""

    def __init__(self, surface: Surface, hinges: Hinges, radius: float) -> None:
        self._surface, self._radius = surface, radius
        places, normals, islands, amounts = _merged(*_cut_hinges(surface, hinges, radius), radius)
        cells = _cell_keys(places, radius)
        order = np.argsort(cells)
        amounts /= _KERNEL_WIDTH * radius
        self._sources = _Sources(cells[order], places[order], normals[order], islands[order], amounts[order])

    def at(self, places: Array, triangles: Array) -> Array:
        """(q,) the angle in radians at (q, 3) `places` in those `triangles`: positive on ridges."""
        surface, angles = self._surface, np.empty(len(places))
        islands = surface.islands[surface.triangles[:, 0]]
        queries = _cell_keys(places, self._radius), places, triangles.astype(np.int64)
        over_range(
            _sum_near, len(places), self._sources, self._radius, *queries, surface.triangle_normals, islands, angles
        )
        return angles


def _cut_hinges(surface: Surface, hinges: Hinges, radius: float) -> tuple[Array, Array, Array, Array]:
    """The place, normal, island and amount of bending of each piece."""
    bent = np.flatnonzero(np.abs(hinges.angles) > np.finfo(np.float32).eps)
    starts = surface.points[hinges.ends[bent, 0]]
    steps = surface.points[hinges.ends[bent, 1]] - starts
    lengths = row_lengths(steps)
    counts = np.ceil(lengths * (_PIECES_PER_RADIUS / radius))
    if counts.sum() > MOST_PIECES + len(counts):
        least = _PIECES_PER_RADIUS * lengths.sum() / MOST_PIECES * surface.scale
        raise InputError(f"the size is too small for this shape: it must be at least {least:.2g}")
    owners = np.arange(len(bent)).repeat(counts.astype(np.intp))
    along = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[owners]
    normals = unit_rows(surface.triangle_normals[hinges.triangles[bent]].sum(axis=1))
    amounts = hinges.angles[bent] * lengths / counts
    islands = surface.islands[hinges.ends[bent, 0]]
    return starts[owners] + along[:, None] * steps[owners], normals[owners], islands[owners], amounts[owners]


def _merged(
    places: Array, normals: Array, islands: Array, amounts: Array, radius: float
) -> tuple[Array, Array, Array, Array]:
    """Like pieces in one small cell as one, so that a query costs the same on any density of mesh."""
    if not len(places):
        return places, normals, islands, amounts
    axes = np.abs(normals).argmax(axis=1)
    facing = 2 * axes + (normals[np.arange(len(axes)), axes] > 0)
    kinds = 2 * (6 * islands.astype(np.int64) + facing) + (amounts > 0)
    cells = _cell_keys(places, radius / _PIECES_PER_RADIUS)
    order = np.lexsort((kinds, cells))
    is_first = np.concatenate([[True], (np.diff(cells[order]) != 0) | (np.diff(kinds[order]) != 0)])
    groups = np.empty(len(order), np.intp)
    groups[order] = np.cumsum(is_first) - 1
    count, strengths = int(is_first.sum()), np.abs(amounts)[:, None]
    totals = np.bincount(groups, amounts)
    centers = sum_by(groups, places * strengths, count) / np.abs(totals)[:, None]
    return centers, unit_rows(sum_by(groups, normals * strengths, count)), islands[order[is_first]], totals


def _cell_keys(places: Array, width: float) -> Array:
    """Neighbours along z have consecutive keys. Places beyond the grid share its outermost cells."""
    cells = np.floor(places / width + 2 ** (_CELL_BITS - 1)).clip(1, 2**_CELL_BITS - 2).astype(np.int64)
    return cells[:, 0] << 2 * _CELL_BITS | cells[:, 1] << _CELL_BITS | cells[:, 2]


@fast_kernel
def _sum_near(
    start: int,
    stop: int,
    sources: _Sources,
    radius: float,
    cells: Array,
    places: Array,
    triangles: Array,
    triangle_normals: Array,
    triangle_islands: Array,
    angles: Array,
) -> None:
    """Other islands do not count, nor does the far side of a thin wall."""
    source_places, normals, islands, amounts = sources.places, sources.normals, sources.islands, sources.amounts
    ranges = np.empty((9, 2), np.int64)
    for query in range(start, stop):
        if query == start or cells[query] != cells[query - 1]:
            for column in range(9):
                middle = cells[query] + ((column // 3 - 1) << 2 * _CELL_BITS) + ((column % 3 - 1) << _CELL_BITS)
                ranges[column, 0] = np.searchsorted(sources.cells, middle - 1)
                ranges[column, 1] = np.searchsorted(sources.cells, middle + 2)
        place, normal = row(places, query), row(triangle_normals, triangles[query])
        island, total = triangle_islands[triangles[query]], 0.0
        for column in range(9):
            for source in range(ranges[column, 0], ranges[column, 1]):
                offset = minus(row(source_places, source), place)
                falloff = 1 - dot(offset, offset) / (radius * radius)
                if falloff > 0 and islands[source] == island:
                    facing = min(max(1 + 2 * dot(row(normals, source), normal), 0.0), 1.0)
                    total += amounts[source] * falloff * falloff * facing
        angles[query] = total
