"""Which side of each point can see out of the cloud, by rays against a surfel, a small disc, at every point."""

from itertools import product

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
from ..vec3 import Index
from ..vectors import row_lengths, row_products, unit_rows

_GOLDEN = (1 + 5**0.5) / 2
_CORNERS = [np.roll([0, a / _GOLDEN, b * _GOLDEN], turn) for a, b in product((-1, 1), repeat=2) for turn in range(3)]
_DIRECTIONS = np.array([*_CORNERS, *product((-1, 1), repeat=3)]) / 3**0.5
"""The twenty corners of a dodecahedron."""
_STEEP = 0.3
"""Rays that leave at a lower sine than this would only graze the point's own surface."""
RAYS_PER_SIDE = len(_DIRECTIONS) * (1 - _STEEP) / 2
_ENDLESS = 1e30
_STACK_DEPTH = 256


class Surfels:
    """A disc at each point of a tree, with `normals` (m, 3) and `radii` (m,).

    Rays start `clearances` (m,) off the point's own disc.
    """

    def __init__(self, tree: Tree, normals: Array, radii: Array, clearances: Array) -> None:
        self._discs = np.column_stack([normals, radii, clearances]).astype(np.float32)
        self._tree = tree._replace(boxes=tree.boxes.copy())
        _bound_discs(tree, self._discs, self._tree.boxes)

    def count_escapes(self) -> Array:
        """(2, m): how many rays, of about `RAYS_PER_SIDE`, escape from the front and from the back of each point."""
        return self._escapes(_DIRECTIONS, _STEEP)

    def sees_along(self, direction: Array) -> Array:
        """(m,) whether a ray in this unit direction escapes, from whichever side of the point."""
        return self._escapes(direction[None], 0.0).any(axis=0)

    def count_sky(self, up: Array) -> Array:
        """(2, m): the same for the rays that rise."""
        return self._escapes(_DIRECTIONS[_DIRECTIONS @ up > _STEEP], _STEEP)

    def hidden_share(self, place: Array, leaves: Array) -> float:
        """The share of the surfels of `leaves` that others hide from `place`, among those that it does not graze."""
        ways = place - self._tree.points[self._tree.starts[leaves], :3]
        rays = np.column_stack([unit_rows(ways), row_lengths(ways)])
        members, counts = self._cast(leaves, rays[:, None], 0.0)
        discs = self._discs[members]
        counted = (np.abs(row_products(discs[:, :3], rays[:, :3].repeat(WIDTH, axis=0))) > _STEEP) & (discs[:, 3] > 0)
        return 1 - float(counts.any(axis=0)[counted].mean()) if counted.any() else 1.0

    def _escapes(self, directions: Array, steep: float) -> Array:
        escapes = np.empty((2, len(self._discs)), np.float32)
        rays = np.column_stack([directions, np.full(len(directions), _ENDLESS)])

        def work(leaves: Array) -> None:
            members, counts = self._cast(leaves, np.tile(rays, (len(leaves), 1, 1)), steep)
            escapes[:, members] = counts

        over_leaves(work, self._tree, stage="Finding the outside")
        return escapes

    def _cast(self, leaves: Array, rays: Array, steep: float) -> tuple[Array, Array]:
        """`rays` (leaves, r, 4) are directions and lengths. Returns the columns' points, and their counts."""
        members, own = np.empty(WIDTH * len(leaves), np.int32), lane_array(10, WIDTH * len(leaves))
        rays = np.ascontiguousarray(rays + 1e-9)  # No direction may be parallel to a box's side.
        _cast(self._tree, self._discs, leaves, rays, steep, members, own, np.empty(_STACK_DEPTH, np.int32))
        return members, own[8:]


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
def _slab(boxes: Array, node: Index, axis: int, origin: float, start: Lanes, inverse: float) -> tuple[Lanes, Lanes]:
    """Where the rays enter and leave a box along one axis."""
    near = 3 * (inverse < 0)
    enter = (boxes[node, axis + near] - origin - start) * inverse
    leave = (boxes[node, axis + 3 - near] - origin - start) * inverse
    return enter, leave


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
    """`alive`, set to 0 in the lanes whose ray meets a disc. `way` is a direction and a length."""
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
            alive = where((far > 0) & (far < way[3]) & (x * x + y * y + z * z < discs[i, 3] * discs[i, 3]), 0, alive)
    return alive


@simd_kernel
def _cast(
    tree: Tree, discs: Array, leaves: Array, rays: Array, steep: float, members: Array, own: Array, stack: Array
) -> None:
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
        for index in range(rays.shape[1]):
            way = rays[slot, index, 0], rays[slot, index, 1], rays[slot, index, 2], rays[slot, index, 3]
            rise = nx * way[0] + ny * way[1] + nz * way[2]
            lift = where(rise > 0, 1, -1) * load(own, 7, column)
            start = x + lift * nx, y + lift * ny, z + lift * nz
            escaped = _escaping(tree, discs, origin, start, way, where(absolute(rise) > steep, 1, 0), stack)
            front, back = front + where(rise > 0, escaped, 0), back + where(rise > 0, 0, escaped)
        store(own, 8, column, front)
        store(own, 9, column, back)
