"""The inventories of Blender's own scene and of a `Shape`."""

import re

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.formats.shape import COLOR as COLOR_COLUMNS
from ...core.formats.shape import NORMAL, Shape
from ..bridge.attributes import read_attribute, stored_name
from ..bridge.blender import geometry_of, mesh_of, scene_of
from ..bridge.display import COLOR
from ..bridge.groups import read_memberships
from ..bridge.points import normal_name
from . import inventory as kinds
from .clips import curves_of
from .columns import BLENDERS_OWN, result_names
from .inventory import Inventory

_OBJECT_KINDS = {
    **dict.fromkeys(("MESH", "POINTCLOUD"), kinds.OBJECTS),
    **{"EMPTY": kinds.NODES, "CAMERA": kinds.CAMERAS, "LIGHT": kinds.LIGHTS},
}
_TRANSFORM_PATH = re.compile(r"(delta_)?(location|scale|rotation_\w+)")
_OURS = ("eigenmesh", "cycles", "_RNA_UI")


def list_results() -> set[str]:
    """The attributes that an output should have, whether the file or a tool made them."""
    names = set()
    for obj in scene_of().objects:
        if obj.type in ("MESH", "POINTCLOUD"):
            for domain in "POINT", "FACE":
                names |= set(result_names(geometry_of(obj), domain)) - {normal_name(obj), "radius"}
    return names


def count_triangles() -> int:
    meshes = {mesh_of(obj) for obj in scene_of().objects if obj.type == "MESH"}
    return sum(len(mesh.loops) - 2 * len(mesh.polygons) for mesh in meshes)


def list_scene() -> Inventory:
    scene, found = scene_of(), Inventory()
    found.things[kinds.SCENES] = [""] * (len(bpy.data.scenes) - 1)
    for obj in scene.objects:
        _list_object(obj, found)
    for obj in {obj.data: obj for obj in scene.objects if obj.type == "MESH"}.values():
        _list_mesh(obj, mesh_of(obj), found)
    materials = {slot.material for obj in scene.objects for slot in obj.material_slots if slot.material}
    found.things[kinds.MATERIALS] = sorted(material.name for material in materials)
    images = (image for image in bpy.data.images if image.users and image.type in ("IMAGE", "MULTILAYER", "UV_TEST"))
    found.things[kinds.TEXTURES] = [bpy.path.display_name_from_filepath(image.name) for image in images]
    for owner in scene, *materials, *scene.objects, *(obj.data for obj in scene.objects if obj.data):
        found.features[kinds.PROPERTIES].update(key for key in owner.keys() if not key.startswith(_OURS))  # noqa: SIM118
    found.amounts[kinds.TRIANGLES] = count_triangles()
    found.features[kinds.ATTRIBUTES] |= list_results()
    _list_actions(found, scene.render.fps / scene.render.fps_base)
    return found


def _list_object(obj: Object, found: Inventory) -> None:
    if isinstance(obj.data, bpy.types.Armature):
        found.things[kinds.BONES] += obj.data.bones.keys()
    word = _OBJECT_KINDS.get(obj.type, kinds.NODES if obj.type == "ARMATURE" else f"{obj.type.lower()} objects")
    found.things[word].append(obj.name)
    bones = obj.pose.bones if obj.pose else ()
    found.things["constraints"] += [item.name for owner in (obj, *bones) for item in owner.constraints]
    found.add("drivers", len(obj.animation_data.drivers) if obj.animation_data else 0)


def _list_mesh(obj: Object, mesh: Mesh, found: Inventory) -> None:
    if mesh.shape_keys:
        found.things[kinds.MORPH_TARGETS] += mesh.shape_keys.key_blocks.keys()[1:]
    found.at_least(kinds.UV_SETS, len(mesh.uv_layers))
    found.at_least(kinds.COLOR_SETS, len(set(mesh.color_attributes.keys()) - {stored_name(obj, COLOR)}))
    if "crease_edge" in mesh.attributes:
        found.add(kinds.CREASES, int(np.count_nonzero(read_attribute(mesh, "crease_edge"))))
    armature = obj.find_armature()
    bones = armature.pose.bones.keys() if armature and armature.pose else []
    found.features["vertex groups"].update(set(obj.vertex_groups.keys()) - set(bones))
    if bones and obj.vertex_groups:
        members = read_memberships(obj)
        deforming = np.isin(obj.vertex_groups.keys(), bones)[members.groups] & (members.weights > 0)
        found.at_least(kinds.INFLUENCES, int(np.bincount(members.vertices[deforming]).max(initial=0)))
    for attribute in mesh.attributes:
        is_known = attribute.name in (*BLENDERS_OWN, *mesh.uv_layers.keys(), *mesh.color_attributes.keys())
        if attribute.domain == "CORNER" and not is_known and attribute.name[0] != ".":
            found.features[kinds.ATTRIBUTES].add(attribute.name)


def _list_actions(found: Inventory, frame_rate: float) -> None:
    for action in bpy.data.actions:
        for curve in curves_of(action):
            name = curve.data_path.rpartition(".")[2]
            if _TRANSFORM_PATH.fullmatch(name):
                name = kinds.TRANSFORMS
            found.features[kinds.ANIMATED].add(
                kinds.MORPH_TARGETS if curve.data_path.startswith("key_blocks") else name
            )
        found.things[kinds.CLIPS].append(action.name)
        found.at_least(kinds.SECONDS, (action.frame_range[1] - action.frame_range[0]) / frame_rate)
        found.amounts[kinds.FRAME_RATE] = frame_rate


def list_shape(shape: Shape) -> Inventory:
    found = Inventory()
    found.things[kinds.OBJECTS] = list(shape.objects)
    found.things[kinds.MATERIALS] = list(shape.materials)
    found.amounts[kinds.TRIANGLES] = int(np.maximum(shape.sizes - 2, 0).sum())
    found.amounts[kinds.UV_SETS] = shape.uvs is not None
    found.amounts[kinds.COLOR_SETS] = COLOR_COLUMNS[0] in shape.columns
    columns = {*shape.columns, *shape.face_columns} - {*NORMAL, *COLOR_COLUMNS, "alpha"}
    found.features[kinds.ATTRIBUTES] = {name for column in columns for name in (column, re.sub("_[xyz]$", "", column))}
    return found
