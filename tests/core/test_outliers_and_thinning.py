import numpy as np
import point_clouds as clouds
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from eigenmesh import core as em
from eigenmesh.core.geometry import scanners, scenes


def test_outliers_are_the_strays_and_not_edges_borders_or_sparse_parts():
    random = np.random.default_rng(0)
    surface = np.vstack([clouds.noisy(clouds.box()[0], 0.002), clouds.terrain(1500)[0] - [0, 0, 3]])
    spikes = clouds.box(40, seed=1)[0] * random.uniform(1.2, 1.6, (40, 1))
    clump = random.normal([0, 0, 2], 0.01, (8, 3))
    points = np.vstack([surface, spikes, clump, [[50, 0, 0]]])
    found = em.find_outliers(points).outliers
    assert found[:5500].mean() < 0.002
    assert found[5500:5540].mean() > 0.9
    assert found[5540:].all()
    assert (
        em.find_outliers(points, strictness=0).outliers.sum()
        < found.sum()
        < em.find_outliers(points, strictness=1).outliers.sum()
    )
    assert "too few" in em.find_outliers(np.eye(3)).notes[0]


@pytest.mark.parametrize("step", [0, 1.5, 4])
def test_a_depth_cameras_steps_are_no_outliers_but_its_flying_pixels_are(step):
    frame = scanners.depth_camera(scenes.table_top(), (0, -0.6, 0.8), (0, 0, 0), scanners.Camera(200, 150, step=step))
    scan = scanners.with_strays(frame, 0.01, 0.2)
    found, stray = em.find_outliers(scan.points).outliers, ~scan.normals.any(axis=1)
    assert found[~stray].mean() < 0.005
    assert found[np.linalg.norm(scan.points - frame.points, axis=1) > 0.15].mean() > 0.85


def test_a_clump_of_a_hundred_is_found_and_a_small_surface_is_not():
    clump = np.random.default_rng(0).normal([0, 0, 3], 0.02, (100, 3))
    sign = clouds.grid(10) * 0.02 + [3, 0, 0]
    found = em.find_outliers(np.vstack([clump, sign, clouds.sphere(10_000)[0]])).outliers
    assert found[:100].all() and not found[100:].any()


def test_far_foliage_is_no_haze():
    scan = scanners.spinning_lidar(scenes.terrain(100, 0.3, houses=0, trees=30), (0, 0, 1.8), rings=64, steps=700)
    foliage = scan.truth[:, 2] > 3
    assert foliage.sum() > 1000 and em.find_outliers(scan.points).outliers[foliage].mean() < 0.03


@given(st.integers(0, 999), st.floats(0.01, 5))
def test_thinning_leaves_no_pair_closer_than_the_spacing_and_no_point_farther(seed, spacing):
    points = clouds.torus(600, seed)[0]
    points = np.vstack([np.add([*points, *points[:50]], [5e5, 5e6, 0]), np.zeros((1, 3))])
    kept = em.thin_points(points, spacing).kept
    tree = KDTree(points[kept])
    assert kept[-1] and not tree.query_pairs(spacing * (1 - 1e-6))
    assert tree.query(points)[0].max() < spacing * (1 + 1e-6)


def test_the_automatic_spacing_keeps_about_a_quarter_in_any_unit_and_order():
    points = clouds.torus()[0] * [1, 0.8, 1]
    result, scaled = em.thin_points(points), em.thin_points(1000 * points[::-1])
    assert 0.18 < result.kept.mean() < 0.35
    assert scaled.spacing == pytest.approx(1000 * result.spacing)
    assert np.mean(scaled.kept[::-1] == result.kept) > 0.99
    assert "all stay" in em.thin_points(points, 1e-9).notes[0]
    assert em.thin_points(np.ones((5, 3))).kept.sum() == 1
