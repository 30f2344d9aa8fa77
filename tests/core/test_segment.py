from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from sklearn.metrics import rand_score

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.geometry.graph import components

creature = cache(samples.creature)
LANDMARKS = [[0, 0, 0.22], [0.86, 0, 0.42], [-0.82, 0, 0.4]] + [
    [x, y, -0.75] for x in (-0.35, 0.35) for y in (-0.24, 0.24)
]
"""The back, the nose, the tail and the four feet."""


def segment(vertices, faces=None, polygons=None, **options):
    return em.segment(em.Surface(vertices, faces, polygons), **options)


def at_landmarks(places, labels):
    return set(labels[KDTree(places).query(LANDMARKS)[1]])


def joined(*meshes):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    islands = np.arange(len(meshes)).repeat([len(each) for each in faces])
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces), islands


def ball(center, radius=1.0, count=60):
    vertices, faces = samples.sphere(count)
    return vertices * radius + center, faces


def pieces(surface, labels):
    sides = np.flatnonzero(surface.twins.ravel() >= 0)
    pairs = np.column_stack([sides // 3, surface.twins.ravel()[sides] // 3])
    return components(pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]], len(labels)).max() + 1


def test_one_click_frees_the_legs_head_and_tail():
    vertices, faces = creature()
    result = segment(vertices, faces)
    assert len(at_landmarks(vertices[faces].mean(axis=1), result.labels)) == 7
    assert 7 <= result.parts <= 11


def test_a_cloud_gets_the_same_limbs_and_strays_get_a_part():
    points = np.vstack([creature()[0], [[0.35, 0.24, -3]]])
    labels = segment(points).labels
    assert len(at_landmarks(points, labels)) == 7
    assert labels[-1] == labels[KDTree(points[:-1]).query(points[-1])[1]]


def test_the_border_follows_the_crease_between_two_unequal_balls():
    def distances(points):
        return [np.linalg.norm(points - [x, 0, 0], axis=-1) - radius for x, radius in ((-0.3, 0.55), (0.4, 0.35))]

    vertices, faces = samples.isosurface(lambda points: np.minimum(*distances(points)), 70)
    result = segment(vertices, faces)
    assert result.parts == 2
    assert np.mean(result.labels == np.argmin(distances(vertices[faces].mean(axis=1)), axis=0)) > 0.99


def test_a_ball_has_no_natural_parts_but_is_halved_on_request():
    assert "no natural parts" in segment(*samples.sphere(2000)).notes[0]
    assert np.bincount(segment(*samples.sphere(2000), parts=2).labels).min() > 1000


@given(st.integers(1, 60), st.sampled_from([creature, samples.torus, samples.sheet]))
def test_parts_are_connected_as_many_as_asked_and_largest_first(parts, shape):
    surface = em.Surface(*shape())
    labels = em.segment(surface, parts=parts).labels
    assert pieces(surface, labels) == labels.max() + 1 == parts
    assert (np.diff(np.bincount(labels, surface.areas)) <= 1e-12).all()


def test_the_result_does_not_depend_on_earlier_calls():
    surface = em.Surface(*creature())
    em.segment(surface, parts=30).labels[:] = 0
    assert np.array_equal(em.segment(surface, parts=8).labels, segment(*creature(), parts=8).labels)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_size_place_and_order_do_not_matter(scale):
    (vertices, faces), rng = creature(), np.random.default_rng(0)
    order, face_order = rng.permutation(len(vertices)), rng.permutation(len(faces))
    moved = (Rotation.random(random_state=1).apply(vertices) + 1e4) * scale
    labels = segment(moved[order], np.argsort(order)[faces[face_order]], parts=7).labels
    assert rand_score(labels, segment(vertices, faces, parts=7).labels[face_order]) > 0.995


def test_loose_faces_and_mixed_winding_give_the_joined_result():
    vertices, faces = creature()
    soup = np.arange(faces.size).reshape(-1, 3)
    soup[::3] = soup[::3, ::-1]
    assert rand_score(segment(vertices[faces.ravel()], soup).labels, segment(vertices, faces).labels) > 0.995


def test_a_finer_rougher_mesh_gives_the_same_parts():
    (vertices, faces), (finer, finer_faces) = creature(), creature(110)
    finer = finer + np.random.default_rng(0).normal(0, 0.002, finer.shape)
    nearest = KDTree(finer[finer_faces].mean(axis=1)).query(vertices[faces].mean(axis=1))[1]
    assert rand_score(segment(finer, finer_faces).labels[nearest], segment(vertices, faces).labels) > 0.95


def test_a_polygon_gets_one_label_and_a_shortage_a_note():
    result = segment(*samples.box(), np.arange(12) // 2, parts=9)
    assert sorted(result.labels[::2]) == sorted(result.labels[1::2]) == list(range(6))
    assert "6 of the 9" in result.notes[0]
    assert segment(np.eye(3), [[0, 1, 2]], parts=2).labels.tolist() == [0]


def test_with_more_islands_than_parts_none_is_cut_and_neighbours_go_together():
    vertices, faces, islands = joined(*(ball([x, 0, 0]) for x in (0, 30, 2.1, 32.1, 60, 4.2)))
    result = segment(vertices, faces, parts=3)
    assert np.array_equal(result.labels, np.array([0, 1, 0, 1, 2, 0])[islands])
    assert "6 islands" in result.notes[0]


@pytest.mark.parametrize("distance", [1e3, 1e6])
def test_a_far_island_does_not_change_how_the_near_ones_are_grouped(distance):
    places = [[x, 0, 0] for x in (0, 30, 2.1, 32.1, 60, 4.2)] + [[distance, distance, 0]]
    vertices, faces, islands = joined(*map(ball, places))
    labels = segment(vertices, faces, parts=4).labels
    assert rand_score(labels, np.array([0, 1, 0, 1, 2, 0, 3])[islands]) == 1


def test_a_cloud_is_cut_by_the_normals_that_it_was_given():
    surface = em.Surface(*creature())
    outward, inward = (em.segment(em.Surface(surface.points, normals=sign * surface.normals)) for sign in (1, -1))
    assert len(at_landmarks(surface.vertices, outward.labels)) == 7
    assert not np.array_equal(outward.labels, inward.labels)


def test_with_fewer_islands_each_is_a_part_and_the_cheapest_cuts_make_the_rest():
    vertices, faces, islands = joined(creature(), ball([3, 0, 0], 0.3))
    labels = segment(vertices, faces, parts=6).labels
    assert (len(set(labels[islands == 0])), len(set(labels[islands == 1])), len(set(labels))) == (5, 1, 6)


def test_specks_take_no_part_of_their_own():
    vertices, faces = creature()
    dirty = joined((vertices, faces), *(ball(1.1 * vertex, 0.005, 8) for vertex in vertices[::20]))
    labels = segment(*dirty[:2], parts=7).labels
    assert rand_score(labels[: len(faces)], segment(vertices, faces, parts=7).labels) > 0.995


@pytest.mark.parametrize("parts", [0, 5])
def test_hundreds_of_equal_islands_are_grouped_the_same_on_every_run(parts):
    vertices, faces, islands = joined(*(ball([3 * (i % 20), 3 * (i // 20), 0], count=8) for i in range(300)))
    result = segment(vertices, faces, parts=parts)
    assert result.parts == (parts or 64)
    assert len(set(zip(islands, result.labels, strict=True))) == 300
    assert np.array_equal(result.labels, segment(vertices, faces, parts=parts).labels)


def test_faces_on_one_edge_stay_connected_and_dirt_gets_a_label():
    vertices = [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0], [-1, -1, 0], [9, 9, 9]]
    result = segment(vertices, [[0, 1, 2], [0, 1, 3], [0, 1, 4], [0, 1, 2], [0, 0, 1]], parts=1)
    assert (result.labels.tolist(), result.notes) == ([0] * 5, ())


def test_only_the_selection_is_split():
    vertices, faces = creature()
    selection = vertices[faces, 0].mean(axis=1) > 0.4
    labels = segment(vertices, faces, selection=selection, parts=3).labels
    assert (set(labels[selection]), set(labels[~selection])) == ({0, 1, 2}, {-1})


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_regions_are_grouped_whole_or_split_within(parts):
    surface = em.Surface(*samples.sphere(3000))
    regions = np.digitize(surface.vertices[surface.faces, 2].min(axis=1), [-0.8, 0.3])
    labels = em.segment(surface, regions=regions, parts=parts).labels
    assert len(set(zip(regions, labels, strict=True))) == max(parts, 3)
    assert pieces(surface, labels) == parts


@pytest.mark.parametrize("gap", [0, 3])
def test_a_seam_becomes_the_border_even_with_a_gap(gap):
    vertices, faces = samples.torus(60, 24)
    rings = [(24 * ring + j, 24 * ring + (j + 1) % 24) for ring in (5, 25) for j in range(gap, 24)]
    labels = segment(vertices, faces, seams=rings, parts=2).labels
    assert np.mean(labels == np.isin(np.arange(len(faces)) // 48, range(5, 25))) > (0.995 if gap else 0.9999)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"selection": np.zeros(12, bool)}, "no face is selected"),
        ({"selection": [0, 1]}, "one for each face"),
        ({"seams": [[0, 99]]}, "out of range"),
        ({"seams": [0, 1, 2]}, "pairs"),
        ({"parts": 1000}, "at most"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(em.InputError, match=cause):
        segment(*samples.box(), **arguments)
