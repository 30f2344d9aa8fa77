"""A geometry's layer elements as fields: normals, tangents, UVs, colours and user data."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Array
from ....core.formats.shape import bits, number_rows, on_vertices
from ..stored import Domain, Field, StoredMesh
from .nodes import FbxNode

_MAPPINGS: dict[Domain, bytes] = {"POINT": b"ByVertice", "FACE": b"ByPolygon", "CORNER": b"ByPolygonVertex"}
_DOMAINS: dict[str, Domain] = {name.decode(): domain for domain, name in _MAPPINGS.items()}
_DOMAINS |= {"ByVertex": "POINT", "ByControlPoint": "POINT", "AllSame": "FACE"}


class LayerKind(NamedTuple):
    """The names under which a kind of layer element holds its values and its indices."""

    element: str
    values: str
    indices: str
    width: int


NORMALS = LayerKind("LayerElementNormal", "Normals", "NormalsIndex", 3)
TANGENTS = LayerKind("LayerElementTangent", "Tangents", "TangentsIndex", 3)
BINORMALS = LayerKind("LayerElementBinormal", "Binormals", "BinormalsIndex", 3)
COLORS = LayerKind("LayerElementColor", "Colors", "ColorIndex", 4)
UVS = LayerKind("LayerElementUV", "UV", "UVIndex", 2)
USER_DATA = LayerKind("LayerElementUserData", "UserData", "UserDataIndex", 1)


class FbxLayer:
    """One array of a layer element. User data has several, each in a `holder` of its own."""

    def __init__(self, mesh: StoredMesh, element: FbxNode, kind: LayerKind, holder: FbxNode | None = None) -> None:
        self._mesh, self.element, self._kind, self._holder = mesh, element, kind, holder or element

    def _indices(self) -> Array | None:
        is_indexed = self.element["ReferenceInformationType"].text() != "Direct"
        indices = self.element.find(self._kind.indices)
        return indices.numbers(np.int64) if indices and is_indexed else None

    def _rows(self, domain: Domain) -> Array:
        """The stored row of each of the domain's elements."""
        count, indices = self._mesh.count(domain), self._indices()
        if self.element["MappingInformationType"].text() == "AllSame":
            return np.full(count, 0 if indices is None else indices[0])
        return np.arange(count) if indices is None else indices

    def read(self) -> Field | None:
        """None if it does not fit the mesh. An index of -1 stands for no value, which is read as zeros."""
        domain = _DOMAINS.get(self.element["MappingInformationType"].text())
        table = self._holder[self._kind.values].numbers()
        if domain is None or not len(table) or len(table) % self._kind.width:
            return None
        table, rows = table.reshape(-1, self._kind.width), self._rows(domain)
        if len(rows) != self._mesh.count(domain) or rows.max(initial=0) >= len(table):
            return None
        values = table.take(rows, axis=0, mode="clip")
        values[rows < 0] = 0
        return Field(values if self._kind.width > 1 else values[:, 0], domain)

    def write(self, field: Field) -> None:
        """Replace what `read` gave. Indices stay as they are if the new values allow it."""
        mapping = self.element["MappingInformationType"].text()
        rows, weights = self._rows(field.domain), self.element.find(f"{self._kind.values}W")
        values = np.asarray(field.values, np.float64).reshape(len(rows), -1)
        origins = rows
        if self._indices() is not None:
            old = self._holder[self._kind.values].numbers().reshape(-1, self._kind.width)
            if mapping != "AllSame" and rows.min() >= 0 and (table := on_vertices(rows, values, len(old))) is not None:
                unused = np.bincount(rows, minlength=len(old)) == 0
                table[unused] = old[unused]
                self._holder.put(self._kind.values, table)
                return
            # The fourth component of a tangent is its handedness, so only rows that were one may stay one.
            first, indices = number_rows(np.column_stack([rows, bits(values)]))
            values, origins = values[first], rows[first]
            self.element.put(self._kind.indices, indices.astype(np.int32))
        self._holder.put(self._kind.values, values)
        if (
            weights
            and len(old_weights := weights.numbers())
            and not np.array_equal(origins, np.arange(len(old_weights)))
        ):
            weights.set_values([old_weights.take(origins, mode="clip")])
        if mapping == "AllSame":
            self.element.put("MappingInformationType", _MAPPINGS[field.domain])


def layers_of(mesh: StoredMesh, geometry: FbxNode, kind: LayerKind) -> list[FbxLayer]:
    return [FbxLayer(mesh, element, kind) for element in geometry.all(kind.element)]


def named_layers(mesh: StoredMesh, geometry: FbxNode) -> list[tuple[str, FbxLayer]]:
    """UV sets, colours and user data."""
    found = [(layer.element["Name"].text() or "UVMap", layer) for layer in layers_of(mesh, geometry, UVS)]
    found += [(layer.element["Name"].text() or "Color", layer) for layer in layers_of(mesh, geometry, COLORS)]
    for element in geometry.all(USER_DATA.element):
        for holder in element.all("UserDataArray"):
            if holder["UserDataType"].text() in ("Float", "Double"):
                found.append((holder["UserDataName"].text(), FbxLayer(mesh, element, USER_DATA, holder)))
    return found


def add_layer(geometry: FbxNode, kind: LayerKind, name: str, field: Field) -> None:
    """A new layer element, listed in the first layer that has none of its kind."""
    number = len(geometry.all(kind.element))
    element = FbxNode(kind.element, [number])
    element.put("Version", 101)
    element.put("Name", name.encode().replace(b'"', b"'"))
    element.put("MappingInformationType", _MAPPINGS[field.domain])
    element.put("ReferenceInformationType", b"Direct")
    if kind == USER_DATA:
        element.put("UserDataId", number)
        columns = field.values.reshape(len(field.values), -1).T
        names = [name] if len(columns) == 1 else [f"{name}_{axis}" for axis in "xyzw"]
        element.children += [_user_data(*pair) for pair in zip(names, columns, strict=False)]
    else:
        element.put(kind.values, field.values.astype(np.float64))
    layers = geometry.all("Layer")
    geometry.children.append(element)
    for layer in layers:
        if all(entry["Type"].text() != kind.element for entry in layer.all("LayerElement")):
            break
    else:
        layer = FbxNode("Layer", [len(layers)], [FbxNode("Version", [100])])
        geometry.children.append(layer)
    layer.children.append(
        FbxNode("LayerElement", (), [FbxNode("Type", [kind.element.encode()]), FbxNode("TypedIndex", [number])])
    )


def _user_data(name: str, values: Array) -> FbxNode:
    is_whole = values.dtype.kind in "biu"
    holder = FbxNode("UserDataArray")
    holder.put("UserDataType", b"Integer" if is_whole else b"Float")
    holder.put("UserDataName", name.encode().replace(b'"', b"'"))
    holder.put("UserData", values.astype(np.int32 if is_whole else np.float32))
    return holder
