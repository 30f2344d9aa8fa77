"""The small picture of a result in the report."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from PIL import Image

from ...core.arrays import Array
from ...core.drawing.render import CLAY, View, drawn_points, render
from ...core.errors import InputError
from ..bridge.assembly import read_assembly
from ..bridge.attributes import read_attribute, stored_name
from ..bridge.blender import geometry_of
from ..bridge.display import COLOR
from ..bridge.meshes import get_array

_SIZE = 128
_BACKGROUND = (236, 238, 241, 255)


def encode(pixels: Array) -> str:
    """(h, w, 3 or 4) uint8 pixels as a small JPEG in base 64."""
    picture = Image.fromarray(pixels).convert("RGBA")
    picture.thumbnail((_SIZE, _SIZE))
    stream = io.BytesIO()
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, _BACKGROUND), picture)
    flat.convert("RGB").save(stream, "JPEG", quality=82, optimize=True)
    return base64.b64encode(stream.getvalue()).decode()


def draw_objects(objects: Sequence[Object], up: str) -> Array | None:
    """The objects together, in the colours that the last tool gave them. None if they cannot be drawn."""
    objects = [obj for obj in objects if geometry_of(obj).attributes.domain_size("POINT")]
    if not objects:
        return None
    try:
        shape = read_assembly(objects)
        points, faces = shape["vertices"], shape["faces"]
        colors = np.concatenate([_vertex_colors(obj) for obj in objects])
        return render(points, faces, colors, view=View.of(drawn_points(points, faces), up=up), size=_SIZE)
    except InputError:  # An object that the tool skipped, such as one without finite coordinates.
        return None


def _vertex_colors(obj: Object) -> Array:
    data = geometry_of(obj)
    colors = np.tile(np.array(CLAY, np.float32), (data.attributes.domain_size("POINT"), 1))
    if attribute := data.attributes.get(stored_name(obj, COLOR) or COLOR):
        places = read_attribute(data, ".corner_vert") if attribute.domain == "CORNER" else slice(None)
        colors[places] = get_array(attribute.data, "color_srgb", np.float32, 4)[:, :3]
    return colors
