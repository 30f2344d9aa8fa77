"""The Laplacian's eigenvalues and eigenfunctions."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.spectral.results import Spectrum
from ...core.spectral.spectrum_options import SpectrumOptions
from ..bridge import display, meshes, records
from ..bridge.blender import geometry_of
from ..bridge.series import store_series
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


def store_spectrum(obj: Object, values: Array, functions: Array, first: int = 0) -> list[str]:
    """Store the eigenvalues in the mesh's record, and the eigenfunctions from number `first` as attributes."""
    records.remember(geometry_of(obj), "spectrum", eigenvalues=values.tolist())
    return store_series(obj, "eigenfunction", functions, signed=True, first=first)


def read(obj: Object, request: Request) -> Job[Spectrum]:
    return Job(remote.compute_spectrum, meshes.read_shape(obj), request.options(SpectrumOptions))


def write(obj: Object, result: Spectrum, request: Request) -> str:
    shown = store_spectrum(obj, result.values, result.eigenfunctions)[np.argmax(result.values > 0)]
    display.show(obj, shown, signed=True)
    return f"found {len(result.values)} eigenpairs, showing {shown}"


SPECTRUM = Tool(
    name="spectrum",
    label="Compute Spectrum",
    help="Find the shape's modes of vibration: the lowest eigenvalues and eigenfunctions of its Laplacian.",
    scope=MESHES_AND_CLOUDS,
    options=(SpectrumOptions,),
    read=read,
    write=write,
    panel="Spectra",
    order=30,
    icon="FORCE_HARMONIC",
    produces=("vertex_fields",),
)
