"""STL, binary and text. It has no indices, so corners with the same coordinates become one vertex."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..vectors import unit_rows
from .catalog import check_counts
from .layout import FileSource, Written
from .names import decode
from .shape import Shape, bits, fits_float32, number_rows
from .text import coordinate_columns, glue, read_text, separated, unpadded

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER_BYTES = 84
"""80 bytes of free text, and the number of triangles."""


@dataclass(frozen=True, eq=False)
class StlSource(FileSource):
    """The free bytes of a binary file, where some programs keep units and colours."""

    header: bytes
    attributes: Array


def read(path: Path) -> Shape:
    with path.open("rb") as stream:
        start = stream.read(1000)
    declared = int.from_bytes(start[80:_HEADER_BYTES], "little")
    room, remainder = divmod(path.stat().st_size - _HEADER_BYTES, _FACET.itemsize)
    if (room, remainder) != (declared, 0) and b"\0" not in start:
        if re.match(rb"(?i)(\xef\xbb\xbf)?\s*(#[^\r\n]*[\r\n]\s*)*solid", start):
            return _read_text(read_text(path))
        raise InputError("the file is neither a binary STL nor text that starts with 'solid'")
    if room < declared:
        promise = f"it declares {declared:,} triangles, and has room for {max(room, 0):,}"
        raise InputError(f"the file is cut off, or is not an STL file: {promise}")
    check_counts(0, room)
    facets, notes = _counted_facets(np.fromfile(path, _FACET, room, offset=_HEADER_BYTES), declared, remainder)
    vertices, corners = _weld(facets["corners"].reshape(-1, 3))
    extras = "the triangles' attribute bytes" if facets["attribute"].any() else ""
    source = StlSource(start[:80], facets["attribute"].copy(), extras=extras)
    sizes = np.full(len(facets), 3, np.int32)
    return Shape(vertices, corners, sizes, layout={"format": "stl"}, source=source, notes=notes)


def _counted_facets(facets: Array, declared: int, remainder: int) -> tuple[Array, tuple[str, ...]]:
    """Some writers append triangles and never go back to count them. Others append padding, or text."""
    surplus = facets[declared:]
    if not surplus["corners"].any():
        return facets[:declared], ()
    normal_lengths = np.linalg.norm(surplus["normal"], axis=1)
    has_normals = np.isnan(normal_lengths) | (normal_lengths == 0) | (np.abs(normal_lengths - 1) < 0.01)
    if has_normals.all() or (declared == 0 and remainder == 0):
        return facets, (f"The file declares {declared:,} triangles, but holds {len(facets):,}. All were read.",)
    left_out = surplus.nbytes + remainder
    return facets[:declared], (f"{left_out:,} bytes after the {declared:,} declared triangles were left out.",)


def _weld(points: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        first, corners = number_rows(bits(points))
        return points[first].astype(np.float64), corners


def _read_text(text: bytes) -> Shape:
    lower = text.lower()
    names, lines = [], []
    marks = list(_solid_marks(lower))
    if not marks or not marks[-1].is_end or b"vertex" in lower[marks[-1].stop :]:
        raise InputError("the file is cut off: it does not end with 'endsolid'")
    for mark, following in pairwise(marks):
        body = lower[mark.stop : following.start].replace(b",", b".")
        found = re.findall(rb"vertex[ \t]+(\S[^\n]*)", body)
        if found or not mark.is_end:
            names.append("" if mark.is_end else decode(text[mark.start + len(b"solid") : mark.stop]).strip())
            lines.append(found)
    counts = np.array([len(found) for found in lines], np.int64)
    if not counts.any():
        raise InputError("the file has no triangles")
    try:
        points = np.loadtxt([line for found in lines for line in found], ndmin=2, encoding="latin-1", comments=None)
    except ValueError as error:
        raise InputError(f"a vertex does not have three numbers: {str(error).partition(';')[0]:.100}") from error
    if points.shape != (counts.sum(), 3) or (counts % 3).any():
        raise InputError("every facet must have three vertices, each with three coordinates")
    # Solids that touch stay apart, as the separate objects that they are.
    owners = np.repeat(np.arange(len(names), dtype=np.int32), counts)
    first, corners = number_rows(np.column_stack([bits(points), owners]))
    return Shape(
        points[first],
        corners,
        np.full(len(corners) // 3, 3, np.int32),
        objects=tuple(names),
        vertex_objects=owners[first],
        face_objects=owners[::3],
        layout={"format": "stl", "text": True},
    )


class _Mark(NamedTuple):
    """A `solid` or `endsolid`, from the word "solid" to the end of its line. The name there may be any text."""

    start: int
    stop: int
    is_end: bool


def _solid_marks(text: bytes) -> Iterator[_Mark]:
    for found in re.finditer(rb"solid[^\n]*", text):
        before = text[max(found.start() - 80, 0) : found.start()].rpartition(b"\n")[2].strip()
        if not before or before.endswith(b"end"):
            yield _Mark(found.start(), found.end(), bool(before))


def write(shape: Shape, path: Path) -> Written:
    """Write the file, as text if the source was or if float32 would lose detail."""
    triangles = shape.triangles
    if not len(triangles):
        raise InputError("STL holds only triangles, and there are none; write .ply or a point format")
    points = shape.vertices.take(triangles, axis=0)
    normals = unit_rows(np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])).astype(np.float32)
    with path.open("wb") as stream:
        if shape.layout_for("stl").get("text") or not fits_float32(shape.vertices):
            _write_text(shape, triangles, normals, stream)
        else:
            facets = np.zeros(len(triangles), _FACET)
            facets["normal"], facets["corners"], header = normals, points, b"Eigenmesh".ljust(80)
            if isinstance(shape.source, StlSource):
                facets["attribute"], header = shape.source.attributes, shape.source.header
            stream.write(header + len(facets).to_bytes(4, "little"))
            stream.write(facets.data)
    return Written([*shape.columns, *shape.face_columns])


def _write_text(shape: Shape, triangles: Array, normals: Array, stream: BinaryIO) -> None:
    vertices = glue(b"      vertex ", *separated(coordinate_columns(shape.vertices)), b"\n")
    facets = glue(
        b"  facet normal ",
        *separated(list(np.round(normals, 6).T)),
        b"\n    outer loop\n",
        *vertices[triangles.T],
        b"    endloop\n  endfacet\n",
    )
    objects = np.zeros(len(shape.sizes), np.int32) if shape.face_objects is None else shape.face_objects
    owners = np.repeat(objects, np.maximum(shape.sizes - 2, 0))
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    for start, solid in zip(starts, np.split(facets, starts[1:]), strict=True):
        name = " ".join(shape.objects[owners[start]].split() if shape.objects else ()).encode()
        stream.write(b"solid %s\n%sendsolid %s\n" % (name, unpadded(solid), name))
