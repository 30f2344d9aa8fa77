"""Deleting points, with all that belongs to them."""

from itertools import compress

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, NodesModifier, NodeTree, Object

from ...core.arrays import Array
from . import directions
from .attributes import write_attribute
from .blender import Geometry, geometry_of, scene_of
from .meshes import read_flags
from .nodes import add_node, new_geometry_tree
from .ownership import free_name
from .removal import remeshing


def keep_points(obj: Object, kept: Array) -> int:
    """Delete the points that are neither `kept` (n,) nor hidden, and their edges and faces. Returns how many went."""
    data = geometry_of(obj)
    doomed = ~kept & ~read_flags(data, ".hide_vert", len(kept))
    if not doomed.any():
        return 0
    directions.follow_transform(obj)
    with remeshing(obj):
        if isinstance(data, Mesh) and (data.shape_keys or len(data.edges)):
            _delete_vertices(data, doomed)
        else:
            _delete_by_nodes(data, doomed)
    directions.anchor(obj)
    return int(np.count_nonzero(doomed))


def _delete_vertices(mesh: Mesh, doomed: Array) -> None:
    editable = bmesh.new()
    editable.from_mesh(mesh)
    bmesh.ops.delete(editable, geom=list(compress(editable.verts, doomed.tolist())))
    editable.to_mesh(mesh)
    editable.free()
    mesh.update()


def _delete_by_nodes(data: Geometry, doomed: Array) -> None:
    """Far faster than BMesh, and the only way to shorten a point cloud in Blender 4.5.

    Blender applies no modifier to shared data, so a copy is changed and takes the place of the original.
    """
    changed, mask = data.copy(), free_name("eigenmesh_doomed", data.attributes.keys())
    assert changed
    write_attribute(changed, mask, doomed)
    carrier, nodes = bpy.data.objects.new(mask, changed), _deleting_nodes(mask)
    try:
        scene_of().collection.objects.link(carrier)
        modifier = carrier.modifiers.new(mask, "NODES")
        assert isinstance(modifier, NodesModifier)
        modifier.node_group = nodes
        with bpy.context.temp_override(object=carrier, active_object=carrier):
            bpy.ops.object.modifier_apply(modifier=modifier.name)
    finally:
        bpy.data.batch_remove([carrier, nodes])
    changed.attributes.remove(changed.attributes[mask])
    name, changed.use_fake_user = data.name, data.use_fake_user
    data.user_remap(changed)  # type: ignore[arg-type]
    bpy.data.batch_remove([data])
    changed.name = name


def _deleting_nodes(mask: str) -> NodeTree:
    tree = new_geometry_tree(mask)
    given = add_node(tree, "NodeGroupInput", (0, 0), {}).outputs[0]
    doomed = add_node(tree, "GeometryNodeInputNamedAttribute", (0, 1), {"Name": mask}).outputs["Attribute"]
    rest = add_node(tree, "GeometryNodeDeleteGeometry", (1, 0), {"Geometry": given, "Selection": doomed}).outputs[0]
    add_node(tree, "NodeGroupOutput", (2, 0), {"Geometry": rest})
    return tree
