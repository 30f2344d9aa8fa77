"""Fill Holes closes what is a hole, near the surface that was there, and changes nothing else."""

import dirt
import numpy as np
import pytest

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.geometry.measures import measure_triangles

BALL = samples.sphere(2000)


def without(mesh, is_gone):
    vertices, faces = mesh
    return vertices, faces[~is_gone(vertices[faces].mean(axis=1))]


def capless(height=0.8):
    return without(BALL, lambda centers: centers[:, 2] > height)


def assert_closed(vertices, faces):
    halfedges = {(a, b) for face in faces.tolist() for a, b in zip(face, face[1:] + face[:1], strict=True)}
    assert len(halfedges) == faces.size and all((b, a) in halfedges for a, b in halfedges)
    assert measure_triangles(vertices, faces)[1].min() > 0


def test_a_patch_continues_a_sphere_at_its_density_and_the_rest_keeps_every_bit():
    vertices, faces = capless()
    filled = em.fill_holes(em.Surface(vertices, faces))
    assert_closed(filled.vertices, filled.faces)
    assert np.array_equal(filled.vertices[: len(vertices)], vertices)
    assert np.array_equal(filled.faces[: len(faces)], faces)
    assert np.abs(np.linalg.norm(filled.vertices, axis=1) - 1).max() < 0.04
    assert len(filled.faces) - len(faces) == pytest.approx(len(BALL[1]) - len(faces), rel=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_ragged_holes_that_touch_each_other_are_all_closed(seed):
    vertices, faces = BALL
    faces = faces[np.random.default_rng(seed).random(len(faces)) > 0.15]
    filled = em.fill_holes(em.Surface(vertices, faces))
    assert_closed(filled.vertices, filled.faces)
    assert np.abs(np.linalg.norm(filled.vertices, axis=1) - 1).max() < 0.02


def test_a_winding_slot_in_a_sheet_is_filled_flat_without_overlap_and_the_outline_stays_open():
    def in_slot(centers):
        x, y = centers[:, 0] - 0.5, centers[:, 1] - 0.5
        return (np.abs(np.hypot(x, y) - 0.3) < 0.06) & ((x < 0) | (np.abs(y) > 0.08))

    vertices, faces = without(samples.sheet(60, 60), in_slot)
    filled = em.fill_holes(em.Surface(vertices, faces))
    _, areas, normals = measure_triangles(filled.vertices, filled.faces)
    assert filled.holes == 1 and "around a sheet" in filled.notes[0]
    assert areas.sum() == pytest.approx(1) and np.allclose(normals[:, 2], 1)
    mixed = np.einsum("kc,kcd->kd", filled.weights, vertices[filled.sources])
    assert np.abs(mixed - filled.vertices[len(vertices) :]).max() < 0.02


@pytest.mark.parametrize("divisions", [1, 8])
def test_an_open_box_gets_a_flat_lid(divisions):
    filled = em.fill_holes(em.Surface(*without(samples.box(divisions), lambda centers: centers[:, 2] > 0.999)))
    assert_closed(filled.vertices, filled.faces)
    assert np.linalg.det(filled.vertices[filled.faces]).sum() / 6 == pytest.approx(8)


@pytest.mark.parametrize("spoil", [dirt.soup, dirt.seams, lambda v, f: (v * 1e-3 + 10, f[:, ::-1])])
def test_split_vertices_units_and_winding_do_not_matter(spoil):
    clean = em.fill_holes(em.Surface(*capless()))
    vertices, faces = spoil(*capless())
    filled = em.fill_holes(em.Surface(vertices, faces))
    assert filled.holes == 1 and not em.Surface(filled.vertices, filled.faces).boundary.any()
    assert len(filled.faces) == pytest.approx(len(clean.faces), rel=0.02)
    volumes = np.linalg.det((filled.vertices - vertices.mean(axis=0))[filled.faces])
    assert len(np.unique(np.sign(volumes))) == 1


def test_a_selection_a_size_and_a_mirror_choose_the_holes():
    vertices, faces = without(BALL, lambda centers: (centers[:, 2] > 0.8) | (centers[:, 2] < -0.97))
    surface = em.Surface(vertices, faces)
    assert (em.fill_holes(surface, selection=vertices[:, 2] > 0).vertices[len(vertices) :, 2] > 0).all()
    small = em.fill_holes(surface, max_size=0.8)
    assert small.holes == 1 and small.vertices[-1, 2] < 0 and "wider than 0.8" in small.notes[0]
    half = em.Surface(*without(samples.box(4), lambda centers: centers[:, 0] < 0))
    assert not em.fill_holes(half, mirrors=[[[0, 0, 0], [1, 0, 0]]]).holes


def test_a_closed_mesh_comes_back_as_it_is_with_a_note():
    filled = em.fill_holes(em.Surface(*BALL))
    assert np.array_equal(filled.faces, BALL[1]) and "no holes" in filled.notes[0]


def test_a_slit_that_a_face_without_area_closes_is_no_hole():
    """A T-junction on an edge. Two such faces share that edge, so no flip removes them."""
    vertices = np.array([[0, 0, 0], [3, 0, 0], [1, 0, 0], [1, 2, 0], [1, 1, 2], [2, 0, 0]], float)
    faces = np.array([[0, 2, 3], [2, 1, 3], [1, 0, 4], [3, 1, 4], [0, 3, 4], [0, 1, 2], [0, 1, 5]])
    filled = em.fill_holes(em.Surface(vertices, faces))
    assert not filled.holes and np.array_equal(filled.faces, faces)
