"""The solid that a mesh bounds: its cavities, and how deep in it a place lies."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..geometry.measures import measure_triangles
from ..geometry.rays import RayCaster
from ..geometry.surface import Surface
from ..geometry.walking import interpolate, walk
from ..vectors import row_lengths, row_products, unit_rows

_SITES = 20_000  # Spread by area, and as many again by triangle. A walk from the nearest finds the closest point.
_WALKS = 3  # The very nearest site may lie across a narrow gap.
_SLACK = 0.3  # Of the distance to the nearest site. An exact search from the axis of a tube would visit them all.
_APART = 1e3  # Sets the bodies apart along a fourth axis, so that a search stays in its own.
_PROBES = 16  # Rays that must all find a shell enclosed.
_LOOKS = np.array([[0.6, 0.5, 0.7], [-0.7, -0.6, 0.5], [-0.5, 0.7, -0.6], [0.6, -0.7, -0.5]])  # About a tetrahedron's.
_NUDGE = 1e-7  # Lets a ray leave the triangle that it starts on.


class Depths(NamedTuple):
    depths: Array
    """(k,) the distance to the surface, below 0 outside."""
    closest: Array
    normals: Array
    """(k, 3) outward, at the closest points."""


class Solid:
    """Each island is a body of its own, since islands may overlap, except that a cavity belongs to the one around it.

    `Surface` turns every closed island outward. One that was wound inward, and that another encloses, is a cavity.
    """

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._islands = surface.islands[surface.triangles[:, 0]]
        self.hosts = self._find_cavities()
        """For each island that is a cavity, a triangle of the one around it."""
        bodies = np.arange(surface.island_count)
        for island, host in self.hosts.items():
            bodies[island] = self._islands[host]
        self.bodies = bodies[self._islands]
        """(M,) for each triangle."""
        self.is_cavity = self.bodies != self._islands

    @cached_property
    def rays(self) -> RayCaster:
        return RayCaster(self._surface.points, self._surface.triangles)

    def enclose(self, labels: Array) -> Array:
        """`labels`, with each cavity that no border crosses in the part around it."""
        labels = labels.copy()
        for island, host in self.hosts.items():
            own = self._islands == island
            if np.ptp(labels[own]) == 0:
                labels[own] = labels[host]
        return labels

    def measure(self, places: Array, bodies: Array | int) -> Depths:
        """How deep each of the (k, 3) places lies in its body."""
        surface, (tree, site_triangles) = self._surface, self._sites
        sites = tree.query(
            np.column_stack([places, np.broadcast_to(_APART * bodies, len(places))]), _WALKS, eps=_SLACK
        )[1]
        targets = places.repeat(_WALKS, axis=0)
        found, weights = walk(surface.points, surface.triangles, surface.twins, site_triangles[sites.ravel()], targets)
        closest = interpolate(surface.points, surface.triangles[found], weights)
        distances = row_lengths(targets - closest)
        best = distances.reshape(-1, _WALKS).argmin(axis=1) + _WALKS * np.arange(len(places))
        found, weights, closest = found[best], weights[best], closest[best]
        normals = unit_rows(interpolate(surface.normals, surface.triangles[found], weights))
        normals[self.is_cavity[found]] *= -1
        facing = np.where(self.is_cavity[found, None], -1, 1) * surface.triangle_normals[found]
        facing = np.where((weights > 0).all(axis=1, keepdims=True), facing, normals)
        is_outside = row_products(closest - places, facing) < 0
        is_outside[is_outside] = ~self._look_inside(places[is_outside], self.bodies[found[is_outside]])
        return Depths(np.where(is_outside, -distances[best], distances[best]), closest, normals)

    def _look_inside(self, places: Array, bodies: Array) -> Array:
        """Whether most rays first meet the back of the body. One folded triangle can mislead the closest point."""
        directions = np.tile(_LOOKS, (len(places), 1))
        hits = self.rays.cast(places.repeat(len(_LOOKS), axis=0), directions)[1]
        is_back = (row_products(self._surface.triangle_normals[hits], directions) > 0) != self.is_cavity[hits]
        is_back &= (hits >= 0) & (self.bodies[hits] == bodies.repeat(len(_LOOKS)))
        return is_back.reshape(-1, len(_LOOKS)).mean(axis=1) > 0.5

    def thickness(self, places: Array, normals: Array, body: int) -> Array:
        """(k,) how far the body goes on under places on its surface. Infinite where another body is in the way."""
        distances, hits = self.rays.cast(places - _NUDGE * normals, -normals)
        return np.where(self.bodies[hits] == body, distances, np.inf)

    @cached_property
    def _sites(self) -> tuple[KDTree, Array]:
        surface, random = self._surface, np.random.default_rng(0)
        by_area = np.searchsorted(np.cumsum(surface.areas), (np.arange(_SITES) + 0.5) * surface.area / _SITES)
        by_count = np.arange(0, len(surface.areas), 1 + len(surface.areas) // _SITES)
        chosen = np.concatenate([by_area, by_count, np.unique(self.bodies, return_index=True)[1].repeat(_WALKS)])
        places = interpolate(surface.points, surface.triangles[chosen], random.dirichlet(np.ones(3), len(chosen)))
        return KDTree(np.column_stack([places, _APART * self.bodies[chosen]])), chosen

    def _find_cavities(self) -> dict[int, int]:
        surface = self._surface
        if surface.island_count == 1:
            return {}
        given = measure_triangles(surface.vertices, surface.faces[surface.triangle_sources])[2]
        is_inward = np.bincount(self._islands, row_products(given, surface.triangle_normals) > 0) == 0
        is_inward[surface.islands[surface.boundary]] = False
        if not is_inward.any() or is_inward.all():
            return {}
        order, sizes = np.argsort(self._islands, kind="stable"), np.bincount(self._islands)
        islands = np.flatnonzero(is_inward)
        steps = sizes[islands, None] * np.arange(_PROBES) // _PROBES
        probes = order[(np.cumsum(sizes) - sizes)[islands, None] + steps].ravel()
        normals = surface.triangle_normals[probes]
        hits = self.rays.cast(surface.points[surface.triangles[probes]].mean(axis=1) + _NUDGE * normals, normals)[1]
        meets_cavity = (hits >= 0) & is_inward[self._islands[hits]]
        meets_wall = (hits >= 0) & ~meets_cavity & (row_products(surface.triangle_normals[hits], normals) > 0)
        is_enclosed = (meets_wall | meets_cavity).reshape(-1, _PROBES).all(axis=1)
        walls = np.where(meets_wall, hits, -1).reshape(-1, _PROBES).max(axis=1)
        is_enclosed &= walls >= 0
        return dict(zip(islands[is_enclosed].tolist(), walls[is_enclosed].tolist(), strict=True))
