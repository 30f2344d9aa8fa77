"""Capping all borders, and trying again in other ways where the caps cross the surface or each other."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph, components
from ..geometry.halfedges import connect
from ..geometry.measures import measure_triangles
from .borders import Arc
from .caps import Cap, keep_inside, make_cap, measure_crossings
from .harmonic import interpolate_harmonically
from .outlines import Peeling
from .rings import nest
from .solid import Solid

_COARSENESS = (1.0, 2.0, 0.7, 4.0, 1.4, 8.0)  # Of each attempt. Other triangles often miss a wrinkle at the rim.
_MOST_RETRIED = 40  # Caps that hang together. Another try at more would take long, and fail somewhere else.
_FILM_STEPS = 3  # Enough to part the caps at a junction, and too few for the triangles to degenerate.
_COTANGENTS = (0.05, 20.0)  # Weights are kept within these, so that each point stays among its neighbours.


@dataclass(frozen=True, eq=False)
class Capping:
    points: Array
    """Those of the surface, and then the hubs and spokes."""
    caps: list[Cap]
    crossings: Array
    """For each cap, the area of its triangles that pass through the surface or another cap."""

    @classmethod
    def of(cls, points: Array, caps: list[Cap], solid: Solid) -> "Capping":
        return cls(points, caps, measure_crossings(caps, solid))

    @property
    def harm(self) -> float:
        return float(self.crossings.sum())


def cap_borders(points: Array, bodies: Array, arcs: list[Arc], solid: Solid) -> Capping:
    """`bodies` (n,) is the body of each point."""
    first = _attempt(points, bodies, arcs, solid, 0)
    if not first.harm:
        return first
    grown, caps = first.points, []
    for members in _groups(first.caps):
        best = Capping(grown, [first.caps[member] for member in members], first.crossings[members])
        if best.harm and len(members) <= _MOST_RETRIED:
            best = _retry(best, len(points), bodies, arcs, solid)
        grown = best.points
        caps += best.caps
    return Capping.of(grown, caps, solid)


def _attempt(points: Array, bodies: Array, arcs: list[Arc], solid: Solid, variant: int) -> Capping:
    peeling = Peeling(points, bodies, arcs, solid, variant)
    caps = [
        make_cap(peeling.points, *nested, solid, _COARSENESS[variant])
        for nested in nest(peeling.points, peeling.outlines, solid)
    ]
    return Capping.of(peeling.points, caps, solid)


def _groups(caps: list[Cap]) -> list[Array]:
    """The numbers of the caps that hang together by their rims."""
    rims = np.unique(np.concatenate([cap.rim for cap in caps]), return_inverse=True)[1]
    owners = np.arange(len(caps)).repeat([len(cap.rim) for cap in caps])
    groups = components(np.column_stack([owners, rims + len(caps)]), len(caps) + int(rims.max()) + 1)[: len(caps)]
    return [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]


def _retry(best: Capping, surface_count: int, bodies: Array, arcs: list[Arc], solid: Solid) -> Capping:
    rims, points = set(np.concatenate([cap.rim for cap in best.caps]).tolist()), best.points
    own = [arc for arc in arcs if rims.issuperset(arc.points.tolist())]
    for variant in range(len(_COARSENESS)):
        straight = _attempt(points, bodies, own, solid, variant) if variant else best
        tried = [straight, _as_film(straight, surface_count, solid)] if straight.harm else [straight]
        best = min(best, *tried, key=lambda each: each.harm)
        if not best.harm:
            break
    return best


def _as_film(capping: Capping, surface_count: int, solid: Solid) -> Capping:
    """The caps and spokes relax together, toward a soap film, whose sheets meet at 120 degrees and never cross."""
    rim = np.unique(np.concatenate([cap.rim for cap in capping.caps]))
    firsts = len(rim) + np.cumsum([0, *(len(cap.inner) for cap in capping.caps)])
    numbers = [
        np.concatenate([np.searchsorted(rim, cap.rim), first + np.arange(len(cap.inner))]).astype(np.int32)
        for cap, first in zip(capping.caps, firsts, strict=False)
    ]
    positions = np.vstack([capping.points[rim], *(cap.inner for cap in capping.caps)])
    triangles = np.vstack([own[cap.triangles] for cap, own in zip(capping.caps, numbers, strict=True)])
    edges, triangle_edges, _, _ = connect(triangles, len(positions))
    free = np.arange(np.searchsorted(rim, surface_count), len(positions))
    for _ in range(_FILM_STEPS):
        lengths, areas, _ = measure_triangles(positions, triangles)
        squares = lengths**2
        cotangents = (squares.sum(axis=1, keepdims=True) - 2 * squares) / (4 * areas[:, None] + np.finfo(float).eps)
        weights = np.bincount(triangle_edges.ravel(), cotangents.ravel()).clip(*_COTANGENTS)
        positions = interpolate_harmonically(Graph(edges, weights, np.ones(len(positions))), positions, free)
    points = capping.points.copy()
    points[rim] = positions[: len(rim)]
    relaxed = [
        replace(cap, positions=positions[own], is_inside=False) for cap, own in zip(capping.caps, numbers, strict=True)
    ]
    return Capping.of(points, [keep_inside(cap, solid) for cap in relaxed], solid)
