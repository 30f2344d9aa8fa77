"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Curvature(Result):
    mean: Array
    """(n,) (k1 + k2) / 2, in 1/length: positive where the surface bulges outward, as on a sphere."""
    gaussian: Array
    """(n,) k1 k2, in 1/length^2: positive on domes and in bowls, negative on saddles."""
    k1: Array
    """(n,) the greater principal curvature, in 1/length."""
    k2: Array
    """(n,) the lesser one."""
    direction1: Array
    """(n, 3) the unit tangent along which the surface curves by k1. Its opposite would do as well."""
    direction2: Array
    """(n, 3) likewise for k2. The cross product of the two is the normal."""
