"""The small picture of a result in the report."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ...core.arrays import Array
from ...core.drawing.render import CLAY, View, drawn_points, render
from ..bridge import records
from ..bridge.attributes import read_attribute
from ..bridge.display import COLOR
from ..bridge.meshes import get_array, local_positions, read_triangles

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


def draw_objects(objects: Sequence[Any], up: str) -> Array | None:
    """The objects together, in the colours that the last tool gave them. None if there is nothing to see."""
    vertices, triangles, colors, count = [], [], [], 0
    for obj in objects:
        matrix = np.array(obj.matrix_world, np.float64)
        placed = local_positions(obj) @ matrix[:3, :3].T + matrix[:3, 3]
        if len(placed) and np.isfinite(placed).all():
            vertices.append(placed)
            triangles.append(read_triangles(obj.data)[0] + count)
            colors.append(_vertex_colors(obj.data, len(placed)))
            count += len(placed)
    if not count:
        return None
    points, faces = np.concatenate(vertices), np.concatenate(triangles)
    return render(points, faces, np.concatenate(colors), view=View.of(drawn_points(points, faces), up=up), size=_SIZE)


def _vertex_colors(data: Any, count: int) -> Array:
    colors = np.tile(np.array(CLAY, np.float32), (count, 1))
    if attribute := data.attributes.get(records.own_name(data, "attribute", COLOR) or COLOR):
        places = read_attribute(data, ".corner_vert") if attribute.domain == "CORNER" else slice(None)
        colors[places] = get_array(attribute.data, "color_srgb", np.float32, 4)[:, :3]
    return colors
