"""Symmetry, Multires and Dyntopo."""

import bpy
import numpy as np
import pytest
import scenes
from bumpy import noise, noisy_sphere
from scipy.spatial import KDTree

from eigenmesh import core as em
from eigenmesh.addon.bridge.attributes import write_attribute
from eigenmesh.addon.bridge.layers import MASK
from eigenmesh.addon.bridge.meshes import read_shape
from eigenmesh.addon.bridge.multires import level_as_object, reshape_level
from eigenmesh.addon.tools.catalog import all_tools
from eigenmesh.core.geometry import samples

ops = bpy.ops.eigenmesh
pytestmark = pytest.mark.usefixtures("blender")
MOVING = [tool.name for tool in all_tools() if "shape_key" in tool.specs()]


def add_symmetric_ball():
    """Rough, and mirrored in all three planes, though its triangles are not."""
    bpy.ops.mesh.primitive_uv_sphere_add(segments=24, ring_count=16)
    obj = bpy.context.object
    obj.modifiers.new("Triangles", "TRIANGULATE").quad_method = "FIXED"
    bpy.ops.object.modifier_apply(modifier="Triangles")
    points = scenes.positions(obj)
    write_attribute(obj.data, "position", points * (1 + 0.02 * np.sin(np.abs(points) @ [91, 57, 73]))[:, None])
    obj.scale, obj.rotation_euler, obj.location = (1, 1.3, 0.8), (0.3, 0.2, 0.1), (5, 0, 0)
    bpy.context.view_layer.update()
    return obj


@pytest.mark.parametrize(("tool", "axes"), [*((tool, "x") for tool in MOVING), ("smooth", "yz"), ("smooth", "xyz")])
def test_a_move_of_one_side_is_mirrored(tool, axes):
    obj = add_symmetric_ball()
    before = scenes.positions(obj)
    selected = (before > -0.01).all(axis=1) & (before[:, 0] < 0.9)
    scenes.select_vertices(obj, selected)
    for axis in axes:
        setattr(obj.data, f"use_mirror_{axis}", True)
    bpy.ops.object.mode_set(mode="EDIT")
    getattr(ops, tool)(**{"noise": 0.02} if tool == "denoise" else {})
    bpy.ops.object.mode_set(mode="OBJECT")
    moves = scenes.positions(obj) - before
    assert np.abs(moves[selected]).max() > 1e-3
    for axis in range(3):
        flip = np.where(np.arange(3) == axis, -1, 1)
        mirrored = moves[KDTree(before).query(before * flip)[1]] * flip
        assert np.allclose(mirrored, moves, atol=1e-6) == ("xyz"[axis] in axes)


def test_symmetry_never_moves_what_is_masked():
    obj = add_symmetric_ball()
    obj.data.use_mirror_x = True
    before = scenes.positions(obj)
    masked = before[:, 0] < -0.3
    write_attribute(obj.data, MASK, masked * 1.0)
    bpy.ops.object.mode_set(mode="SCULPT")
    ops.smooth()
    assert np.array_equal((scenes.positions(obj) == before).all(axis=1), masked)


def test_symmetry_reaches_the_other_side_of_a_scan_without_copying_it():
    obj = scenes.add_mesh(*noisy_sphere(800))
    obj.data.use_mirror_x = True
    before = scenes.positions(obj)
    obj.vertex_groups.new(name="Side").add(np.flatnonzero(before[:, 0] > 0.5).tolist(), 1, "REPLACE")
    ops.smooth(vertex_group="Side")
    moved = (scenes.positions(obj) != before).any(axis=1)
    assert moved[before[:, 0] < -0.6].all() and not moved[np.abs(before[:, 0]) < 0.4].any()


def test_a_refreshed_modifier_stays_symmetric():
    obj = add_symmetric_ball()
    obj.data.use_mirror_x = True
    ops.smooth(as_modifier=True)
    ops.refresh()
    seen = scenes.seen(obj)
    assert KDTree(seen).query(seen * [-1, 1, 1])[0].max() < 1e-5 < np.abs(seen - scenes.positions(obj)).max()


def add_sculpt(levels, sculpted, mask=lambda base: base[:, 2] > 0):
    """A prism of quads and two pentagons under Multires, rough at the `sculpted` level, with a mask on its grids."""
    bpy.ops.mesh.primitive_cylinder_add(vertices=5)
    obj = bpy.context.object
    modifier = obj.modifiers.new("Multires", "MULTIRES")
    bpy.ops.object.multires_subdivide(modifier="Multires")
    write_attribute(obj.data, MASK, 1.0 - mask(scenes.positions(obj)))
    bpy.ops.ed.undo_push()  # Blender's sculpt operators crash without an undo stack.
    bpy.ops.object.mode_set(mode="SCULPT")
    bpy.context.view_layer.update()
    bpy.ops.paint.mask_flood_fill(mode="INVERT")  # This makes the grids. The attribute keeps the opposite.
    bpy.ops.object.mode_set(mode="OBJECT")
    for _ in range(levels - 1):
        bpy.ops.object.multires_subdivide(modifier="Multires")
    with level_as_object(obj, sculpted) as copy:
        clean = scenes.positions(copy)
        write_attribute(copy.data, "position", clean * (1 + 0.01 * noise((len(clean), 1))))
        reshape_level(obj, sculpted, copy)
    modifier.levels, modifier.sculpt_levels = 1, sculpted
    return obj, clean


def level(obj, number):
    with level_as_object(obj, number) as copy:
        return scenes.positions(copy)


@pytest.mark.parametrize("levels", [3, 4])
def test_multires_is_smoothed_at_the_sculpted_level_under_its_mask(levels):
    obj, clean = add_sculpt(levels, sculpted=3)
    base, before = scenes.positions(obj), level(obj, 3)
    with level_as_object(obj, 3, with_mask=True) as copy:
        influence = 1 - scenes.attribute(copy, MASK)
        expected = em.smooth(em.Surface(**read_shape(copy)), influence=influence).vertices
    bpy.ops.object.mode_set(mode="SCULPT")
    ops.smooth()
    assert obj.mode == "SCULPT" and "Multires level 3" in scenes.last_line()
    bpy.ops.object.mode_set(mode="OBJECT")
    after = level(obj, 3)
    top, bottom = (np.abs(clean[:, 2] - height) < 0.03 for height in (clean[:, 2].max(), clean[:, 2].min()))
    assert np.abs(after - before)[top].max() < 1e-5
    # With a finer level above, Blender subdivides the move, as it does a stroke.
    tolerance = 1e-3 if levels == 3 else 0.7
    assert np.abs(after - expected)[bottom].mean() < tolerance * np.abs(before - expected)[bottom].mean()
    assert np.array_equal(scenes.positions(obj), base) and obj.modifiers[0].levels == 1
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (1, 1)


def test_each_vertex_of_a_multires_level_gets_its_own_mask():
    obj, _ = add_sculpt(3, sculpted=2, mask=lambda base: np.random.default_rng(0).uniform(0.1, 0.9, len(base)))
    with level_as_object(obj, 2) as copy:
        interpolated = 1 - scenes.attribute(copy, MASK)
    with level_as_object(obj, 2, with_mask=True) as copy:
        assert np.abs(scenes.attribute(copy, MASK) - interpolated).max() < 1e-5


def test_a_multires_mask_that_cannot_be_read_is_an_error(monkeypatch):
    obj, _ = add_sculpt(2, sculpted=2)
    before = level(obj, 2)
    longer = np.dtype([("values", "<u8"), ("level", "<u4"), ("added", "V12")])
    monkeypatch.setattr("eigenmesh.addon.bridge.multires_grids._MASK_RECORD", longer)
    bpy.ops.object.mode_set(mode="SCULPT")
    with pytest.raises(RuntimeError, match="mask cannot be read"):
        ops.smooth()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.array_equal(level(obj, 2), before)


def test_a_multires_sculpt_that_was_never_masked_is_smoothed():
    obj = scenes.add_suzanne()
    obj.modifiers.new("Multires", "MULTIRES")
    bpy.ops.object.multires_subdivide(modifier="Multires")
    before = level(obj, 1)
    bpy.ops.object.mode_set(mode="SCULPT")
    ops.smooth(method="laplacian")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.abs(level(obj, 1) - before).max() > 0.01


def test_hidden_parts_of_a_multires_level_stay():
    obj, _ = add_sculpt(3, sculpted=3)
    before = level(obj, 3)
    bpy.ops.object.mode_set(mode="SCULPT")
    bpy.context.view_layer.update()
    view = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(area=view, region=view.regions[-1]):
        bpy.ops.paint.hide_show_masked(action="HIDE")
    bpy.ops.paint.mask_flood_fill(mode="VALUE", value=0)
    ops.smooth()
    bpy.ops.object.mode_set(mode="OBJECT")
    moved = np.linalg.norm(level(obj, 3) - before, axis=1) > 1e-5
    assert moved.any() and (before[moved, 2] < -0.4).all(), "only the bottom face has no hidden part"


def test_a_multires_level_cannot_go_into_a_shape_key():
    add_sculpt(2, sculpted=2)
    bpy.ops.object.mode_set(mode="SCULPT")
    with pytest.raises(RuntimeError, match="turn off As Shape Key"):
        ops.smooth(shape_key=True)


def test_dyntopo_stays_on():
    obj = scenes.add_mesh(*samples.sphere(300))
    obj.data.uv_layers.new()
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set(mode="SCULPT")
    bpy.ops.sculpt.dynamic_topology_toggle()
    ops.smooth(method="laplacian")
    assert obj.use_dynamic_topology_sculpting
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.linalg.norm(scenes.positions(obj), axis=1).max() < 0.99
