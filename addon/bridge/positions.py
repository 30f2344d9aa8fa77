"""Moving an object's vertices, with its shape keys and custom normals."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from . import records
from .attributes import write_attribute
from .meshes import get_array, linear_part, local_positions, to_local
from .shading import following_normals


def write_positions(obj: Any, moved: Any, new_key: str = "") -> str:
    """Apply a `Moved` result for `read_shape(obj, active_key=True)`. Returns the name of the shape key that got it.

    With `new_key`, that is a key of our own on top of the active one. Keys that build on it keep their offsets.
    """
    data, before = obj.data, local_positions(obj, active_key=True)
    is_plain = np.array_equal(linear_part(obj), np.eye(3))
    after = (moved.vertices if is_plain else to_local(obj, moved.vertices)).astype(np.float32)
    still = np.flatnonzero(moved.distances == 0)
    after[still] = before[still]
    if new_key and obj.type != "MESH":
        raise InputError("a point cloud cannot have shape keys")
    keys = getattr(data, "shape_keys", None)
    key = _own_key(obj, new_key) if new_key else keys and (obj.active_shape_key or keys.reference_key)
    if key and key.lock_shape:
        raise InputError(f"its shape key {key.name!r} is locked")
    if key:
        _write_key(data.shape_keys, key, after)
    if not key or key == data.shape_keys.reference_key:
        with following_normals(obj, moved):
            write_attribute(data, "position", after)
            if obj.type == "MESH":
                data.update()
    data.update_tag()
    return key.name if key else ""


def _own_key(obj: Any, wanted: str) -> Any:
    """Our key of that name, made active and laid over the key that was."""
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    blocks, source = obj.data.shape_keys.key_blocks, obj.active_shape_key or obj.data.shape_keys.reference_key
    name = records.claim_name(obj.data, "shape key", wanted, blocks.keys())
    key = blocks.get(name) or obj.shape_key_add(name=name, from_mix=False)
    if key != source:
        key.relative_key = source
    key.value, obj.active_shape_key_index = 1.0, blocks.find(name)
    return key


def _write_key(keys: Any, key: Any, positions: Array) -> None:
    change, changed = positions - get_array(key.data, "co", np.float32, 3), [key]
    key.data.foreach_set("co", positions.ravel())
    for base in changed if keys.use_relative else ():
        for other in keys.key_blocks[1:]:
            if other not in changed and base in (other.relative_key, keys.reference_key):
                other.data.foreach_set("co", (get_array(other.data, "co", np.float32, 3) + change).ravel())
                changed.append(other)
