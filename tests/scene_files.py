"""Small glTF, FBX and USD files written by hand, and readers that share no code with the product."""

import json
import struct

import numpy as np

_CODES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def sheet(side=6, seed=0):
    """A bumpy square: float32 vertices, and quads."""
    x, y = np.meshgrid(np.arange(side), np.arange(side), indexing="ij")
    heights = np.random.default_rng(seed).normal(0, 0.1, side * side)
    first = (x * side + y)[:-1, :-1].ravel()
    quads = np.c_[first, first + side, first + side + 1, first + 1]
    return np.c_[x.ravel(), y.ravel(), heights].astype(np.float32), quads


def split_quads(quads):
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 1).astype(np.uint16)


class Gltf:
    """A document under construction, or one that was read."""

    def __init__(self, path=None):
        self.json, self.body = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}, b""
        if path and path.suffix == ".glb":
            content = path.read_bytes()
            size, length = struct.unpack_from("<II", content, 8)
            assert size == len(content)
            self.json, self.body = json.loads(content[20 : 20 + length]), content[28 + length :]
        elif path:
            self.json = json.loads(path.read_text())
            self.body = (path.parent / self.json["buffers"][0]["uri"]).read_bytes()

    def add(self, values, **more):
        values = np.asarray(values).reshape(len(values), -1)
        rows = np.ascontiguousarray(values).view(np.uint8)
        view = {"buffer": 0, "byteOffset": len(self.body)}
        if values.shape[1] > 1 and rows.shape[1] % 4:
            rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
            view["byteStride"] = rows.shape[1]
        self.json["bufferViews"].append(view | {"byteLength": rows.size})
        self.body += rows.tobytes() + bytes(-rows.size % 4)
        bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        layout = {"componentType": _CODES[values.dtype.name], "count": len(values), "type": _TYPES[values.shape[1]]}
        self.json["accessors"].append({"bufferView": len(self.json["bufferViews"]) - 1, **layout, **bounds, **more})
        return len(self.json["accessors"]) - 1

    def add_mesh(self, attributes, indices, node=(), **more):
        meshes, nodes = self.json.setdefault("meshes", []), self.json.setdefault("nodes", [])
        meshes.append({"primitives": [{"attributes": attributes, "indices": indices, **more}]})
        nodes.append({"mesh": len(meshes) - 1, "name": f"sheet{len(nodes)}", **dict(node)})

    def write(self, path, **more):
        self.json |= {"scene": 0, "scenes": [{"nodes": list(range(len(self.json["nodes"])))}], **more}
        self.json["buffers"] = [{"uri": f"{path.stem}.bin", "byteLength": len(self.body)}]
        path.with_suffix(".bin").write_bytes(self.body)
        path.write_text(json.dumps(self.json))
        return path

    def read(self, index):
        accessor = self.json["accessors"][index]
        view = self.json["bufferViews"][accessor["bufferView"]]
        kind = np.dtype(next(name for name, code in _CODES.items() if code == accessor["componentType"]))
        width = next(width for width, name in _TYPES.items() if name == accessor["type"])
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * kind.itemsize), kind.itemsize
        return np.ndarray((accessor["count"], width), kind, self.body, start, strides)

    def primitive(self, mesh=0):
        return self.json["meshes"][mesh]["primitives"][0]

    def attribute(self, name, mesh=0):
        return self.read(self.primitive(mesh)["attributes"][name])


def character(path, influences=6):
    """A skinned sheet with normals, tangents, a morph target, an extension and a clip at 30 frames a second."""
    vertices, quads = sheet()
    gltf, count = Gltf(), len(vertices)
    weights = np.zeros((count, 8), np.float32)
    weights[:, :influences] = 1 / influences
    joints = np.tile(np.arange(8, dtype=np.uint8), (count, 1)) * (weights > 0)
    arrays = {"POSITION": vertices, "NORMAL": np.tile(np.float32([0, 0, 1]), (count, 1))}
    arrays["TANGENT"] = np.tile(np.float32([1, 0, 0, -1]), (count, 1))
    arrays |= {"JOINTS_0": joints[:, :4], "JOINTS_1": joints[:, 4:]}
    arrays |= {"WEIGHTS_0": weights[:, :4], "WEIGHTS_1": weights[:, 4:]}
    attributes = {name: gltf.add(values) for name, values in arrays.items()}
    targets = [{"POSITION": gltf.add(vertices * np.float32(0.1))}]
    gltf.add_mesh(attributes, gltf.add(split_quads(quads)), {"skin": 0}, targets=targets)
    gltf.json["nodes"] += [{"name": f"bone{number}"} for number in range(8)]
    times, moves = np.arange(15, dtype=np.float32) / 30, np.zeros((15, 3), np.float32)
    moves[2, 1] = 1
    clip = {"name": "Jolt", "samplers": [{"input": gltf.add(times), "output": gltf.add(moves)}]}
    clip["channels"] = [{"sampler": 0, "target": {"node": 1, "path": "translation"}}]
    gltf.json["asset"]["copyright"] = "A studio"
    more = {"extensionsUsed": ["ACME_rig"], "extensions": {"ACME_rig": {"kind": 3}}}
    return gltf.write(path, skins=[{"joints": list(range(1, 9))}], animations=[clip], **more)


def _listed(values):
    return ",".join(map(str, np.ravel(values).tolist()))


def text_fbx(path, version=7400):
    """A sheet with indexed normals, a comment and a node that no reader knows."""
    vertices, quads = sheet()
    signed = np.c_[quads[:, :3], ~quads[:, 3]]

    def array(name, values):
        numbers = _listed(values)
        return f"{name}: {numbers}" if version < 7000 else f"{name}: *{np.size(values)} {{\n a: {numbers}\n }}"

    geometry = f"""{array("Vertices", vertices.round(3).astype(float).round(3))}
        {array("PolygonVertexIndex", signed)}
        LayerElementNormal: 0 {{
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "IndexToDirect"
            {array("Normals", [0, 0, 1])}
            {array("NormalsIndex", quads * 0)}
        }}
        Layer: 0 {{
            LayerElement:  {{
                Type: "LayerElementNormal"
                TypedIndex: 0
            }}
        }}"""
    objects = f'Geometry: 1, "Geometry::", "Mesh" {{\n{geometry}\n}}\nModel: 2, "Model::Sheet", "Mesh" {{\n}}'
    links = 'C: "OO",1,2\nC: "OO",2,0'
    if version < 7000:
        objects, links = (
            f'Model: "Model::Sheet", "Mesh" {{\n{geometry}\n}}',
            'Connect: "OO", "Model::Sheet", "Model::Scene"',
        )
    path.write_text(
        f"; FBX project file\nFBXHeaderExtension:  {{\nFBXVersion: {version}\n}}\n; Mind: the {{gap\n"
        f'Objects:  {{\n{objects}\n}}\nConnections:  {{\n{links}\n}}\nStudio: "a; b: {{c}}", 7\n'
    )
    return path


def usd_mesh(name="Sheet", more=""):
    vertices, quads = sheet()
    points = ", ".join(str(tuple(row)) for row in vertices.tolist())
    return f"""def Mesh "{name}" {{
        int[] faceVertexCounts = {[4] * len(quads)}
        int[] faceVertexIndices = [{_listed(quads)}]
        point3f[] points = [{points}]
        float3[] extent = [(0, 0, -1), (5, 5, 1)]
        normal3f[] primvars:normals = [(0, 0, 1)] (interpolation = "faceVarying")
        int[] primvars:normals:indices = {[0] * quads.size}
        {more}
    }}
"""
