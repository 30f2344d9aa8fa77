"""Taking away all that is ours, and nothing else."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from bpy.types import Object

from . import display, layers, ownership, parts, records
from .attributes import ATTRIBUTES, STORED_COLORS, read_attribute
from .blender import geometry_of
from .groups import GROUPS
from .images import discard_images
from .masks import CARRIERS
from .modifier import MOVE_ATTRIBUTES
from .part_materials import restore_materials
from .points import CUSTOM_NORMAL, is_cloud
from .properties import MODIFIERS, PROPERTIES, adopt_unmarked_properties
from .shape_keys import BASES, SHAPE_KEYS

KINDS = (CARRIERS, MODIFIERS, MOVE_ATTRIBUTES, PROPERTIES, SHAPE_KEYS, BASES, GROUPS, STORED_COLORS, ATTRIBUTES)
"""Every kind of named thing that we write. Each stands before those that it may refer to."""
_SAME_NORMAL = 1e-3
"""Blender and we each turn a copy under Apply Rotation, with different rounding."""


def remove_results(obj: Object) -> Counter[str]:
    """Clear an object and its mesh. Returns how many things of each sort went."""
    data = geometry_of(obj)
    removed: Counter[str] = Counter()
    display.hide(obj)
    adopt_unmarked_properties(obj)
    if obj.type == "MESH":
        parts.adopt_unmarked_groups(obj)
        removed["material slots"] += restore_materials(obj)
        removed["sets of seams"] += parts.restore_seams(obj)
        removed["layers of face sets"] += layers.restore_layer(obj, layers.FACE_SETS)
        removed["sculpt masks"] += layers.restore_layer(obj, layers.MASK)
    removed["images"] += discard_images(data)
    if _copies_our_normals(obj):
        ATTRIBUTES.remove(obj, CUSTOM_NORMAL)
    for kind in KINDS:
        removed[kind.plural] += ownership.discard(obj, kind)
    records.erase(data)
    records.erase(obj)
    return +removed


@contextmanager
def remeshing(obj: Object) -> Iterator[None]:
    """Around a change of topology that we make ourselves, which must not pass for an edit of our results."""
    with ExitStack() as stack:
        for kind in (SHAPE_KEYS, GROUPS, STORED_COLORS):
            stack.enter_context(ownership.keeping(obj, kind))
        yield


def _copies_our_normals(obj: Object) -> bool:
    """Whether the custom normals are the copy that a cloud got for Blender's exporters."""
    data = geometry_of(obj)
    ours = ownership.untouched(obj, ATTRIBUTES, ["normal"]).get("normal")
    custom = data.attributes.get(CUSTOM_NORMAL)
    if not ours or not custom or custom.domain != "POINT" or not is_cloud(obj):
        return False
    copied, original = read_attribute(data, CUSTOM_NORMAL), read_attribute(data, ours)
    return np.allclose(copied, original, atol=_SAME_NORMAL, equal_nan=True)
