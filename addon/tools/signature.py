"""Heat kernel, wave kernel and wavelet signatures, and the places that share one."""

from bpy.types import Object

from ...core.spectral.options import SignatureOptions
from ...core.spectral.results import Resemblance, Signature
from ..bridge import display, meshes
from ..bridge.attributes import store
from ..bridge.series import store_series
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


def read_signature(obj: Object, request: Request) -> Job[Signature]:
    return Job(remote.compute_signature, meshes.read_shape(obj), request.options(SignatureOptions))


def write_signature(obj: Object, result: Signature, request: Request) -> str:
    method = request.options(SignatureOptions).method
    names = store_series(obj, f"{method}_signature", result.values)
    shown = names[len(names) // 4]
    display.show(obj, shown)
    return f"stored the {method} signature at {len(names)} scales, showing {shown}"


SIGNATURE = Tool(
    name="signature",
    label="Compute Signature",
    help="Describe the shape around each vertex, from fine to coarse, by numbers that posing does not change.",
    scope=MESHES_AND_CLOUDS,
    options=(SignatureOptions,),
    read=read_signature,
    write=write_signature,
    panel="Spectra",
    order=40,
    icon="FORCE_TEXTURE",
    produces=("vertex_fields",),
)


def read_resemblance(obj: Object, request: Request) -> Job[Resemblance]:
    arrays = meshes.read_shape(obj) | {"sources": meshes.read_selection(obj)}
    return Job(remote.compute_resemblance, arrays, request.options(SignatureOptions))


def write_resemblance(obj: Object, result: Resemblance, request: Request) -> str:
    display.show(obj, store(obj, "resemblance", result.values))
    return f"{(result.values > 0.5).sum():,} of {len(result.values):,} vertices resemble the selection"


RESEMBLANCE = Tool(
    name="resemblance",
    label="Show Resemblance",
    help="Show the places that are shaped like the selected vertices, such as the other fingertips.",
    scope=MESHES_AND_CLOUDS,
    options=(SignatureOptions,),
    read=read_resemblance,
    write=write_resemblance,
    panel="Spectra",
    order=50,
    icon="VIEWZOOM",
    produces=("vertex_fields",),
    uses_selection=True,
)
