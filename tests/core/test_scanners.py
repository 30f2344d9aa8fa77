"""The simulated scanners, whose truth the networks learn from."""

import numpy as np
import pytest

from eigenmesh.core.geometry import samples, scanners, scenes
from eigenmesh.core.geometry.rays import RayCaster
from eigenmesh.core.vectors import row_lengths, row_products, unit_rows

BALL = samples.sphere(3000)
SMALL = scanners.Camera(96, 72)
SCANS = {
    "camera": lambda: scanners.depth_camera(BALL, (0, -3, 1), (0, 0, 0), SMALL),
    "spinning": lambda: scanners.spinning_lidar(BALL, (2, 0, 0), steps=400),
    "aerial": lambda: scanners.aerial_lidar(BALL, spacing=0.05, noise=0.01),
    "passes": lambda: scanners.overlapping_passes(
        [scanners.depth_camera(BALL, eye, (0, 0, 0), SMALL) for eye in 3 * np.eye(3)], 0.01
    ),
    "lumps": lambda: scanners.photogrammetry(scanners.exact_vertices(BALL), 0.01, 0.4),
    "stairs": lambda: scanners.voxel_stairs(BALL, (0.08, 0.08, 0.16)),
    "blocks": lambda: scanners.voxel_stairs(BALL, 0.08, blocky=True),
    "white": lambda: scanners.white_noise(scanners.exact_samples(BALL, 500), 0.01),
}


def test_a_ray_stops_at_the_first_face_that_it_meets():
    vertices, faces = samples.box(5)
    rays = unit_rows(np.random.default_rng(0).normal(size=(500, 3)))
    caster = RayCaster(vertices, faces)
    to_wall = 1 / np.abs(rays).max(axis=1)
    distances, hit = caster.cast(-4 * rays, rays)
    assert np.allclose(distances, 4 - to_wall)
    assert (row_lengths(vertices[faces[hit]].mean(axis=1) + rays * to_wall[:, None]) < 0.4).all()
    assert (caster.cast(4 * rays, rays)[1] == -1).all()


@pytest.mark.parametrize("make", SCANS.values(), ids=SCANS)
def test_the_truth_is_on_the_mesh_and_the_points_are_near_it(make):
    scan = make()
    assert np.array_equal(scan.points, make().points)
    assert np.allclose(row_lengths(scan.truth), 1, atol=0.01)
    assert row_products(scan.normals, scan.truth).min() > 0.97
    assert 0.003 < np.std(row_lengths(scan.points)) < 0.04
    assert (np.linalg.det(scan.truth[scan.faces]) < 0).sum() <= 0.02 * len(scan.faces)
    if scan.scanners is not None:
        assert (row_products(scan.normals, scan.scanners - scan.truth) > 0).all()


def test_a_depth_camera_errs_along_its_rays_in_steps_of_disparity():
    scan = scanners.depth_camera(scenes.room(), (0, 0, 1.4), (0, 1, 1.4), SMALL)
    assert np.allclose(unit_rows(scan.points - scan.scanners), unit_rows(scan.truth - scan.scanners))
    gaps = np.diff(np.unique(np.round(1 / scan.points[:, 1], 9)))
    assert np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), atol=1e-3)
    errors = (scan.points - scan.truth)[:, 1]
    assert np.corrcoef(errors[1:], errors[:-1])[0, 1] > 0.4
