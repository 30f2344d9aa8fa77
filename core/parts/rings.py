"""Caps with holes in them, as across a cup or around a socket."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..formats.ears import clip_ears
from ..vectors import unit_rows
from .outlines import Outline, edge_lengths, vector_area
from .solid import Solid

_PROBES = 24
_PROBE_STEP = 0.25  # Of an outline's inradius: how far inside it the solid is looked for.


def plane_axes(normal: Array) -> Array:
    """(2, 3) unit vectors that make a right-handed frame with `normal`."""
    east = unit_rows(np.cross(np.eye(3)[np.abs(normal).argmin()], normal))
    return np.array([east, np.cross(unit_rows(normal), east)])


def surrounds(ring: Array, place: Array) -> bool:
    """Whether a ring (k, 3) goes round a place, seen along its own normal."""
    x, y = plane_axes(vector_area(ring)) @ (ring - place).T
    offsets = x + 1j * y
    return bool(np.angle(np.roll(offsets, -1) * offsets.conj()).sum() > np.pi)


def nest(points: Array, outlines: list[Outline], solid: Solid) -> list[tuple[Outline, list[Array]]]:
    """Each outline that goes round material, with the rings of those inside it that go round air."""
    groups: dict[tuple[int, int, int], list[Outline]] = {}
    for outline in outlines:
        if outline.left > outline.right:
            outline = Outline(outline.points[::-1], outline.right, outline.left, outline.body)
        groups.setdefault(outline[1:], []).append(outline)
    return [cap for group in groups.values() for cap in _nest_group(points, group, solid)]


def _nest_group(points: Array, group: list[Outline], solid: Solid) -> list[tuple[Outline, list[Array]]]:
    rings = [points[outline.points] for outline in group]
    areas = [vector_area(ring) for ring in rings]
    is_hole = [len(group) > 1 and _goes_round_air(ring, group[0].body, solid) for ring in rings]
    holes: dict[int, list[Array]] = {number: [] for number in range(len(group))}
    for inner in np.flatnonzero(is_hole).tolist():
        around = [
            outer
            for outer, area in enumerate(areas)
            if not is_hole[outer] and area @ areas[inner] < 0 and area @ area > areas[inner] @ areas[inner]
            if surrounds(rings[outer], rings[inner][0])
        ]
        if around:
            gaps = [KDTree(rings[outer]).query(rings[inner])[0].mean() for outer in around]
            holes[around[int(np.argmin(gaps))]].append(group[inner].points)
            del holes[inner]
    return [(group[number], own) for number, own in holes.items()]


def _goes_round_air(ring: Array, body: int, solid: Solid) -> bool:
    area, following = vector_area(ring), np.roll(ring, -1, axis=0)
    inradius = 2 * np.linalg.norm(area) / edge_lengths(ring).sum()
    probes = (ring + following) / 2 + _PROBE_STEP * inradius * unit_rows(np.cross(area, following - ring))
    return bool(np.median(solid.measure(probes[:: 1 + len(ring) // _PROBES], body).depths) < 0)


def bridge(points: Array, outer: Array, holes: list[Array]) -> Array:
    """One ring that runs along the `outer` one, and over the shortest bridges to each hole and back."""
    ring, waiting = outer, list(holes)
    while waiting:
        # A point that the ring passes twice would leave it open which of the two passes the bridge starts from.
        _, firsts, counts = np.unique(ring, return_index=True, return_counts=True)
        single = firsts[counts == 1]
        tree = KDTree(points[ring[single]])
        found = [tree.query(points[hole]) for hole in waiting]
        number = int(np.argmin([gaps.min() for gaps, _ in found]))
        (gaps, nearest), hole = found[number], waiting.pop(number)
        entry = int(gaps.argmin())
        start = single[nearest[entry]]
        ring = np.concatenate([ring[: start + 1], hole[entry:], hole[: entry + 1], ring[start:]])
    return ring


def span_flat(positions: Array, normal: Array) -> Array:
    """(k - 2, 3) triangles that fill a ring (k, 3), as it is seen along `normal`."""
    flat = np.column_stack([positions @ plane_axes(normal).T, np.zeros(len(positions))])
    return clip_ears(flat, np.array([0.0, 0.0, 1.0])).astype(np.int32)
