"""Looking at a result changes nothing that Blender paints into, renders or exports."""

import bpy
import numpy as np
import pytest
import scenes

from eigenmesh.addon.bridge import display, points
from eigenmesh.addon.bridge.attributes import write_attribute
from eigenmesh.addon.bridge.groups import read_group
from eigenmesh.addon.bridge.tinted import read_tinted
from eigenmesh.addon.ui import overlay
from eigenmesh.core.geometry import samples

ops = bpy.ops.eigenmesh
pytestmark = pytest.mark.usefixtures("blender")


@pytest.fixture
def with_window(monkeypatch):
    monkeypatch.setattr(display, "has_window", True)


def roles(obj):
    return obj.data.color_attributes.active_color_name, obj.data.color_attributes.default_color_name


def views():
    return [area.spaces.active for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"]


def shading():
    return [(view.shading.type, view.shading.color_type) for view in views()]


def test_with_a_window_no_colour_attribute_and_no_view_changes(with_window):
    obj, before = scenes.add_suzanne(), shading()
    ops.curvature()
    assert display.shown_on(obj).attribute == "mean_curvature"
    assert not obj.data.color_attributes and shading() == before


def test_without_a_window_the_colours_never_take_the_place_of_the_users():
    painted = scenes.add_suzanne()
    bpy.ops.geometry.color_attribute_add(name="Paint")
    ops.curvature()
    ops.segment()
    assert roles(painted) == ("Paint", "Paint") and display.COLOR in painted.data.attributes
    bare = scenes.add_suzanne()
    ops.curvature()
    assert roles(bare) == (display.COLOR, "")
    bpy.ops.geometry.color_attribute_add(name="Paint")
    assert roles(bare) == ("Paint", "Paint")


def test_one_click_gives_back_the_views_and_the_clouds_as_they_were(tmp_path):
    for view in views():
        view.shading.color_type, view.shading.type = "RANDOM", "MATERIAL"
    before = shading()
    scenes.select_only(scenes.add_suzanne(), scenes.add_mesh(samples.sphere(300)[0], name="Cloud"))
    ops.curvature()
    assert shading() != before and points.style_of(bpy.data.objects["Cloud"]) == "discs"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    ops.hide_colors()
    assert shading() == before and not overlay.drawn_objects(bpy.context.view_layer)


def test_stored_colours_are_those_shown_and_leave_the_rendered_layer(with_window):
    obj = scenes.add_suzanne()
    bpy.ops.geometry.color_attribute_add(name="Paint")
    ops.segment(parts=4)
    ops.store_colors()
    assert roles(obj) == ("part_color", "Paint")
    assert len(np.unique(scenes.attribute(obj, "part_color"), axis=0)) == 4


@pytest.mark.parametrize("tool", ["curvature", "segment"])
def test_the_overlay_covers_the_mesh_with_its_modifiers(with_window, tool):
    obj = scenes.add_suzanne()
    obj.modifiers.new("Finer", "SUBSURF").levels = 1
    getattr(ops, tool)()
    seen = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    tinted = read_tinted(seen, display.shown_on(obj), np.eye(3))
    expected = [[seen.vertices[vertex].co for vertex in triangle.vertices] for triangle in seen.loop_triangles]
    np.testing.assert_array_equal(tinted.positions[tinted.triangles], expected)
    assert np.ptp(tinted.colors[:, 0] / tinted.colors[:, 2]) > 1 and tinted.colors.max() <= 1


def test_a_redraw_looks_only_at_objects_that_show_something(with_window, monkeypatch):
    layer = bpy.context.view_layer
    scenes.add_suzanne()
    assert not overlay.drawn_objects(layer)
    obj = scenes.add_suzanne()
    ops.curvature()
    obj.name = "Renamed"
    layer.update()
    asked, has_overlay = [], overlay._has_overlay
    monkeypatch.setattr(overlay, "_has_overlay", lambda each: asked.append(each) or has_overlay(each))
    assert overlay.drawn_objects(layer) == asked == [obj]


def test_smooth_attribute_takes_what_is_on_screen_and_updates_it():
    obj = scenes.add_suzanne()
    obj.vertex_groups.new(name="Bone").add(list(range(200)), 1, "REPLACE")
    ops.curvature()
    weights = read_group(obj, "Bone")
    values, colors = scenes.attribute(obj, "mean_curvature"), scenes.attribute(obj, display.COLOR)
    ops.smooth_attribute(size=0.5)
    assert np.array_equal(read_group(obj, "Bone"), weights)
    assert scenes.attribute(obj, "mean_curvature").std() < values.std()
    assert not np.array_equal(scenes.attribute(obj, display.COLOR), colors)
    ops.curvature()
    assert "mean_curvature.001" not in obj.data.attributes
    ops.hide_colors()
    ops.smooth_attribute(size=0.5)
    assert not np.array_equal(read_group(obj, "Bone"), weights)


def test_smooth_attribute_takes_the_paint_while_painting():
    obj = scenes.add_suzanne()
    write_attribute(obj.data, "Paint", np.random.default_rng(0).random((507, 4)))
    ops.curvature()
    bpy.ops.object.mode_set(mode="VERTEX_PAINT")
    ops.smooth_attribute(size=0.5)
    assert "smoothed Paint" in scenes.last_line()
