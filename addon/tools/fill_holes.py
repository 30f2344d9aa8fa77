"""Fill Holes."""

from bpy.types import Object

from ...core.holes.options import HoleOptions
from ...core.holes.results import Filled
from ...core.results import counted
from ..bridge.blender import mesh_of
from ..bridge.hole_patches import add_patches
from ..bridge.influence import read_influence, read_mirrors
from ..bridge.meshes import read_shape
from ..bridge.objects import check_takes_faces
from ..bridge.removal import remeshing
from ..bridge.uvs import read_uvs
from ..processes.client import Job, remote
from .options import MirrorOptions
from .scopes import MESHES
from .tool import Request, Tool


def read(obj: Object, request: Request) -> Job[Filled]:
    check_takes_faces(obj)
    influence = read_influence(obj, request.mode).combined()
    arrays = read_shape(obj)
    arrays["selection"] = None if influence is None else influence > 0
    arrays["uvs"] = read_uvs(obj)
    arrays["mirrors"] = read_mirrors(obj, request.options(MirrorOptions).mirror)
    return Job(remote.fill_holes, arrays, request.options(HoleOptions))


def write(obj: Object, filled: Filled, request: Request) -> str:
    if not filled.holes:
        return "left as it was"
    mesh = mesh_of(obj)
    face_count = len(mesh.loops) - 2 * len(mesh.polygons)
    with remeshing(obj):
        add_patches(obj, filled, face_count)
    return f"filled {counted(filled.holes, 'hole')} with {counted(len(filled.faces) - face_count, 'face')}"


FILL_HOLES = Tool(
    name="fill_holes",
    label="Fill Holes",
    help="Close the selected holes, or all of them, with patches that continue the surface around them.",
    scope=MESHES,
    options=(HoleOptions, MirrorOptions),
    read=read,
    write=write,
    worst=lambda filled: filled.holes,
    panel="Smooth",
    order=40,
    icon="SNAP_FACE",
    menus=("VIEW3D_MT_edit_mesh_faces",),
    produces=("faces",),
    uses_selection=True,
)
