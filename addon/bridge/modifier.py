"""A move kept as offsets in an attribute, and the Geometry Nodes modifier that adds them. It needs no add-on to run."""

from collections.abc import Callable, Collection
from functools import partial

import bpy
import numpy as np
from bpy.types import NodesModifier, NodeSocket, NodeTree, NodeTreeInterfaceSocket, Object

from ...core.arrays import Array
from ...core.errors import InputError
from . import ownership
from .attributes import ATTRIBUTES, read_attribute, write_attribute
from .blender import geometry_of
from .groups import read_group
from .nodes import add_node, new_geometry_tree
from .ownership import Mark
from .properties import MODIFIERS

_INPUTS = STRENGTH, VERTEX_GROUP, OFFSETS, STEP = "Strength", "Vertex Group", "Offsets", "Step"
"""The modifier's inputs. The last two are hidden: the attribute's name, and what Refresh needs to compute it again."""
_TREE = "Eigenmesh Move"
_TREE_FLAG = "eigenmesh_move"
_NEED_THE_ORIGINAL = ("MULTIRES", "SOFT_BODY")
"""Blender lets no node modifier stand above these."""


def move_modifiers(obj: Object) -> list[NodesModifier]:
    """Ours, from the top of the stack, also if they were renamed or copied."""
    return [each for each in obj.modifiers if isinstance(each, NodesModifier) and _is_move_tree(each.node_group)]


def _is_move_tree(tree: NodeTree | None) -> bool:
    if not (tree and tree.interface and tree.get(_TREE_FLAG)):
        return False
    return all(name in tree.interface.items_tree for name in _INPUTS)


def input_place(modifier: NodesModifier, name: str) -> tuple[bpy.types.bpy_struct, str]:
    """The owner and the path of an input's value. Blender 5.2 made properties of what were custom properties."""
    assert modifier.node_group and modifier.node_group.interface
    socket = modifier.node_group.interface.items_tree.get(name)
    assert isinstance(socket, NodeTreeInterfaceSocket)
    if properties := getattr(modifier, "properties", None):
        return getattr(properties.inputs, socket.identifier), "value"
    return modifier, f'["{socket.identifier}"]'


def read_input(modifier: NodesModifier, name: str) -> str | float:
    owner, path = input_place(modifier, name)
    return owner.path_resolve(path)  # type: ignore[return-value]


def write_input(modifier: NodesModifier, name: str, value: str | float) -> None:
    owner, path = input_place(modifier, name)
    if path == "value":
        setattr(owner, path, value)
    else:
        modifier[path.strip('["]')] = value
    modifier.show_viewport = modifier.show_viewport  # Setting a custom property alone updates nothing.


def offsets_name(modifier: NodesModifier) -> str:
    return str(read_input(modifier, OFFSETS))


def region_name(offsets: str) -> str:
    """The attribute that keeps where the tool was to act. Blender lists none that starts with a point."""
    return f".{offsets}_region"


def read_factors(obj: Object, modifier: NodesModifier) -> Array:
    """(n, 1) what the modifier multiplies its offsets by, in the viewport."""
    data = geometry_of(obj)
    strength = float(read_input(modifier, STRENGTH)) if modifier.show_viewport else 0.0
    factors = np.full(data.attributes.domain_size("POINT"), strength)
    group = str(read_input(modifier, VERTEX_GROUP))
    if group in obj.vertex_groups or group in data.attributes:
        factors *= read_group(obj, group)
    return factors[:, None]


def read_total_offsets(obj: Object) -> Array | None:
    """(n, 3) what all our modifiers add, in the object's space; None if it has none."""
    data = geometry_of(obj)
    working = [each for each in move_modifiers(obj) if offsets_name(each) in data.attributes]
    offsets = [read_attribute(data, offsets_name(each)) * read_factors(obj, each) for each in working]
    return np.sum(offsets, axis=0) if offsets else None


def check_takes_modifier(obj: Object) -> None:
    for modifier in obj.modifiers:
        if modifier.type in _NEED_THE_ORIGINAL:
            raise InputError(f"Blender lets no modifier stand above its {modifier.name}: turn off As Modifier")


class _MoveAttributes(ownership.Kind):
    """Offsets and regions. They change with the mesh, and are needed for as long as a modifier reads them."""

    label = "move attribute"
    plural = ATTRIBUTES.plural

    def names(self, obj: Object) -> Collection[str]:
        return ATTRIBUTES.names(obj)

    def marks(self, obj: Object, names: list[str]) -> list[Mark]:
        return [Mark(geometry_of(obj).attributes[name].data_type, 0, "") for name in names]

    def is_in_use(self, obj: Object, name: str) -> bool:
        users = [user for user in bpy.data.objects if user.data == obj.data]
        used = [offsets_name(modifier) for user in users for modifier in move_modifiers(user)]
        return name in used or name in map(region_name, used)

    def remove(self, obj: Object, name: str) -> None:
        ATTRIBUTES.remove(obj, name)


MOVE_ATTRIBUTES = _MoveAttributes()


def store_move(obj: Object, stem: str, offsets: Array, region: Array | None) -> str:
    """Keep (n, 3) offsets in the object's space, and the (n,) region, under a new name, which is returned."""
    name = ownership.free_name(f"{stem}_offset", ATTRIBUTES.taken(obj))
    for wanted, values in ((name, offsets), (region_name(name), region)):
        if values is not None:
            ownership.claim(obj, MOVE_ATTRIBUTES, [wanted])
            write_attribute(geometry_of(obj), wanted, values.astype(np.float32))
            ownership.seal(obj, MOVE_ATTRIBUTES, [wanted])
    return name


def add_modifier(obj: Object, label: str, offsets: str, step: str) -> NodesModifier:
    """It goes above all but our own, where the mesh is still the one that the offsets were computed for."""
    ours = move_modifiers(obj)
    for modifier in ours:
        if offsets_name(modifier) == offsets:  # Undo in Edit Mode took its attribute, and left it.
            write_input(modifier, STEP, step)
            return modifier
    place = next((index for index, each in enumerate(obj.modifiers) if each not in ours), len(ours))
    name = ownership.free_name(label, obj.modifiers.keys())
    added = obj.modifiers.new(ownership.claim(obj, MODIFIERS, [name])[name], "NODES")
    assert isinstance(added, NodesModifier)
    added.node_group = _move_tree()
    added.show_group_selector = False
    write_input(added, OFFSETS, offsets)
    write_input(added, STEP, step)
    obj.modifiers.move(obj.modifiers.find(added.name), place)
    ownership.seal(obj, MODIFIERS, [name])
    return added


def _move_tree() -> NodeTree:
    """One tree serves all modifiers, unless the user has changed it."""
    for known in bpy.data.node_groups:
        if _is_move_tree(known) and ownership.is_our_block(known, _tree_mark(known)):
            return known
    tree = new_geometry_tree(_TREE)
    _declare_inputs(tree)
    _add_nodes(tree)
    tree[_TREE_FLAG] = True
    ownership.seal_block(tree, _tree_mark(tree))
    return tree


def _tree_mark(tree: NodeTree) -> Mark:
    nodes = sorted((node.name, node.mute) for node in tree.nodes)
    return Mark.of_bytes("nodes", repr([nodes, len(tree.links)]).encode())


def _declare_inputs(tree: NodeTree) -> None:
    assert tree.interface
    declare: Callable[..., NodeTreeInterfaceSocket] = tree.interface.new_socket  # type: ignore[assignment]
    strength = declare(STRENGTH, description="How much of the stored move is made", socket_type="NodeSocketFloat")
    settings = {"subtype": "FACTOR", "default_value": 1.0, "min_value": 0.0, "max_value": 1.0, "force_non_field": True}
    for key, value in settings.items():
        setattr(strength, key, value)
    declare(VERTEX_GROUP, description="Move each vertex by its weight in this group", socket_type="NodeSocketString")
    for hidden in (OFFSETS, STEP):
        declare(hidden, socket_type="NodeSocketString").hide_in_modifier = True


def _add_nodes(tree: NodeTree) -> None:
    """position += offsets * strength * (the group's weight, or 1 if there is no such group)."""

    add = partial(add_node, tree)

    def scaled(vectors: NodeSocket, factors: NodeSocket, place: tuple[int, int]) -> NodeSocket:
        return add("ShaderNodeVectorMath", place, {"Vector": vectors, "Scale": factors}, operation="SCALE").outputs[0]

    given = add("NodeGroupInput", (0, 0), {}).outputs
    named = "GeometryNodeInputNamedAttribute"
    offsets = add(named, (1, 1), {"Name": given[OFFSETS]}, data_type="FLOAT_VECTOR").outputs["Attribute"]
    group = add(named, (1, 2), {"Name": given[VERTEX_GROUP]}, data_type="FLOAT").outputs
    weights = add("GeometryNodeSwitch", (2, 2), {"Switch": group["Exists"], "True": group[0]}, input_type="FLOAT")
    weights.inputs["False"].default_value = 1.0  # type: ignore[attr-defined]
    offsets = scaled(scaled(offsets, given[STRENGTH], (2, 1)), weights.outputs[0], (3, 1))
    moved = add("GeometryNodeSetPosition", (4, 0), {"Geometry": given["Geometry"], "Offset": offsets})
    # Later modifiers, exports and Apply then carry no offsets along.
    tidied = add("GeometryNodeRemoveAttribute", (5, 0), {"Geometry": moved.outputs[0], "Name": given[OFFSETS]})
    add("NodeGroupOutput", (6, 0), {"Geometry": tidied.outputs[0]})
