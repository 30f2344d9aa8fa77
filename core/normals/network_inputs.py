"""What the network sees of a point: rival normals, and the shape of its neighbourhood at every scale.

Everything is measured in a frame and in units taken from the neighbourhood itself, so the network need not learn
to ignore rotation, mirroring or size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.knn import Neighborhoods, load_vector, store_vector
from ..geometry.planes import AXES, CENTROID, SPREADS
from ..kernels import inline
from ..linalg.simd import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    lane_array,
    load,
    maximum,
    rough_log,
    simd_kernel,
    sqrt,
    store,
    where,
)
from .edges import FLAT_FACE, SMOOTH_FACE, fit_own_face, refit
from .scales import CLOSEST, SCALE_COUNT, Scale, pick

_POWERS = [(a, b, c) for c in range(5) for b in range(5 - c) for a in range(5 - b - c)]
_JET = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
_JET_SYSTEM = np.array(
    [[_POWERS.index((a + c, b + d, 0)) for c, d in _JET] + [_POWERS.index((a, b, 1))] for a, b in _JET], np.int32
)
"""Which moments make up the normal equations of a quadratic height function."""
_PLANE_ROWS = 8
_SCALE_ROWS = _PLANE_ROWS + len(_POWERS) + 6
_EDGE_FITS = 5
FEATURE_COUNT = SCALE_COUNT * _SCALE_ROWS + _EDGE_FITS * _PLANE_ROWS
CANDIDATE_COUNT = 2 * SCALE_COUNT + _EDGE_FITS
_STRETCH = 2.8
"""Gives the tangent coordinates of a tapered disc a variance near 1."""


class Description(NamedTuple):
    features: Array
    """(FEATURE_COUNT, columns) float32, zero for the scales that a point lacks."""
    candidates: Array
    """(CANDIDATE_COUNT, 3, columns) unit normals in the frame, zero for those that a point lacks."""
    leeway: Array
    """(columns,) how far the answer may stray from a blend of the candidates: 0 on an exact plane."""
    frame: Array
    """(9, columns) three axes, the likely normal first."""
    unexplained: Array
    """(2, columns) the share of the heights' variance that a quadric leaves, at the two smallest scales."""
    flat_face: Array
    """The fit of `edges.FLAT_FACE`."""


def describe(scales: Sequence[Scale], ranks: Array, usable: Array, choice: Array) -> Description:
    """`usable` (len(scales), columns) says which scales each point may use; `choice` names its likely best."""
    columns = ranks.shape[1]
    lean = sum(scale.fit[CENTROID] * allowed for scale, allowed in zip(scales, usable, strict=True))
    axes = pick([scale.fit[AXES] for scale in scales], choice).reshape(3, 3, columns)
    frame = (axes * np.copysign(np.float32(1), np.einsum("ijc,jc->ic", axes, lean))[:, None]).reshape(9, columns)
    features, candidates = lane_array(FEATURE_COUNT, columns), lane_array(3 * CANDIDATE_COUNT, columns)
    features[len(scales) * _SCALE_ROWS : SCALE_COUNT * _SCALE_ROWS] = 0
    candidates[6 * len(scales) : 6 * SCALE_COUNT] = 0
    unexplained = []
    for index, scale in enumerate(scales):
        rows, normals = features[index * _SCALE_ROWS : (index + 1) * _SCALE_ROWS], candidates[6 * index : 6 * index + 6]
        _describe_plane(scale.fit, frame, rows, normals)
        _describe_shape(
            scale.neighborhoods,
            scale.fit,
            frame,
            _JET_SYSTEM,
            lane_array(35),
            lane_array(42),
            rows[_PLANE_ROWS:],
            normals,
        )
        unexplained.append(rows[_PLANE_ROWS].copy())
        rows[_PLANE_ROWS] = np.log(scale.neighborhoods.own[3] / scales[1].neighborhoods.own[3]) / 2
        if not usable[index].all():
            rows *= usable[index]
            normals *= usable[index]
    wider = scales[min(2, len(scales) - 1)]
    edge_fits = (
        fit_own_face(scales[0].neighborhoods, ranks[:CLOSEST], SMOOTH_FACE),
        fit_own_face(scales[1].neighborhoods, ranks, SMOOTH_FACE),
        fit_own_face(scales[1].neighborhoods, ranks, FLAT_FACE),
        refit(scales[1].neighborhoods, scales[1].fit),
        refit(wider.neighborhoods, wider.fit),
    )
    for index, fit in enumerate(edge_fits):
        rows = features[SCALE_COUNT * _SCALE_ROWS + index * _PLANE_ROWS :]
        _describe_plane(fit, frame, rows, candidates[3 * (2 * SCALE_COUNT + index) :])
    if len(scales) < 3 or not usable[2].all():
        features[-_PLANE_ROWS:] *= len(scales) > 2 and usable[2]
        candidates[-3:] *= len(scales) > 2 and usable[2]
    thickness, width, length = scales[1].fit[SPREADS]
    leeway = np.sqrt(thickness / (width + 1e-12)).clip(0, 0.3) * (width > 1e-5 * length)
    return Description(
        features,
        candidates.reshape(CANDIDATE_COUNT, 3, columns),
        leeway,
        frame,
        np.array(unexplained[:2]),
        edge_fits[2],
    )


@inline
def _squash(value: Lanes) -> Lanes:
    """Linear near 0 and like a square root far from it."""
    return value / sqrt(1 + absolute(value))


@inline
def _log(value: Lanes) -> Lanes:
    return rough_log(value) * 2.0**-23 - 127


@inline
def _along(array: Array, row: int, column: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    return load(array, row, column) * x + load(array, row + 1, column) * y + load(array, row + 2, column) * z


@inline
def _upright_normal(fit: Array, frame: Array, column: int) -> tuple[Lanes, Lanes, Lanes]:
    x, y, z = load_vector(fit, 0, column)
    sign = where(_along(frame, 0, column, x, y, z) < 0, -1, 1)
    return sign * x, sign * y, sign * z


@simd_kernel
def _describe_plane(fit: Array, frame: Array, rows: Array, normals: Array) -> None:
    for column in range(0, fit.shape[1], WIDTH):
        x, y, z = _upright_normal(fit, frame, column)
        up, u, v = (
            _along(frame, 0, column, x, y, z),
            _along(frame, 3, column, x, y, z),
            _along(frame, 6, column, x, y, z),
        )
        thickness, width, length = load_vector(fit, 9, column)
        offset = _along(fit, 12, column, x, y, z) / sqrt(thickness + 1e-7)
        store_vector(normals, 0, column, up, u, v)
        store_vector(rows, 0, column, up, _squash(8 * u), _squash(8 * v))
        store_vector(rows, 3, column, _log(thickness + 1e-8), _log(width + 1e-4), _log(length + 1e-3))
        store(rows, 6, column, _squash(offset))
        store(rows, 7, column, _log(load(fit, 15, column) + 0.1))


@inline
def _add_moments(moments: Array, weight: Lanes, u: Lanes, v: Lanes, height: Lanes) -> None:
    """In the order of `_POWERS`."""
    row = 0
    for c in range(5):
        outer = weight
        for b in range(5 - c):
            term = outer
            for _ in range(5 - b - c):
                store(moments, row, 0, load(moments, row, 0) + term)
                term, row = term * u, row + 1
            outer *= v
        weight *= height


@inline
def _solve_jet(moments: Array, layout: Array, system: Array) -> None:
    """Gauss-Jordan elimination of the 6 by 7 `system`, which leaves the coefficients in its last column."""
    total = load(moments, 0, 0)
    for row in range(6):
        for entry in range(7):
            store(system, 7 * row + entry, 0, load(moments, layout[row, entry], 0))
        store(system, 8 * row, 0, load(system, 8 * row, 0) + (2e-3 if row else 0.0) * total + 1e-20)
    for pivot in range(6):
        inverse = 1 / load(system, 8 * pivot, 0)
        for entry in range(pivot + 1, 7):
            scaled = load(system, 7 * pivot + entry, 0) * inverse
            for row in range(6):
                reduced = load(system, 7 * row + entry, 0) - load(system, 7 * row + pivot, 0) * scaled
                store(system, 7 * row + entry, 0, scaled if row == pivot else reduced)


@simd_kernel
def _describe_shape(
    neighborhoods: Neighborhoods,
    fit: Array,
    frame: Array,
    layout: Array,
    moments: Array,
    system: Array,
    rows: Array,
    normals: Array,
) -> None:
    """Moments up to order 4 of the heights above this scale's plane, and the quadric that they imply."""
    candidates = neighborhoods.candidates
    for slot in range(len(neighborhoods.starts) - 1):
        column = WIDTH * slot
        px, py, pz = load_vector(neighborhoods.own, 0, column)
        nx, ny, nz = _upright_normal(fit, frame, column)
        shrink, thickness = 1 / sqrt(load(neighborhoods.own, 3, column)), sqrt(load(fit, 9, column) + 1e-7)
        offset, gain = _along(fit, 12, column, nx, ny, nz), 1 / thickness
        for row in range(len(moments)):
            store(moments, row, 0, broadcast(0))
        for row in range(np.uint32(neighborhoods.starts[slot]), np.uint32(neighborhoods.starts[slot + 1])):
            x, y = (candidates[row, 0] - px) * shrink, (candidates[row, 1] - py) * shrink
            z = (candidates[row, 2] - pz) * shrink
            inside = maximum(1 - x * x - y * y - z * z, 0)
            u, v = _STRETCH * _along(frame, 3, column, x, y, z), _STRETCH * _along(frame, 6, column, x, y, z)
            _add_moments(
                moments, inside * inside * candidates[row, 3], u, v, (nx * x + ny * y + nz * z - offset) * gain
            )
        share = 1 / maximum(load(moments, 0, 0), 1e-30)
        for row in range(len(moments)):
            store(rows, row, column, _squash(load(moments, row, 0) * share))
        _solve_jet(moments, layout, system)
        explained = broadcast(0)
        for term in range(6):
            explained += load(system, 7 * term + 6, 0) * load(moments, layout[term, 6], 0)
        store(rows, 0, column, 1 - explained * share)  # In place of the first moment, which is always 1.
        up, u, v = load_vector(normals, 0, column)
        u, v = u - _STRETCH * thickness * load(system, 13, 0), v - _STRETCH * thickness * load(system, 20, 0)
        unit = 1 / sqrt(up * up + u * u + v * v + 1e-30)
        store_vector(normals, 3, column, up * unit, u * unit, v * unit)
        store_vector(rows, 35, column, _squash(load(system, 6, 0)), _squash(8 * u * unit), _squash(8 * v * unit))
        for term in range(3):
            store(rows, 38 + term, column, _squash(load(system, 7 * term + 27, 0)))
