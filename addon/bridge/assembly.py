"""Several objects as one shape in the scene's space."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object

from .meshes import ShapeArrays, read_shape


def read_assembly(objects: Sequence[Object]) -> ShapeArrays:
    """The arrays of `read_shape` for all the objects, one after another, each where it stands."""
    vertices, faces, polygons = [], [], []
    vertex_count = face_count = 0
    for obj in objects:
        shape = read_shape(obj)
        own = np.arange(len(shape["faces"]), dtype=np.int32) if shape["polygons"] is None else shape["polygons"]
        vertices.append(shape["vertices"] + np.array(obj.matrix_world.translation, np.float64))
        faces.append(shape["faces"] + vertex_count)
        polygons.append(own + face_count)
        vertex_count += len(vertices[-1])
        face_count += len(own)
    return {"vertices": np.concatenate(vertices), "faces": np.concatenate(faces), "polygons": np.concatenate(polygons)}
