"""Mean, Gaussian and principal curvatures."""

from typing import Any

from ...core.curvature.options import CurvatureOptions
from ...core.vectors import unit_rows
from ..bridge import display, meshes
from ..bridge.attributes import store
from ..bridge.series import store_field
from ..processes.client import Job
from .mesh_tool import MeshTool
from .options import CurvatureDisplayOptions


def store_curvature(obj: Any, curvature: Any) -> dict[str, str]:
    """Store every field of a `Curvature`. Returns the attribute for each choice of `show`."""
    for name, direction in (("max_direction", curvature.direction1), ("min_direction", curvature.direction2)):
        store(obj, name, unit_rows(meshes.to_local(obj, direction)))
    fields = {"mean": curvature.mean, "gaussian": curvature.gaussian, "max": curvature.k1, "min": curvature.k2}
    return {kind: store_field(obj, f"{kind}_curvature", values, signed=True) for kind, values in fields.items()}


class Curvature(MeshTool):
    """Measure how the surface bends: mean, Gaussian and principal curvatures, with their directions."""

    bl_idname = "eigenmesh.curvature"
    bl_label = "Measure Curvature"
    option_sets = (CurvatureDisplayOptions, CurvatureOptions)
    group, order, icon = "Analyze", 20, "SPHERECURVE"

    def read(self, context: Any, target: Any) -> Job:
        return Job("compute_curvature", meshes.read_shape(target), self.settings(CurvatureOptions))

    def write(self, context: Any, target: Any, result: Any) -> str:
        shown = store_curvature(target, result)[self.settings()["show"]]
        display.show(target, shown, signed=True)
        return f"measured the curvature at {len(result.mean):,} vertices, showing {shown}"
