"""OFF, with its variants for colours (COFF), normals (NOFF) and texture coordinates (STOFF)."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import check_counts
from .layout import FileSource, Written
from .names import are_normals
from .shape import COLOR, NORMAL, Shape, color_bytes, colors_of, runs, starts_of, unstack, with_color_bytes
from .text import Field, cells, coordinate_columns, glue, quote, ragged_table, read_text, table

_RGBA = (*COLOR, "alpha")
# ModelNet has no break after the keyword, and some converters leave PLY's last header line in.
_HEADER = re.compile(
    rb"(?i)\s*(?:((?:ST)?C?N?C?)OFF)?\s*(\d{1,30})\s+(\d{1,30})(?:[ \t]+\d+)?[ \t\r]*\n(?:end_header)?"
)
_DEFAULT_GREY = 2 / 3
"""What Geomview, which defines the format, shows where a face has no colour."""


@dataclass(frozen=True, eq=False)
class OffSource(FileSource):
    """For a file whose faces give their colours in several ways, or not at all."""

    face_columns: dict[str, Array]
    endings: Array
    """The text after each face's corners."""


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
    vertices, columns = _read_vertices(lines[:vertex_count], keyword)
    face_lines = lines[vertex_count : vertex_count + face_count]
    corners, sizes, face_columns, source = _read_faces(face_lines)
    notes = []
    if surplus := len(lines) - vertex_count - face_count:
        notes.append(f"{surplus:,} lines after the {face_count:,} faces that the file declares were left out.")
    return Shape(
        vertices, corners, sizes, columns, face_columns, layout={"format": "off"}, source=source, notes=tuple(notes)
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


def _read_faces(lines: list[bytes]) -> tuple[Array, Array, dict[str, Array], OffSource | None]:
    values, widths = _numbers(lines)
    starts = starts_of(widths)
    sizes = values[starts]
    if not (whole := (sizes >= 0) & (sizes < widths) & (sizes == np.rint(sizes))).all():
        cut = "the file is cut off: " if whole[:-1].all() else ""
        raise InputError(f"{cut}the face {quote(lines[int(whole.argmin())])} lacks the corners that it counts")
    sizes = sizes.astype(np.int32)
    corners, spare, firsts = values[runs(starts + 1, sizes)], widths - sizes - 1, starts + sizes + 1
    columns, is_uniform = _read_colors(lines, values, firsts, spare)
    if (spare == 1).any():
        columns["color_index"] = np.where(spare == 1, values.take(firsts, mode="clip"), -1).astype(np.int32)
    if not spare.any() or (is_uniform and spare.min() >= 3):
        return corners, sizes, columns, None
    endings = [b" ".join([b"", *line.split()[size + 1 :]]) for line, size in zip(lines, sizes.tolist(), strict=True)]
    kept = {name: column.copy() for name, column in columns.items()}
    return corners, sizes, columns, OffSource(kept, np.array(endings, "S"))


def _read_colors(lines: list[bytes], values: Array, firsts: Array, counts: Array) -> tuple[dict[str, Array], bool]:
    """Colour columns from the `counts` values at each line's `firsts`, and whether all lines give them alike.

    Each line has its own rule: integers count to 255, floats to 1, and alpha may be left out.
    """
    if counts.max(initial=0) < 3:
        return {}, True
    channels = np.arange(min(counts.max(), 4))
    given = (channels < counts[:, None]) & (counts[:, None] >= 3)
    colors = np.where(given, np.nan_to_num(values.take(firsts[:, None] + channels, mode="clip")), 0)
    is_whole = (colors == np.rint(colors)).all(axis=1)
    in_bytes = (is_whole & (colors.max(axis=1) > 1)) | (colors[:, :3].max(axis=1) > 2)
    if in_bytes.any():  # Otherwise "1 0 0" is red, whatever the rule says.
        for row in np.flatnonzero(is_whole & ~in_bytes & given[:, 0]):
            in_bytes[row] = b"." not in b"".join(lines[row].split()[-counts[row] :])
    full = np.where(in_bytes[:, None], 255.0, np.ones(len(channels)))
    full[~is_whole & (colors[:, -1] <= 1), 3:] = 1  # As in "255 0 0 0.5".
    shares = np.where(given, colors / full, np.where(channels < 3, _DEFAULT_GREY, 1))
    all_bytes = (in_bytes & is_whole)[given[:, 0]].all()
    is_uniform = bool(given.all() and (all_bytes or not in_bytes.any()))
    return color_bytes(shares) if all_bytes else unstack(shares, _RGBA), is_uniform


def _read_vertices(lines: list[bytes], keyword: bytes) -> tuple[Array, dict[str, Array]]:
    """After x, y and z come a normal, a colour and texture coordinates, each if the keyword has its letter."""
    if not lines:
        raise InputError("the file has no vertices")
    values, widths = _numbers(lines)
    starts, least = starts_of(widths), int(widths.min())
    only_alpha_varies = b"C" in keyword and least >= 6 and widths.max() == least + 1 and b"ST" not in keyword
    if least < 3 or (widths.max() > least and not only_alpha_varies):
        odd = lines[int((widths != max(np.median(widths), 3)).argmax())]
        raise InputError(f"the vertices need the same number of values, at least three, but one is {quote(odd)}")
    rows = values[starts[:, None] + np.arange(least)] if only_alpha_varies else values.reshape(-1, least)
    columns: dict[str, Array] = {}
    first, stop = 3, least
    # CGAL puts normals under a plain OFF.
    has_bare_normals = least == 6 and b"C" not in keyword and rows[:, 3:].min() < 0 and are_normals(rows[:, 3:])
    if has_bare_normals or (least >= 6 and b"N" in keyword):
        columns, first = unstack(rows[:, 3:6], NORMAL), 6
    if b"ST" in keyword and stop - first >= 2:
        stop -= 2
    if stop - first in (3, 4):
        columns |= _read_colors(lines, values, starts + first, widths - first - (least - stop))[0]
    else:
        columns |= unstack(rows[:, first:stop], [f"column_{index + 4}" for index in range(stop - first)])
    return np.ascontiguousarray(rows[:, :3]), columns | unstack(rows[:, stop:], "st")


def _colors_to_write(columns: dict[str, Array], is_own_format: bool) -> dict[str, Array]:
    if (colors := colors_of(columns)) is None:
        return {}
    if is_own_format:
        return {name: _with_decimal_point(columns[name]) for name in _RGBA[: colors.shape[1]]}
    narrowed = with_color_bytes(columns)[0]
    result = {name: narrowed[name] for name in _RGBA[: colors.shape[1]]}
    return result | {"alpha": result.get("alpha", np.full(len(colors), 255, np.uint8))}


def _with_decimal_point(channel: Array) -> Array:
    """A float 1 must not be printed as the integer 1, which is nearly black."""
    if channel.dtype.kind != "f":
        return channel
    text = cells(channel)
    is_float = np.isin(text.view(np.uint8).reshape(len(text), -1), list(b".e")).any(axis=1)
    return glue(text, np.where(is_float | ~np.isfinite(channel), b"", b".0"))


def _face_lines(shape: Shape, is_own_format: bool) -> tuple[bytes, list[str]]:
    """The lines, and the columns that they hold."""
    fields: list[Field] = [(shape.sizes, None), (shape.corners, shape.sizes)]
    source = shape.source
    if isinstance(source, OffSource) and all(
        np.array_equal(shape.face_columns.get(name, ()), column) for name, column in source.face_columns.items()
    ):
        lines = ragged_table(fields).splitlines()
        text = b"".join(line + ending + b"\n" for line, ending in zip(lines, source.endings.tolist(), strict=True))
        return text, list(source.face_columns)
    colors = _colors_to_write(shape.face_columns, is_own_format)
    return ragged_table(fields + [(column, None) for column in colors.values()]), list(colors)


def write(shape: Shape, path: Path) -> Written:
    own = bool(shape.layout_for("off"))
    colors = _colors_to_write(shape.columns, own)
    normals = {} if shape.normals is None else unstack(shape.normals, NORMAL)
    uvs = {name: shape.columns[name] for name in "st"} if own and {"s", "t"} <= set(shape.columns) else {}
    unnamed = {name: column for name, column in shape.columns.items() if own and name.startswith("column_")}
    columns = normals | (colors or unnamed) | uvs
    keyword = "".join(letters for letters, present in (("ST", uvs), ("C", colors), ("N", normals)) if present)
    faces, face_columns = _face_lines(shape, own) if len(shape.sizes) else (b"", [])
    with path.open("wb") as stream:
        stream.write(f"{keyword}OFF\n{len(shape.vertices)} {len(shape.sizes)} 0\n".encode())
        stream.write(table([*coordinate_columns(shape.vertices), *columns.values()]))
        stream.write(faces)
    lost = [name for name in shape.columns if name not in columns]
    notes = () if own else with_color_bytes(shape.columns)[1] or with_color_bytes(shape.face_columns)[1]
    return Written(lost + [name for name in shape.face_columns if name not in face_columns], notes)
