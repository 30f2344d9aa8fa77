"""What lies far from a shape changes nothing about it."""

import numpy as np
import point_clouds as clouds
import pytest

from eigenmesh import core as em
from eigenmesh.core.bulk import find_bulk
from eigenmesh.core.geometry import samples

SURVEY = np.array([5e5, 5.4e6, 100])
SCAN = clouds.noisy(clouds.torus(3000)[0], 0.004) + SURVEY
STRAYS = {
    "origin": np.zeros((1, 3)),
    "heap of zeros": np.zeros((20_000, 3)),
    "a few": SURVEY + np.random.default_rng(0).normal(size=(9, 3)) * 10.0 ** np.arange(2, 11)[:, None],
    "speck": clouds.sphere(600)[0],
    "largest float": np.full((2, 3), 3.4e38) * [[1], [-1]],
}


@pytest.mark.parametrize("strays", STRAYS.values(), ids=STRAYS)
def test_a_cloud_keeps_its_frame_points_and_area(strays):
    clean, surface = em.Surface(SCAN), em.Surface(np.vstack([SCAN, strays]))
    assert surface.scale == clean.scale and np.array_equal(surface.center, clean.center)
    assert np.array_equal(surface.points[:3000], clean.points)
    assert surface.areas[surface.triangles.min(axis=1) < 3000].sum() == pytest.approx(clean.areas.sum())


@pytest.mark.parametrize("method", ["pca", "robust", "learned"])
@pytest.mark.parametrize("strays", STRAYS.values(), ids=STRAYS)
def test_normals_stay_as_they_were(strays, method):
    clean = em.estimate_normals(SCAN, method=method).normals
    normals = em.estimate_normals(np.vstack([strays, SCAN]), method=method).normals
    assert np.isfinite(normals).all()
    assert np.percentile(clouds.degrees(normals[len(strays) :], clean), 99.5) < 0.1


@pytest.mark.parametrize("name", ["origin", "heap of zeros", "a few", "largest float"])
def test_the_strays_are_the_only_new_outliers(name):
    found = em.find_outliers(np.vstack([SCAN, STRAYS[name]])).outliers
    assert found[3000:].all() and np.array_equal(found[:3000], em.find_outliers(SCAN).outliers)


def test_two_scans_far_apart_keep_their_points_and_normals():
    points, truth = clouds.sphere(2000)
    both = np.vstack([points, points + SURVEY])
    assert len(em.Surface(both).points) == 4000
    assert np.percentile(clouds.degrees(em.estimate_normals(both).normals, np.vstack([truth, truth])), 99) < 3


def test_a_ground_plane_leaves_the_frame_to_the_model():
    vertices, faces = samples.sphere(300)
    ground = 5000 * np.array([[-1, -1, 0], [1, -1, 0], [0, 1, 0]])
    surface = em.Surface(np.vstack([0.05 * vertices, ground]), np.vstack([faces, [[300, 301, 302]]]))
    assert surface.scale == em.Surface(0.05 * vertices, faces).scale and len(surface.points) == 303


@pytest.mark.parametrize("distance", [1e3, 1e5, 1e7])
def test_a_far_vertex_does_not_turn_a_mesh_inside_out(distance):
    vertices, faces = samples.sphere(300)
    vertices[100] *= -distance
    surface = em.Surface(vertices, faces)
    kept = (faces[surface.triangle_sources] != 100).all(axis=1)
    assert surface.scale == 2
    assert (np.sum(surface.triangle_normals * surface.points[surface.triangles[:, 0]], axis=1)[kept] > 0).all()


def test_an_uneven_shape_is_all_bulk():
    radii = np.geomspace(0.1, 100, 5000)[:, None]
    assert find_bulk(clouds.sphere(5000)[0] * radii).all()
