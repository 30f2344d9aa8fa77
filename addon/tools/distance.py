"""Distance along the surface from the selected vertices."""

from typing import Any

from ...core.spectral.options import DistanceOptions
from ..bridge import display, meshes
from ..bridge.attributes import store
from ..processes.client import Job
from .mesh_tool import MeshTool


class Distance(MeshTool):
    """Measure the distance along the surface from the nearest selected vertex."""

    bl_idname = "eigenmesh.distance"
    bl_label = "Measure Distance"
    option_sets = (DistanceOptions,)
    group, order, icon = "Analyze", 60, "DRIVER_DISTANCE"
    uses_selection = True

    def read(self, context: Any, target: Any) -> Job:
        arrays = meshes.read_shape(target) | {"sources": meshes.read_selection(target)}
        return Job("compute_distance", arrays, self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        name = store(target, f"{self.settings()['method']}_distance", result.values)
        display.show(target, name)
        return f"measured {name}, up to {result.values.max():.4g}"
