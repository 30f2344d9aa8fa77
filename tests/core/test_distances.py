import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

METHODS = ["geodesic", "biharmonic"]


def distance(vertices, faces, sources, **options):
    return em.compute_distance(em.Surface(vertices, faces), sources, **options).values


def rolled(flat, radius):
    turn = flat[:, 0] / radius
    return np.column_stack([radius * np.sin(turn), flat[:, 1], radius * np.cos(turn)])


def sphere_error(count, as_cloud=False):
    vertices, faces = samples.sphere(count)
    arcs = np.arccos((vertices @ vertices[0]).clip(-1, 1))
    return np.abs(distance(5 * vertices, None if as_cloud else faces, [0]) / 5 - arcs).max()


def test_geodesics_on_a_sphere_converge_to_arcs():
    assert sphere_error(6000) < min(sphere_error(400) / 2, 0.02)


def test_geodesics_cross_a_cloud():
    assert sphere_error(3000, as_cloud=True) < 0.04


@pytest.mark.parametrize("sources", [[0], [100, 820, 1500], range(40)])
def test_distance_on_a_rolled_sheet_is_that_to_the_nearest_source_on_the_flat_one(sources):
    flat, faces = samples.sheet(40, 40)
    found = distance(rolled(flat, 0.2), faces, list(sources))
    assert np.abs(found - cdist(flat, flat[list(sources)]).min(axis=1)).max() < 0.05
    assert not found[list(sources)].any()


def test_geodesics_reach_the_end_of_a_strip_on_which_heat_underflows():
    flat, faces = samples.sheet(3000, 4, 1000, 1)
    assert np.abs(distance(rolled(flat, 170), faces, [0]) - np.linalg.norm(flat, axis=1)).max() < 0.3


def test_long_thin_triangles_do_not_mislead_the_heat():
    flat, faces = samples.sheet(40, 40)
    flat[:, 1] *= 0.05
    assert np.abs(distance(rolled(flat, 0.2), faces, [0]) - np.linalg.norm(flat, axis=1)).max() < 0.02


def test_biharmonic_distance_is_that_of_the_greens_function():
    surface = em.Surface(*samples.torus(12, 6))
    laplacian = em.build_laplacian(surface)
    green = np.linalg.pinv(laplacian.stiffness.toarray(), hermitian=True, rcond=1e-10)
    masses = laplacian.mass.diagonal()
    responses = green - green[3]
    responses -= (responses @ masses / masses.sum())[:, None]
    assert np.allclose(em.compute_distance(surface, [3], method="biharmonic").values, np.sqrt(responses**2 @ masses))


@pytest.mark.parametrize("method", METHODS)
def test_what_no_path_reaches_gets_the_greatest_distance_and_a_note(method):
    vertices, faces = samples.sphere(200)
    scene = em.Surface(np.vstack([vertices, vertices + 3, [[9, 9, 9]]]), np.vstack([faces, faces + 200]))
    found = em.compute_distance(scene, [0], method=method)
    assert found.reached.tolist() == [True] * 200 + [False] * 201
    assert np.allclose(found.values[:200], distance(vertices, faces, [0], method=method), atol=1e-4)
    assert (found.values[200:] == found.values[:200].max()).all()
    assert "201 vertices" in found.notes[0]


@pytest.mark.parametrize("method", METHODS)
def test_no_source_is_refused_and_all_sources_give_zero(method):
    with pytest.raises(em.InputError, match="no vertex is selected"):
        distance(*samples.box(), np.zeros(8, bool), method=method)
    assert not distance(*samples.box(), np.ones(8, bool), method=method).any()
