"""Running a public function by name, and carrying its result to another process."""

import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import cast

from .arrays import Array
from .cache import Cache, content_key, trim

_SURFACE_ARRAYS = ("vertices", "faces", "polygons", "normals")
_CLASS = "__result_class__"
recent = Cache(most_values=16)
"""The latest surfaces, by content. Each remembers its own Laplacians, factorisations and spectra."""


def invoke(name: str, arrays: Mapping[str, object], options: Mapping[str, object]) -> object:
    """`core.<name>(**arrays, **options)`.

    A function that takes a `surface` gets the one made of the arrays `vertices`, `faces`, `polygons` and `normals`.
    """
    core = import_module(__package__)
    function = getattr(core, name)
    arguments = dict(arrays)
    try:
        if "surface" in inspect.signature(function).parameters:
            shape = {key: cast("Array | None", arguments.pop(key, None)) for key in _SURFACE_ARRAYS}
            arguments["surface"] = recent.remember(content_key(*shape.values()), lambda: core.Surface(**shape))
        return function(**arguments, **options)
    finally:
        trim()


def call(name: str, arrays: Mapping[str, object], options: Mapping[str, object]) -> object:
    """The result of `invoke`, packed for another process."""
    return pack(invoke(name, arrays, options))


def pack(value: object) -> object:
    """Turn dataclasses into dictionaries that name their class relative to `core`.

    Pickle would give the absolute name, which differs between the library and the installed extension.
    """
    if is_dataclass(value):
        home = type(value).__module__.removeprefix(__package__)
        content = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
        return {_CLASS: (home, type(value).__name__), **content}
    if type(value) is dict:
        return {key: pack(item) for key, item in value.items()}
    if type(value) is list or type(value) is tuple:
        return type(value)(map(pack, value))
    return value


def unpack(value: object) -> object:
    """The inverse of `pack`. It imports each class's module, so results are declared where only NumPy is needed."""
    if type(value) is dict:
        content = {key: unpack(item) for key, item in value.items() if key != _CLASS}
        if _CLASS not in value:
            return content
        home, name = value[_CLASS]
        return getattr(import_module(home, __package__), name)(**content)
    if type(value) is list or type(value) is tuple:
        return type(value)(map(unpack, value))
    return value
