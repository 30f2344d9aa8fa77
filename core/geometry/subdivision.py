"""Splitting edges: along a cut, or the long ones, so that a box of eight vertices has room for a spectrum."""

import numpy as np

from ..arrays import Array
from ..vectors import row_lengths
from .halfedges import Connectivity, connect

_NEARLY_LONGEST = 0.6  # Each round splits the edges above this share of the longest: more than its halves will have.


def split_long_edges(points: Array, triangles: Array, longest: float, most: int) -> tuple[Array, Array]:
    """The same surface with edges halved until none exceeds `longest`, or until there are `most` points.

    The given points keep their indices. The longest edges go first, so a limit leaves the mesh evenly coarse.
    """
    while len(points) < most:
        connectivity = connect(triangles, len(points))
        edges = connectivity.edges
        lengths = row_lengths(points[edges[:, 0]] - points[edges[:, 1]])
        if lengths.max() <= longest:
            break
        split = np.flatnonzero(lengths > max(longest, _NEARLY_LONGEST * lengths.max()))
        split = split[np.argsort(-lengths[split], kind="stable")[: most - len(points)]]
        points, triangles, _ = split_edges(points, triangles, connectivity, split)
    return points, triangles


def split_edges(
    points: Array, triangles: Array, connectivity: Connectivity, chosen: Array, shares: Array | None = None
) -> tuple[Array, Array, Array]:
    """Put a point on each of the edges `chosen` (k,): in its middle, or at `shares` (k,) of the way from its first end.

    Two such points on one triangle end up joined by an edge. Returns the points with the new ones last, the triangles,
    and the given triangle that each lies in.
    """
    first, second = points[connectivity.edges[chosen].T]
    added = (first + second) / 2 if shares is None else first + shares[:, None] * (second - first)
    middles = np.full(len(connectivity.edges), -1, np.int32)
    middles[chosen] = np.arange(len(points), len(points) + len(chosen))
    lengths = np.zeros(len(middles))
    lengths[chosen] = row_lengths(second - first)
    on_halfedges = middles[connectivity.triangle_edges], lengths[connectivity.triangle_edges]
    return np.concatenate([points, added]), *_bisect(triangles, *on_halfedges)


def _bisect(triangles: Array, middles: Array, lengths: Array) -> tuple[Array, Array]:
    """Cut each triangle from a corner to the point on the edge opposite, longest edge first, until none is left."""
    done, done_parents, parents = [], [], np.arange(len(triangles))
    while len(triangles):
        whole = (middles[:, 0] < 0) & (middles[:, 1] < 0) & (middles[:, 2] < 0)
        done.append(triangles.compress(whole, axis=0))
        done_parents.append(parents[whole])
        split = np.flatnonzero(~whole)
        rolled = (np.where(middles[split] < 0, -1, lengths[split]).argmax(axis=1)[:, None] + np.arange(3)) % 3
        (a, b, c), (middle, ca, ab), (bc_length, ca_length, ab_length) = (
            rows[split[:, None], rolled].T for rows in (triangles, middles, lengths)
        )
        none = np.full_like(middle, -1)
        triangles, parents = np.hstack([[middle, a, b], [middle, c, a]]).T, np.tile(parents[split], 2)
        middles = np.hstack([[ab, none, none], [ca, none, none]]).T
        lengths = np.hstack([[ab_length, bc_length, bc_length], [ca_length, bc_length, bc_length]]).T
    return np.concatenate(done).astype(np.int32, order="C"), np.concatenate(done_parents)
