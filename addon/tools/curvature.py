"""Mean, Gaussian and principal curvatures."""

from dataclasses import dataclass

from bpy.types import Object

from ...core.curvature.options import CurvatureOptions
from ...core.curvature.results import Curvature
from ...core.options import Options, option
from ...core.vectors import unit_rows
from ..bridge import directions, display, meshes
from ..bridge.attributes import store
from ..bridge.series import store_field
from ..processes.client import Job, remote
from .scopes import MESHES_AND_CLOUDS
from .tool import Request, Tool


@dataclass(frozen=True)
class CurvatureDisplayOptions(Options):
    show: str = option(
        "mean",
        "Which curvature colours the surface. All of them are stored",
        choices={
            "mean": "Red on ridges and bumps, blue in creases and dents",
            "gaussian": "Red on domes and in bowls, blue on saddles, grey where the surface could be laid flat",
            "max": "The greater principal curvature: ridges",
            "min": "The lesser principal curvature: valleys",
        },
    )


def store_curvature(obj: Object, curvature: Curvature) -> dict[str, str]:
    """Store every field of a `Curvature`. Returns the attribute for each choice of `show`."""
    for name, direction in (("max_direction", curvature.direction1), ("min_direction", curvature.direction2)):
        store(obj, name, unit_rows(meshes.to_local(obj, direction)))
    directions.anchor(obj)
    fields = {"mean": curvature.mean, "gaussian": curvature.gaussian, "max": curvature.k1, "min": curvature.k2}
    return {kind: store_field(obj, f"{kind}_curvature", values, signed=True) for kind, values in fields.items()}


def read(obj: Object, request: Request) -> Job[Curvature]:
    return Job(remote.compute_curvature, meshes.read_shape(obj), request.options(CurvatureOptions))


def write(obj: Object, result: Curvature, request: Request) -> str:
    shown = store_curvature(obj, result)[request.options(CurvatureDisplayOptions).show]
    display.show(obj, shown, signed=True)
    return f"measured the curvature at {len(result.mean):,} vertices, showing {shown}"


CURVATURE = Tool(
    name="curvature",
    label="Measure Curvature",
    help="Measure how the surface bends: mean, Gaussian and principal curvatures, with their directions.",
    scope=MESHES_AND_CLOUDS,
    options=(
        CurvatureDisplayOptions,
        CurvatureOptions,
    ),
    read=read,
    write=write,
    panel="Measure",
    order=20,
    icon="SPHERECURVE",
    produces=("vertex_fields",),
)
