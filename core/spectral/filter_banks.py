"""Signatures as plain functions of one connected shape's eigenpairs.

A bank (k, s) weighs the k eigenpairs for each of s scales, and the signature at vertex j is the sum over l of
bank[l] phi_l(j)^2. `values` (k,) ascend from one zero. The scales follow the values, so the banks have no units.
"""

import numpy as np

from ..arrays import Array

_WAVELET_PEAK = 1.3849


def count_before_gap(values: Array) -> int:
    """How many of `values` to keep so that the last repeated eigenvalue is not cut in two: up to the last wide gap."""
    half = len(values) // 2
    gaps = np.diff(values[half:])
    return half + 1 + int(np.flatnonzero(gaps >= 0.9 * gaps.mean())[-1]) if len(gaps) else len(values)


def heat_bank(values: Array, scales: int) -> Array:
    """From the shortest time that the eigenpairs resolve to that of crossing the shape (Sun et al. 2009)."""
    shortest = min(np.log(1e3) / values[-1], 0.25 / values[1])
    return np.exp(-np.outer(values, np.geomspace(shortest, 1 / values[1], scales)))


def wave_bank(values: Array, scales: int) -> Array:
    """Bands of equal width in log eigenvalue, from the highest to the lowest (Aubry et al. 2011)."""
    energies = np.log(values[1:])
    span = energies[-1] - energies[0]
    width = max(span / scales, 0.07 * span, 0.1)
    inset = min(width, span / 2)
    centres = np.linspace(energies[-1] - inset, energies[0] + inset, scales)
    return np.vstack([np.zeros(scales), np.exp(-0.5 * ((energies[:, None] - centres) / width) ** 2)])


def wavelet_bank(values: Array, scales: int) -> Array:
    """`scales` - 1 cubic spline wavelets from fine to coarse, then the scaling function (Li and Ben Hamza 2013)."""
    lowest = values[-1] / 20
    x = np.outer(values, np.geomspace(2 / lowest, 2 / values[-1], scales - 1)[::-1])
    wavelets = np.select([x < 1, x <= 2], [x**2, -5 + x * (11 + x * (x - 6))], 4 / np.maximum(x, 2) ** 2)
    return np.column_stack([wavelets, _WAVELET_PEAK * np.exp(-((values / (0.6 * lowest)) ** 4))])


BANKS = {"heat": heat_bank, "wave": wave_bank, "wavelet": wavelet_bank}


def apply_bank(vectors: Array, bank: Array) -> Array:
    """The (n, s) signature of (n, k) `vectors`. It squares them in blocks, as they may fill most of the memory."""
    return np.concatenate([block**2 @ bank for block in np.array_split(vectors, len(vectors) // 2048 + 1)])


def wavelet_signature(values: Array, vectors: Array, levels: int = 2) -> Array:
    """The (n, (levels + 1)(levels + 2) / 2 - 1) multiresolution signature: level Q has Q wavelets and a scaling value.

    It is in 1/area, so scale the shape to unit area first, or normalise each row.
    """
    return apply_bank(vectors, np.hstack([wavelet_bank(values, level + 1) for level in range(1, levels + 1)]))
