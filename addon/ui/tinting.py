"""Drawing a result over a mesh in the 3D views, with Blender's built-in shaders."""

from typing import NamedTuple

import bpy
import gpu
import numpy as np
from bpy.types import Context, Depsgraph, Mesh, Object
from gpu.types import GPUBatch
from gpu_extras.batch import batch_for_shader

from ...core.arrays import Array
from ..bridge import display
from ..bridge.attributes import read_attribute
from ..bridge.meshes import triangle_corners
from ..bridge.tinted import read_tinted

_COLORED, _TEXTURED = "SMOOTH_COLOR", "IMAGE"
_OPACITY_WHILE_EDITING = 0.7
"""The selection, the wires and the sculpt mask show through."""
_LIFT = 1e-3
"""How far the colours are drawn in front of the surface, as a share of its distance."""


class Drawable(NamedTuple):
    batch: GPUBatch
    image: str
    """If one is named, the batch has UVs in place of colours."""


def make_batch(obj: Object, depsgraph: Depsgraph) -> Drawable | None:
    """For the mesh as Blender shows it, after shape keys and modifiers."""
    shown, seen = display.shown_on(obj), obj.evaluated_get(depsgraph)
    try:
        mesh = seen.to_mesh()
        if not shown or not mesh or not len(mesh.polygons):
            return None
        if shown.image in bpy.data.images and mesh.uv_layers.active and obj.mode == "OBJECT":
            return Drawable(_textured_batch(mesh, mesh.uv_layers.active.name), shown.image)
        batch = _colored_batch(obj, mesh, shown)
        return Drawable(batch, "") if batch else None
    finally:
        seen.to_mesh_clear()


def _colored_batch(obj: Object, mesh: Mesh, shown: display.Shown) -> GPUBatch | None:
    is_edited = obj.mode != "OBJECT"
    tinted = read_tinted(mesh, shown, np.array(obj.matrix_world.to_3x3()), without_hidden=is_edited)
    if not tinted or not len(tinted.triangles):
        return None
    colors = np.full((len(tinted.colors), 4), _OPACITY_WHILE_EDITING if is_edited else 1, np.float32)
    colors[:, :3] = tinted.colors
    return _batch(_COLORED, {"pos": tinted.positions, "color": colors}, tinted.triangles)


def _textured_batch(mesh: Mesh, uv_map: str) -> GPUBatch:
    positions = read_attribute(mesh, "position")[read_attribute(mesh, ".corner_vert")]
    content = {"pos": positions, "texCoord": read_attribute(mesh, uv_map)}
    return _batch(_TEXTURED, content, triangle_corners(mesh).astype(np.int32))


def _batch(shader: str, content: dict[str, Array], triangles: Array) -> GPUBatch:
    return batch_for_shader(gpu.shader.from_builtin(shader), "TRIS", content, indices=triangles)  # type: ignore[arg-type]


def draw(context: Context, obj: Object, drawable: Drawable) -> None:
    view = context.region_data
    assert view
    shader = gpu.shader.from_builtin(_TEXTURED if drawable.image else _COLORED)
    if drawable.image:
        if drawable.image not in bpy.data.images:
            return
        shader.bind()
        shader.uniform_sampler("image", gpu.texture.from_image(bpy.data.images[drawable.image]))
    # Only the depth changes, as if each point were a little nearer.
    projection = view.window_matrix.copy()
    if view.is_perspective:
        projection[2][3] *= 1 + _LIFT
    else:
        projection[2][3] += projection[2][2] * _LIFT * view.view_distance
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():  # type: ignore[attr-defined]
        gpu.matrix.load_projection_matrix(projection)
        gpu.matrix.multiply_matrix(obj.matrix_world)
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_mask_set(True)
        drawable.batch.draw(shader)
        gpu.state.depth_mask_set(False)
        gpu.state.blend_set("NONE")
