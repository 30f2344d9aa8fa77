"""Layers of which Blender has just one, such as the face sets and the sculpt mask.

Two hidden attributes follow the elements through edits: what we wrote to each, and what the user had there.
"""

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from . import ownership
from .attributes import discard, read_attribute, store, stored_name, write_attribute
from .blender import mesh_of

FACE_SETS = ".sculpt_face_set"
MASK = ".sculpt_mask"
_DOMAINS = {FACE_SETS: "FACE", MASK: "POINT"}


def replaceable(obj: Object, name: str, asked: Array) -> Array:
    """Those of the `asked` elements that the user has not corrected since we wrote them."""
    written = _read_hidden(obj, ".written", name)
    if written is None or name not in mesh_of(obj).attributes:
        return asked
    return ownership.elements_to_replace(asked, written != 0, written == read_attribute(mesh_of(obj), name))


def write_layer(obj: Object, name: str, values: Array, where: Array) -> None:
    """Set the elements `where` to their `values`, keeping what the user had for `restore_layer`."""
    mesh, domain = mesh_of(obj), _DOMAINS[name]
    present = read_attribute(mesh, name) if name in mesh.attributes else np.zeros_like(values)
    written = _read_hidden(obj, ".written", name)
    store(obj, f".before{name}", _users_values(obj, name, present), domain)
    store(obj, f".written{name}", np.where(where, values, 0 if written is None else written), domain)
    write_attribute(mesh, name, np.where(where, values, present), domain)


def restore_layer(obj: Object, name: str) -> bool:
    """Give the elements that are still ours their earlier values. Says whether we had written the layer."""
    mesh = mesh_of(obj)
    if not stored_name(obj, f".written{name}"):
        return False
    if name in mesh.attributes:
        values = _users_values(obj, name, read_attribute(mesh, name))
        if values.any():
            write_attribute(mesh, name, np.maximum(values, 1) if name == FACE_SETS else values, _DOMAINS[name])
        else:
            mesh.attributes.remove(mesh.attributes[name])
    discard(obj, f".written{name}")
    discard(obj, f".before{name}")
    return True


def _users_values(obj: Object, name: str, present: Array) -> Array:
    written, before = _read_hidden(obj, ".written", name), _read_hidden(obj, ".before", name)
    if written is None or before is None:
        return present
    return np.where(present == written, before, present)


def _read_hidden(obj: Object, prefix: str, name: str) -> Array | None:
    hidden = stored_name(obj, prefix + name)
    return read_attribute(mesh_of(obj), hidden) if hidden else None
