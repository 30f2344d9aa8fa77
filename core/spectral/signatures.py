"""Numbers that describe the shape around each vertex, and the places that share them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import THREADS
from ..laplacian.matrices import weak_laplacian
from ..options import expand_options
from .filter_banks import BANKS, apply_bank
from .islands import IslandSpectra, island_spectra, shortage_notes
from .options import SignatureOptions
from .results import Resemblance, Signature

_LEAST_TOLERANCE = 0.03
"""Signatures this close, as a ratio, are alike even on a sphere, where no others differ by more."""
_TOLERANCE = 0.5  # As a share of the signatures' standard deviation over the surface.
_LOG_FLOOR = 0.01  # Of the mean. A wave signature is near 0 on nodal lines, where ratios mean nothing.
_LEAF_SIZE = 32  # In many dimensions, scanning a leaf is cheaper than descending.


@expand_options()
def compute_signature(surface: Surface, *, settings: SignatureOptions) -> Signature:
    """The heat kernel, wave kernel or wavelet signature of a mesh or cloud.

    It does not change with position, scale or bending, and each island is described by itself, at scales that suit it.
    The papers are Sun et al. 2009, Aubry et al. 2011, and Li and Ben Hamza 2013.
    """
    return Signature(
        surface.to_vertices(_point_signatures(surface, settings)), notes=shortage_notes(surface, settings.count)
    )


@expand_options()
def compute_resemblance(surface: Surface, sources: ArrayLike, *, settings: SignatureOptions) -> Resemblance:
    """How much each vertex resembles the most similar of `sources`.

    `sources` are vertex indices or (n,) booleans. Signatures are compared by their ratios, with a tolerance that
    follows how much they vary over the surface.
    """
    chosen = surface.selected_points(sources)
    features = np.log(_point_signatures(surface, settings) + _LOG_FLOOR) / np.sqrt(settings.scales)
    areas = weak_laplacian(surface, settings)[1]
    features -= np.average(features, axis=0, weights=areas)
    deviation = np.sqrt(np.average(features**2, axis=0, weights=areas).sum())
    tolerance = max(_TOLERANCE * deviation, _LEAST_TOLERANCE)
    likeness = np.exp(-((distance_to_nearest(features, chosen) / tolerance) ** 2))
    notes = (*selection_notes(surface, chosen), *shortage_notes(surface, settings.count))
    return Resemblance(surface.to_vertices(likeness), notes=notes)


def selection_notes(surface: Surface, chosen: Array) -> tuple[str, ...]:
    """A new object has all its vertices selected, which gives a right result that is of no use."""
    everything = len(chosen) == len(surface.points)
    return ("Every vertex is selected, so all get the same value: select only a few.",) if everything else ()


def distance_to_nearest(rows: Array, chosen: Array) -> Array:
    """(n,) the Euclidean distance from each of (n, d) `rows` to the nearest of `rows[chosen]`."""
    return KDTree(rows[chosen], leafsize=_LEAF_SIZE, compact_nodes=False).query(rows, workers=THREADS)[0]


def island_signatures(stacks: list[IslandSpectra], method: str, scales: int) -> Array:
    """(N, scales) one signature on the surface's points, with a mean of 1 over each island."""
    signature = np.empty((sum(stack.members.size for stack in stacks), scales))
    for stack in map(IslandSpectra.cut_at_gap, stacks):
        bank = BANKS[method](stack.values, scales)
        bank *= stack.areas[:, None, None] / bank.sum(axis=1, keepdims=True)
        signature[stack.members] = apply_bank(stack.vectors, bank)
    return signature


def _point_signatures(surface: Surface, settings: SignatureOptions) -> Array:
    return island_signatures(island_spectra(surface, settings), settings.method, settings.scales)
