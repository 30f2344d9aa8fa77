"""A cache of recent results that is bounded in bytes."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from .arrays import Array

T = TypeVar("T")


def size_of(value: Any, seen: set[int]) -> int:
    """The bytes in all the arrays that `value` holds, leaving out objects whose ids are in `seen`."""
    if id(value) in seen or callable(value):
        return 0
    seen.add(id(value))
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, tuple | list):
        return sum(size_of(item, seen) for item in value)
    parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(size_of(item, seen) for item in parts.values())


class Cache:
    """Drops the least recently used values when there are too many or they are too large, but never the newest."""

    def __init__(self, most_bytes: float, most_values: int) -> None:
        self._most_bytes, self._most_values = most_bytes, most_values
        self._values: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value under `key`, computed if it is not there."""
        known = key in self._values
        value = self._values[key] = self._values.pop(key) if known else compute()
        if not known:
            self._trim()
        return value

    def clear(self) -> None:
        self._values.clear()

    def _trim(self) -> None:
        total, seen = 0, {id(self)}
        for age, key in enumerate(reversed(list(self._values))):
            total += size_of(self._values[key], seen)
            if age >= self._most_values or (age and total > self._most_bytes):
                del self._values[key]


def content_key(*arrays: Array | None) -> bytes:
    """A short key that is the same only for the same arrays."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(None if array is None else (array.dtype, array.shape)).encode())
        if array is not None:
            digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.digest()
