import bpy
import numpy as np
import pytest
import scenes

from eigenmesh.addon.bridge.groups import read_group
from eigenmesh.addon.cli.main import main

ops = bpy.ops.eigenmesh
pytestmark = pytest.mark.usefixtures("blender")
BONES = ("Arm.L", "Chest", "Arm.R")


def add_rig():
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    for name in (*BONES, "Control"):
        rig.data.edit_bones.new(name).tail = (0, 1, 0)
    rig.data.edit_bones["Control"].use_deform = False
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_skin(rig, size=2.0, x=0.0, bones=BONES):
    """A sheet with hard borders between its bones, from +X to -X."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=20, y_subdivisions=20, size=size, location=(x, 0, 0))
    obj = bpy.context.object
    obj.parent = obj.modifiers.new("Rig", "ARMATURE").object = rig
    owners = np.digitize(-scenes.positions(obj)[:, 0], [-0.35, 0.35]) % len(bones)
    for number, name in enumerate(bones):
        obj.vertex_groups.new(name=name).add(np.flatnonzero(owners == number).tolist(), 1, "REPLACE")
    obj.vertex_groups.new(name="Control").add([5, 6], 0.7, "REPLACE")
    obj.vertex_groups.active_index = 0
    return obj


def weights(obj, names=BONES):
    return np.column_stack([read_group(obj, name) for name in names])


def steepest(values):
    return np.abs(np.diff(values.reshape(21, 21, -1), axis=1)).max()


@pytest.mark.parametrize("mode", ["OBJECT", "WEIGHT_PAINT"])
def test_deform_groups_are_smoothed_and_other_and_locked_ones_keep_every_bit(mode):
    obj = add_skin(add_rig())
    obj.vertex_groups["Arm.R"].lock_weight = True
    kept = weights(obj, ("Arm.R", "Control"))
    bpy.ops.object.mode_set(mode=mode)
    ops.smooth_weights(size=1)
    assert np.array_equal(weights(obj, ("Arm.R", "Control")), kept)
    assert steepest(read_group(obj, "Arm.L")) < 0.4 and weights(obj).sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert (obj.mode, obj.vertex_groups.active.name) == (mode, "Arm.L")


def test_the_meshes_of_one_rig_agree_where_they_meet():
    rig = add_rig()
    left, right = add_skin(rig, x=1, bones=["Arm.L"]), add_skin(rig, x=-1.005, bones=["Chest"])
    scenes.select_only(rig, left, right)
    ops.smooth_weights(size=2)
    assert "of 2 meshes" in scenes.last_line() and "Skipped" not in scenes.last_line()
    seams = [read_group(obj, "Chest").reshape(21, 21)[:, side] for obj, side in ((left, 0), (right, -1))]
    assert np.abs(np.subtract(*seams)).max() < 0.03 and np.abs(np.array(seams) - 0.5).max() < 0.03


@pytest.mark.parametrize("tool", ["smooth_weights", "smooth_attribute"])
def test_x_symmetry_smooths_the_other_arm_too(tool):
    obj = add_skin(add_rig())
    obj.data.use_mirror_x = True
    scenes.select_vertices(obj, scenes.positions(obj)[:, 0] > 0.15)
    bpy.ops.object.mode_set(mode="EDIT")
    getattr(ops, tool)(size=1)
    bpy.ops.object.mode_set(mode="OBJECT")
    result = weights(obj).reshape(21, 21, 3)
    assert steepest(read_group(obj, "Arm.R")) < 0.4
    np.testing.assert_allclose(result, result[:, ::-1, ::-1], atol=1e-4)


def test_x_symmetry_does_not_mix_sides_that_the_names_do_not_pair():
    obj = add_skin(None, bones=("one", "two", "three"))
    obj.data.use_mirror_x = True
    ops.smooth_weights()
    assert read_group(obj, "one")[scenes.positions(obj)[:, 0] < -0.05].max() == 0


@pytest.mark.parametrize("auto_normalize", [False, True])
def test_smoothing_one_bone_keeps_the_sums_under_auto_normalize(auto_normalize):
    obj = add_skin(add_rig())
    obj.vertex_groups["Arm.R"].lock_weight = True
    bpy.context.scene.tool_settings.use_auto_normalize = auto_normalize
    before = weights(obj)
    ops.smooth_attribute(size=1)
    after = weights(obj)
    assert steepest(after[:, 0]) < 0.4 and np.array_equal(after[:, 2], before[:, 2])
    assert np.allclose(after.sum(axis=1), 1, atol=1e-6) == auto_normalize


def test_a_mesh_without_bones_is_refused_with_the_cause():
    obj = scenes.add_suzanne()
    with pytest.raises(RuntimeError, match="no vertex groups"):
        ops.smooth_weights()
    obj.vertex_groups.new(name="Pin").add([0], 0.5, "REPLACE")
    with pytest.raises(RuntimeError, match="Smooth Attribute"):
        ops.smooth_weights()


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_the_command_smooths_the_skin_of_a_file(tmp_path, suffix):
    add_skin(add_rig())
    source, result = str(tmp_path / f"in{suffix}"), str(tmp_path / f"out{suffix}")
    kind = "gltf" if suffix == ".glb" else "fbx"
    getattr(bpy.ops.export_scene, kind)(filepath=source)
    assert main(["smooth-weights", source, "-o", result, "--size", "1"]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    getattr(bpy.ops.import_scene, kind)(filepath=result)
    smoothed = weights(next(obj for obj in bpy.data.objects if obj.vertex_groups), (*BONES, "Control"))
    assert np.mean(smoothed.max(axis=1) < 0.95) > 0.4 and smoothed.sum(axis=1) == pytest.approx(1, abs=1e-3)
