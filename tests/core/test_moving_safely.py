"""No tool that moves vertices explodes, diverges or turns a face over, and the backstop catches one that would."""

import tracemalloc

import awkward
import numpy as np
import pytest
from bumpy import noise, noisy_sheet, noisy_sphere, roughness
from scipy.spatial.transform import Rotation
from stepped import face_normals, grid, hill_normals, marched_ball, normal_error, terraces, voxel_ball

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.smoothing import polyharmonic
from eigenmesh.core.smoothing.backstop import report_move

COARSE = {
    "cube": samples.box(),
    "rod": awkward.box((0.01, 0.01, 3)),
    "cone": awkward.cone(40),
    "cylinder": awkward.cylinder(60),
    "creature": samples.creature(20),
    "pieces": awkward.together(samples.sphere(300), (samples.box()[0] * 0.01 + 2, samples.box()[1])),
}


def turned_over(before, after, faces):
    return np.count_nonzero((face_normals(before, faces) * face_normals(after, faces)).sum(axis=1) < 0)


@pytest.mark.parametrize("name", COARSE)
def test_the_default_barely_moves_a_coarse_shape(name):
    vertices, faces = COARSE[name]
    result = em.smooth(em.Surface(vertices, faces))
    assert result.greatest_distance < 0.02 * np.linalg.norm(np.ptp(vertices, axis=0))
    assert not result.held_back and not turned_over(vertices, result.vertices, faces)


@pytest.mark.parametrize("size", [0.0, 1.0, 1e9])
@pytest.mark.parametrize("name", COARSE)
def test_the_flow_only_contracts_and_nothing_vanishes(name, size):
    vertices, faces = COARSE[name]
    result = em.smooth(em.Surface(vertices, faces), method="flow", size=size)
    margin = 0.01 * np.ptp(vertices, axis=0).max()
    assert (result.vertices > vertices.min(axis=0) - margin).all()
    assert (result.vertices < vertices.max(axis=0) + margin).all()
    assert np.ptp(result.vertices, axis=0).max() > 0.4 * np.ptp(vertices, axis=0).max()
    assert result.greatest_distance > 0 and not result.held_back


@pytest.mark.parametrize(("pass_band", "iterations"), [(0.5, 30), (0.5, 1000), (0.1, 1000)])
def test_taubin_lifts_no_wave_by_more_than_a_tenth(pass_band, iterations):
    vertices, faces = noisy_sphere(300)
    result = em.smooth(em.Surface(vertices, faces), method="taubin", pass_band=pass_band, iterations=iterations)
    assert np.linalg.norm(result.vertices) < 1.1 * np.linalg.norm(vertices)
    assert "pass band was lowered" in result.notes[0] and not result.held_back


@pytest.mark.parametrize("shape", [noisy_sheet(12), noisy_sphere(100)], ids=["open", "closed"])
def test_fair_without_a_region_says_what_to_select(shape):
    result = em.fair(em.Surface(*shape))
    assert result.greatest_distance == 0 and "select the part to rebuild" in result.notes[0]


@pytest.mark.parametrize("continuity", ["position", "tangent", "curvature"])
def test_fair_stays_near_a_long_thin_part_with_a_steep_rim(continuity):
    profile = [
        (0, 0),
        (0.01, 0),
        (0.01, 0.1),
        (0.02, 0.1001),
        (0.02, 1),
        (0.02, 2),
        (0.01, 2.0001),
        (0.01, 2.1),
        (0, 2.1),
    ]
    vertices, faces = awkward.lathe(6, profile)
    shaft = np.hypot(*vertices[:, :2].T) > 0.015
    result = em.fair(em.Surface(vertices, faces), influence=shaft, continuity=continuity)
    assert np.hypot(*result.vertices[:, :2].T).max() < 0.1 and not result.held_back


@pytest.mark.parametrize("continuity", ["tangent", "curvature"])
def test_fair_gives_one_surface_whether_or_not_a_pole_is_factored(continuity, monkeypatch):
    vertices, faces = awkward.globe(60, 20)
    cap = vertices[:, 2] > 0.8
    vertices[cap] *= 1.1
    with_hub = em.fair(em.Surface(vertices, faces), influence=cap, continuity=continuity)
    monkeypatch.setattr(polyharmonic, "_HUB", 1000)
    without = em.fair(em.Surface(vertices, faces), influence=cap, continuity=continuity)
    assert with_hub.vertices == pytest.approx(without.vertices, abs=1e-4) and roughness(with_hub.vertices) < 0.01


def test_fair_needs_little_memory_at_a_pole_of_high_valence():
    vertices, faces = awkward.globe(3000, 6)
    surface = em.Surface(vertices, faces)
    em.fair(em.Surface(*awkward.globe(400, 6)), influence=awkward.globe(400, 6)[0][:, 2] > 0.5)
    tracemalloc.start()
    result = em.fair(surface, influence=vertices[:, 2] > 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70e6 and result.greatest_distance > 0


def test_fair_says_so_when_its_solver_stops_early(monkeypatch):
    solve = polyharmonic.solve_polyharmonic
    monkeypatch.setattr(polyharmonic, "_HUB", 0)
    monkeypatch.setattr(polyharmonic, "_MOST_ITERATIONS", 1)
    vertices, faces = noisy_sphere(500)
    surface = em.Surface(vertices, faces)
    assert solve(surface, vertices[:, 2] > 0.5, surface.boundary, 2) is None
    with pytest.raises(em.InputError, match="too degenerate"):
        em.fair(surface, influence=vertices[:, 2] > 0.5)


@pytest.mark.parametrize("move", [[np.nan, 0, 0], [0, 0, 1e6], [0.2, 0, 0]], ids=["nan", "far", "over a neighbour"])
def test_the_backstop_stops_a_bad_move_and_says_so(move):
    vertices, faces = samples.sheet(15, 15)
    displacements = np.zeros_like(vertices)
    displacements[112] = move
    result = report_move(em.Surface(vertices, faces), displacements, "")
    assert result.held_back == 1 and "Held back 1 point" in result.notes[0]
    assert result.greatest_distance < 0.1 and not turned_over(vertices, result.vertices, faces)


def test_a_huge_ground_plane_changes_nothing_on_a_small_shape():
    vertices, faces = noisy_sphere(800)
    ground = np.array([[-1, -1, 0], [1, -1, 0], [0, 1, 0.0]]) * 1e4 - [0, 0, 2], np.array([[0, 1, 2]])
    alone, together = (
        em.smooth(em.Surface(*each)) for each in ((vertices, faces), awkward.together((vertices, faces), ground))
    )
    assert together.vertices[:800] == pytest.approx(alone.vertices, abs=5e-4) and not together.notes


@pytest.mark.parametrize(
    ("make", "radius", "cell"),
    [
        (voxel_ball, 2.5, (1, 1, 1)),
        (voxel_ball, 9, (1, 1, 1)),
        (voxel_ball, 12, (1, 2, 3)),
        (marched_ball, 5, (1, 1, 1)),
        (marched_ball, 16, (0.8, 0.8, 4)),
    ],
)
def test_stairs_lose_most_of_their_normal_error_in_any_pose(make, radius, cell):
    vertices, faces = make(radius, cell)
    vertices = Rotation.from_rotvec([0.3, 0.5, 0.2]).apply(vertices)
    result = em.smooth(em.Surface(vertices, faces))
    assert normal_error(result.vertices, faces) < 0.35 * normal_error(vertices, faces)
    assert abs(result.volume_change) < 0.01 and not result.held_back


@pytest.mark.parametrize("step", [0.005, 0.025])
def test_terraces_become_a_slope(step):
    vertices, faces = terraces(70, step)
    after = em.smooth(em.Surface(vertices, faces)).vertices
    assert normal_error(after, faces, hill_normals) < 0.35 * normal_error(vertices, faces, hill_normals)


def test_a_modelled_staircase_keeps_its_steps():
    profile = [(radius, 0.2 * (step + rise)) for step, radius in enumerate(np.arange(3, 1, -0.25)) for rise in (0, 1)]
    assert not em.smooth(em.Surface(*awkward.lathe(8, [(0, 0), *profile, (0, 1.6)]))).distances.any()


@pytest.mark.parametrize("method", ["implicit", "taubin", "flow"])
@pytest.mark.parametrize("other_diagonals", [False, True])
def test_the_sides_of_a_sheet_without_thickness_move_as_one_and_keep_their_hem(method, other_diagonals):
    front, faces = grid(25)
    front[:, 2] = 0.004 * noise(625)
    quads = np.column_stack([faces[::2], faces[1::2, 2]])
    back = samples.triangulate(quads[:, ::-1]) if other_diagonals else faces[:, ::-1]
    after = em.smooth(em.Surface(*awkward.together((front, faces), (front, back))), method=method).vertices
    hem = (np.abs(front[:, :2] - 0.5) == 0.5).any(axis=1)
    assert np.array_equal(after[:625], after[625:]) and np.array_equal(after[:625][hem], front[hem])
    assert after[:625][~hem, 2].std() < 0.5 * 0.004
