"""Relax."""

from bpy.types import Object

from ...core.relaxing.options import RelaxOptions
from ...core.relaxing.results import Relaxed
from ..bridge.blender import mesh_of
from ..bridge.influence import read_subdivision_creases
from ..bridge.uvs import read_uvs, write_uvs
from ..processes.client import Job, remote
from .moving import moves_mesh_itself, moving, read_movable, write_move
from .options import MarkOptions
from .scopes import MESHES
from .tool import Request, Tool


def _is_subdivided(obj: Object) -> bool:
    modifiers = [each for each in obj.modifiers if each.show_viewport or each.show_render]
    return any(getattr(each, "subdivision_type", "") == "CATMULL_CLARK" for each in modifiers)


def read(obj: Object, request: Request) -> Job[Relaxed]:
    arrays = read_movable(obj, request) | {"uvs": read_uvs(obj), "subdivided": _is_subdivided(obj)}
    if arrays["subdivided"]:
        arrays["limit_creases"] = read_subdivision_creases(mesh_of(obj))
    return Job(remote.relax, arrays, request.options(RelaxOptions))


def write(obj: Object, result: Relaxed, request: Request) -> str:
    # UVs come first, while the polygons are still cut into the triangles that were read.
    if result.uvs is not None and moves_mesh_itself(obj, request):
        write_uvs(obj, result.uvs)
    elif getattr(obj.data, "uv_layers", None):
        request.notes.append("All shapes share the UVs, so they stayed, and textures slide with the vertices.")
    return write_move(obj, result, request, "relaxed")


RELAX = moving(
    Tool(
        name="relax",
        label="Relax",
        help="Even out the spacing of vertices by sliding them on the surface. Shape, creases and textures stay.",
        scope=MESHES,
        options=(RelaxOptions, MarkOptions),
        read=read,
        write=write,
        panel="Smooth",
        order=15,
        icon="MESH_GRID",
    )
)
