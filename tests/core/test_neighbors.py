import numpy as np
import point_clouds as clouds
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from eigenmesh import core as em
from eigenmesh.core.geometry.cloud import triangulate_cloud
from eigenmesh.core.geometry.knn import nearest
from eigenmesh.core.geometry.point_tree import coarsen, sort_cloud


@given(st.integers(0, 999), st.integers(1, 900), st.integers(1, 70), st.sampled_from([0, 2, 7]))
def test_neighbours_are_the_nearest_however_uneven_the_cloud(seed, size, count, decades):
    random = np.random.default_rng(seed)
    points = random.normal(size=(size, 3)) * 10 ** random.uniform(0, decades, (size, 1))
    cloud = sort_cloud(np.vstack([points, points[: size // 3]]))
    placed = cloud.tree.points[:, :3]
    assert len(placed) == size
    assert np.allclose(placed[cloud.slots[:size]] @ cloud.axes * cloud.size + cloud.center, points, atol=1e-6)
    neighbors, reach = nearest(cloud.tree, count)
    expected = KDTree(placed).query(placed, range(1, min(count, size) + 1))[0]
    assert np.allclose(np.linalg.norm(placed[neighbors] - placed[:, None], axis=2), expected, rtol=1e-3, atol=0)
    assert np.allclose(reach, expected[:, -1], rtol=1e-3, atol=1e-14)


def test_coarse_cells_keep_the_weight_and_the_centroid():
    tree = sort_cloud(clouds.torus()[0]).tree
    cells = coarsen(tree, 32).points
    assert cells[:, 3].sum() == pytest.approx(4000)
    assert cells[:, 3].max() <= 32
    assert np.allclose(cells[:, 3] @ cells[:, :3], tree.points[:, :3].sum(axis=0), atol=1e-8)


def test_the_fans_of_a_regular_grid_agree_on_every_diagonal():
    triangles, _, border = triangulate_cloud(clouds.grid(12) @ clouds.turn())
    distinct, repeats = np.unique(np.sort(triangles, axis=1), axis=0, return_counts=True)
    assert len(distinct) == 2 * 11 * 11
    assert (repeats == 3).all()
    assert border.sum() == 44


def test_a_sampled_sphere_has_the_spectrum_of_a_sphere():
    values = em.compute_spectrum(em.Surface(2 * clouds.sphere(3000)[0]), 16).values
    assert np.allclose(4 * values, np.repeat([0, 2, 6, 12], [1, 3, 5, 7]), rtol=0.03, atol=1e-6)


def test_distances_on_a_cloud_follow_the_surface():
    points = clouds.sphere(3000)[0]
    distances = em.compute_distance(em.Surface(points), [0]).values
    assert np.abs(distances - np.arccos((points @ points[0]).clip(-1, 1))).mean() < 0.06


def test_signatures_on_a_cloud_respect_its_symmetry():
    points = clouds.sphere(3000)[0] * [2, 1, 1]
    values = em.compute_signature(em.Surface(points)).values.reshape(3000, -1)[:, 0]
    tips, other_tips, waist = (
        values[part].mean() for part in (points[:, 0] > 1.9, points[:, 0] < -1.9, abs(points[:, 0]) < 0.2)
    )
    assert abs(tips - other_tips) < 0.25 * abs(tips - waist)


def test_smoothing_a_cloud_removes_noise_and_keeps_its_size():
    points = clouds.noisy(clouds.sphere(3000)[0], 0.01)
    radii = np.linalg.norm(em.smooth(em.Surface(points)).vertices, axis=1)
    assert radii.std() < 0.006
    assert radii.mean() == pytest.approx(1, abs=0.01)
