"""Curvature by fitting a height function to the rings around each vertex (Cazals and Pouget 2005).

The fit is cubic, so that the change of curvature across an uneven or one-sided neighbourhood does not leak into the
curvature itself. It also judges itself: where the vertices do not sample a smooth surface, its trust falls to 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import fast_kernel, inline, over_range
from ..vec3 import dot, edge_vector, row, scaled, set_row

# The unknowns, in order: 2 of tilt, 4 cubic and 3 quadratic. The height comes last, so that one Cholesky factorisation
# also gives the residual. With these multiples of the mixed terms, no sum of squares depends on the tangent axes.
_TERMS = 10
_HEIGHT = _TERMS - 1
_ROOT_2, _ROOT_3 = math.sqrt(2), math.sqrt(3)
_MOST_NEIGHBORS = 256
_HUB = 40  # Rings do not grow through a vertex with more edges than this, such as the centre of a fan.
_GRAIN = 4000

# The least number of neighbours, and the ridge that holds the cubic terms back. A cloud is often noisy.
_MESH_FIT, _CLOUD_FIT = (14, 1e-3), (30, 1.0)
_RIDGE = 1e-12  # On the other terms, to keep the pivots positive.
_LEAST_PIVOT = 1e-13
_WEIGHT_CORE = 0.5  # Weights fall as 1 / distance^2 beyond about the root of this, in RMS distances.

# The trust fades from 1 to 0 between the two values of each pair.
_ONE_RING_SINES = 0.3, 0.42  # The steepest edge out of the tangent plane: 17 to 25 degrees is a facet, not a curve.
_ALL_SINES = 0.55, 0.7  # Nearing 45 degrees, the neighbourhood is no longer a low polynomial's graph.
_SQUARED_SLOPES = 0.1, 0.25  # The fitted plane disagrees with the faces' normal.
_RELATIVE_ERRORS = 0.15, 0.35  # The residual leaves the curvature in doubt.
_BESIDE_CREASE = 0.03  # The point's own faces bend by less than this share of what its rings do.
_FLAT = 1e-9  # A smaller sine is rounding.


class Jets(NamedTuple):
    """The height function at each point, in the point's frame."""

    trust: Array
    """(N,) from 0 to 1."""
    slopes: Array
    """(N, 2)"""
    operators: Array
    """(N, 3) shape operators."""


def fit_jets(surface: Surface, adjacency: csr_array, axes: Array, normal_spread: Array) -> Jets:
    """Fit each point's rings in `adjacency`. `normal_spread` (N,) is the RMS angle between the faces at each point."""
    count = len(surface.points)
    jets = Jets(np.zeros(count), np.zeros((count, 2)), np.zeros((count, 3)))
    shape = surface.points, adjacency.indptr, adjacency.indices, surface.boundary, normal_spread, surface.is_cloud

    def piece(start: int, stop: int) -> None:
        seen, found = np.zeros(count, np.int32), np.empty(_MOST_NEIGHBORS, np.int32)
        terms, system, solution = np.empty((_TERMS, _MOST_NEIGHBORS)), np.empty((_TERMS, _TERMS)), np.empty(_TERMS)
        _fit(start, stop, *shape, axes, jets, seen, found, terms, system, solution)

    over_range(piece, count, grain=_GRAIN)
    return jets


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
def _localize(points: Array, axes: Array, found: Array, first: int, count: int, terms: Array) -> tuple[float, ...]:
    """Put x, y and height in `terms`. Returns their RMS distance, and the steepest sine in the one-ring and in all."""
    point, total, near, far = found[0], 0.0, 0.0, 0.0
    x_axis, y_axis, normal = row(axes, 3 * point), row(axes, 3 * point + 1), row(axes, 3 * point + 2)
    for j in range(count - 1):
        offset = edge_vector(points, point, found[j + 1])
        terms[0, j], terms[1, j], terms[_HEIGHT, j] = dot(offset, x_axis), dot(offset, y_axis), dot(offset, normal)
        square = dot(offset, offset) + 1e-300
        total += square
        far = max(far, terms[_HEIGHT, j] * terms[_HEIGHT, j] / square)
        near = far if j + 1 < first else near
    return math.sqrt(total / (count - 1)), math.sqrt(near), math.sqrt(far)


@inline
def _expand(terms: Array, count: int, size: float) -> None:
    """Fill in the weighted monomials. The quadratic ones use the distance in space, which makes spheres exact."""
    for j in range(count):
        x, y, z = terms[0, j] / size, terms[1, j] / size, terms[_HEIGHT, j] / size
        xx, yy = x * x, y * y
        weight = 1 / (_WEIGHT_CORE + xx + yy + z * z)
        lifted = weight * (1 + z * z / (xx + yy + 1e-30))
        terms[0, j], terms[1, j], terms[_HEIGHT, j] = weight * x, weight * y, weight * z
        terms[2, j], terms[3, j] = weight * xx * x, weight * yy * y
        terms[4, j], terms[5, j] = weight * _ROOT_3 * xx * y, weight * _ROOT_3 * x * yy
        terms[6, j], terms[7, j], terms[8, j] = lifted * xx, lifted * _ROOT_2 * x * y, lifted * yy


@inline
def _least_squares(terms: Array, count: int, cubic_ridge: float, system: Array, solution: Array) -> None:
    """Leaves U D^-1 U^T in the upper triangle of `system`. `cubic_ridge` holds the cubic terms back."""
    for a in range(_TERMS):
        for b in range(_TERMS):
            system[a, b] = 0.0
        system[a, a] = cubic_ridge if 2 <= a < 6 else _RIDGE
    for j in range(count):
        for a in range(_TERMS):
            for b in range(a, _TERMS):
                system[a, b] += terms[a, j] * terms[b, j]
    for pivot in range(_TERMS - 1):
        system[pivot, pivot] = max(system[pivot, pivot], _LEAST_PIVOT)
        for a in range(pivot + 1, _TERMS):
            ratio = system[pivot, a] / system[pivot, pivot]
            for b in range(a, _TERMS):
                system[a, b] -= ratio * system[pivot, b]
    for a in range(_TERMS - 2, -1, -1):
        rest = system[a, _HEIGHT]
        for b in range(a + 1, _TERMS - 1):
            rest -= system[a, b] * solution[b]
        solution[a] = rest / system[a, a]


@inline
def _relative_error(system: Array, solution: Array, count: int) -> float:
    """The standard error of the three quadratic terms, over their size."""
    p, q, r = system[6, 7] / system[6, 6], system[6, 8] / system[6, 6], system[7, 8] / system[7, 7]
    s = p * r - q
    variance = 1 / system[6, 6] + (1 + p * p) / system[7, 7] + (1 + r * r + s * s) / system[8, 8]
    size = solution[6] * solution[6] + solution[7] * solution[7] + solution[8] * solution[8]
    return math.sqrt(max(system[_HEIGHT, _HEIGHT] - _RIDGE, 0.0) / (count - _HEIGHT) * variance / (size + 1e-300))


@inline
def _is_strip(boundary: Array, found: Array, count: int) -> bool:
    """Two rows of vertices say nothing of the curvature between them: those of a short tube also lie on a sphere."""
    inner = 0
    for j in range(count):
        inner += not boundary[found[j]]
    return inner == 0


@inline
def _fade(value: float, limits: tuple[float, float]) -> float:
    full, none = limits
    return min(max((none - value) / (none - full), 0.0), 1.0)


@fast_kernel
def _fit(
    start: int,
    stop: int,
    points: Array,
    starts: Array,
    neighbors: Array,
    boundary: Array,
    normal_spread: Array,
    is_cloud: bool,
    axes: Array,
    jets: Jets,
    seen: Array,
    found: Array,
    terms: Array,
    system: Array,
    solution: Array,
) -> None:
    """A cloud has no dihedral angles to fall back on, so its fit is always trusted."""
    wanted, cubic_ridge = _CLOUD_FIT if is_cloud else _MESH_FIT
    for point in range(start, stop):
        first, count = _gather(point, starts, neighbors, wanted, seen, found)
        size, near, far = _localize(points, axes, found, first, count, terms)
        trust = 1.0 if is_cloud else _fade(near, _ONE_RING_SINES) * _fade(far, _ALL_SINES)
        beside_crease = normal_spread[point] < _BESIDE_CREASE * far and not boundary[point]
        if trust == 0 or beside_crease or far < _FLAT or count <= _TERMS or _is_strip(boundary, found, count):
            continue
        _expand(terms, count - 1, size)
        _least_squares(terms, count - 1, cubic_ridge, system, solution)
        squared_slope = solution[0] * solution[0] + solution[1] * solution[1]
        if not is_cloud:
            trust *= _fade(squared_slope, _SQUARED_SLOPES)
            trust *= _fade(_relative_error(system, solution, count - 1), _RELATIVE_ERRORS)
        jets.trust[point] = trust
        jets.slopes[point, 0], jets.slopes[point, 1] = solution[0], solution[1]
        quadratic = solution[6], solution[7] / _ROOT_2, solution[8]
        set_row(jets.operators, point, scaled(quadratic, -2 / size / math.sqrt(1 + squared_slope)))
