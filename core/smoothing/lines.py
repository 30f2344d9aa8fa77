"""Smoothing creases and borders along themselves."""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu

from ..arrays import Array
from ..geometry.measures import sum_by
from ..laplacian.matrices import graph_laplacian
from ..vectors import row_lengths, row_products, unit_rows
from .creases import Creases, label_chains
from .diffusion import time_of
from .displacements import limited

_STRETCH = 2.0  # A line averages over fewer vertices than a surface, and needs this much more size to lose its noise.
_ARC = (
    0.5,
    1.0,
)  # Radians within a size: a line that turns less than the first is straight, and more than the second an arc.
_HALVED_AT = 1.554  # The value of time * eigenvalue at which the filter, applied twice, halves.


def smooth_lines(points: Array, creases: Creases, size: float) -> Array:
    """Shifts (N, 3) that straighten the creases, across themselves only. Ends, junctions and corners stay."""
    displacements = np.zeros_like(points)
    if not creases.slack.any():
        return displacements
    members, edges = np.unique(creases.edges, return_inverse=True)
    edges, count, points = edges.reshape(-1, 2).astype(np.int32), len(members), points[members]
    links = _links(edges, count)
    free = (creases.slack[members] > 0) & (links[:, 0] != np.arange(count)) & ~_corners(points, links)
    if not free.any():
        return displacements
    lengths = np.maximum(row_lengths(points[edges[:, 0]] - points[edges[:, 1]]), 1e-12)
    masses = sum_by(edges, lengths / 2, count)
    chains = label_chains(edges[free[edges].all(axis=1)], count)
    # A loop must be several sizes long, or it would be a ripple itself.
    is_loop = np.bincount(chains, ~free[links].all(axis=1)) == 0
    sizes = np.minimum(_STRETCH * size, np.where(is_loop, np.bincount(chains, masses) / 3, np.inf))[chains]
    stiffness, rows = graph_laplacian(edges, 1 / lengths, count), np.flatnonzero(free)
    rates = masses[rows] / (_HALVED_AT * time_of(np.maximum(sizes[rows], 1e-12)))
    factor, moves = splu((stiffness[rows][:, rows] - diags_array(1j * rates)).tocsc()), np.zeros_like(points)
    # The filter of `Diffusion`, solved directly since a line has no fill. It is applied again to what it would remove.
    moves[rows] = factor.solve((stiffness @ points)[rows] + 0j).real
    moves[rows] = -factor.solve((stiffness @ moves)[rows] + 0j).real
    # An arc between two corners would still flatten, so the moves lose their part along what bend is left.
    bends = stiffness @ (points + moves) * free[:, None]
    along, total = (np.bincount(chains, row_products(bends, other)) for other in (moves, bends / masses[:, None]))
    turns = sizes * (np.bincount(chains, row_lengths(bends)) / np.maximum(np.bincount(chains, masses), 1e-300))[chains]
    moves -= bends * (np.interp(turns, _ARC, (0, 1)) * (along / np.maximum(total, 1e-300))[chains] / masses)[:, None]
    tangents = unit_rows(np.diff((points + moves)[links], axis=1)[:, 0])
    displacements[members] = limited(moves - tangents * row_products(tangents, moves)[:, None], creases.slack[members])
    return displacements


def _links(edges: Array, count: int) -> Array:
    """(count, 2) each point's two neighbours along its line; itself, at an end or a junction."""
    ends, others = edges.ravel(), edges[:, ::-1].ravel()
    regular = np.bincount(ends, minlength=count) == 2
    links = np.arange(count).repeat(2).reshape(-1, 2)
    links[regular] = others[regular[ends]][np.argsort(ends[regular[ends]], kind="stable")].reshape(-1, 2)
    return links


def _corners(points: Array, links: Array) -> Array:
    """Where a line turns sharply: at one point if it is clean, or over three on each side, which noise cannot hide."""
    walks = [np.arange(len(points)).repeat(2).reshape(-1, 2), links]
    for _ in range(2):
        first, second = np.moveaxis(links[walks[-1]], 2, 0)
        walks.append(np.where(first == walks[-2], second, first))
    near, far = (_turn(points, walk) for walk in (walks[1], walks[3]))
    is_peak = far >= np.maximum(far[walks[1]], far[walks[2]]).max(axis=1) - 1e-4
    return (near > max(np.radians(25), 5 * float(np.median(near)))) | (is_peak & (far > np.radians(58)))


def _turn(points: Array, ends: Array) -> Array:
    back, ahead = (unit_rows(points[end] - points) for end in ends.T)
    return np.where(back.any(axis=1), np.arccos(np.clip(-row_products(back, ahead), -1, 1)), 0.0)
