"""Named attributes as arrays."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from . import records

# For each of Blender's types: the property that holds a value, its dtype and its width.
_LAYOUTS: dict[str, tuple[str, Any, int]] = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "INT8": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "FLOAT2": ("vector", np.float32, 2),
    "INT32_2D": ("value", np.int32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4),
    "BYTE_COLOR": ("color", np.float32, 4),
}


def read_attribute(data: Any, name: str) -> Array:
    """The values (n,) or (n, width) of a mesh's or cloud's attribute. Colours are linear."""
    attribute = data.attributes.get(name)
    if attribute is None:
        raise InputError(f"it has no attribute named {name!r}")
    if attribute.data_type not in _LAYOUTS:
        raise InputError(f"its attribute {name!r} is of the type {attribute.data_type}, which cannot be used here")
    field, dtype, width = _LAYOUTS[attribute.data_type]
    values = np.empty(len(attribute.data) * width, dtype)
    attribute.data.foreach_get(field, values)
    return values.reshape(-1, width) if width > 1 else values


def write_attribute(data: Any, name: str, values: Array, domain: str = "POINT", kind: str = "") -> None:
    """Create or overwrite exactly this attribute, whoever made it. Its type is `kind`, or follows from `values`."""
    kind = kind or _kind_of(values)
    attribute = data.attributes.get(name)
    if attribute and (attribute.data_type, attribute.domain) != (kind, domain):
        data.attributes.remove(attribute)
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, domain)
    field, dtype, _ = _LAYOUTS[kind]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())
    data.update_tag()


def store(obj: Any, wanted: str, values: Array, domain: str = "POINT", kind: str = "") -> str:
    """Write a result, in place of our earlier one but never of the user's attribute. Returns the name that it got."""
    _release_if_edited(obj, wanted)
    taken = {*obj.data.attributes.keys(), *obj.vertex_groups.keys()}
    name = records.claim_name(obj.data, "attribute", wanted, taken)
    write_attribute(obj.data, name, values, domain, kind)
    records.remember(obj.data, "attribute marks", **{wanted: _mark(obj.data, name)})
    return name


def rewrite(obj: Any, name: str, values: Array, domain: str = "POINT") -> None:
    """Change an attribute's values, whoever made it. A result of ours stays ours."""
    for wanted, placed in list(records.recall(obj.data, "attribute names").items()):
        if placed == name:
            _release_if_edited(obj, wanted)
            if stored_name(obj, wanted):
                store(obj, wanted, values, domain)
                return
    write_attribute(obj.data, name, values, domain)


def _mark(data: Any, name: str) -> dict[str, Any]:
    """Enough to tell later whether an attribute is still what we wrote, even if its elements were sorted."""
    attribute = data.attributes[name]
    values = read_attribute(data, name) if attribute.data_type in _LAYOUTS else np.zeros(0, bool)
    total = values.view(f"u{values.itemsize}").sum(dtype=np.uint64)
    return {"type": f"{attribute.data_type} {attribute.domain}", "count": len(values), "sum": f"{total:x}"}


def _release_if_edited(obj: Any, wanted: str) -> None:
    """What the user has painted over or replaced is the user's. Changing the topology does not make it so."""
    name, old = stored_name(obj, wanted), records.recall(obj.data, "attribute marks").get(wanted)
    if name and not old:
        return  # An importer gave it to us to replace.
    if name and old:
        new = _mark(obj.data, name)
        if new["type"] == old["type"] and (new["count"] != old["count"] or new["sum"] == old["sum"]):
            return
    records.release_name(obj.data, "attribute", wanted)


def stored_name(obj: Any, wanted: str) -> str | None:
    """The name of the attribute that `store` wrote for `wanted`, if it is still there."""
    name = records.own_name(obj.data, "attribute", wanted)
    return name if name and name in obj.data.attributes else None


def discard(obj: Any, wanted: str) -> None:
    """Remove our result, if there is one."""
    _release_if_edited(obj, wanted)
    if name := stored_name(obj, wanted):
        obj.data.attributes.remove(obj.data.attributes[name])
    records.release_name(obj.data, "attribute", wanted)


def _kind_of(values: Array) -> str:
    if values.ndim == 2:
        return {2: "FLOAT2", 3: "FLOAT_VECTOR", 4: "FLOAT_COLOR"}[values.shape[1]]
    return {"b": "BOOLEAN", "i": "INT", "u": "INT", "f": "FLOAT"}[values.dtype.kind]
