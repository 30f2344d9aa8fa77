"""Drawing clouds over the 3D views, in their colours and lit by their normals. Nothing is added to the scene."""

from functools import cache

import gpu
import numpy as np
from bpy.types import Context, Depsgraph, Object
from gpu.types import GPUBatch, GPUShader
from gpu_extras.batch import batch_for_shader

from ..bridge import display, points
from ..bridge.blender import geometry_of
from ..bridge.discs import read_discs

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
_DOT_RADIUS = 0.75
"""In pixels, for each unit of the theme's vertex size."""


@cache
def _shader() -> GPUShader:
    info = gpu.types.GPUShaderCreateInfo()
    between = gpu.types.GPUStageInterfaceInfo("eigenmesh_cloud")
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


def make_batch(obj: Object, depsgraph: Depsgraph) -> GPUBatch | None:
    """For the points as Blender shows them, after shape keys and modifiers. None if those leave no cloud."""
    seen = obj.evaluated_get(depsgraph)
    if not points.is_cloud(seen) or not geometry_of(seen).attributes.domain_size("POINT"):
        return None
    color = display.shown_on(obj) or points.color_name(obj)
    discs = read_discs(geometry_of(seen), points.normal_name(obj), color, points.size_of(obj))
    if not len(discs.radii):
        return None
    corners = np.array(_DISC + _NEEDLE if points.style_of(obj) == "needles" else _DISC, np.float32)
    columns = {"disc": np.column_stack([discs.centers, discs.radii]), "direction": discs.normals, "paint": discs.colors}
    content = {name: values.astype(np.float32).repeat(len(corners), axis=0) for name, values in columns.items()}
    content["corner"] = np.tile(corners, (len(discs.radii), 1))
    return batch_for_shader(_shader(), "TRIS", content)  # type: ignore[arg-type]


def draw(context: Context, obj: Object, batch: GPUBatch) -> None:
    view, region, preferences = context.region_data, context.region, context.preferences
    assert view and region and preferences
    # A disc is never smaller than the dot that Blender draws for a loose vertex.
    dot_radius = _DOT_RADIUS * (preferences.themes[0].view_3d.vertex_size + 1) * preferences.system.pixel_size
    to_view = view.view_matrix @ obj.matrix_world
    scale = to_view.median_scale
    normal_to_view = to_view.to_3x3().inverted_safe().transposed().to_4x4() * scale
    columns = [np.array(matrix).T for matrix in (to_view, normal_to_view, view.window_matrix)]
    values = np.vstack([*columns, [scale, 2 * dot_radius / region.height, 0, 0]])
    block = gpu.types.GPUUniformBuf(values.astype(np.float32).tobytes())  # type: ignore[arg-type]
    _shader().bind()
    _shader().uniform_block("cloud", block)
    gpu.state.depth_mask_set(True)
    batch.draw(_shader())
    gpu.state.depth_mask_set(False)


def forget_shader() -> None:
    _shader.cache_clear()
