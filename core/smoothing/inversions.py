"""Finding the triangles that a move inverts (turns over), and changing the move so that it does not."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, identity
from scipy.sparse.linalg import splu

from ..arrays import Array
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vec3 import cross, dot, edge_vector, plus, row
from ..vectors import row_products, unit_rows
from .explicit import Neighbors
from .sheets import tie_sides

Test = Callable[[Array, Array], Array]
"""Given the indices of some triangles and the displacements (N, 3), whether each of those is inverted."""

_RIGHT_ANGLE = 0.01  # The cosine that counts as one, so that rounding to single precision cannot tip a face over.
_FLUSH = np.cos(np.radians(30))  # Triangles this level with each other are parts of one smooth surface.
_LEVEL = np.cos(np.radians(60))  # A triangle that ends this level with all its neighbours has been carried round.
_FOLDED = np.cos(np.radians(148))  # Triangles that meet at more than this lie on each other,
_OPEN = np.cos(np.radians(135))  # and it is the move's doing if they met at less than this before.
_AVERAGINGS = 8  # Enough to carry a sliver's corners along together.
_HALVINGS = 5  # After so many, what is left of a move is not worth keeping.
_SLIDE_TIMES = 1.6 ** np.arange(14)  # From one step toward the neighbours' mean to a membrane over the tangle.
_ROUNDS_PER_RING = 3  # A tangle that lasts takes in its surroundings.
_NO_PAIRS = np.empty((0, 2), int)


def find_rotated(surface: Surface, displacements: Array) -> Array:
    """The indices of the triangles whose normals `displacements` (N, 3) rotate by a right angle or more."""
    rotated = np.empty(len(surface.triangles), bool)
    shape = surface.points, surface.triangles, surface.triangle_normals
    over_range(_flag_rotated, len(rotated), *shape, np.ascontiguousarray(displacements), rotated, grain=40_000)
    return np.flatnonzero(rotated)


def hold_back(surface: Surface, displacements: Array, *, rebuilds: bool = False) -> Array:
    """`displacements` (N, 3), halved at the corners of inverted triangles until there is none; else the same array.

    A triangle is inverted if it rotates by a right angle or more, unless that undoes a fold or leaves it level with
    its neighbours. If the move `rebuilds` a region, it may face any way, but not end folded onto a neighbour.
    """
    if rebuilds:
        return _restrain(surface, displacements, _find_moved(surface, displacements), _fold_test(surface))
    return _restrain(surface, displacements, find_rotated(surface, displacements), _inversion_test(surface, None))


def stop_short(
    surface: Surface,
    displacements: Array,
    may_unfold: Array | None = None,
    pairs: Array = _NO_PAIRS,
    may_slide: Array | None = None,
) -> Array:
    """A solver's last step: `hold_back`, but a corner's move is first drawn toward its triangle's, to leave no dimple.

    Only among points that `may_unfold` (N,), by default all, is any right angle allowed. Points that `may_slide` (N,),
    by default none, first try to right their triangles by going toward their neighbours. Tied `pairs` stay tied.
    """
    test, rotated = _inversion_test(surface, may_unfold), find_rotated(surface, displacements)
    if len(rotated) and may_slide is not None and may_slide.any():
        displacements = _slide(surface, displacements, rotated, test, may_slide, pairs)
        rotated = find_rotated(surface, displacements)
    return _restrain(surface, displacements, rotated, test, pairs, _AVERAGINGS)


def untangle(surface: Surface, displacements: Array, may_slide: Array, pairs: Array = _NO_PAIRS) -> Array:
    """The last step of a solver that rebuilds a region: the corners of new folds go toward their neighbours' mean.

    Only those that `may_slide` (N,) do. What that does not mend is held back.
    """
    test, moved = _fold_test(surface), _find_moved(surface, displacements)
    return _restrain(surface, _slide(surface, displacements, moved, test, may_slide, pairs), moved, test, pairs)


def _slide(
    surface: Surface, displacements: Array, suspects: Array, test: Test, may_slide: Array, pairs: Array
) -> Array:
    """Smooth the corners of inverted triangles by backward Laplacian steps, longer and wider in each round."""
    tangled = np.empty(0, int)
    for done, time in enumerate(_SLIDE_TIMES):
        corners = surface.triangles[suspects[test(suspects, displacements)]].ravel()
        corners = np.unique(corners[may_slide[corners]])
        if not len(corners):
            break
        neighbors = Neighbors.uniform(surface)
        for _ in range(done // _ROUNDS_PER_RING):
            ring = neighbors.means(corners).indices
            corners = np.union1d(corners, ring[may_slide[ring]])
        means = neighbors.means(corners)
        pulls = means @ surface.points + means @ displacements - surface.points[corners] - displacements[corners]
        system = (1 + 1 / time) * identity(len(corners)) - means[:, corners]
        if not len(tangled):
            displacements = displacements.copy()
        displacements[corners] += splu(system.tocsc()).solve(pulls)
        displacements = tie_sides(displacements, pairs)
        tangled = np.union1d(tangled, corners)
        suspects = _triangles_around(surface, tangled)
    return displacements


def _find_moved(surface: Surface, displacements: Array) -> Array:
    """The indices of the triangles that have a corner that moves."""
    first, second, third = displacements.any(axis=1).take(surface.triangles).T
    return np.flatnonzero(first | second | third)


def _triangles_around(surface: Surface, points: Array) -> Array:
    """The triangles at the `points`, and their neighbours: all whose test a move of those points can change."""
    touched = incident_triangles(surface)[points].indices
    return np.union1d(touched, surface.twins[touched].clip(0) // 3)


def _inversion_test(surface: Surface, may_unfold: Array | None) -> Test:
    def test(chosen: Array, displacements: Array) -> Array:
        before, after = surface.triangle_normals[chosen], _normals_after(surface, chosen, displacements)
        inverted = row_products(before, after) <= _RIGHT_ANGLE
        is_excusable = inverted & after.any(axis=1)
        if may_unfold is not None:
            is_excusable &= may_unfold[surface.triangles[chosen]].all(axis=1)
        suspects = np.flatnonzero(is_excusable)
        if not len(suspects):
            return inverted
        chosen, before, after = chosen[suspects], before[suspects], after[suspects]
        guides = surface.normals[surface.triangles[chosen]].sum(axis=1)
        is_righted = row_products(after - before, guides) > 0
        is_level = np.ones(len(chosen), bool)
        for twins in surface.twins[chosen].T:
            beside = _normals_after(surface, twins // 3, displacements)
            cosines = np.where(twins >= 0, row_products(beside, after), -1)
            is_flush = cosines > _FLUSH
            is_level &= cosines > _LEVEL
            # Beside a crease the guides are a blend of both sides, and a sound neighbour is the better witness.
            is_righted |= is_flush & (row_products(beside, surface.triangle_normals[twins // 3]) > _RIGHT_ANGLE)
        inverted[suspects[is_righted | is_level]] = False
        return inverted

    return test


def _fold_test(surface: Surface) -> Test:
    def test(chosen: Array, displacements: Array) -> Array:
        before, after = surface.triangle_normals[chosen], _normals_after(surface, chosen, displacements)
        is_folded = np.zeros(len(chosen), bool)
        for twins in surface.twins[chosen].T:
            beside = _normals_after(surface, twins // 3, displacements)
            was_open = (twins >= 0) & (row_products(surface.triangle_normals[twins // 3], before) > _OPEN)
            is_folded |= was_open & (row_products(beside, after) < _FOLDED)
        return is_folded

    return test


def _normals_after(surface: Surface, chosen: Array, displacements: Array) -> Array:
    corners = surface.triangles[chosen]
    moved = surface.points[corners] + displacements[corners]
    return unit_rows(np.cross(moved[:, 1] - moved[:, 0], moved[:, 2] - moved[:, 0]))


def _restrain(
    surface: Surface, displacements: Array, suspects: Array, test: Test, pairs: Array = _NO_PAIRS, averagings: int = 0
) -> Array:
    """Change the moves at the inverted triangles among the `suspects`, and at any that follow, until there is none.

    A corner's move is drawn `averagings` times toward the mean of those triangles', then halved, and in the end given
    up. A point at rest stays so. Each point changes a few times at most, so the cost is linear.
    """
    inverted = suspects[test(suspects, displacements)] if len(suspects) else suspects
    if not len(inverted):
        return displacements
    displacements = displacements.copy()
    attempts, partners = np.zeros(len(displacements), int), np.arange(len(displacements))
    partners[pairs] = pairs[:, ::-1]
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
        displacements[points] = displacements[partners[points]] = displacements[_representatives(points, partners)]
        touched = _triangles_around(surface, np.union1d(points, partners[points]))
        inverted = touched[test(touched, displacements)]
    return displacements


def _representatives(points: Array, partners: Array) -> Array:
    """For each of `points`, itself, or the lower of a pair if both are among them."""
    return np.where(np.isin(partners[points], points), np.minimum(points, partners[points]), points)


def incident_triangles(surface: Surface) -> csr_array:
    """(N, M) with an entry for each triangle at each point."""

    def build() -> csr_array:
        corners = surface.triangles.ravel()
        starts = np.arange(0, len(corners) + 1, 3)
        shape = len(surface.triangles), len(surface.points)
        return csr_array((np.ones(len(corners), bool), corners, starts), shape=shape).T.tocsr()

    return surface.remember("incident triangles", build)


@fast_kernel
def _flag_rotated(
    start: int, stop: int, points: Array, triangles: Array, normals: Array, displacements: Array, rotated: Array
) -> None:
    for t in range(start, stop):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        u = plus(edge_vector(points, a, b), edge_vector(displacements, a, b))
        v = plus(edge_vector(points, a, c), edge_vector(displacements, a, c))
        normal = cross(u, v)
        facing = dot(normal, row(normals, t))
        rotated[t] = facing * abs(facing) <= _RIGHT_ANGLE**2 * dot(normal, normal)
