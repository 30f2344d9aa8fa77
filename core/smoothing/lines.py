"""Smoothing creases and boundaries along themselves."""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu

from ..arrays import Array
from ..geometry.graph import components, directed_edges
from ..geometry.measures import sum_by
from ..laplacian.matrices import graph_laplacian
from ..vectors import row_lengths, row_products, unit_rows
from .creases import Creases
from .diffusion import time_of
from .displacements import TINY, limited, tangential

_STRETCH = 2.0  # A line averages over fewer vertices than a surface, and needs this much more size to lose its noise.
_SIZES_PER_LOOP = 3  # A loop must be this many sizes long, or it would be a ripple itself.
_ARC = 0.5, 1.0  # Radians within a size: a line that turns less than the first is straight, and past the second an arc.
_HALVED_AT = 1.554  # The value of time * eigenvalue at which the filter, applied twice, halves.
_SHORTEST = 1e-12  # Lengths and sizes, in the surface's units. Shorter ones overflow.
_CLEAN_CORNER, _OVER_MEDIAN = np.radians(25), 5  # A turn at one point is a corner above this, and this many medians.
_NOISY_CORNER = np.radians(58)  # The least turn over three edges on each side. A hexagon's corners just pass.
_TIE = 1e-4  # Radians. Turns this close are equal, as on a symmetric shape.


def smooth_lines(points: Array, creases: Creases, sizes: Array) -> Array:
    """Displacements (N, 3) that straighten the creases at `sizes` (N,), across themselves only.

    Ends, junctions and corners stay.
    """
    displacements = np.zeros_like(points)
    if not creases.slack.any():
        return displacements
    members, edges = np.unique(creases.edges, return_inverse=True)
    edges, count, points = edges.reshape(-1, 2).astype(np.int32), len(members), points[members]
    links = _links(edges, count)
    free = (creases.slack[members] > 0) & (links[:, 0] != np.arange(count)) & ~_corners(points, links)
    if not free.any():
        return displacements
    lengths = np.maximum(row_lengths(points[edges[:, 0]] - points[edges[:, 1]]), _SHORTEST)
    masses = sum_by(edges, lengths / 2, count)
    chains = components(edges[free[edges].all(axis=1)], count)
    chain_lengths = np.bincount(chains, masses)
    is_loop = np.bincount(chains, ~free[links].all(axis=1)) == 0
    sizes = np.minimum(_STRETCH * sizes[members], np.where(is_loop, chain_lengths / _SIZES_PER_LOOP, np.inf)[chains])

    # The filter of `Diffusion`, solved directly since a line has no fill. It is applied again to what it would remove.
    stiffness, rows = graph_laplacian(edges, 1 / lengths, count), np.flatnonzero(free)
    rates = masses[rows] / (_HALVED_AT * time_of(np.maximum(sizes[rows], _SHORTEST)))
    factor = splu((stiffness[rows][:, rows] - diags_array(1j * rates)).tocsc())
    moves = np.zeros_like(points)
    moves[rows] = factor.solve((stiffness @ points)[rows] + 0j).real
    moves[rows] = -factor.solve((stiffness @ moves)[rows] + 0j).real

    # An arc between two corners would still flatten, so the moves lose their part along the curvature that is left.
    turns = stiffness @ (points + moves) * free[:, None]
    curvatures = turns / masses[:, None]
    overlaps = np.bincount(chains, row_products(turns, moves))
    flattening = overlaps / np.maximum(np.bincount(chains, row_products(turns, curvatures)), TINY)
    mean_curvatures = np.bincount(chains, row_lengths(turns)) / chain_lengths
    is_arc = np.interp(sizes * mean_curvatures[chains], _ARC, (0, 1))
    moves -= curvatures * (is_arc * flattening[chains])[:, None]

    moved = points + moves
    tangents = unit_rows(moved[links[:, 1]] - moved[links[:, 0]])
    displacements[members] = limited(tangential(moves, tangents), creases.slack[members])
    return displacements


def _links(edges: Array, count: int) -> Array:
    """(count, 2) each point's two neighbours along its line; itself, at an end or a junction."""
    tails, heads = directed_edges(edges)
    is_regular = np.bincount(tails, minlength=count) == 2
    tails, heads = tails[is_regular[tails]], heads[is_regular[tails]]
    links = np.arange(count).repeat(2).reshape(-1, 2)
    links[is_regular] = heads[np.argsort(tails, kind="stable")].reshape(-1, 2)
    return links


def _corners(points: Array, links: Array) -> Array:
    """Where a line turns sharply: at one point if it is clean, or over three on each side, which noise cannot hide."""
    walks = [np.arange(len(points)).repeat(2).reshape(-1, 2), links]
    for _ in range(2):
        first, second = np.moveaxis(links[walks[-1]], 2, 0)
        walks.append(np.where(first == walks[-2], second, first))
    near, far = _turning_angles(points, walks[1]), _turning_angles(points, walks[3])
    is_peak = far >= np.maximum(far[walks[1]], far[walks[2]]).max(axis=1) - _TIE
    is_clean_corner = near > max(_CLEAN_CORNER, _OVER_MEDIAN * float(np.median(near)))
    return is_clean_corner | (is_peak & (far > _NOISY_CORNER))


def _turning_angles(points: Array, ends: Array) -> Array:
    """The angle by which the way from one of each point's two `ends` to the other turns at it."""
    back, ahead = (unit_rows(points[end] - points) for end in ends.T)
    return np.where(back.any(axis=1), np.arccos(np.clip(-row_products(back, ahead), -1, 1)), 0.0)
