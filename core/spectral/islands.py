"""The spectrum of each island by itself. In a joint spectrum, every speck would take an eigenpair from the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from ..arrays import Array
from ..geometry.surface import Surface
from ..laplacian.matrices import weak_laplacian
from ..linalg.dense import eigh
from ..linalg.eigen import lowest_eigenpairs
from ..results import report_progress
from .filter_banks import count_before_gap
from .options import IslandSpectrumOptions
from .spectrum import welded_spectrum
from .spectrum_options import SpectrumOptions

_SMALL = 48
"""Islands of up to this many points are solved in stacks, since foliage and hair cards come in tens of thousands."""
_ROUNDING = 1e-12  # Of an eigenvalue, as a share of the largest.


class IslandSpectra(NamedTuple):
    """A stack of b connected pieces of m points each, in the units of `surface.points`. A large piece is by itself."""

    members: Array
    """(b, m) their points."""
    areas: Array
    """(b,)"""
    values: Array
    """(b, k) a zero, then positive ones."""
    vectors: Array
    """(b, m, k)"""

    def cut_at_gap(self) -> "IslandSpectra":
        """Without the last few pairs, which may be only some of those that share an eigenvalue."""
        if self.values.shape == self.members.shape:
            return self
        count = count_before_gap(self.values[0])
        return self._replace(values=self.values[:, :count], vectors=self.vectors[..., :count])


def island_spectra(surface: Surface, options: IslandSpectrumOptions) -> list[IslandSpectra]:
    """Up to `options.count` eigenpairs of each island, remembered by the surface: do not change the arrays."""
    settings = IslandSpectrumOptions.among(options)
    if surface.island_count > 1:
        return surface.remember(settings, lambda: list(_solve_each(surface, settings)))
    masses = weak_laplacian(surface, settings)[1]
    whole = welded_spectrum(surface, SpectrumOptions(settings.weights, settings.mass, count=settings.count))
    return [_stack(np.arange(len(masses))[None], masses, whole.values[None], whole.vectors[None])]


def shortage_notes(surface: Surface, count: int) -> tuple[str, ...]:
    """What to tell the user if no island has `count` eigenpairs."""
    if (most := np.bincount(surface.islands).max()) < count:
        return (f"Only {most} of the {count} eigenpairs exist: one for each vertex of an island.",)
    return ()


def _solve_each(surface: Surface, settings: IslandSpectrumOptions) -> Iterator[IslandSpectra]:
    stiffness, masses = weak_laplacian(surface, settings)
    sizes = np.bincount(surface.islands)[surface.islands]
    order = np.lexsort((surface.islands, sizes))
    stiffness, sizes, start = stiffness[order][:, order], sizes[order], 0
    while start < len(order):
        report_progress("Finding each island's eigenpairs", start / len(order))
        size = int(sizes[start])
        small = size <= min(_SMALL, settings.count)
        stop = int(np.searchsorted(sizes, size, "right")) if small else start + size
        members, blocks = order[start:stop].reshape(-1, size), stiffness[start:stop, start:stop]
        if small:
            yield _stack(members, masses, *_solve_small(blocks.tocoo(), masses[members]))
        else:
            values, vectors = lowest_eigenpairs(blocks, masses[members[0]], settings.count)
            yield _stack(members, masses, values[None], vectors[None])
        start = stop


def _solve_small(blocks: coo_array, masses: Array) -> tuple[Array, Array]:
    """Every eigenpair of the b equally large blocks on a diagonal, with the signs of `lowest_eigenpairs`."""
    size, scales = masses.shape[1], masses[..., None] ** -0.5
    dense = coo_array((blocks.data, (blocks.row, blocks.col % size)), (masses.size, size)).toarray()
    values, vectors = eigh(scales * dense.reshape(-1, size, size) * scales.swapaxes(1, 2))
    vectors *= scales
    skews = masses[:, None] @ (vectors * vectors * vectors)
    return values, vectors * np.copysign(1, skews)


def _stack(members: Array, masses: Array, values: Array, vectors: Array) -> IslandSpectra:
    """Parts that hang together by a thread have an eigenvalue that rounds to zero, and it will be divided by."""
    floored = np.maximum(values, np.maximum(_ROUNDING * values[:, -1:], 1e-30))
    floored[:, 0] = 0
    return IslandSpectra(members, masses[members].sum(axis=1), floored, vectors)
