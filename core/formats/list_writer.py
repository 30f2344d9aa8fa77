"""Writing XYZ, PTS, PWN and CSV, in the dialect of the source if it was such a file."""

import re
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .layout import Layout, Written
from .list_columns import guess_names
from .list_dialect import FORMULA, NUMBER
from .shape import AXES, COLOR, NORMAL, Shape, with_color_bytes
from .text import coordinate_columns, table

_TITLE_FORMULA = re.compile(r"""((?:^|[,;\t])\s*"?)(?=[-+=@])(?![-+]?[\d.,]*(?:[,;\t"]|$))""")
"""The start of a cell that a spreadsheet would run, whichever delimiter it takes."""


def write(shape: Shape, path: Path) -> Written:
    suffix = path.suffix.lower()
    layout = shape.layout_for(suffix[1:])
    columns = dict(zip(AXES, coordinate_columns(shape.vertices), strict=True)) | shape.columns
    notes: tuple[str, ...] = ()
    has_float_colors = COLOR[0] in columns and columns[COLOR[0]].dtype.kind == "f"
    if not layout and (suffix in (".pts", ".xyz") or has_float_colors):
        columns, notes = with_color_bytes(columns)
    if suffix == ".pts" and not layout and COLOR[0] in columns:
        columns.setdefault("intensity", np.zeros(len(shape.vertices), np.uint8))
    columns = {name: columns[name] for name in _order(shape, suffix, layout, list(columns)) if name in columns}
    delimiter, newline = layout.get("delimiter", "," if suffix == ".csv" else " "), layout.get("newline", "\n")
    lines = [_TITLE_FORMULA.sub(r"\1'", line).encode("latin-1") for line in layout.get("preamble", [])]
    if layout.get("counted", suffix == ".pts"):
        lines.append(b"%d" % len(shape.vertices))
    if (mark := _header_mark(columns, suffix, layout)) is not None:
        names = [layout.get("spelling", {}).get(name, name).encode() for name in columns]
        lines.append(mark.encode("latin-1") + delimiter.encode().join(_as_text(name, delimiter) for name in names))
    cells = [_cells(column, delimiter, layout.get("decimal_comma", False)) for column in columns.values()]
    with path.open("wb") as stream:
        stream.write(b"".join(line + newline.encode() for line in lines))
        stream.write(table(cells, delimiter.encode(), end=newline.encode()))
    return Written([name for name in shape.columns if name not in columns] + list(shape.face_columns), notes)


def _order(shape: Shape, suffix: str, layout: Layout, names: list[str]) -> list[str]:
    """The columns to write. Lists that name no columns take no results but normals and colours."""
    if suffix == ".pwn":
        return [*layout.get("order", AXES), *NORMAL]
    if suffix == ".pts" and not layout:
        return [*AXES, "intensity", *COLOR, *NORMAL]
    has_header = suffix == ".csv" or layout.get("header") is not None
    return [*layout.get("order", AXES), *NORMAL, *COLOR, *(names if has_header else shape.layout.get("columns", names))]


def _header_mark(columns: dict[str, Array], suffix: str, layout: Layout) -> str | None:
    """What to put before the names of the columns, or None for no such line."""
    if layout.get("header") is not None:
        return layout["header"]
    if suffix == ".csv":
        return None if list(columns) == layout.get("order") else ""
    if suffix != ".xyz" or layout:
        return None
    try:
        return None if guess_names(list(columns.values())) == list(columns) else "# "
    except InputError:
        return "# "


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
