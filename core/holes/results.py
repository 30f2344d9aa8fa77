"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Filled(Result):
    vertices: Array
    """(n + k, 3) the caller's vertices as they were, and then the new ones."""
    faces: Array
    """(m + f, 3) the caller's faces as they were, and then the new ones."""
    sources: Array
    """(k, 3) vertices on the rim of its hole, for each new vertex."""
    weights: Array
    """(k, 3) their shares. Values mixed by these run across a patch without a step."""
    holes: int
    """How many were closed."""
    uvs: Array | None
    """(f, 3, c) on the corners of the new faces; none if there are none, or if no UVs were given."""
