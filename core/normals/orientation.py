"""Turning normals outward.

Neighbours say whether two normals should agree, and rays say which side of a closed surface is outside. A scan that
is open on both sides has no outside: it faces the side from which it seems to have been taken.
"""

from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.knn import (
    Neighborhoods,
    cut_strays_loose,
    find_neighborhoods,
    load_vector,
    nearest,
    over_leaves,
    store_vector,
)
from ..geometry.planes import NORMAL
from ..geometry.point_tree import Tree
from ..linalg.simd import WIDTH, broadcast, lane_array, load, simd_kernel, where
from ..results import report_progress
from ..vectors import column_products, unit_rows
from .propagation import link_neighbors, merge_groups
from .table import BREADTH, NOISE, THICKNESS
from .visibility import count_escapes

_NEIGHBORS = 12
_RAY_WEIGHT = 2.0
"""What a clear view from one side only counts for, in links between neighbours."""
_OPEN, _PARTLY_OPEN = 0.5, 0.2
"""Of the points that see out, the share that do so from both sides in a single scan, and in one that lacks a base."""


def orient_outward(tree: Tree, table: Array, up: Array) -> None:
    """Flip the normals of a table of `records` in place. `up` is the side that open ground faces."""
    points, normals = tree.points[:, :3], unit_rows(table[:, NORMAL])
    neighbors, reach = nearest(tree, _NEIGHBORS)
    neighbors = cut_strays_loose(neighbors, reach)
    reach = np.minimum(reach, 100 * np.median(reach))
    links, roughness = link_neighbors(tree.points, normals, neighbors)
    # A fit that straddles an edge or a gap looks noisy, so the quietest fit nearby is the better witness.
    quietest = table[:, NOISE].take(neighbors.T).min(axis=0)
    table[:, NOISE] = np.minimum(table[:, NOISE], np.minimum(2 * quietest, 10 * roughness))
    outside, seen = _look_out(tree, normals, reach, table, up)
    report_progress("Orienting")
    # Two scans that do not quite meet look like a thin wall, but both layers see out on the same side.
    links.data *= outside.repeat(np.diff(links.indptr)) * outside[links.indices] * np.sign(links.data) > -1
    hints = _RAY_WEIGHT * seen * (outside == 0)
    signs, pieces = merge_groups(links, outside, hints)
    votes = np.bincount(pieces, (2 * outside + seen) * signs) / np.bincount(pieces)
    signs[(votes + 0.5 * _bulges(points, normals * signs[:, None], pieces))[pieces] < 0] *= -1
    leaning, pull = signs, (outside + 0.25 * hints + 0.01 * signs).astype(np.float32)
    for _ in range(8):  # Points that joined the wrong group early on give way to their neighbours.
        leaning = np.tanh(links @ leaning + pull)
    normals *= np.copysign(1, leaning)[:, None]
    # The sides of a thin wall are about equally crowded. A few points against all the rest are only a speck.
    around: Any = sum(normals.take(column, axis=0) for column in neighbors.T)
    normals[column_products(normals.T, around.T) < -0.45 * _NEIGHBORS] *= -1
    table[:, NORMAL] = normals


def _look_out(tree: Tree, normals: Array, reach: Array, table: Array, up: Array) -> tuple[Array, Array]:
    """How surely each normal faces the outside, and how far it faces the likely scanner. Both are negative if not."""
    on_surface = table[:, THICKNESS] < 0.05 * table[:, BREADTH]  # Wide discs on strays would hide everything.
    radii = 0.8 * np.where(on_surface, reach, np.minimum(reach, 3 * np.median(reach)))
    front, back = count_escapes(tree, normals, radii, 0.2 * reach + 1.2 * table[:, NOISE])
    lopsided = np.abs(front - back) / (front + back + 0.5)
    outside = _RAY_WEIGHT * np.sign(front - back) * ((lopsided - 0.5) / 0.35).clip(0, 1)
    openness = np.count_nonzero(front * back) / (np.count_nonzero(front + back) or 1)
    if openness > _OPEN:
        seen = np.tanh(3 * column_products(normals.T, _toward_scanner(tree.points[:, :3], normals, reach, up).T))
    else:
        seen = (normals @ up) ** 3 * (openness > _PARTLY_OPEN)
    return outside * (np.sign(outside) * seen > -0.5), seen  # The underside of the ground has the best view of all.


def follow_guide(tree: Tree, table: Array, sample: Tree, guide: Array) -> None:
    """Flip the normals of `table` in place to agree with `guide`, the oriented table of a sample of the points."""

    def work(leaves: Array) -> None:
        _follow(find_neighborhoods(sample, tree, leaves, 5), guide, table, lane_array(3))

    over_leaves(work, tree, stage="Orienting")


def _toward_scanner(points: Array, normals: Array, reach: Array, up: Array) -> Array:
    """(m, 3) unit vectors toward where an open cloud was probably seen from.

    Points that thin out with distance from the middle were swept from just above it. Any others were seen from afar,
    along their commonest normal, from the side to which they bulge or, if they are flat, from above.
    """
    offsets = points - np.median(points, axis=0)
    ranges = np.linalg.norm(offsets, axis=1) + 1e-100
    spreads = np.cov(np.log(np.maximum(ranges, np.median(ranges) / 4)), np.log(reach), bias=True)
    if spreads[0, 1] > 0.5 * max(spreads[0, 0], np.sqrt(spreads[0, 0] * spreads[1, 1])):
        toward = 0.25 * np.median(ranges) * up - offsets
        return unit_rows(toward)
    axis = np.linalg.eigh(normals.T.astype(np.float64) @ normals)[1][:, 2]
    bulge = _bulges(points, normals * np.sign(normals @ axis)[:, None], np.zeros(len(points), int))[0]
    return np.tile(axis if bulge + 0.3 * axis @ up >= 0 else -axis, (len(points), 1))


def _bulges(points: Array, normals: Array, pieces: Array) -> Array:
    """How far each piece's normals point away from its middle: 1 for a sphere, and 0 for a plane."""

    def mean(values: Array) -> Array:
        return np.bincount(pieces, values) / np.bincount(pieces)

    offsets = points.T - np.array([mean(column) for column in points.T]).take(pieces, axis=1)
    return mean(column_products(offsets, normals.T)) / np.sqrt(mean(column_products(offsets, offsets)) + 1e-100)


@simd_kernel
def _follow(neighborhoods: Neighborhoods, guide: Array, normals: Array, sums: Array) -> None:
    """Guides count for more the nearer the point lies to their plane, which keeps the sides of a thin wall apart."""
    for slot in range(len(neighborhoods.starts) - 1):
        px, py, pz = load_vector(neighborhoods.own, 0, WIDTH * slot)
        shrink = 1 / load(neighborhoods.own, 3, WIDTH * slot)
        sx = sy = sz = broadcast(0)
        for row in range(np.uint32(neighborhoods.starts[slot]), np.uint32(neighborhoods.starts[slot + 1])):
            i = np.uint32(neighborhoods.indices[row])
            x, y, z = (
                px - neighborhoods.candidates[row, 0],
                py - neighborhoods.candidates[row, 1],
                pz - neighborhoods.candidates[row, 2],
            )
            height, squared = guide[i, 0] * x + guide[i, 1] * y + guide[i, 2] * z, (x * x + y * y + z * z) * shrink
            doubt = (height * height + 4 * guide[i, NOISE] ** 2) * shrink + 0.01 * squared + 1e-6
            weight = where(squared < 1.00001, 1 / (doubt * doubt), 0)
            sx, sy, sz = sx + weight * guide[i, 0], sy + weight * guide[i, 1], sz + weight * guide[i, 2]
        store_vector(sums, 0, 0, sx, sy, sz)
        for lane in range(WIDTH):
            point = np.uint32(neighborhoods.members[WIDTH * slot + lane])
            facing = (
                normals[point, 0] * sums[0, lane]
                + normals[point, 1] * sums[1, lane]
                + normals[point, 2] * sums[2, lane]
            )
            for axis in range(3):
                normals[point, axis] *= -1 if facing < 0 else 1
