"""Spectral Filter: an equaliser for shape."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..cache import content_key
from ..errors import InputError
from ..geometry.surface import Surface
from ..options import expand_options
from ..results import report_progress
from .backstop import report_move
from .creases import find_creases
from .implicit import ImplicitSmoother, size_for_noise
from .inversions import stop_short
from .modelling import find_modelling
from .options import BandOptions
from .region import Region
from .results import Filtered
from .sheets import tie_sides

_WIDEST_BAND, _NARROWEST_BAND = 4.0, 1.5  # The ratio of the sizes at the two ends of an automatic band.


@expand_options()
def filter_spectrum(
    surface: Surface,
    *,
    influence: ArrayLike | None = None,
    creases: ArrayLike | None = None,
    mirrors: ArrayLike | None = None,
    settings: BandOptions,
) -> Filtered:
    """Multiply coarse, middle and fine detail by three gains; the arrays are as for `smooth`.

    Each band is the difference between the shape smoothed at two sizes. That filters the Laplacian's whole spectrum
    (Vallet and Levy 2008) without computing an eigenvector, so the finest detail is reached on a mesh of any size.
    """
    region = Region.of(surface, influence, creases)
    sizes = _sizes(region, settings)
    region = region.cropped(sizes[-1] / region.unit).mirrored(mirrors)
    lines = find_creases(region, search=True, hold_boundaries=not surface.is_cloud)
    smoother, key = ImplicitSmoother(region, lines), content_key(region.selected, lines.edges, lines.slack)
    displacements = np.zeros_like(region.surface.points)
    for done, step in enumerate(np.diff([settings.fine, settings.middle, settings.coarse, 1])):
        report_progress("Splitting into bands", done / 3)
        if step:
            size = sizes[done] / region.unit
            smoothing = region.surface.remember(("band", size, key), partial(smoother.at_size, size))
            displacements += step * smoothing.displacements
    displacements = tie_sides(displacements * region.influence[:, None], region.tied_pairs)
    if not surface.is_cloud:
        may_unfold = find_modelling(region.surface).irregular
        displacements = stop_short(region.surface, displacements, may_unfold, region.tied_pairs)
    displacements = region.displacements_of_whole(displacements)
    why_still = "every gain is 1, or there is no such detail between the borders and kept edges"
    moved = report_move(surface, displacements, why_still)
    return Filtered(**vars(moved), fine_size=sizes[0], middle_size=sizes[1], coarse_size=sizes[2])


def _sizes(region: Region, settings: BandOptions) -> list[float]:
    """Fine, middle and coarse, in the caller's units. Automatic ones run from the noise to a third of the shape."""
    fine, middle, coarse = settings.fine_size, settings.middle_size, settings.coarse_size
    extent = float(region.extents[region.main_island]) * region.unit / 3
    finest = min(size_for_noise(region) * region.unit, extent / _NARROWEST_BAND**2)
    fine = fine or min(finest, (middle or np.inf) / 2, (coarse or np.inf) / 4)
    ratio = np.clip(np.sqrt(extent / fine), _NARROWEST_BAND, _WIDEST_BAND)
    middle = middle or (np.sqrt(fine * coarse) if coarse else fine * ratio)
    coarse = coarse or middle * ratio
    if not fine < middle < coarse:
        raise InputError(f"the sizes must rise from fine to coarse, and are {fine:.3g}, {middle:.3g} and {coarse:.3g}")
    return [float(fine), float(middle), float(coarse)]
