"""Drawing clouds over the 3D views, in their colours and lit by their normals. Nothing is added to the scene."""

from contextlib import ExitStack
from functools import cache
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..bridge import points
from ..bridge.discs import Discs, read_discs

# Push constants hold only two matrices. `sizes` is the object's scale, and the least radius as a share of the view.
_VIEW = "struct CloudView { mat4 to_view; mat4 normal_to_view; mat4 projection; vec4 sizes; };"
_VERTEX = """
void main() {
  vec3 center = (cloud.to_view * vec4(disc.xyz, 1.0)).xyz;
  bool in_perspective = cloud.projection[3][3] == 0.0;
  vec3 to_eye = in_perspective ? -normalize(center) : vec3(0.0, 0.0, 1.0);
  float least = cloud.sizes.y * (in_perspective ? -center.z : 1.0) / cloud.projection[1][1];
  float radius = max(disc.w * cloud.sizes.x, least);

  vec3 facing = (cloud.normal_to_view * vec4(direction, 0.0)).xyz;
  vec3 offset = vec3(corner.xy, 0.0);
  spot = corner.xy;
  tint = paint;
  rim = 0.6; /* Without normals, darker rims tell the discs apart. */
  if (dot(facing, facing) > 0.0) {
    facing = normalize(facing);
    rim = 0.0;
    float light = 0.15 + 0.85 * max(dot(facing, normalize(to_eye + vec3(-0.3, 0.4, 0.0))), 0.0);
    if (corner.z > 0.0) {
      offset = corner.x * normalize(cross(facing, to_eye) + vec3(1e-6, 0.0, 0.0)) + corner.y * facing;
      spot = vec2(0.0, 0.0);
      tint = mix(paint, vec3(0.1, 0.7, 1.0), min(corner.y, 1.0));
      light = 1.0;
    }
    tint *= mix(0.03, light, smoothstep(-0.25, 0.0, dot(facing, to_eye)));
  }
  else if (corner.z > 0.0) {
    offset = vec3(0.0, 0.0, 0.0);
  }

  /* Only the depth moves toward the eye, far enough to hide Blender's own dots. */
  vec4 place = vec4(center + radius * offset, 1.0);
  float lift = in_perspective ? min(2.0 * radius, -0.5 * center.z) : 2.0 * radius;
  vec4 lifted = cloud.projection * (place + vec4(0.0, 0.0, lift, 0.0));
  vec4 clip = cloud.projection * place;
  gl_Position = vec4(clip.xy, lifted.z / lifted.w * clip.w, clip.w);
}
"""
_FRAGMENT = """
void main() {
  if (dot(spot, spot) > 1.0) {
    discard;
  }
  pixel = vec4(tint * (1.0 - rim * dot(spot, spot)), 1.0);
}
"""
_DISC = [(-1.74, -1, 0), (1.74, -1, 0), (0, 2, 0)]
"""The triangle round a unit circle that faces the eye."""
_NEEDLE = [(-0.25, 0, 1), (0.25, 0, 1), (0, 4, 1)]
"""Across and along the normal."""

_batches: dict[int, tuple[tuple[Any, ...], Any]] = {}
"""By the `session_uid` of a mesh, or of an object with modifiers: the choices that a batch was made for, and it."""
_undo = ExitStack()


@cache
def _shader() -> Any:
    types: Any = gpu.types
    info, between = types.GPUShaderCreateInfo(), types.GPUStageInterfaceInfo("eigenmesh_cloud")
    between.smooth("VEC2", "spot")
    between.smooth("VEC3", "tint")
    between.smooth("FLOAT", "rim")
    info.typedef_source(_VIEW)
    info.uniform_buf(0, "CloudView", "cloud")
    info.vertex_in(0, "VEC4", "disc")
    for slot, name in enumerate(("direction", "paint", "corner"), 1):
        info.vertex_in(slot, "VEC3", name)
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "pixel")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


def _make_batch(discs: Discs, needles: bool) -> Any:
    corners = np.array(_DISC + _NEEDLE * needles, np.float32)
    columns = {"disc": np.column_stack([discs.centers, discs.radii]), "direction": discs.normals, "paint": discs.colors}
    content: Any = {name: values.astype(np.float32).repeat(len(corners), axis=0) for name, values in columns.items()}
    return batch_for_shader(_shader(), "TRIS", content | {"corner": np.tile(corners, (len(discs.radii), 1))})


def _batch_of(obj: Any, depsgraph: Any) -> Any:
    """For the points as Blender shows them, after shape keys and modifiers. None if those leave no cloud."""
    key = (obj if obj.modifiers else obj.data).session_uid
    normal, color, size = points.normal_name(obj), points.color_name(obj), points.size_of(obj)
    choices = normal, color, size, points.style_of(obj)
    if key not in _batches or _batches[key][0] != choices:
        shown, batch = obj.evaluated_get(depsgraph), None
        if points.is_cloud(shown) and shown.data.attributes.domain_size("POINT"):
            discs = read_discs(shown.data, normal, color, size)
            batch = _make_batch(discs, points.style_of(obj) == "needles") if len(discs.radii) else None
        _batches[key] = choices, batch
    return _batches[key][1]


def _draw_batch(batch: Any, to_view: Any, projection: Any, least_radius: float) -> None:
    scale = to_view.median_scale
    matrices = to_view, to_view.to_3x3().inverted_safe().transposed().to_4x4() * scale, projection
    values = np.vstack([*(np.array(matrix).T for matrix in matrices), [scale, least_radius, 0, 0]])
    block = gpu.types.GPUUniformBuf(values.astype(np.float32).tobytes())  # type: ignore[arg-type]
    _shader().bind()
    _shader().uniform_block("cloud", block)
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    batch.draw(_shader())
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


def _draw() -> None:
    context: Any = bpy.context
    space, view, preferences = context.space_data, context.region_data, context.preferences
    if not space.overlay.show_overlays:
        return
    dot_radius = (0.75 * preferences.themes[0].view_3d.vertex_size + 0.75) * preferences.system.pixel_size
    for obj in context.view_layer.objects:
        if points.style_of(obj) == "off" or obj.display_type == "BOUNDS" or not obj.visible_get(viewport=space):
            continue
        editing = obj.mode == "EDIT" or getattr(obj.data, "is_editmode", False)
        if not editing and (batch := _batch_of(obj, context.view_layer.depsgraph)):
            to_view = view.view_matrix @ obj.matrix_world
            _draw_batch(batch, to_view, view.window_matrix, 2 * dot_radius / context.region.height)


@bpy.app.handlers.persistent
def _forget_changed(scene: Any, depsgraph: Any) -> None:
    if _batches and depsgraph.mode == "VIEWPORT":
        changed = [update.id.original for update in depsgraph.updates if update.is_updated_geometry]
        changed += [block.data for block in changed if isinstance(block, bpy.types.Object) and block.data]
        shown = [obj for obj in scene.objects if points.style_of(obj) != "off"]
        wanted = {block.session_uid for obj in shown for block in (obj, obj.data)}
        for key in _batches.keys() - (wanted - {block.session_uid for block in changed}):
            del _batches[key]


@bpy.app.handlers.persistent
def _forget_all(*_: Any) -> None:
    _batches.clear()


def register() -> None:
    handlers, space = bpy.app.handlers, bpy.types.SpaceView3D
    _undo.callback(_shader.cache_clear)
    _undo.callback(_forget_all)
    _undo.callback(space.draw_handler_remove, space.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"), "WINDOW")
    for handler, events in (
        (_forget_changed, ("depsgraph_update_post", "frame_change_post")),
        (_forget_all, ("undo_post", "redo_post", "load_post")),
    ):
        for event in events:
            getattr(handlers, event).append(handler)
            _undo.callback(getattr(handlers, event).remove, handler)


def unregister() -> None:
    _undo.close()
