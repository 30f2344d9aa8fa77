"""Vertex groups, colours and float attributes of any domain, as values on the vertices."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.vectors import sum_rows
from .attributes import read_attribute, write_attribute
from .influence import read_group
from .meshes import get_array, polygon_sizes

_SMOOTH_TYPES = ("FLOAT", "FLOAT2", "FLOAT_VECTOR", "FLOAT_COLOR", "BYTE_COLOR")
_LEAST_WEIGHT = 1e-3  # A vertex does not join a group for less.


def active_field(obj: Any, mode: str) -> str:
    """The name of what is being painted; or else of the active group, colour or attribute."""
    data, group = obj.data, obj.vertex_groups.active
    color = data.color_attributes.active_color if obj.type == "MESH" else None
    floats = [each for each in (data.attributes.active, *data.attributes) if each and _is_own_field(each)]
    for field in (*((color, group) if mode in ("VERTEX_PAINT", "SCULPT") else (group, color)), *floats):
        if field:
            return str(field.name)
    raise InputError("it has no vertex group, colour or float attribute to smooth")


def read_vertex_field(obj: Any, name: str) -> Array:
    """Values (n,) or (n, k). Those on corners, edges or faces are averaged at each vertex."""
    if name in obj.vertex_groups:
        return read_group(obj, name)
    attribute = obj.data.attributes.get(name)
    if attribute is None:
        raise InputError(f"it has no vertex group or attribute named {name!r}")
    if attribute.data_type not in _SMOOTH_TYPES or name == "position" or name in getattr(obj.data, "uv_layers", ()):
        raise InputError(f"{name!r} cannot be smoothed: choose a vertex group, a colour or a float attribute")
    values = read_attribute(obj.data, name)
    if attribute.domain == "POINT":
        return values
    elements, vertices = _incidence(obj.data, attribute.domain)
    return _means(vertices, values[elements], len(obj.data.vertices))


def write_vertex_field(obj: Any, name: str, values: Array, changed: Array) -> None:
    """The way back, touching only what belongs to the `changed` (n,) vertices."""
    if group := obj.vertex_groups.get(name):
        if group.lock_weight:
            raise InputError(f"its vertex group {name!r} is locked")
        kept = np.flatnonzero(changed & ((values >= _LEAST_WEIGHT) | (read_group(obj, name) > 0)))
        for vertex, weight in zip(kept.tolist(), values[kept].tolist(), strict=True):
            group.add([vertex], weight, "REPLACE")
        return
    attribute, stored = obj.data.attributes[name], read_attribute(obj.data, name)
    if attribute.domain != "POINT":
        elements, vertices = _incidence(obj.data, attribute.domain)
        values, changed = (
            _means(elements, values[vertices], len(stored)),
            np.bincount(elements, ~changed[vertices]) == 0,
        )
    stored[changed] = values[changed]
    write_attribute(obj.data, name, stored, attribute.domain, attribute.data_type)


def _is_own_field(attribute: Any) -> bool:
    is_blenders = attribute.name.startswith((".", "crease_", "bevel_weight_")) or attribute.name == "radius"
    return attribute.data_type in ("FLOAT", "FLOAT_COLOR", "BYTE_COLOR") and not is_blenders


def _incidence(mesh: Any, domain: str) -> tuple[Array, Array]:
    """Each pair of an element of the domain and one of its vertices."""
    if domain == "EDGE":
        return np.arange(len(mesh.edges)).repeat(2), get_array(mesh.edges, "vertices", np.int32, 2).ravel()
    corners = read_attribute(mesh, ".corner_vert")
    if domain == "CORNER":
        return np.arange(len(corners)), corners
    return np.arange(len(mesh.polygons)).repeat(polygon_sizes(mesh)), corners


def _means(groups: Array, values: Array, count: int) -> Array:
    sums = sum_rows(groups, values.reshape(len(values), -1), count)
    return (sums / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]).reshape(count, *values.shape[1:])
