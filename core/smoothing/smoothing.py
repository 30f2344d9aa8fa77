"""Smooth: remove the bumps and keep the shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..geometry.surface import Surface
from ..options import AUTO
from ..results import report_progress
from .creases import Creases, find_creases
from .implicit import ImplicitSmoother, size_for_noise
from .lines import smooth_lines
from .moves import Moved, along_normals, keep_volume, limited
from .options import SmoothOptions
from .scope import Scope
from .steps import classic_change, flow


@dataclass(frozen=True, eq=False)
class Smoothed(Moved):
    size: float
    """The size that was used, in the caller's units; 0 for a method that has none."""


def smooth(
    surface: Surface,
    *,
    influence: ArrayLike | None = None,
    creases: ArrayLike | None = None,
    mirrors: ArrayLike | None = None,
    **options: Any,
) -> Smoothed:
    """Smooth a mesh or cloud; `options` are `SmoothOptions`.

    `influence` (n,) is a selection, or weights from 0 to 1; a vertex at 0 keeps every bit of its position. `creases`
    (k, 2) are pairs of vertices whose edges stay sharp. `mirrors` (k, 2, 3) are planes, each a point and a normal: a
    mesh that ends on one is smoothed as if its reflection were there.

    The default takes one implicit step of surface diffusion along the normals (after Desbrun et al. 1999), which
    halves a ripple whose wavelength is `size` and does not shrink. The others are explicit Laplacian steps, Taubin's
    (1995), mean curvature flow, and minimising `laplacian_loss`.
    """
    settings = SmoothOptions.of(options)
    scope = Scope.of(surface, influence, creases)
    if scope.is_small:
        scope = scope.cropped((settings.size / scope.unit or size_for_noise(scope)) * (settings.method == "implicit"))
    scope = scope.mirrored(mirrors)
    report_progress("Smoothing")
    search = settings.find_creases and settings.method == "implicit"
    lines = find_creases(scope, search, settings.sharp_angle, settings.borders == "hold")
    freedom = np.where(lines.fixed, 0.0, scope.influence)
    size, shifts = (_implicit if settings.method == "implicit" else _classic)(scope, lines, freedom, settings)
    notes, limit = settings.describe_unused(), settings.max_distance / scope.unit or np.inf
    if settings.keep_volume and surface.is_cloud:
        notes.append("A cloud encloses no volume, so none was kept.")
    if settings.keep_volume and not surface.is_cloud:
        shifts = keep_volume(scope.surface, shifts, freedom, limit)
    elif settings.max_distance:
        shifts = limited(shifts, limit)
    why_still = "the surface has no detail to remove" if freedom.any() else "every vertex is on a border or a kept edge"
    size = settings.size or size * scope.unit if settings.has_size else 0.0
    return Smoothed.by(surface, scope.shifts_of_whole(shifts), why_still, tuple(notes), size=size)


def _implicit(scope: Scope, lines: Creases, freedom: Array, settings: SmoothOptions) -> tuple[float, Array]:
    smoother = ImplicitSmoother(scope, lines, settings.edge_weights, settings.direction)
    size = settings.size / scope.unit
    size, shifts = smoother.automatic() if size == AUTO else (size, smoother.shifts(size))
    return size, shifts * scope.influence[:, None]


def _classic(scope: Scope, lines: Creases, freedom: Array, settings: SmoothOptions) -> tuple[float, Array]:
    surface, has_lines = scope.surface, lines.slack.any()
    size = settings.size / scope.unit * settings.has_size
    if size == AUTO and (settings.has_size or has_lines):
        size = size_for_noise(scope)
    line_shifts = smooth_lines(surface.points, lines, size) * scope.influence[:, None] if has_lines else None
    points = surface.points if line_shifts is None else surface.points + line_shifts
    if settings.method == "flow":
        shifts = flow(surface, points, lines.fixed, freedom > 0, size, settings, moving=True) * freedom[:, None]
    else:
        shifts = classic_change(surface, points, lines.fixed, freedom, settings)
    if settings.direction == "normal":
        shifts = along_normals(surface, shifts)
    return size, shifts if line_shifts is None else shifts + line_shifts
