import bpy
import numpy as np
import pytest
import scenes
from bumpy import noise, noisy_sheet, noisy_sphere, roughness

from eigenmesh.addon.bridge.attributes import write_attribute
from eigenmesh.addon.bridge.groups import read_group
from eigenmesh.addon.bridge.meshes import get_array
from eigenmesh.addon.tools.smooth import SMOOTH
from eigenmesh.addon.tools.spectral_filter import SPECTRAL_FILTER
from eigenmesh.core.geometry import samples


@pytest.fixture
def ball(blender):
    return scenes.add_mesh(*noisy_sphere(800))


def key_positions(key):
    return get_array(key.data, "co", np.float32, 3)


def add_key(obj, name, scale):
    key = obj.shape_key_add(name=name, from_mix=False)
    key.data.foreach_set("co", (key_positions(key) * scale).ravel())
    return key


def test_smoothing_the_basis_keeps_the_other_keys_offsets(blender, ball):
    basis, tall = add_key(ball, "Basis", 1), add_key(ball, "Tall", np.float32([1, 1, 2]))
    before, offsets = key_positions(basis), key_positions(tall) - key_positions(basis)
    blender.ops.eigenmesh.smooth()
    assert roughness(key_positions(basis)) < 0.3 * roughness(before)
    assert key_positions(tall) - key_positions(basis) == pytest.approx(offsets, abs=1e-6)
    assert np.array_equal(scenes.positions(ball), key_positions(basis))


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "SCULPT"])
def test_the_active_key_is_smoothed_and_no_other(blender, ball, mode):
    before = scenes.positions(ball)
    for name, scale in (("Basis", 1), ("Large", 2), ("Small", 0.5)):
        add_key(ball, name, scale)
    ball.active_shape_key_index, ball.data.shape_keys.key_blocks[1].value = 1, 1
    scenes.select_vertices(ball, slice(None))
    blender.ops.object.mode_set(mode=mode)
    blender.ops.eigenmesh.smooth()
    blender.ops.object.mode_set(mode="OBJECT")
    basis, large, small = map(key_positions, ball.data.shape_keys.key_blocks)
    assert roughness(large) < 0.3 * roughness(2 * before)
    assert np.array_equal(basis, before) and np.array_equal(small, before / 2)


def test_a_new_shape_key_leaves_the_mesh_and_the_users_key(blender, ball):
    before = scenes.positions(ball)
    add_key(ball, "Basis", 1), add_key(ball, "Smoothed", 2)
    for _ in range(2):
        blender.ops.eigenmesh.smooth(shape_key=True)
    basis, users, ours = ball.data.shape_keys.key_blocks
    assert np.array_equal(key_positions(basis), before) and np.array_equal(key_positions(users), 2 * before)
    assert ours.value == 1 and roughness(key_positions(ours)) < 0.3 * roughness(before)


def test_a_locked_key_is_refused(blender, ball):
    add_key(ball, "Basis", 1).lock_shape = True
    with pytest.raises(RuntimeError, match="locked"):
        blender.ops.eigenmesh.smooth()


@pytest.mark.parametrize("by", ["selection", "hiding", "mask"])
def test_unselected_hidden_and_masked_vertices_do_not_move_by_one_bit(blender, ball, by):
    ball.scale, ball.rotation_euler = (1.1, -0.9, 1.3), (0.3, 0.2, 0.1)
    before = scenes.positions(ball)
    held = before[:, 2] < 0
    scenes.select_vertices(ball, ~held if by == "selection" else slice(None))
    if by != "selection":
        write_attribute(ball.data, *((".hide_vert", held) if by == "hiding" else (".sculpt_mask", held * 1.0)))
    blender.ops.object.mode_set(mode="SCULPT" if by == "mask" else "EDIT")
    blender.ops.eigenmesh.smooth(keep_volume=True)
    blender.ops.object.mode_set(mode="OBJECT")
    after = scenes.positions(ball)
    assert after[held].tobytes() == before[held].tobytes()
    assert roughness(after[~held]) < 0.5 * roughness(before[~held])


@pytest.mark.parametrize("storage", ["fans", "POINT", "CORNER", "split"])
def test_imported_normals_follow_the_smoothed_surface(blender, storage):
    vertices, faces = noisy_sphere(800, 0.02)
    obj = scenes.add_mesh(vertices, faces)
    normals = get_array(obj.data.vertex_normals, "vector", np.float32, 3)
    if storage == "split":
        obj = scenes.add_mesh(vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3))
    obj.data.shade_smooth()
    if storage in ("POINT", "CORNER"):
        write_attribute(obj.data, "custom_normal", normals if storage == "POINT" else normals[faces.ravel()], storage)
    else:
        obj.data.normals_split_custom_set(normals[faces.ravel()].tolist())

    def error():
        return np.linalg.norm(
            get_array(obj.data.corner_normals, "vector", np.float32, 3) - samples.sphere(800)[0][faces.ravel()], axis=1
        )

    before = error()
    blender.ops.eigenmesh.smooth()
    assert obj.data.has_custom_normals and error().mean() < 0.3 * before.mean()


def test_a_clouds_normals_follow_it(blender):
    vertices = noisy_sphere(1500)[0]
    obj = scenes.add_mesh(vertices)
    write_attribute(obj.data, "normal", vertices + 0.3 * noise(vertices.shape))
    blender.ops.eigenmesh.smooth()
    assert roughness(scenes.positions(obj)) < 0.3 * roughness(vertices)
    assert np.linalg.norm(scenes.attribute(obj, "normal") - vertices, axis=1).mean() < 0.05


def test_a_scan_that_is_flat_shaded_by_marks_is_still_smoothed(blender, ball):
    write_attribute(ball.data, "sharp_edge", np.ones(len(ball.data.edges), bool), "EDGE")
    blender.ops.eigenmesh.smooth()
    assert roughness(scenes.positions(ball)) < 0.003


def test_the_report_and_the_attribute_give_the_distance_in_scene_units(blender, ball):
    ball.scale, before = (3, 3, 3), scenes.positions(ball)
    blender.context.view_layer.update()
    blender.ops.eigenmesh.smooth(store_distance=True, max_distance=0.02)
    distances = 3 * np.linalg.norm(scenes.positions(ball) - before, axis=1)
    assert scenes.attribute(ball, "distance_moved") == pytest.approx(distances, abs=1e-6)
    assert "0.02 at most" in scenes.last_line() and "volume" in scenes.last_line()


@pytest.mark.parametrize(
    ("tool", "preset"), [(tool, name) for tool in (SMOOTH, SPECTRAL_FILTER) for name in tool.presets]
)
def test_every_preset_changes_a_noisy_sheet(blender, tool, preset):
    obj = scenes.add_mesh(*noisy_sheet(20, 0.003))
    before = scenes.positions(obj)
    getattr(blender.ops.eigenmesh, tool.idname.split(".")[1])(**tool.presets[preset].settings)
    assert 1e-4 < np.abs(scenes.positions(obj) - before).max() < 0.05


def test_fair_takes_the_selection_in_object_mode_and_needs_one(blender, ball):
    before = scenes.positions(ball)
    scenes.select_vertices(ball, [])
    with pytest.raises(RuntimeError, match="no vertex is selected"):
        blender.ops.eigenmesh.fair()
    scenes.select_vertices(ball, before[:, 2] > 0.8)
    blender.ops.eigenmesh.fair()
    assert np.array_equal((scenes.positions(ball) != before).any(axis=1), before[:, 2] > 0.8)


def test_a_vertex_group_spreads_by_the_size_and_no_further(blender, ball):
    heights = scenes.positions(ball)[:, 2]
    ball.vertex_groups.new(name="Top").add(np.flatnonzero(heights > 0).tolist(), 1.0, "REPLACE")
    blender.ops.eigenmesh.smooth_attribute(size=1.0)
    weights = read_group(ball, "Top")
    assert weights[np.abs(heights) < 0.03] == pytest.approx(0.5, abs=0.15)
    assert weights[heights > 0.8].min() > 0.99
    assert not any(ball.data.vertices[int(k)].groups for k in np.flatnonzero((heights < -0.45) & (heights > -0.7)))


@pytest.mark.parametrize(("kind", "domain"), [("BYTE_COLOR", "CORNER"), ("FLOAT_COLOR", "POINT"), ("FLOAT", "FACE")])
def test_an_attribute_keeps_its_type_and_mean_and_loses_its_noise(blender, ball, kind, domain):
    count = {"POINT": 800, "FACE": len(ball.data.polygons), "CORNER": len(ball.data.loops)}[domain]
    write_attribute(ball.data, "paint", 0.5 + 0.1 * noise((count, 4) if "COLOR" in kind else count), domain, kind)
    blender.ops.eigenmesh.smooth_attribute(attribute="paint")
    after, attribute = scenes.attribute(ball, "paint"), ball.data.attributes["paint"]
    assert (attribute.data_type, attribute.domain) == (kind, domain)
    assert after.std() < 0.03 and after.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("name", "cause"), [("", "no vertex group"), ("gone", "gone"), ("position", "cannot be")])
def test_an_attribute_that_cannot_be_smoothed_is_named(blender, ball, name, cause):
    with pytest.raises(RuntimeError, match=cause):
        blender.ops.eigenmesh.smooth_attribute(attribute=name)


def test_nothing_moved_is_said_only_of_the_objects_that_stayed(blender):
    rough = scenes.add_mesh(*noisy_sphere(500), name="Rough")
    bpy.ops.mesh.primitive_cube_add()
    scenes.select_only(rough, bpy.context.object)
    bpy.ops.eigenmesh.smooth()
    assert scenes.last_line().startswith("Rough: smoothed") and "Cube: Nothing moved" in scenes.last_line()
