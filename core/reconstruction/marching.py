"""Marching cubes that follows the zero set from brick to brick, so that its cost is that of the surface."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..kernels import inline, kernel, over_range
from ..results import report_progress
from .bricks import CELLS, OCTET, SIDE, GridField, distinct, locate, locate_steps, read_windows, to_indices, to_keys
from .cube_cases import cube_cases

_LEAST_SHARE = 0.005  # Of an edge, between a vertex and its end. It keeps faces from vanishing in single precision.
_FACE_STEPS = to_keys(np.kron(np.eye(3, dtype=int), [[-1], [1]]))
_GRAIN = 2000


def follow_surface(
    field: GridField, positions: Array, is_supported: Callable[[Array], Array], unsupported_share: float
) -> tuple[Array, Array]:
    """The sorted keys of the bricks that the zero set crosses, and their (n, 5, 5, 5) windows.

    The search starts at `positions` (m, 3). It goes on where `is_supported` holds for a brick's centre, and elsewhere
    until that makes up `unsupported_share` of all.
    """
    wave = distinct(to_keys(np.floor((positions - 0.5) / SIDE)))
    previous = wave[:0]
    supported = np.ones(len(wave), bool)
    found_keys, found_windows = [], []
    total = unsupported = 0
    while len(wave):
        report_progress("Tracing the surface")
        windows = read_windows(field, SIDE * to_indices(wave), SIDE + 1)
        exits = np.empty((len(wave), 7), bool)
        over_range(_find_exits, len(wave), windows, exits, grain=_GRAIN)
        crossed = exits[:, 6]
        found_keys.append(wave[crossed])
        found_windows.append(windows[crossed])
        total += int(crossed.sum())
        unsupported += int(np.sum(crossed & ~supported))
        if unsupported > unsupported_share * total:
            exits[~supported] = False
        ahead = distinct((wave[:, None] + _FACE_STEPS)[exits[:, :6]])
        previous = distinct(np.concatenate([previous, wave]))
        wave = ahead[locate(previous, ahead) < 0]
        supported = is_supported(SIDE * (to_indices(wave) + 0.5) + 0.5)
    keys = np.concatenate(found_keys)
    order = np.argsort(keys)
    return keys[order], np.concatenate(found_windows).take(order, axis=0)


def march(keys: Array, windows: Array) -> tuple[Array, Array]:
    """Vertices (v, 3) in cells and triangles (t, 3) of the zero set. Vertices where the bricks end may be unused."""
    counts, edges = cube_cases()
    cases = np.empty((len(keys), CELLS), np.uint8)
    sizes = np.zeros((len(keys) + 1, 2), np.int64)
    over_range(_classify, len(keys), windows, counts, cases, sizes, grain=_GRAIN)
    starts = sizes.cumsum(axis=0)
    vertices, triangles = np.empty((starts[-1, 0], 3)), np.empty((starts[-1, 1], 3), np.int32)
    firsts = np.empty((len(keys), CELLS), np.int32)
    origins = SIDE * to_indices(keys)
    over_range(_place_vertices, len(keys), windows, origins, cases, starts, firsts, vertices, grain=_GRAIN)
    octets = locate_steps(keys, keys, OCTET)
    over_range(_join_vertices, len(keys), octets, cases, starts, firsts, counts, edges, triangles, grain=_GRAIN)
    if len(triangles) and triangles.min() < 0:
        triangles = triangles[(triangles[:, 0] | triangles[:, 1] | triangles[:, 2]) >= 0]
    return vertices, triangles


@kernel
def _find_exits(start: int, stop: int, windows: Array, exits: Array) -> None:
    """Whether the sign changes on the lower and upper side along each axis, and anywhere at all."""
    area = (SIDE + 1) ** 2
    for brick in range(start, stop):
        window = windows[brick]
        west = east = south = north = down = up = inside = 0
        for u in range(SIDE + 1):
            for v in range(SIDE + 1):
                west, east = west + (window[0, u, v] < 0), east + (window[SIDE, u, v] < 0)
                south, north = south + (window[u, 0, v] < 0), north + (window[u, SIDE, v] < 0)
                down, up = down + (window[u, v, 0] < 0), up + (window[u, v, SIDE] < 0)
                for w in range(SIDE + 1):
                    inside += window[u, v, w] < 0
        for side, count in enumerate((west, east, south, north, down, up)):
            exits[brick, side] = 0 < count < area
        exits[brick, 6] = 0 < inside < area * (SIDE + 1)


@inline
def _crosses(case: int, axis: int) -> int:
    """1 if the sign changes along the edge from a cube's first corner, which that cube owns."""
    return (case ^ case >> (4 >> axis)) & 1


@kernel
def _classify(start: int, stop: int, windows: Array, counts: Array, cases: Array, sizes: Array) -> None:
    for brick in range(start, stop):
        vertices = triangles = 0
        for cell in range(CELLS):
            x, y, z = cell >> 4, cell >> 2 & 3, cell & 3
            case = 0
            for corner in range(8):
                case |= (windows[brick, x + (corner >> 2), y + (corner >> 1 & 1), z + (corner & 1)] < 0) << corner
            cases[brick, cell] = case
            vertices += _crosses(case, 0) + _crosses(case, 1) + _crosses(case, 2)
            triangles += counts[case]
        sizes[brick + 1, 0], sizes[brick + 1, 1] = vertices, triangles


@kernel
def _place_vertices(
    start: int, stop: int, windows: Array, origins: Array, cases: Array, starts: Array, firsts: Array, vertices: Array
) -> None:
    for brick in range(start, stop):
        vertex = starts[brick, 0]
        for cell in range(CELLS):
            firsts[brick, cell] = vertex
            x, y, z = cell >> 4, cell >> 2 & 3, cell & 3
            for axis in range(3):
                if _crosses(int(cases[brick, cell]), axis):
                    here = windows[brick, x, y, z]
                    there = windows[brick, x + (axis == 0), y + (axis == 1), z + (axis == 2)]
                    vertices[vertex, 0] = origins[brick, 0] + x + 0.5
                    vertices[vertex, 1] = origins[brick, 1] + y + 0.5
                    vertices[vertex, 2] = origins[brick, 2] + z + 0.5
                    vertices[vertex, axis] += min(max(here / (here - there), _LEAST_SHARE), 1 - _LEAST_SHARE)
                    vertex += 1


@kernel
def _join_vertices(
    start: int,
    stop: int,
    octets: Array,
    cases: Array,
    starts: Array,
    firsts: Array,
    counts: Array,
    edges: Array,
    triangles: Array,
) -> None:
    """A corner whose vertex belongs to a missing brick is -1."""
    for brick in range(start, stop):
        triangle = starts[brick, 1]
        for cell in range(CELLS):
            case = cases[brick, cell]
            for slot in range(counts[case]):
                for k in range(3):
                    corner, axis = divmod(np.uint32(edges[case, slot, k]), np.uint32(3))
                    x = (cell >> 4) + (corner >> 2)
                    y = (cell >> 2 & 3) + (corner >> 1 & 1)
                    z = (cell & 3) + (corner & 1)
                    owner = octets[brick, (x >> 2) * 4 + (y >> 2) * 2 + (z >> 2)]
                    place = (x & 3) * 16 + (y & 3) * 4 + (z & 3)
                    owned = int(cases[owner, place])
                    earlier = (_crosses(owned, 0) & (axis > 0)) + (_crosses(owned, 1) & (axis > 1))
                    triangles[triangle, k] = firsts[owner, place] + earlier if owner >= 0 else -1
                triangle += 1
