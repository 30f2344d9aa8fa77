"""Showing a stored result as colour."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array
from ...core.drawing.colors import color_field, color_labels, to_linear
from . import points, records
from .attributes import read_attribute, store
from .meshes import on_corners

COLOR = "eigenmesh_color"


def show(obj: Any, name: str, signed: bool = False) -> None:
    """Colour the object by one of its attributes: numbers by a map, whole numbers as labels, vectors as directions.

    A `signed` field gets a diverging map that is centred on zero.
    """
    values, domain = read_attribute(obj.data, name), obj.data.attributes[name].domain
    limits: list[float] = []
    if values.ndim == 2:
        colors = 0.5 + 0.5 * values[:, :3].clip(-1, 1)
    elif values.dtype.kind == "f":
        colors, *limits = color_field(values, signed)
    else:
        colors = color_labels(values.astype(int))
    paint(obj, colors, domain)
    records.remember(obj.data, "shown", attribute=name, range=[float(limit) for limit in limits])
    records.remember(obj.data, "colorable", **{name: signed})


def paint(obj: Any, srgb: Array, domain: str = "POINT") -> None:
    """Show (n, 3) sRGB colours on the points or faces. The user's own colours stay the ones that render."""
    data = obj.data
    colors = np.ones((len(srgb), 4), np.float32)
    colors[:, :3] = to_linear(srgb)
    if domain == "FACE":
        colors, domain = on_corners(data, colors), "CORNER"
    name = store(obj, COLOR, colors, domain)
    if obj.type == "MESH":
        data.color_attributes.active_color_name = name
    points.reveal(obj, name)
    reveal_colors()


def reveal_colors() -> None:
    """Make the 3D views show colour attributes. Without a window, that is for whoever opens the saved file."""
    screen = bpy.context.screen
    for each in [screen] if screen and not bpy.app.background else bpy.data.screens:
        views: list[Any] = [area.spaces.active for area in each.areas if area.type == "VIEW_3D"]
        solid = [view for view in views if view.shading.type == "SOLID"]
        for view in solid or views[:1]:
            view.shading.type = "SOLID"
            view.shading.color_type = "VERTEX"
