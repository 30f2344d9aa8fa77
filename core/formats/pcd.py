"""The Point Cloud Library's PCD, through pypcd4.

Text bodies go through NumPy instead: pypcd4 rounds them to the declared float32, which is half a metre in a survey.
"""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from ..arrays import Array
from ..errors import InputError
from .catalog import MAX_COLUMNS, check_counts
from .crs import crs_comments, crs_in_comments
from .failures import library_reading, library_writing
from .layout import FileSource, Layout, Written
from .names import decode, standard_names
from .scans import is_within_range, scanner_columns, scanner_position
from .shape import (
    AXES,
    COLOR,
    NORMAL,
    TO_SCANNER,
    Shape,
    fits_float32,
    free_name,
    has_deep_colors,
    stack,
    unstack,
    with_color_bytes,
)
from .text import table

_HEADER_BYTES = 100_000
_LZF_RATIO = 88
"""The most that LZF can shrink anything: three bytes stand for 264."""
_PADDING = "#$%&~~"
"""How pypcd4's names for the fields called `_` begin."""
_PCL_NAMES = dict(zip(NORMAL, ("normal_x", "normal_y", "normal_z"), strict=True))
_COLOR_SHIFTS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
_NO_ROTATION = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class PcdSource(FileSource):
    width: int
    height: int
    viewpoint: tuple[float, ...]


def read(path: Path) -> Shape:
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    header, comments, body_start = _read_header(content)
    is_text = header.data == Encoding.ASCII
    with library_reading("PCD"):
        fields = _read_text(header, content[body_start:]) if is_text else _read_binary(header, content[body_start:])
    declared = header.build_dtype()
    layout = Layout(
        format="pcd",
        encoding=header.data.value,
        singles=[name for name in fields if declared[name] == np.float32],
        widths={name: count for name, count in zip(header.fields, header.count, strict=True) if count > 1},
    )
    fields = {name: values for name, values in fields.items() if not name.startswith(_PADDING)}
    names = standard_names(list(fields), axes=False)
    layout["order"], layout["spelling"] = names, dict(zip(names, fields, strict=True))
    columns = dict(zip(names, fields.values(), strict=True))
    if not set(AXES) <= set(columns):
        raise InputError(f"the PCD file has no fields x, y and z, only {', '.join(fields):.200}")
    vertices = np.stack([columns.pop(axis) for axis in AXES], axis=1, dtype=np.float64)
    vertices[~np.isfinite(vertices).all(axis=1)] = np.nan
    for name in "rgb", "rgba":
        if name in columns and declared[name].itemsize == 4:
            colors, high_byte = _unpack_colors(columns[name], ~np.isnan(vertices[:, 0]))
            if COLOR[0] in columns and not _are_same_colors(columns, colors):
                continue
            del columns[name]
            columns |= {channel: values for channel, values in colors.items() if channel not in columns}
            layout["packed_color"] = name, declared[name].kind, high_byte
    position = np.array(header.viewpoint[:3])
    # Writers that do not know the viewpoint put zeros, but a cloud with rows was taken from there.
    is_known = position.any() or (header.height > 1 and is_within_range(vertices, position))
    if is_known and TO_SCANNER[0] not in columns:
        columns |= scanner_columns(vertices, position)
    extras = "the scan's grid" if header.height > 1 else ""
    source = PcdSource(header.width, header.height, header.viewpoint, extras=extras)
    return Shape(vertices, columns=columns, layout=layout | crs_in_comments(comments), source=source)


def _read_header(content: bytes) -> tuple[MetaData, list[str], int]:
    """The header, its comments, and where the body starts."""
    end = re.search(rb"(?im)^[ \t]*DATA[ \t]+(\w+)[ \t\r]*\n", content[:_HEADER_BYTES])
    if not end:
        raise InputError("the file has no PCD header that ends with a DATA line; a bare list of points is named .xyz")
    lines = [line.strip() for line in decode(content[: end.start()]).splitlines()]
    entries = {words[0].upper(): words[1:] for words in map(str.split, lines) if words}
    # Versions before 0.7 differ only in the lines that they may leave out.
    entries = {"COUNT": ["1"] * len(entries.get("FIELDS", [])), "WIDTH": entries.get("POINTS", [])} | entries
    entries |= {"VERSION": ["0.7"], "DATA": [end[1].decode().lower()]}
    try:
        header = MetaData.parse_header([" ".join([key, *words]) for key, words in entries.items()])
    except (ValueError, IndexError) as error:
        raise InputError(f"the PCD header is malformed: {' '.join(str(error).split()):.120}") from error
    check_counts(header.points)
    if not len(header.fields) == len(header.size) == len(header.type) == len(header.count):
        raise InputError("the PCD header is malformed: FIELDS, SIZE, TYPE and COUNT differ in length")
    if sum(header.count) > MAX_COLUMNS:
        raise InputError(f"the file has {sum(header.count):,} columns, and the limit is {MAX_COLUMNS:,}")
    if not header.points:
        raise InputError("the file has no points")
    return header, [line.lstrip("# ") for line in lines if line.startswith("#")], end.end()


def _check_rows(found: int, header: MetaData) -> None:
    if found != header.points:
        cause = "the file is cut off" if found < header.points else "the header's count is stale"
        raise InputError(f"{cause}: it declares {header.points:,} points, and holds {found:,}")


def _read_text(header: MetaData, body: bytes) -> dict[str, Array]:
    declared = header.build_dtype()
    names = list(declared.names or ())
    first_row = body.lstrip().partition(b"\n")[0].replace(b",", b" ").split()
    if not first_row:
        _check_rows(0, header)
    if len(first_row) < len(names):
        names = [name for name in names if not name.startswith(_PADDING)]
    kinds = [(name, np.float64 if declared[name].kind == "f" else declared[name]) for name in names]
    with warnings.catch_warnings(action="error"):  # NumPy 1 only warns as it cuts a fraction off an integer.
        rows = np.loadtxt(io.BytesIO(body.replace(b",", b" ")), kinds, ndmin=1, encoding="latin-1")
    _check_rows(len(rows), header)
    return {name: np.ascontiguousarray(rows[name]) for name in names}


def _read_binary(header: MetaData, body: bytes) -> dict[str, Array]:
    row_bytes, is_compressed = header.build_dtype().itemsize, header.data != Encoding.BINARY
    if is_compressed:
        packed, unpacked = int.from_bytes(body[:4], "little"), int.from_bytes(body[4:8], "little")
        if len(body) < 8 + packed or unpacked > _LZF_RATIO * packed:
            raise InputError("the file is cut off: it lacks some of its compressed points")
        _check_rows(unpacked // row_bytes, header)
    elif len(body) < header.points * row_bytes or body[header.points * row_bytes :].strip(b"\0\r\n"):
        _check_rows(len(body) // row_bytes, header)  # PCL pads its files with zeros.
    cloud = PointCloud.from_fileobj(io.BytesIO(header.compose_header().encode() + body))
    fields = {name: cloud.pc_data[name].copy() for name in cloud.fields if not name.startswith(_PADDING)}
    for name, count in zip(header.fields, header.count, strict=True):
        if is_compressed and count > 1 and not name.startswith(_PADDING):
            # PCL keeps the numbers of one point's field together. pypcd4 takes them for separate columns.
            parts = _part_names(name, count)
            fields |= unstack(np.concatenate([fields[part] for part in parts]).reshape(-1, count), parts)
    return fields


def _part_names(field: str, count: int) -> list[str]:
    return [f"{field}__{index:04d}" for index in range(count)]


def _unpack_colors(packed: Array, returned: Array) -> tuple[dict[str, Array], int]:
    """Colour columns, and the first highest byte. That is alpha only if it varies, for many writers leave it 0."""
    if packed.dtype == np.float64:
        # As text, the bits are printed either as the float or as the integer that they spell.
        is_integer = (packed == np.rint(packed)).all() and packed.min() >= 0 and packed.max() < 2**32
        packed = packed.astype(np.uint32 if is_integer else np.float32)
    columns = {name: (packed.view(np.uint32) >> shift).astype(np.uint8) for name, shift in _COLOR_SHIFTS.items()}
    high_byte = int(columns["alpha"][returned.argmax()])
    if (columns["alpha"][returned] == high_byte).all():
        del columns["alpha"]
    return columns, high_byte


def _are_same_colors(columns: dict[str, Array], unpacked: dict[str, Array]) -> bool:
    """Whether the packed colour only repeats, for viewers, the channels that have fields of their own."""
    narrowed = with_color_bytes(columns)[0]
    return all(np.array_equal(narrowed.get(name, ()), unpacked[name]) for name in COLOR)


def _pack_colors(columns: dict[str, Array], high_byte: int) -> Array:
    count = len(columns[COLOR[0]])
    channels = {"alpha": np.full(count, high_byte)} | with_color_bytes(columns)[0]
    packed = np.zeros(count, np.uint32)
    for name, shift in _COLOR_SHIFTS.items():
        packed |= channels[name].astype(np.uint32) << shift
    return packed


def write(shape: Shape, path: Path) -> Written:
    layout = shape.layout_for("pcd")
    is_single = fits_float32(shape.vertices)
    encoding = Encoding(layout.get("encoding", "binary" if is_single else "ascii"))  # Open3D misreads binary float64.
    fields = _fields_to_write(shape, layout, encoding == Encoding.ASCII)
    singles = set(layout.get("singles", [*AXES, *_PCL_NAMES.values()]))
    if not is_single:
        singles -= {layout.get("spelling", {}).get(axis, axis) for axis in AXES}
    kinds = {
        name: np.dtype(np.float32) if name in singles and values.dtype.kind == "f" else values.dtype
        for name, values in fields.items()
    }
    widths = {
        field: count
        for field, count in layout.get("widths", {}).items()
        if set(_part_names(field, count)) <= set(kinds)
    }
    header = _new_header(shape, kinds, widths, encoding)
    with library_writing("PCD", path), path.open("wb") as stream:
        comments = [".PCD v0.7 - Point Cloud Data file format", *crs_comments(shape.layout)]
        stream.write("".join(f"# {comment}\n" for comment in comments).encode())
        if encoding == Encoding.ASCII:
            stream.write(header.compose_header().encode())
            stream.write(table(list(fields.values())))
        else:
            for field, count in widths.items() if encoding != Encoding.BINARY else ():
                parts = _part_names(field, count)  # The inverse of what `_read_binary` does.
                interleaved = np.column_stack([fields[part] for part in parts])
                fields |= dict(zip(parts, interleaved.reshape(count, -1), strict=True))
            PointCloud(header, np.rec.fromarrays(list(fields.values()), header.build_dtype())).save(stream, encoding)
    lost = [name for name, column in shape.columns.items() if column.dtype.kind == "S"]
    return Written(lost + list(shape.face_columns))


def _fields_to_write(shape: Shape, layout: Layout, is_text: bool) -> dict[str, Array]:
    """The columns in the file's order, under its names and in types that it has."""
    columns = unstack(shape.vertices, AXES) | shape.columns
    own_order = layout.get("order", [])
    if isinstance(shape.source, PcdSource) and TO_SCANNER[0] not in own_order:
        columns = {name: column for name, column in columns.items() if name not in TO_SCANNER}
    if stack(columns, COLOR) is not None and (COLOR[0] not in own_order or "packed_color" in layout):
        field, kind, high_byte = layout.get("packed_color", ("rgba", "u", 0) if "alpha" in columns else ("rgb", "f", 0))
        columns[field] = _pack_colors(columns, high_byte).view("u4" if is_text else f"{kind}4")  # Some bits spell NaN.
        if COLOR[0] not in own_order and not has_deep_colors(columns):
            columns = {name: column for name, column in columns.items() if name not in _COLOR_SHIFTS}
    spelling = _PCL_NAMES | layout.get("spelling", {})
    fields: dict[str, Array] = {}
    for name in dict.fromkeys([*own_order, *columns]):
        if name in columns and columns[name].dtype.kind != "S":
            plain = re.sub(r"(?a)[^\w.-]", "_", spelling.get(name, name))
            stored = {"b1": "u1", "f2": "f4"}.get(columns[name].dtype.str[1:], columns[name].dtype.str[1:])
            fields[free_name(plain, [*fields, "_"])] = columns[name].astype(stored, copy=False)
    return fields


def _new_header(shape: Shape, kinds: dict[str, np.dtype], widths: dict[str, int], encoding: Encoding) -> MetaData:
    owners = {part: field for field, count in widths.items() for part in _part_names(field, count)}
    declared = {owners.get(name, name): kind for name, kind in kinds.items()}
    width, height = len(shape.vertices), 1
    if isinstance(shape.source, PcdSource):
        viewpoint = shape.source.viewpoint
        if shape.source.width * shape.source.height == len(shape.vertices):
            width, height = shape.source.width, shape.source.height
    else:
        position = scanner_position(shape.vertices, shape.columns)
        viewpoint = (*(np.zeros(3) if position is None else position).tolist(), *_NO_ROTATION)
    return MetaData(
        fields=tuple(declared),
        size=tuple(kind.itemsize for kind in declared.values()),
        type=tuple(kind.kind.upper() for kind in declared.values()),
        count=tuple(widths.get(field, 1) for field in declared),
        points=len(shape.vertices),
        width=width,
        height=height,
        viewpoint=viewpoint,
        data=encoding,
    )
