"""STL, binary and text. It has no indices, so corners with the same coordinates become one vertex."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..vectors import unit_rows
from .catalog import check_counts
from .shape import Shape, bits, fits_float32, number_rows
from .text import coordinate_columns, decode, glue, read_text, separated, unpadded

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


@dataclass(frozen=True, eq=False)
class StlSource:
    """The free bytes of a binary file, where some programs keep units and colours."""

    header: bytes
    attributes: Array


def read(path: Path) -> Shape:
    with path.open("rb") as stream:
        start = stream.read(1000)
    count, size = int.from_bytes(start[80:84], "little"), path.stat().st_size
    if size != 84 + 50 * count and b"\0" not in start and re.match(rb"(?i)(\xef\xbb\xbf)?\s*(#.*\s*)*solid", start):
        return _read_text(read_text(path))
    if size < 84 or b"\0" not in start and size != 84 + 50 * count:  # noqa: RUF021
        raise InputError("the file is neither a binary STL nor text that starts with 'solid'")
    if size < 84 + 50 * count:
        room = f"it declares {count:,} triangles, and has room for {(size - 84) // 50:,}"
        raise InputError(f"the file is cut off, or is not an STL file: {room}")
    if count == 0 and (size - 84) % 50 == 0:
        count = (size - 84) // 50  # Some writers stream their triangles and never go back to count them.
    check_counts(0, count)
    facets = np.fromfile(path, _FACET, count, offset=84)
    vertices, corners = _weld(facets["corners"].reshape(-1, 3))
    source = StlSource(start[:80], facets["attribute"].copy())
    return Shape(vertices, corners, np.full(count, 3, np.int32), layout={"format": "stl"}, source=source)


def _weld(points: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        first, corners = number_rows(bits(points))
        return points[first].astype(np.float64), corners


def _read_text(text: bytes) -> Shape:
    lower = text.lower()
    if b"endsolid" not in lower[lower.rfind(b"vertex") :].replace(b" ", b""):
        raise InputError("the file is cut off: it does not end with 'endsolid'")
    solids = [found for found in re.finditer(rb"solid([^\n]*)", lower) if _starts_line(lower, found.start())]
    names, lines = [], []
    for solid, stop in zip(solids, [*(found.start() for found in solids[1:]), len(text)], strict=False):
        names.append(decode(text[solid.start(1) : solid.end(1)]).strip())
        lines.append(re.findall(rb"vertex[ \t]+(\S[^\n]*)", lower[solid.end() : stop].replace(b",", b".")))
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


def _starts_line(text: bytes, at: int) -> bool:
    return not text[max(at - 80, 0) : at].rpartition(b"\n")[2].strip()


def write(shape: Shape, stream: BinaryIO) -> list[str]:
    """Write the file, as text if the source was or if float32 would lose detail. Return the columns, which are lost."""
    triangles = shape.triangles
    if not len(triangles):
        raise InputError("STL holds only triangles, and there are none; write .ply or a point format")
    points = shape.vertices.take(triangles, axis=0)
    normals = unit_rows(np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])).astype(np.float32)
    if shape.layout_for("stl").get("text") or not fits_float32(shape.vertices):
        _write_text(shape, triangles, normals, stream)
    else:
        facets = np.zeros(len(triangles), _FACET)
        facets["normal"], facets["corners"], header = normals, points, b"Eigenmesh".ljust(80)
        if isinstance(shape.source, StlSource):
            facets["attribute"], header = shape.source.attributes, shape.source.header
        stream.write(header + len(facets).to_bytes(4, "little"))
        stream.write(facets.data)
    return [*shape.columns, *shape.face_columns]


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
