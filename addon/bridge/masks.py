"""Writing a mask from 0 to 1 into a channel of a colour attribute, also for faces that only modifiers make."""

from functools import partial

import bpy
import numpy as np
from bpy.types import NodesModifier, NodeTree, Object

from ...core.arrays import Array
from ...core.errors import InputError
from . import ownership
from .attributes import COLOR_TYPES, STORED_COLORS, read_attribute, store, write_attribute
from .blender import mesh_of
from .copies import evaluated_mesh
from .nodes import add_node, new_geometry_tree
from .properties import Modifiers

CHANNELS = {"all": [0, 1, 2], "red": [0], "green": [1], "blue": [2], "alpha": [3]}
_BLACK = np.array([0, 0, 0, 1], np.float32)
_INSET = 0.01
"""How far a corner looks towards the middle of its face, so that it finds its own face and not the neighbour."""
_SOURCE_NODE = "Painted Copy"


class _Carriers(Modifiers):
    """Modifiers that take a colour attribute from a painted copy of the shape, which is in no scene."""

    label = "carrier"

    def remove(self, obj: Object, name: str) -> None:
        modifier = obj.modifiers[name]
        assert isinstance(modifier, NodesModifier) and modifier.node_group
        copy = modifier.node_group.nodes[_SOURCE_NODE].inputs["Object"].default_value  # type: ignore[attr-defined]
        super().remove(obj, name)
        if copy and not copy.users:
            bpy.data.meshes.remove(copy.data)


CARRIERS = _Carriers()


def check_takes_channel(obj: Object, name: str) -> None:
    attribute = mesh_of(obj).attributes.get(name)
    if not attribute or attribute.data_type not in COLOR_TYPES or attribute.domain not in ("POINT", "CORNER"):
        raise InputError(f"it has no colour attribute named {name!r}")


def store_channel(obj: Object, wanted: str, channel: str, corners: Array) -> str:
    """Write the corners' values to a channel of our colour attribute, which keeps its others. Returns its name."""
    mesh = mesh_of(obj)
    earlier = ownership.untouched(obj, STORED_COLORS, [wanted]).get(wanted)
    colors = read_attribute(mesh, earlier) if earlier else np.tile(_BLACK, (len(corners), 1))
    colors[:, CHANNELS[channel]] = corners[:, None]
    return store(obj, wanted, colors, "CORNER", owned=STORED_COLORS)


def write_channel(obj: Object, name: str, channel: str, vertices: Array, corners: Array) -> None:
    """Write to a channel of a colour attribute that the user has named."""
    mesh = mesh_of(obj)
    attribute, colors = mesh.attributes[name], read_attribute(mesh, name)
    colors[:, CHANNELS[channel]] = (vertices if attribute.domain == "POINT" else corners)[:, None]
    with ownership.keeping(obj, STORED_COLORS, [name]):
        write_attribute(mesh, name, colors, attribute.domain, attribute.data_type)


def has_carrier(obj: Object, name: str) -> bool:
    return bool(ownership.untouched(obj, CARRIERS, [_carrier_name(name)]))


def seen_channel(obj: Object, name: str, channel: str) -> Array:
    """The values that the modifiers give the corners in a channel; black if they drop the attribute."""
    seen = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return _corner_colors(mesh_of(seen), name)[:, CHANNELS[channel][0]]


def carry_channel(obj: Object, name: str, channel: str, corners: Array) -> str:
    """End the stack with a modifier that gives the modified shape's corners these values. Returns its name."""
    painted = evaluated_mesh(obj)
    colors = _corner_colors(painted, name)
    colors[:, CHANNELS[channel]] = corners[:, None]
    painted.materials.clear()
    write_attribute(painted, name, colors, "CORNER")
    wanted = _carrier_name(name)
    ownership.discard(obj, CARRIERS, [wanted])
    modifier = obj.modifiers.new(ownership.claim(obj, CARRIERS, [wanted])[wanted], "NODES")
    assert isinstance(modifier, NodesModifier)
    modifier.node_group = _carrier_tree(name, bpy.data.objects.new(f"{obj.name} {name}", painted))
    ownership.seal(obj, CARRIERS, [wanted])
    return modifier.name


def _carrier_name(attribute: str) -> str:
    return f"Carry {attribute}"


def _corner_colors(mesh: bpy.types.Mesh, name: str) -> Array:
    if name not in mesh.attributes:
        return np.tile(_BLACK, (len(mesh.loops), 1))
    colors = read_attribute(mesh, name)
    return colors[read_attribute(mesh, ".corner_vert")] if mesh.attributes[name].domain == "POINT" else colors


def _carrier_tree(attribute: str, painted: Object) -> NodeTree:
    """Each corner takes the colour nearest to it on the painted copy, so it outlasts a change of segments or levels."""
    tree = new_geometry_tree(_carrier_name(attribute))
    add = partial(add_node, tree)
    source = add("GeometryNodeObjectInfo", (2, 1), {"Object": painted}, name=_SOURCE_NODE).outputs["Geometry"]
    colors = add("GeometryNodeInputNamedAttribute", (2, 2), {"Name": attribute}, data_type="FLOAT_COLOR").outputs[0]
    position = add("GeometryNodeInputPosition", (0, 3), {}).outputs[0]
    middle = add(
        "GeometryNodeFieldOnDomain", (1, 3), {"Value": position}, domain="FACE", data_type="FLOAT_VECTOR"
    ).outputs[0]
    inset = add("ShaderNodeMix", (2, 3), {"Factor": _INSET, "A": position, "B": middle}, data_type="VECTOR").outputs[
        "Result"
    ]
    lookup = {"Mesh": source, "Value": colors, "Sample Position": inset}
    found = add("GeometryNodeSampleNearestSurface", (3, 1), lookup, data_type="FLOAT_COLOR").outputs[0]
    given = add("NodeGroupInput", (3, 0), {}).outputs[0]
    stored = {"Geometry": given, "Name": attribute, "Value": found}
    result = add("GeometryNodeStoreNamedAttribute", (4, 0), stored, data_type="FLOAT_COLOR", domain="CORNER")
    add("NodeGroupOutput", (5, 0), {"Geometry": result.outputs[0]})
    return tree
