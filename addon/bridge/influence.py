"""Where a tool may act, and what it must respect: selections, masks, vertex groups, marked edges and mirrors."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from .attributes import read_attribute
from .meshes import get_array, linear_part, read_flags, read_selection

_LEAST_CREASE = 0.5


def read_group(obj: Any, name: str) -> Array:
    """(n,) each vertex's weight in a group, 0 outside it; or a float attribute of that name, as files give them."""
    if obj.type == "MESH" and (group := obj.vertex_groups.get(name)):
        weights, index = np.zeros(len(obj.data.vertices), np.float32), group.index
        for number, vertex in enumerate(obj.data.vertices):
            for member in vertex.groups:
                if member.group == index:
                    weights[number] = member.weight
        return weights
    attribute = obj.data.attributes.get(name)
    if attribute and attribute.domain == "POINT" and attribute.data_type in ("FLOAT", "INT", "BOOLEAN"):
        return read_attribute(obj.data, name).astype(np.float32).clip(0, 1)
    raise InputError(f"it has no vertex group named {name!r}")


def read_influence(obj: Any, mode: str, vertex_group: str = "", invert_group: bool = False) -> Array | None:
    """(n,) from 0 to 1: selected in Edit Mode, not masked in Sculpt Mode, in the group, not hidden. None for all."""
    data, factors = obj.data, []
    paints_selection = mode.endswith("_PAINT") and (data.use_paint_mask or data.use_paint_mask_vertex)
    if mode == "EDIT" or paints_selection:
        factors.append(read_selection(obj))
        if not factors[0].any():
            raise InputError("no vertex is selected")
    if mode == "SCULPT" and ".sculpt_mask" in data.attributes:
        factors.append(1 - read_attribute(data, ".sculpt_mask").clip(0, 1))
    if ".hide_vert" in data.attributes:
        factors.append(~read_attribute(data, ".hide_vert"))
    if vertex_group:
        weights = read_group(obj, vertex_group)
        factors.append(1 - weights if invert_group else weights)
    influence = np.prod(factors, axis=0, dtype=np.float32)
    return None if np.all(influence == 1) else influence


def read_creases(obj: Any) -> Array | None:
    """(k, 2) the vertices of the edges that are creased or marked sharp."""
    mesh = obj.data
    if obj.type != "MESH" or not {"sharp_edge", "crease_edge"} & set(mesh.attributes.keys()):
        return None
    marked = read_flags(mesh, "sharp_edge", len(mesh.edges))
    # Importers mark every edge of a flat-shaded scan, which says how it is shaded and not where its creases are.
    if marked.sum() > 0.8 * len(marked) and len(marked) > 500:
        marked[:] = False
    if "crease_edge" in mesh.attributes:
        marked |= read_attribute(mesh, "crease_edge") >= _LEAST_CREASE
    return get_array(mesh.edges, "vertices", np.int32, 2)[marked] if marked.any() else None


def read_mirrors(obj: Any, choice: str) -> Array | None:
    """(k, 2, 3) a point and a normal for each plane of `MirrorOptions`, in the space of `read_shape`."""
    if choice == "modifier":
        modifiers = [
            each for each in obj.modifiers if each.type == "MIRROR" and (each.show_viewport or each.show_render)
        ]
        planes = [(each.mirror_object or obj, axis) for each in modifiers for axis in range(3) if each.use_axis[axis]]
    else:
        planes = [(obj, axis) for axis, letter in enumerate("xyz") if letter in choice]
    origin = np.array(obj.matrix_world.translation)
    found = [
        (np.subtract(owner.matrix_world.translation, origin), np.linalg.inv(linear_part(owner))[axis])
        for owner, axis in planes
    ]
    return np.array(found) if found else None
