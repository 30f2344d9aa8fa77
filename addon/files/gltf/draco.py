"""Primitives that are compressed with Draco."""

import numpy as np

from ....core.arrays import Array
from ..stored import damaged
from .accessors import COMPONENTS, Accessors, detach
from .container import Container
from .schema import Primitive

DRACO = "KHR_draco_mesh_compression"
_POSITION_BITS = 20
"""Finer than the 11 to 16 that files come with, so that rounding adds nothing to a small move."""
_NORMAL_BITS = 12
_DRACO_POSITION, _DRACO_NORMAL = 0, 1


def compressed_primitives(container: Container) -> list[Primitive]:
    primitives = (primitive for mesh in container.root.get("meshes", []) for primitive in mesh["primitives"])
    return [primitive for primitive in primitives if DRACO in primitive.get("extensions", {})]


def decode(container: Container, accessors: Accessors, primitive: Primitive) -> None:
    import DracoPy

    extension = primitive["extensions"][DRACO]
    try:
        mesh = DracoPy.decode(bytes(container.view(extension["bufferView"])))
    except (DracoPy.FileTypeException, ValueError) as error:
        raise damaged(container.path, "its Draco data cannot be decoded") from error
    arrays = {
        primitive["attributes"][semantic]: mesh.get_attribute_by_unique_id(number)["data"]
        for semantic, number in extension["attributes"].items()
    }
    if "indices" in primitive:
        arrays[primitive["indices"]] = np.reshape(mesh.faces, (-1, 1))
    for index, values in arrays.items():
        accessors.decoded[index] = np.asarray(values, COMPONENTS[accessors.items[index]["componentType"]])


def _accessors_in(primitive: Primitive) -> list[int]:
    held = [primitive["attributes"][semantic] for semantic in primitive["extensions"][DRACO]["attributes"]]
    return [*held, primitive["indices"]] if "indices" in primitive else held


def encode_changed(container: Container, accessors: Accessors) -> int:
    """Compress the changed primitives again. Returns how many had to stay uncompressed to keep their order."""
    primitives = compressed_primitives(container)
    changed = [primitive for primitive in primitives if accessors.pending.keys() & _accessors_in(primitive)]
    views = [primitive["extensions"][DRACO]["bufferView"] for primitive in primitives]
    shared_views = {view for view, uses in zip(*np.unique(views, return_counts=True), strict=True) if uses > 1}
    encoded, plain = [], []
    for primitive in changed:
        extension = primitive["extensions"][DRACO]
        content = _encode(accessors, primitive)
        if content is None:
            plain.append(primitive)
            continue
        encoded += _accessors_in(primitive)
        if extension["bufferView"] in shared_views:
            extension["bufferView"] = container.add_view(content)
        else:
            container.set_view(extension["bufferView"], content)
    for index in encoded:
        accessors.decoded[index] = accessors.components(index)
        accessors.pending.pop(index, None)
        detach(accessors.items[index])
    expand(container, accessors, plain)
    return len(plain)


def _encode(accessors: Accessors, primitive: Primitive) -> bytes | None:
    import DracoPy

    extension, attributes = primitive["extensions"][DRACO], primitive["attributes"]
    if "indices" not in primitive:
        return None
    generic: dict[int, Array] = {}
    numbers = {}
    for semantic in sorted(extension["attributes"].keys() - {"POSITION", "NORMAL"}):
        numbers[semantic] = len(generic)
        generic[numbers[semantic]] = np.ascontiguousarray(accessors.components(attributes[semantic]))
    if any(values.dtype.kind == "i" for values in generic.values()):
        return None
    faces = accessors.components(primitive["indices"]).reshape(-1, 3).astype(np.uint32)
    points = accessors.read(attributes["POSITION"]).astype(np.float32)
    has_normals = "NORMAL" in extension["attributes"]
    content = DracoPy.encode(
        points,
        faces,
        quantization_bits=_POSITION_BITS,
        compression_level=7,
        preserve_order=True,
        normals=accessors.read(attributes["NORMAL"]).astype(np.float64) if has_normals else None,
        normal_quantization_bits=_NORMAL_BITS if has_normals else None,
        generic_attributes=generic or None,
    )
    mesh = DracoPy.decode(content)
    if len(mesh.points) != len(points) or not np.array_equal(mesh.faces, faces):
        return None
    for semantic, kind in ("POSITION", _DRACO_POSITION), ("NORMAL", _DRACO_NORMAL):
        if semantic in extension["attributes"]:
            attribute = mesh.get_attribute_by_type(kind)
            numbers[semantic] = attribute["unique_id"]
            accessors.replace(attributes[semantic], np.asarray(attribute["data"], np.float32))
    extension["attributes"] = numbers
    return content


def expand(container: Container, accessors: Accessors, primitives: list[Primitive]) -> None:
    """Store these primitives without compression."""
    for primitive in primitives:
        for index in _accessors_in(primitive):
            accessors.replace(index, accessors.components(index))
        del primitive["extensions"][DRACO]
    if primitives and not compressed_primitives(container):
        for names in container.root.get("extensionsUsed", []), container.root.get("extensionsRequired", []):
            names[:] = [name for name in names if name != DRACO]
        if not container.root.get("extensionsRequired"):
            container.root.pop("extensionsRequired", None)
        if not container.root.get("extensionsUsed"):
            container.root.pop("extensionsUsed", None)
