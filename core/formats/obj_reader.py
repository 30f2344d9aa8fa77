"""Reading OBJ with every vertex, in order and in float64, none of which Blender's importer gives."""

import mmap
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..kernels import in_parallel, over_range
from . import obj_lexer as lexer
from .catalog import check_counts
from .layout import FileSource
from .names import decode
from .shape import COLOR, NORMAL, Shape, on_vertices, unstack
from .sidecars import library_names
from .text import quote, read_text

_MAPPED_FROM = 16_000_000
_CONTINUATION = re.compile(rb"(?i)\\[ \t\r]*\n(?![ \t]*(?:#|(?:v[tn]?|[fogsl]|usemtl|mtllib)[ \t]))")
"""A backslash at the end of a line, unless a statement of its own follows, as after a Windows folder's name."""
_POLYPAINT = re.compile(rb"#MRGB[ \t]+((?:[0-9a-fA-F]{8})+)")
"""ZBrush's vertex colours: a mask, red, green and blue for each vertex."""


class Lines:
    """An OBJ's text, with the place and kind of each line. Fresh memory costs more than parsing, so little is used."""

    def __init__(self, path: Path) -> None:
        self.complete = True
        pieces = self._map(path) or self._read(path)
        firsts = np.cumsum([0, *(piece[2] for piece in pieces)]).tolist()
        self.starts = np.zeros(firsts[-1] + 1, np.int64)
        self.kinds, self.words = np.empty(firsts[-1], np.uint8), np.empty(firsts[-1], np.int32)

        def classify(index: int) -> None:
            at = self.text.rfind(b"\n", 0, pieces[index][0]) + 1
            start, stop = firsts[index : index + 2]
            lexer.classify_lines(at, start, stop, self.bytes, self.starts, self.kinds, self.words)

        in_parallel(classify, range(len(pieces)))

    def _take(self, text: bytes | mmap.mmap) -> list[tuple[int, int, int, int]]:
        self.text, self.bytes = text, np.frombuffer(text, np.uint8)
        self.verbatim = self.bytes
        """The same bytes with their line continuations, for writing."""
        return over_range(lexer.count_lines, len(self.bytes), self.bytes, grain=1_000_000)

    def _map(self, path: Path) -> list[tuple[int, int, int, int]]:
        """Use a large file where it lies, if its text needs no mending. Windows would lock it meanwhile."""
        if os.name != "posix" or path.stat().st_size < _MAPPED_FROM:
            return []
        with path.open("rb") as stream:
            pieces = self._take(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        plain = self.text[0] < 128 and self.text[-1] == ord("\n") and pieces[0][2] > 0
        return pieces if plain and not any(piece[3] for piece in pieces) else []

    def _read(self, path: Path) -> list[tuple[int, int, int, int]]:
        text = read_text(path)
        self.complete = text.endswith(b"\n")
        text = text if self.complete else text + b"\n"
        if b"\\" not in text:
            return self._take(text)

        def joined(found: re.Match[bytes]) -> bytes:
            is_comment = b"#" in text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()]
            return found[0] if is_comment or found.end() == len(text) else b" " * len(found[0])

        pieces = self._take(_CONTINUATION.sub(joined, text))
        self.verbatim = np.frombuffer(text, np.uint8)
        return pieces

    def of(self, kind: int) -> Array:
        return np.flatnonzero(self.kinds == kind)

    def line(self, index: int) -> bytes:
        return self.text[self.starts[index] : self.starts[index + 1]]

    def refuse(self, index: int, cause: str) -> NoReturn:
        cut = "the file is cut off: " if index == len(self.kinds) - 1 and not self.complete else ""
        number = np.count_nonzero(self.verbatim[: self.starts[index]] == ord("\n")) + 1
        raise InputError(f"{cut}line {number} {cause}: {quote(self.line(index))}")

    def numbers(self, lines: Array, width: int) -> tuple[Array, Array]:
        """The first `width` numbers of these lines, and (2, lines) where they begin and end."""
        rows, spans = np.empty((len(lines), width)), np.empty((2, len(lines)), np.int64)
        over_range(lexer.read_numbers, len(lines), self.bytes, self.starts, lines, rows, spans)
        return rows, spans

    @cached_property
    def statements(self) -> dict[bytes, list[tuple[int, bytes]]]:
        """For each other keyword, its lines and the text that follows it."""
        found: dict[bytes, list[tuple[int, bytes]]] = {}
        for index in self.of(lexer.OTHER).tolist():
            keyword, *rest = self.line(index).split(None, 1)
            found.setdefault(keyword.lower(), []).append((index, b"".join(rest).strip()))
        return found

    def in_force(self, keyword: bytes, lines: Array) -> tuple[tuple[str, ...], Array]:
        """The distinct names given to a keyword, and which is in force at each of these lines; -1 before the first."""
        names: dict[str, int] = {}
        if not (found := self.statements.get(keyword)):
            return (), np.broadcast_to(np.int32(-1), len(lines))
        codes = np.array([-1, *(names.setdefault(decode(name), len(names)) for _, name in found)], np.int32)
        bounds = np.searchsorted(lines, [0, *(index for index, _ in found), len(self.kinds)])
        return tuple(names), np.repeat(codes, np.diff(bounds))


@dataclass(frozen=True, eq=False)
class ObjSource(FileSource):
    """An OBJ as it was read, for writing it again with only the changed numbers replaced."""

    lines: Lines
    shape: Shape
    """With its own copies of the arrays that a caller may edit in place."""
    vertex_spans: Array
    uv_indices: Array
    normal_indices: Array
    """(corners,) counted from 1; 0 for none."""


def read(path: Path) -> Shape:
    lines = Lines(path)
    vertex_lines, face_lines = lines.of(lexer.VERTEX), lines.of(lexer.FACE)
    if not len(vertex_lines):
        raise InputError("the file has no vertices: no line starts with 'v', so it is not an OBJ mesh or cloud")
    check_counts(len(vertex_lines), len(face_lines))
    vertices, vertex_spans = lines.numbers(vertex_lines, 3)
    if not np.isfinite(vertices).all():
        lines.refuse(vertex_lines[np.isfinite(vertices).all(axis=1).argmin()], "needs three finite coordinates")
    _check_complete(lines, len(face_lines))
    sizes = lines.words[face_lines]
    corners, uv_indices, normal_indices = _read_corners(lines, face_lines, sizes)
    materials, face_materials = lines.in_force(b"usemtl", face_lines)
    groups, face_groups = lines.in_force(b"s", face_lines)
    colors, notes = _read_colors(lines, vertex_lines)
    spelled = (name for _, name in lines.statements.get(b"usemtl", []))
    shape = Shape(
        vertices,
        corners,
        sizes,
        columns=colors,
        uvs=_look_up(lines, lexer.UV, uv_indices, 2),
        smooth=np.array([*(name not in ("0", "off") for name in groups), False])[face_groups] if groups else None,
        edges=_read_edges(lines, vertex_lines),
        materials=materials,
        face_materials=face_materials if materials else None,
        libraries=tuple(
            name for _, text in lines.statements.get(b"mtllib", []) for name in library_names(text, path.parent)
        ),
        layout={
            "format": "obj",
            "material_bytes": {decode(name): name.hex() for name in spelled if not name.isascii()},
        },
        notes=notes,
    )
    shape = _add_objects(_add_normals(shape, lines, normal_indices), lines, vertex_lines, face_lines)
    original = replace(
        shape,
        vertices=vertices.copy(),
        columns={name: column.copy() for name, column in shape.columns.items()},
        uvs=None if shape.uvs is None else shape.uvs.copy(),
        corner_normals=None if shape.corner_normals is None else shape.corner_normals.copy(),
    )
    held = {b"o", b"l", b"s", b"usemtl", b"mtllib", *([b"g"] if shape.objects and b"o" not in lines.statements else [])}
    others = ", ".join(decode(keyword) for keyword in lines.statements if keyword not in held)
    extras = f"the statements {others:.100}" if others else ""
    return replace(shape, source=ObjSource(lines, original, vertex_spans, uv_indices, normal_indices, extras=extras))


def _check_complete(lines: Lines, face_count: int) -> None:
    """Catch the cuts that leave only valid lines. OBJ has no counts, but many writers put them in a comment."""
    last = len(lines.kinds) - 1
    if not lines.complete and lines.kinds[last] != lexer.BLANK:
        words = lines.line(last).split()
        if lines.kinds[last] == lexer.FACE:
            whole = len(words) > 3 and len({(word.count(b"/"), word.endswith(b"/")) for word in words[1:]}) == 1
        else:
            whole = len(words) > {lexer.UV: 2, lexer.NORMAL: 3}.get(int(lines.kinds[last]), 0)
        if not whole:
            lines.refuse(last, "is incomplete")
    promised = re.search(rb"(?m)^#\s*Faces:\s*(\d{1,15})", lines.text[:1000])
    if promised and face_count < int(promised[1]) and not (face_count and lines.complete):
        raise InputError(f"the file is cut off: it has {face_count:,} of the {int(promised[1]):,} faces in its header")
    if not face_count and b"l" not in lines.statements and (lines.kinds == lexer.UV).any():
        raise InputError("the file is cut off: it has texture coordinates, but no faces")


def _read_corners(lines: Lines, face_lines: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Each corner's vertex, counted from 0, and its UV and normal, counted from 1."""
    firsts = np.zeros(len(sizes) + 1, np.int64)
    firsts[1:] = sizes
    indices = np.zeros((3, np.cumsum(firsts, out=firsts)[-1]), np.int32)
    slashes = any(over_range(lexer.read_corners, len(sizes), lines.bytes, lines.starts, face_lines, firsts, indices))
    kinds = (lexer.VERTEX, lexer.UV, lexer.NORMAL) if slashes else (lexer.VERTEX,)
    for row, kind in zip(indices, kinds, strict=False):
        count = np.count_nonzero(lines.kinds == kind)
        if row.min(initial=0) < 0:
            row += np.where(row < 0, np.repeat(np.searchsorted(lines.of(kind), face_lines), sizes) + 1, 0)
        if kind != lexer.VERTEX and (row.min(initial=0) < 0 or row.max(initial=0) > count):
            row[(row < 0) | (row > count)] = 0  # Some writers name UVs or normals that they never write.
        elif kind == lexer.VERTEX and (row.min(initial=1) < 1 or row.max(initial=0) > count):
            face = np.searchsorted(firsts, ((row < 1) | (row > count)).argmax(), side="right") - 1
            lines.refuse(face_lines[face], f"names something other than one of the {count:,} vertices")
    indices[0] -= 1
    return indices[0], indices[1], indices[2]


def _look_up(lines: Lines, kind: int, indices: Array, width: int) -> Array | None:
    """The UVs or normals that these indices name, with zeros for none."""
    if kind not in lines.kinds or not indices.any():
        return None
    rows = np.nan_to_num(lines.numbers(lines.of(kind), width)[0], posinf=0, neginf=0)
    return np.concatenate([np.zeros((1, width)), rows]).take(indices, axis=0)


def _read_colors(lines: Lines, vertex_lines: Array) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The colours after the coordinates, or else ZBrush's, and a note if those do not fit."""
    if int(lines.words[vertex_lines].max()) >= 6:
        colors = lines.numbers(vertex_lines, 6)[0][:, 3:]
        white = 255 if np.nanmax(colors, initial=0) > 2 and not (colors % 1 > 0).any() else 1
        return unstack(np.nan_to_num(colors, nan=white), COLOR), ()
    digits = b"".join(found[1] for found in polypaint_lines(lines).values())
    if not digits:
        return {}, ()
    painted = np.frombuffer(bytes.fromhex(digits.decode()), np.uint8).reshape(-1, 4)
    if len(painted) != len(vertex_lines):
        return {}, (f"ZBrush's colours were not read: there are {len(painted):,} for {len(vertex_lines):,} vertices.",)
    columns = unstack(painted[:, 1:].copy(), COLOR)
    if (painted[:, 0] != painted[0, 0]).any():
        columns["mask"] = painted[:, 0].copy()
    return columns, ()


def polypaint_lines(lines: Lines) -> dict[int, re.Match[bytes]]:
    """The comments that hold ZBrush's colours, by line."""
    blank = lines.of(lexer.BLANK)
    comments = blank[lines.bytes[lines.starts[blank]] == ord("#")]
    return {index: found for index in comments.tolist() if (found := _POLYPAINT.match(lines.line(index)))}


def _add_normals(shape: Shape, lines: Lines, indices: Array) -> Shape:
    count = len(shape.vertices)
    if np.count_nonzero(lines.kinds == lexer.NORMAL) == count and (
        not indices.any() or np.array_equal(indices - 1, shape.corners)
    ):
        normals = _look_up(lines, lexer.NORMAL, np.arange(1, count + 1), 3)
    elif (at_corners := _look_up(lines, lexer.NORMAL, indices, 3)) is None:
        return shape
    elif (normals := on_vertices(shape.corners, at_corners, count)) is None:
        return replace(shape, corner_normals=at_corners)
    return shape if normals is None else replace(shape, columns=shape.columns | unstack(normals, NORMAL))


def _read_edges(lines: Lines, vertex_lines: Array) -> Array | None:
    edges: list[tuple[int, int]] = []
    for index, text in lines.statements.get(b"l", []):
        before = int(np.searchsorted(vertex_lines, index))
        chain = [int(word) for word in re.findall(rb"(?<!\S)-?\d{1,12}", text.partition(b"#")[0])]
        chain = [before + vertex if vertex < 0 else vertex - 1 for vertex in chain]
        if not all(0 <= vertex < len(vertex_lines) for vertex in chain):
            lines.refuse(index, "names a vertex that is not in the file")
        edges.extend(pairwise(chain))
    return np.array(edges, np.int32) if edges else None


def _add_objects(shape: Shape, lines: Lines, vertex_lines: Array, face_lines: Array) -> Shape:
    """Objects are named by `o` or, in files without it, by groups that share no vertices."""
    keyword = b"o" if b"o" in lines.statements else b"g"
    names, of_faces = lines.in_force(keyword, face_lines)
    if not names:
        return shape
    of_vertices = lines.in_force(keyword, vertex_lines)[1]
    if len(of_faces):
        # Loose vertices stay apart only where the file gives them an object of their own.
        alone = (of_vertices >= 0) & (keyword == b"o")
        of_vertices = np.where(alone, of_vertices, of_faces[0])
        of_corners = np.repeat(of_faces, shape.sizes)
        of_vertices[shape.corners] = of_corners
        if keyword == b"g" and not np.array_equal(of_vertices[shape.corners], of_corners):
            return shape
    count = len(names) + 1
    return replace(shape, objects=(*names, ""), vertex_objects=of_vertices % count, face_objects=of_faces % count)
