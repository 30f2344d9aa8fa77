"""The classic methods. Each takes a field (N, k), which may be the positions, and returns the change in it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..laplacian.loss import normalize_rows
from ..linalg.multigrid import Multigrid
from ..results import report_progress
from .diffusion import laplacian_of, time_of, weigh_edges
from .options import FilterOptions
from .scope import reshaped


def classic_change(surface: Surface, field: Array, fixed: Array, freedom: Array, settings: FilterOptions) -> Array:
    """The change by the explicit or the loss method. `freedom` (N,) is each point's influence, and 0 if it is held."""
    stiffness = weigh_edges(surface, settings.edge_weights, fixed)
    if settings.method == "loss":
        return _minimize_loss(stiffness, field, fixed, freedom > 0, settings.loss_weight) * freedom[:, None]
    # Taubin 1995: the second step goes back a little further than the first, so that low frequencies pass.
    factors = [settings.factor] if settings.method == "laplacian" else [0.5, 1 / (settings.pass_band - 2)]
    totals = (
        abs(stiffness).sum(axis=1) - stiffness.diagonal()
        if settings.edge_weights == "cotangent"
        else stiffness.diagonal()
    )
    rates = freedom / np.maximum(totals, 1e-300)
    changes = [
        _relax(stiffness, rates, factors * settings.iterations, field[:, k : k + 3])
        for k in range(0, field.shape[1], 3)
    ]
    return changes[0] if len(changes) == 1 else np.hstack(changes)


def _relax(stiffness: csr_array, rates: Array, factors: list[float], field: Array) -> Array:
    current, following = np.zeros((2, len(field), 3))
    current[:, : field.shape[1]] = field
    for done, factor in enumerate(factors):
        report_progress("Smoothing", done / len(factors))
        over_range(
            _step, len(field), stiffness.indptr, stiffness.indices, stiffness.data, rates, factor, current, following
        )
        current, following = following, current
    return current[:, : field.shape[1]] - field


@fast_kernel
def _step(
    start: int,
    stop: int,
    starts: Array,
    columns: Array,
    values: Array,
    rates: Array,
    factor: float,
    old: Array,
    new: Array,
) -> None:
    for row in range(start, stop):
        x = y = z = 0.0
        for slot in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            other, weight = np.uint32(columns[slot]), values[slot]
            x, y, z = x + weight * old[other, 0], y + weight * old[other, 1], z + weight * old[other, 2]
        rate = factor * rates[row]
        new[row, 0], new[row, 1], new[row, 2] = old[row, 0] - rate * x, old[row, 1] - rate * y, old[row, 2] - rate * z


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
