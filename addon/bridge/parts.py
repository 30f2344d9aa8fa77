"""Parts, as the things that Blender's other tools work with: face sets, vertex groups, materials and seams."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array
from ...core.drawing.colors import color_labels, to_linear
from . import records
from .attributes import read_attribute, store, stored_name, write_attribute
from .meshes import get_array, on_corners
from .points import is_cloud

PART = "part"
_OUR_SEAMS = "part_seam"
_MATERIAL_MARK = "eigenmesh_part"


def domain_of(obj: Any) -> str:
    return "POINT" if is_cloud(obj) else "FACE"


def read_parts(obj: Any, imported: bool = False) -> Array | None:
    """The stored part of each face, or of each point of a cloud. An `imported` attribute of that name may stand in."""
    attribute = obj.data.attributes.get(stored_name(obj, PART) or PART * imported)
    if attribute and attribute.domain == domain_of(obj) and attribute.data_type in ("INT", "FLOAT"):
        return read_attribute(obj.data, attribute.name).astype(np.int32)
    return None


def read_integers(mesh: Any, name: str) -> Array:
    """A face attribute that Blender leaves out while it is 0 everywhere."""
    return read_attribute(mesh, name) if name in mesh.attributes else np.zeros(len(mesh.polygons), np.int32)


def users_seams(obj: Any) -> Array:
    """(e,) the UV seams, except those that `write_seams` made."""
    seams, ours = get_array(obj.data.edges, "use_seam", np.bool_), stored_name(obj, _OUR_SEAMS)
    return seams & ~read_attribute(obj.data, ours) if ours else seams


def write_seams(obj: Any, labels: Array) -> None:
    mesh, kept = obj.data, users_seams(obj)
    edges, parts = read_attribute(mesh, ".corner_edge"), on_corners(mesh, labels)
    last, borders = np.empty(len(kept), np.int32), np.zeros(len(kept), bool)
    last[edges] = parts
    borders[edges[last[edges] != parts]] = True
    mesh.edges.foreach_set("use_seam", kept | borders)
    store(obj, _OUR_SEAMS, borders & ~kept, "EDGE")


def write_face_sets(obj: Any, labels: Array, changed: Array) -> None:
    sets = np.maximum(read_integers(obj.data, ".sculpt_face_set"), 1)
    sets[changed] = labels[changed] + 1 + sets[~changed].max(initial=0)
    write_attribute(obj.data, ".sculpt_face_set", sets, "FACE")


def write_vertex_groups(obj: Any, labels: Array) -> None:
    """A vertex on a border belongs to the groups on both sides."""
    mesh = obj.data
    for wanted, name in list(records.recall(mesh, "group names").items()):
        if wanted.startswith(f"{PART}_"):
            if name in obj.vertex_groups:
                obj.vertex_groups.remove(obj.vertex_groups[name])
            records.release_name(mesh, "group", wanted)
    vertices = np.arange(len(labels))
    if not is_cloud(obj):
        vertices, labels = read_attribute(mesh, ".corner_vert"), on_corners(mesh, labels)
    for part in np.unique(labels):
        name = records.claim_name(mesh, "group", f"{PART}_{part}", {*obj.vertex_groups.keys(), *mesh.attributes.keys()})
        obj.vertex_groups.new(name=name).add(np.unique(vertices[labels == part]).tolist(), 1.0, "REPLACE")


def write_materials(obj: Any, labels: Array, changed: Array) -> None:
    """The user's materials keep their slots. Slots of ours that no face uses any more go."""
    mesh, indices = obj.data, read_integers(obj.data, "material_index")
    if not mesh.materials and not changed.all():
        mesh.materials.append(None)
    for part in np.unique(labels[changed]).tolist():
        material = _material_of(part)
        if material not in mesh.materials[:]:
            mesh.materials.append(material)
        indices[changed & (labels == part)] = mesh.materials[:].index(material)
    write_attribute(mesh, "material_index", indices, "FACE")
    for slot in np.setdiff1d(np.arange(len(mesh.materials)), indices)[::-1].tolist():
        if mesh.materials[slot] and _MATERIAL_MARK in mesh.materials[slot]:
            mesh.materials.pop(index=slot)


def _material_of(part: int) -> Any:
    """Parts of the same number have the same colour, so all objects share these."""
    for known in bpy.data.materials:
        if known.get(_MATERIAL_MARK) == part and not known.library:
            return known
    material: Any = bpy.data.materials.new(f"Part {part}")
    material[_MATERIAL_MARK] = part
    material.diffuse_color = (*to_linear(color_labels([part]))[0], 1.0)
    if not material.node_tree:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = material.diffuse_color
    return material
