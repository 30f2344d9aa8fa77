from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from eigenmesh import core as em
from eigenmesh.core.geometry.graph import Graph
from eigenmesh.core.segmentation.refinement import refine_boundaries

seeds = st.integers(0, 10_000)
methods = pytest.mark.parametrize("method", ["recursive", "kway"])


def random_weights(seed, size=12, density=0.4):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((size, size)) * (rng.random((size, size)) < density)) + 0.1 * np.eye(size, k=1)
    return upper + upper.T


def ncut(weights, labels):
    return sum(weights[labels == k][:, labels != k].sum() / weights[labels == k].sum() for k in set(labels))


@given(seeds)
def test_measures_equal_their_definitions(seed):
    weights, labels = random_weights(seed), np.random.default_rng(seed).choice([-3, 2, 7], 12)
    result, masks = em.measure_cut(sparse.csr_array(weights), labels), labels == np.unique(labels)[:, None]
    assert result.volume == pytest.approx([weights[mask].sum() for mask in masks])
    assert result.association == pytest.approx([weights[mask][:, mask].sum() for mask in masks])
    assert result.cut == pytest.approx([weights[mask][:, ~mask].sum() for mask in masks])
    assert result.ncut == pytest.approx(ncut(weights, labels))


@given(seeds)
def test_two_parts_are_no_worse_than_the_best_threshold_on_the_second_eigenvector(seed):
    weights = random_weights(seed)
    degrees = np.diag(weights.sum(axis=1))
    vector = linalg.eigh(degrees - weights, degrees)[1][:, 1]
    result = em.normalized_cut(weights)
    assert result.ncut == pytest.approx(ncut(weights, result.labels))
    assert result.ncut <= min(ncut(weights, vector > level) for level in np.sort(vector)[:-1]) + 1e-9


@methods
@given(seeds, st.integers(2, 6))
def test_planted_clusters_are_recovered(method, seed, count):
    rng = np.random.default_rng(seed)
    planted = rng.permutation(np.arange(count).repeat(rng.integers(20, 50, count)))
    upper = np.triu(rng.random((len(planted),) * 2) < np.where(planted == planted[:, None], 0.7, 0.02), 1)
    labels = em.normalized_cut(upper | upper.T, parts=count, method=method).labels
    assert np.array_equal(labels == labels[:, None], planted == planted[:, None])


@methods
@given(seeds, st.integers(1, 12))
def test_there_are_as_many_parts_as_asked_and_each_is_connected(method, seed, parts):
    weights = random_weights(seed, density=0.1)
    labels = em.normalized_cut(weights, parts=parts, method=method).labels
    assert connected_components(weights * (labels == labels[:, None]))[0] == labels.max() + 1 == parts


@methods
def test_components_are_not_cut_while_they_suffice_and_lone_nodes_are_harmless(method):
    weights = linalg.block_diag(np.ones((5, 5)), 0, np.ones((3, 3)), 0)
    assert em.normalized_cut(weights, method=method).labels.tolist() == [0] * 5 + [1] * 5
    assert em.normalized_cut(weights, parts=4, method=method).ncut == 0
    result = em.normalized_cut(weights, parts=20, method=method)
    assert result.parts == 10
    assert "10 of the 20" in result.notes[0]
    assert em.normalized_cut([[0]], method=method).labels.tolist() == [0]


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.ones((2, 3)), "square"),
        ([1, 2], "square"),
        ("text", "numbers"),
        ([[0, 1], [0, 0]], "symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(weights, cause):
    with pytest.raises(em.InputError, match=cause):
        em.normalized_cut(weights)


@given(seeds)
def test_moved_borders_have_the_least_cut_of_all_choices(seed):
    upper = sparse.coo_array(np.triu(random_weights(seed, 9), 1))
    graph = Graph(np.column_stack([upper.row, upper.col]).astype(np.int32), upper.data, np.ones(9))
    labels, alternatives = np.int32([0, 0, 0, 0, 1, 1, 1, 1, 1]), np.int32([0, 1, 1, 1, 0, 0, 0, 0, 1])

    def cut(choice):
        return upper.data @ (choice[upper.row] != choice[upper.col])

    least = min(cut(np.array([0, *middle, 1])) for middle in product((0, 1), repeat=7))
    assert cut(refine_boundaries(graph, labels, alternatives, inertia=0)) == pytest.approx(least)


def test_a_boundary_moves_a_bounded_way_along_a_chain():
    pairs = np.column_stack([np.arange(999), np.arange(1, 1000)]).astype(np.int32)
    labels = np.int32([0, 1]).repeat(500)
    alternatives = np.int32([0, *(1 - labels[1:-1]), 1])
    moved = refine_boundaries(Graph(pairs, np.linspace(1, 2, 999), np.ones(1000)), labels, alternatives, inertia=0)
    assert 0 < np.count_nonzero(moved != labels) < 50
