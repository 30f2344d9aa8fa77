"""Poles and fans cost no more than other vertices. Work is counted, not timed."""

import awkward
import pytest

from eigenmesh import core as em
from eigenmesh.core.laplacian import flips
from eigenmesh.core.linalg.multigrid import Multigrid


def elliptic(shape):
    vertices, faces = shape
    return em.Surface(vertices * [1, 0.4, 1], faces)


def test_a_pole_leaves_the_factor_sparse():
    laplacian = em.build_laplacian(em.Surface(*awkward.globe(2000)))
    matrix = laplacian.mass + laplacian.stiffness
    factor = em.factorize(matrix)
    assert factor.nbytes < 400 * matrix.shape[0]
    assert factor.solve(laplacian.mass.diagonal()) == pytest.approx(1, abs=1e-6)


def test_a_pole_leaves_the_coarse_levels_sparse():
    stiffness = em.build_laplacian(em.Surface(*awkward.globe(2000)), weights="uniform").stiffness
    level, entries = Multigrid(stiffness), 0
    while level.coarse:
        level = level.coarse[-1]
        entries += level.matrix.nnz
    assert 0 < entries < stiffness.nnz


@pytest.mark.parametrize("make", [awkward.cylinder, awkward.disc, awkward.cone])
def test_a_fan_takes_a_few_flips_for_each_triangle(make, monkeypatch):
    monkeypatch.setattr(flips, "_UNLIMITED", 10 * 4000)
    quick = em.build_laplacian(elliptic(make(1001))).stiffness
    monkeypatch.setattr(flips, "_FLIPS_PER_HALFEDGE", 10**6)
    plain = em.build_laplacian(elliptic(make(1001))).stiffness
    assert abs(quick - plain).max() < 1e-5 * plain.max()
