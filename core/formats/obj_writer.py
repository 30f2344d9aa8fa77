"""Writing OBJ: the source with its changed numbers replaced where there is one, else a new file."""

from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..arrays import Array
from ..kernels import in_parallel
from . import obj_lexer as lexer
from .layout import Written
from .obj_reader import ObjSource, polypaint_lines
from .shape import COLOR, NORMAL, UV_NAMES, Shape, bits, colors_of, distinct_corners, number_rows, on_vertices, stack
from .sidecars import encode_name
from .text import BLOCK, cells, coordinate_columns, glue, ragged_table, separated, table, unpadded

Edit = tuple[Array, Array, bytes]
"""Where some spans of the source begin and end, and a line of new text for each."""


def write(shape: Shape, path: Path) -> Written:
    written = {*NORMAL, *COLOR, *(() if shape.uvs is None else chain(*UV_NAMES))}
    with path.open("wb") as stream:
        if isinstance(shape.source, ObjSource):
            _write_edited(shape, shape.source, stream)
            if _has_same_colors(shape, shape.source):
                written |= set(shape.source.shape.columns)
        else:
            _write_new(shape, stream)
    return Written([name for name in shape.columns if name not in written] + list(shape.face_columns))


def _color_columns(shape: Shape) -> list[Array]:
    """Red, green and blue from 0 to 1, if there are any."""
    colors = colors_of(shape.columns)
    return [] if colors is None else list(np.round(colors[:, :3], 6).T)


def _has_same_colors(shape: Shape, source: ObjSource) -> bool:
    return _same(stack(shape.columns, COLOR), stack(source.shape.columns, COLOR))


def _normals(shape: Shape) -> tuple[Array | None, Array]:
    """The normals to list, and which of them each corner uses, counted from 1."""
    if shape.corner_normals is None:
        return shape.normals, (shape.corners + 1) * (shape.normals is not None)
    first, numbers = number_rows(bits(shape.corner_normals))
    return shape.corner_normals[first], np.where(shape.corner_normals.any(axis=1), numbers + 1, 0)


def _corner_lines(vertices: Array, uvs: Array, normals: Array, sizes: Array) -> bytes:
    """The `f` lines for corners with these indices, counted from 1; 0 for none."""
    pieces = [cells(vertices)]
    for indices, slash in (uvs, (uvs > 0) | (normals > 0)), (normals, normals > 0):
        if slash.any():
            pieces.append(np.where(slash, b"/", b""))
        if indices.any():
            pieces.append(np.where(indices > 0, cells(indices), b""))
    return ragged_table([(np.full(len(sizes), b"f"), None), (glue(*pieces), sizes)])


def _library_line(shape: Shape) -> bytes:
    return b"".join(b"mtllib %s\n" % encode_name(name) for name in shape.libraries if ".mtl" in name.lower())


def _write_new(shape: Shape, stream: BinaryIO) -> None:
    normals, normal_indices = _normals(shape)
    uv_indices = np.zeros_like(shape.corners)
    stream.write(_library_line(shape))
    if shape.uvs is not None:
        first, numbers = distinct_corners(shape.corners, shape.uvs)
        uv_indices = numbers + 1
    columns = [*coordinate_columns(shape.vertices), *_color_columns(shape)]
    named = _name_vertices(shape)
    for start, stop in zip(named, [*list(named)[1:], len(shape.vertices)], strict=True):
        stream.write(named[start] + table([column[start:stop] for column in columns], lead=b"v "))
    if shape.uvs is not None:
        stream.write(table(list(shape.uvs[first].T), lead=b"vt "))
    if normals is not None:
        stream.write(table(list(normals.T), lead=b"vn "))
    if shape.edges is not None:
        stream.write(table(list(shape.edges.T + 1), lead=b"l "))
    if len(shape.sizes):
        text = _corner_lines(shape.corners + 1, uv_indices, normal_indices, shape.sizes)
        starts = np.concatenate([[0], np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1])
        statements = _face_statements(shape, named[max(named)])
        for start, stop in zip(statements, [*list(statements)[1:], len(shape.sizes)], strict=True):
            stream.write(statements[start] + text[starts[start] : starts[stop]])


def _statement(keyword: bytes, name: bytes) -> bytes:
    return b"%s %s\n" % (keyword, b" ".join(name.split()) or b"default")


def _changes(codes: Array) -> list[int]:
    return np.flatnonzero(np.diff(codes, prepend=-2)).tolist()


def _name_vertices(shape: Shape) -> dict[int, bytes]:
    """The `o` lines to put before vertices: for objects without faces, and for what follows them."""
    if shape.vertex_objects is None or shape.face_objects is None:
        return {0: b""}
    has_faces = np.bincount(shape.face_objects, minlength=len(shape.objects)) > 0
    owners = np.where(has_faces[shape.vertex_objects], shape.face_objects[:1].sum(), shape.vertex_objects)
    return {start: _statement(b"o", shape.objects[owners[start]].encode()) for start in _changes(owners)}


def _face_statements(shape: Shape, current_object: bytes) -> dict[int, bytes]:
    """The lines to put before faces where the object, material or shading changes."""
    found = {0: b""}
    # Only the source's own library has the source's bytes.
    has_own_library = bool(shape.layout_for("obj").get("folder"))
    materials = [shape.material_bytes(name) if has_own_library else name.encode() for name in shape.materials]
    for keyword, names, codes in (
        (b"o", [name.encode() for name in shape.objects], shape.face_objects),
        (b"usemtl", [*materials, b""], shape.face_materials),
        (b"s", [b"off", b"1"], None if shape.smooth is None else shape.smooth.astype(np.int8)),
    ):
        if codes is None:
            continue
        for start in _changes(codes):
            line = _statement(keyword, names[codes[start]])
            if start or line not in (current_object, b"usemtl default\n"):
                found[start] = found.get(start, b"") + line
    return dict(sorted(found.items()))


def _write_edited(shape: Shape, source: ObjSource, stream: BinaryIO) -> None:
    edits = _corner_edits(shape, source)
    if shape.libraries != source.shape.libraries:
        lines = np.array([index for index, _ in source.lines.statements.get(b"mtllib", [])], np.int64)
        edits.append(_replace_lines(source, lines, b"\n" * len(lines)))
        start = np.zeros(1, np.int64)
        edits.append((start, start, _library_line(shape).replace(b"\n", b"\r") + b"\n"))
    if not _has_same_colors(shape, source):
        polypaint = np.array(list(polypaint_lines(source.lines)), np.int64)
        edits += [_color_edit(shape, source), _replace_lines(source, polypaint, b"\n" * len(polypaint))]
    elif edits:
        edits.append(_vertex_edit(shape, source, slice(None)))
    if edits:
        stream.write(_spliced(source, 0, len(source.lines.bytes), edits))
    else:
        _write_moved(shape, source, stream)


def _write_moved(shape: Shape, source: ObjSource, stream: BinaryIO) -> None:
    """The usual case, a few blocks at a time so that their memory is reused. What follows the vertices is copied."""
    bounds = [0, *source.vertex_spans[0, BLOCK::BLOCK], source.vertex_spans[1, -1]]

    def block(index: int) -> memoryview:
        edit = _vertex_edit(shape, source, slice(index * BLOCK, (index + 1) * BLOCK))
        return _spliced(source, bounds[index], bounds[index + 1], [edit])

    blocks = range(len(bounds) - 1)
    for first in blocks[::8]:
        stream.writelines(in_parallel(block, blocks[first : first + 8]))
    stream.write(source.lines.verbatim[bounds[-1] :].data)


def _spliced(source: ObjSource, start: int, stop: int, edits: list[Edit]) -> memoryview:
    begins, ends = (np.concatenate([edit[side] for edit in edits]) - start for side in (0, 1))
    # In the new text a line feed ends an edit, so a carriage return stands in for a line feed that is to be written.
    new = np.frombuffer(b"".join(edit[2] for edit in edits).translate(bytes.maketrans(b"\n\r", b"\0\n")), np.uint8)
    new_begins = np.concatenate([[0], np.flatnonzero(new == 0) + 1])
    order = np.lexsort((ends, begins)) if len(edits) > 1 else slice(len(begins))
    text, result = source.lines.verbatim[start:stop], np.empty(stop - start + len(new), np.uint8)
    return result[: lexer.splice(text, begins[order], ends[order], new, new_begins[order], result)].data


def _replace_lines(source: ObjSource, lines: Array, text: bytes) -> Edit:
    return source.lines.starts[lines], source.lines.starts[lines + 1], text


def _same(first: Array | None, second: Array | None) -> bool:
    return first is second or (first is not None and second is not None and np.array_equal(first, second))


def _color_edit(shape: Shape, source: ObjSource) -> Edit:
    columns = [*shape.vertices.T, *_color_columns(shape)]
    return _replace_lines(source, source.lines.of(lexer.VERTEX), table(columns, lead=b"v ", end=b"\r\n"))


def _vertex_edit(shape: Shape, source: ObjSource, part: slice) -> Edit:
    differs = shape.vertices[part] != source.shape.vertices[part]
    moved = np.flatnonzero(differs[:, 0] | differs[:, 1] | differs[:, 2])
    begins, ends = source.vertex_spans[:, part].take(moved, axis=1)
    return begins, ends, table(list(shape.vertices[part].take(moved, axis=0).T))


def _corner_edits(shape: Shape, source: ObjSource) -> list[Edit]:
    """For changed UVs and normals, and for the faces if those must now name others."""
    uv_edits, uv_indices = _uv_edits(shape, source)
    normal_edits, normal_indices = _normal_edits(shape, source)
    edits = uv_edits + normal_edits
    if edits and not (_same(uv_indices, source.uv_indices) and _same(normal_indices, source.normal_indices)):
        text = _corner_lines(shape.corners + 1, uv_indices, normal_indices, shape.sizes)
        edits.append(_replace_lines(source, source.lines.of(lexer.FACE), text.replace(b"\n", b"\r\n")))
    return edits


def _uv_edits(shape: Shape, source: ObjSource) -> tuple[list[Edit], Array]:
    """The edits of the `vt` lines, and which of those each corner then uses."""
    if shape.uvs is None or _same(shape.uvs, source.shape.uvs):
        return [], source.uv_indices
    lines, indices = source.lines.of(lexer.UV), source.uv_indices
    listed = on_vertices(indices, shape.uvs, len(lines) + 1)
    if listed is None or listed[0].any():  # Corners that shared a line now differ, or one without a line has a UV.
        first, numbers = distinct_corners(shape.corners, shape.uvs)
        return _new_list(source, lexer.UV, b"vt ", shape.uvs[first]), numbers + 1
    changed = np.unique(indices[(shape.uvs != source.shape.uvs).any(axis=1)])
    begins, ends = source.lines.numbers(lines[changed - 1], 2)[1]
    return [(begins, ends, table(list(listed[changed].T)))], indices


def _normal_edits(shape: Shape, source: ObjSource) -> tuple[list[Edit], Array]:
    """The edits of the `vn` lines, and which of those each corner then uses."""
    if _same(shape.normals, source.shape.normals) and _same(shape.corner_normals, source.shape.corner_normals):
        return [], source.normal_indices
    normals, indices = _normals(shape)
    lines = source.lines.of(lexer.NORMAL)
    if normals is None or len(lines) != len(normals) or not _same(indices, source.normal_indices):
        return _new_list(source, lexer.NORMAL, b"vn ", normals), indices
    begins, ends = source.lines.numbers(lines, 3)[1]
    return [(begins, ends, table(list(normals.T)))], indices


def _new_list(source: ObjSource, kind: int, keyword: bytes, rows: Array | None) -> list[Edit]:
    """Remove the lines of a kind, and put these rows before the first face."""
    old, faces = source.lines.of(kind), source.lines.of(lexer.FACE)
    edits = [_replace_lines(source, old, b"\n" * len(old))]
    if rows is not None:
        at = source.lines.starts[faces[:1] if len(faces) else [-1]]
        edits.append((at, at, unpadded(glue(keyword, *separated(list(rows.T)), b"\r")) + b"\n"))
    return edits
