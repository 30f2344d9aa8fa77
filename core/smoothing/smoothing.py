"""Smooth: remove the bumps and keep the shape."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..geometry.surface import Surface
from ..options import AUTO, expand_options
from ..results import report_progress
from .backstop import report_move
from .creases import Creases, find_creases
from .displacements import along_normals, keep_volume, limited
from .implicit import ImplicitSmoother, size_for_noise
from .lines import smooth_lines
from .options import SmoothOptions
from .region import Region
from .results import Smoothed
from .steps import classic_change, flow


@expand_options()
def smooth(
    surface: Surface,
    *,
    influence: ArrayLike | None = None,
    creases: ArrayLike | None = None,
    mirrors: ArrayLike | None = None,
    settings: SmoothOptions,
) -> Smoothed:
    """Smooth a mesh or cloud.

    `influence` (n,) is a selection, or weights from 0 to 1; a vertex at 0 keeps every bit of its position. `creases`
    (k, 2) are pairs of vertices whose edges stay sharp. `mirrors` (k, 2, 3) are planes, each a point and a normal: a
    mesh that ends on one is smoothed as if its reflection were there.

    The default takes one implicit step of surface diffusion along the normals (after Desbrun et al. 1999), which
    halves a ripple whose wavelength is `size` and does not shrink. The others are explicit Laplacian steps, Taubin's
    (1995), mean curvature flow, and minimising `laplacian_loss`.
    """
    region = Region.of(surface, influence, creases)
    if region.is_small:
        region = region.cropped(
            (settings.size / region.unit or size_for_noise(region)) * (settings.method == "implicit")
        )
    region = region.mirrored(mirrors)
    report_progress("Smoothing")
    search = settings.find_creases and settings.method == "implicit"
    lines = find_creases(region, search, settings.sharp_angle, settings.borders == "hold")
    freedom = np.where(lines.fixed, 0.0, region.influence)
    size, displacements = (_implicit if settings.method == "implicit" else _classic)(region, lines, freedom, settings)
    displacements *= settings.strength
    notes, limit = settings.describe_unused(), settings.max_distance / region.unit or np.inf
    if settings.keep_volume and surface.is_cloud:
        notes.append("A cloud encloses no volume, so none was kept.")
    if settings.keep_volume and not surface.is_cloud:
        displacements = keep_volume(region.surface, displacements, freedom, limit)
    elif settings.max_distance:
        displacements = limited(displacements, limit)
    why_still = "the surface has no detail to remove" if freedom.any() else "every vertex is on a border or a kept edge"
    if not settings.strength:
        why_still = "Strength is 0"
    size = settings.size or size * region.unit if settings.has_size else 0.0
    moved = report_move(surface, region.displacements_of_whole(displacements), why_still, tuple(notes))
    return Smoothed(**vars(moved), size=size)


def _implicit(region: Region, lines: Creases, freedom: Array, settings: SmoothOptions) -> tuple[float, Array]:
    smoother = ImplicitSmoother(region, lines, settings.edge_weights, settings.direction)
    size = settings.size / region.unit
    size, displacements = smoother.automatic() if size == AUTO else (size, smoother.displacements(size))
    return size, displacements * region.influence[:, None]


def _classic(region: Region, lines: Creases, freedom: Array, settings: SmoothOptions) -> tuple[float, Array]:
    surface, has_lines = region.surface, lines.slack.any()
    size = settings.size / region.unit * settings.has_size
    if size == AUTO and (settings.has_size or has_lines):
        size = size_for_noise(region)
    line_displacements = smooth_lines(surface.points, lines, size) * region.influence[:, None] if has_lines else None
    points = surface.points if line_displacements is None else surface.points + line_displacements
    if settings.method == "flow":
        displacements = flow(surface, points, lines.fixed, freedom > 0, size, settings, moving=True) * freedom[:, None]
    else:
        displacements = classic_change(surface, points, lines.fixed, freedom, settings)
    if settings.direction == "normal":
        displacements = along_normals(surface, displacements)
    return size, displacements if line_displacements is None else displacements + line_displacements
