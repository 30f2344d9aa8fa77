"""Turning normals outward.

Two kinds of evidence decide. Neighbours say whether two normals should agree, and rays say which side of a point is
outside. Groups of points merge round by round on the sum of all the evidence between them, so that no single bad link
can turn half a shape inside out, as it does in a spanning tree.
"""

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..geometry.lanes import WIDTH, lane_array, lane_kernel, load, spread, where
from ..geometry.neighbors import Patches, find_patches, load_vector, nearest, over_leaves, store_vector
from ..geometry.planes import NORMAL, dot
from ..geometry.point_tree import Tree, build_tree
from ..kernels import fast_kernel, inline, kernel, over_range
from ..results import report_progress
from .records import HEIGHT, NOISE, record, COLUMNS
from .visibility import count_escapes

P = dict(k=12, ray=2.0, tol=0.1, noise=1.5, bend=0.5, clear=0.25, cn=1.5, disc=0.8, it=8, lo=0.5, den=1.0, pw=3)


def orient_outward(tree: Tree, table: Array, up: Array) -> None:
    """Flip the normals of a table of `records` in place. `up` is the side that open ground faces."""
    lengths = np.linalg.norm(table[:, NORMAL], axis=1, keepdims=True)
    normals, points = table[:, NORMAL] / lengths, tree.points.copy()
    points[:, :3] -= table[:, HEIGHT, None] * normals * P["den"]
    smooth = build_tree(points, tree.gaps)
    neighbors, reach = nearest(smooth, P["k"])
    noise = table[:, NOISE].copy()
    agreements = np.empty(neighbors.shape, np.float32)
    over_range(
        _compare, len(points), points, normals, noise, neighbors, agreements, P["tol"], P["noise"], P["bend"], P["pw"]
    )
    radii = P["disc"] * np.minimum(reach, 3 * np.median(reach))
    front, back = count_escapes(smooth, normals, radii, P["clear"] * reach + P["cn"] * noise)
    lopsided = np.abs(front - back) / (front + back + 0.5)
    outside = P["ray"] * np.sign(front - back) * ((lopsided - P["lo"]) / 0.35).clip(0, 1)
    report_progress("Orienting")
    starts = np.arange(0, neighbors.size + 1, neighbors.shape[1], dtype=np.int32)
    links = sparse.csr_array((agreements.ravel(), neighbors.ravel(), starts), shape=(len(points),) * 2)
    links = links + links.T
    signs, pieces = _merge_groups(links, outside)
    signs *= _face_of_pieces(points[:, :3], normals * signs[:, None], reach**2, outside * signs, pieces, up)[pieces]
    leaning = signs
    for _ in range(P["it"]):
        leaning = np.tanh(links @ leaning + outside + 0.01 * signs)
    signs = np.copysign(np.float32(1), leaning)
    table[:, NORMAL] = normals * signs[:, None]
    table[:, HEIGHT] *= signs


def follow_guide(tree: Tree, normals: Array, sample: Tree, guide: Array) -> None:
    """Flip `normals` (m, 3) in place to agree with the oriented table `guide` of a sample of the tree's points."""

    def work(leaves: Array) -> None:
        _follow(find_patches(sample, tree, leaves, 5), guide, normals, lane_array(3))

    over_leaves(work, tree, stage="Orienting")


def _merge_groups(links: sparse.csr_array, outside: Array) -> tuple[Array, Array]:
    """A sign for each point, consistent within each connected piece, and its piece (Boruvka's rounds)."""
    signs, groups = np.ones(len(outside), np.float32), np.arange(len(outside), dtype=np.int32)
    outside = outside.astype(np.float64)
    while True:
        count = len(outside)
        roots, flips = np.arange(count, dtype=np.int32), np.ones(count, np.float32)
        if not _join_strongest(links.indptr, links.indices, links.data, outside, roots, flips):
            return signs, groups
        numbers = (roots == np.arange(count)).cumsum(dtype=np.int32) - 1
        merge = sparse.csr_array(
            (flips, numbers[roots], np.arange(count + 1, dtype=np.int32)), (count, numbers[-1] + 1)
        )
        signs, groups = signs * flips[groups], merge.indices[groups]
        links, outside = merge.T.tocsr() @ links @ merge, merge.T @ outside


def _face_of_pieces(points: Array, normals: Array, areas: Array, outside: Array, pieces: Array, up: Array) -> Array:
    """1 or -1 for each piece. Rays decide for a closed one; an open one faces its convex side or, if flat, up."""

    def mean(values: Array) -> Array:
        return np.bincount(pieces, values * areas) / np.bincount(pieces, areas)

    areas = np.minimum(areas, 4 * np.median(areas)) + 1e-100
    offsets = points - np.column_stack([mean(column) for column in points.T])[pieces]
    bulge = mean(dot(offsets.T, normals.T)) / np.sqrt(mean(dot(offsets.T, offsets.T)) + 1e-100)
    upward = mean(normals @ (up + 1e-3 * np.roll(up, 1) + 1e-5 * np.roll(up, 2)))
    return np.where(2 * mean(outside) + bulge + 0.5 * upward < 0, np.float32(-1), np.float32(1))


@fast_kernel
def _compare(
    start: int,
    stop: int,
    points: Array,
    normals: Array,
    noise: Array,
    neighbors: Array,
    agreements: Array,
    tol,
    nz,
    bend,
    pw,
) -> None:
    """From 1, if two neighbours' normals agree as they are, to -1, if one should be flipped.

    Points in each other's planes should have parallel normals. Otherwise each should lie behind the other, or each in
    front: that holds round a sharp edge, through a thin wall and across a narrow gap alike.
    """
    for i in range(start, stop):
        for rank in range(neighbors.shape[1]):
            j = neighbors[i, rank]
            cosine = ahead = behind = squared = 0.0
            for axis in range(3):
                step = points[j, axis] - points[i, axis]
                cosine, squared = cosine + normals[i, axis] * normals[j, axis], squared + step * step
                ahead, behind = ahead + normals[i, axis] * step, behind - normals[j, axis] * step
            tolerance = tol**2 * squared + nz**2 * noise[i] * noise[j] + 1e-60
            level = 1 / (1 + (ahead * ahead + behind * behind) / (2 * tolerance)) ** 2
            facing = 2 * ahead * behind / (ahead * ahead + behind * behind + 2 * tolerance)
            agreements[i, rank] = (cosine * abs(cosine) ** pw * level + bend * facing * (1 - level)) * (i != j)


@inline
def _find_root(roots: Array, flips: Array, group: int) -> tuple[int, float]:
    """The root of a group's tree, and the group's sign relative to it. Halves the path on the way."""
    sign = 1.0
    while roots[group] != group:
        flips[group] *= flips[roots[group]]
        roots[group] = roots[roots[group]]
        sign *= flips[group]
        group = roots[group]
    return group, sign


@kernel
def _join_strongest(starts: Array, others: Array, sums: Array, outside: Array, roots: Array, flips: Array) -> int:
    """Join every group to the neighbour about which it is surest, and return the number of joins."""
    joins = 0
    for group in range(len(roots)):
        best, partner = 0.0, group
        for entry in range(starts[group], starts[group + 1]):
            other = others[entry]
            seen = min(abs(outside[group]), abs(outside[other]))
            evidence = sums[entry] + (seen if outside[group] * outside[other] > 0 else -seen)
            if other != group and abs(evidence) > abs(best):
                best, partner = evidence, other
        (first, first_sign), (second, second_sign) = _find_root(roots, flips, group), _find_root(roots, flips, partner)
        if first != second:
            roots[first], flips[first] = second, first_sign * second_sign * (1 if best > 0 else -1)
            joins += 1
    for group in range(len(roots)):
        roots[group], flips[group] = _find_root(roots, flips, group)
    return joins


@lane_kernel
def _follow(patches: Patches, guide: Array, normals: Array, sums: Array) -> None:
    """Guides count for more the nearer the point lies to their plane, which keeps the sides of a thin wall apart."""
    for slot in range(len(patches.starts) - 1):
        px, py, pz = load_vector(patches.own, 0, WIDTH * slot)
        shrink = 1 / load(patches.own, 3, WIDTH * slot)
        sx = sy = sz = spread(0)
        for row in range(np.uint32(patches.starts[slot]), np.uint32(patches.starts[slot + 1])):
            i = np.uint32(patches.indices[row])
            x, y, z = px - patches.candidates[row, 0], py - patches.candidates[row, 1], pz - patches.candidates[row, 2]
            height, squared = guide[i, 0] * x + guide[i, 1] * y + guide[i, 2] * z, (x * x + y * y + z * z) * shrink
            doubt = (height * height + 4 * guide[i, NOISE] ** 2) * shrink + 0.01 * squared + 1e-6
            weight = where(squared < 1.00001, 1 / (doubt * doubt), 0)
            sx, sy, sz = sx + weight * guide[i, 0], sy + weight * guide[i, 1], sz + weight * guide[i, 2]
        store_vector(sums, 0, 0, sx, sy, sz)
        for lane in range(WIDTH):
            point = np.uint32(patches.members[WIDTH * slot + lane])
            facing = (
                normals[point, 0] * sums[0, lane]
                + normals[point, 1] * sums[1, lane]
                + normals[point, 2] * sums[2, lane]
            )
            for axis in range(3):
                normals[point, axis] *= -1 if facing < 0 else 1
