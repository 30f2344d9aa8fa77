"""Pegs and sockets, which hold the pieces in place while they are glued."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..geometry.halfedges import connect
from ..geometry.measures import measure_triangles
from ..geometry.rays import RayCaster
from ..vectors import row_lengths, row_products, unit_rows
from .caps import Cap, distances_to_rim, join_caps
from .rings import bridge, plane_axes, span_flat, surrounds
from .solid import Solid

_SIDES = 32
_RADII = (0.45, 0.33, 0.22)  # Of the room on the cap: the sizes that are tried when none is given.
_LENGTHS = (2.0, 1.2)  # In radii. A shorter peg would not hold.
_CLEARANCE = 0.04  # Of the radius, when none is given: 0.2 mm for a peg that is 10 mm across.
_CHAMFER = 0.2  # Of the radius, at the tip, which leads the peg in.
_WALL = 1.3  # The socket with the least material around it, over its own radius.
_LEAST_TILT = 0.5  # The cosine between the axis and the cap around a peg, under which the cap is too uneven.
_PARALLEL = 0.9  # The cosine within which a second peg between two pieces can take the first one's direction.
_LEVELS = 6  # Along a socket, at which its wall is probed.


@dataclass(frozen=True, eq=False)
class Joint:
    base: Array
    """(3,) on the cap."""
    axis: Array
    """(3,) from the piece with the peg into the one with the socket."""
    radius: float
    length: float
    clearance: float
    peg_part: int
    socket_part: int

    @property
    def socket_radius(self) -> float:
        """Of its corners. The clearance is between the flat sides."""
        return float(self.radius + self.clearance / np.cos(np.pi / _SIDES))

    @property
    def spokes(self) -> Array:
        """(sides, 3) unit vectors, anticlockwise about the axis."""
        angles = 2 * np.pi * np.arange(_SIDES) / _SIDES
        return np.column_stack([np.cos(angles), np.sin(angles)]) @ plane_axes(self.axis)

    @property
    def stations(self) -> Array:
        """(levels, 3) along the socket's axis."""
        return self.base + np.linspace(0, self.length + self.clearance, _LEVELS)[:, None] * self.axis

    def shape(self, part: int) -> tuple[Array, Array]:
        """The part's peg or socket. Its first points are the mouth, which are the last of the cap's."""
        outer, depth, chamfer = self.socket_radius, self.length + self.clearance, _CHAMFER * self.radius
        profile = [(outer, 0.0), (outer, depth)]
        if part == self.peg_part:
            side = [(self.radius, 0.0), (self.radius, self.length - chamfer), (self.radius - chamfer, self.length)]
            profile = [(outer, 0.0), *side]
        rings = [self.base + height * self.axis + radius * self.spokes for radius, height in profile]
        positions = np.vstack([*rings, self.base + profile[-1][1] * self.axis])
        here = np.arange(len(positions) - 1).reshape(-1, _SIDES)
        after, tip = np.roll(here, -1, axis=1), np.full(_SIDES, len(positions) - 1)
        bands = [(here[:-1], after[:-1], after[1:]), (here[:-1], after[1:], here[1:]), (here[-1], after[-1], tip)]
        triangles = np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in bands])
        return positions, triangles if part == self.peg_part else triangles[:, ::-1]


class Joinery:
    """Finds the `joints`, by the number of their cap, and opens those `caps` for them. `misfits` counts the others."""

    def __init__(self, caps: list[Cap], sizes: Array, solid: Solid, radius: float, clearance: float) -> None:
        """The piece of the lesser of `sizes` gets the peg, if the other has room. 0 is automatic for both lengths."""
        self.caps, self._solid, self._radius, self._clearance = list(caps), solid, radius, clearance
        self.joints: dict[int, Joint] = {}
        self.misfits: Counter[str] = Counter()
        self._plain = caps
        rooms = [distances_to_rim(cap) if len(cap.inner) else np.zeros(1) for cap in caps]
        assemblies = np.arange(len(sizes))
        for number in np.argsort([-room.max() for room in rooms], kind="stable").tolist():
            cap = caps[number]
            parts = sorted((cap.left, cap.right), key=lambda part: sizes[part])
            is_joined = assemblies[cap.left] == assemblies[cap.right]
            if reason := self._join(number, rooms[number], parts, is_joined):
                self.misfits[reason] += 1
            else:
                assemblies[assemblies == assemblies[cap.left]] = assemblies[cap.right]

    def _join(self, number: int, room: Array, parts: list[int], is_joined: bool) -> str:
        """Make a joint, or say why not."""
        cap, no_room = self.caps[number], "too small, or in too thin a piece, for one"
        if not room.max():
            return no_room
        base = cap.inner[room.argmax()]
        _, areas, normals = measure_triangles(cap.positions, cap.triangles)
        distances = row_lengths(cap.positions - base)[cap.triangles].min(axis=1)
        into_left = unit_rows((areas * (distances <= room.max() / 2)) @ normals)
        if is_joined:
            earlier = [each for each in self.joints.values() if {each.peg_part, each.socket_part} == set(parts)]
            shared = [each.axis if each.socket_part == cap.left else -each.axis for each in earlier]
            if not shared or shared[0] @ into_left < _PARALLEL:
                return "where one would keep the pieces from sliding together"
            into_left = shared[0]
        others = [each for each in self._plain if each is not cap and {each.left, each.right} & set(parts)]
        obstacles = RayCaster(*join_caps(others)) if others else None
        for radius in [self._radius] if self._radius else room.max() * np.array(_RADII):
            for length in radius * np.array(_LENGTHS):
                for peg_part, socket_part in (parts, parts[::-1]):
                    axis = into_left if socket_part == cap.left else -into_left
                    joint = Joint(
                        base, axis, radius, length, self._clearance or _CLEARANCE * radius, peg_part, socket_part
                    )
                    fits = _WALL * joint.socket_radius < room.max() and self._has_room(joint, cap.body, obstacles)
                    if fits and (opened := _open(cap, joint)):
                        self.joints[number], self.caps[number] = joint, opened
                        return ""
        return no_room

    def _has_room(self, joint: Joint, body: int, obstacles: RayCaster | None) -> bool:
        """Whether the socket has a wall all round: to the surface, to the other caps and to the other sockets."""
        reach, stations = _WALL * joint.socket_radius, joint.stations
        wall = reach - joint.socket_radius
        shell = (stations[:, None] + joint.socket_radius * joint.spokes).reshape(-1, 3)
        if self._solid.measure(np.vstack([shell, stations]), body).depths.min() < wall:
            return False
        for other in self.joints.values():
            gaps = np.linalg.norm(stations[:, None] - other.stations, axis=2)
            if gaps.min() < reach + _WALL * other.socket_radius:
                return False
        if obstacles is None:
            return True
        mouth = joint.base + np.vstack([reach * joint.spokes, joint.socket_radius * joint.spokes, np.zeros(3)])
        along = obstacles.cast(mouth, joint.axis)[0]
        across = obstacles.cast(stations.repeat(_SIDES, axis=0), np.tile(joint.spokes, (_LEVELS, 1)))[0]
        return bool(along.min() > joint.length + joint.clearance + wall and across.min() > reach)


def _open(cap: Cap, joint: Joint) -> Cap | None:
    """The cap with a round hole for the joint's mouth, whose points come last. None if it is too uneven there."""
    facing = joint.axis if joint.socket_part == cap.left else -joint.axis
    corners = cap.positions[cap.triangles] - joint.base
    sides = np.roll(corners, -1, axis=1) - corners
    shares = (-(corners * sides).sum(axis=2) / (sides * sides).sum(axis=2)).clip(0, 1)
    distances = np.linalg.norm(corners + shares[..., None] * sides, axis=2).min(axis=1)
    is_taken = distances < (1 + _WALL) / 2 * joint.socket_radius
    taken = cap.triangles[is_taken]
    if row_products(measure_triangles(cap.positions, taken)[2], np.tile(facing, (len(taken), 1))).min() < _LEAST_TILT:
        return None
    owners, k = np.nonzero(connect(taken, len(cap.positions)).twins < 0)
    following = dict(zip(taken[owners, (k + 1) % 3].tolist(), taken[owners, (k + 2) % 3].tolist(), strict=True))
    path = [next(iter(following))]
    while following[path[-1]] != path[0] and len(path) < len(following):
        path.append(following[path[-1]])
    if len(set(path)) != len(owners) or not surrounds(cap.positions[path], joint.base):
        return None
    mouth = len(cap.positions) + np.arange(_SIDES)
    positions = np.vstack([cap.positions, joint.base + joint.socket_radius * joint.spokes])
    ring = bridge(positions, np.array(path), [mouth[::-1] if joint.socket_part == cap.left else mouth])
    triangles = np.vstack([cap.triangles[~is_taken], ring[span_flat(positions[ring], facing)]]).astype(np.int32)
    if connect(triangles, len(positions)).edge_uses.max() > 2:
        return None
    return replace(cap, positions=positions, triangles=triangles)
