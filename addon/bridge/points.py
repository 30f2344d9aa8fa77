"""Drawing a cloud in its colours, lit by its normals.

Solid view paints bare points black whatever they hold, so a Geometry Nodes modifier puts a small face at each.
"""

from typing import Any

import bpy
import numpy as np

from .attributes import stored_name

_MARK, _SHOWN = "eigenmesh_points", "eigenmesh_shown"
MOST_DRAWN = 250_000
"""Larger clouds are drawn by a random sample of this size, with larger discs, so that the viewport stays quick."""


def is_cloud(obj: Any) -> bool:
    return obj.type == "POINTCLOUD" or not len(obj.data.polygons)


def normal_name(obj: Any) -> str | None:
    """The attribute that holds the points' normals: ours, or else one that an importer made."""
    attribute = obj.data.attributes.get(stored_name(obj, "normal") or "normal")
    return (
        attribute.name if attribute and (attribute.data_type, attribute.domain) == ("FLOAT_VECTOR", "POINT") else None
    )


def display_of(obj: Any) -> Any:
    """The modifier that draws the points, if there is one. It is no part of the shape: leave it out of exports."""
    groups = ((modifier, getattr(modifier, "node_group", None)) for modifier in obj.modifiers)
    return next((modifier for modifier, group in groups if group and _MARK in group), None)


def hide(obj: Any) -> None:
    if modifier := display_of(obj):
        group = modifier.node_group
        obj.modifiers.remove(modifier)
        if not group.users:
            markers = [node.inputs[0].default_value for node in group.nodes if node.type == "OBJECT_INFO"]
            bpy.data.batch_remove([group, *(part for marker in markers if marker for part in (marker, marker.data))])


def reveal(obj: Any, color: str = "") -> None:
    """Keep a cloud's display up to date with its attributes, and start one if there is a window to see it in."""
    modifier = display_of(obj)
    if is_cloud(obj) and (modifier or not (bpy.app.background or len(getattr(obj.data, "edges", ())))):
        draw(obj, color=color, **(modifier.node_group[_MARK].to_dict() if modifier else {}))


def draw(obj: Any, needles: bool = False, size: float = 1.0, color: str = "") -> None:
    """Draw the points in the attribute `color`, or else the active one, and facing along their normals if any."""
    hide(obj)
    group: Any = bpy.data.node_groups.new("Eigenmesh Points", "GeometryNodeTree")
    group[_MARK] = {"needles": needles, "size": size}
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    _Builder(group).build(
        normal_name(obj), color or color_name(obj), needles, size, len(obj.data.attributes["position"].data)
    )
    obj.modifiers.new("Eigenmesh Points", "NODES").node_group = group


def color_name(obj: Any, other_than: str | None = None) -> str:
    """The active colour attribute, or else the first."""
    names = [layer.name for layer in obj.data.color_attributes if layer.name != other_than]
    active = obj.data.color_attributes.active_color_name if obj.type == "MESH" else ""
    return active if active in names else next(iter(names), "")


def _marker(has_normals: bool, needles: bool, colored: bool) -> Any:
    """An object outside the scene, to copy to each point. Nodes cannot make a colour active, so its mesh does that."""
    turns = np.arange(6) * np.pi / 3
    ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    faces: list[Any]
    if not has_normals:
        vertices, faces = (
            np.vstack([ring[::2], [[0, 0, 1], [0, 0, -1]]]),
            [(i, (i + 1) % 3, 3 + j) for i in range(3) for j in (0, 1)],
        )
    elif needles:
        vertices, faces = np.vstack([ring, 0.15 * ring[::2], [[0, 0, 3]]]), [range(6), (6, 7, 9), (7, 8, 9), (8, 6, 9)]
    else:
        vertices, faces = ring, [range(6)]
    mesh: Any = bpy.data.meshes.new(".Eigenmesh Point")
    mesh.from_pydata(vertices.tolist(), [], faces)
    if colored:
        mesh.color_attributes.new(_SHOWN, "FLOAT_COLOR", "POINT")
        mesh.color_attributes.active_color_name = mesh.color_attributes.default_color_name = _SHOWN
    return bpy.data.objects.new(mesh.name, mesh)


class _Builder:
    def __init__(self, group: Any) -> None:
        self.group = group

    def node(self, kind: str, *values: Any, out: Any = 0, **settings: Any) -> Any:
        """An output of a new node, whose first inputs take `values`: sockets, constants, or None for the default."""
        node = self.group.nodes.new(kind)
        node.location = 200 * len(self.group.nodes), -150 * (len(self.group.nodes) % 3)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for socket, value in zip((socket for socket in node.inputs if socket.enabled), values, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                self.group.links.new(value, socket)
            elif value is not None:
                socket.default_value = value
        return [socket for socket in node.outputs if socket.enabled][out] if node.outputs else None

    def math(self, operation: str, *values: Any) -> Any:
        return self.node("ShaderNodeMath", *values, operation=operation)

    def spacing(self, points: Any) -> Any:
        """Mostly the mean distance to the nearest point, and more where points are sparse."""
        here = self.node("GeometryNodeInputPosition")
        there = self.node(
            "GeometryNodeSampleIndex", points, here, self.node("GeometryNodeIndexOfNearest"), data_type="FLOAT_VECTOR"
        )
        gap = self.node("ShaderNodeVectorMath", here, there, operation="DISTANCE")
        mean = self.node("GeometryNodeAttributeStatistic", points, None, gap)
        return self.math("ADD", mean, self.math("MINIMUM", gap, self.math("MULTIPLY", mean, 4)))

    def build(self, normal: str | None, color: str, needles: bool, size: float, count: int) -> None:
        points = self.node("NodeGroupInput")
        if count > MOST_DRAWN:
            chosen = self.node("FunctionNodeRandomValue", MOST_DRAWN / count, data_type="BOOLEAN")
            points = self.node("GeometryNodeSeparateGeometry", points, chosen)
        turn = None
        if normal:
            direction = self.node("GeometryNodeInputNamedAttribute", normal, data_type="FLOAT_VECTOR")
            turn = self.node("FunctionNodeAlignRotationToVector", None, None, direction, axis="Z")
        marker = self.node("GeometryNodeObjectInfo", _marker(bool(normal), needles, bool(color)), out=-1)
        scale = self.math("MULTIPLY", self.spacing(points), size)
        markers = self.node("GeometryNodeInstanceOnPoints", points, None, marker, None, None, turn, scale)
        drawn = self.node("GeometryNodeRealizeInstances", markers)
        if color:
            paint = self.node("GeometryNodeInputNamedAttribute", color, data_type="FLOAT_COLOR")
            drawn = self.node("GeometryNodeStoreNamedAttribute", drawn, None, _SHOWN, paint, data_type="FLOAT_COLOR")
        drawn = self.node("GeometryNodeRemoveAttribute", drawn)
        drawn.node.inputs["Name"].default_value = "custom_normal"
        self.node("NodeGroupOutput", drawn)
