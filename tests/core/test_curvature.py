import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from eigenmesh import core as em
from eigenmesh.core.geometry import samples


def curvature(vertices, faces=None, polygons=None, **options):
    return em.compute_curvature(em.Surface(vertices, faces, polygons), **options)


def torus_error(around):
    vertices, faces = samples.torus(around, around * 2 // 5, tube=0.4)
    ring, found = np.hypot(*vertices.T[:2]), curvature(vertices, faces)
    return np.hypot(found.k1 - 2.5, found.k2 - (ring - 1) / (0.4 * ring)).max()


def open_cylinder(side, radius=0.5):
    flat, faces = samples.sheet(side, side)
    turn = flat[:, 0] / radius
    return np.column_stack([radius * np.sin(turn), flat[:, 1], radius * np.cos(turn)]), faces


@pytest.mark.parametrize("radius", [1e-3, 2, 1e3])
def test_a_sphere_curves_by_one_over_its_radius(radius):
    vertices, faces = samples.sphere(400)
    found = curvature(radius * (vertices + 100), faces)
    assert np.allclose([found.k1 * radius, found.k2 * radius, found.mean * radius, found.gaussian * radius**2], 1)
    assert np.allclose(np.cross(found.direction1, found.direction2), vertices, atol=1e-6)


def test_the_worst_error_on_an_irregular_torus_falls_with_the_square_of_the_edge_length():
    coarse, fine = torus_error(40), torus_error(160)
    assert fine < coarse / 10
    assert fine < 0.01


def test_an_open_cylinder_is_right_up_to_its_border():
    coarse, fine = curvature(*open_cylinder(15)), curvature(*open_cylinder(60))
    errors = [np.hypot(found.k1 - 2, found.k2).max() for found in (coarse, fine)]
    assert errors[1] < min(errors[0] / 4, 0.005)
    assert np.abs(fine.direction2[:, 1]).min() > 0.9999


def test_the_inside_of_a_bend_has_its_curvature_in_k2():
    vertices, faces = open_cylinder(30)
    found = curvature(vertices, faces[:, ::-1])
    assert np.allclose(found.k1, 0, atol=0.02)
    assert np.allclose(found.k2, -2, atol=0.02)


def test_a_flat_sheet_is_exactly_flat_even_at_its_border():
    vertices, faces = samples.sheet()
    found = curvature(Rotation.random(random_state=0).apply(vertices), faces)
    assert not np.any([found.gaussian, found.k1, found.k2])


def test_slivers_do_not_disturb_a_sphere():
    points = np.random.default_rng(0).normal(size=(1500, 3))
    points = np.vstack([points, points[:50] + 1e-4 * points[50:100]])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    found = curvature(points, ConvexHull(points).simplices)
    assert np.allclose([found.k1, found.k2], 1, atol=1e-4)


def test_a_box_curves_only_across_its_edges_and_at_its_corners():
    vertices, faces = samples.box(6)
    found, sides = curvature(vertices, faces), np.isclose(np.abs(vertices), 1).sum(axis=1)
    assert not found.mean[sides == 1].any()
    assert np.allclose(found.k1[sides == 2], np.pi / 2 * 3)
    assert np.allclose(found.k2[sides == 2], 0)
    assert (found.gaussian[sides == 3] > 0).all()


def test_the_default_cube_curves_like_a_sphere_of_its_size():
    found = curvature(*samples.box())
    assert np.allclose([found.k1, found.k2], np.pi / 6)


def test_a_tube_of_long_thin_faces_curves_by_one_over_its_radius():
    turn, step = np.linspace(0, 2 * np.pi, 32, endpoint=False), np.arange(32)
    vertices = np.vstack([np.column_stack([np.cos(turn), np.sin(turn), np.full(32, z)]) for z in (0, 20)])
    quads = np.column_stack([step, (step + 1) % 32, (step + 1) % 32 + 32, step + 32])
    found = curvature(vertices, samples.triangulate(quads))
    assert np.allclose(found.k1, 1, atol=0.02)
    assert np.allclose(found.k2, 0, atol=0.02)


def test_the_diagonals_of_quads_do_not_matter():
    vertices, faces = samples.creature(24)
    quads, polygons = faces.reshape(-1, 6)[:, [0, 1, 2, 5]], np.arange(len(faces)) // 2
    first = curvature(vertices, faces, polygons)
    second = curvature(vertices, samples.triangulate(np.roll(quads, 1, axis=1)), polygons)
    assert np.isclose(first.mean, second.mean).mean() > 0.95  # Folded quads have only one usable diagonal.


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1e-3, 1, 1e3]))
def test_curvature_follows_a_turned_scaled_and_reordered_shape(seed, scale):
    vertices, faces = samples.creature(24)
    turn, order = Rotation.random(random_state=seed), np.random.default_rng(seed).permutation(len(vertices))
    before, after = curvature(vertices, faces), curvature(scale * turn.apply(vertices)[order], order.argsort()[faces])
    assert (after.k1 >= after.k2).all()
    assert np.allclose([after.k1 * scale, after.k2 * scale], [before.k1[order], before.k2[order]], atol=1e-5)
    assert np.allclose(after.direction1, turn.apply(before.direction1)[order], atol=1e-4)


def test_a_radius_sees_past_noise():
    vertices, faces = samples.sphere(5000)
    vertices *= 1 + np.random.default_rng(0).normal(0, 0.002, (5000, 1))
    errors = [np.abs(curvature(vertices, faces, radius=radius).mean - 1).mean() for radius in (0, 0.3)]
    assert errors[1] < min(errors[0] / 5, 0.15)


def test_a_cloud_curves_outward():
    vertices, _ = samples.torus(120, 48, tube=0.4)
    assert np.allclose(curvature(vertices).k1, 2.5, atol=0.1)


def test_loose_vertices_and_a_lone_triangle_get_zeros():
    found = curvature([[0, 0, 0], [1, 0, 0], [0, 1, 0], [5, 5, 5]], [[0, 1, 2]])
    assert not np.any([found.k1, found.k2])
    assert np.allclose(np.linalg.norm(found.direction1, axis=1), [1, 1, 1, 0])


@pytest.mark.parametrize("side", [1, -1])
def test_a_cloud_takes_its_sign_from_the_given_normals(side):
    points = np.random.default_rng(0).normal(size=(1500, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    assert np.median(em.compute_curvature(em.Surface(points, normals=side * points)).mean) == pytest.approx(side, 0.02)
