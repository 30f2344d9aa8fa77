"""Smooth Attribute: the same filters for weights, colours and other values on the vertices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..results import Result
from .diffusion import Diffusion, time_of
from .implicit import size_for_noise
from .options import FieldOptions
from .scope import Scope
from .steps import classic_change, flow


@dataclass(frozen=True, eq=False)
class SmoothedField(Result):
    values: Array
    """Shaped like the input, and within its range."""
    changed: Array
    """(n,) whether each vertex's value changed."""
    size: float
    """The size that was used, in the caller's units; 0 for a method that has none."""


def smooth_field(
    surface: Surface, values: ArrayLike, *, influence: ArrayLike | None = None, **options: Any
) -> SmoothedField:
    """Smooth (n,) or (n, k) `values` on the vertices along the surface; `options` are `FieldOptions`.

    `size` and `influence` mean what they do for `smooth`. Values cross split seams, and never jump between islands.
    """
    settings, given = FieldOptions.of(options), np.asarray(values)
    if given.dtype.kind not in "biuf" or given.ndim not in (1, 2) or not given.size:
        raise InputError("values must be numbers, of shape (n,) or (n, k)")
    scope = Scope.of(surface, influence).cropped(0.0)
    columns = given.reshape(len(given), -1).astype(float)
    joined = surface.to_points(columns, "values")
    field, nowhere = scope.from_whole(joined), np.zeros(len(scope.surface.points), bool)
    size = settings.size / scope.unit or size_for_noise(scope) if settings.has_size else 0.0
    usable = float(np.clip(size, 1e-12, 1e3))
    if settings.method == "implicit":
        change = Diffusion.on(scope.surface, settings.edge_weights, nowhere, scope.selected).filter(
            field, time_of(usable)
        )
    elif settings.method == "flow":
        change = flow(scope.surface, field, nowhere, scope.selected, usable, settings, moving=False)
    else:
        change = classic_change(scope.surface, field, nowhere, scope.selected * 1.0, settings)
    target = surface.to_vertices(np.clip(joined + scope.to_whole(change), columns.min(axis=0), columns.max(axis=0)))
    shares = surface.to_vertices(scope.to_whole(scope.influence[:, None]))
    smoothed = np.where(shares > 0, columns + shares * (target - columns), columns)
    changed = (smoothed != columns).any(axis=1)
    notes = (*settings.describe_unused(), *["Nothing changed: the values are already smooth."] * (not changed.any()))
    return SmoothedField(smoothed.reshape(given.shape), changed, size * scope.unit, notes=notes)
