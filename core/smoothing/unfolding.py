"""Undoing the folds that moving along normals leaves: noise that made a triangle overhang is flattened, not removed."""

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vec3 import cross, dot, edge_vector, plus, row
from ..vectors import row_lengths
from .displacements import limited, tangential
from .explicit import Neighbors

_ROUNDS = 12
_REACH = 3.0  # How far a point may slide, in mean heights that it and its neighbours moved.
_CRUSHED = 0.3  # A triangle left with less than this share of its area has a normal that is mostly chance.
_ALIGNED = 0.95  # Such a triangle is sound only if the squared cosine to its guide is above this.
_BRAKE = 0.7  # What a round leaves of a move that turns a triangle over.


def unfold(surface: Surface, displacements: Array, normals: Array, free: Array, may_slide: Array) -> Array:
    """`displacements` (N, 3), changed at the `free` corners of triangles that would face against the smooth `normals`.

    Those that `may_slide` go toward their neighbours' mean, across their normal, and no further than noise of the
    height that was removed could have thrown them. The others move less, if it is the move that turns the triangle.
    """
    points, guides, slides = surface.points + displacements, normals * free[:, None], np.zeros_like(displacements)
    edge_length = surface.remember("median edge", lambda: np.sqrt(2 * np.median(surface.areas)))
    heights = np.minimum(row_lengths(displacements), edge_length)
    moving = free
    for _ in range(_ROUNDS):
        faults = np.zeros((2, len(points)), bool)
        shape = surface.triangles, surface.areas, surface.triangle_normals
        over_range(_find_folds, len(surface.areas), points, *shape, guides, moving, faults, grain=200_000)
        moving = free & ((faults[0] & may_slide) | faults[1])
        rows = np.flatnonzero(moving)
        sliding, braked = rows[may_slide[rows]], rows[~may_slide[rows]]
        if not len(rows):
            break
        if len(sliding):
            means = Neighbors.uniform(surface).means(sliding)
            pulls = tangential(points[sliding] - means @ points, normals[sliding])
            reach = _REACH * (means @ heights + heights[sliding]) / 2
            slides[sliding] = limited(slides[sliding] - pulls / 2, reach)
        displacements[braked] *= _BRAKE
        points[rows] = surface.points[rows] + displacements[rows] + slides[rows]
    return displacements + slides


@fast_kernel
def _find_folds(
    start: int,
    stop: int,
    points: Array,
    triangles: Array,
    areas: Array,
    normals: Array,
    guides: Array,
    moving: Array,
    faults: Array,
) -> None:
    """Flag the corners of folded or crushed triangles in `faults[0]`, and of those newly turned over in `faults[1]`."""
    for t in range(start, stop):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        if not (moving[a] | moving[b] | moving[c]):
            continue
        normal = cross(edge_vector(points, a, b), edge_vector(points, a, c))
        guide = plus(plus(row(guides, a), row(guides, b)), row(guides, c))
        facing, square = dot(normal, guide), dot(normal, normal)
        is_crushed = square < (2 * _CRUSHED * areas[t]) ** 2
        if facing < 0 or (is_crushed and facing**2 < _ALIGNED * square * dot(guide, guide)):
            faults[0, a] = faults[0, b] = faults[0, c] = True
            if dot(normal, row(normals, t)) < 0:
                faults[1, a] = faults[1, b] = faults[1, c] = True
