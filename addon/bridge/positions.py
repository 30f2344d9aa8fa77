"""Moving an object's vertices, with its shape keys and custom normals."""

import numpy as np
from bpy.types import Mesh, Object, ShapeKey

from ...core.arrays import Array
from ...core.smoothing.results import Moved
from .attributes import write_attribute
from .blender import geometry_of
from .meshes import is_untransformed, keys_of, local_positions, to_local
from .shading import following_normals
from .shape_keys import store_key, write_key


def moved_positions(obj: Object, moved: Moved, before: Array) -> Array:
    """(n, 3) float32 in the object's space. Vertices that did not move keep their bits."""
    after = moved.vertices if is_untransformed(obj) else to_local(obj, moved.vertices)
    after = after.astype(np.float32)
    still = np.flatnonzero(moved.distances == 0)
    after[still] = before[still]
    return after


def write_positions(obj: Object, moved: Moved, key: ShapeKey | None = None, new_key: str = "") -> str:
    """Apply a result for `read_shape(obj, key)`. Returns the name of the shape key that got it, if any.

    With `new_key`, that is a key of our own, laid over `key`.
    """
    data = geometry_of(obj)
    after = moved_positions(obj, moved, local_positions(obj, key))
    if new_key:
        key = store_key(obj, new_key, key, after)
    elif key:
        write_key(obj, key, after)
    keys = keys_of(obj)
    if not keys or key == keys.reference_key:
        with following_normals(obj, moved, after):
            set_positions(obj, after)
    data.update_tag()
    return key.name if key else ""


def set_positions(obj: Object, positions: Array) -> None:
    data = geometry_of(obj)
    write_attribute(data, "position", positions)
    # Writing in bulk leaves Blender's cached bounds, and so the dimensions, as they were. Setting one point drops them.
    if isinstance(data, Mesh):
        data.vertices[0].co = positions[0].tolist()
        data.update()
    else:
        data.points[0].co = positions[0].tolist()
