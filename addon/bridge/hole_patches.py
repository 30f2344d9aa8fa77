"""Adding patches to a mesh. What it has stays as it is, and runs on across them."""

import bmesh
import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from ...core.holes.results import Filled
from .attributes import COLOR_TYPES, read_attribute, write_attribute
from .blender import mesh_of
from .meshes import get_array, is_mirrored, key_positions, keys_of, local_positions, on_corners, to_local
from .shading import set_corner_normals

_MIXED_TYPES = ("FLOAT", "FLOAT2", "FLOAT_VECTOR", *COLOR_TYPES)
_NOT_MIXED = ("position", "custom_normal", "crease_vert", "bevel_weight_vert")


def add_patches(obj: Object, filled: Filled, face_count: int) -> None:
    """Append what `fill_holes` added to the `face_count` triangles of `read_shape(obj)`, and select it."""
    mesh = mesh_of(obj)
    shown, corner_vertices = local_positions(obj), read_attribute(mesh, ".corner_vert")
    count = len(shown)
    winding = -1 if is_mirrored(obj) else 1
    triangles = filled.faces[face_count:, ::winding]
    # A vertex of the mesh is its own source.
    sources = np.vstack([np.arange(count).repeat(3).reshape(-1, 3), filled.sources])
    weights = np.vstack([np.broadcast_to([1.0, 0.0, 0.0], (count, 3)), filled.weights])
    chiefs = sources[np.arange(len(sources)), weights.argmax(axis=1)]
    corner_of = np.zeros(count, np.int32)
    corner_of[corner_vertices] = np.arange(len(corner_vertices))
    models = on_corners(mesh, np.arange(len(mesh.polygons)))[corner_of[chiefs[triangles].max(axis=1)]]
    # Each shape has the patch at the same offset from its rim as the one that is shown.
    offsets = to_local(obj, filled.vertices[count:]) - _mix(shown, filled.sources, filled.weights)
    keys = keys_of(obj)
    shapes = [key_positions(key) for key in keys.key_blocks] if keys else [shown]
    shapes = [np.vstack([shape, _mix(shape, filled.sources, filled.weights) + offsets]) for shape in shapes]
    normals = get_array(mesh.corner_normals, "vector", np.float32, 3) if mesh.has_custom_normals else None

    _append(mesh, shapes[0][count:], filled, chiefs[count:], triangles, models)
    for key, shape in zip(keys.key_blocks if keys else (), shapes, strict=False):
        key.data.foreach_set("co", shape.astype(np.float32).ravel())
    _mix_attributes(mesh, "POINT", filled.sources, filled.weights)
    _mix_attributes(mesh, "CORNER", corner_of[sources[triangles.ravel()]], weights[triangles.ravel()])
    if filled.uvs is not None:
        _write_last_uvs(mesh, filled.uvs[:, ::winding].reshape(triangles.size, -1))
    if normals is not None:
        _restore_normals(mesh, normals, triangles)
    mesh.update()


def _mix(values: Array, sources: Array, weights: Array) -> Array:
    return np.einsum("kc,kc...->k...", weights, values[sources])


def _append(mesh: Mesh, positions: Array, filled: Filled, chiefs: Array, triangles: Array, models: Array) -> None:
    """New vertices take after the vertices `chiefs`, and new faces after the polygons `models`."""
    editable = bmesh.new()
    editable.from_mesh(mesh)
    vertices, polygons = list(editable.verts), list(editable.faces)
    deform = editable.verts.layers.deform.active
    rows = zip(positions.tolist(), chiefs.tolist(), filled.sources.tolist(), filled.weights.tolist(), strict=True)
    for position, chief, sources, weights in rows:
        vertex = editable.verts.new(position, vertices[chief])
        vertices.append(vertex)
        if deform:
            vertex[deform].clear()
            for source, share in zip(sources, weights, strict=True):
                for group, weight in vertices[source][deform].items() if share else ():
                    vertex[deform][group] = vertex[deform].get(group, 0.0) + share * weight
    for corners, model in zip(triangles.tolist(), models.tolist(), strict=True):
        face = editable.faces.new([vertices[corner] for corner in corners], polygons[model])
        face.select_set(True)
    editable.to_mesh(mesh)
    editable.free()


def _mix_attributes(mesh: Mesh, domain: str, sources: Array, weights: Array) -> None:
    """Set the last elements of every attribute that holds real numbers."""
    layers = [(each.name, each.data_type) for each in mesh.attributes if each.domain == domain]
    for name, kind in layers:
        if kind in _MIXED_TYPES and name not in _NOT_MIXED and len(sources):
            values = read_attribute(mesh, name)
            values[-len(sources) :] = _mix(values, sources, weights)
            write_attribute(mesh, name, values, domain, kind)


def _write_last_uvs(mesh: Mesh, columns: Array) -> None:
    """The columns of `read_uvs`, for the corners of the triangles that were added."""
    for index, name in enumerate(mesh.uv_layers.keys()):
        values = read_attribute(mesh, name)
        values[-len(columns) :] = columns[:, 2 * index : 2 * index + 2]
        write_attribute(mesh, name, values, "CORNER", "FLOAT2")
    if "material_index" in mesh.attributes:
        materials = read_attribute(mesh, "material_index")
        materials[-(len(columns) // 3) :] = np.rint(columns[::3, -1])
        write_attribute(mesh, "material_index", materials, "FACE", "INT")


def _restore_normals(mesh: Mesh, before: Array, triangles: Array) -> None:
    """Custom normals are stored relative to the faces around them, which have changed. A patch is shaded as it lies."""
    added = get_array(mesh.vertex_normals, "vector", np.float32, 3)[triangles.ravel()]
    set_corner_normals(mesh, np.vstack([before, added]))
