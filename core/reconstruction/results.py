"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..arrays import Array
from ..results import Result


@dataclass(frozen=True, eq=False)
class Reconstruction(Result):
    vertices: Array
    """(v, 3) float64, in the cloud's frame."""
    faces: Array
    """(f, 3) int32: a manifold mesh that faces the way the normals do."""
    sources: Array
    """(v,) int32: a point of the cloud next to each vertex, so that `colors[sources]` are the mesh's colours."""
    cell_size: float
    """The size that was used."""
    closed: bool
    """Whether the mesh has no boundary."""
