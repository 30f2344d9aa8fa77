"""Solving (M + tL) x = b where b is sparse and x dies away around it, on just the rows that x reaches.

For many such columns on a large mesh, that is several times faster than factorising the whole matrix.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..arrays import Array
from ..kernels import fast_kernel, in_parallel, kernel

_REACH = 8.0
"""In decay lengths, the root of t. Beyond it, a solution is under a thousandth of its source."""
_TOLERANCE = 1e-5
_MOST_ITERATIONS = 150
"""More are needed if the decay length spans dozens of edges, and then a factorisation is faster."""
_MOST_COVER = 12
"""So it is if the columns together reach each row more often than this."""


def solve_locally(system: csr_array, masses: Array, sources: csc_array) -> csc_array | None:
    """The solution for each column of `sources`, to about 1e-4 of its greatest value. None if that does not pay.

    `masses` (n,) are the diagonal M within the `system`.
    """
    count, diagonal = len(masses), system.diagonal()
    # For a grid, the diagonal is m (1 + 4 t / h^2), and one edge spans h / sqrt(t) decay lengths.
    decays = np.sqrt(4 * masses / np.maximum(diagonal - masses, masses))
    rows = system.indptr.astype(np.int64), system.indices.astype(np.int32)

    def seeds_of(column: int) -> slice:
        return slice(sources.indptr[column], sources.indptr[column + 1])

    regions, covered = [], 0
    for column in range(sources.shape[1]):
        regions.append(_grow(*rows, decays, sources.indices[seeds_of(column)].astype(np.int32)))
        covered += len(regions[-1])
        if covered > _MOST_COVER * count:
            return None
    scales = 1 / np.sqrt(diagonal)
    failures: list[int] = []

    def solve(column: int) -> Array:
        region, given = regions[column], sources.data[seeds_of(column)]
        values = np.zeros(len(region))
        values[: len(given)] = given
        values *= scales[region]
        if failures or not _conjugate_gradients(*_restrict(*rows, system.data, scales, region), values):
            failures.append(column)
        return values * scales[region]

    solutions = in_parallel(solve, range(len(regions)))
    if failures:
        return None
    starts = np.cumsum([0, *map(len, regions)])
    return csc_array((np.concatenate(solutions), np.concatenate(regions), starts), shape=sources.shape)


@kernel
def _grow(starts: Array, columns: Array, decays: Array, seeds: Array) -> Array:
    """The seeds, and then the rows within reach of them, breadth first."""
    depths = np.full(len(decays), -1, np.float32)
    queue = np.empty(len(decays), np.int32)
    count = len(seeds)
    for place in range(count):
        queue[place], depths[seeds[place]] = seeds[place], 0
    head = 0
    while head < count:
        row = queue[head]
        head += 1
        if depths[row] < _REACH:
            for entry in range(starts[row], starts[row + 1]):
                if depths[columns[entry]] < 0:
                    depths[columns[entry]] = depths[row] + decays[row]
                    queue[count] = columns[entry]
                    count += 1
    return queue[:count].copy()


@kernel
def _restrict(starts: Array, columns: Array, values: Array, scales: Array, region: Array) -> tuple[Array, Array, Array]:
    """The lower triangle among those rows, scaled to a unit diagonal, as rows, columns and values in row order."""
    places, most = np.full(len(scales), len(region), np.int32), 0
    for place in range(len(region)):
        places[region[place]] = place
        most += starts[region[place] + 1] - starts[region[place]]
    tails, heads, lower = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most)
    count = 0
    for place in range(len(region)):
        row = region[place]
        for entry in range(starts[row], starts[row + 1]):
            other = columns[entry]
            if places[other] < place:
                tails[count], heads[count] = place, places[other]
                lower[count] = values[entry] * scales[row] * scales[other]
                count += 1
    return tails[:count], heads[:count], lower[:count]


@fast_kernel
def _conjugate_gradients(tails: Array, heads: Array, lower: Array, values: Array) -> bool:
    """Turn the right-hand side `values` into the solution, and say whether it converged.

    With K = I + lower, it iterates on K^-1 A K^-T. That is symmetric Gauss-Seidel preconditioning, and since
    A = K + K^T - I, a product costs only the two triangular solves.
    """
    count = len(values)
    residual, direction, upper, image = values.copy(), np.zeros(count), np.empty(count), np.empty(count)
    for entry in range(len(lower)):
        residual[tails[entry]] -= lower[entry] * residual[heads[entry]]
    squared = 0.0
    for i in range(count):
        squared += residual[i] * residual[i]
        values[i] = 0
    goal, carried = _TOLERANCE**2 * squared, 0.0
    for _ in range(_MOST_ITERATIONS):
        if squared <= goal:
            return True
        for i in range(count):
            upper[i] = direction[i] = residual[i] + carried * direction[i]
        for entry in range(len(lower) - 1, -1, -1):
            upper[heads[entry]] -= lower[entry] * upper[tails[entry]]
        for i in range(count):
            image[i] = direction[i] - upper[i]
        for entry in range(len(lower)):
            image[tails[entry]] -= lower[entry] * image[heads[entry]]
        energy = 0.0
        for i in range(count):
            image[i] += upper[i]
            energy += direction[i] * image[i]
        step, previous, squared = squared / energy, squared, 0.0
        for i in range(count):
            values[i] += step * upper[i]
            residual[i] -= step * image[i]
            squared += residual[i] * residual[i]
        carried = squared / previous
    return False
