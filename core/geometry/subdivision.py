"""Splitting long edges, so that a box of eight vertices has room for a spectrum."""

import numpy as np

from ..arrays import Array
from ..vectors import row_lengths
from .halfedges import connect

_NEARLY_LONGEST = 0.6  # Each round splits the edges above this share of the longest: more than its halves will have.


def split_long_edges(points: Array, triangles: Array, longest: float, most: int) -> tuple[Array, Array]:
    """The same surface with edges halved until none exceeds `longest`, or until there are `most` points.

    The given points keep their indices. The longest edges go first, so a limit leaves the mesh evenly coarse.
    """
    while len(points) < most:
        edges, triangle_edges = connect(triangles, len(points))[:2]
        lengths = row_lengths(points[edges[:, 0]] - points[edges[:, 1]])
        if lengths.max() <= longest:
            break
        split = np.flatnonzero(lengths > max(longest, _NEARLY_LONGEST * lengths.max()))
        split = split[np.argsort(-lengths[split], kind="stable")[: most - len(points)]]
        middles = np.full(len(edges), -1, np.int32)
        middles[split] = np.arange(len(points), len(points) + len(split))
        points = np.concatenate([points, points[edges[split]].mean(axis=1)])
        triangles = _bisect(triangles, middles[triangle_edges], lengths[triangle_edges])
    return points, triangles


def _bisect(triangles: Array, middles: Array, lengths: Array) -> Array:
    """Cut each triangle from a corner to the middle of the edge opposite, longest edge first, until none is left."""
    done = []
    while len(triangles):
        whole = (middles < 0).all(axis=1)
        done.append(triangles[whole])
        rolled = (np.where(middles < 0, -1, lengths)[~whole].argmax(axis=1)[:, None] + np.arange(3)) % 3
        (a, b, c), (middle, ca, ab), (bc_length, ca_length, ab_length) = (
            np.take_along_axis(rows[~whole], rolled, axis=1).T for rows in (triangles, middles, lengths)
        )
        none = np.full_like(middle, -1)
        triangles = np.hstack([[middle, a, b], [middle, c, a]]).T
        middles = np.hstack([[ab, none, none], [ca, none, none]]).T
        lengths = np.hstack([[ab_length, bc_length, bc_length], [ca_length, bc_length, bc_length]]).T
    return np.concatenate(done).astype(np.int32, order="C")
