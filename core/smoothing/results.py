"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Moved(Result):
    vertices: Array
    """(n, 3) the new positions, in the caller's units and order."""
    distances: Array
    """(n,) how far each vertex moved."""
    mean_distance: float
    """Over the vertices that moved."""
    greatest_distance: float
    volume_change: float | None
    """As a share of the volume before, negative if it shrank; none for a cloud, or a sheet that encloses nothing."""
    vertex_map: Array
    """(n,) as on the `Surface`: vertices with one number are joined, and moved as one."""
    normals: Array | None
    """(n, 3) a cloud's unit normals after the move, facing either way; none for a mesh."""
    held_back: int
    """How many vertices the last check stopped from flying off or turning a face over. It is 0 on ordinary shapes."""


@dataclass(frozen=True, eq=False)
class Smoothed(Moved):
    size: float
    """The size that was used, in the caller's units; 0 for a method that has none."""


@dataclass(frozen=True, eq=False)
class Filtered(Moved):
    coarse_size: float
    middle_size: float
    fine_size: float


@dataclass(frozen=True, eq=False)
class SmoothedField(Result):
    values: Array
    """Shaped like the input, and within its range."""
    changed: Array
    """(n,) whether each vertex's value changed."""
    size: float
    """The size that was used, in the caller's units; 0 for a method that has none."""
