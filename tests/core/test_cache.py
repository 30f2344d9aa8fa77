import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pytest

from eigenmesh import core as em
from eigenmesh.core import cache
from eigenmesh.core.cache import Cache
from eigenmesh.core.geometry import samples

MB = 1_000_000


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    cache.forget_all()
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * MB)


def megabyte():
    return np.zeros(MB, np.uint8)


def test_all_caches_share_one_budget_and_lose_the_least_recently_used():
    caches, computed = {key: Cache() for key in "abc"}, []
    for key in "abacab":
        caches[key].remember(key, lambda key=key: computed.append(key) or {"values": [megabyte()]})
    assert computed == list("abcb")


def test_a_value_that_grows_after_it_was_stored_is_counted():
    class Lazy:
        @cached_property
        def heavy(self):
            return megabyte()

    recent = Cache()
    values = [recent.remember(key, Lazy) for key in range(9)]
    arrays = [weakref.ref(value.heavy) for value in values]
    del values
    assert 2 * MB < cache.trim() < 2.5 * MB
    assert [array() is not None for array in arrays] == [False] * 7 + [True] * 2


def test_views_closures_and_bytes_count_for_what_they_keep_alive():
    def closure():
        array = megabyte()
        return lambda: array

    for compute in (lambda: megabyte()[:1], closure, lambda: bytes(MB)):
        recent = Cache()
        recent.remember(0, compute)
        assert MB < cache.trim() < 1.1 * MB


def test_a_surface_outlives_what_it_remembers_and_takes_it_along_when_it_goes():
    recent = Cache()
    surface = recent.remember("surface", lambda: em.Surface(*samples.sphere(500)))
    for key in range(5):
        surface.remember(key, lambda surface=surface: (surface, megabyte()))
    assert recent.remember("surface", lambda: None) is surface
    assert 2 * MB < cache.trim() < 2.5 * MB
    del surface
    recent.clear()
    gc.collect()
    assert cache.trim() == 0


def test_a_value_above_the_budget_lasts_for_its_job_only():
    recent = Cache()
    value = recent.remember(0, lambda: np.zeros(MB))
    assert recent.remember(0, lambda: None) is value
    assert cache.trim() == 0


def test_threads_get_their_own_values_and_keep_the_books_straight():
    recent, interval = Cache(most_values=30), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(lambda i: recent.remember(i % 50, lambda: np.full(20_000, i % 50))[0], range(3000)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [i % 50 for i in range(3000)]
    recent.clear()
    assert cache.trim() == 0


def test_a_surface_can_be_pickled_without_what_it_remembers():
    surface = em.Surface(*samples.box())
    surface.remember("key", megabyte)
    assert pickle.loads(pickle.dumps(surface)).remember("key", lambda: 5) == 5
