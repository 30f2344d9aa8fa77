"""Heat kernel, wave kernel and wavelet signatures, and the places that share one."""

from typing import Any

from ...core.spectral.options import SignatureOptions
from ..bridge import display, meshes
from ..bridge.attributes import store
from ..bridge.series import draw_stepper, store_series
from ..processes.client import Job
from .mesh_tool import MeshTool


class Signature(MeshTool):
    """Describe the shape around each vertex, from fine to coarse, by numbers that posing does not change."""

    bl_idname = "eigenmesh.signature"
    bl_label = "Compute Signature"
    option_sets = (SignatureOptions,)
    group, order, icon = "Analyze", 40, "FORCE_TEXTURE"

    def read(self, context: Any, target: Any) -> Job:
        return Job("compute_signature", meshes.read_shape(target), self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        method = self.settings()["method"]
        names = store_series(target, f"{method}_signature", result.values)
        display.show(target, shown := names[len(names) // 4])
        return f"stored the {method} signature at {len(names)} scales, showing {shown}"

    @classmethod
    def draw_extras(cls, layout: Any, context: Any) -> None:
        for method in cls.specs()["method"].choices or ():
            draw_stepper(layout, context.object, f"{method}_signature")


class Resemblance(MeshTool):
    """Show the places that are shaped like the selected vertices, such as the other fingertips."""

    bl_idname = "eigenmesh.resemblance"
    bl_label = "Show Resemblance"
    option_sets = (SignatureOptions,)
    group, order, icon = "Analyze", 50, "VIEWZOOM"
    uses_selection = True

    def read(self, context: Any, target: Any) -> Job:
        arrays = meshes.read_shape(target) | {"sources": meshes.read_selection(target)}
        return Job("compute_resemblance", arrays, self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        display.show(target, store(target, "resemblance", result.values))
        return f"{(result.values > 0.5).sum():,} of {len(result.values):,} vertices resemble the selection"
