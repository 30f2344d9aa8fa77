"""Finding the triangles that a move inverts (turns over), and holding their corners back."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vectors import row_products, unit_rows
from .displacements import side_of

_RIGHT_ANGLE = 1e-3  # The cosine that counts as one, so that rounding to single precision cannot tip a face over.
_FLUSH = np.cos(np.radians(30))  # A triangle this level with a sound neighbour is no fold.
_HALVINGS = 5  # After so many, what is left of a move is not worth keeping.


def find_rotated(surface: Surface, displacements: Array) -> Array:
    """The indices of the triangles whose normals (N, 3) `displacements` rotate by a right angle or more."""
    rotated = np.empty(len(surface.triangles), bool)
    shape = surface.points, surface.triangles, surface.triangle_normals
    over_range(_flag_rotated, len(rotated), *shape, np.ascontiguousarray(displacements), rotated, grain=40_000)
    return np.flatnonzero(rotated)


def find_inverted(surface: Surface, displacements: Array, guides: Array | None = None) -> Array:
    """The indices of the triangles that rotate by a right angle or more, and not toward their corners' `guides`.

    The guides (N, 3) say which way the surface faces, so that undoing a fold is no inversion; where they are zero,
    every such rotation is one. They default to the normals before the move.
    """
    rotated = find_rotated(surface, displacements)
    if not len(rotated):
        return rotated
    if guides is None:
        guides = _normals_around(surface, rotated)
    return rotated[are_inverted(surface, rotated, displacements, guides)]


def are_inverted(surface: Surface, chosen: Array, displacements: Array, guides: Array) -> Array:
    """The test of `find_inverted`, as a flag for each of the `chosen` triangles."""
    before, after = surface.triangle_normals[chosen], _normals_after(surface, chosen, displacements)
    inverted = row_products(before, after) <= _RIGHT_ANGLE
    guide = guides[surface.triangles[chosen]].sum(axis=1)
    suspects = np.flatnonzero(inverted & guide.any(axis=1) & after.any(axis=1))
    before, after = before[suspects], after[suspects]
    is_righted = row_products(after - before, guide[suspects]) > 0
    # Beside a crease the guides are a blend of both sides, and a neighbour is the better witness.
    for twins in surface.twins[chosen[suspects]].T:
        beside = _normals_after(surface, twins // 3, displacements)
        is_sound = (twins >= 0) & (row_products(beside, surface.triangle_normals[twins // 3]) > _RIGHT_ANGLE)
        is_righted |= is_sound & (row_products(beside, after) > _FLUSH)
    inverted[suspects[is_righted]] = False
    return inverted


def _normals_after(surface: Surface, chosen: Array, displacements: Array) -> Array:
    corners = surface.triangles[chosen]
    moved = surface.points[corners] + displacements[corners]
    return unit_rows(np.cross(moved[:, 1] - moved[:, 0], moved[:, 2] - moved[:, 0]))


def hold_back(surface: Surface, displacements: Array, guides: Array | None = None, averagings: int = 0) -> Array:
    """`displacements` (N, 3), changed at the corners of inverted triangles until there is none; else the same array.

    A corner's move is halved, and in the end given up. Before that, it is drawn `averagings` times toward the mean
    move of those triangles, which leaves no dimple where a whole neighbourhood moves far. A point at rest stays so.
    Each point changes a few times at most, so the cost is linear.
    """
    inverted = find_inverted(surface, displacements, guides)
    if not len(inverted):
        return displacements
    if guides is None:
        guides = surface.normals
    displacements = displacements.copy()
    attempts = np.zeros(len(displacements), int)
    incidence = incident_triangles(surface)
    while len(inverted):
        corners = surface.triangles[inverted]
        points, slots = np.unique(corners.ravel(), return_inverse=True)
        means = sum_by(slots.reshape(-1, 3), displacements[corners].mean(axis=1), len(points))
        means /= np.bincount(slots)[:, None]
        is_moving = displacements[points].any(axis=1)
        points, means = points[is_moving], means[is_moving]
        attempts[points] += 1
        targets = np.where(attempts[points, None] <= averagings, means, 0.0)
        displacements[points] = (displacements[points] + targets) / 2
        displacements[points[attempts[points] > averagings + _HALVINGS]] = 0
        touched = incidence[points].indices
        touched = np.union1d(touched, surface.twins[touched].clip(0) // 3)
        inverted = touched[are_inverted(surface, touched, displacements, guides)]
    return displacements


def incident_triangles(surface: Surface) -> csr_array:
    """(N, M) with an entry for each triangle at each point."""

    def build() -> csr_array:
        corners = surface.triangles.ravel()
        starts = np.arange(0, len(corners) + 1, 3)
        shape = len(surface.triangles), len(surface.points)
        return csr_array((np.ones(len(corners), bool), corners, starts), shape=shape).T.tocsr()

    return surface.remember("incident triangles", build)


def _normals_around(surface: Surface, chosen: Array) -> Array:
    """`surface.normals`, right only at the corners of the `chosen` triangles, which on a large mesh are few."""
    if len(surface.triangulations) > 1:
        return surface.normals
    is_corner = np.zeros(len(surface.points), bool)
    is_corner[surface.triangles[chosen]] = True
    first, second, third = is_corner.take(surface.triangles).T
    around = surface.triangles[first | second | third]
    _, areas, normals = measure_triangles(surface.points, around)
    return unit_rows(sum_by(around, normals * areas[:, None], len(is_corner)))


@fast_kernel
def _flag_rotated(
    start: int, stop: int, points: Array, triangles: Array, normals: Array, displacements: Array, rotated: Array
) -> None:
    for t in range(start, stop):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        u, du = side_of(points, a, b), side_of(displacements, a, b)
        v, dv = side_of(points, a, c), side_of(displacements, a, c)
        u = u[0] + du[0], u[1] + du[1], u[2] + du[2]
        v = v[0] + dv[0], v[1] + dv[1], v[2] + dv[2]
        x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
        facing = x * normals[t, 0] + y * normals[t, 1] + z * normals[t, 2]
        rotated[t] = facing * abs(facing) <= _RIGHT_ANGLE**2 * (x * x + y * y + z * z)
