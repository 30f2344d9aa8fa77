"""Normals and tangents that follow a move."""

import numpy as np

from eigenmesh import core as em
from eigenmesh.core.geometry.following import (
    follow_corner_normals,
    follow_tangents,
    follow_vertex_normals,
    refit_vertex_normals,
)
from eigenmesh.core.geometry.samples import sphere
from eigenmesh.core.vectors import row_products, unit_rows

VERTICES, FACES = sphere(300)
POLYGONS = FACES.ravel(), np.full(len(FACES), 3)
NOISE = np.random.default_rng(0).normal(size=VERTICES.shape)


def own_normals(vertices):
    return refit_vertex_normals(VERTICES, *POLYGONS, vertices)


def test_the_surfaces_own_normals_stay_its_own():
    noisy = VERTICES + 0.02 * NOISE
    followed = follow_vertex_normals(own_normals(noisy), *POLYGONS, noisy, VERTICES)
    np.testing.assert_allclose(followed, own_normals(VERTICES), atol=1e-9)


def test_an_artists_offset_survives_a_small_move_in_a_file():
    bent = unit_rows(own_normals(VERTICES) + np.array([0, 0, 0.5]))
    shape = em.Shape(VERTICES, *POLYGONS).with_normals(bent).with_vertices(VERTICES + 1e-4 * NOISE)
    assert 0 < np.abs(shape.normals - bent).max() < 0.02


def test_normals_away_from_the_move_keep_their_bits():
    moved = VERTICES.copy()
    moved[0] *= 1.1
    changed = (follow_vertex_normals(NOISE, *POLYGONS, VERTICES, moved) != NOISE).any(axis=1)
    assert set(np.flatnonzero(changed)) == set(FACES[(FACES == 0).any(axis=1)].ravel())


def test_split_vertices_give_the_result_of_the_joined_mesh():
    corners, sizes = POLYGONS
    normals, moved = own_normals(VERTICES)[corners], VERTICES + 0.02 * NOISE
    joined = follow_corner_normals(normals, corners, sizes, VERTICES, moved)
    split = follow_vertex_normals(normals, np.arange(len(corners)), sizes, VERTICES[corners], moved[corners], corners)
    np.testing.assert_allclose(split, joined)


def test_tangents_turn_with_their_normals_by_the_least_rotation():
    old, new = unit_rows(VERTICES), unit_rows(VERTICES + 0.3 * NOISE)
    np.testing.assert_allclose(row_products(follow_tangents(np.cross(old, NOISE), old, new), new), 0, atol=1e-12)
    axes = np.cross(old, new)
    np.testing.assert_allclose(follow_tangents(axes, old, new), axes, atol=1e-12)
