"""LAS and LAZ through laspy. The header goes with the points, so their scale, offset and CRS survive."""

import base64
import io
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs  # type: ignore[import-untyped]
import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import check_counts
from .names import standard_names
from .shape import COLOR, Shape, colors_of, free_name, unstack

_CHUNK = 1_000_000


def read(path: Path) -> Shape:
    _check_header(path)
    try:
        with laspy.open(path) as reader:
            header = reader.header
            check_counts(header.point_count)
            # In pieces, so that memory is set aside only for points that are really there.
            pieces = [points.array for points in reader.chunk_iterator(_CHUNK)]
        if sum(map(len, pieces)) < header.point_count:
            raise InputError(f"the file is cut off: it lacks some of the {header.point_count:,} points it declares")
        if not pieces:
            raise InputError("the file has no points")
        points = laspy.ScaleAwarePointRecord(np.concatenate(pieces), header.point_format, header.scales, header.offsets)
        del pieces
        spelled = {
            name: np.ascontiguousarray(column)
            for dimension in header.point_format.dimensions
            if dimension.name not in ("X", "Y", "Z")
            for name, column in _columns(dimension, np.asarray(points[dimension.name])).items()
        }
        vertices = np.stack([_scaled(points[axis], header, index) for index, axis in enumerate("XYZ")], axis=1)
        packed = _pack(header)
    except InputError:
        raise
    except Exception as error:  # laspy and its Rust backend have no common error.
        raise InputError(f"the LAS file is cut off or damaged: {error}") from error
    names = standard_names(list(spelled), axes=False)
    layout = {"format": "las", "header": packed, "spelling": dict(zip(names, spelled, strict=True))}
    return Shape(vertices, columns=dict(zip(names, spelled.values(), strict=True)), layout=layout)


def _check_header(path: Path) -> None:
    """laspy and lazrs make room for as many records and chunks as a file declares, whatever its size."""
    size = path.stat().st_size
    with path.open("rb") as stream:

        def integer(place: int, length: int) -> int:
            stream.seek(min(place, size))
            return int.from_bytes(stream.read(length), "little")

        if stream.read(4) != b"LASF" or size < 227:
            raise InputError("the file does not start with a whole LAS header")
        points_start, compressed = integer(96, 4), integer(104, 1) >= 128
        records = integer(100, 4) + (integer(243, 4) if integer(25, 1) >= 4 else 0)
        chunks = integer(integer(points_start, 8) + 4, 4) if compressed else 0
    if max(points_start, 54 * records, chunks) > size:
        raise InputError("the file is cut off or damaged: its header declares more than it has room for")


def _scaled(integers: Array, header: laspy.LasHeader, axis: int) -> Array:
    """Coordinates as the decimals that they stand for, where scale and offset are short decimals themselves."""
    scale, offset = header.scales[axis], header.offsets[axis]
    values = np.asarray(integers) * scale + offset
    return np.round(values, 7) if round(scale, 7) == scale and round(offset, 7) == offset else values


def _columns(dimension: laspy.DimensionInfo, values: Array) -> dict[str, Array]:
    return {dimension.name: values} if values.ndim == 1 else unstack(values, _part_names(dimension))


def _part_names(dimension: laspy.DimensionInfo) -> list[str]:
    count = dimension.num_elements
    return [dimension.name] if count == 1 else [f"{dimension.name}_{index}" for index in range(count)]


def _pack(header: laspy.LasHeader) -> str:
    """A LAS file with this header and no points, as text."""
    header.vlrs = [record for record in header.vlrs if record.user_id != "copc"]
    stream = io.BytesIO()
    with laspy.LasWriter(stream, header, closefd=False, encoding_errors="replace") as writer:
        if extended := [record for record in header.evlrs or [] if record.user_id != "copc"]:
            writer.write_evlrs(laspy.vlrs.vlrlist.VLRList(extended))
    return base64.b64encode(stream.getvalue()).decode()


def _new_header(shape: Shape) -> laspy.LasHeader:
    header = laspy.LasHeader(version="1.4", point_format=7 if colors_of(shape.columns) is not None else 6)
    size = max(np.ptp(shape.vertices, axis=0).max(), 1e-9)
    header.scales = np.full(3, 10.0 ** np.ceil(np.log10(size / 1e9)))
    header.offsets = np.round(shape.vertices.mean(axis=0), -int(np.floor(np.log10(size))))
    return header


def write(shape: Shape, stream: BinaryIO, compress: bool) -> list[str]:
    """Write the file, and return the columns that it cannot hold."""
    layout = shape.layout_for("las")
    header = laspy.read(io.BytesIO(base64.b64decode(layout["header"]))).header if layout else _new_header(shape)
    corners = np.array([(axis.min(), axis.max()) for axis in shape.vertices.T]).T
    if np.abs((corners - header.offsets) / header.scales).max() >= 2**31 - 1:
        fresh = _new_header(shape)
        header.offsets, header.scales = fresh.offsets, np.maximum(header.scales, fresh.scales)
    columns = {layout.get("spelling", {}).get(name, name): column for name, column in shape.columns.items()}
    if (colors := colors_of(columns)) is not None and columns[COLOR[0]].dtype != np.uint16:
        columns |= unstack(np.rint(colors[:, :3] * 65535).astype(np.uint16), COLOR)
    lost = [name for name, column in columns.items() if column.dtype.kind == "S"]
    values = _fit_dimensions(header, {name: column for name, column in columns.items() if name not in lost})
    if not layout:
        once = np.broadcast_to(np.uint8(1), len(shape.vertices))
        values = dict.fromkeys(("return_number", "number_of_returns"), once) | values
    try:
        _write_points(stream, header, compress, shape.vertices, values)
    except lazrs.LazrsError as error:  # It hides the system's reason.
        raise OSError(f"the disk may be full ({error})") from error
    return lost + list(shape.face_columns)


def _write_points(
    stream: BinaryIO, header: laspy.LasHeader, compress: bool, vertices: Array, values: dict[str, Array]
) -> None:
    with laspy.LasWriter(stream, header, do_compress=compress, closefd=False, encoding_errors="replace") as writer:
        for start in range(0, len(vertices), _CHUNK):
            part = {name: column[start : start + _CHUNK] for name, column in values.items()}
            writer.write_points(_record(header, vertices[start : start + _CHUNK], part))
        if header.evlrs:
            writer.write_evlrs(header.evlrs)


def _record(header: laspy.LasHeader, vertices: Array, values: dict[str, Array]) -> laspy.ScaleAwarePointRecord:
    points = laspy.ScaleAwarePointRecord.zeros(len(vertices), header=header)
    integers = np.rint((vertices - header.offsets) / header.scales).astype(np.int32)
    for name, column in (unstack(integers, "XYZ") | values).items():
        try:
            points[name] = column
        except OverflowError as error:
            raise InputError(f"the values of {name!r} do not fit the LAS dimension of that name") from error
    return points


def _fit_dimensions(header: laspy.LasHeader, columns: dict[str, Array]) -> dict[str, Array]:
    """The values of each dimension. Columns that no dimension holds exactly become extra ones in the header."""
    values = {}
    for dimension in list(header.point_format.dimensions)[3:]:
        names = _part_names(dimension)
        if all(name in columns and _fits(columns[name], dimension) for name in names):
            parts = [columns.pop(name) for name in names]
            whole = parts[0] if len(parts) == 1 else np.stack(parts, axis=1)
            values[dimension.name] = (
                whole if dimension.scales is not None else whole.astype(_kind(dimension), copy=False)
            )
    extra = []
    for name, column in columns.items():
        taken = [*header.point_format.dimension_names, *values, "x", "y", "z"]
        name = free_name(name.encode()[:28].decode(errors="ignore"), taken)
        values[name] = column.astype(np.uint8) if column.dtype == bool else column
        extra.append(laspy.ExtraBytesParams(name, values[name].dtype))
    if extra:
        header.add_extra_dims(extra)
    return values


def _kind(dimension: laspy.DimensionInfo) -> np.dtype:
    return np.dtype(np.uint8) if dimension.dtype is None else dimension.dtype.base


def _fits(column: Array, dimension: laspy.DimensionInfo) -> bool:
    if dimension.scales is not None or _kind(dimension).kind == "f":
        return True
    limits = dimension if dimension.dtype is None else np.iinfo(_kind(dimension))
    return bool(limits.min <= column.min() and column.max() <= limits.max and (column % 1 == 0).all())
