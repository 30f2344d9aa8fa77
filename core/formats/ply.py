"""PLY meshes and clouds. Elements and properties that mean nothing to us are carried along."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from plyfile import PlyData

from ..arrays import Array
from ..errors import InputError
from .crs import crs_comments, crs_in_comments
from .layout import FileSource, Layout, Written
from .names import decode, standard_names
from .ply_elements import Element, escape, read_elements, unescape, write_elements
from .shape import (
    AXES,
    UV_NAMES,
    Shape,
    fits_float32,
    free_name,
    on_vertices,
    stack,
    unstack,
    with_color_bytes,
)
from .sidecars import decode_name, encode_name

_TEXTURE = re.compile(r"(?i)TextureFile\s+(.+)")


@dataclass(frozen=True, eq=False)
class PlySource(FileSource):
    elements: dict[str, Element]
    """All that was read, less the columns."""
    uvs: Array | None
    """A copy, to tell whether they have changed."""


def read(path: Path) -> Shape:
    header, elements = read_elements(path)
    spelled = _take_columns(elements.get("vertex", {}))
    names = standard_names(list(spelled), axes=False)
    columns = dict(zip(names, spelled.values(), strict=True))
    if not all(axis in columns for axis in AXES):
        raise InputError("the PLY file has no 'vertex' element with x, y and z")
    vertices = np.stack([columns.pop(axis) for axis in AXES], axis=1, dtype=np.float64)
    faces = elements.get("face", {})
    corners, sizes = _polygons(elements)
    edges = stack({name: values for name, (values, _) in elements.get("edge", {}).items()}, ("vertex1", "vertex2"))
    singles = {each.name: [item.name for item in each.properties if item.val_dtype == "f4"] for each in header}
    layout: Layout = {
        "format": "ply",
        "order": names,
        "spelling": dict(zip(names, spelled, strict=True)),
        "singles": singles.pop("vertex"),
        "other_singles": singles,
        "text": header.text,
        "byte_order": header.byte_order,
        "comments": [*header.comments, *(comment for element in header for comment in element.comments)],
        "obj_info": header.obj_info,
    }
    layout |= crs_in_comments(decode(unescape(comment)) for comment in layout["comments"])
    textures = [decode_name(unescape(found[1])) for text in layout["comments"] if (found := _TEXTURE.match(text))]
    face_columns = _take_columns(faces)
    slots = face_columns.get("texnumber", np.zeros(len(sizes))).astype(np.int32).clip(-1, len(textures) - 1)
    uvs = _read_uvs(columns, faces, corners, sizes)
    return Shape(
        vertices,
        corners,
        sizes,
        columns,
        face_columns,
        uvs=uvs,
        edges=edges,
        materials=tuple(Path(name).stem for name in textures),
        face_materials=slots if textures else None,
        libraries=tuple(textures),
        layout=layout,
        source=PlySource(elements, None if uvs is None else uvs.copy(), extras=_extras(elements)),
    )


def _extras(elements: dict[str, Element]) -> str:
    """The elements and lists that no field of the shape holds, in words."""
    held = {"vertex_indices", "vertex_index", "texcoord", "vertex1", "vertex2"}
    names = [f"{kind}.{name}" for kind, element in elements.items() for name in element if name not in held]
    return f"the properties {', '.join(names):.200}" if names else ""


def _take_columns(element: Element) -> dict[str, Array]:
    return {decode(unescape(name)): element.pop(name)[0] for name in list(element) if element[name][1] is None}


def _index_name(element: Element) -> str | None:
    return next((name for name in ("vertex_indices", "vertex_index") if name in element), None)


def _polygons(elements: dict[str, Element]) -> tuple[Array, Array]:
    for kind in "face", "tristrips":
        if name := _index_name(elements.get(kind, {})):
            corners, sizes = elements[kind][name]
            if sizes is None:
                raise InputError(f"the PLY property {name!r} must be a list")
            return (corners, sizes) if kind == "face" else _unstrip(corners, sizes)
    if any(len(values) for values, _ in elements.get("face", {}).values()):
        raise InputError("the PLY file's faces have no 'vertex_indices'")
    return np.zeros(0, np.int32), np.zeros(0, np.int32)


def _unstrip(strips: Array, sizes: Array) -> tuple[Array, Array]:
    """Triangles from strips, which -1 restarts. Every second triangle of a strip is wound the other way."""
    strips = np.insert(strips.astype(np.int64), np.cumsum(sizes), -1)
    place = np.arange(len(strips))
    odd = (place - np.maximum.accumulate(np.where(strips < 0, place + 1, 0)))[:-2] % 2 == 1
    a, b, c = strips[:-2], strips[1:-1], strips[2:]
    triangles = np.stack([np.where(odd, b, a), np.where(odd, a, b), c], axis=1)
    triangles = triangles[(triangles >= 0).all(axis=1) & (a != b) & (b != c) & (a != c)]
    return triangles.ravel(), np.full(len(triangles), 3, np.int32)


def _read_uvs(columns: dict[str, Array], faces: Element, corners: Array, sizes: Array) -> Array | None:
    values, lengths = faces.get("texcoord", (np.zeros(0), None))
    if lengths is not None and len(lengths) == len(sizes):
        mapped = lengths == 2 * sizes
        uvs = np.zeros((len(corners), 2), values.dtype)
        uvs[np.repeat(mapped, sizes)] = values[np.repeat(mapped, lengths)].reshape(-1, 2)
        return uvs
    for names in UV_NAMES:
        if (at_vertices := stack(columns, names)) is not None and len(at_vertices) and len(corners):
            return at_vertices.take(corners.astype(np.int64), axis=0, mode="clip")
    return None


def write(shape: Shape, path: Path) -> Written:
    layout = shape.layout_for("ply")
    spelling, singles = layout.get("spelling", {}), set(layout.get("singles", AXES))
    if not fits_float32(shape.vertices) or not (layout or _is_float32(shape)):
        singles -= {spelling.get(axis, axis) for axis in AXES}
    columns, face_columns = unstack(shape.vertices, AXES) | shape.columns, shape.face_columns
    notes: tuple[str, ...] = ()
    if not layout:
        columns, notes = with_color_bytes(columns)
        face_columns = with_color_bytes(face_columns)[0]
    if isinstance(shape.source, PlySource):
        elements = {name: dict(element) for name, element in shape.source.elements.items()}
        if shape.uvs is not None and shape.source.uvs is not None and not np.array_equal(shape.uvs, shape.source.uvs):
            _store_uvs(shape, shape.uvs, columns, elements.get("face", {}))
    else:
        elements = {"vertex": {}} | _new_elements(shape, columns)
    order = [name for name in layout.get("order", []) if name in columns]
    ordered = {spelling.get(name, name): columns[name] for name in [*order, *columns]}
    lost: list[str] = []
    elements["vertex"] = _properties(ordered, lost) | elements["vertex"]
    if "face" in elements:
        elements["face"] = elements["face"] | _properties(face_columns, lost)
    else:
        lost += shape.face_columns
    textures = iter(shape.libraries)
    comments = [
        f"TextureFile {escape(encode_name(next(textures, found[1])))}" if (found := _TEXTURE.match(line)) else line
        for line in layout.get("comments", [])
    ]
    if not layout:
        comments += [escape(comment.encode()) for comment in crs_comments(shape.layout)]
    header = PlyData([], layout.get("text", False), layout.get("byte_order", "<"), comments, layout.get("obj_info", []))
    with path.open("wb") as stream:
        write_elements(stream, header, elements, {**layout.get("other_singles", {}), "vertex": singles})
    return Written(lost, notes)


def _is_float32(shape: Shape) -> bool:
    return bool(shape.layout.get("single")) or np.array_equal(shape.vertices.astype(np.float32), shape.vertices)


def _new_elements(shape: Shape, columns: dict[str, Array]) -> dict[str, Element]:
    """Faces and edges. UVs may join `columns`."""
    elements: dict[str, Element] = {}
    if len(shape.sizes):
        elements["face"] = {"vertex_indices": (np.asarray(shape.corners, np.int32), shape.sizes)}
        if shape.uvs is not None:
            _store_uvs(shape, shape.uvs.astype(np.float32), columns, elements["face"])
    if shape.edges is not None:
        ends = shape.edges.astype(np.int32)
        elements["edge"] = {"vertex1": (ends[:, 0], None), "vertex2": (ends[:, 1], None)}
    return elements


def _store_uvs(shape: Shape, uvs: Array, columns: dict[str, Array], faces: Element) -> None:
    """In `columns` if each vertex has one UV, and else on the faces, so that no vertex is split."""
    names = next((names for names in UV_NAMES if names[0] in columns), UV_NAMES[0])
    if "texcoord" in faces or (at_vertices := on_vertices(shape.corners, uvs, len(shape.vertices))) is None:
        faces["texcoord"] = uvs.ravel(), 2 * shape.sizes
        return
    if (before := stack(columns, names)) is not None:
        at_vertices = before.astype(np.result_type(before, np.float32))
        at_vertices[shape.corners] = uvs
    columns |= unstack(at_vertices, names)


def _properties(columns: dict[str, Array], lost: list[str]) -> Element:
    """Columns under names and types that PLY allows. The names of the others are added to `lost`."""
    properties: Element = {}
    for name, values in columns.items():
        stored = _in_ply_type(values)
        if stored is None:
            lost.append(name)
        else:
            properties[free_name(escape(re.sub(r"\s|[\0-\x1f]", "_", name).encode()), properties)] = stored, None
    return properties


def _in_ply_type(values: Array) -> Array | None:
    """PLY has no text, no truth values, no float16, and no integers of 64 bits."""
    kind = values.dtype.str[1:]
    if kind in ("b1", "f2"):
        return values.astype(np.uint8 if kind == "b1" else np.float32)
    if kind not in ("i8", "u8"):
        return None if values.dtype.kind == "S" else values
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    for narrow in np.int32, np.uint32:
        if np.iinfo(narrow).min <= low and high <= np.iinfo(narrow).max:
            return values.astype(narrow)
    return values.astype(np.float64) if max(-low, high) <= 2**53 else None
