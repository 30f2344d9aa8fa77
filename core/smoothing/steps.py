"""The methods without a size. Each takes a field (N, k), which may be the positions, and returns the change in it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array
from ..errors import InputError
from ..geometry.surface import Surface
from ..laplacian.loss import normalize_rows
from .diffusion import weigh_edges
from .explicit import Neighbors, take_steps
from .options import TAUBIN_FACTOR, FilterOptions

_TOLERANCE = 1e-7
_MOST_ITERATIONS = 20_000  # The greatest loss weight takes about 2,000.


def classic_change(surface: Surface, field: Array, fixed: Array, freedom: Array, settings: FilterOptions) -> Array:
    """The change by the explicit or the loss method. `freedom` (N,) is each point's influence, and 0 if it is held."""
    if settings.method == "loss":
        stiffness = weigh_edges(surface, settings.edge_weights, fixed)
        return _minimize_loss(stiffness, field, fixed, freedom > 0, settings.loss_weight) * freedom[:, None]
    factors = [settings.factor]
    if settings.method == "taubin":
        # Taubin 1995: the second step goes back a little further than the first, so that low frequencies pass.
        factors = [TAUBIN_FACTOR, 1 / (settings.stable_pass_band - 1 / TAUBIN_FACTOR)]
    neighbors = Neighbors.of(surface, settings.edge_weights, fixed)
    return take_steps(neighbors, field, freedom, factors * settings.iterations)


def _minimize_loss(stiffness: csr_array, field: Array, fixed: Array, free: Array, weight: float) -> Array:
    """The change d, zero where not `free`, with the least |d|^2 + `weight` |L (field + d)|^2 off the fixed lines."""
    rows = normalize_rows(stiffness)[np.flatnonzero(~fixed)]
    forward = rows[:, np.flatnonzero(free)]
    backward, change = forward.T.tocsr(), np.zeros_like(field)

    def apply(flat: Array) -> Array:
        return flat + weight * (backward @ (forward @ flat.reshape(-1, field.shape[1]))).ravel()

    right = -weight * (backward @ (rows @ field))
    system = LinearOperator((right.size, right.size), apply, dtype=float)
    solution, unfinished = cg(system, right.ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    if unfinished:
        raise InputError("the solver did not converge: lower the loss weight, or choose uniform weights")
    change[free] = solution.reshape(right.shape)
    return change
