"""The lowest eigenpairs of one connected Laplacian, as the largest of an inverse.

With D = M^-1/2, the operator (I + D L D / shift)^-1 has the values 1 / (1 + lambda / shift). They lie between 0 and 1
however tiny some masses are, so rounding cannot swamp the low end of the spectrum as it does in D L D itself.
"""

from functools import partial

import numpy as np
from scipy import linalg, sparse

from ..arrays import Array
from ..kernels import in_parallel, over_range
from ..results import report_progress
from .blocks import LANES
from .elimination import eliminate
from .lanczos import BlockLanczos
from .simd import aligned_zeros, lane_count
from .substitution import substitute
from .symbolic import Structure

SHIFT = 0.05
"""The shift as a share of the largest wanted eigenvalue. Less converges a little sooner, but strains float32."""
MOST_SHIFTS = 8
_ROWS = 1024


def dense_eigenpairs(stiffness: sparse.csr_array, masses: Array, count: int) -> tuple[Array, Array]:
    """By LAPACK. The shift lies midway between the ends of the wanted range, which then lose equally few digits."""
    diagonal = stiffness.diagonal()
    highest = np.partition(diagonal / masses, count - 1)[count - 1]
    shift = max(np.sqrt(highest * _estimate_value(diagonal, masses, 1)), _least_shift(diagonal, masses))
    mass = np.diag(masses)
    # Asking for a subset would be quicker, but SciPy 1.18's driver for that corrupts memory when many values tie.
    vectors = linalg.eigh(mass, mass + stiffness.toarray() / shift)[1][:, : -count - 1 : -1]
    vectors = vectors / np.sqrt(masses @ vectors**2)
    return np.einsum("ij,ij->j", vectors, stiffness @ vectors), vectors


def sparse_eigenpairs(stiffness: sparse.csr_array, masses: Array, count: int, tolerance: float) -> tuple[Array, Array]:
    """By Lanczos in float32, which halves the memory traffic, and one step of subspace iteration in float64."""
    report_progress("Factorising")
    scales, diagonal = masses**-0.5, stiffness.diagonal()
    scaled = stiffness.copy()
    scaled.data *= scales.repeat(np.diff(scaled.indptr)) * scales[scaled.indices]
    structure, least = Structure(scaled), _least_shift(diagonal, masses)
    shift = max(SHIFT * _estimate_value(diagonal, masses, count), least)

    def promising(inverse: float) -> bool:
        """Near 0 the last value drowns in float32's rounding, and near 1 it cannot be told from the next."""
        return attempt == MOST_SHIFTS or (inverse > SHIFT / 20 and (inverse < 0.8 or shift == least))

    for attempt in range(1, MOST_SHIFTS + 1):  # noqa: B007
        panels = eliminate(scaled / shift + sparse.eye_array(len(masses), format="csr"), structure)
        apply = partial(substitute, structure, _single_precision(panels))
        inverses, blocks = BlockLanczos(apply, len(masses), count, tolerance, promising).search()
        if promising(inverses[count - 1]):
            break
        shift = max(SHIFT * shift * (1 / np.clip(inverses[count - 1], 1e-6, 1 - 1e-6) - 1), least)
    del apply, scaled
    values, vectors = _refine(structure, panels, blocks, len(inverses), count, scales)
    return shift * (values - 1), vectors


def _single_precision(panels: Array) -> Array:
    """Adding and removing a speck rounds away the entries whose products would be subnormal, and so very slow."""
    single = panels.astype(np.float32)
    single += 1e-15
    single -= 1e-15
    return single


def _estimate_value(diagonal: Array, masses: Array, count: int) -> float:
    """Weyl's law, 4 pi count / area, in terms that suit any weights: a cotangent Laplacian's diagonal is near 3.5."""
    return float(3.6 * np.median(diagonal) * count / masses.sum())


def _least_shift(diagonal: Array, masses: Array) -> float:
    """Below this, rounding in the stiffness could outweigh the shift and leave the matrix indefinite."""
    return float(1e-12 * diagonal.sum() / masses.sum())


def _refine(
    structure: Structure, panels: Array, blocks: Array, found: int, count: int, scales: Array
) -> tuple[Array, Array]:
    """Rayleigh-Ritz on Y = A^-1 X, which damps float32's noise. A Y is X, so it needs no product with the matrix."""
    size, lanes = len(scales), lane_count(np.float64)
    solved = aligned_zeros((-(-found // lanes), size, lanes), np.float64)

    def solve(index: int) -> None:
        block, lane = divmod(index * lanes, LANES)
        solved[index] = blocks[block, :, lane : lane + lanes]
        substitute(structure, panels, solved[index], threaded=False)

    def project(start: int, stop: int) -> Array:
        products = np.zeros((2, found, found))
        for first in range(start, stop, _ROWS):
            rows = slice(first, min(first + _ROWS, stop))
            before, after = _side_by_side(blocks, rows, found), _side_by_side(solved, rows, found)
            products[0] += after.T @ before
            products[1] += after.T @ after
        return products

    def rotate(start: int, stop: int) -> None:
        for first in range(start, stop, _ROWS):
            rows = slice(first, min(first + _ROWS, stop))
            vertices = structure.order[rows]
            rotated = _side_by_side(solved, rows, found) @ rotation[:, :count]
            rotated *= scales[vertices, None]
            vectors[vertices] = rotated

    in_parallel(solve, range(len(solved)))
    values, rotation = linalg.eigh(*np.sum(over_range(project, size, grain=size // 8), axis=0))
    vectors = np.empty((size, count))
    over_range(rotate, size, grain=size // 8)
    return values[:count], vectors


def _side_by_side(blocks: Array, rows: slice, count: int) -> Array:
    part = blocks[:, rows].transpose(1, 0, 2)
    return np.ascontiguousarray(part, np.float64).reshape(len(part), -1)[:, :count]
