"""Exact k-NN search, done for a whole leaf of points at once.

Asking a tree for one list a point is what makes other tools slow. Here the points of a leaf walk the tree together,
one to a lane, and share one list of candidates. Each point keeps only its k-NN radius, `reach`: the candidates
within it are its neighbours, so a fit can sum over the shared list and never needs a list of its own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import THREADS, in_parallel, inline
from ..linalg.simd import WIDTH, Lanes, broadcast, lane_array, load, maximum, popcount, simd_kernel, store, tagged
from ..results import report_progress
from ..vec3 import Index
from .point_tree import Tree
from .sorting_networks import BATCH, merge_batches, sort_batch

BLOCK = 251
"""Leaves handled in one call: few enough to stay in the cache, and odd so that rows do not share cache sets."""
_FAR = 1e30
_SPARE_CANDIDATES, _SPARE_ROOM = 60, 1000  # For each leaf and each block. A search that runs out gets more.
_STRAY_RATIO = 8.0  # Neighbours on one surface differ less in radius, even where a dense scan meets a sparse one.
_TIE = 1 + 4e-6
"""Points as far as the last neighbour, to within float32 rounding, are neighbours too: order then never matters."""


class Neighborhoods(NamedTuple):
    """The neighbourhoods of some leaves. Column `WIDTH * leaf + lane` is one point; spare lanes repeat the last."""

    members: Array
    """(columns,) int32: the point in each column."""
    own: Array
    """(4, columns) float32: its position, from the first point of its leaf, and the square of its reach."""
    starts: Array
    """(leaves + 1,) int32: each leaf's run of candidates."""
    candidates: Array
    """(c, 4) float32: position, from the same origin, and weight."""
    indices: Array
    """(c,) int32: which point of the searched tree each candidate is."""


def over_leaves(work: Callable[[Array], None], tree: Tree, block: int = BLOCK, stage: str = "") -> None:
    """Do `work` on each block of the tree's leaves, on all cores. With a `stage`, report progress."""
    leaves = np.arange(len(tree.starts) - 1, dtype=np.int32)
    blocks = [leaves[first : first + block] for first in range(0, len(leaves), block)]
    for first in range(0, len(blocks), 32 * THREADS):
        if stage:
            report_progress(stage, first / len(blocks))
        in_parallel(work, blocks[first : first + 32 * THREADS])


def find_neighborhoods(tree: Tree, queries: Tree, leaves: Array, count: int, radius: float = 0.0) -> Neighborhoods:
    """For the points in `leaves` of `queries`: the `count` nearest points of `tree`, and all within `radius`.

    A leaf given as -1 keeps its columns, but gets no candidates and no members.
    """
    count, columns = min(count, len(tree.points)), WIDTH * len(leaves)
    members, own, starts = np.empty(columns, np.int32), lane_array(4, columns), np.zeros(len(leaves) + 1, np.int32)
    scratch = _list_for(count), lane_array(WIDTH + BATCH), lane_array(256), np.empty(256, np.int32)
    neighborhoods = Neighborhoods(members, own, starts, lane_array(0, 4), np.empty(0, np.int32))
    done, room = 0, len(leaves) * (3 * count + _SPARE_CANDIDATES) + _SPARE_ROOM
    while done < len(leaves):
        used = starts[done]
        candidates, indices = lane_array(room, 4), np.empty(room, np.int32)
        candidates[:used], indices[:used] = neighborhoods.candidates[:used], neighborhoods.indices[:used]
        neighborhoods = Neighborhoods(members, own, starts, candidates, indices)
        done = _search(
            tree, queries, tree is queries, leaves, done, count, min(radius * radius, _FAR), neighborhoods, *scratch
        )
        room *= 3
    return neighborhoods


def rank_candidates(neighborhoods: Neighborhoods, count: int) -> Array:
    """(count, columns) int32: the rows of `neighborhoods.candidates` nearest to each point, nearest first.

    The neighborhoods must hold that many. Distances that agree to about four digits may come in either order.
    """
    ranks = lane_array(count, len(neighborhoods.members))
    _rank(neighborhoods, _list_for(count), lane_array(BATCH), ranks, ranks.view(np.int32))
    return ranks.view(np.int32)


def nearest(tree: Tree, count: int, queries: Tree | None = None) -> tuple[Array, Array]:
    """Each query's `count` nearest points (m, count), nearest first, and its k-NN radius (m,).

    There are fewer if the tree has fewer. The queries are the tree's own points, unless others are given.
    """
    queries, count = queries or tree, min(count, len(tree.points))
    neighbors, reach = np.empty((len(queries.points), count), np.int32), np.empty(len(queries.points))

    def work(leaves: Array) -> None:
        neighborhoods = find_neighborhoods(tree, queries, leaves, count)
        neighbors[neighborhoods.members] = neighborhoods.indices[rank_candidates(neighborhoods, count)].T
        reach[neighborhoods.members] = np.sqrt(neighborhoods.own[3])

    over_leaves(work, queries)
    return neighbors, reach


def cut_strays_loose(neighbors: Array, reach: Array) -> Array:
    """`nearest`'s lists, with the point itself in place of each neighbour whose own k-NN radius is far smaller.

    A stray's nearest points lie on a surface that it is no part of.
    """
    loose = reach[:, None] > _STRAY_RATIO * reach[neighbors]
    return np.where(loose, np.arange(len(neighbors), dtype=np.int32)[:, None], neighbors)


def _list_for(count: int) -> Array:
    return lane_array(count + -count % BATCH)


@inline
def load_vector(array: Array, row: int, column: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(array, row, column), load(array, row + 1, column), load(array, row + 2, column)


@inline
def store_vector(array: Array, row: int, column: int, x: Lanes, y: Lanes, z: Lanes) -> None:
    store(array, row, column, x)
    store(array, row + 1, column, y)
    store(array, row + 2, column, z)


@inline
def load_leaf(tree: Tree, leaf: int, members: Array, own: Array, column: int) -> tuple[float, float, float]:
    """Put a leaf's points, measured from its first, into the lanes at `column`. Returns that first point."""
    first = tree.starts[leaf]
    for lane in range(WIDTH):
        members[column + lane] = point = min(first + lane, tree.starts[leaf + 1] - 1)
        for axis in range(3):
            own[axis, column + lane] = tree.points[point, axis] - tree.points[first, axis]
    return tree.points[first, 0], tree.points[first, 1], tree.points[first, 2]


@inline
def _squared_distance(candidates: Array, row: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    dx, dy, dz = candidates[row, 0] - x, candidates[row, 1] - y, candidates[row, 2] - z
    return dx * dx + dy * dy + dz * dz


@inline
def _box_distance(boxes: Array, node: Index, origin: tuple[float, ...], x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    dx = maximum(maximum(boxes[node, 0] - origin[0] - x, 0), x - (boxes[node, 3] - origin[0]))
    dy = maximum(maximum(boxes[node, 1] - origin[1] - y, 0), y - (boxes[node, 4] - origin[1]))
    dz = maximum(maximum(boxes[node, 2] - origin[2] - z, 0), z - (boxes[node, 5] - origin[2]))
    return dx * dx + dy * dy + dz * dz


@inline
def _clear(best: Array, count: int) -> None:
    """Start an ascending list whose last row will be the `count`-th smallest value: zeros fill the spare rows."""
    for row in range(len(best)):
        store(best, row, 0, broadcast(0 if row < len(best) - count else _FAR))


@inline
def _insert(best: Array, fresh: Array, found: int) -> int:
    """Merge whole batches from the end of the `found` rows of `fresh` into the list, and return how many are left."""
    while found >= BATCH:
        found -= BATCH
        sort_batch(fresh, found)
        for row in range(0, len(best), BATCH):
            merge_batches(best, row, fresh, found)
    return found


@inline
def _insert_rest(best: Array, fresh: Array, found: int) -> None:
    for row in range(found, BATCH):
        store(fresh, row, 0, broadcast(_FAR))
    _insert(best, fresh, BATCH if found else 0)


@inline
def _keep_reached(
    neighborhoods: Neighborhoods, start: int, stop: Index, x: Lanes, y: Lanes, z: Lanes, reach: Lanes
) -> np.int64:
    """Drop the candidates that closer ones have displaced, and return where the rest end."""
    candidates, indices, kept = neighborhoods.candidates, neighborhoods.indices, np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        wanted = popcount(_squared_distance(candidates, row, x, y, z) <= reach) > 0
        for field in range(4):
            candidates[kept, field] = candidates[row, field]
        indices[kept] = indices[row]
        kept += np.uint64(wanted)
    return np.int64(kept)


@simd_kernel
def _search(
    tree: Tree,
    queries: Tree,
    same: bool,
    leaves: Array,
    done: int,
    count: int,
    least: float,
    neighborhoods: Neighborhoods,
    best: Array,
    fresh: Array,
    distances: Array,
    stack: Array,
) -> int:
    """Fill `neighborhoods` from leaf `done` on, and return how far the room for candidates lasted."""
    points, candidates = tree.points, neighborhoods.candidates
    for slot in range(done, len(leaves)):
        if leaves[slot] < 0:
            neighborhoods.starts[slot + 1] = neighborhoods.starts[slot]
            for row in range(4):
                store(neighborhoods.own, row, WIDTH * slot, broadcast(1))
            continue
        origin = load_leaf(queries, leaves[slot], neighborhoods.members, neighborhoods.own, WIDTH * slot)
        x, y, z = load_vector(neighborhoods.own, 0, WIDTH * slot)
        _clear(best, count)
        found, reach, used = 0, broadcast(_FAR), np.uint64(neighborhoods.starts[slot])
        node, depth = np.uint32(len(tree.boxes) - 1), 0
        while same and node >= len(tree.starts) - 1:  # The way down to a leaf's own points needs no comparing of boxes.
            side = np.uint32(leaves[slot] > tree.children[node, 2])
            stack[depth], node = tree.children[node, 1 - side], np.uint32(tree.children[node, side])
            store(distances, depth, 0, _box_distance(tree.boxes, np.uint32(stack[depth]), origin, x, y, z))
            depth += 1
        stack[depth] = node
        store(distances, depth, 0, broadcast(0))
        depth += 1
        while depth:
            depth -= 1
            node, active = np.uint32(stack[depth]), load(distances, depth, 0) <= reach
            if not popcount(active):
                continue
            if node >= len(tree.starts) - 1:
                left, right = np.uint32(tree.children[node, 0]), np.uint32(tree.children[node, 1])
                to_left = _box_distance(tree.boxes, left, origin, x, y, z)
                to_right = _box_distance(tree.boxes, right, origin, x, y, z)
                left_first = np.int64(2 * popcount(active & (to_left < to_right)) > popcount(active))
                stack[depth + left_first], stack[depth + 1 - left_first] = left, right
                store(distances, depth + left_first, 0, to_left)
                store(distances, depth + 1 - left_first, 0, to_right)
                depth += 2
                continue
            if np.int64(used) + WIDTH > len(candidates):
                return slot
            for point in range(np.uint32(tree.starts[node]), np.uint32(tree.starts[node + 1])):
                px, py, pz = points[point, 0] - origin[0], points[point, 1] - origin[1], points[point, 2] - origin[2]
                candidates[used, 0], candidates[used, 1], candidates[used, 2] = px, py, pz
                candidates[used, 3], neighborhoods.indices[used] = points[point, 3], point
                squared = (px - x) * (px - x) + (py - y) * (py - y) + (pz - z) * (pz - z)
                store(fresh, found, 0, squared)
                wanted = popcount(squared <= reach) > 0
                found, used = found + wanted, used + np.uint64(wanted)
            found = _insert(best, fresh, found)
            reach = maximum(load(best, len(best) - 1, 0) * _TIE, least)
        _insert_rest(best, fresh, found)
        reach = maximum(load(best, len(best) - 1, 0) * _TIE, least)
        store(neighborhoods.own, 3, WIDTH * slot, maximum(reach, 1e-30))
        neighborhoods.starts[slot + 1] = _keep_reached(neighborhoods, neighborhoods.starts[slot], used, x, y, z, reach)
    return len(leaves)


@simd_kernel
def _rank(neighborhoods: Neighborhoods, best: Array, fresh: Array, keys: Array, ranks: Array) -> None:
    """Sort distances that carry their candidate in their lowest bits. `keys` and `ranks` are the same memory."""
    for slot in range(len(neighborhoods.starts) - 1):
        first, stop, column = neighborhoods.starts[slot], neighborhoods.starts[slot + 1], WIDTH * slot
        x, y, z = load_vector(neighborhoods.own, 0, column)
        field = 255
        while field < stop - first:
            field = 2 * field + 1
        _clear(best, len(keys))
        found = 0
        for row in range(first, stop):
            store(
                fresh, found, 0, tagged(_squared_distance(neighborhoods.candidates, row, x, y, z), field, row - first)
            )
            found = _insert(best, fresh, found + 1)
        _insert_rest(best, fresh, found)
        for row in range(len(keys)):
            store(keys, row, column, load(best, len(best) - len(keys) + row, 0))
            for lane in range(column, column + WIDTH):
                ranks[row, lane] = (ranks[row, lane] & field) + first
