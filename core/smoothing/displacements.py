"""What every tool that moves vertices ends with: limits on the move, and the report on it."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, inline, over_range
from ..vectors import row_lengths, row_products, unit_rows

_WIDEST_OPENING = 0.6  # As a share of the area. A sheet, with 1, encloses nothing; half a ball has 0.5.


def limited(displacements: Array, limit: float | Array) -> Array:
    """`displacements` (N, 3), each shortened to at most `limit`."""
    return displacements * np.minimum(1, limit / np.maximum(row_lengths(displacements), 1e-300))[:, None]


def area_vectors(surface: Surface, displacements: Array) -> Array:
    """(N, 3) each point's normal times its share of the area, after the move: the gradient of the volume."""
    moved, total = surface.points + displacements, np.zeros_like(displacements)
    for triangles in surface.triangulations:
        _, areas, normals = measure_triangles(moved, triangles)
        vectors = normals * areas[:, None]
        if not surface.is_cloud:
            total += sum_by(triangles, vectors, len(moved))
            continue
        for corners in triangles.T:
            signs = np.sign(row_products(vectors, surface.normals.take(corners, axis=0)))
            total += sum_by(corners, vectors * signs[:, None], len(moved))
    return total / (3 * len(surface.triangulations))


def along_normals(surface: Surface, displacements: Array) -> Array:
    """The least moves that take each point to the tangent plane at which `displacements` would leave it."""
    normals = unit_rows(area_vectors(surface, displacements))
    return normals * row_products(normals, displacements)[:, None]


def keep_volume(surface: Surface, displacements: Array, freedom: Array, limit: float) -> Array:
    """`displacements`, corrected until no island's volume changes. Each point helps by its `freedom` (N,).

    An island that is wholly free first gets back its place and extent. The rest is an offset along the normals.
    """
    whole = np.bincount(surface.islands, freedom < 1) == 0
    displacements = limited(
        np.where(whole[surface.islands, None], _with_old_extent(surface, displacements), displacements), limit
    )
    return offset_volumes(surface, displacements, freedom, np.zeros(surface.island_count), limit)


def offset_volumes(
    surface: Surface, displacements: Array, freedom: Array, slack: Array, limit: float = np.inf
) -> Array:
    """`displacements`, offset along the normals until each island's volume changes by no more than its `slack`."""
    islands, count = surface.islands, surface.island_count
    for _ in range(12):
        excess = _by_island(surface, swept_volumes(surface, displacements))
        excess -= np.clip(excess, -slack, slack)
        if (np.abs(excess) <= 0.02 * slack).all():
            break
        gradient = area_vectors(surface, displacements)
        slopes = np.bincount(islands, freedom * row_lengths(gradient), count)
        offsets = np.divide(excess, slopes, out=np.zeros(count), where=slopes > 0)
        if np.abs(offsets).max() < 1e-9:
            break
        reach = 0.2 * np.sqrt(slopes)
        offsets = np.clip(offsets, -reach, reach)
        displacements = limited(displacements - unit_rows(gradient) * (freedom * offsets[islands])[:, None], limit)
    return displacements


def island_volumes(surface: Surface) -> Array:
    """What each island encloses, seen from its middle; 0 for a sheet or a cloud."""

    def measure() -> Array:
        islands, count = surface.islands, surface.island_count
        middles = sum_by(islands, surface.points, count) / np.bincount(islands)[:, None]
        volumes = -_by_island(surface, swept_volumes(surface, middles.take(islands, axis=0) - surface.points))
        areas, openings = _by_island(surface, surface.areas), np.zeros(count)
        if surface.boundary.any():
            openings = row_lengths(
                sum_by(islands.take(surface.triangles[:, 0]), surface.triangle_normals * surface.areas[:, None], count)
            )
        return np.where(_encloses(volumes, areas, openings), volumes, 0.0)

    return np.zeros(1) if surface.is_cloud else surface.remember("island volumes", measure)


def _by_island(surface: Surface, values: Array) -> Array:
    if surface.island_count == 1:
        return np.array([values.sum()])
    return np.bincount(surface.islands.take(surface.triangles[:, 0]), values, surface.island_count)


def _with_old_extent(surface: Surface, displacements: Array) -> Array:
    """`displacements`, with each island moved and scaled back to the mean and spread that its points had."""
    islands, count = surface.islands, surface.island_count
    shares = sum_by(surface.triangles, surface.areas, len(islands))
    shares /= np.bincount(islands, shares)[islands]
    before, after = (
        points - sum_by(islands, points * shares[:, None], count)[islands]
        for points in (surface.points, surface.points + displacements)
    )
    old, new = (np.bincount(islands, shares * row_products(spread, spread)) for spread in (before, after))
    # An island that has shrunk to a point has no shape left to scale up, and is left as it was.
    alive = new > 1e-16 * old
    return np.where(alive[islands, None], after * np.sqrt(old / np.where(alive, new, 1))[islands, None] - before, 0.0)


def swept_volumes(surface: Surface, displacements: Array) -> Array:
    """(M,) the volume that each triangle sweeps, positive on its outer side. The sum is exact on a closed part."""
    volumes = np.empty(len(surface.triangles))
    over_range(_sweep, len(volumes), surface.points, np.ascontiguousarray(displacements), surface.triangles, volumes)
    return volumes


def volume_change(surface: Surface, displacements: Array) -> float | None:
    sums = over_range(
        _sweep, len(surface.areas), surface.points, displacements, surface.triangles, np.empty(0), grain=40_000
    )
    (change, volume), opening = np.sum(sums, axis=0), np.zeros(3)
    if surface.edge_uses.min() == 1:
        opening = np.einsum("i,ij->j", surface.areas, surface.triangle_normals)
        volume -= opening @ np.einsum("ij->j", surface.points) / (3 * len(surface.points))
    return float(change / volume) if _encloses(volume, surface.area, float(np.linalg.norm(opening))) else None


def _encloses(volume: Array | float, area: Array | float, opening: Array | float) -> Array:
    """`opening` is the length of the sum of the area vectors."""
    return np.logical_and(opening < _WIDEST_OPENING * area, np.abs(volume) > 1e-6 * area**1.5)


@inline
def side_of(field: Array, start: np.uint32, end: np.uint32) -> tuple[float, float, float]:
    return field[end, 0] - field[start, 0], field[end, 1] - field[start, 1], field[end, 2] - field[start, 2]


@inline
def _triple(u: tuple[float, float, float], v: tuple[float, float, float], w: tuple[float, float, float]) -> float:
    return (u[1] * v[2] - u[2] * v[1]) * w[0] + (u[2] * v[0] - u[0] * v[2]) * w[1] + (u[0] * v[1] - u[1] * v[0]) * w[2]


@fast_kernel
def _sweep(
    start: int, stop: int, points: Array, displacements: Array, triangles: Array, volumes: Array
) -> tuple[float, float]:
    """The mean move times the area vector, which is quadratic in time and integrated exactly.

    Fills `volumes` unless it is empty, and returns their sum and the volume under the triangles, seen from the origin.
    """
    total = cones = 0.0
    for t in range(start, stop):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        u, v, du, dv = (
            side_of(points, a, b),
            side_of(points, a, c),
            side_of(displacements, a, b),
            side_of(displacements, a, c),
        )
        move = (
            displacements[a, 0] + displacements[b, 0] + displacements[c, 0],
            displacements[a, 1] + displacements[b, 1] + displacements[c, 1],
            displacements[a, 2] + displacements[b, 2] + displacements[c, 2],
        )
        mixed = _triple(u, dv, move) + _triple(du, v, move)
        swept = (_triple(u, v, move) + mixed / 2 + _triple(du, dv, move) / 3) / 6
        total, cones = total + swept, cones + _triple(u, v, (points[a, 0], points[a, 1], points[a, 2])) / 6
        if len(volumes):
            volumes[t] = swept
    return total, cones
