"""What kind of scan a cloud is, and what that says about the side that each normal should face."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.point_tree import Tree, cells
from ..vectors import row_lengths, row_products, sum_rows, unit_rows
from .sensors import Densities, main_axis
from .visibility import RAYS_PER_SIDE, Surfels

RAY_WEIGHT = 2.0
"""What a clear view from one side only counts for, in links between neighbours."""
_LOPSIDED = (0.5, 0.85)  # A view counts more as the difference of the two sides' escapes rises between these shares.
_OPEN, _PARTLY_OPEN = 0.5, 0.2
"""Of the points that see out, the share that do so from both sides in a single scan, and in one that lacks a base."""
_FEWEST_FOR_DENSITY = 1000
_VISIBILITY_LEAVES = 256
_OCCLUSION_MARGIN = 1.5  # In surfel radii.
_SENSOR_MISFIT = 0.75
"""The most that a scanner's place may leave: its share of the variation in density, plus that of hidden points."""
_LEAST_VARIATION = 0.15  # Of the logarithm of the density. Random sampling and boundaries alone give less.
_MOST_HIDDEN, _HIDDEN_MARGIN = 0.1, 0.02  # From an origin that only shadows speak for; and more from afar.
_HIDDEN_COST = 2.0  # In logarithms of the misfit, as are the next two.
_ORIGIN_BONUS, _UP_BONUS, _BULGE_BONUS = 0.15, 0.05, 0.2
_SURE_COSINE = 0.4  # An estimated place is good to some twenty degrees.
_UP_BULGE = 0.3  # Facing up counts for as much as this bulge.
_PATCH_POINTS, _PATCH_WEIGHT = 64, 2.0  # Patches of this size bulge about half as much as a whole object.
_FAR = 1e4  # In the tree's units: rays from here are parallel.
_LEVEL_COSINE = 0.62  # Of the lowest layer's median slope, on ground. A hemisphere has 0.5.
_STEEP_COSINE = 0.15  # Up and down say nothing about a steeper wall.
_CONFIDENT = 0.5
_CLEAR_SHARE = 0.7  # However noisy, a surface is clear if it has this share of the lowest layer's confidence.
_AMID_QUANTILE = 0.8  # Of the distances from the cloud's middle. A nearer origin is the shape's own, and no camera.
_MOST_ROOFED = 0.4  # Of the ground's points. Towns have up to 0.2, and rooms over 0.55.
_SKY_WEIGHT = 0.25  # So few rays rise that all of one side's are often blocked by chance.
_SQUARE_COSINE = np.cos(np.radians(12))
_ROOM_SQUARENESS, _ROOM_SHELL, _ROOM_CONTENTS = 0.75, 0.4, 0.02
"""A room's shell has at least this share along three axes, and of all the area; and this much stands free inside it."""
_CLEAR_VIEW = 0.6  # The share of its rays that escape from the outside of a room's wall.
_SCANNED_VARIATION = 0.6
"""Of the logarithm of the density. A more even cloud may be a model with inner parts, and must pass the next three."""
_LOWEST_ROOM, _MOST_FURNISHED = 0.15, 0.4  # Its least extent over its greatest; the share hidden from its middle.
_LOW_CONTENTS = 0.05  # How far below its middle the contents lie, in its least extent.
_WALL_QUANTILES = (0.02, 0.98)  # Where the walls stand, whatever was seen through the windows.
_SATURATION = 3.5  # A view from 15 degrees above the surface counts for 0.7.
_FREE_STANDING = 0.15  # Of the room's extent between two walls.
_STATIONS = np.array(list(product(np.linspace(0.15, 0.85, 7), repeat=3)))  # Trial places, in the same unit.


class Evidence(NamedTuple):
    """Each array (m,) is positive for a normal that seems right as it is, in links between neighbours."""

    rule: str
    """One of `results.RULES`."""
    firm: Array
    """It can outvote good links."""
    hints: Array
    """It only decides between groups that are weakly linked."""
    certain: Array | None = None
    """Where it is not 0, it has the last word."""


@dataclass(eq=False)
class Scene:
    """A cloud with unoriented unit normals, and what rays find in it. All is in the tree's axes and units."""

    tree: Tree
    normals: Array
    confidence: Array
    radii: Array
    clearances: Array
    up: Array
    origin: Array

    @cached_property
    def points(self) -> Array:
        return self.tree.points[:, :3]

    @cached_property
    def surfels(self) -> Surfels:
        return Surfels(self.tree, self.normals, self.radii, self.clearances)

    @cached_property
    def clear(self) -> Array:
        """(m,) whether each point is on a surface, rather than in foliage or haze."""
        floor = self.confidence[self.lowest] if self.lowest.any() else self.confidence
        return self.confidence > _CLEAR_SHARE * np.median(floor)

    @cached_property
    def occluders(self) -> Surfels:
        """Only the clear surfaces, which rays leave well above their own noise."""
        clearances = self.clearances + _OCCLUSION_MARGIN * self.radii
        return Surfels(self.tree, self.normals, self.radii * self.clear, clearances)

    @cached_property
    def escapes(self) -> Array:
        return self.surfels.count_escapes()

    @cached_property
    def openness(self) -> float:
        front, back = self.escapes
        return np.count_nonzero(front * back) / (np.count_nonzero(front + back) or 1)

    @cached_property
    def rise(self) -> Array:
        return self.normals @ self.up

    @cached_property
    def lowest(self) -> Array:
        return self.surfels.sees_along(-self.up)

    @cached_property
    def roofed(self) -> Array:
        """(m,) whether the top layer above each point is a clear surface. Deep foliage has some clear spots too."""
        lids = self.clear & self.surfels.sees_along(self.up)
        return ~Surfels(self.tree, self.normals, self.radii * lids, self.clearances).sees_along(self.up)

    @cached_property
    def areas(self) -> Array:
        """(m,) what each point stands for, up to a factor. Nothing for those far from the bulk."""
        return self.radii**2 * (np.arange(len(self.radii)) < self.tree.bulk_count())

    @cached_property
    def densities(self) -> Densities:
        return Densities.of(self.tree, self.normals)

    def facing(self, place: Array) -> Array:
        """(m,) the cosine between each normal and the way to `place`."""
        return row_products(self.normals, unit_rows(place - self.points))

    def hidden_share(self, place: Array) -> float:
        return self.occluders.hidden_share(place, self.tree.spread_leaves(_VISIBILITY_LEAVES))


def gather_evidence(scene: Scene, orient: str) -> Evidence:
    """By the first rule that fits. `orient` is "auto", "outward" or "inward"."""
    if orient == "inward":
        return _room(scene)
    is_open = scene.openness > _PARTLY_OPEN
    walls = _walls(scene) if orient == "auto" else None
    # An object's points can be spread as if from a scanner inside it, so a closed cloud must look like a room as well.
    if (is_open or walls is not None) and (evidence := _single_view(scene)):
        return evidence
    if is_open and _is_clearest_from_origin(scene):
        return _toward(scene, scene.origin, "origin")
    if _is_ground(scene):
        return _ground(scene)
    if walls is not None and (_has_contents(scene, walls) or _was_scanned_from_inside(scene, walls)):
        return _room(scene)
    if scene.openness > _OPEN:
        return _convex_side(scene)
    return _with_view("object", scene, scene.rise**3 * is_open)


def bulges(points: Array, normals: Array, pieces: Array) -> Array:
    """How far each piece's normals point away from its middle: 1 for a sphere, and 0 for a plane."""
    counts = np.bincount(pieces)
    offsets = points - (sum_rows(pieces, points) / counts[:, None]).take(pieces, axis=0)
    heights = np.bincount(pieces, row_products(offsets, normals)) / counts
    return heights / np.sqrt(np.bincount(pieces, row_products(offsets, offsets)) / counts + 1e-100)


def _saturate(cosines: Array) -> Array:
    """From -1 to 1, and near those for all but grazing views."""
    return np.tanh(_SATURATION * cosines)


def _outside(escapes: Array) -> Array:
    """How surely each normal faces the only side that sees out."""
    front, back = escapes
    lopsided = np.abs(front - back) / (front + back + 0.5)
    low, high = _LOPSIDED
    return RAY_WEIGHT * np.sign(front - back) * ((lopsided - low) / (high - low)).clip(0, 1)


def _with_view(rule: str, scene: Scene, seen: Array) -> Evidence:
    """`seen`, from -1 to 1, says how far each normal faces the likely scanner."""
    outside = _outside(scene.escapes)
    outside *= np.sign(outside) * seen > -0.5  # The underside of the ground has the best view of all.
    return Evidence(rule, outside, RAY_WEIGHT * seen * (outside == 0))


def _toward(scene: Scene, place: Array, rule: str) -> Evidence:
    facing = scene.facing(place)
    firm = RAY_WEIGHT * _saturate(facing)
    return Evidence(
        rule, firm, np.zeros_like(firm), facing if rule == "origin" else facing * (np.abs(facing) > _SURE_COSINE)
    )


def _bulge_toward(scene: Scene, facing: Array) -> float:
    bulk = slice(scene.tree.bulk_count())
    turned = scene.normals[bulk] * np.sign(facing[bulk])[:, None]
    return float(bulges(scene.points[bulk], turned, np.zeros(len(turned), int))[0])


def _single_view(scene: Scene) -> Evidence | None:
    """Toward the place from which the density and the shadows say that the cloud was scanned, if there is one."""
    if scene.tree.bulk_count() < _FEWEST_FOR_DENSITY:
        return None
    densities = scene.densities
    variation = densities.even_misfit()
    if variation < _LEAST_VARIATION:
        return None
    places = np.vstack([scene.origin, densities.best_places()])
    misfits = densities.misfits(places)
    if _is_ground(scene):  # Seen from high above, slopes are as sparse as seen from far below.
        variation = min(variation, densities.misfits(_FAR * scene.up[None])[0])
    middle = np.median(densities.points, axis=0)
    costs = np.full(len(places), np.inf)
    for index in np.flatnonzero(misfits < _SENSOR_MISFIT * variation):
        place = places[index]
        hidden = scene.hidden_share(place)
        if misfits[index] / variation + hidden < _SENSOR_MISFIT:
            prior = _UP_BONUS * unit_rows(place - middle) @ scene.up
            prior += _BULGE_BONUS * _bulge_toward(scene, scene.facing(place)) + _ORIGIN_BONUS * (index == 0)
            costs[index] = np.log(misfits[index]) + _HIDDEN_COST * hidden - prior
    if np.isinf(costs).all():
        return None
    return _toward(scene, places[costs.argmin()], "sensor" if costs.argmin() else "origin")


def _is_clearest_from_origin(scene: Scene) -> bool:
    """A frame that was thinned has lost its density, but its shadows still point away from its scanner."""
    middle = np.median(scene.points, axis=0)
    is_amid = np.linalg.norm(middle - scene.origin) < np.quantile(row_lengths(scene.points - middle), _AMID_QUANTILE)
    if is_amid or np.median(np.abs(scene.facing(scene.origin))) < _SURE_COSINE:
        return False
    if (hidden := scene.hidden_share(scene.origin)) > _MOST_HIDDEN:
        return False
    toward = unit_rows(scene.origin - middle)
    from_afar = [scene.hidden_share(_FAR * way) for way in (scene.up, toward, main_axis(scene.normals))]
    return min(from_afar) > 2 * hidden + _HIDDEN_MARGIN


def _is_ground(scene: Scene) -> bool:
    """Whether the lowest layer is about level, and above it is open air or foliage rather than a lid."""
    lowest = scene.lowest & (scene.areas > 0)
    if not lowest.any() or np.median(np.abs(scene.rise[lowest])) < _LEVEL_COSINE:
        return False
    return bool(scene.roofed[lowest].mean() < _MOST_ROOFED)


def _ground(scene: Scene) -> Evidence:
    """Only a clear surface below another may face down, as the underside of something that stands there."""
    must_rise = (~scene.roofed | (scene.confidence < _CONFIDENT)) & (np.abs(scene.rise) > _STEEP_COSINE)
    sky = scene.surfels.count_sky(scene.up)
    # A wall's outside is the one that sees the sky. But the side that sees more of it may be a roofless room's back.
    firm = np.where(must_rise, RAY_WEIGHT * scene.rise, _SKY_WEIGHT * _outside(sky) * (sky.min(axis=0) == 0))
    return Evidence("ground", firm, RAY_WEIGHT * scene.rise**3 * (firm == 0), scene.rise * must_rise)


def _convex_side(scene: Scene) -> Evidence:
    """Seen from afar along the commonest normal, from the side to which it bulges or, if it is flat, from above."""
    axis = main_axis(scene.normals[: scene.tree.bulk_count()])
    facing = scene.normals @ axis
    sizes = np.diff(cells(scene.tree.gaps, _PATCH_POINTS))
    patches = np.arange(len(sizes)).repeat(sizes)
    # A figure that reaches toward the scanner is hollow as a whole, but each of its limbs bulges.
    local_bulge = np.average(bulges(scene.points, scene.normals * np.sign(facing)[:, None], patches), weights=sizes)
    side = np.copysign(1, _bulge_toward(scene, facing) + _PATCH_WEIGHT * local_bulge + _UP_BULGE * axis @ scene.up)
    return _with_view("convex", scene, _saturate(side * facing))


class _Walls(NamedTuple):
    shell: Array
    """(m,) bool: the points with a clear view out."""
    axes: Array
    """(3, 3) the directions that most of them face."""
    low: Array
    high: Array
    """(3,) each: where the walls stand along those axes."""

    def could_be_lived_in(self, up: Array) -> bool:
        extents = self.high - self.low
        return bool(np.abs(self.axes @ up).max() > _SQUARE_COSINE and extents.min() > _LOWEST_ROOM * extents.max())


def _walls(scene: Scene) -> _Walls | None:
    """The cloud's shell, if it is like a room's: flat, square, and with a ceiling above its floor."""
    areas = scene.areas
    shell = (scene.escapes.max(axis=0) > _CLEAR_VIEW * RAYS_PER_SIDE) & (_outside(scene.escapes) != 0) & (areas > 0)
    if areas[shell].sum() <= _ROOM_SHELL * areas.sum():
        return None
    normals = scene.normals[shell][:: np.count_nonzero(shell) // 1000 + 1]
    agreement = np.abs(normals @ normals[:: len(normals) // 100 + 1].T)
    first = main_axis(normals[agreement[:, (agreement > _SQUARE_COSINE).sum(axis=0).argmax()] > _SQUARE_COSINE])
    across = np.abs(normals @ first) < np.sqrt(1 - _SQUARE_COSINE**2)
    if not across.any():
        return None
    counts = (agreement[across] > _SQUARE_COSINE).sum(axis=0)
    second = main_axis(normals[agreement[:, counts.argmax()] > _SQUARE_COSINE])
    axes = np.array([first, second, np.cross(first, second)])
    square = np.abs(scene.normals[shell] @ axes.T).max(axis=1) > _SQUARE_COSINE
    if np.average(square, weights=areas[shell]) <= _ROOM_SQUARENESS:
        return None
    return _Walls(shell, axes, *np.quantile(scene.points[shell] @ axes.T, _WALL_QUANTILES, axis=0))


def _was_scanned_from_inside(scene: Scene, walls: _Walls) -> bool:
    """Whether a few scanners within the shell account for the density, as in an empty room."""
    if scene.tree.bulk_count() < _FEWEST_FOR_DENSITY or not walls.could_be_lived_in(scene.up):
        return False
    variation = scene.densities.trend_misfit()
    stations = (walls.low + _STATIONS * (walls.high - walls.low)) @ walls.axes
    return variation > _LEAST_VARIATION and scene.densities.joint_misfit(stations) < _SENSOR_MISFIT * variation


def _has_contents(scene: Scene, walls: _Walls) -> bool:
    """Whether things stand in the shell. No scanner outside could have seen them."""
    coordinates = scene.points @ walls.axes.T
    low, high = walls.low, walls.high
    extents = high - low + 1e-30
    depths = np.minimum(coordinates - low, high - coordinates).min(axis=1) / extents.min()
    inside = (scene.escapes.max(axis=0) <= 1) & (depths > _FREE_STANDING) & (scene.confidence > _CONFIDENT)
    if scene.areas[inside].sum() <= _ROOM_CONTENTS * scene.areas[walls.shell].sum():
        return False
    if scene.densities.even_misfit() > _SCANNED_VARIATION:
        return True
    if not walls.could_be_lived_in(scene.up):
        return False
    middle = (low + high) / 2 @ walls.axes
    stand_on_floor = np.median((scene.points[inside] - middle) @ scene.up) < -_LOW_CONTENTS * extents.min()
    return bool(stand_on_floor and scene.hidden_share(middle) < _MOST_FURNISHED)


def _room(scene: Scene) -> Evidence:
    """The shell faces the side that does not see out. With the shell gone, the furniture faces the side that does."""
    outside = _outside(scene.escapes)
    shell = (outside != 0) & (scene.escapes.max(axis=0) > 1)
    bare = Surfels(scene.tree, scene.normals, scene.radii * ~shell, scene.clearances)
    middle = np.median(scene.points[shell] if shell.any() else scene.points, axis=0)
    seen = _saturate(scene.facing(middle))
    furniture = _outside(bare.count_escapes())
    firm = np.where(shell, -outside, furniture)
    return Evidence("room", firm, RAY_WEIGHT * seen * (firm == 0))
