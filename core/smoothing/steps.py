"""The classic methods. Each takes a field (N, k), which may be the positions, and returns the change in it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..laplacian.loss import normalize_rows
from ..linalg.multigrid import Multigrid
from ..results import report_progress
from .diffusion import laplacian_of, time_of, weigh_edges
from .explicit import Neighbors, relax
from .options import FilterOptions
from .region import reshaped


def classic_change(surface: Surface, field: Array, fixed: Array, freedom: Array, settings: FilterOptions) -> Array:
    """The change by the explicit or the loss method. `freedom` (N,) is each point's influence, and 0 if it is held."""
    if settings.method == "loss":
        stiffness = weigh_edges(surface, settings.edge_weights, fixed)
        return _minimize_loss(stiffness, field, fixed, freedom > 0, settings.loss_weight) * freedom[:, None]
    # Taubin 1995: the second step goes back a little further than the first, so that low frequencies pass.
    factors = [settings.factor] if settings.method == "laplacian" else [0.5, 1 / (settings.pass_band - 2)]
    return relax(Neighbors.of(surface, settings.edge_weights, fixed), field, freedom, factors * settings.iterations)


def _minimize_loss(stiffness: csr_array, field: Array, fixed: Array, free: Array, weight: float) -> Array:
    """The change d, zero where not `free`, with the least |d|^2 + `weight` |L (field + d)|^2 off the fixed lines."""
    rows = normalize_rows(stiffness)[np.flatnonzero(~fixed)]
    forward = rows[:, np.flatnonzero(free)]
    backward, change = forward.T.tocsr(), np.zeros_like(field)

    def apply(flat: Array) -> Array:
        return flat + weight * (backward @ (forward @ flat.reshape(-1, field.shape[1]))).ravel()

    right = -weight * (backward @ (rows @ field))
    solution, _ = cg(LinearOperator((right.size,) * 2, apply, dtype=float), right.ravel(), rtol=1e-7)
    change[free] = solution.reshape(right.shape)
    return change


def flow(
    surface: Surface, field: Array, fixed: Array, free: Array, size: float, settings: FilterOptions, moving: bool
) -> Array:
    """The change by backward steps of heat flow (Desbrun et al. 1999), which together halve a wavelength of `size`.

    If `moving`, the field is the positions, and each step is weighed on the shape that the last one left.
    """
    time = time_of(max(size, 1e-12)) * (2 ** (1 / settings.iterations) - 1)
    current = field.copy()
    for done in range(settings.iterations):
        report_progress("Flowing", done / settings.iterations)
        if not moving or not done:
            current += _flow_step(surface, current, fixed, free, time, settings.edge_weights)
            continue
        try:
            shape = reshaped(surface, current)
        except InputError as error:
            raise InputError("the flow shrinks the whole shape to nothing: choose a smaller size") from error
        held, loose = shape.least_weights(~fixed) == 0, shape.least_weights(free) > 0
        step = _flow_step(shape, shape.points, held, loose, time / shape.scale**2, settings.edge_weights)
        current = shape.displace(step)
    return current - field


def _flow_step(surface: Surface, field: Array, fixed: Array, free: Array, time: float, weights: str) -> Array:
    stiffness, masses = laplacian_of(surface, weights, fixed)
    rows, change = np.flatnonzero(free), np.zeros_like(field)
    if len(rows):
        system = Multigrid(stiffness[rows][:, rows]).shifted(masses[rows] / time)
        change[rows] = -system.solve_columns((stiffness @ field)[rows])
    return change
