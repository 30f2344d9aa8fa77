"""The volume that a move sweeps, and putting it back."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vec3 import edge_vector, plus, row, triple
from ..vectors import row_lengths, row_products, unit_rows
from .displacements import limited, point_area_vectors
from .islands import measure_islands, sum_over_triangles

_WIDEST_OPENING = 0.6  # As a share of the area. A sheet, with 1, encloses nothing; half a ball has 0.5.
_FLATTEST = 1e-6  # Less volume than this share of the area to the power 1.5 is rounding.
_NEWTON_STEPS = 12  # Two or three suffice, unless a limit on the move gets in the way.
_CLOSE_ENOUGH = 0.02  # Of the slack.
_LEAST_OFFSET = 1e-9  # In the surface's units, in which the shape is about 1 wide.
_LONGEST_STEP = 0.2  # Of the root of the free area. Further than this, the volume is not linear in the offset.
_VANISHED = 1e-16  # An island left with this share of its variance is a point.


def keep_volume(surface: Surface, displacements: Array, freedom: Array, limit: float) -> Array:
    """`displacements`, corrected until no island's volume changes. Each point helps by its `freedom` (N,).

    An island that is wholly free first gets back its place and extent. The rest is an offset along the normals.
    """
    is_whole = np.bincount(surface.islands, freedom < 1) == 0
    restored = np.where(is_whole[surface.islands, None], _with_old_extent(surface, displacements), displacements)
    return offset_volumes(surface, limited(restored, limit), freedom, np.zeros(surface.island_count), limit)


def offset_volumes(
    surface: Surface, displacements: Array, freedom: Array, slack: Array, limit: float = np.inf
) -> Array:
    """`displacements`, offset along the normals until each island's volume changes by no more than its `slack`."""
    islands, count = surface.islands, surface.island_count
    for _ in range(_NEWTON_STEPS):
        excess = swept_volumes(surface, displacements)
        excess -= np.clip(excess, -slack, slack)
        if (np.abs(excess) <= _CLOSE_ENOUGH * slack).all():
            break
        gradient = point_area_vectors(surface, displacements)
        slopes = np.bincount(islands, freedom * row_lengths(gradient), count)
        offsets = np.divide(excess, slopes, out=np.zeros(count), where=slopes > 0)
        if np.abs(offsets).max() < _LEAST_OFFSET:
            break
        reach = _LONGEST_STEP * np.sqrt(slopes)
        offsets = np.clip(offsets, -reach, reach)
        displacements = limited(displacements - unit_rows(gradient) * (freedom * offsets[islands])[:, None], limit)
    return displacements


def island_volumes(surface: Surface) -> Array:
    """What each island encloses, without sign; 0 for a sheet or a cloud."""
    if surface.is_cloud:
        return np.zeros(surface.island_count)
    areas, volumes, openings, _ = measure_islands(surface)
    return np.where(_encloses(volumes, areas, openings), np.abs(volumes), 0.0)


def swept_volumes(surface: Surface, displacements: Array) -> Array:
    """The volume that each island sweeps, positive on its outer side. It is exact for a closed one."""
    volumes = np.empty(len(surface.triangles))
    over_range(_sweep, len(volumes), surface.points, np.ascontiguousarray(displacements), surface.triangles, volumes)
    return sum_over_triangles(surface, volumes)


def volume_change(surface: Surface, displacements: Array) -> float | None:
    """As a share of the whole mesh's volume; none if it encloses nothing."""
    arrays = surface.points, displacements, surface.triangles, np.empty(0)
    change, volume = np.sum(over_range(_sweep, len(surface.areas), *arrays, grain=40_000), axis=0)
    opening = np.zeros(3)
    if surface.edge_uses.min() == 1:
        opening = np.einsum("i,ij->j", surface.areas, surface.triangle_normals)
        volume -= opening @ np.einsum("ij->j", surface.points) / (3 * len(surface.points))
    return float(change / volume) if _encloses(volume, surface.area, float(np.linalg.norm(opening))) else None


def _encloses(volume: Array | float, area: Array | float, opening: Array | float) -> Array:
    return np.logical_and(opening < _WIDEST_OPENING * area, np.abs(volume) > _FLATTEST * area**1.5)


def _with_old_extent(surface: Surface, displacements: Array) -> Array:
    """`displacements`, with each island moved and scaled back to the mean and variance that its points had."""
    islands, count = surface.islands, surface.island_count
    shares = sum_by(surface.triangles, surface.areas, len(islands))
    shares /= np.bincount(islands, shares)[islands]

    def centered(points: Array) -> tuple[Array, Array]:
        offsets = points - sum_by(islands, points * shares[:, None], count)[islands]
        return offsets, np.bincount(islands, shares * row_products(offsets, offsets))

    before, old_variances = centered(surface.points)
    after, new_variances = centered(surface.points + displacements)
    has_shape = new_variances > _VANISHED * old_variances
    scales = np.sqrt(old_variances / np.where(has_shape, new_variances, 1))
    return np.where(has_shape[islands, None], after * scales[islands, None] - before, 0.0)


@fast_kernel
def _sweep(
    start: int, stop: int, points: Array, displacements: Array, triangles: Array, volumes: Array
) -> tuple[float, float]:
    """The mean move times the area vector, which is quadratic in time and integrated exactly.

    Fills `volumes` unless it is empty, and returns their sum and the volume under the triangles, seen from the origin.
    """
    total = cones = 0.0
    for t in range(start, stop):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        u, du = edge_vector(points, a, b), edge_vector(displacements, a, b)
        v, dv = edge_vector(points, a, c), edge_vector(displacements, a, c)
        move = plus(plus(row(displacements, a), row(displacements, b)), row(displacements, c))
        mixed = triple(u, dv, move) + triple(du, v, move)
        swept = (triple(u, v, move) + mixed / 2 + triple(du, dv, move) / 3) / 6
        total += swept
        cones += triple(u, v, row(points, a)) / 6
        if len(volumes):
            volumes[t] = swept
    return total, cones
