import dirt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

WEIGHTS = ["delaunay", "cotangent", "uniform", "normalized"]
RIGHT_TRIANGLE = [[0, 0, 0], [2, 0, 0], [0, 1, 0]], [[0, 1, 2]]


def dense(*shape, **options):
    laplacian = em.build_laplacian(em.Surface(*shape), **options)
    return laplacian.stiffness.toarray(), laplacian.mass.diagonal()


def test_a_triangle_worked_by_hand():
    stiffness, voronoi = dense(*RIGHT_TRIANGLE, weights="cotangent")
    assert stiffness == pytest.approx(np.array([[1.25, -0.25, -1], [-0.25, 0.25, 0], [-1, 0, 1]]))
    assert voronoi == pytest.approx([0.5, 0.25, 0.25])
    assert dense(*RIGHT_TRIANGLE, weights="cotangent", mass="barycentric")[1] == pytest.approx([1 / 3] * 3)
    assert dense(*RIGHT_TRIANGLE, weights="normalized")[1] == pytest.approx([2, 2, 2])


def test_cotangent_stiffness_is_the_dirichlet_energy_of_the_gradient():
    vertices, faces = dirt.lobed(150)
    field = np.random.default_rng(0).normal(size=150)
    sides, rises = vertices[faces[:, 1:]] - vertices[faces[:, :1]], field[faces[:, 1:]] - field[faces[:, :1]]
    gradients = np.einsum("tij,tj->ti", np.linalg.pinv(sides), rises)
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
    energy = field @ dense(vertices, faces, weights="cotangent")[0] @ field
    assert energy == pytest.approx(areas @ (gradients**2).sum(axis=1))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_stiffness_is_symmetric_and_positive_semidefinite_on_a_filthy_mesh(weights):
    stiffness, masses = dense(*dirt.filthy(*dirt.lobed(100)), weights=weights)
    assert np.array_equal(stiffness, stiffness.T) and np.abs(stiffness.sum(axis=1)).max() < 1e-9
    assert np.linalg.eigvalsh(stiffness[:102, :102]).min() > -1e-9 and masses.min() > 0


@given(st.sampled_from(WEIGHTS), st.sampled_from([1e-3, 1.0, 1e3]), st.integers(0, 99))
def test_pose_scale_and_order_do_not_matter(weights, scale, seed):
    vertices, faces = dirt.fin(*dirt.lobed(80))
    order = np.random.default_rng(seed).permutation(len(vertices))
    stiffness, masses = dense(vertices, faces, weights=weights)
    moved = dense((vertices[order] @ dirt.TURN.T + 1e4) * scale, np.argsort(order)[faces], weights=weights)
    assert np.abs(moved[0] - stiffness[order][:, order]).max() < 1e-7
    assert moved[1] == pytest.approx(masses[order] * (scale**2 if weights in WEIGHTS[:2] else 1))


def test_delaunay_weights_of_a_stretched_sheet_are_those_of_its_planar_delaunay_triangulation():
    vertices, faces = samples.sheet(14, 14)
    vertices[:, 0] *= 2.5
    inner = ((vertices[:, :2] > [0.6, 0.25]) & (vertices[:, :2] < [1.9, 0.75])).all(axis=1)
    assert np.triu(dense(vertices, faces, weights="cotangent")[0], 1).max() > 0.1
    planar = dense(vertices, Delaunay(vertices[:, :2]).simplices, weights="cotangent")[0]
    stiffness = dense(vertices, faces)[0]
    assert np.abs(stiffness - planar)[inner].max() < 1e-9 and np.triu(stiffness, 1).max() < 1e-8


def test_the_laplacian_of_a_sphere_is_twice_its_mean_curvature_normal():
    vertices, faces = samples.sphere(800)
    stiffness, masses = dense(4 * vertices, faces)
    assert np.abs(stiffness @ (4 * vertices) / masses[:, None] - 0.5 * vertices).mean() < 0.01


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_diagonal_that_splits_a_quad_does_not_matter(weights):
    vertices, faces = samples.torus(14, 9)
    quads, polygons = np.column_stack([faces[::2], faces[1::2, 2]]), np.arange(len(faces)) // 2
    quads[::3] = np.roll(quads[::3], 1, axis=1)
    one = dense(vertices, faces, polygons, weights=weights)
    other = dense(vertices, samples.triangulate(quads), polygons, weights=weights)
    assert np.abs(one[0] - other[0]).max() < 1e-9 and one[1] == pytest.approx(other[1])


def test_only_the_real_edges_of_polygons_carry_uniform_weights():
    stiffness, _ = dense(*samples.box(), np.arange(12) // 2, weights="uniform")
    assert stiffness.diagonal().tolist() == [3] * 8


@pytest.mark.parametrize(("options", "cause"), [({"weights": "x"}, "one of delaunay"), ({"weight": 1}, "unknown")])
def test_a_wrong_option_is_refused(options, cause):
    with pytest.raises(em.InputError, match=cause):
        dense(*RIGHT_TRIANGLE, **options)
