"""Drawing a result over a mesh in the 3D views, with one of Blender's built-in shaders."""

import gpu
import numpy as np
from bpy.types import Context, Depsgraph, Object
from gpu.types import GPUBatch
from gpu_extras.batch import batch_for_shader

from ..bridge import display
from ..bridge.surfaces import read_tinted

_SHADER = "SMOOTH_COLOR"
_OPACITY_WHILE_EDITING = 0.7
"""The selection, the wires and the sculpt mask show through."""
_LIFT = 1e-3
"""How far the colours are drawn in front of the surface, as a share of its distance."""


def make_batch(obj: Object, depsgraph: Depsgraph) -> GPUBatch | None:
    """For the mesh as Blender shows it, after shape keys and modifiers."""
    shown, seen = display.shown_on(obj), obj.evaluated_get(depsgraph)
    is_edited = obj.mode != "OBJECT"
    mesh = seen.to_mesh()
    tinted = shown and mesh and read_tinted(mesh, shown, np.array(obj.matrix_world.to_3x3()), is_edited)
    seen.to_mesh_clear()
    if not tinted or not len(tinted.triangles):
        return None
    colors = np.full((len(tinted.colors), 4), _OPACITY_WHILE_EDITING if is_edited else 1, np.float32)
    colors[:, :3] = tinted.colors
    content = {"pos": tinted.positions, "color": colors}
    return batch_for_shader(gpu.shader.from_builtin(_SHADER), "TRIS", content, indices=tinted.triangles)  # type: ignore[arg-type]


def draw(context: Context, obj: Object, batch: GPUBatch) -> None:
    view = context.region_data
    assert view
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
        batch.draw(gpu.shader.from_builtin(_SHADER))
        gpu.state.depth_mask_set(False)
        gpu.state.blend_set("NONE")
