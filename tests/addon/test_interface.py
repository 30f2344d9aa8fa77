"""The parts of the interface that need no window. tests/window clicks and drags the rest."""

import tomllib
from types import SimpleNamespace

import numpy as np
import point_clouds
import pytest
import scenes

from eigenmesh.addon import run
from eigenmesh.addon.bridge import listing
from eigenmesh.addon.bridge.stand_ins import StandIns
from eigenmesh.addon.tools.catalog import all_tools
from eigenmesh.addon.tools.smooth import SMOOTH
from eigenmesh.addon.ui.dragging import Drag
from eigenmesh.addon.ui.matches import fitting_lines
from eigenmesh.addon.ui.steering import SteeredValue
from eigenmesh.core import InputError, dispatch
from eigenmesh.core.geometry import samples

SPECS = SMOOTH.specs()


def add_rough_ball(name="Ball", noise=0.01):
    vertices, faces = samples.sphere(600)
    return scenes.add_mesh(vertices + np.random.default_rng(0).normal(0, noise, vertices.shape), faces, name)


def test_a_report_on_several_objects_quotes_the_one_that_moved_most(blender):
    scenes.select_only(add_rough_ball("Calm", 0.002), add_rough_ball("Rough", 0.02), add_rough_ball("Mild", 0.005))
    outcomes = run.press(SMOOTH, {})
    assert f"{max(outcome.result.greatest_distance for outcome in outcomes):.3g} at most" in run.summarize(outcomes)
    assert run.summarize(outcomes).startswith("Rough: ")


def test_pressing_a_button_raises_a_refusal_and_a_fault_as_what_they_are(blender, monkeypatch):
    scenes.add_mesh([])
    with pytest.raises(InputError, match="no vertices"):
        run.press(SMOOTH, {})
    add_rough_ball()
    monkeypatch.setattr(dispatch, "invoke", lambda *request: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run.press(SMOOTH, {})


def test_a_recipe_holds_the_settings_that_were_used_and_not_the_sidebars(blender, tmp_path):
    add_rough_ball()
    blender.ops.eigenmesh.smooth(size=0.3, keep_volume=True)
    blender.ops.eigenmesh.normals()
    blender.ops.eigenmesh.save_recipe(filepath=str(tmp_path / "recipe.toml"))
    smooth, normals = tomllib.loads((tmp_path / "recipe.toml").read_text())["step"]
    assert (smooth["tool"], smooth["size"], smooth["keep_volume"], normals["tool"]) == ("smooth", 0.3, True, "normals")


def test_a_recipe_holds_the_tools_that_take_only_clouds(blender, tmp_path):
    scenes.add_mesh(point_clouds.sphere()[0])
    blender.ops.eigenmesh.thin(spacing=0.1)
    blender.ops.eigenmesh.save_recipe(filepath=str(tmp_path / "recipe.toml"))
    (thin,) = tomllib.loads((tmp_path / "recipe.toml").read_text())["step"]
    assert (thin["tool"], thin["spacing"]) == ("thin", 0.1)


def test_the_list_of_matches_goes_when_another_file_loads(blender):
    scenes.add_suzanne()
    scenes.add_suzanne()
    blender.ops.eigenmesh.find_duplicates()
    assert listing.entries
    blender.ops.wm.read_homefile(use_empty=True)
    assert not listing.entries


def test_a_preset_has_its_own_tooltip(blender):
    describe = blender.types.EIGENMESH_OT_smooth.description
    tooltips = {describe(blender.context, SimpleNamespace(preset=name)) for name in ["", *SMOOTH.presets]}
    assert len(tooltips) == len(SMOOTH.presets) + 1


def test_a_long_name_is_wrapped_whole(blender):
    name = "SM_Prop_WoodenBarrel_Broken_Large_02_LOD0 with a lid"
    lines = fitting_lines(name, 120)
    assert 2 < len(lines) < 6 and "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert fitting_lines("Cube", 120) == ["Cube"]


def test_the_mouse_doubles_a_size_and_gathers_no_slack_beyond_a_limit(blender):
    size, strength = SteeredValue(SPECS["size"], 0.1), SteeredValue(SPECS["strength"], 1.0)
    size.move(150)
    size.move(-1500, fine=True)
    size.move(300)
    strength.move(999)
    strength.move(-100)
    assert np.allclose([size.value, strength.value], [0.4, 0.75])


@pytest.mark.parametrize(
    ("typed", "unit", "scale", "expected"),
    [("0,5", "METERS", 1, 0.5), ("5mm", "METERS", 1, 0.005), ("5", "MILLIMETERS", 0.001, 5), ("1/", "METERS", 1, 0.1)],
)
def test_a_typed_size_is_in_the_scenes_units(blender, typed, unit, scale, expected):
    units = blender.context.scene.unit_settings
    units.length_unit, units.scale_length = unit, scale
    size = SteeredValue(SPECS["size"], 0.1)
    for character in f"x{typed}":
        size.type_in(character)
    assert size.value == pytest.approx(expected)


@pytest.mark.parametrize("tool", [tool for tool in all_tools() if tool.dragged_options], ids=lambda tool: tool.name)
def test_what_a_tool_lets_the_mouse_set_are_numbers(tool):
    assert all(type(tool.specs()[name].default) in (int, float) for name in tool.dragged_options)


@pytest.mark.parametrize("settings", [{}, {"shape_key": True}, {"as_modifier": True}])
def test_a_preview_shows_what_will_be_written_and_leaves_no_trace(blender, settings):
    obj = add_rough_ball()
    obj.shape_key_add()
    mesh, rough = obj.data, scenes.seen(obj)
    stand_ins, running = StandIns(), run.Run(SMOOTH, settings)
    running.advance(np.inf)
    for _ in range(2):
        running.preview(stand_ins)
        with stand_ins.set_aside():
            assert np.array_equal(scenes.seen(obj), rough)
    previewed = scenes.seen(obj)
    stand_ins.remove()
    assert obj.data == mesh and not mesh.keys() and not obj.modifiers and obj.active_shape_key_index == 0
    assert len(blender.data.meshes) == len(blender.data.shape_keys) == 1 and np.array_equal(scenes.seen(obj), rough)
    running.finish()
    assert np.allclose(scenes.seen(obj), previewed, atol=1e-6) and not np.allclose(previewed, rough, atol=1e-3)


def test_a_drag_in_edit_mode_keeps_to_the_selection_and_to_what_is_being_edited(blender):
    other, obj = add_rough_ball("Other"), add_rough_ball()
    rough = scenes.positions(obj)
    scenes.select_vertices(obj, rough[:, 2] > 0)
    blender.ops.object.mode_set(mode="EDIT")
    other.select_set(True)
    drag = Drag(SMOOTH, SMOOTH.checked({}))
    drag.update()
    first = scenes.positions(obj)
    drag.steered.move(200)
    while not drag.is_current:
        drag.update()
    moved = (scenes.positions(obj) != rough).any(axis=1)
    assert not np.array_equal(scenes.positions(obj), first) and (rough[moved, 2] > 0).all()
    assert np.array_equal(scenes.positions(other), rough)
    drag.close(keep=False)
    assert (obj.mode, other.mode) == ("EDIT", "OBJECT")


def test_a_drag_on_a_multires_level_leaves_the_sculpt_as_it_was(blender):
    obj = add_rough_ball()
    obj.modifiers.new("Multires", "MULTIRES")
    blender.ops.object.multires_subdivide(modifier="Multires", mode="LINEAR")
    sculpted = scenes.seen(obj)
    drag = Drag(SMOOTH, SMOOTH.checked({"size": 0.5}))
    drag.update()
    previewed, kept = scenes.seen(obj), drag.close(keep=True)
    assert np.array_equal(scenes.seen(obj), sculpted) and not np.allclose(previewed, sculpted, atol=1e-3)
    kept.finish()
    assert np.allclose(scenes.seen(obj), previewed, atol=1e-6)
