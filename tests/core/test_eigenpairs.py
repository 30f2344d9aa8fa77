import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.sparse.csgraph import laplacian

from eigenmesh.core import InputError
from eigenmesh.core.linalg import lanczos
from eigenmesh.core.linalg.eigen import lowest_eigenpairs


def graph(first, second, weights=1.0, size=None):
    size = size or max(first.max(), second.max()) + 1
    half = sparse.coo_array((np.broadcast_to(weights, first.shape), (first, second)), (size, size))
    return sparse.csr_array(laplacian(half + half.T))


def grid_edges(rows, columns):
    index = np.arange(rows * columns).reshape(rows, columns)
    return np.r_[index[:-1].ravel(), index[:, :-1].ravel()], np.r_[index[1:].ravel(), index[:, 1:].ravel()]


def grid_values(rows, columns):
    return np.sort(np.add.outer(*(4 * np.sin(np.pi * np.arange(n) / n / 2) ** 2 for n in (rows, columns))).ravel())


def solve_and_check(stiffness, masses, count, expected=None, rounding=1e-11):
    values, vectors = lowest_eigenpairs(stiffness, masses, count)
    if expected is None:
        expected = linalg.eigh(stiffness.toarray(), np.diag(masses), eigvals_only=True)
    np.testing.assert_allclose(values, expected[:count], rtol=1e-7, atol=rounding)
    np.testing.assert_allclose(vectors.T @ (vectors * masses[:, None]), np.eye(len(values)), atol=1e-8)
    errors = stiffness @ vectors - vectors * np.outer(masses, values)
    assert np.sqrt(1 / masses @ errors**2).max() <= 5e-5 * values[-1] + rounding
    return values, vectors


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (12, 12), (40, 40), (110, 110), (2, 5000)])
@pytest.mark.parametrize("count", [1, 2, 16, 70])
def test_grid_has_its_analytic_values(rows, columns, count):
    solve_and_check(graph(*grid_edges(rows, columns)), np.ones(rows * columns), count, grid_values(rows, columns))


@settings(max_examples=12)
@given(size=st.integers(5, 1100), density=st.floats(0.5, 4), count=st.integers(1, 150), seed=st.integers(0, 1000))
def test_any_weighted_graph_agrees_with_lapack(size, density, count, seed):
    random = np.random.default_rng(seed)
    first, second = random.integers(size, size=(2, int(density * size)))
    stiffness = graph(first, second, 10 ** random.uniform(-2, 1, len(first)), size)
    solve_and_check(stiffness, 10 ** random.uniform(-1, 1, size), count)


@pytest.mark.parametrize(("arms", "length", "count"), [(17, 60, 40), (50, 20, 110), (120, 8, 60), (900, 1, 30)])
def test_multiplicity_above_the_block_size_is_found(arms, length, count):
    """Equal arms on one hub repeat each of their eigenvalues once for every arm but one."""
    outer = np.arange(1, arms * length + 1)
    solve_and_check(graph(np.where((outer - 1) % length, outer - 1, 0), outer), np.ones(len(outer) + 1), count)


@pytest.mark.parametrize("size", [440, 750])
def test_complete_graph_repeats_its_one_value(size):
    solve_and_check(graph(*np.triu_indices(size, 1)), np.ones(size), 5, np.array([0, size, size, size, size]))


@pytest.mark.parametrize("count", [10, 300, 750])
def test_equal_islands_each_give_every_value(count):
    stiffness = sparse.block_diag([graph(*grid_edges(3, 4))] * 300)
    values, _ = solve_and_check(stiffness, np.ones(3600), count, grid_values(3, 4).repeat(300))
    assert not values[:300].any()


def test_light_island_with_low_values_gives_more_than_its_share():
    stiffness = sparse.block_diag([1e-5 * graph(*grid_edges(5, 8)), graph(*grid_edges(30, 30))])
    _, vectors = solve_and_check(stiffness, np.ones(940), 45)
    np.testing.assert_allclose(vectors[:, 0], np.r_[np.zeros(40), np.full(900, 1 / 30)])


@pytest.mark.parametrize("weight", [0, 1e-6, 1e-12, 1e-30])
@pytest.mark.parametrize("count", [4, 30])
def test_parts_that_barely_touch_keep_orthonormal_vectors(weight, count):
    first, second = grid_edges(30, 30)
    patch = np.add.outer(np.arange(30) // 10 * 3, np.arange(30) // 10).ravel()
    solve_and_check(graph(first, second, np.where(patch[first] == patch[second], 1, weight)), np.ones(900), count)


@pytest.mark.parametrize("side", [15, 30])
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_nearly_massless_vertices_do_not_disturb_the_low_values(side, share):
    """Without mass, a vertex is just a junction, which the Schur complement removes exactly."""
    stiffness = graph(*grid_edges(side, side))
    light = np.random.default_rng(0).random(side**2) < share
    dense, masses = stiffness.toarray(), np.where(light, 1e-15, 1)
    coupling = dense[light][:, ~light]
    reduced = dense[~light][:, ~light] - coupling.T @ np.linalg.solve(dense[light][:, light], coupling)
    solve_and_check(stiffness, masses, 8, np.linalg.eigvalsh(reduced))


def test_restarts_under_a_memory_limit_give_the_same_values(monkeypatch):
    monkeypatch.setattr(lanczos, "BASIS_BYTES", 0)
    solve_and_check(graph(*grid_edges(50, 60)), np.ones(3000), 60, grid_values(50, 60))


def test_loose_tolerance_still_gives_good_values():
    values, _ = lowest_eigenpairs(graph(*grid_edges(50, 60)), np.ones(3000), 60, tolerance=1e-2)
    np.testing.assert_allclose(values, grid_values(50, 60)[:60], rtol=1e-3)


def test_too_large_a_request_is_refused():
    with pytest.raises(InputError, match="500 or fewer"):
        lowest_eigenpairs(sparse.csr_array((10**6, 10**6)), np.ones(10**6), 1000)
