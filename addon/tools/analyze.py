"""The main job."""

from types import SimpleNamespace
from typing import Any

from ...core.results import counted
from ...core.spectral.options import AnalyzeOptions
from ..bridge import display, meshes, records
from ..bridge.parts import PART, domain_of
from ..bridge.points import is_cloud
from ..bridge.series import store_field, store_series
from ..processes.client import Job
from .curvature import store_curvature
from .mesh_tool import MeshTool
from .spectrum import store_spectrum


class Analyze(MeshTool):
    """Find curvature, eigenfunctions, signatures and parts in one run."""

    bl_idname = "eigenmesh.analyze"
    bl_label = "Analyze"
    option_sets = (AnalyzeOptions,)
    group, order, icon = "Analyze", 10, "SHADERFX"

    def read(self, context: Any, target: Any) -> Job:
        return Job("analyze", meshes.read_shape(target), self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        store_curvature(target, SimpleNamespace(**result.curvature))
        labels = result.labels if is_cloud(target) else meshes.to_polygons(target.data, result.labels)
        store_field(target, PART, labels, domain=domain_of(target))
        modes = store_spectrum(target, result.eigenvalues, result.eigenfunctions, first=1)
        for method, values in result.signatures.items():
            store_series(target, f"{method}_signature", values)
        records.remember(target.data, "analyze", figures=result.figures | {"parts": result.parts})
        display.show(target, modes[0], signed=True)
        parts = counted(result.parts, "part")
        return f"stored curvature, {len(modes)} eigenfunctions, {len(result.signatures)} signatures and {parts}"
