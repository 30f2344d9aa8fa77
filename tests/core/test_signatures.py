import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.spectral import filter_banks

METHODS = ["heat", "wave", "wavelet"]


def signature(vertices, faces=None, **options):
    return em.compute_signature(em.Surface(vertices, faces), **{"count": 40, **options}).values


@pytest.mark.parametrize("count", range(10, 50, 3))
def test_the_cut_never_splits_a_repeated_eigenvalue(count):
    degrees = np.sqrt(np.arange(count)).astype(int)
    kept = filter_banks.count_before_gap(degrees * (degrees + 1) + 1e-3 * np.arange(count))
    assert kept == int(np.sqrt(count - 1)) ** 2


def test_wavelet_levels_hold_the_kernels_of_the_paper():
    values = np.array([0, 0.25, 0.75, 2, 5, 10, 10, 20, 20])
    found = filter_banks.wavelet_signature(values, np.eye(9), levels=2)
    assert found.shape == (9, 5)
    assert np.allclose(found[:5, 0], [0, 0.25, 1.375, 0.25, 0.04])
    assert np.allclose(found[[0, 4], 1], [1.3849, 0])


@pytest.mark.parametrize("method", METHODS)
def test_every_place_on_a_sphere_is_the_same(method):
    assert np.allclose(signature(*samples.sphere(1500), method=method), 1, atol=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_signatures_ignore_pose_scale_order_and_other_islands(method):
    vertices, faces = samples.creature(28)
    speck, speck_faces = samples.box()
    order = np.random.default_rng(0).permutation(len(vertices))
    moved = np.vstack([1e3 * Rotation.random(random_state=0).apply(vertices)[order], speck + 2e3])
    found = signature(moved, np.vstack([order.argsort()[faces], speck_faces + len(vertices)]), method=method)
    assert np.allclose(found[:-8], signature(vertices, faces, method=method)[order], atol=0.01)
    assert np.allclose(found[-8:], 1)


def test_bending_a_sheet_keeps_its_signature():
    flat, faces = samples.sheet(30, 20, 1.5, 1)
    rolled = np.column_stack([np.sin(flat[:, 0]), flat[:, 1], np.cos(flat[:, 0])])
    assert np.allclose(signature(flat, faces), signature(rolled, faces), rtol=0.01)


def test_a_cloud_has_the_signature_of_its_mesh():
    vertices, faces = samples.torus(80, 30)
    assert np.allclose(signature(vertices), signature(vertices, faces), rtol=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_one_triangle_gets_what_can_be_had(method):
    found = em.compute_signature(em.Surface(np.eye(3), [[0, 1, 2]]), method=method)
    assert np.allclose(found.values, 1)
    assert "Only 3" in found.notes[0]


def test_one_foot_finds_the_others_and_not_the_body():
    vertices, faces = samples.creature(48)
    feet = [np.argmin(vertices @ [x, y, 3]) for x in (-1, 1) for y in (-1, 1)]
    likeness = em.compute_resemblance(em.Surface(vertices, faces), feet[:1]).values
    assert likeness[feet[0]] == 1
    assert likeness[feet].min() > 0.5
    assert likeness[np.linalg.norm(vertices, axis=1) < 0.3].max() < 0.05


def test_a_copy_on_another_island_is_found():
    vertices, faces = samples.creature(24)
    pair = em.Surface(np.vstack([vertices, vertices + 3]), np.vstack([faces, faces + len(vertices)]))
    assert em.compute_resemblance(pair, [7], count=30).values[len(vertices) + 7] > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_small_islands_that_are_solved_together_get_what_each_gets_alone(method):
    pieces = [samples.sheet(5, 4, width, seed=width) for width in (1, 2, 3)]
    vertices = np.vstack([points + 10 * number for number, (points, _) in enumerate(pieces)])
    faces = np.vstack([triangles + 20 * number for number, (_, triangles) in enumerate(pieces)])
    alone = np.vstack([signature(*piece, method=method) for piece in pieces])
    assert np.allclose(signature(vertices, faces, method=method), alone)
