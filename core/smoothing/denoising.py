"""Denoise: remove the noise of a scan, and keep its sharp edges and fine detail."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..results import report_progress
from .denoise_cascade import remove_noise
from .denoise_features import Graph
from .denoise_folds import mend_folds
from .denoise_gauge import gauge_noise
from .denoise_options import DenoiseOptions
from .moves import Moved, limited
from .scope import Scope

_MARGIN = 12  # The spacings around a small selection that have a say in it.
_LEVELS = 1e-4, 2.0  # The least and greatest noise, in spacings, that mean anything to the networks.


@dataclass(frozen=True, eq=False)
class Denoised(Moved):
    noise: float
    """The standard deviation of the noise along the normals where there was any, in the caller's units; else 0."""


def denoise(
    surface: Surface,
    *,
    influence: ArrayLike | None = None,
    creases: ArrayLike | None = None,
    mirrors: ArrayLike | None = None,
    **options: Any,
) -> Denoised:
    """Remove noise from a mesh and mend its folded triangles; `options` are `DenoiseOptions`. Clean parts stay put.

    `influence` (n,), `creases` (k, 2) and `mirrors` (k, 2, 3) are as for `smooth`. Sharp edges need no marks.

    Each of five stages spreads normals between triangles and fits the vertices to them (Sun et al. 2007), with weights
    set by a small network trained on what the stage before leaves (after Wang, Liu and Tong 2016).
    """
    settings = DenoiseOptions.of(options)
    scope = Scope.of(surface, influence, creases)
    if surface.is_cloud:
        raise InputError("Denoise needs faces, and this is a point cloud: use Smooth, or make a mesh of it first")
    if scope.is_small:
        scope = scope.cropped(_MARGIN * scope.spacing)
    scope = scope.mirrored(mirrors).ordered()
    part = scope.surface
    graph = Graph.of(part.triangles, part.twins, len(part.points))
    freedom = scope.influence * (settings.borders != "hold" or ~part.border)
    shifts, noise, notes = _without_noise(scope, graph, freedom, settings.noise / scope.unit)
    report_progress("Mending folds")
    shifts = mend_folds(part, graph, shifts, freedom > 0)
    if settings.max_distance:
        shifts = limited(shifts, settings.max_distance / scope.unit)
    if not freedom.any():
        why_still = "every vertex is on a held border"
    elif noise:
        why_still = "the surface has no detail as fine as that noise"
    else:
        why_still = "no noise was found; set Noise to remove detail of a given depth, or use Smooth"
    return Denoised.by(
        surface, scope.shifts_of_whole(shifts), why_still, notes, noise=settings.noise or noise * scope.unit
    )


def _without_noise(scope: Scope, graph: Graph, freedom: Array, given: float) -> tuple[Array, float, tuple[str, ...]]:
    """The shifts (N, 3), the typical noise, and notes."""
    surface = scope.surface
    selected = scope.selected[surface.triangles].any(axis=1)
    if given:
        noise, presence = (
            np.full(len(selected), np.clip(given / scope.spacing, *_LEVELS) * scope.spacing),
            np.ones(len(selected)),
        )
    else:
        report_progress("Measuring noise")
        noise, presence = gauge_noise(surface, graph, selected)
    shares = presence[selected]
    if not shares.any():
        return np.zeros_like(surface.points), 0.0, ()
    shifts = remove_noise(graph, surface.points, noise, _marked_sides(scope)) - surface.points
    shifts *= graph.on_points(presence[:, None]) * freedom[:, None]
    clean = np.mean(shares == 0)
    notes = (f"{clean:.0%} of the surface looked clean and was left alone.",) if clean > 0.05 else ()
    return shifts, float(np.average(noise[selected], weights=shares)), notes


def _marked_sides(scope: Scope) -> Array:
    """The sides of triangles, as flat indices, that lie along the marked edges."""
    if not len(scope.marks):
        return np.empty(0, int)
    surface, digits = scope.surface, np.array([len(scope.surface.points), 1], np.int64)
    marked = np.isin(surface.edges @ digits, np.sort(scope.marks, axis=1) @ digits)
    return np.flatnonzero(marked[surface.triangle_edges])
