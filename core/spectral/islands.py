"""The spectrum of each island by itself. In a joint spectrum, every speck would take an eigenpair from the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from ..laplacian.matrices import weak_laplacian
from ..linalg.eigen import lowest_eigenpairs
from ..results import report_progress
from .filter_banks import count_before_gap
from .options import IslandSpectrumOptions
from .spectrum import joined_spectrum
from .spectrum_options import SpectrumOptions


class Island(NamedTuple):
    """One connected piece, in the units of `surface.points`."""

    members: Array
    """(m,) its points, ascending."""
    area: float
    values: Array
    """(k,) a zero, then positive ones."""
    vectors: Array
    """(m, k)"""

    def cut_at_gap(self) -> "Island":
        """Without the last few pairs, which may be only some of those that share an eigenvalue."""
        count = len(self.values) if len(self.values) == len(self.members) else count_before_gap(self.values)
        return self._replace(values=self.values[:count], vectors=self.vectors[:, :count])


def island_spectra(surface: Surface, options: IslandSpectrumOptions) -> list[Island]:
    """Up to `options.count` eigenpairs of each island, remembered by the surface: do not change the arrays."""
    settings = IslandSpectrumOptions.among(options)
    if surface.island_count > 1:
        return surface.remember(settings, lambda: list(_solve_each(surface, settings)))
    masses = weak_laplacian(surface, settings)[1]
    whole = joined_spectrum(surface, SpectrumOptions(settings.weights, settings.mass, count=settings.count))
    return [_island(np.arange(len(masses)), masses, whole.values, whole.vectors)]


def shortage_notes(surface: Surface, count: int) -> tuple[str, ...]:
    """What to tell the user if no island has `count` eigenpairs."""
    if (most := np.bincount(surface.islands).max()) < count:
        return (f"Only {most} of the {count} eigenpairs exist: one for each vertex of an island.",)
    return ()


def _solve_each(surface: Surface, settings: IslandSpectrumOptions) -> Iterator[Island]:
    stiffness, masses = weak_laplacian(surface, settings)
    order = np.argsort(surface.islands, kind="stable")
    stiffness, start = stiffness[order][:, order], 0
    for stop in np.cumsum(np.bincount(surface.islands)).tolist():
        report_progress("Finding each island's eigenpairs", start / len(order))
        members = order[start:stop]
        pairs = lowest_eigenpairs(stiffness[start:stop, start:stop], masses[members], settings.count)
        yield _island(members, masses[members], *pairs)
        start = stop


def _island(members: Array, masses: Array, values: Array, vectors: Array) -> Island:
    """Parts that hang together by a thread have an eigenvalue that rounds to zero, and it will be divided by."""
    floored = np.maximum(values, 1e-12 * values[-1] or 1)
    floored[0] = 0
    return Island(members, float(masses.sum()), floored, vectors)
