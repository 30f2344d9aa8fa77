"""The Laplacian's eigenvalues and eigenfunctions."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.spectral.spectrum_options import SpectrumOptions
from ..bridge import display, meshes, records
from ..bridge.series import draw_stepper, store_series
from ..processes.client import Job
from .mesh_tool import MeshTool


def store_spectrum(obj: Any, values: Array, functions: Array, first: int = 0) -> list[str]:
    """Store the eigenvalues in the mesh's record, and the eigenfunctions from number `first` as attributes."""
    records.remember(obj.data, "spectrum", eigenvalues=values.tolist())
    return store_series(obj, "eigenfunction", functions, signed=True, first=first)


class Spectrum(MeshTool):
    """Find the shape's modes of vibration: the lowest eigenvalues and eigenfunctions of its Laplacian."""

    bl_idname = "eigenmesh.spectrum"
    bl_label = "Compute Spectrum"
    option_sets = (SpectrumOptions,)
    group, order, icon = "Analyze", 30, "FORCE_HARMONIC"

    def read(self, context: Any, target: Any) -> Job:
        return Job("compute_spectrum", meshes.read_shape(target), self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        shown = store_spectrum(target, result.values, result.vectors)[np.argmax(result.values > 0)]
        display.show(target, shown, signed=True)
        return f"found {len(result.values)} eigenpairs, showing {shown}"

    @classmethod
    def draw_extras(cls, layout: Any, context: Any) -> None:
        if (obj := context.object) and obj.data:
            draw_stepper(layout, obj, "eigenfunction", records.recall(obj.data, "spectrum").get("eigenvalues", ()))
