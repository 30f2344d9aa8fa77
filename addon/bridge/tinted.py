"""The coloured triangles that show a result over a mesh in the viewport."""

from typing import NamedTuple

import numpy as np
from bpy.types import Mesh

from ...core.arrays import Array
from ...core.vectors import row_products, unit_rows
from .attributes import read_attribute
from .display import Shown, shown_colors
from .meshes import get_array, on_corners, read_flags, triangle_corners

_KEY_LIGHT = unit_rows(np.array([-0.35, -0.6, 0.72]))
_FILL_LIGHT = unit_rows(np.array([0.8, 0.6, 0.2]))
_AMBIENT, _KEY, _FILL = 0.55, 0.42, 0.2
"""Both lights shine from two opposite sides, so that the form reads from anywhere, whichever way the faces wind."""


class Tinted(NamedTuple):
    """In the object's space: `positions` and lit sRGB `colors` (n, 3), and `triangles` (m, 3) among them."""

    positions: Array
    colors: Array
    triangles: Array


def read_tinted(mesh: Mesh, shown: Shown, to_world: Array, without_hidden: bool = False) -> Tinted | None:
    """None if modifiers have left no faces, or not the result.

    The light is baked in, since Blender's built-in shaders have none. `to_world` (3, 3) says which way is up.
    """
    attribute = mesh.attributes.get(shown.attribute)
    if not attribute or attribute.domain == "EDGE" or not len(mesh.polygons):
        return None
    positions, vertices = read_attribute(mesh, "position"), read_attribute(mesh, ".corner_vert")
    colors = shown_colors(read_attribute(mesh, shown.attribute), shown).astype(np.float32)
    triangles = triangle_corners(mesh)
    if without_hidden:
        hidden = on_corners(mesh, read_flags(mesh, ".hide_poly", len(mesh.polygons)))
        triangles = triangles[~hidden[triangles[:, 0]]]

    if attribute.domain == "POINT" and mesh.normals_domain == "POINT":
        colors *= _light(get_array(mesh.vertex_normals, "vector", np.float32, 3), to_world)
        return Tinted(positions, colors, vertices[triangles])
    if attribute.domain == "POINT":
        colors = colors.take(vertices, axis=0)
    elif attribute.domain == "FACE":
        colors = on_corners(mesh, colors)
    colors *= _light(get_array(mesh.corner_normals, "vector", np.float32, 3), to_world)
    return Tinted(positions.take(vertices, axis=0), colors, triangles.astype(np.int32))


def _light(normals: Array, to_world: Array) -> Array:
    """(n, 1) the brightness for each normal."""
    key, fill = unit_rows(np.stack([_KEY_LIGHT, _FILL_LIGHT]) @ to_world).astype(np.float32)
    brightness = _AMBIENT + _KEY * np.abs(row_products(normals, key[None]))
    brightness += _FILL * np.abs(row_products(normals, fill[None]))
    return np.minimum(brightness, 1)[:, None]
