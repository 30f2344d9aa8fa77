"""Writing XYZ, PTS, PWN and CSV, in the dialect of the source if it was such a file."""

import re
from typing import BinaryIO

import numpy as np

from ..arrays import Array
from .list_reader import FORMULA, NUMBER
from .names import guess_names
from .shape import AXES, COLOR, NORMAL, Shape, color_bytes, colors_of, unstack
from .text import coordinate_columns, table


def write(shape: Shape, stream: BinaryIO, suffix: str) -> list[str]:
    """Write the file, and return the columns that it cannot hold."""
    layout = shape.layout_for(suffix[1:])
    columns = _columns_to_write(shape, suffix, layout)
    delimiter, newline = layout.get("delimiter", "," if suffix == ".csv" else " "), layout.get("newline", "\n")
    lines = [line.encode("latin-1") for line in layout.get("preamble", [])]
    if layout.get("counted", suffix == ".pts"):
        lines.append(b"%d" % len(shape.vertices))
    mark = layout.get("header")
    if mark is None and suffix == ".csv" and list(columns) != layout.get("order"):
        mark = ""
    elif mark is None and suffix == ".xyz" and not layout and guess_names(list(columns.values())) != list(columns):
        mark = "# "
    if mark is not None:
        names = [layout.get("spelling", {}).get(name, name).encode() for name in columns]
        lines.append(mark.encode("latin-1") + delimiter.encode().join(_as_text(name, delimiter) for name in names))
    stream.write(b"".join(line + newline.encode() for line in lines))
    cells = [_cells(column, delimiter, layout.get("decimal_comma", False)) for column in columns.values()]
    stream.write(table(cells, delimiter.encode(), end=newline.encode()))
    return [name for name in shape.columns if name not in columns] + list(shape.face_columns)


def _columns_to_write(shape: Shape, suffix: str, layout: dict) -> dict[str, Array]:
    """The columns in order. Lists that name no columns take no results but normals and colours."""
    columns = dict(zip(AXES, coordinate_columns(shape.vertices), strict=True)) | shape.columns
    colors = colors_of(columns)
    if not layout and colors is not None and (suffix == ".pts" or columns[COLOR[0]].dtype.kind == "f"):
        columns |= color_bytes(colors)
    if suffix == ".pwn":
        order = [*layout.get("order", AXES), *NORMAL]
    elif suffix == ".pts" and not layout:
        if colors is not None and "intensity" not in columns:
            columns |= unstack(np.zeros((len(shape.vertices), 1), np.uint8), ["intensity"])
        order = [*AXES, "intensity", *COLOR, *NORMAL]
    else:
        named = suffix == ".csv" or layout.get("header") is not None
        order = [
            *layout.get("order", AXES),
            *NORMAL,
            *COLOR,
            *(columns if named else shape.layout.get("columns", columns)),
        ]
    return {name: columns[name] for name in order if name in columns}


def _cells(column: Array, delimiter: str, decimal_comma: bool) -> Array:
    if column.dtype.kind == "S":
        words, codes = np.unique(column, return_inverse=True)
        return np.array([_as_text(word, delimiter) for word in words.tolist()], "S")[codes]
    if decimal_comma:
        return np.array(table([column]).replace(b".", b",").split(), "S")
    return column


def _as_text(cell: bytes, delimiter: str) -> bytes:
    """A cell that a spreadsheet shows as text and never runs as a formula."""
    if cell.decode("latin-1").startswith(FORMULA) and len(cell) > 1 and not NUMBER.fullmatch(cell.decode("latin-1")):
        cell = b"'" + cell
    special = re.search(b'["\r\n,;\t%s]' % re.escape(delimiter.encode()), cell) or (delimiter == " " and not cell)
    return b'"%s"' % cell.replace(b'"', b'""') if special else cell
