"""Wear Mask."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import cast

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from ...core.curvature.wear_options import Wear, WearOptions
from ...core.errors import InputError
from ...core.options import Options, option
from ..bridge import display, layers, masks
from ..bridge.attributes import read_attribute, write_attribute
from ..bridge.blender import mesh_of
from ..bridge.copies import apply_modifiers, scratch_copy
from ..bridge.groups import LEAST_WEIGHT, store_groups
from ..bridge.images import store_image
from ..bridge.meshes import local_positions, read_shape, shape_corners
from ..bridge.objects import has_multires
from ..bridge.series import store_field
from ..processes.client import Job, Progress, remote
from .scopes import MESHES
from .tool import Request, Settings, Tool

_FIELDS = {"edges": "edge_wear", "cavities": "cavity"}
_COLORS = "wear_mask"
_REST = "eigenmesh_rest_position"
_NOTICEABLE = 0.1
"""A mean error of the colours on the modified shape, beyond which a modifier carries them."""
_MOSTLY = 0.5


@dataclass(frozen=True)
class WearOutputOptions(Options):
    mask: str = option(
        "edges",
        "What is white",
        choices={"edges": "Ridges and corners, which wear first", "cavities": "Creases and dents, where dirt collects"},
    )
    store_as: str = option(
        "color",
        "Where the mask goes",
        choices={
            "color": "A channel of a colour attribute",
            "vertex_group": "A vertex group",
            "sculpt_mask": "The mask of Sculpt Mode",
            "image": "An image, baked through the active UV map. It shows edges however coarse the mesh is",
        },
    )
    channel: str = option(
        "all",
        "The channel that gets the mask. The others stay, so several masks fit in one attribute",
        choices={"all": "Red, green and blue", **{name: f"Only {name}" for name in ("red", "green", "blue", "alpha")}},
        when={"store_as": ("color",)},
    )
    attribute: str = option(
        "",
        f"A colour attribute of yours to write into; if empty, {_COLORS}",
        names="attribute",
        when={"store_as": ("color",)},
        advanced=True,
    )
    resolution: int = option(1024, "The image's width and height", low=16, high=8192, when={"store_as": ("image",)})


@dataclass(frozen=True, eq=False)
class _Measured(Wear):
    own_vertices: Array
    """(n, 2) on the vertices of the mesh itself, before its modifiers."""


@dataclass(frozen=True, eq=False)
class _Measuring:
    """Wear on the modified shape, brought back to the mesh's own vertices."""

    job: Job[Wear]
    origins: Array | None
    """Where on the mesh each vertex of the modified shape comes from; none if they are the mesh's own."""
    positions: Array

    def steps(self) -> Generator[Progress, None, _Measured]:
        wear = yield from self.job.steps()
        own = wear.vertices
        if self.origins is not None:
            arrays = {"values": own, "sources": self.origins, "targets": self.positions}
            own = yield from Job(remote.transfer_values, arrays).steps()
        return _Measured(**vars(wear), own_vertices=own)


def _check(obj: Object, outputs: WearOutputOptions) -> None:
    if outputs.store_as == "color" and outputs.attribute:
        masks.check_takes_channel(obj, outputs.attribute)
    if outputs.store_as == "sculpt_mask" and has_multires(obj):
        raise InputError("Blender lets no script write the mask of a Multires sculpt: choose another output")


def _has_same_faces(seen: Mesh, own: Mesh) -> bool:
    if (len(seen.vertices), len(seen.loops)) != (len(own.vertices), len(own.loops)):
        return False
    return np.array_equal(read_attribute(seen, ".corner_vert"), read_attribute(own, ".corner_vert"))


def read(obj: Object, request: Request) -> _Measuring:
    outputs, positions = request.options(WearOutputOptions), local_positions(obj)
    _check(obj, outputs)
    if not len(positions):
        raise InputError("it is empty: it has no vertices")
    with scratch_copy(obj) as seen:
        if obj.modifiers:
            write_attribute(mesh_of(seen), _REST, positions)
            apply_modifiers(seen)
        mesh, arrays = mesh_of(seen), read_shape(seen)
        if not len(mesh.polygons):
            raise InputError("it has no faces")
        corners = request.memo["corners"] = shape_corners(seen)
        if outputs.store_as == "image":
            if not mesh.uv_layers.active:
                raise InputError("it has no UV map to bake through: unwrap it first")
            arrays |= {
                "uvs": read_attribute(mesh, mesh.uv_layers.active.name)[corners],
                "resolution": outputs.resolution,
            }
        is_own = request.memo["is_own"] = _has_same_faces(mesh, mesh_of(obj))
        origins = None if is_own else read_attribute(mesh, _REST if _REST in mesh.attributes else "position")
    return _Measuring(Job(remote.compute_wear, arrays, request.options(WearOptions)), origins, positions)


def _write_colors(obj: Object, result: _Measured, request: Request, column: int) -> str:
    outputs, mesh = request.options(WearOutputOptions), mesh_of(obj)
    corners = cast(Array, request.memo["corners"])
    seen = np.zeros(corners.max() + 1, np.float32)
    seen[corners] = result.corners[..., column]
    vertices = result.own_vertices[:, column]
    is_own = request.memo["is_own"]
    own = seen if is_own else vertices[read_attribute(mesh, ".corner_vert")]
    if name := outputs.attribute:
        masks.write_channel(obj, name, outputs.channel, vertices, own)
    else:
        name = masks.store_channel(obj, _COLORS, outputs.channel, own)
    place = f"the colour attribute {name}"
    # What a modifier carries is fixed in space, so it would swim on an animated shape.
    if not is_own and not request.is_preview and not obj.find_armature():
        error = np.abs(masks.seen_channel(obj, name, outputs.channel) - seen).mean()
        if error > _NOTICEABLE or masks.has_carrier(obj, name):
            place += (
                f", with the modifier {masks.carry_channel(obj, name, outputs.channel, seen)!r} for the added faces"
            )
    if outputs.channel != "alpha":
        display.show(obj, name)
    return place


def _write_group(obj: Object, field: str, values: Array) -> str:
    members, wanted = np.flatnonzero(values >= LEAST_WEIGHT), f"{field}_mask"
    return f"the vertex group {store_groups(obj, {wanted: (members, values[members])})[wanted]}"


def _write_image(obj: Object, field: str, pixels: Array) -> str:
    rgba = np.full((*pixels.shape, 4), 255, np.uint8)
    rgba[..., :3] = np.rint(255 * pixels[..., None])
    image = store_image(mesh_of(obj), field, rgba, is_data=True)
    display.show_image(obj, image)
    return f"the image {image.name!r}"


def write(obj: Object, result: _Measured, request: Request) -> str:
    outputs = request.options(WearOutputOptions)
    column, field = list(_FIELDS).index(outputs.mask), _FIELDS[outputs.mask]
    values = result.own_vertices[:, column].astype(np.float32)
    place = store_field(obj, field, values)
    if outputs.store_as == "sculpt_mask" and request.mode == "SCULPT" and not request.is_preview:
        display.hide(obj)  # Blender shows the mask itself.
    elif outputs.store_as != "color" or outputs.channel == "alpha":
        display.show(obj, place)
    if outputs.store_as == "color":
        place = _write_colors(obj, result, request, column)
    elif outputs.store_as == "vertex_group":
        place = _write_group(obj, field, values)
    elif outputs.store_as == "sculpt_mask":
        layers.write_layer(obj, layers.MASK, values, np.ones(len(values), bool))
        place = "the sculpt mask"
    elif result.image is not None and not request.is_preview:
        place = _write_image(obj, field, result.image[..., column])
    if result.image is None and result.missed > _MOSTLY:
        request.notes.append("Its faces are too wide to hold a mask along their edges: set Store As to Image.")
    return f"put the {outputs.mask} in {place}, at a size of {result.size:.3g}"


def _result_kinds(settings: Settings) -> tuple[str, ...]:
    return ("vertex_fields",) if settings.get("store_as", "color") == "color" else ("masks",)


WEAR_MASK = Tool(
    name="wear_mask",
    label="Wear Mask",
    help="Make a mask of the edges that wear, or of the cavities that collect dirt, on the shape with its modifiers.",
    scope=MESHES,
    options=(WearOutputOptions, WearOptions),
    read=read,
    write=write,
    panel="Measure",
    order=10,
    icon="MOD_BEVEL",
    produces=_result_kinds,
    dragged_options=("size",),
    menus=("VIEW3D_MT_paint_vertex", "VIEW3D_MT_mask"),
)
