"""Curvature by fitting a height function to the rings around each vertex (Cazals and Pouget 2005).

The fit is cubic, so that the change of curvature across an uneven or one-sided neighbourhood does not leak into the
curvature itself. It also judges itself: where the vertices do not sample a smooth surface, its trust falls to 0.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import fast_kernel, inline

# The unknowns, in order: 2 of tilt, 4 cubic and 3 quadratic. The height comes last, so that one Cholesky factorisation
# also gives the residual. With these multiples of the mixed terms, no sum of squares depends on the tangent axes.
_TERMS = 10
_ROOT_2, _ROOT_3 = math.sqrt(2), math.sqrt(3)
_MOST_NEIGHBORS = 256
_HUB = 40  # Rings do not grow through a vertex with more edges than this, such as the centre of a fan.


def fit_jets(start: int, stop: int, points: Array, *arguments: Any) -> None:
    """Fit points `start` to `stop`. See `_fit` for the arguments."""
    scratch = np.zeros(len(points), np.int32), np.empty(_MOST_NEIGHBORS, np.int32), np.empty((_TERMS, _MOST_NEIGHBORS))
    matrices = np.empty((_TERMS, _TERMS)), np.empty(_TERMS)
    _fit(start, stop, points, *(arguments + scratch + matrices))


@inline
def _gather(point: int, starts: Array, neighbors: Array, wanted: int, seen: Array, found: Array) -> tuple[int, int]:
    """Two whole rings, or more to get `wanted` points. Returns where the first ring and the last end in `found`."""
    seen[point], found[0] = point + 1, point
    done, count, first, rings = 0, 1, 0, 0
    while done < count and (rings < 2 or count <= wanted):
        ring_end = count
        for index in range(done, ring_end):
            low, high = starts[found[index]], starts[found[index] + 1]
            if high - low <= _HUB or index == 0:
                for slot in range(low, high):
                    other = neighbors[slot]
                    found[count] = other
                    count = min(count + (seen[other] != point + 1), _MOST_NEIGHBORS - 1)
                    seen[other] = point + 1
        done, rings = ring_end, rings + 1
        first = count if rings == 1 else first
    return first, count


@inline
def _localize(points: Array, frames: Array, found: Array, first: int, count: int, terms: Array) -> tuple[float, ...]:
    """Put x, y and height in `terms`. Returns their RMS distance, and the steepest sine in ring one and in all."""
    point, total, near, far = found[0], 0.0, 0.0, 0.0
    for j in range(count - 1):
        other = found[j + 1]
        dx, dy = points[other, 0] - points[point, 0], points[other, 1] - points[point, 1]
        dz = points[other, 2] - points[point, 2]
        terms[0, j] = dx * frames[point, 0, 0] + dy * frames[point, 0, 1] + dz * frames[point, 0, 2]
        terms[1, j] = dx * frames[point, 1, 0] + dy * frames[point, 1, 1] + dz * frames[point, 1, 2]
        terms[9, j] = dx * frames[point, 2, 0] + dy * frames[point, 2, 1] + dz * frames[point, 2, 2]
        square = dx * dx + dy * dy + dz * dz + 1e-300
        total += square
        far = max(far, terms[9, j] * terms[9, j] / square)
        near = far if j + 1 < first else near
    return math.sqrt(total / (count - 1)), math.sqrt(near), math.sqrt(far)


@inline
def _expand(terms: Array, count: int, size: float) -> None:
    """Fill in the weighted monomials. The quadratic ones use the distance in space, which makes spheres exact."""
    for j in range(count):
        x, y, z = terms[0, j] / size, terms[1, j] / size, terms[9, j] / size
        xx, yy = x * x, y * y
        weight = 1 / (0.5 + xx + yy + z * z)
        lifted = weight * (1 + z * z / (xx + yy + 1e-30))
        terms[0, j], terms[1, j], terms[9, j] = weight * x, weight * y, weight * z
        terms[2, j], terms[3, j] = weight * xx * x, weight * yy * y
        terms[4, j], terms[5, j] = weight * _ROOT_3 * xx * y, weight * _ROOT_3 * x * yy
        terms[6, j], terms[7, j], terms[8, j] = lifted * xx, lifted * _ROOT_2 * x * y, lifted * yy


@inline
def _least_squares(terms: Array, count: int, stiffness: float, system: Array, solution: Array) -> None:
    """Leaves U D^-1 U^T in the upper triangle of `system`. `stiffness` holds the cubic terms back."""
    for a in range(_TERMS):
        for b in range(_TERMS):
            system[a, b] = 0.0
        system[a, a] = stiffness if 2 <= a < 6 else 1e-12
    for j in range(count):
        for a in range(_TERMS):
            for b in range(a, _TERMS):
                system[a, b] += terms[a, j] * terms[b, j]
    for pivot in range(_TERMS - 1):
        system[pivot, pivot] = max(system[pivot, pivot], 1e-13)
        for a in range(pivot + 1, _TERMS):
            ratio = system[pivot, a] / system[pivot, pivot]
            for b in range(a, _TERMS):
                system[a, b] -= ratio * system[pivot, b]
    for a in range(_TERMS - 2, -1, -1):
        rest = system[a, 9]
        for b in range(a + 1, _TERMS - 1):
            rest -= system[a, b] * solution[b]
        solution[a] = rest / system[a, a]


@inline
def _relative_error(system: Array, solution: Array, count: int) -> float:
    """The standard error of the three quadratic terms, over their size."""
    p, q, r = system[6, 7] / system[6, 6], system[6, 8] / system[6, 6], system[7, 8] / system[7, 7]
    s = p * r - q
    spread = 1 / system[6, 6] + (1 + p * p) / system[7, 7] + (1 + r * r + s * s) / system[8, 8]
    size = solution[6] * solution[6] + solution[7] * solution[7] + solution[8] * solution[8]
    return math.sqrt(max(system[9, 9] - 1e-12, 0.0) / (count - 9) * spread / (size + 1e-300))


@inline
def _is_strip(border: Array, found: Array, count: int) -> bool:
    """Two rows of vertices say nothing of the curvature between them: those of a short tube also lie on a sphere."""
    inner = 0
    for j in range(count):
        inner += not border[found[j]]
    return inner == 0


@inline
def _fade(value: float, full: float, none: float) -> float:
    return min(max((none - value) / (none - full), 0.0), 1.0)


@fast_kernel
def _fit(
    start: int,
    stop: int,
    points: Array,
    starts: Array,
    neighbors: Array,
    border: Array,
    unevenness: Array,
    is_cloud: bool,
    frames: Array,
    fits: Array,
    seen: Array,
    found: Array,
    terms: Array,
    system: Array,
    solution: Array,
) -> None:
    """Each row of `fits` gets the trust, the two slopes, and the xx, xy and yy curvature in the point's frame.

    `unevenness` is the RMS angle between the faces at each point.
    A cloud has no folds to fall back on, and is often noisy: it gets a wider, stiffer fit that is always trusted.
    """
    wanted, stiffness = (30, 1.0) if is_cloud else (14, 1e-3)
    for point in range(start, stop):
        first, count = _gather(point, starts, neighbors, wanted, seen, found)
        size, near, far = _localize(points, frames, found, first, count, terms)
        trust = 1.0 if is_cloud else _fade(near, 0.3, 0.42) * _fade(far, 0.55, 0.7)
        beside_crease = unevenness[point] < 0.03 * far and not border[point]
        if trust == 0 or beside_crease or far < 1e-9 or count < 11 or _is_strip(border, found, count):
            continue
        _expand(terms, count - 1, size)
        _least_squares(terms, count - 1, stiffness, system, solution)
        if not is_cloud:
            trust *= _fade(solution[0] * solution[0] + solution[1] * solution[1], 0.1, 0.25)
            trust *= _fade(_relative_error(system, solution, count - 1), 0.15, 0.35)
        unit = -2 / size / math.sqrt(1 + solution[0] * solution[0] + solution[1] * solution[1])
        fits[point, 0], fits[point, 1], fits[point, 2] = trust, solution[0], solution[1]
        fits[point, 3], fits[point, 4] = unit * solution[6], unit * solution[7] / _ROOT_2
        fits[point, 5] = unit * solution[8]
