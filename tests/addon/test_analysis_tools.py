import numpy as np
import pytest
from scenes import add_mesh, add_suzanne, attribute, last_line, positions, select_vertices

from eigenmesh.addon.ui.results import legend, neighbors_of_shown
from eigenmesh.core import dispatch
from eigenmesh.core.geometry import samples


def shown(obj):
    return obj.data["eigenmesh"]["shown"]["attribute"]


def named(obj, stem):
    return [attribute.name for attribute in obj.data.attributes if attribute.name.startswith(stem)]


def test_a_flat_sheet_has_no_gaussian_curvature_at_its_border(blender):
    sheet = add_mesh(*samples.sheet())
    blender.ops.eigenmesh.curvature(show="gaussian")
    assert shown(sheet) == "gaussian_curvature"
    assert not attribute(sheet, "gaussian_curvature").any()


def test_a_scaled_and_mirrored_sphere_curves_as_it_is_seen(blender):
    sphere = add_mesh(*samples.sphere())
    sphere.scale = (-4, 4, 4)
    blender.context.view_layer.update()
    blender.ops.eigenmesh.curvature()
    assert np.allclose([attribute(sphere, f"{kind}_curvature") for kind in ("mean", "max", "min")], 0.25, atol=1e-3)
    assert np.allclose(attribute(sphere, "gaussian_curvature"), 1 / 16, atol=1e-3)


def test_directions_on_a_turned_cylinder_are_in_its_own_space(blender):
    blender.ops.mesh.primitive_cylinder_add(radius=0.5, end_fill_type="NOTHING", rotation=(0.3, 1, 0))
    tube = blender.context.object
    blender.ops.eigenmesh.curvature()
    assert np.allclose(attribute(tube, "max_curvature"), 2, atol=0.01)
    assert np.allclose(attribute(tube, "min_curvature"), 0, atol=0.01)
    assert np.allclose(np.abs(attribute(tube, "min_direction")), [0, 0, 1], atol=1e-3)


def test_the_rims_of_a_capped_cylinder_curve_the_same_all_around(blender):
    blender.ops.mesh.primitive_cylinder_add()
    blender.ops.eigenmesh.curvature()
    assert np.ptp(attribute(blender.context.object, "mean_curvature")) < 1e-3


def test_curvature_converges_on_a_torus(blender):
    errors = []
    for around in (40, 120):
        torus = add_mesh(*samples.torus(around, around * 2 // 5, tube=0.4))
        blender.ops.eigenmesh.curvature()
        ring = np.hypot(*positions(torus).T[:2])
        errors.append(np.abs(attribute(torus, "gaussian_curvature") - (ring - 1) / ring / 0.4**2).max())
    assert errors[1] < errors[0] / 5


def test_the_spectrum_is_stored_and_a_shorter_one_replaces_all_of_it(blender):
    sphere = add_mesh(*samples.sphere())
    blender.ops.eigenmesh.spectrum(count=12)
    blender.ops.eigenmesh.spectrum(count=9)
    assert list(sphere.data["eigenmesh"]["spectrum"]["eigenvalues"]) == pytest.approx([0] + [2] * 3 + [6] * 5, rel=0.02)
    assert sorted(named(sphere, "eigenfunction")) == [f"eigenfunction_{number}" for number in range(9)]
    assert shown(sphere) == "eigenfunction_1"


def test_stepping_through_eigenfunctions_needs_only_the_saved_file(blender, tmp_path):
    add_suzanne()
    blender.ops.eigenmesh.spectrum(count=6)
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "modes.blend"))
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "modes.blend"))
    dispatch.recent.clear()
    suzanne, visited, colors = blender.data.objects["Suzanne"], [], []
    for _ in range(4):
        visited.append(shown(suzanne))
        blender.ops.eigenmesh.show(attribute=neighbors_of_shown(suzanne)[1])
        colors.append(attribute(suzanne, "eigenmesh_color").tobytes())
    assert visited == [f"eigenfunction_{number}" for number in (3, 4, 5, 0)]
    assert legend(suzanne).startswith("Eigenvalue")
    assert len(set(colors)) == 4
    assert not dispatch.recent._values


def test_signatures_of_each_kind_are_kept_side_by_side(blender):
    suzanne = add_suzanne()
    blender.ops.eigenmesh.signature(scales=4)
    blender.ops.eigenmesh.signature(method="wave", scales=3)
    assert (len(named(suzanne, "heat_signature")), len(named(suzanne, "wave_signature"))) == (4, 3)


def test_one_ear_resembles_the_other(blender):
    suzanne = add_suzanne()
    across = positions(suzanne)[:, 0]
    select_vertices(suzanne, [across.argmax()])
    blender.ops.eigenmesh.resemblance()
    likeness = attribute(suzanne, "resemblance")
    assert likeness[across.argmin()] > 0.95
    assert np.median(likeness) < 0.2


def test_distance_starts_at_the_selection_in_edit_mode(blender):
    vertices, faces = samples.sphere(2000)
    sphere = add_mesh(vertices, faces)
    select_vertices(sphere, [5])
    blender.ops.object.mode_set(mode="EDIT")
    blender.ops.eigenmesh.distance()
    blender.ops.object.mode_set(mode="OBJECT")
    arcs = np.arccos((vertices @ vertices[5]).clip(-1, 1))
    assert np.allclose(attribute(sphere, "geodesic_distance"), arcs, atol=0.04)


def test_distance_says_when_everything_or_nothing_is_selected(blender):
    suzanne = add_suzanne()
    blender.ops.eigenmesh.distance()
    assert "Every vertex is selected" in last_line()
    select_vertices(suzanne, [])
    with pytest.raises(RuntimeError, match="no vertex is selected"):
        blender.ops.eigenmesh.distance()


def test_analyze_stores_every_kind_of_result_on_every_island(blender):
    suzanne = add_suzanne()
    blender.ops.eigenmesh.analyze(modes=4, parts=5)
    assert len(named(suzanne, "eigenfunction")) == 4
    assert np.count_nonzero(attribute(suzanne, "eigenfunction_1")) > 450
    assert len(named(suzanne, ("heat_", "wave_", "wavelet_", "mean_", "gaussian_"))) == 26
    assert np.unique(attribute(suzanne, "part")).tolist() == [0, 1, 2, 3, 4]
