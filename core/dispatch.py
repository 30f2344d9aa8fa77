"""Running a public function by name, with only arrays and plain values on the way in and out."""

import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

from .cache import Cache, content_key

_SURFACE_ARRAYS = ("vertices", "faces", "polygons")
recent = Cache(most_bytes=2e9, most_values=16)
"""The latest surfaces, by content. Each remembers its own Laplacians, factorisations and spectra."""


def call(name: str, arrays: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `core.<name>(**arrays, **options)`, or {"value": ...} if the result has none.

    A function that takes a `surface` gets the one made of the arrays `vertices`, `faces` and `polygons`.
    """
    function = getattr(import_module(__package__), name)
    arguments = dict(arrays)
    if "surface" in inspect.signature(function).parameters:
        from .geometry.surface import Surface

        shape = [arguments.pop(key, None) for key in _SURFACE_ARRAYS]
        arguments["surface"] = recent.remember(content_key(*shape), lambda: Surface(*shape))
    result = _plain(function(**arguments, **options))
    return result if isinstance(result, dict) else {"value": result}


def _plain(value: Any) -> Any:
    """Dataclasses and sparse matrices become dictionaries, since Blender's window cannot load their classes."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": matrix.shape}
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value
