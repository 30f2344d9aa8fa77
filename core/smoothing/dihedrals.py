"""Dihedral angles: how far the normal turns across each halfedge."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import fast_kernel, over_range
from ..vec3 import dot, minus, row


class Dihedrals(NamedTuple):
    """In radians and single precision."""

    angles: Array
    """(M, 3) across each halfedge; 0 where it has no twin."""
    least: Array
    """(M,) each triangle's least, of those with a twin; pi if it has none."""
    greatest: Array
    """(M,)"""


def measure_dihedrals(surface: Surface) -> Dihedrals:
    """The dihedral angles of a mesh, remembered by it."""

    def measure() -> Dihedrals:
        count = len(surface.twins)
        sines = Dihedrals(np.empty((count, 3), np.float32), np.empty(count, np.float32), np.empty(count, np.float32))
        over_range(_half_angle_sines, count, surface.triangle_normals, surface.twins, *sines)
        for values in sines:
            np.arcsin(values, out=values)
            values *= 2
        return sines

    return surface.remember("dihedrals", measure)


@fast_kernel
def _half_angle_sines(
    start: int, stop: int, normals: Array, twins: Array, sines: Array, least: Array, greatest: Array
) -> None:
    """Unlike cosines, these keep their precision where two triangles are nearly coplanar."""
    for t in range(start, stop):
        low, high = 1.0, 0.0
        for k in range(3):
            sines[t, k] = 0
            if twins[t, k] >= 0:
                chord = minus(row(normals, t), row(normals, twins[t, k] // 3))
                sine = min(np.sqrt(dot(chord, chord)) / 2, 1.0)
                sines[t, k] = sine
                low, high = min(low, sine), max(high, sine)
        least[t], greatest[t] = low, high
