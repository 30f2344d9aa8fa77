"""Triangulations that are known by their side lengths alone, and the intrinsic Delaunay one among them.

Sharp and Crane 2020, "A Laplacian for Nonmanifold Triangle Meshes".
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.halfedges import Connectivity, connect
from ..geometry.surface import Surface
from ..kernels import inline, kernel, over_range
from ..vectors import unit_rows

_SLACK = 1e-9  # Every triangle's two short sides exceed the long one by this share of a typical side.
_FLIP_BELOW = -1e-9  # Edges between cocircular corners, as in a rectangle, are left alone.


class Triangulation(NamedTuple):
    triangles: Array
    """(t, 3) points of the surface. After flips, one may stand twice in a triangle."""
    lengths: Array
    """(t, 3) the length of the side opposite each corner."""
    cotangents: Array
    """(t, 3) of the angle at each corner."""
    areas: Array
    """(t,)"""
    share: float
    """What each triangle counts for: the triangles cover the surface 1 / share times."""


def triangulate(surface: Surface, delaunay: bool, fixed: Array | None = None) -> Triangulation:
    """The surface's own triangles, or its intrinsic Delaunay ones, with both diagonals of each quad.

    If (N,) `fixed` is given, a mesh keeps its borders, its non-manifold edges and every edge between two fixed points,
    and the weights of those may be negative.
    """
    layers = []
    for triangles in surface.triangulations:
        lengths = _mollified(surface.measure(triangles)[0])
        layers.append(_delaunay(surface, triangles, lengths, fixed) if delaunay else (triangles, lengths))
    triangles, lengths = layers[0] if len(layers) == 1 else map(np.concatenate, zip(*layers, strict=True))
    cotangents, areas = np.empty_like(lengths), np.empty(len(lengths))
    over_range(_measure, len(lengths), lengths, cotangents, areas, grain=40_000)
    return Triangulation(triangles, lengths, cotangents, areas, len(surface.areas) / len(areas) / surface.overlap)


def _mollified(lengths: Array) -> Array:
    """Rounded lengths cannot describe a nearly flat triangle, so all grow by the little that the worst needs."""
    growth = _find_growth(lengths, lengths.mean())
    return lengths + growth if growth > 0 else lengths


@kernel
def _find_growth(lengths: Array, typical: float) -> float:
    growth = 0.0
    for t in range(len(lengths)):
        a, b, c = lengths[t, 0], lengths[t, 1], lengths[t, 2]
        longest = max(max(a, b), c)
        growth = max(growth, _SLACK * min(longest, typical) - (a + b + c - 2 * longest))
    return growth


@inline
def _area(a: float, b: float, c: float) -> float:
    return math.sqrt(max((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c), 1e-300)) / 4


@kernel
def _measure(start: int, stop: int, lengths: Array, cotangents: Array, areas: Array) -> None:
    for t in range(start, stop):
        a, b, c = lengths[t, 0], lengths[t, 1], lengths[t, 2]
        areas[t] = _area(a, b, c)
        inverse = 0.25 / areas[t]
        cotangents[t, 0] = (b * b + c * c - a * a) * inverse
        cotangents[t, 1] = (c * c + a * a - b * b) * inverse
        cotangents[t, 2] = (a * a + b * b - c * c) * inverse


def _delaunay(surface: Surface, triangles: Array, lengths: Array, fixed: Array | None) -> tuple[Array, Array]:
    if triangles is surface.triangles:
        mesh = Connectivity(surface.edges, surface.triangle_edges, surface.twins, surface.edge_uses)
    else:
        mesh = connect(triangles, len(surface.points))
    starts, twins = triangles[:, [1, 2, 0]].ravel(), mesh.twins.ravel()
    unglued = (twins < 0) | (starts == starts[twins])
    if surface.is_cloud or (fixed is None and unglued.any()):
        twins = _tuft(
            _next_around_edges(surface, triangles, mesh), starts == mesh.edges[mesh.triangle_edges.ravel(), 0]
        )
        triangles, lengths = (np.concatenate([front, front[:, ::-1]]) for front in (triangles, lengths))
    else:
        triangles, lengths, twins = triangles.copy(), lengths.copy(), np.where(unglued, np.int32(-1), twins)
    fixed = np.zeros(len(surface.points), bool) if fixed is None else fixed
    _flip_to_delaunay(
        triangles.ravel(), lengths.ravel(), twins, fixed, np.empty_like(twins), np.zeros(len(twins), bool)
    )
    return triangles, lengths


def _next_around_edges(surface: Surface, triangles: Array, mesh: Connectivity) -> Array:
    """For each side, the next one met on turning about its edge: itself on a border.

    In a cloud that would be a copy of its own triangle, and fold the cover, so there it is the one half way round.
    """
    points = surface.points
    twins, side_edges = mesh.twins.ravel(), mesh.triangle_edges.ravel()
    following = np.where(twins < 0, np.arange(len(twins), dtype=np.int32), twins)
    if mesh.edge_uses.max() > 2:
        sides = np.flatnonzero(mesh.edge_uses[side_edges] > 2)
        edges = side_edges[sides]
        low, high = points[mesh.edges[edges].T]
        axis = unit_rows(high - low)
        across = np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)])
        wing = points[triangles.ravel()[sides]] - low
        angles = np.arctan2(np.einsum("ij,ij->i", wing, np.cross(axis, across)), np.einsum("ij,ij->i", wing, across))
        order = np.argsort(8.0 * edges + angles, kind="stable")
        sides, firsts = sides[order], np.flatnonzero(np.diff(edges[order], prepend=-1))
        uses, first = mesh.edge_uses[edges[order]], firsts.repeat(np.diff(firsts, append=len(sides)))
        following[sides] = sides[
            first + (np.arange(len(sides)) - first + (uses // 2 if surface.is_cloud else 1)) % uses
        ]
    return following


def _tuft(following: Array, ascending: Array) -> Array:
    """Twins for a closed, oriented cover: each triangle gets a back, and is glued to the face that it looks at."""
    front = np.arange(len(following), dtype=np.int32)
    back = len(front) + np.ascontiguousarray(front.reshape(-1, 3)[:, ::-1]).ravel()
    up, down = np.where(ascending, front, back), np.where(ascending, back, front)[following]
    twins = np.empty(2 * len(front), np.int32)
    twins[up], twins[down] = down, up
    return twins


@inline
def _turn(side: int) -> int:
    return side + 1 if side % 3 < 2 else side - 2


@inline
def _unfold(lengths: Array, side: int) -> tuple[float, float]:
    """Where the apex lies when `side` runs from the origin along x."""
    base, far, near = lengths[side], lengths[_turn(side)], lengths[_turn(_turn(side))]
    return (base * base + near * near - far * far) / (2 * base), 2 * _area(base, far, near) / base


@kernel
def _flip_to_delaunay(corners: Array, lengths: Array, twins: Array, fixed: Array, stack: Array, waiting: Array) -> None:
    """Flip edges until the two angles opposite each sum to at most pi. All arrays are indexed by side."""
    for first in range(len(twins)):
        if twins[first] < first:
            continue
        stack[0], height = first, 1
        while height:
            height -= 1
            side = stack[height]
            waiting[side], twin, base = False, twins[side], lengths[side]
            if twin < 0 or (fixed[corners[_turn(side)]] and fixed[corners[_turn(twin)]]):
                continue
            x, y = _unfold(lengths, side)
            u, v = _unfold(lengths, twin)
            cotangents = ((y * y - x * (base - x)) / y + (v * v - u * (base - u)) / v) / base
            if cotangents >= _FLIP_BELOW * (1 + base / y + base / v) or side // 3 == twin // 3:
                continue
            # Each triangle keeps the side before the flipped one, and hands the side after it to the other.
            after, twin_after = _turn(side), _turn(twin)
            outer, twin_outer = twins[after], twins[twin_after]
            outer = side if outer == twin_after else outer
            twin_outer = twin if twin_outer == after else twin_outer
            twins[twin], twins[side] = outer, twin_outer
            if outer >= 0:
                twins[outer] = twin
            if twin_outer >= 0:
                twins[twin_outer] = side
            twins[after], twins[twin_after] = twin_after, after
            corners[_turn(after)], corners[_turn(twin_after)] = corners[twin], corners[side]
            lengths[twin], lengths[side] = lengths[after], lengths[twin_after]
            lengths[after] = lengths[twin_after] = math.hypot(x + u - base, y + v)
            for changed in (np.int64(side), np.int64(twin), _turn(after), _turn(twin_after)):
                if not waiting[changed]:
                    waiting[changed], stack[height] = True, changed
                    height += 1
