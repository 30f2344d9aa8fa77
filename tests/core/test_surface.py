import dirt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

SHAPE = dirt.lobed(200)


def volume(surface):
    return np.linalg.det(surface.points[surface.triangles]).sum() / 6 * surface.scale**3


@pytest.mark.parametrize("soil", [dirt.soup, dirt.seams, dirt.mixed_winding, dirt.repeated, dirt.loose, dirt.cap])
def test_dirt_leaves_the_same_closed_surface(soil):
    clean, surface = em.Surface(*SHAPE), em.Surface(*soil(*SHAPE))
    assert volume(surface) == pytest.approx(volume(clean))
    assert surface.area * surface.scale**2 == pytest.approx(clean.area * clean.scale**2)
    assert (surface.edge_uses == 2).all() and surface.island_count == 1 and surface.areas.min() > 1e-6


def test_a_clean_mesh_keeps_its_order():
    surface = em.Surface(*SHAPE)
    assert np.array_equal(surface.vertex_map, np.arange(200)) and np.array_equal(surface.triangles, SHAPE[1])


def test_the_inputs_are_neither_changed_nor_kept():
    vertices, faces = dirt.mixed_winding(SHAPE[0].copy(), SHAPE[1].astype(np.int32))
    before = faces.copy()
    surface = em.Surface(vertices, faces)
    vertices += 1
    assert np.array_equal(faces, before) and np.array_equal(surface.vertices, SHAPE[0])


def test_seams_that_differ_by_rounding_are_joined():
    vertices, faces = dirt.soup(*SHAPE)
    vertices += np.random.default_rng(0).uniform(-2e-7, 2e-7, vertices.shape)
    assert len(em.Surface(vertices, faces).points) == 200


def test_small_details_of_a_vast_scene_are_not_joined():
    vertices, faces = samples.sheet(5, 5, 1e-3, 1e-3)
    far = np.vstack([vertices, [[1e4, 0, 0], [1e4, 1, 0], [1e4, 0, 1]]])
    assert len(em.Surface(far, np.vstack([faces, [[25, 26, 27]]])).points) == 28


def test_closed_parts_that_touch_stay_apart_unless_they_come_without_indices():
    vertices, faces = samples.box()
    pair = np.vstack([vertices, vertices + 2]), np.vstack([faces, faces + 8])
    assert em.Surface(*pair).island_count == 2
    assert em.Surface(*dirt.soup(*pair)).island_count == 1


def test_a_closed_shape_faces_outward_and_an_open_one_keeps_its_front():
    assert volume(em.Surface(SHAPE[0], SHAPE[1][:, ::-1])) > 0
    vertices, faces = samples.sphere(200)
    bowl = faces[vertices[faces, 2].max(axis=1) < 0, ::-1]
    bowl[0] = bowl[0, ::-1]
    assert (em.Surface(vertices, bowl).triangle_normals[:, 2] > 0).all()


def test_joined_vertices_move_together_and_loose_ones_stay():
    vertices, faces = dirt.loose(*dirt.soup(*SHAPE))
    surface = em.Surface(vertices, faces)
    moved = surface.displace(np.random.default_rng(0).normal(size=surface.points.shape))
    assert len(np.unique(moved[:-3], axis=0)) == 200 and np.array_equal(moved[-3:], vertices[-3:])
    assert np.array_equal(surface.displace(np.zeros_like(surface.points)), vertices)


def test_the_corners_of_a_collapsed_face_follow_the_surface():
    vertices, faces = dirt.soup(SHAPE[0], np.vstack([SHAPE[1], [[5, 5, 6]]]))
    surface = em.Surface(vertices, faces)
    assert (surface.vertex_map >= 0).all() and len(surface.points) == 200


def test_joined_vertices_take_their_least_weight():
    vertices, faces = dirt.seams(*SHAPE)
    surface = em.Surface(vertices, faces)
    least = surface.to_vertices(surface.least_weights(np.arange(len(vertices)) < 200))
    assert not least[200:].any() and least.sum() == 400 - len(vertices)


def test_a_repeated_face_gets_the_label_of_its_original_and_a_polygon_one_label():
    surface = em.Surface(*dirt.repeated(*SHAPE))
    labels, count = surface.to_faces(np.arange(len(surface.triangles))), len(SHAPE[1])
    assert np.array_equal(labels[count:], np.concatenate([labels[:count:7], labels[:count:11]]))
    labels = em.Surface(*samples.box(2), polygons=np.arange(48) // 2).to_faces(np.arange(48))
    assert np.array_equal(labels[::2], labels[1::2]) and len(set(labels)) == 24


@given(st.integers(0, 10**6), st.integers(4, 12), st.integers(1, 40))
def test_any_triangles_on_a_small_lattice_give_a_sound_laplacian_or_a_refusal(seed, count, face_count):
    random = np.random.default_rng(seed)
    vertices, faces = random.integers(0, 3, (count, 3)), random.integers(0, count, (face_count, 3))
    if not np.cross(*(vertices[faces[:, k]] - vertices[faces[:, 0]] for k in (1, 2))).any():
        with pytest.raises(em.InputError, match="zero area"):
            em.Surface(vertices, faces)
        return
    surface = em.Surface(vertices, faces)
    laplacian = em.build_laplacian(surface)
    stiffness = laplacian.stiffness.toarray()
    assert len(np.unique(np.sort(surface.triangles), axis=0)) == len(surface.triangles)
    assert (stiffness - np.diag(stiffness.diagonal())).max() < 1e-6 and laplacian.mass.diagonal().min() > 0
    assert laplacian.mass.sum() == pytest.approx(surface.area * surface.scale**2)
    assert len(surface.to_faces(np.arange(len(surface.triangles)))) == face_count


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (np.empty((0, 3)), np.empty((0, 3), int), "empty"),
        ([[0, 0, 0], [1, 0, 0], [0, np.nan, 0]], [[0, 1, 2]], "NaN"),
        ([[0, 0, 0], [1, 0, 0], [0, np.inf, 0]], [[0, 1, 2]], "infinite"),
        (np.eye(3), [[0, 1, 3]], "out of range"),
        (np.eye(3), [[0, 1, -1]], "out of range"),
        (np.eye(3), [[0.5, 1, 2]], "integer"),
        (np.eye(3), [[0, 1, 2, 0]], "triangles"),
        (np.eye(3), [[0, 1, 2], [0, 1]], "regular"),
        (np.eye(3)[:, :2], [[0, 1, 2]], r"\(n, 3\)"),
        (np.ones((3, 3)), [[0, 1, 2]], "zero area"),
        (np.ones((9, 3)), None, "distinct"),
    ],
)
def test_bad_input_is_refused_with_its_cause(vertices, faces, cause):
    with pytest.raises(em.InputError, match=cause):
        em.Surface(vertices, faces)


def test_a_cloud_keeps_the_normals_that_it_is_given_and_fills_in_the_missing():
    points = samples.sphere(500)[0]
    given = -3 * points
    assert np.allclose(em.Surface(points, normals=given).oriented_normals, -points)
    given[::5], given[1::5] = 0, np.nan
    surface = em.Surface(points, normals=given)
    assert np.allclose(surface.normals[2::5], -points[2::5]) and np.allclose(surface.normals, -points, atol=0.05)
    assert np.allclose(em.Surface(points).oriented_normals, points, atol=0.05)
    with pytest.raises(em.InputError, match="one row for each point"):
        em.Surface(points, normals=given[1:])
    with pytest.raises(em.InputError, match="only a cloud"):
        em.Surface(*samples.sphere(500), normals=given)
