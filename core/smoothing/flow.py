"""Heat flow of a field, and mean curvature flow of a shape, by backward steps (Desbrun et al. 1999)."""

import numpy as np

from ..arrays import Array
from ..geometry.measures import measure_triangles, sum_by
from ..geometry.surface import Surface
from ..linalg.multigrid import Multigrid
from ..results import report_progress
from .diffusion import laplacian_of, time_of
from .displacements import TINY
from .islands import measure_islands
from .options import FilterOptions

_LONGEST_FLOW = 1 / (32 * np.pi)  # Times its area: a sphere has lost half of that by then, and is gone at twice it.
_LEAST_MASS = 0.05  # The share of its mass that a point keeps, so that a collapsing tip does not speed up without end.


def heat_flow(surface: Surface, field: Array, free: Array, size: float, settings: FilterOptions) -> Array:
    """The change in `field` (N, k) by steps that together halve a wavelength of `size`."""
    stiffness, masses = laplacian_of(surface, settings.edge_weights, np.zeros(len(free), bool))
    rows, current = np.flatnonzero(free), field.copy()
    system = Multigrid(stiffness[rows][:, rows]).shifted(masses[rows] / _step_time(size, settings.iterations))
    for done in range(settings.iterations):
        report_progress("Flowing", done / settings.iterations)
        current[rows] -= system.solve_columns((stiffness @ current)[rows])
    return current - field


def curvature_flow(
    surface: Surface, points: Array, fixed: Array, free: Array, sizes: Array, settings: FilterOptions
) -> Array:
    """The displacements of `points` (N, 3) by steps that halve a wavelength of `sizes` (N,).

    The masses follow the shape, and the stiffness stays that of the start. Each step then takes a point to a weighted
    mean of others, whatever has become of the triangles, so nothing leaves the shape's hull. A closed island stops
    well before it would vanish.
    """
    rows, current = np.flatnonzero(free), points.copy()
    if not len(rows):
        return np.zeros_like(points)
    stiffness, masses = laplacian_of(surface, settings.edge_weights, fixed)
    levels = Multigrid(stiffness[rows][:, rows])
    is_anchored = np.bincount(surface.islands, ~free) > 0
    longest = np.where(is_anchored, np.inf, _LONGEST_FLOW * measure_islands(surface).areas)
    times = np.minimum(_step_time(sizes, settings.iterations), longest[surface.islands] / settings.iterations)
    old_areas = _areas_around(surface, points)
    for done in range(settings.iterations):
        report_progress("Flowing", done / settings.iterations)
        rates = masses * np.maximum(_areas_around(surface, current) / np.maximum(old_areas, TINY), _LEAST_MASS) / times
        current[rows] -= levels.shifted(rates[rows]).solve_columns((stiffness @ current)[rows])
    return current - points


def _areas_around(surface: Surface, points: Array) -> Array:
    """(N,) the area of the triangles at each of the `points`, over all triangulations."""
    areas = np.zeros(len(points))
    for triangles in surface.triangulations:
        areas += sum_by(triangles, measure_triangles(points, triangles)[1], len(points))
    return areas


def _step_time(size: float | Array, steps: int) -> Array:
    return time_of(size) * (2 ** (1 / steps) - 1)
