import numpy as np
import pytest
import scenes

from eigenmesh.addon import registry
from eigenmesh.addon.bridge import attributes, meshes
from eigenmesh.addon.tools.catalog import all_tools
from eigenmesh.core.geometry import samples


def test_colours_that_the_user_painted_over_are_kept_and_ours_are_replaced_after_a_change_of_topology(blender):
    obj = scenes.add_suzanne()
    blender.ops.eigenmesh.curvature()
    blender.ops.object.mode_set(mode="EDIT")
    blender.ops.mesh.subdivide()
    blender.ops.eigenmesh.curvature()
    blender.ops.object.mode_set(mode="OBJECT")
    blender.ops.eigenmesh.curvature()
    assert obj.data.color_attributes.keys() == ["eigenmesh_color"]
    obj.data.color_attributes[0].data[0].color = (1, 0, 0, 1)
    blender.ops.eigenmesh.curvature()
    assert scenes.attribute(obj, "eigenmesh_color")[0].tolist() == [1, 0, 0, 1]
    assert obj.data.color_attributes.keys() == ["eigenmesh_color", "eigenmesh_color.001"]


def test_a_vertex_group_that_took_the_name_of_a_removed_result_is_kept(blender):
    obj = scenes.add_suzanne()
    obj.data.attributes.remove(obj.data.attributes[attributes.store(obj, "field", np.zeros(507))])
    obj.vertex_groups.new(name="field")
    assert attributes.store(obj, "field", np.zeros(507)) == "field.001"


def test_an_automatic_value_shown_for_adjusting_stays_automatic_on_the_next_mesh(blender):
    vertices, faces = samples.sphere(300)
    sizes = []
    for options in ({}, {"size": 0.25, "chosen": '{"size": 0.25}'}, {"size": 0.3, "chosen": '{"size": 0.25}'}):
        obj = scenes.add_mesh(vertices, faces)
        blender.ops.eigenmesh.smooth(**options)
        sizes.append(obj.data["eigenmesh"]["smooth"]["settings"]["size"])
    assert sizes == [0, 0, 0.3]


def test_an_unusable_object_among_usable_ones_is_skipped_by_name(blender):
    broken, good = scenes.add_mesh([], name="Hollow"), scenes.add_suzanne()
    scenes.select_only(broken, good)
    assert blender.ops.eigenmesh.curvature() == {"FINISHED"}
    assert "Skipped Hollow" in scenes.last_line() and "mean_curvature" in good.data.attributes


def test_analysis_sees_the_mix_of_shape_keys(blender):
    obj = scenes.add_suzanne()
    basis = scenes.positions(obj)
    obj.shape_key_add()
    key = obj.shape_key_add()
    key.data.foreach_set("co", 3 * basis.ravel())
    key.value = 0.5
    assert np.allclose(meshes.read_vertices(obj), 2 * basis)


def test_the_worker_gives_what_running_in_place_gives(blender, request):
    first = scenes.add_suzanne()
    blender.ops.eigenmesh.smooth()
    request.getfixturevalue("with_worker")
    second = scenes.add_suzanne()
    blender.ops.eigenmesh.smooth()
    assert np.array_equal(scenes.positions(first), scenes.positions(second))


@pytest.mark.parametrize("tool", all_tools(), ids=lambda tool: tool.command)
def test_a_tool_has_a_tooltip_a_label_that_fits_and_presets_that_are_valid(tool, enabled):
    assert len(tool.tooltip.split()) > 5 and len(tool.label) <= 20
    for preset in tool.presets.values():
        assert len(preset.help.split()) > 5
        assert all(tool.specs()[name].check(name, value) == value for name, value in preset.settings.items())


def test_the_extension_can_be_disabled_and_enabled_again(blender):
    registry.unregister()
    assert "smooth" not in dir(blender.ops.eigenmesh)
    registry.register()
    scenes.add_suzanne()
    assert blender.ops.eigenmesh.curvature() == {"FINISHED"}


def test_normals_that_followed_a_smoothing_are_still_ours_to_replace(blender):
    obj = scenes.add_suzanne()
    for tool in (blender.ops.eigenmesh.normals, blender.ops.eigenmesh.smooth, blender.ops.eigenmesh.normals):
        tool()
    assert "normal" in obj.data.attributes and "normal.001" not in obj.data.attributes
