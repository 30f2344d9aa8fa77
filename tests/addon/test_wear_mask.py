import bpy
import numpy as np
import pytest
import scenes

from eigenmesh import core as em
from eigenmesh.addon.bridge.attributes import read_attribute, write_attribute
from eigenmesh.addon.bridge.groups import read_group
from eigenmesh.addon.bridge.images import read_pixels
from eigenmesh.addon.bridge.layers import MASK
from eigenmesh.addon.bridge.meshes import on_corners, read_shape
from eigenmesh.core.geometry import samples

ops = bpy.ops.eigenmesh
pytestmark = pytest.mark.usefixtures("blender")


def seen_colors(obj, name="wear_mask"):
    """The corners' colours with the modifiers, and each one's face area."""
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return read_attribute(mesh, name), on_corners(mesh, np.array([face.area for face in mesh.polygons]))


def add_step():
    """A fine sheet with a ridge along x = 0, and a valley one lower."""
    profile = [(x, 0) for x in np.linspace(-1, 0, 21)] + [(0, -z) for z in np.linspace(0.05, 1, 20)]
    profile += [(x, -1) for x in np.linspace(0.05, 1, 20)]
    vertices = [(x, y, z) for y in np.linspace(0, 1, 21) for x, z in profile]
    faces = [(k, k + 1, k + 62, k + 61) for k in range(61 * 20) if k % 61 < 60]
    obj, points = scenes.add_mesh(vertices, faces), np.array(vertices)
    return obj, *(np.hypot(points[:, 0], points[:, 2] - z) for z in (0, -1))


@pytest.mark.parametrize("segments", [1, 3])
def test_a_cube_with_a_live_bevel_gets_bright_edges_and_dark_faces(segments):
    bpy.ops.mesh.primitive_cube_add()
    obj = bpy.context.object
    obj.modifiers.new("Bevel", "BEVEL").segments = segments
    for _ in range(2):
        ops.wear_mask()
    colors, areas = seen_colors(obj)
    assert colors[areas > 1, 0].max() < 0.15 and colors[areas < 1, 0].min() > 0.5
    assert len(obj.modifiers) == len(bpy.data.objects) == 2 and len(obj.data.vertices) == 8
    ops.remove_results()
    assert len(obj.modifiers) == len(bpy.data.objects) == len(bpy.data.meshes) == 1
    assert not bpy.data.node_groups and not obj.data.color_attributes


@pytest.mark.parametrize("triangulated", [False, True])
def test_an_ngon_has_no_streaks(triangulated):
    bpy.ops.mesh.primitive_cylinder_add(vertices=48)
    obj = bpy.context.object
    obj.modifiers.new("Bevel", "BEVEL")
    if triangulated:
        obj.modifiers.new("Triangles", "TRIANGULATE")
    bpy.ops.object.convert(target="MESH")
    ops.wear_mask()
    on_cap = on_corners(obj.data, np.array([face.normal.z > 0.999 for face in obj.data.polygons]))
    cap = scenes.attribute(obj, "wear_mask")[on_cap, 0]
    assert np.ptp(cap) < 1e-6 and cap.max() < 0.15


def test_a_baked_image_has_bright_edges_on_a_plain_cube():
    bpy.ops.mesh.primitive_cube_add()
    ops.wear_mask()
    assert "set Store As to Image" in scenes.last_line()
    for _ in range(2):
        ops.wear_mask(store_as="image", resolution=128, size=0.2)
    (image,) = bpy.data.images
    across_a_face = read_pixels(image)["pixels"][48, 48:80, 0]
    assert across_a_face[[0, -1]].min() > 240 and across_a_face[4:-4].max() == 0
    assert image.colorspace_settings.is_data and image.packed_file


@pytest.mark.parametrize("mask", ["edges", "cavities"])
def test_a_group_and_the_sculpt_mask_hold_ridges_or_valleys(mask):
    obj, from_ridge, from_valley = add_step()
    write_attribute(obj.data, MASK, np.full(len(from_ridge), 0.25))
    for output in ("vertex_group", "sculpt_mask"):
        ops.wear_mask(mask=mask, store_as=output, size=0.2)
    distances = from_ridge if mask == "edges" else from_valley
    for values in (read_group(obj, obj.vertex_groups[0].name), scenes.attribute(obj, MASK)):
        assert values[distances == 0].min() > 0.7 and values[distances > 0.26].max() == 0
    ops.remove_results()
    assert (scenes.attribute(obj, MASK) == 0.25).all() and not obj.vertex_groups


def test_two_masks_share_an_attribute_and_the_users_other_channels_stay():
    obj, from_ridge, from_valley = add_step()
    write_attribute(obj.data, "Paint", np.full((len(from_ridge), 4), 0.25))
    ops.wear_mask(channel="red", size=0.2)
    ops.wear_mask(mask="cavities", channel="green", size=0.2)
    colors, vertices = scenes.attribute(obj, "wear_mask"), scenes.attribute(obj, ".corner_vert")
    assert colors[from_ridge[vertices] == 0, 0].min() > 0.7 and colors[from_valley[vertices] == 0, 1].min() > 0.7
    assert obj.data.color_attributes.active_color_name == obj.data.color_attributes.default_color_name == "Paint"
    ops.wear_mask(channel="alpha", attribute="Paint", size=0.2)
    paint = scenes.attribute(obj, "Paint")
    assert (paint[:, :3] == 0.25).all() and np.ptp(paint[:, 3]) > 0.9


def test_the_cage_of_a_subdivided_mirrored_mesh_gets_the_mask_of_its_surface():
    obj, from_ridge, _ = add_step()
    obj.modifiers.new("Mirror", "MIRROR").use_axis = (False, True, False)
    obj.modifiers.new("Finer", "SUBSURF")
    ops.wear_mask(size=0.2)
    values = scenes.attribute(obj, "edge_wear")
    assert values[from_ridge == 0].min() > 0.7 and values[from_ridge > 0.35].max() < 1e-3 and len(obj.modifiers) == 2


@pytest.mark.parametrize("count", [2000, 8000])
def test_a_ball_turns_by_its_curvature_times_the_size_at_any_density(count):
    wear = em.compute_wear(em.Surface(*samples.sphere(count)), size=0.3, full_angle=np.degrees(2 * 0.3 * 2 * 0.98))
    assert wear.vertices.mean(axis=0) == pytest.approx([0.5, 0], abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"store_as": "image"}, "no UV map"),
        ({"attribute": "Gone"}, "no colour attribute"),
        ({"size": 1e-8}, "too small"),
    ],
)
def test_what_cannot_be_done_is_named_and_leaves_nothing(options, cause):
    obj = add_step()[0]
    with pytest.raises(RuntimeError, match=cause):
        ops.wear_mask(**options)
    assert not obj.data.keys() and len(bpy.data.meshes) == 1


def test_a_coarse_curved_mesh_shows_none_of_its_triangles():
    bpy.ops.mesh.primitive_torus_add(major_segments=14, minor_segments=8, minor_radius=0.4)
    shape = read_shape(bpy.context.object)
    vertices = shape["vertices"] + np.random.default_rng(0).normal(0, 0.005, shape["vertices"].shape)
    wear = em.compute_wear(em.Surface(vertices, shape["faces"]))
    steps = np.abs(wear.corners - wear.vertices[shape["faces"]])
    assert np.ptp(wear.vertices[:, 0]) > 0.05 and steps.max() < 0.01
