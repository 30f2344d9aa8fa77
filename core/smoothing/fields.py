"""Smooth Attribute: the same filters for weights, colours and other values on the vertices."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..geometry.surface import Surface
from ..options import expand_options
from .diffusion import Diffusion, time_of
from .flow import heat_flow
from .implicit import size_for_noise
from .options import FieldOptions
from .region import Region
from .results import SmoothedField
from .steps import classic_change

_SIZES = 1e-12, 1e3  # In the surface's units: the range outside which a size has no further effect.


@expand_options()
def smooth_field(
    surface: Surface, values: ArrayLike, *, influence: ArrayLike | None = None, settings: FieldOptions
) -> SmoothedField:
    """Smooth (n,) or (n, k) `values` on the vertices along the surface.

    `size` and `influence` mean what they do for `smooth`. Values cross split seams, and never jump between islands.
    """
    given = np.asarray(values)
    if given.dtype.kind not in "biuf" or given.ndim not in (1, 2) or not given.size:
        raise InputError("values must be numbers, of shape (n,) or (n, k)")
    region = Region.of(surface, influence).cropped(0.0)
    columns = given.reshape(len(given), -1).astype(float)
    welded = surface.to_points(columns, "values")
    field, nowhere = region.from_whole(welded), np.zeros(len(region.surface.points), bool)
    size = 0.0
    if settings.has_size:
        size = settings.size / region.unit or size_for_noise(region)
    usable = float(np.clip(size, *_SIZES))
    if settings.method == "implicit":
        diffusion = Diffusion.on(region.surface, settings.edge_weights, nowhere, region.selected)
        change = diffusion.filter(field, time_of(usable))
    elif settings.method == "flow":
        change = heat_flow(region.surface, field, region.selected, usable, settings)
    else:
        change = classic_change(region.surface, field, nowhere, region.selected.astype(float), settings)
    target = surface.to_vertices(np.clip(welded + region.to_whole(change), columns.min(axis=0), columns.max(axis=0)))
    shares = surface.to_vertices(region.to_whole(region.influence[:, None]))
    smoothed = np.where(shares > 0, columns + shares * (target - columns), columns)
    changed = (smoothed != columns).any(axis=1)
    notes = settings.describe_unused()
    if not changed.any():
        notes.append("Nothing changed: the values are already smooth.")
    return SmoothedField(smoothed.reshape(given.shape), changed, size * region.unit, notes=tuple(notes))
