"""Rebuilding the sharp edges that remeshing or scanning has blunted.

Each triangle in the band along such an edge takes the tangent plane of a smooth point nearby, and the band's points go
to where the planes of their triangles meet. Where neighbouring triangles took different planes, there is a crease.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..geometry.graph import components
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import inline, kernel
from ..vec3 import dot, row
from ..vectors import row_lengths, row_products, unit_rows
from .displacements import limited
from .explicit import Neighbors
from .islands import area_dispersions, group_means
from .modelling import find_modelling
from .region import Region
from .stairs import find_stairs

_SMOOTH = 1 - np.cos(np.radians(8))  # The greatest variance of the normals around a smooth point, on a clean mesh.
_PLANAR, _SHOULDER_RINGS = 1 - np.cos(np.radians(2.5)), 2  # Above this, points so near to a band are its shoulder.
_OVER_NOISE = 3.0  # On a noisy one, it is this many times the median.
_TIGHTEST = 1 - np.cos(np.radians(20))  # A greater variance is an edge whatever surrounds it, as on a thin rib.
_NEARBY_ROUNDS = 6  # Of averaging with the neighbours: enough to reach past a blunt edge's band.
_EXACT = 1e-5  # Variances below this count as equally good.
_ROUGHEST = 1 - np.cos(np.radians(15))  # With a greater median variance, an island is low-poly or too noisy.
_FEWEST_POINTS = 500  # So is one with fewer points.
_MOST_DISPERSION = 1.8  # Of the triangles' areas. Remeshing and scanning give 1.1 to 1.5.
_SMALLEST_FACE = 8  # Points. A smaller smooth patch is a chip in a blunt edge.
_LONGEST_MOVE = 2.0  # In edge lengths.
_PLANE_ROUNDS = 2  # Of averaging the tangent planes.
_SWEEPS = 8  # A plane spreads at least one triangle further in each.
_FURTHEST = 1.2  # In edge lengths: how far a point may be from its plane, and from where its planes meet.
_LEAST_COSINE = 0.1  # A triangle takes no plane that it stands across.
_CREASE_COST = 0.25  # Of each edge of a crease, against an edge length of distance. It keeps creases from zigzagging.
_CREASE = np.cos(np.radians(28))
_RANK = 0.035  # Planes that spread less than this share of the main eigenvalue are one curved face.
_RELAXATIONS = 6  # Of spreading the points evenly along their planes and creases.


class Sharpened(NamedTuple):
    displacements: Array
    """(N, 3)"""
    region: Region
    """The region after that move, whose surface's vertices are the old one's points."""


def sharpen(region: Region) -> Sharpened | None:
    """Rebuild the blunt edges of a mesh; none if it has no such edges."""
    surface = region.surface
    variances, is_smooth = _find_smooth_points(surface)
    in_band = ~is_smooth & _may_be_blunt(surface, variances)
    in_band &= region.selected & ~surface.boundary
    if not in_band.any():
        return None
    planes = _tangent_planes(surface, variances, is_smooth)
    sources = _assign_planes(surface, planes, np.where(is_smooth, variances, np.inf), region.spacing)
    in_band[surface.triangles[sources < 0]] = False
    if not in_band.any():
        return None
    planes = planes[sources]
    creases = _creases_between(surface, planes, sources >= 0)
    displacements = _snap(surface, planes, np.flatnonzero(in_band), creases, region.spacing)
    displacements *= region.influence[:, None]
    is_rebuilt = row_lengths(displacements) > 0
    return Sharpened(displacements, region.deformed(displacements, creases[is_rebuilt[creases].any(axis=1)]))


def _may_be_blunt(surface: Surface, variances: Array) -> Array:
    """(N,) the points of finely sampled islands. Where there are few, or they were modelled, each edge is meant."""
    islands, count = surface.islands, surface.island_count
    is_sampled = group_means(islands, variances < _ROUGHEST, count) > 0.5
    is_sampled &= (np.bincount(islands) >= _FEWEST_POINTS) & (area_dispersions(surface) < _MOST_DISPERSION)
    is_sampled &= group_means(islands, find_modelling(surface).modelled, count) < 0.5
    return (is_sampled & ~find_stairs(surface).stepped)[islands]


def _find_smooth_points(surface: Surface) -> tuple[Array, Array]:
    """The variance (N,) of the normals around each point, and whether noise or an even curve explains it."""
    count = len(surface.points)
    vectors = sum_by(surface.triangles, surface.triangle_normals * surface.areas[:, None], count)
    variances = np.maximum(1 - row_lengths(vectors) / sum_by(surface.triangles, surface.areas, count), 0)
    noise = _OVER_NOISE * float(np.median(variances))
    curving = np.minimum(_OVER_NOISE * _typical_nearby(surface, variances), _TIGHTEST)
    is_rough = variances > np.maximum(curving, max(_SMOOTH, noise))
    is_bent = variances > max(_PLANAR, noise)
    for _ in range(_SHOULDER_RINGS):
        is_near = np.zeros(count, bool)
        is_near[surface.edges[is_rough[surface.edges].any(axis=1)]] = True
        is_rough |= is_near & is_bent
    patches = components(surface.edges[~is_rough[surface.edges].any(axis=1)], count)
    return variances, np.bincount(patches)[patches] >= _SMALLEST_FACE


def _typical_nearby(surface: Surface, variances: Array) -> Array:
    """(N,) A blunt edge stands out from this, and the wall of a narrow hole does not."""
    means, spreads = Neighbors.uniform(surface).means(np.arange(len(variances))), np.sqrt(variances)
    for _ in range(_NEARBY_ROUNDS):
        spreads = means @ spreads
    return spreads**2


def _tangent_planes(surface: Surface, variances: Array, is_smooth: Array) -> Array:
    """(N, 4) a unit normal and an offset for each smooth point, which lean on its smoothest neighbours."""
    count = len(variances)
    edges = surface.edges[is_smooth[surface.edges].all(axis=1)]
    ends = edges.ravel(), edges[:, ::-1].ravel()
    adjacency = csr_array((np.ones(edges.size), ends), shape=(count, count))
    weights = 1 / (variances + np.median(variances) + _EXACT)
    sums = np.column_stack([surface.normals, surface.points, np.ones(count)]) * weights[:, None]
    for _ in range(_PLANE_ROUNDS):
        sums += adjacency @ sums
    normals = unit_rows(sums[:, :3])
    return np.column_stack([normals, row_products(normals, sums[:, 3:6] / sums[:, 6:])])


def _assign_planes(surface: Surface, planes: Array, variances: Array, spacing: float) -> Array:
    """(M,) the point whose plane each triangle takes, or -1. A triangle with smooth corners takes the smoothest."""
    triangles = surface.triangles
    sources = triangles[np.arange(len(triangles)), variances[triangles].argmin(axis=1)]
    band = np.flatnonzero(np.isinf(variances[sources]))
    sources[band] = -1
    _spread_planes(surface.points, triangles, surface.triangle_normals, surface.twins, planes, band, spacing, sources)
    return sources


@kernel
def _spread_planes(
    points: Array,
    triangles: Array,
    normals: Array,
    twins: Array,
    planes: Array,
    band: Array,
    spacing: float,
    sources: Array,
) -> None:
    """Give each triangle of the `band` the best of its neighbours' planes, again and again."""
    for _ in range(_SWEEPS):
        for t in band:
            best, least = -1, np.inf
            for k in range(3):
                source = sources[twins[t, k] // 3] if twins[t, k] >= 0 else -1
                if source < 0 or dot(row(planes, source), row(normals, t)) < _LEAST_COSINE:
                    continue
                cost = _distance(points, triangles, t, planes, source) / spacing
                if cost > _FURTHEST:
                    continue
                for j in range(3):
                    other = sources[twins[t, j] // 3] if twins[t, j] >= 0 else -1
                    if other >= 0 and dot(row(planes, source), row(planes, other)) < _CREASE:
                        cost += _CREASE_COST
                if cost < least:
                    best, least = source, cost
            sources[t] = best


@inline
def _distance(points: Array, triangles: Array, t: int, planes: Array, source: int) -> float:
    """The mean distance of a triangle's corners from a plane."""
    total = 0.0
    for k in range(3):
        total += abs(dot(row(points, triangles[t, k]), row(planes, source)) - planes[source, 3])
    return total / 3


def _creases_between(surface: Surface, planes: Array, has_plane: Array) -> Array:
    """(k, 2) the edges at which the triangles' `planes` (M, 4) meet at an angle."""
    twins = surface.twins.ravel()
    halfedges = np.flatnonzero(twins > np.arange(len(twins)))
    first, second = halfedges // 3, twins[halfedges] // 3
    is_crease = has_plane[first] & has_plane[second] & (row_products(planes[first, :3], planes[second, :3]) < _CREASE)
    return surface.edges[surface.triangle_edges.ravel()[halfedges[is_crease]]]


def _snap(surface: Surface, planes: Array, band: Array, creases: Array, spacing: float) -> Array:
    """Displacements (N, 3) that spread the points of the `band` evenly over the places where their planes meet."""
    count = len(surface.points)
    projectors, anchors = _intersect_planes(surface, planes, band)
    snapped = np.einsum("kij,kj->ki", projectors, surface.points[band]) + anchors
    is_near = row_lengths(snapped - surface.points[band]) < _FURTHEST * spacing
    band, projectors, anchors = band[is_near], projectors[is_near], anchors[is_near]
    points = surface.points.copy()
    points[band] = snapped[is_near]
    around = Neighbors.uniform(surface).means(band)
    along = csr_array((np.ones(creases.size), (creases.ravel(), creases[:, ::-1].ravel())), shape=(count, count))[band]
    on_line = np.diff(along.indptr)[:, None] == 2
    for _ in range(_RELAXATIONS):
        means = np.where(on_line, along @ points / 2, around @ points)
        points[band] = np.einsum("kij,kj->ki", projectors, (points[band] + means) / 2) + anchors
    return limited(points - surface.points, _LONGEST_MOVE * spacing)


def _intersect_planes(surface: Surface, planes: Array, band: Array) -> tuple[Array, Array]:
    """The plane, line or corner on which each point of the `band` belongs, as x -> projector (3, 3) @ x + anchor (3,).

    That is the least-squares meeting of its triangles' planes, as in a quadric error metric.
    """
    in_band = np.zeros(len(surface.points), bool)
    in_band[band] = True
    near = np.flatnonzero(in_band[surface.triangles].any(axis=1))
    quadrics = np.einsum("ti,tj->tij", planes[near, :3], planes[near])
    quadrics = sum_by(surface.triangles[near], quadrics, len(in_band))[band]
    values, vectors = np.linalg.eigh(quadrics[:, :, :3])
    is_bound = values > _RANK * values[:, -1:]
    projectors = np.einsum("kia,ka,kja->kij", vectors, ~is_bound, vectors)
    # Solved about the point itself, since the directions that are dropped would shift an answer far from the origin.
    points = surface.points[band]
    residuals = quadrics[:, :, 3] - np.einsum("kij,kj->ki", quadrics[:, :, :3], points)
    steps = np.einsum("kja,kj->ka", vectors, residuals) * is_bound / np.where(is_bound, values, 1)
    targets = points + np.einsum("kia,ka->ki", vectors, steps)
    return projectors, targets - np.einsum("kij,kj->ki", projectors, targets)
