"""Building node trees."""

from collections.abc import Mapping

import bpy
from bpy.types import Node, NodeSocket, NodeTree

_SPACING = 200


def new_geometry_tree(name: str) -> NodeTree:
    """An empty tree for a modifier, with its geometry input and output."""
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    assert tree and tree.interface
    for side in ("OUTPUT", "INPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")  # type: ignore[arg-type]
    return tree


def add_node(tree: NodeTree, kind: str, place: tuple[int, int], inputs: Mapping[str, object], **settings: str) -> Node:
    """A node at a (column, row), with its properties set, and each named input linked to a socket or given a value."""
    node = tree.nodes.new(kind)
    node.location = _SPACING * place[0], -_SPACING * place[1]
    for key, setting in settings.items():
        setattr(node, key, setting)
    for name, value in inputs.items():
        if isinstance(value, NodeSocket):
            tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value  # type: ignore[attr-defined]
    return node
