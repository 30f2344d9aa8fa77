import numpy as np
import pytest
from scipy import sparse

from eigenmesh import core as em

PATH = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(30, 30))


def test_a_path_has_its_known_spectrum():
    values, _ = em.lowest_eigenpairs(PATH, sparse.eye_array(30), 3)
    assert values == pytest.approx(2 - 2 * np.cos(np.arange(1, 4) * np.pi / 31))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: em.factorize(sparse.triu(PATH)), "symmetric"),
        (lambda: em.factorize(PATH.tocsr()[:5]), "square"),
        (lambda: em.factorize(PATH * np.nan), "NaN"),
        (lambda: em.factorize(PATH * 1j), "real"),
        (lambda: em.factorize(PATH).solve(np.ones(4)), "30 rows"),
        (lambda: em.lowest_eigenpairs(-PATH, np.ones(30), 3), "semidefinite"),
        (lambda: em.lowest_eigenpairs(PATH, np.zeros(30), 3), "positive"),
        (lambda: em.lowest_eigenpairs(PATH, PATH, 3), "diagonal"),
        (lambda: em.lowest_eigenpairs(PATH, np.ones(30), 0), "count"),
    ],
)
def test_bad_matrices_are_refused_with_the_cause(call, cause):
    with pytest.raises(em.InputError, match=cause):
        call()
