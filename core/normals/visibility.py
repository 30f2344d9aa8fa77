"""Which side of each point can see out of the cloud, by rays against a small disc at every point."""

from itertools import product
from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.knn import load_leaf, load_vector, over_leaves
from ..geometry.point_tree import Tree
from ..kernels import inline
from ..linalg.simd import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    lane_array,
    load,
    maximum,
    popcount,
    simd_kernel,
    store,
    where,
)

_GOLDEN = (1 + 5**0.5) / 2
_CORNERS = [np.roll([0, a / _GOLDEN, b * _GOLDEN], turn) for a, b in product((-1, 1), repeat=2) for turn in range(3)]
_DIRECTIONS = np.array([*_CORNERS, *product((-1, 1), repeat=3)]) / 3**0.5 + 1e-9
"""The twenty corners of a dodecahedron."""
_STEEP = 0.3
"""Rays that leave at a lower sine than this would only graze the point's own surface."""


def count_escapes(tree: Tree, normals: Array, radii: Array, clearances: Array) -> Array:
    """(2, m): how many rays escape from the front and from the back of each point.

    The discs have `normals` (m, 3) and `radii` (m,). Rays start `clearances` (m,) off the point's own disc.
    """
    discs = np.column_stack([normals, radii, clearances]).astype(np.float32)
    boxes, escapes = tree.boxes.copy(), np.empty((2, len(discs)), np.float32)
    _bound_discs(tree, discs, boxes)

    def work(leaves: Array) -> None:
        members, own = np.empty(WIDTH * len(leaves), np.int32), lane_array(10, WIDTH * len(leaves))
        _cast(tree._replace(boxes=boxes), discs, leaves, _DIRECTIONS, members, own, np.empty(256, np.int32))
        escapes[:, members] = own[8:]

    over_leaves(work, tree, stage="Finding the outside")
    return escapes


@simd_kernel
def _bound_discs(tree: Tree, discs: Array, boxes: Array) -> None:
    for node in range(len(boxes)):
        for axis in range(3):
            low, high = boxes[node, axis], boxes[node, axis + 3]
            if node < len(tree.starts) - 1:
                for i in range(tree.starts[node], tree.starts[node + 1]):
                    extent = discs[i, 3] * np.sqrt(max(1.0 - discs[i, axis] ** 2, 1e-6))
                    low, high = min(low, tree.points[i, axis] - extent), max(high, tree.points[i, axis] + extent)
            else:
                left, right = tree.children[node, 0], tree.children[node, 1]
                low, high = (
                    min(boxes[left, axis], boxes[right, axis]),
                    max(boxes[left, axis + 3], boxes[right, axis + 3]),
                )
            boxes[node, axis], boxes[node, axis + 3] = low, high


@inline
def _slab(boxes: Array, node: Any, axis: int, origin: float, start: Lanes, inverse: float) -> tuple[Lanes, Lanes]:
    """Where the rays enter and leave a box along one axis."""
    near = 3 * (inverse < 0)
    return (boxes[node, axis + near] - origin - start) * inverse, (
        boxes[node, axis + 3 - near] - origin - start
    ) * inverse


@inline
def _escaping(
    tree: Tree,
    discs: Array,
    origin: tuple[float, ...],
    start: tuple[Lanes, ...],
    way: tuple[float, ...],
    alive: Lanes,
    stack: Array,
) -> Lanes:
    """`alive`, set to 0 in the lanes whose ray meets a disc."""
    stack[0], depth = len(tree.boxes) - 1, 1
    inverse = 1 / way[0], 1 / way[1], 1 / way[2]
    while depth and popcount(alive > 0):
        depth -= 1
        node = np.uint32(stack[depth])
        enter_x, leave_x = _slab(tree.boxes, node, 0, origin[0], start[0], inverse[0])
        enter_y, leave_y = _slab(tree.boxes, node, 1, origin[1], start[1], inverse[1])
        enter_z, leave_z = _slab(tree.boxes, node, 2, origin[2], start[2], inverse[2])
        enter = maximum(maximum(maximum(enter_x, 0), enter_y), enter_z)
        if not popcount((alive > 0) & (enter <= leave_x) & (enter <= leave_y) & (enter <= leave_z)):
            continue
        if node >= len(tree.starts) - 1:
            stack[depth], stack[depth + 1] = tree.children[node, 0], tree.children[node, 1]
            depth += 2
            continue
        for i in range(np.uint32(tree.starts[node]), np.uint32(tree.starts[node + 1])):
            x, y = tree.points[i, 0] - origin[0] - start[0], tree.points[i, 1] - origin[1] - start[1]
            z = tree.points[i, 2] - origin[2] - start[2]
            slope = discs[i, 0] * way[0] + discs[i, 1] * way[1] + discs[i, 2] * way[2]
            far = (discs[i, 0] * x + discs[i, 1] * y + discs[i, 2] * z) * (1 / slope)
            x, y, z = x - far * way[0], y - far * way[1], z - far * way[2]
            alive = where((far > 0) & (x * x + y * y + z * z < discs[i, 3] * discs[i, 3]), 0, alive)
    return alive


@simd_kernel
def _cast(tree: Tree, discs: Array, leaves: Array, directions: Array, members: Array, own: Array, stack: Array) -> None:
    """A leaf's parallel rays walk the tree together. `own` gets positions, discs, and then the two counts."""
    for slot in range(len(leaves)):
        column = WIDTH * slot
        origin = load_leaf(tree, leaves[slot], members, own, column)
        for lane in range(column, column + WIDTH):
            for field in range(5):
                own[3 + field, lane] = discs[members[lane], field]
        x, y, z = load_vector(own, 0, column)
        nx, ny, nz = load_vector(own, 3, column)
        front = back = broadcast(0)
        for index in range(len(directions)):
            way = directions[index, 0], directions[index, 1], directions[index, 2]
            rise = nx * way[0] + ny * way[1] + nz * way[2]
            lift = where(rise > 0, 1, -1) * load(own, 7, column)
            start = x + lift * nx, y + lift * ny, z + lift * nz
            escaped = _escaping(tree, discs, origin, start, way, where(absolute(rise) > _STEEP, 1, 0), stack)
            front, back = front + where(rise > 0, escaped, 0), back + where(rise > 0, 0, escaped)
        store(own, 8, column, front)
        store(own, 9, column, back)
