"""A glTF's meshes and nodes as stored meshes and placements."""

from dataclasses import dataclass, field

import numpy as np
from mathutils import Quaternion

from ....core.arrays import Array, as_indices
from ....core.formats.catalog import check_counts
from ..building import ALL, Index
from ..frames import Y_UP, affine, translation
from ..stored import Field, Placement, StoredMesh, StoredSkin
from .accessors import Accessors
from .schema import Mesh, Node, Primitive, Root

_LINES, _LINE_LOOP, _LINE_STRIP, TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(1, 7)
_FIELD_NAMES = {"COLOR": "Color", "TEXCOORD": "UVMap", "": ""}
"""By what comes before the first underscore of a semantic."""
SKIN_WIDTH = 4
"""The influences in one set of joints and weights."""


@dataclass(frozen=True, eq=False)
class Block:
    """A primitive's share of a stored mesh."""

    primitive: Primitive
    rows: Index
    """The rows of its accessors that it uses."""
    vertices: slice
    corners: slice


@dataclass(eq=False)
class GltfMesh(StoredMesh):
    blocks: list[Block] = field(default_factory=list)
    semantics: dict[str, str] = field(default_factory=dict)
    """The attribute that each field came from."""

    def gather(self, accessors: Accessors, semantic: str, least_width: int = 0) -> Array | None:
        """An attribute on all vertices, with zeros where a primitive lacks it, and ones up to `least_width`."""
        having = [block for block in self.blocks if semantic in block.primitive["attributes"]]
        parts = [accessors.read(block.primitive["attributes"][semantic])[block.rows] for block in having]
        if not parts:
            return None
        width = max(least_width, *(part.shape[1] for part in parts))
        values = np.zeros((len(self.vertices), width), np.result_type(np.float32, *{part.dtype for part in parts}))
        for block, part in zip(having, parts, strict=True):
            values[block.vertices, : part.shape[1]] = part
            values[block.vertices, part.shape[1] :] = 1
        return values


def node_name(root: Root, index: int) -> str:
    return root["nodes"][index].get("name") or f"Node_{index}"


def world_matrices(root: Root) -> list[Array]:
    """(4, 4) for each node, from its space to the scene's."""
    nodes = root.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    waiting = [(index, Y_UP.to_scene) for index in range(len(nodes)) if index not in children]
    matrices: dict[int, Array] = {}
    while waiting:
        index, parent = waiting.pop()
        if index not in matrices:
            matrices[index] = parent @ _local_matrix(nodes[index])
            waiting += [(child, matrices[index]) for child in nodes[index].get("children", [])]
    return [matrices[index] for index in range(len(nodes))]


def _local_matrix(node: Node) -> Array:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    linear = np.array(Quaternion((w, x, y, z)).normalized().to_matrix()) * node.get("scale", 1)
    return translation(np.array(node.get("translation", (0, 0, 0)))) @ affine(linear)


def read_meshes(root: Root, accessors: Accessors) -> list[GltfMesh]:
    """Every mesh, also those in no scene, as levels of detail are."""
    matrices = world_matrices(root)
    users: dict[int, list[int]] = {}
    for index, node in enumerate(root.get("nodes", [])):
        if "mesh" in node:
            users.setdefault(node["mesh"], []).append(index)
    meshes = []
    for index, mesh in enumerate(root.get("meshes", [])):
        if stored := _read_geometry(mesh, mesh.get("name") or f"Mesh_{index}", accessors):
            _read_fields(stored, accessors)
            for user in users.get(index, []):
                node, matrix = root["nodes"][user], matrices[user]
                if "skin" in node:
                    skin = root["skins"][node["skin"]]
                    matrix = matrices[skin["joints"][0]]  # A skinned mesh ignores its own node.
                    if "inverseBindMatrices" in skin:
                        matrix = matrix @ accessors.read(skin["inverseBindMatrices"])[0].reshape(4, 4).T
                    names = [node_name(root, joint) for joint in skin["joints"]]
                    stored.skin = stored.skin or _read_skin(stored, accessors, names)
                stored.placements.append(Placement(node.get("name") or stored.name, matrix))
            stored.placements = stored.placements or [Placement(stored.name, Y_UP.to_scene)]
            meshes.append(stored)
    return meshes


def primitive_indices(primitive: Primitive, accessors: Accessors) -> tuple[Array, Index]:
    """The indices of a primitive, and the rows of its accessors that they use."""
    count = len(accessors.components(next(iter(primitive["attributes"].values()))))
    if "indices" not in primitive:
        return np.arange(count, dtype=np.int32), ALL
    indices = as_indices(accessors.components(primitive["indices"])[:, 0], count, "faces")
    if len(indices) < count:  # Much of an accessor that many primitives share is not this one's.
        return indices, np.unique(indices)
    used = np.zeros(count, bool)
    used[indices] = True
    return indices, ALL if used.all() else np.flatnonzero(used)


def triangle_indices(indices: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3]
    if mode not in (_TRIANGLE_STRIP, _TRIANGLE_FAN):
        return indices[:0]
    triangles = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    if mode == _TRIANGLE_FAN:
        triangles[:, 0] = indices[:1]
    else:
        triangles[1::2] = triangles[1::2, ::-1]
    return triangles.ravel()


def _lines(indices: Array, mode: int) -> Array:
    if mode == _LINES:
        return indices[: len(indices) // 2 * 2].reshape(-1, 2)
    pairs = np.column_stack([indices, np.roll(indices, -1)])
    return pairs if mode == _LINE_LOOP else pairs[:-1]


def _read_geometry(mesh: Mesh, name: str, accessors: Accessors) -> GltfMesh | None:
    blocks, vertices, corners, lines, materials = [], [], [], [], []
    vertex_count = corner_count = 0
    for primitive in mesh["primitives"]:
        if "POSITION" not in primitive["attributes"]:
            continue
        check_counts(accessors.items[primitive["attributes"]["POSITION"]]["count"])
        indices, rows = primitive_indices(primitive, accessors)
        if not isinstance(rows, slice):
            indices = np.searchsorted(rows, indices).astype(np.int32)
        if vertex_count:
            indices = indices + np.int32(vertex_count)
        mode = primitive.get("mode", TRIANGLES)
        vertices.append(accessors.read(primitive["attributes"]["POSITION"])[rows])
        corners.append(triangle_indices(indices, mode))
        materials.append(primitive.get("material", -1) + 1)
        if mode in (_LINES, _LINE_LOOP, _LINE_STRIP):
            lines.append(_lines(indices, mode))
        own_vertices = slice(vertex_count, vertex_count + len(vertices[-1]))
        own_corners = slice(corner_count, corner_count + len(corners[-1]))
        blocks.append(Block(primitive, rows, own_vertices, own_corners))
        vertex_count, corner_count = own_vertices.stop, own_corners.stop
        check_counts(vertex_count, corner_count // 3)
    if not vertex_count:
        return None
    return GltfMesh(
        name,
        np.concatenate(vertices, dtype=np.float64).reshape(vertex_count, 3),
        np.concatenate(corners) if len(corners) > 1 else corners[0],
        np.full(corner_count // 3, 3, np.int32),
        edges=np.concatenate(lines) if lines else None,
        materials=np.repeat(materials, [len(part) // 3 for part in corners]) if len(blocks) > 1 else None,
        blocks=blocks,
    )


def _read_fields(mesh: GltfMesh, accessors: Accessors) -> None:
    """Fields get the names that Blender's importer gives them."""
    if (normals := mesh.gather(accessors, "NORMAL")) is not None:
        mesh.normals = Field(normals, "POINT")
    for semantic in dict.fromkeys(name for block in mesh.blocks for name in block.primitive["attributes"]):
        kind, _, number = semantic.partition("_")
        values = mesh.gather(accessors, semantic, 4 if kind == "COLOR" else 0) if kind in _FIELD_NAMES else None
        if values is not None and values.shape[1] <= 4:
            name = f"{_FIELD_NAMES[kind]}.{number:0>3}".removesuffix(".000") if kind else semantic
            mesh.fields[name] = Field(values[:, 0] if values.shape[1] == 1 else values, "POINT")
            mesh.semantics[name] = semantic
            if kind == "TEXCOORD":
                mesh.uv_names.add(name)


def _read_skin(mesh: GltfMesh, accessors: Accessors, names: list[str]) -> StoredSkin | None:
    bones: list[Array] = []
    weights: list[Array] = []
    while (more := mesh.gather(accessors, f"WEIGHTS_{len(weights)}")) is not None:
        joints = mesh.gather(accessors, f"JOINTS_{len(weights)}")
        if joints is None:
            break
        bones.append(joints)
        weights.append(more)
    return StoredSkin.from_table(names, np.hstack(bones), np.hstack(weights)) if weights else None
