"""An elimination order that keeps a Cholesky factor sparse: George's nested dissection along level sets.

A level set is the ring of vertices at one number of edges from a root. It is thin however uneven the mesh is, and it
needs no coordinates. Only a hub, such as the pole of a fan, makes it as wide as the hub's degree, so hubs are
eliminated last, as separators of their own.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import in_parallel, inline, kernel

LEAF = 12
"""Connected pieces up to this size are eliminated as one dense block."""
SEARCHES = 2
"""How many roots are tried for each cut."""
HUB_DEGREE = 8
"""A hub has over this many times the median degree. The vertices of an ordinary mesh stay well below that."""
HUB_WIDTH = 2.0
"""A hub is taken out of a piece once its degree exceeds this times the root of the piece's size, which is about the
width of a good separator. The vertices with such a degree are about as few."""

_SERIAL_CUTS = 4  # The first few cuts are made one at a time, to get pieces for every core.
_MOST_TASKS = 2**_SERIAL_CUTS
_EMPTY_SIDE = 0.01  # Keeps the cost finite for a level with nothing before it.
_UNSEEN, _REMOVED = np.iinfo(np.int32).max, -1


class Dissection(NamedTuple):
    """A forest whose nodes are separators and leaves, numbered so that each comes right after its subtree."""

    order: Array
    """(n,) the vertex that is eliminated at each position."""
    starts: Array
    """(nodes + 1,) each node's first position."""
    parents: Array
    """(nodes,) the separator that cut each node's subtree off, or -1."""


def dissect(indptr: Array, indices: Array) -> Dissection:
    """Order the vertices of a symmetric graph, given as uint32 compressed rows."""
    size = len(indptr) - 1
    order, levels = np.arange(size, dtype=np.uint32), np.empty(size, np.int32)
    # A node is filed under its last position, so that threads need no shared counter.
    starts, parents = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
    degrees = np.diff(indptr)
    hubs = degrees > HUB_DEGREE * max(np.median(degrees), 1)
    hub_degrees = degrees * hubs if hubs.any() else degrees[:0]

    def split(steps: int, pieces: Array) -> Array:
        room = int(np.sum(pieces[:, 1] - pieces[:, 0])) + 1
        stack = np.empty((room, 3), np.int64)
        stack[: len(pieces)] = pieces
        scratch = np.empty((4, room), np.uint32)
        graph = indptr, indices, hub_degrees
        height = _split(*graph, order, levels, starts, parents, stack, len(pieces), steps, *scratch)
        return stack[:height]

    pieces = np.array([[0, size, -1]])
    for steps in [1] * _SERIAL_CUTS + [size]:
        if len(pieces):
            groups = np.array_split(pieces, min(len(pieces), _MOST_TASKS))
            pieces = np.concatenate(in_parallel(partial(split, steps), groups))
    lasts = np.flatnonzero(starts >= 0)
    numbers = np.full(size + 1, -1, np.int32)
    numbers[lasts] = np.arange(len(lasts))
    return Dissection(order, np.append(starts[lasts], np.int32(size)), numbers[parents[lasts]])


@kernel
def _split(
    indptr: Array,
    indices: Array,
    hub_degrees: Array,
    order: Array,
    levels: Array,
    starts: Array,
    parents: Array,
    stack: Array,
    height: int,
    steps: int,
    roots: Array,
    queue: Array,
    touching: Array,
    separator: Array,
) -> int:
    """Take up to `steps` ranges (start, stop, parent) of `order` off the stack, and return its new height.

    Each connected part of a range becomes a node, and what its separator leaves goes back on the stack.
    `hub_degrees` is 0 for other vertices than hubs, and empty if there are no hubs.
    """
    while height and steps:
        height, steps = height - 1, steps - 1
        start, stop, parent = stack[height, 0], stack[height, 1], stack[height, 2]
        count = stop - start
        for i in range(count):
            roots[i] = order[stop - 1 - i]
        _mark(roots, count, levels, _UNSEEN)
        for i in range(count):
            if levels[roots[i]] != _UNSEEN:
                continue
            size, width = _find_separator(indptr, indices, roots[i], levels, queue, touching, separator)
            if width and len(hub_degrees):
                hub_count = _collect_hubs(hub_degrees, queue, size, separator)
                if hub_count:
                    width = hub_count
            _arrange(queue, size, separator, width, levels, order[start:])
            stop = start + size
            starts[stop - 1] = stop - width if width else start
            parents[stop - 1] = parent
            if width:
                stack[height, 0], stack[height, 1], stack[height, 2] = start, stop - width, stop - 1
                height += 1
            start = stop
    return height


@inline
def _mark(vertices: Array, count: int, levels: Array, level: int) -> None:
    for i in range(count):
        levels[vertices[i]] = level


@inline
def _find_separator(
    indptr: Array, indices: Array, root: int, levels: Array, queue: Array, touching: Array, separator: Array
) -> tuple[int, int]:
    """Queue the part that holds `root`. Returns its size and that of its separator, which is 0 for a leaf."""
    size, width, least = 0, 0, np.inf
    for _ in range(SEARCHES):
        _mark(queue, size, levels, _UNSEEN)
        size = _breadth_first(indptr, indices, root, levels, queue, touching)
        if size <= LEAF:
            break
        first, last, cost = _thinnest_level(queue, size, levels, touching)
        if cost < least:
            width, least = 0, cost
            for i in range(first, last):
                separator[width] = queue[i]
                width += touching[i]
        root = queue[size - 1]
    return size, width


@inline
def _collect_hubs(hub_degrees: Array, queue: Array, size: int, separator: Array) -> int:
    """Write the hubs that are too wide for the queued part over the start of `separator`, and count them."""
    count, widest = 0, HUB_WIDTH * np.sqrt(size)
    for i in range(size):
        if hub_degrees[queue[i]] > widest:
            separator[count] = queue[i]
            count += 1
    return count


@inline
def _breadth_first(indptr: Array, indices: Array, root: int, levels: Array, queue: Array, touching: Array) -> int:
    """Queue and count all that `root` reaches, and note which of the queued vertices touch the next level.

    The inner loop has no branch, since mispredicting one would cost more than all the rest.
    """
    queue[0], levels[root] = root, 0
    head, tail = 0, 1
    while head < tail:
        vertex = queue[head]
        beyond, highest = levels[vertex] + 1, 0
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            neighbor = indices[np.uint32(slot)]
            level = levels[neighbor]
            queue[np.uint32(tail)], levels[neighbor] = neighbor, min(level, beyond)
            tail += level == _UNSEEN
            highest = max(highest, level)
        touching[head] = highest >= beyond
        head += 1
    return tail


@inline
def _thinnest_level(queue: Array, size: int, levels: Array, touching: Array) -> tuple[int, int, float]:
    """The stretch of the queue whose level parts the most pairs of vertices for its width, and that ratio's inverse."""
    best, first, width = (0, 0, np.inf), 0, 0
    for last in range(1, size):
        width += touching[last - 1]
        if levels[queue[last]] != levels[queue[last - 1]]:
            cost = width / ((last - width + _EMPTY_SIDE) * (size - last))
            if cost < best[2]:
                best = (first, last, cost)
            first, width = last, 0
    return best


@inline
def _arrange(queue: Array, size: int, separator: Array, width: int, levels: Array, order: Array) -> None:
    """Take the separator out of the graph, and write the queued vertices to `order` with the separator last."""
    _mark(separator, width, levels, _REMOVED)
    kept = 0
    for i in range(size):
        if levels[queue[i]] != _REMOVED:
            order[kept] = queue[i]
            kept += 1
    for i in range(width):
        order[kept + i] = separator[i]
