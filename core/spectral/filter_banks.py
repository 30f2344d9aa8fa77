"""Signatures as plain functions of one connected shape's eigenpairs.

A bank (k, s) weighs the k eigenpairs for each of s scales, and the signature at vertex j is the sum over l of
bank[l] phi_l(j)^2. `values` (k,) ascend from one zero. The scales follow the values, so the banks have no units.
Leading axes, for several shapes of one size, are carried through.
"""

import numpy as np

from ..arrays import Array
from ..linalg.dense import matmul

_WIDE_GAP = 0.9  # Of the mean gap. Just under 1, so that evenly spaced values qualify in spite of rounding.
_TOP_OVER_MEDIAN = 5  # By Weyl's law the last value is twice the median, and on a curve four times.
_HEAT_DECAY = 1e3  # At the shortest time, the last eigenpair has faded by this factor.
_LEAST_TIME_SPAN = 4  # The longest time over the shortest, when there are few eigenpairs.
_WAVE_WIDTH_SHARE, _LEAST_WAVE_WIDTH = 0.07, 0.1  # In log eigenvalue. A narrower band would hang on a single pair.
# The wavelets' constants are those of the paper.
_WAVELET_RANGE = 20  # lambda_max / lambda_min.
_SCALING_WIDTH = 0.6  # In units of lambda_min.
_WAVELET_PEAK = 1.3849  # The spline's maximum.
_BLOCK_ROWS = 2048


def count_before_gap(values: Array) -> int:
    """How many of `values` to keep so that the last repeated eigenvalue is not cut in two: up to the last wide gap."""
    half = len(values) // 2
    gaps = np.diff(values[half:])
    if not len(gaps):
        return len(values)
    last_wide = int(np.flatnonzero(gaps >= _WIDE_GAP * gaps.mean())[-1])
    return half + last_wide + 1


def _top(values: Array) -> Array:
    """The highest value that describes the shape. On a coarse mesh, slivers put the last few far above the rest."""
    return np.minimum(values[..., -1:], _TOP_OVER_MEDIAN * np.median(values, axis=-1, keepdims=True))


def heat_bank(values: Array, scales: int) -> Array:
    """HKS, from the shortest time that the eigenpairs resolve to that of crossing the shape (Sun et al. 2009)."""
    first, last = values[..., 1:2], _top(values)
    longest = 1 / first
    shortest = np.minimum(np.log(_HEAT_DECAY) / last, longest / _LEAST_TIME_SPAN)
    times = np.geomspace(shortest, longest, scales, axis=-1)
    return np.exp(-values[..., None] * times)


def wave_bank(values: Array, scales: int) -> Array:
    """WKS: bands of equal width in log eigenvalue, from the highest to the lowest (Aubry et al. 2011)."""
    energies = np.log(values[..., 1:, None])
    first, last = energies[..., :1, :], np.log(_top(values))[..., None]
    width = np.maximum((last - first) * max(1 / scales, _WAVE_WIDTH_SHARE), _LEAST_WAVE_WIDTH)
    inset = np.minimum(width, (last - first) / 2)
    centres = last - inset - (last - first - 2 * inset) * np.linspace(0, 1, scales)
    return np.insert(np.exp(-0.5 * ((energies - centres) / width) ** 2), 0, 0, axis=-2)


def wavelet_bank(values: Array, scales: int) -> Array:
    """`scales` - 1 cubic spline wavelets from fine to coarse, then the scaling function (Li and Ben Hamza 2013)."""
    relative = (_WAVELET_RANGE * values / _top(values))[..., None]  # In units of the paper's lambda_min.
    x = relative * np.geomspace(2, 2 / _WAVELET_RANGE, scales - 1)[::-1]
    wavelets = np.select([x < 1, x <= 2], [x**2, -5 + x * (11 + x * (x - 6))], 4 / np.maximum(x, 2) ** 2)
    return np.concatenate([wavelets, _WAVELET_PEAK * np.exp(-((relative / _SCALING_WIDTH) ** 4))], axis=-1)


BANKS = {"heat": heat_bank, "wave": wave_bank, "wavelet": wavelet_bank}


def apply_bank(vectors: Array, bank: Array) -> Array:
    """The (n, s) signature of (n, k) `vectors`. It squares them in blocks, as they may fill most of the memory."""
    blocks = np.array_split(vectors, vectors.shape[-2] // _BLOCK_ROWS + 1, axis=-2)
    return np.concatenate([matmul(block**2, bank) for block in blocks], axis=-2)


def wavelet_signature(values: Array, vectors: Array, levels: int = 2) -> Array:
    """The (n, (levels + 1)(levels + 2) / 2 - 1) multiresolution signature: level Q has Q wavelets and a scaling value.

    It is in 1/area, so scale the shape to unit area first, or normalise each row.
    """
    return apply_bank(vectors, np.hstack([wavelet_bank(values, level + 1) for level in range(1, levels + 1)]))
