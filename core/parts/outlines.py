"""The outline of each cap: borders on the surface, and lines inside the solid where three or more parts meet.

Parts are peeled off one loop at a time. A loop with several neighbours gets a hub inside the solid, and a spoke to it
from each junction. The caps between those spokes close the part, and the spokes become borders between its neighbours.
Every piece is therefore closed, whatever meets where. Only arcs that end at a hole close no loop, and get no cap.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..vectors import row_lengths
from .borders import Arc
from .solid import Solid

_SPOKE_EDGE = 1 / 60  # Of the loop's length: about as long as the edges of the caps.
_TOWARD_CENTER = (0.0, 0.25, 0.5, 1.0)  # Places tried for a hub, from between the junctions to the loop's centre.
_INWARD = (0.0, 0.25, 0.5, 1.0)  # And from there into the solid, in the junctions' distance from their mean.
_ALONG_SPOKE = np.array([0.15, 0.4, 0.7, 1.0])  # Where a spoke's depth is measured.
_STEEP = 0.35  # The depth over the length at which a spoke is well inside: 20 degrees.
_OFFSET_COST = 0.3  # Of a hub that is one radius from between its junctions, beside 1 for a spoke on the surface.
_REUSE = 0.3  # In radii: a hub that is so near serves again, or the cap between the two would have no width.


class Outline(NamedTuple):
    """Triangles that run along it close the part `right`, and turned over they close `left`."""

    points: Array
    """A ring, in which no point is repeated."""
    left: int
    right: int
    body: int


def vector_area(positions: Array) -> Array:
    offsets = positions - positions.mean(axis=0)
    return np.cross(offsets, np.roll(offsets, -1, axis=0)).sum(axis=0) / 2


def edge_lengths(positions: Array) -> Array:
    """Of the edge after each point of a ring."""
    return row_lengths(np.roll(positions, -1, axis=0) - positions)


class Peeling:
    """Finds the `outlines`. The `points` are the given ones, and then the hubs and spokes."""

    def __init__(self, points: Array, bodies: Array, arcs: list[Arc], solid: Solid, variant: int) -> None:
        """`bodies` (n,) is the body of each point. A `variant` above 0 peels in another order, with deeper hubs."""
        self._bodies, self._solid = bodies, solid
        self._surface_count = self._count = len(points)
        self._positions = points
        self._arcs: dict[int, list[Arc]] = {}
        self._body_of_hub: dict[int, int] = {}
        self.outlines: list[Outline] = []
        for arc in arcs:
            self._add_arc(arc)
        # Small parts go first: their caps are the surest, and the large ones then take those as given.
        lengths = {part: sum(map(self._length, own)) for part, own in self._arcs.items()}
        waiting = sorted(lengths, key=lambda part: lengths[part])
        if variant:
            waiting = waiting[::-1] if variant == 1 else np.random.default_rng(variant).permutation(waiting).tolist()
        self._steep = _STEEP * (1 + variant % 3 / 2)
        for part in waiting:
            while loop := _find_loop(self._arcs[part]):
                self._peel(loop)

    @property
    def points(self) -> Array:
        return self._positions[: self._count]

    def _length(self, arc: Arc) -> float:
        return float(edge_lengths(self._positions[arc.points])[:-1].sum())

    def _add_arc(self, arc: Arc) -> None:
        if arc.left != arc.right:
            self._arcs.setdefault(arc.left, []).append(arc)
            self._arcs.setdefault(arc.right, []).append(arc.reversed())

    def _remove_arc(self, arc: Arc) -> None:
        for side in (arc, arc.reversed()):
            start = side.points[:2].tolist()
            self._arcs[side.left] = [other for other in self._arcs[side.left] if other.points[:2].tolist() != start]

    def _add_points(self, positions: Array) -> Array:
        first, self._count = self._count, self._count + len(positions)
        if self._count > len(self._positions):
            spare = self._count - self._surface_count
            self._positions = np.vstack([self._positions[:first], np.empty((len(positions) + 4 * spare, 3))])
        self._positions[first : self._count] = positions
        return np.arange(first, self._count, dtype=np.int32)

    def _peel(self, loop: list[Arc]) -> None:
        for arc in loop:
            self._remove_arc(arc)
        part, start = loop[0].left, int(loop[0].points[0])
        body = self._body_of_hub[start] if start >= self._surface_count else int(self._bodies[start])
        turns = [place for place, arc in enumerate(loop) if arc.right != loop[place - 1].right]
        if not turns:
            self.outlines.append(Outline(_join(loop)[:-1], part, loop[0].right, body))
            return
        position, place = self._choose_hub(loop, turns, body)
        if place < 0:
            hub, loop = self._add_points(position[None]), loop[turns[0] :] + loop[: turns[0]]
            self._body_of_hub[int(hub[0])] = body
        else:
            hub, loop = loop[place].points[:1], loop[place:] + loop[:place]
            # The two spokes at the hub are there already, and pass to the neighbours next to them.
            for end, beside in ((0, 1), (-1, -2)):
                self._add_arc(loop[end]._replace(left=loop[beside].right))
                loop[end] = loop[end]._replace(right=loop[beside].right)
        starts = [0, *(place for place in range(1, len(loop)) if loop[place].right != loop[place - 1].right)]
        spacing = _SPOKE_EDGE * float(edge_lengths(self._positions[_join(loop)]).sum())
        spokes = [self._make_spoke(int(hub[0]), int(loop[place].points[0]), spacing) for place in starts]
        for number, (first, last) in enumerate(pairwise([*starts, len(loop)])):
            spoke, back = spokes[number], spokes[(number + 1) % len(spokes)][::-1]
            ring = np.concatenate([spoke[:-1], _join(loop[first:last])[:-1], back[:-1]])
            self.outlines.append(Outline(ring, part, loop[first].right, body))
            if len(spoke) > 1:
                self._add_arc(Arc(spoke, loop[first].right, loop[first - 1].right))

    def _make_spoke(self, hub: int, junction: int, spacing: float) -> Array:
        if hub == junction:
            return np.array([hub], np.int32)
        ends = self._positions[[hub, junction]]
        edges = max(int(np.linalg.norm(ends[1] - ends[0]) / spacing), 2)
        between = self._add_points(np.linspace(ends[0], ends[1], edges + 1)[1:-1])
        return np.concatenate([[hub], between, [junction]]).astype(np.int32)

    def _choose_hub(self, loop: list[Arc], turns: list[int], body: int) -> tuple[Array, int]:
        """A place near the junctions' mean whose spokes lie well inside, and the arc that starts there, or -1."""
        ring = self._positions[_join(loop)[:-1]]
        weights = edge_lengths(ring)
        center = np.average(ring, axis=0, weights=weights)
        junctions = self._positions[[loop[place].points[0] for place in turns]]
        middle = junctions.mean(axis=0)
        inward = -self._solid.measure(junctions, body).normals.mean(axis=0)
        spread = float(row_lengths(junctions - middle).mean())
        new = [middle + s * (center - middle) + t * spread * inward for t in _INWARD for s in _TOWARD_CENTER]
        old = [place for place, arc in enumerate(loop) if arc.points[0] >= self._surface_count and len(loop) > 2]
        hubs = np.vstack([*new, *(self._positions[loop[place].points[0]] for place in old)])
        steps = (hubs[:, None] - junctions)[:, :, None] * _ALONG_SPOKE[:, None]
        depths = self._solid.measure((junctions[:, None] + steps).reshape(-1, 3), body).depths
        slopes = depths / np.maximum(row_lengths(steps.reshape(-1, 3)), np.finfo(float).eps)
        offsets = row_lengths(hubs - middle) / spread
        offsets[len(new) :] -= _REUSE
        scores = np.minimum(slopes.reshape(len(hubs), -1).min(axis=1) / self._steep, 1) - _OFFSET_COST * offsets
        best = int(scores.argmax())
        return hubs[best], old[best - len(new)] if best >= len(new) else -1


def _join(arcs: list[Arc]) -> Array:
    return np.concatenate([*(arc.points[:-1] for arc in arcs), arcs[-1].points[-1:]])


def _find_loop(arcs: list[Arc]) -> list[Arc]:
    """Some of the arcs, end to end in a ring that passes no point twice; none if there is no such ring."""
    leaving: dict[int, list[Arc]] = {}
    for arc in arcs:
        leaving.setdefault(int(arc.points[0]), []).append(arc)
    for start in list(leaving):
        path: list[Arc] = []
        depths, here = {start: 0}, start
        while path or leaving[start]:
            if not leaving.get(here):
                del depths[here]
                here = int(path.pop().points[0])
                continue
            path.append(leaving[here].pop())
            here = int(path[-1].points[-1])
            if here in depths:
                return path[depths[here] :]
            depths[here] = len(path)
    return []
