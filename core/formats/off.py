"""OFF, with its variants for colours (COFF), normals (NOFF) and texture coordinates (STOFF)."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import check_counts
from .shape import COLOR, NORMAL, Shape, color_bytes, colors_of, runs, starts_of, unstack
from .text import Field, coordinate_columns, quote, ragged_table, read_text, table

_RGBA = (*COLOR, "alpha")
# ModelNet has no break after the keyword, and some converters leave PLY's last header line in.
_HEADER = re.compile(
    rb"(?i)\s*(?:((?:ST)?C?N?C?)OFF)?\s*(\d{1,30})\s+(\d{1,30})(?:[ \t]+\d+)?[ \t\r]*\n(?:end_header)?"
)


def read(path: Path) -> Shape:
    text = read_text(path)
    text = re.sub(rb"#.*", b"", text) if b"#" in text else text
    if not (header := _HEADER.match(text)):
        raise InputError(f"an OFF file starts with 'OFF' and its counts, but this one starts with {quote(text[:200])}")
    keyword, vertex_count, face_count = (header[1] or b"").upper(), int(header[2]), int(header[3])
    check_counts(vertex_count, face_count)
    body = text[header.end() :]
    lines = list(filter(bytes.strip, (body if b"." in body else body.replace(b",", b".")).splitlines()))
    if len(lines) < vertex_count + face_count:
        promise = f"{vertex_count:,} vertices and {face_count:,} faces"
        raise InputError(f"the file is cut off: it declares {promise}, but has only {len(lines):,} lines for them")
    values, widths = _numbers(lines[:vertex_count])
    if vertex_count and not 3 <= widths.min() == widths.max():
        odd = lines[int((widths != max(np.median(widths), 3)).argmax())]
        raise InputError(f"the vertices need the same number of values, at least three, but one is {quote(odd)}")
    rows = values.reshape(vertex_count, -1 if vertex_count else 3)
    corners, sizes, face_columns = _faces(lines[vertex_count : vertex_count + face_count])
    columns, extra = _vertex_columns(rows[:, 3:], keyword), len(lines) - vertex_count - face_count
    return Shape(
        np.ascontiguousarray(rows[:, :3]),
        corners,
        sizes,
        columns,
        face_columns,
        layout={"format": "off"},
        notes=(f"{extra:,} lines after the {face_count:,} faces that the file declares were left out.",) * (extra > 0),
    )


def _numbers(lines: list[bytes]) -> tuple[Array, Array]:
    """All the numbers on these lines, and how many each has."""
    try:
        rows = np.loadtxt(lines, ndmin=2, encoding="latin-1") if lines else np.zeros((0, 0))
        if len(rows) == len(lines):
            return rows.ravel(), np.full(len(rows), rows.shape[1])
    except ValueError:
        pass  # The lines differ in length, or hold text.
    try:
        return np.array(b" ".join(lines).split(), np.float64), np.array([len(line.split()) for line in lines])
    except ValueError as error:
        raise InputError(f"the file has text among its numbers: {str(error).rpartition(': ')[2]:.60}") from error


def _faces(lines: list[bytes]) -> tuple[Array, Array, dict[str, Array]]:
    values, widths = _numbers(lines)
    starts = starts_of(widths)
    sizes = values[starts]
    if not (whole := (sizes >= 0) & (sizes < widths) & (sizes == np.rint(sizes))).all():
        cut = "the file is cut off: " if whole[:-1].all() else ""
        raise InputError(f"{cut}the face {quote(lines[int(whole.argmin())])} lacks the corners that it counts")
    sizes = sizes.astype(np.int32)
    spare = widths - sizes - 1
    colors = np.full((len(lines), 4 if (spare == 4).all() else 3), np.nan)
    colored = spare >= 3
    colors[colored] = values[(starts + sizes + 1)[colored, None] + np.arange(colors.shape[1])]
    return values[runs(starts + 1, sizes)], sizes, _color_columns(np.nan_to_num(colors)) if colored.any() else {}


def _color_columns(colors: Array) -> dict[str, Array]:
    counts_to_255 = 1 < colors.max(initial=0) <= 255 and colors.min() >= 0 and (colors == np.rint(colors)).all()
    return unstack(colors.astype(np.uint8) if counts_to_255 else colors, _RGBA)


def _vertex_columns(rest: Array, keyword: bytes) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    if b"N" in keyword and rest.shape[1] >= 3:
        columns, rest = unstack(rest[:, :3], NORMAL), rest[:, 3:]
    uvs = {}
    if b"ST" in keyword and rest.shape[1] >= 2:
        uvs, rest = unstack(rest[:, -2:], "st"), rest[:, :-2]
    if rest.shape[1] in (3, 4):
        return columns | _color_columns(rest) | uvs
    return columns | unstack(rest, [f"column_{index + 4}" for index in range(rest.shape[1])]) | uvs


def _colors_to_write(columns: dict[str, Array], as_they_are: bool) -> dict[str, Array]:
    if (colors := colors_of(columns)) is None:
        return {}
    if as_they_are:
        return {name: columns[name] for name in _RGBA[: colors.shape[1]]}
    result = color_bytes(colors)
    return result | {"alpha": result.get("alpha", np.full(len(colors), 255, np.uint8))}


def write(shape: Shape, stream: BinaryIO) -> list[str]:
    """Write the file, and return the columns that it cannot hold."""
    own = bool(shape.layout_for("off"))
    colors, face_colors = (_colors_to_write(columns, own) for columns in (shape.columns, shape.face_columns))
    normals = {} if shape.normals is None else unstack(shape.normals, NORMAL)
    uvs = {name: shape.columns[name] for name in "st"} if own and {"s", "t"} <= set(shape.columns) else {}
    unnamed = {name: column for name, column in shape.columns.items() if own and name.startswith("column_")}
    columns = normals | (colors or unnamed) | uvs
    keyword = "ST" * bool(uvs) + "C" * bool(colors) + "N" * bool(normals)
    stream.write(f"{keyword}OFF\n{len(shape.vertices)} {len(shape.sizes)} 0\n".encode())
    stream.write(table([*coordinate_columns(shape.vertices), *columns.values()]))
    if len(shape.sizes):
        fields: list[Field] = [(shape.sizes, None), (shape.corners, shape.sizes)]
        stream.write(ragged_table(fields + [(column, None) for column in face_colors.values()]))
    lost = [name for name in shape.columns if name not in columns]
    return lost + [name for name in shape.face_columns if name not in face_colors]
