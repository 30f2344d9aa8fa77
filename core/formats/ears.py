"""Splitting a concave polygon into triangles that stay within its outline, by clipping ears."""

import numpy as np

from ..arrays import Array


def _signed_area(a: Array, b: Array, c: Array) -> Array:
    """Twice the signed area of a, b, c, which are complex numbers."""
    return (np.conj(b - a) * (c - a)).imag


def clip_ears(points: Array, normal: Array) -> Array:
    """(k - 2, 3) triangles for an outline (k, 3) that winds about `normal`. One that crosses itself ends as a fan."""
    axis = np.abs(normal).argmax()
    centred = points - points[0]
    flat = centred[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * centred[:, (axis + 2) % 3]
    left, triangles, place, misses = list(range(len(points))), [], 0, 0
    while len(left) > 3 and misses < len(left):
        place %= len(left)
        ear = [left[place - 1], left[place], left[(place + 1) % len(left)]]
        (a, b, c), rest = flat[ear], flat[left]
        rest = rest[(rest != a) & (rest != b) & (rest != c)]
        inside = (_signed_area(a, b, rest) >= 0) & (_signed_area(b, c, rest) >= 0) & (_signed_area(c, a, rest) >= 0)
        if _signed_area(a, b, c) > 0 and not inside.any():
            triangles.append(ear)
            del left[place]
            misses = 0
        else:
            place, misses = place + 1, misses + 1
    return np.array([*triangles, *([left[0], *left[index : index + 2]] for index in range(1, len(left) - 1))])
