"""64-bit labels for rows of numbers, which are equal only for equal rows. It needs only NumPy."""

import numpy as np

from .arrays import Array

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio, which spreads each bit over all higher ones."""
_HALF = np.uint64(32)


def mix(labels: Array, more: Array | np.uint64) -> Array:
    """New uint64 labels that depend on both arguments, and on their order."""
    mixed = (labels * _MULTIPLIER + more) * _MULTIPLIER
    mixed ^= mixed >> _HALF
    return mixed


def mix_rows(labels: Array, values: Array) -> Array:
    """`labels` (n,) with the bits of (n,) or (n, d) float32, int32 or boolean `values` mixed in."""
    bits = (values + values.dtype.type(0)).view(f"u{values.itemsize}")  # Adding makes -0.0 and 0.0 the same.
    for column in bits.reshape(len(bits), -1).T if len(bits) else ():
        labels = mix(labels, column)
    return labels
