"""Two-sided sheets: cloth, leaves and cards that have a front and a back, with little or nothing in between."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..vectors import row_lengths, row_products
from .islands import group_means, measure_islands, triangle_islands

_CLOSED = 0.05  # The greatest opening of a sheet, as a share of its area.
_THICKEST = 0.6  # In edge lengths. Past this, a point's nearest neighbour need not be the one behind it.
_COINCIDENT = 1e-3  # In edge lengths.
_PAIRED = 0.3  # The least share of a sheet's points that have a partner behind them. The hem has none.
_BEHIND = 0.9  # With fewer of the partners on their inner side, each side has noise of its own.
_FOLDED = 0.6  # On a hem without thickness, the normals around a point average to less than this.


class Sheets(NamedTuple):
    two_sided: Array
    """(islands,) whether each is such a sheet."""
    pairs: Array
    """(k, 2) a point of the front and the point of the back that moves with it."""
    hems: Array
    """The points at which front and back meet."""


def find_sheets(surface: Surface) -> Sheets:
    """The islands that are two-sided sheets, remembered by the surface."""
    return surface.remember("sheets", lambda: _find_sheets(surface))


def tie_sides(displacements: Array, pairs: Array) -> Array:
    """`displacements` (N, 3), with both points of each of the `pairs` given their mean."""
    if not len(pairs):
        return displacements
    tied = displacements.copy()
    tied[pairs] = displacements[pairs].mean(axis=1, keepdims=True)
    return tied


def _find_sheets(surface: Surface) -> Sheets:
    islands, count = surface.islands, surface.island_count
    none = Sheets(np.zeros(count, bool), np.empty((0, 2), int), np.empty(0, int))
    if surface.is_cloud:
        return none
    areas, volumes, openings, _ = measure_islands(surface)
    edge_lengths = np.sqrt(2 * areas / np.bincount(triangle_islands(surface)))
    is_thin = (openings < _CLOSED * areas) & (2 * np.abs(volumes) < _THICKEST * edge_lengths * areas)
    if not is_thin.any():
        return none
    pairs = _mutual_neighbors(surface, np.flatnonzero(is_thin[islands]), _THICKEST * edge_lengths)
    partners = np.full(len(islands), -1)
    partners[pairs] = pairs[:, ::-1]
    # On the rim of a solid sheet, an edge joins the two.
    on_rim = np.zeros(len(islands), bool)
    on_rim[surface.edges[partners[surface.edges[:, 0]] == surface.edges[:, 1]]] = True
    fronts, backs = pairs[~on_rim[pairs[:, 0]]].T
    opposed = row_products(surface.normals[fronts], surface.normals[backs]) < 0
    fronts, backs = fronts[opposed], backs[opposed]
    two_sided = 2 * np.bincount(islands[fronts], minlength=count) > _PAIRED * np.bincount(islands)
    if not two_sided.any():
        return none
    depths = row_products(surface.points[fronts] - surface.points[backs], surface.normals[fronts])
    is_behind = depths * np.sign(volumes)[islands[fronts]] > -_COINCIDENT * edge_lengths[islands[fronts]]
    is_tied = two_sided & (group_means(islands[fronts], is_behind, count) > _BEHIND)
    is_hem = two_sided[islands] & (on_rim | ((partners < 0) & _are_folded(surface)))
    return Sheets(two_sided, np.column_stack([fronts, backs])[is_tied[islands[fronts]]], np.flatnonzero(is_hem))


def _mutual_neighbors(surface: Surface, members: Array, reaches: Array) -> Array:
    """(k, 2) the `members` that are each other's nearest, on one island and within its reach."""
    from scipy.spatial import cKDTree

    points, own = surface.points[members], np.arange(len(members))
    distances, found = cKDTree(points).query(points, 2)
    # Of two points that coincide, either may come first.
    nearest = np.where(found[:, 0] == own, found[:, 1], found[:, 0])
    islands = surface.islands[members]
    is_pair = (nearest[nearest] == own) & (own < nearest)
    is_pair &= (islands[nearest] == islands) & (distances[:, 1] < reaches[islands])
    return np.column_stack([members, members[nearest]])[is_pair]


def _are_folded(surface: Surface) -> Array:
    """(N,) whether the normals around each point mostly cancel."""
    count = len(surface.points)
    vectors = sum_by(surface.triangles, surface.triangle_normals * surface.areas[:, None], count)
    return row_lengths(vectors) < _FOLDED * sum_by(surface.triangles, surface.areas, count)
