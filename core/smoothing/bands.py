"""Spectral Filter: an equaliser for shape."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..dispatch import content_key
from ..errors import InputError
from ..geometry.surface import Surface
from ..results import report_progress
from .creases import find_creases
from .implicit import ImplicitSmoother, size_for_noise
from .moves import Moved
from .options import BandOptions
from .scope import Scope

_WIDEST_BAND, _NARROWEST_BAND = 4.0, 1.5  # The ratio of the sizes at the two ends of an automatic band.


@dataclass(frozen=True, eq=False)
class Filtered(Moved):
    coarse_size: float
    middle_size: float
    fine_size: float


def filter_spectrum(
    surface: Surface,
    *,
    influence: ArrayLike | None = None,
    creases: ArrayLike | None = None,
    mirrors: ArrayLike | None = None,
    **options: Any,
) -> Filtered:
    """Multiply coarse, middle and fine detail by three gains; `options` are `BandOptions`, the rest as for `smooth`.

    Each band is the difference between the shape smoothed at two sizes. That filters the Laplacian's whole spectrum
    (Vallet and Levy 2008) without computing an eigenvector, so the finest detail is reached on a mesh of any size.
    """
    settings = BandOptions.of(options)
    scope = Scope.of(surface, influence, creases)
    sizes = _sizes(scope, settings)
    scope = scope.cropped(sizes[-1] / scope.unit).mirrored(mirrors)
    lines = find_creases(scope, search=True)
    smoother, key = ImplicitSmoother(scope, lines), content_key(scope.selected, lines.edges, lines.slack)
    shifts = np.zeros_like(scope.surface.points)
    for done, step in enumerate(np.diff([settings.fine, settings.middle, settings.coarse, 1])):
        report_progress("Splitting into bands", done / 3)
        if step:
            size = sizes[done] / scope.unit
            shifts += step * scope.surface.remember(("band", size, key), partial(smoother.shifts, size))
    shifts = scope.shifts_of_whole(shifts * scope.influence[:, None])
    why_still = "every gain is 1, or there is no such detail between the borders and kept edges"
    return Filtered.by(surface, shifts, why_still, fine_size=sizes[0], middle_size=sizes[1], coarse_size=sizes[2])


def _sizes(scope: Scope, settings: BandOptions) -> list[float]:
    """Fine, middle and coarse, in the caller's units. Automatic ones run from the noise to a third of the shape."""
    fine, middle, coarse = settings.fine_size, settings.middle_size, settings.coarse_size
    extent = np.sqrt(scope.surface.area) * scope.unit / 3
    finest = min(size_for_noise(scope) * scope.unit, extent / _NARROWEST_BAND**2)
    fine = fine or min(finest, (middle or np.inf) / 2, (coarse or np.inf) / 4)
    ratio = np.clip(np.sqrt(extent / fine), _NARROWEST_BAND, _WIDEST_BAND)
    middle = middle or (np.sqrt(fine * coarse) if coarse else fine * ratio)
    coarse = coarse or middle * ratio
    if not fine < middle < coarse:
        raise InputError(f"the sizes must rise from fine to coarse, and are {fine:.3g}, {middle:.3g} and {coarse:.3g}")
    return [float(fine), float(middle), float(coarse)]
