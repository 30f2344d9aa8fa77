"""What this package's functions return. It needs only NumPy, so the classes can reach Blender's window."""

from dataclasses import dataclass

from ..smoothing.results import Moved


@dataclass(frozen=True, eq=False)
class Denoised(Moved):
    noise: float
    """The standard deviation of the noise along the normals where there was any, in the caller's units; else 0."""
