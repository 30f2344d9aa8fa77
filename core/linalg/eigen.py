"""The lowest eigenpairs of a graph Laplacian with any number of components."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from threadpoolctl import ThreadpoolController

from ..arrays import Array
from ..errors import InputError
from ..kernels import over_range
from .blocks import LANES
from .cholesky import DENSE_UP_TO
from .lanczos import basis_size
from .shift_invert import dense_eigenpairs, sparse_eigenpairs

MOST_ENTRIES = 500_000_000
"""The limit on eigenpairs times vertices. The vectors alone then take 4 GB."""

_GRAIN = 1000


def lowest_eigenpairs(
    stiffness: sparse.sparray, masses: Array, count: int, *, tolerance: float = 1e-5
) -> tuple[Array, Array]:
    """Solve L phi = lambda M phi for a symmetric positive semidefinite (n, n) `stiffness` and positive `masses` (n,).

    Returns k = min(count, n) ascending values, and vectors (n, k) that are orthonormal under the masses. `tolerance`
    bounds each residual as a share of the largest value; the values are good to about its square.

    Each vector lives on one component. A component whose rows sum to zero gives an exact 0 with a constant vector,
    the heaviest first. Each vector's sign makes the mass-weighted sum of its cubes positive.
    """
    masses = np.asarray(masses, np.float64)
    count = min(count, len(masses))
    if count * len(masses) > MOST_ENTRIES:
        raise InputError(
            f"{count} eigenpairs on {len(masses):,} vertices are too many: the limit on their product is "
            f"{MOST_ENTRIES:,}, so ask for {MOST_ENTRIES // len(masses)} or fewer"
        )
    matrix = sparse.csr_array(stiffness, dtype=np.float64)
    if not matrix.data.all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    parts, labels = connected_components(matrix, directed=False)
    anchored = np.abs(matrix @ np.ones(len(masses))) > 1e-10 * matrix.diagonal()
    floating = np.bincount(labels, anchored) == 0
    # The solver has threads of its own, which idle BLAS threads would slow down by spinning.
    with _thread_pools().limit(limits=1, user_api="blas"):
        if parts == 1:
            return _solve_component(matrix, masses, count, floating[0], tolerance, len(masses))
        return _solve_components(matrix, masses, count, labels, floating, tolerance)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _solve_components(
    matrix: sparse.csr_array, masses: Array, count: int, labels: Array, floating: Array, tolerance: float
) -> tuple[Array, Array]:
    """Ask each component for a little over its share of the pairs, and for more while it may still hold a lower one."""
    sizes, weights = np.bincount(labels), np.bincount(labels, masses)
    # Rounding lets equal islands keep their order when the shape is turned or scaled.
    ranking = np.argsort(-np.round(np.log(weights / weights.max()), 5), kind="stable")
    spare = count - floating.sum()
    if spare > 0:
        most = np.minimum(sizes, floating + spare)
        wanted = np.minimum(most, np.ceil(1.15 * spare * weights / weights.sum()).astype(int) + 3)
    else:
        ranking = ranking[floating[ranking]][:count]
        most = wanted = np.ones_like(sizes)
    order, ends = np.argsort(labels, kind="stable"), np.cumsum(sizes)
    matrix, masses = matrix[order][:, order], masses[order]
    found, pending = {}, ranking
    while len(pending):
        for part in pending:
            own = slice(ends[part] - sizes[part], ends[part])
            found[part] = _solve_component(
                matrix[own, own], masses[own], wanted[part], floating[part], tolerance, len(masses)
            )
        values = np.concatenate([found[part][0] for part in ranking])
        cutoff = np.sort(values)[count - 1] if len(values) >= count else np.inf
        pending = np.array([part for part in ranking if wanted[part] < most[part] and found[part][0][-1] < cutoff], int)
        wanted[pending] = np.minimum(most[pending], 2 * wanted[pending])
    owners = np.repeat(ranking, wanted[ranking])
    depths = np.concatenate([np.arange(wanted[part]) for part in ranking])
    chosen = np.lexsort((depths, values))[:count]
    vectors = np.zeros((len(masses), count))
    for part in np.unique(owners[chosen]):
        columns = np.flatnonzero(owners[chosen] == part)
        rows = order[ends[part] - sizes[part] : ends[part]]
        vectors[np.ix_(rows, columns)] = found[part][1][:, : len(columns)]
    return values[chosen], vectors


def _solve_component(
    matrix: sparse.csr_array, masses: Array, count: int, floating: bool, tolerance: float, whole_size: int
) -> tuple[Array, Array]:
    size, constant = len(masses), masses.sum() ** -0.5
    if floating and count == 1:
        return np.zeros(1), np.full((size, 1), constant)
    if size < basis_size(count) + 2 * LANES or (size <= DENSE_UP_TO and whole_size <= 3 * DENSE_UP_TO):
        values, vectors = dense_eigenpairs(matrix, masses, count)
    else:
        values, vectors = sparse_eigenpairs(matrix, masses, count, tolerance)
    values = np.maximum.accumulate(np.maximum(values, 0))
    if floating:
        if values[1] < 1e-6 * max(values[-1], matrix.diagonal().mean() / masses.sum()):
            _gather_constant(vectors, masses * constant)
        values[0], vectors[:, 0] = 0, constant
    _fix_signs(vectors, masses)
    return values, vectors


def _gather_constant(vectors: Array, weighted_constant: Array) -> None:
    """Reflect all of the constant into the first vector. Parts that barely hang together spread it over several."""
    mirror = weighted_constant @ vectors
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    vectors -= np.outer(vectors @ mirror, 2 * mirror / (mirror @ mirror))


def _fix_signs(vectors: Array, masses: Array) -> None:
    def cubes(start: int, stop: int) -> Array:
        rows = vectors[start:stop]
        return np.einsum("i,ij,ij->j", masses[start:stop], rows * rows, rows)

    def flip(start: int, stop: int) -> None:
        vectors[start:stop] *= signs

    skews = sum(over_range(cubes, len(masses), grain=_GRAIN)) * np.sqrt(masses.sum())
    # An antisymmetric vector has no skew. Fixed random weights on some vertices then decide, rather than rounding.
    sample = vectors[:: len(masses) // 256 + 1]
    probes = np.random.default_rng(0).normal(size=len(sample)) @ sample
    signs = np.where(np.where(np.abs(skews) > 1e-5, skews, probes) < 0, -1.0, 1.0)
    over_range(flip, len(masses), grain=_GRAIN)
