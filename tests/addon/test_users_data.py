"""What the user made is the user's: reruns, Remove Results, and files of the first release."""

import bpy
import dirt
import numpy as np
import pytest
import scenes
from bumpy import noisy_sphere, roughness

from eigenmesh.addon.bridge import layers, ownership, records
from eigenmesh.addon.bridge.attributes import ATTRIBUTES, store, write_attribute
from eigenmesh.addon.bridge.groups import read_group, read_memberships
from eigenmesh.addon.bridge.images import read_pixels
from eigenmesh.addon.bridge.meshes import key_positions
from eigenmesh.addon.bridge.modifier import write_input
from eigenmesh.addon.bridge.shading import set_corner_normals
from eigenmesh.core.geometry import samples

ops = bpy.ops.eigenmesh
OUTPUTS = dict.fromkeys(("face_sets", "vertex_groups", "materials", "seams"), True)
pytestmark = pytest.mark.usefixtures("blender")


def add_asset():
    """A shape with one of everything that a user makes."""
    obj = scenes.add_mesh(*dirt.lobed())
    mesh = obj.data
    halves = np.arange(len(mesh.polygons)) % 2
    for name in ("Skin", "Cloth"):
        mesh.materials.append(bpy.data.materials.new(name))
    write_attribute(mesh, "material_index", halves, "FACE")
    write_attribute(mesh, layers.FACE_SETS, halves + 4, "FACE")
    write_attribute(mesh, "Paint", np.full((len(mesh.vertices), 4), 0.25))
    write_attribute(mesh, "mean_curvature", np.ones(len(mesh.vertices)))
    obj.vertex_groups.new(name="Bone").add([0, 1], 0.5, "REPLACE")
    mesh.edges[3].use_seam = True
    obj["shape_descriptor"] = "mine"
    return obj


def everything(obj):
    mesh = obj.data
    names = [name for name in mesh.attributes.keys() if not name.startswith((".select", ".uv_select"))]  # noqa: SIM118
    return {
        "attributes": {name: scenes.attribute(obj, name).tolist() for name in names},
        "colours": (mesh.color_attributes.active_color_name, mesh.color_attributes.default_color_name),
        "groups": (obj.vertex_groups.keys(), [column.tolist() for column in read_memberships(obj)]),
        "materials": ([material and material.name for material in mesh.materials], bpy.data.materials.keys()),
        "keys": mesh.shape_keys and mesh.shape_keys.key_blocks.keys(),
        "properties": (dict(obj.items()), list(mesh.keys())),
    }


@pytest.mark.parametrize("add", [add_asset, lambda: scenes.add_mesh(*dirt.lobed())], ids=["asset", "bare"])
def test_remove_results_gives_back_the_object_as_it_was(add):
    obj = add()
    before = everything(obj)
    for parts in (3, 2):
        ops.segment(parts=parts, **OUTPUTS)
    ops.smooth(shape_key=True, method="laplacian")
    ops.spectral_filter(shape_key=True)
    ops.describe()
    ops.normals(method="pca")
    ops.curvature()
    assert everything(obj) != before
    ops.remove_results()
    assert everything(obj) == before


def test_remove_results_leaves_what_was_edited_or_built_on():
    obj = add_asset()
    ops.segment(parts=3, **OUTPUTS)
    ops.curvature()
    ops.store_colors()
    ops.smooth(shape_key=True, method="laplacian")
    obj.shape_key_add(name="Smile").relative_key = obj.data.shape_keys.key_blocks["Smoothed"]
    obj.data.attributes["gaussian_curvature"].data[0].value = 9
    obj.data.attributes["mean_curvature.001_color"].data[0].color = (1, 0, 0, 1)
    obj.vertex_groups["part_0"].add([0], 0.37, "REPLACE")
    obj.modifiers.new("Mask", "MASK").vertex_group = "part_1"
    bpy.data.materials["Part 2"].node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    ops.remove_results()
    assert obj.vertex_groups.keys() == ["Bone", "part_0", "part_1"]
    assert obj.data.materials.keys() == ["Skin", "Cloth", "Part 2"]
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "Smoothed", "Smile"]
    assert {"gaussian_curvature", "mean_curvature.001_color"} <= set(obj.data.attributes.keys())
    assert not {"max_curvature", "part", "eigenmesh_color"} & set(obj.data.attributes.keys())


def test_remove_results_leaves_what_materials_hair_nodes_and_animation_read():
    obj = add_asset()
    ops.curvature()
    ops.wear_mask()
    ops.segment(parts=3, vertex_groups=True)
    ops.smooth(shape_key=True, method="laplacian")
    obj.active_shape_key.keyframe_insert("value")
    material, inner = obj.data.materials[0], bpy.data.node_groups.new("Inner", "ShaderNodeTree")
    material.use_nodes = True
    material.node_tree.nodes.new("ShaderNodeVertexColor").layer_name = "wear_mask"
    material.node_tree.nodes.new("ShaderNodeGroup").node_tree = inner
    inner.nodes.new("ShaderNodeAttribute").attribute_name = "max_curvature"
    obj.modifiers.new("Hair", "PARTICLE_SYSTEM").particle_system.vertex_group_density = "part_0"
    obj.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "part_1"
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    tree.nodes.new("GeometryNodeInputNamedAttribute").inputs["Name"].default_value = "min_curvature"
    tree.interface.new_socket("Field", socket_type="NodeSocketString")
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    write_input(obj.modifiers["Scatter"], "Field", "edge_wear")
    ops.remove_results()
    assert {"wear_mask", "max_curvature", "min_curvature", "edge_wear"} <= set(obj.data.attributes.keys())
    assert not {"gaussian_curvature", "part", "eigenmesh_color"} & set(obj.data.attributes.keys())
    assert obj.vertex_groups.keys() == ["Bone", "part_0", "part_1"]
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "Smoothed"]


def test_results_stay_ours_when_we_fill_holes_or_delete_points():
    vertices, faces = noisy_sphere(500)
    obj = scenes.add_mesh(vertices, faces[(vertices[faces, 2] < 0.9).all(axis=1)])
    ops.segment(parts=2, vertex_groups=True)
    ops.wear_mask()
    assert obj.data.color_attributes.keys() == ["eigenmesh_color", "wear_mask"]
    ops.smooth(shape_key=True)
    ops.fill_holes()
    assert "filled 1 hole" in scenes.last_line()
    ops.remove_results()
    assert not obj.vertex_groups and not obj.data.shape_keys and not obj.data.color_attributes
    cloud = scenes.add_mesh(vertices)
    ops.segment(parts=2, vertex_groups=True)
    ops.thin(spacing=0.3)
    ops.remove_results()
    assert len(cloud.data.vertices) < len(vertices) and not cloud.vertex_groups


def test_a_files_own_normals_outlive_smoothing_and_remove_results(tmp_path):
    points = noisy_sphere(600)[0]
    np.savetxt(tmp_path / "a.xyz", np.hstack([points, points]), header="x y z nx ny nz", comments="")
    ops.import_points(filepath=str(tmp_path / "a.xyz"))
    ops.smooth()
    ops.remove_results()
    assert "normal" in bpy.context.object.data.attributes
    fresh = scenes.add_mesh(points)
    ops.normals(method="pca")
    ops.remove_results()
    assert not {"normal", "custom_normal"} & set(fresh.data.attributes.keys())


def test_what_was_painted_on_the_parts_survives_a_rerun():
    obj = add_asset()
    ops.segment(parts=3, **OUTPUTS)
    obj.vertex_groups["part_0"].add([0], 0.37, "REPLACE")
    painted = read_group(obj, "part_0")
    obj.data.attributes[layers.FACE_SETS].data[5].value = 77
    obj.data.polygons[6].material_index = 1
    ops.segment(parts=2, **OUTPUTS)
    assert np.array_equal(read_group(obj, "part_0"), painted)
    assert obj.vertex_groups.keys() == ["Bone", "part_0", "part_1", "part_0.001"]
    assert obj.vertex_groups.active.name == "Bone"
    sets, slots = scenes.attribute(obj, layers.FACE_SETS), scenes.attribute(obj, "material_index")
    assert sets[5] == 77 and len(set(sets)) == 3
    assert slots[6] == 1 and obj.data.materials.keys() == ["Skin", "Cloth", "Part 0", "Part 1"]
    assert "Kept the face sets" in scenes.last_line()


def test_a_painted_label_image_survives_a_rerun_and_remove_results():
    image = bpy.data.images.new("Photo", 24, 16)
    image.pixels.foreach_set(np.tile(np.repeat([0.1, 1], 48), 16).astype("f4"))
    ops.segment_image(image="Photo", parts=2)
    bpy.data.images["Photo labels"].pixels[0:4] = (1, 0, 1, 1)
    ops.segment_image(image="Photo", parts=2)
    assert bpy.data.images.keys() == ["Photo", "Photo labels", "Photo labels.001", "Photo overlay"]
    ops.remove_results(everywhere=True)
    assert bpy.data.images.keys() == ["Photo", "Photo labels"]
    assert read_pixels(bpy.data.images["Photo labels"])["pixels"][-1, 0].tolist() == [255, 0, 255, 255]


def test_a_result_that_undo_in_edit_mode_brought_back_is_still_ours():
    obj = scenes.add_suzanne()
    store(obj, "field", np.zeros(507))
    for value in (1.0, 2.0, 3.0):
        assert store(obj, "field", np.full(507, value)) == "field"
        write_attribute(obj.data, "field", np.zeros(507))


def test_a_record_of_a_later_format_is_neither_misread_nor_overwritten():
    obj = scenes.add_suzanne()
    obj.data["eigenmesh"] = {"format": records.FORMAT + 1}
    assert not ops.curvature.poll()
    with pytest.raises(RuntimeError, match="Select a mesh"):
        ops.remove_results()


def save_as_the_first_release_did(path):
    """After Segment with groups, Curvature and Smooth into a key. It marked attributes only, and took the colours."""
    obj = add_asset()
    mesh, count = obj.data, len(obj.data.vertices)
    labels = (np.array([face.center.x for face in mesh.polygons]) > 0).astype(np.int32)
    fields = {
        "part": (labels, "INT", "FACE"),
        "max_curvature": (np.linspace(-2, 2, count, dtype="f4"), "FLOAT", "POINT"),
        "eigenmesh_color": (np.full((count, 4), 0.5, "f4"), "FLOAT_COLOR", "POINT"),
    }
    marks = {}
    for name, (values, kind, domain) in fields.items():
        write_attribute(mesh, name, values, domain, kind)
        total = values.view("u4").sum(dtype="u8")
        marks[name] = {"type": f"{kind} {domain}", "count": len(values), "sum": f"{total:x}"}
    for part in (0, 1):
        members = {vertex for face in mesh.polygons if labels[face.index] == part for vertex in face.vertices}
        obj.vertex_groups.new(name=f"part_{part}").add(list(members), 1.0, "REPLACE")
    obj.shape_key_add(name="Basis")
    obj.shape_key_add(name="Smoothed").value = 1
    mesh.color_attributes.active_color_name = "eigenmesh_color"
    mesh["eigenmesh"] = {
        "format": 1,
        "attribute names": {name: name for name in fields},
        "attribute marks": marks,
        "group names": {"part_0": "part_0", "part_1": "part_1"},
        "shape key names": {"Smoothed": "Smoothed"},
        "colorable": {"part": False, "max_curvature": True},
        "shown": {"attribute": "max_curvature", "range": [-2.0, 2.0]},
        "curvature": {"settings": {"radius": 0.0, "show": "max"}},
    }
    obj.vertex_groups["part_0"].add([0], 0.37, "REPLACE")
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def test_a_file_of_the_first_release_opens_whole(tmp_path):
    save_as_the_first_release_did(tmp_path / "old.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    obj = bpy.context.object
    assert list(ownership.untouched(obj, ATTRIBUTES)) == ["part", "max_curvature", "eigenmesh_color"]
    ops.show(attribute="part")
    ops.hide_colors()
    assert obj.data.color_attributes.active_color_name == "Paint"
    ops.segment(parts=2, vertex_groups=True)
    assert obj.vertex_groups.keys() == ["Bone", "part_0", "part_1", "part_0.001"]
    assert "part.001" not in obj.data.attributes
    assert obj.data["eigenmesh"]["curvature"]["settings"]["show"] == "max"
    ops.remove_results()
    assert obj.vertex_groups.keys() == ["Bone", "part_0"]
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "Smoothed"], "it may have been sculpted since"


@pytest.mark.parametrize("back_to_basis", [False, True])
def test_moves_into_shape_keys_add_up_to_the_same_moves_in_place(back_to_basis):
    shapes = []
    for shape_key in (False, True):
        obj = scenes.add_mesh(*noisy_sphere(500))
        for tool, size in ((ops.smooth, {"size": 0.2}), (ops.denoise, {"noise": 0.01}), (ops.smooth, {"size": 0.5})):
            tool(shape_key=shape_key, **size)
            if back_to_basis:
                obj.active_shape_key_index = 0
        shapes.append(scenes.seen(obj))
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "Smoothed", "Denoised", "Smoothed.001"]
    np.testing.assert_allclose(*shapes, atol=1e-6)


def test_a_move_of_the_basis_does_not_bring_back_the_noise_that_a_key_of_ours_took():
    shapes = []
    for shape_key in (False, True):
        obj = scenes.add_mesh(*noisy_sphere(500))
        ops.smooth(shape_key=shape_key, size=0.2)
        obj.active_shape_key_index = 0
        ops.smooth(size=0.3)
        shapes.append(scenes.seen(obj))
    np.testing.assert_allclose(*shapes, atol=1e-5)


def test_a_shape_key_of_ours_that_was_sculpted_is_built_on_and_not_replaced():
    obj = scenes.add_mesh(*noisy_sphere(500))
    ops.smooth(shape_key=True)
    key = obj.active_shape_key
    key.data[0].co.x += 0.1
    sculpted = key_positions(key)
    ops.smooth(shape_key=True)
    assert np.array_equal(key_positions(key), sculpted) and obj.active_shape_key.relative_key == key


@pytest.mark.parametrize("hiding", [{"value": 0}, {"value": 1, "mute": True}, {"value": 1, "vertex_group": "Empty"}])
def test_a_shape_key_that_cannot_be_seen_keeps_its_offsets_and_what_is_seen_is_smoothed(hiding):
    obj = scenes.add_mesh(*noisy_sphere(500))
    basis, smile = obj.shape_key_add(name="Basis"), obj.shape_key_add(name="Smile")
    smile.data[0].co.x += 0.3
    obj.vertex_groups.new(name="Empty")
    for name, value in hiding.items():
        setattr(smile, name, value)
    obj.active_shape_key_index = 1
    before, offsets = key_positions(basis), key_positions(smile) - key_positions(basis)
    ops.smooth()
    assert roughness(scenes.seen(obj)) < 0.5 * roughness(before)
    assert key_positions(smile) - key_positions(basis) == pytest.approx(offsets, abs=1e-6)


def test_the_dimensions_follow_a_move():
    obj = scenes.add_suzanne()
    bpy.context.view_layer.update()
    before = obj.dimensions.x
    ops.smooth(method="laplacian")
    bpy.context.view_layer.update()
    assert obj.dimensions.x == pytest.approx(np.ptp(scenes.positions(obj)[:, 0])) != before


@pytest.mark.parametrize("shape", ["cloud", "mesh", "flat"])
@pytest.mark.parametrize(("turn", "scale"), [((1.2, 0.3, 0), (1, 1, 1)), ((0, 0, 0), (-1, 2, 0.5))])
def test_normals_follow_apply_rotation_and_scale(shape, turn, scale):
    vertices, faces = samples.sheet() if shape == "flat" else samples.sphere(400)
    obj = scenes.add_mesh(vertices, faces if shape == "mesh" else ())
    ops.normals(method="pca")
    before = scenes.attribute(obj, "normal")
    obj.rotation_euler, obj.scale = turn, scale
    expected = before @ np.linalg.inv(np.array(obj.matrix_basis)[:3, :3])
    bpy.ops.object.transform_apply()
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(scenes.attribute(obj, "normal"), expected, atol=1e-4)
    ops.remove_results()
    assert not {"normal", "custom_normal"} & set(obj.data.attributes.keys())


def test_principal_directions_follow_apply_rotation_and_an_edit_turns_nothing():
    obj = scenes.add_suzanne()
    ops.curvature()
    before = scenes.attribute(obj, "max_direction")
    write_attribute(obj.data, "position", scenes.positions(obj) ** 3)
    bpy.context.view_layer.update()
    assert np.array_equal(scenes.attribute(obj, "max_direction"), before)
    obj.rotation_euler.z = np.pi
    bpy.ops.object.transform_apply()
    np.testing.assert_allclose(scenes.attribute(obj, "max_direction"), before * [-1, -1, 1], atol=1e-5)


def test_custom_normals_that_differ_in_a_fan_mark_no_edge_sharp(blender):
    mesh = scenes.add_suzanne().data
    mesh.shade_smooth()
    normals = np.array([each.vector for each in mesh.corner_normals])
    normals += np.random.default_rng(0).normal(0, 0.1, normals.shape)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    set_corner_normals(mesh, normals)
    mesh.update()
    assert not any(edge.use_edge_sharp for edge in mesh.edges)
    assert np.allclose([each.vector for each in mesh.corner_normals], normals, atol=1e-3)
