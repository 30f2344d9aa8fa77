"""Leica's PTX: scans as text. Each has ten lines of header, and then a line for every ray, in the scanner's frame."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import check_counts
from .intensities import with_unit_intensities
from .layout import FileSource, Written
from .scans import SCAN_NUMBER, is_within_range, join_scans, scanner_columns, scanner_position, split_scans, take_points
from .shape import COLOR, NORMAL, TO_SCANNER, Shape, stack, tidy, unstack, with_color_bytes
from .text import quote, read_text, table

_HEADER_WIDTHS = [1, 1, 3, 3, 3, 3, 4, 4, 4, 4]
"""The numbers on each line: columns, rows, the scanner's position, its three axes, and the matrix."""
_VALUES = ("intensity", *COLOR, *NORMAL)
"""What may follow x, y and z."""
_ROW_WIDTHS = (3, 4, 7, 10)
_NEUTRAL_INTENSITY = 0.5


class Station(NamedTuple):
    """One scan as the file has it."""

    header: bytes
    matrix: Array
    """(4, 4) takes row vectors from the scanner's frame to the site's."""
    points: Array
    """(n, 3) in the scanner's frame, with zeros for no return."""
    width: int

    def registered(self) -> Array:
        """(n, 3) in the site's frame, with NaN for no return."""
        points = self.points @ self.matrix[:3, :3] + self.matrix[3, :3]
        points[~self.points.any(axis=1)] = np.nan
        return points


@dataclass(frozen=True, eq=False)
class PtxSource(FileSource):
    stations: list[Station]
    newline: bytes


def read(path: Path) -> Shape:
    text = read_text(path)
    check_counts(text.count(b"\n"))
    lines = filter(bytes.strip, io.BytesIO(text))
    stations: list[Station] = []
    scans: list[Shape] = []
    for first_line in lines:
        station, scan = _read_scan(chain([first_line], lines), f"scan {len(scans) + 1}")
        stations.append(station)
        scans.append(scan)
    newline = b"\r\n" if b"\r\n" in text[:100] else b"\n"
    source = PtxSource(stations, newline, extras="the scans' grids and rotations")
    return replace(join_scans(scans), layout={"format": "ptx"}, source=source)


def _read_header(lines: list[bytes], scan: str) -> Array:
    for line, width in zip(lines, _HEADER_WIDTHS, strict=False):
        if len(line.split()) != width:
            raise InputError(f"{scan} has {quote(line)} where a PTX header has {width} numbers; a count may be stale")
    if len(lines) < len(_HEADER_WIDTHS):
        raise InputError(f"the file is cut off in the header of {scan}")
    try:
        numbers = np.array(b" ".join(lines).replace(b",", b".").split(), np.float64)
    except ValueError as error:
        raise InputError(f"the header of {scan} holds text among its numbers") from error
    if not np.isfinite(numbers).all() or numbers[:2].min() < 0:
        raise InputError(f"the header of {scan} holds a negative count, or a number that is not finite")
    return numbers


def _read_scan(lines: Iterator[bytes], scan: str) -> tuple[Station, Shape]:
    header = list(islice(lines, len(_HEADER_WIDTHS)))
    numbers = _read_header(header, scan)
    count, position, matrix = int(numbers[0]) * int(numbers[1]), numbers[2:5], numbers[-16:].reshape(4, 4)
    check_counts(count)
    if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError(f"the matrix of {scan} flattens its points")
    rows = _read_rows(list(islice(lines, count)), count, scan)
    station = Station(b"".join(header), matrix, rows[:, :3].copy(), rows.shape[1])
    vertices, columns = station.registered(), unstack(rows[:, 3:], _VALUES)
    colors = rows[:, 4:7]
    if np.array_equal(colors, colors.astype(np.uint8)):
        columns |= unstack(colors.astype(np.uint8), COLOR)
    if NORMAL[0] in columns:
        columns |= unstack(rows[:, 7:] @ matrix[:3, :3], NORMAL)
    position = position if position.any() else matrix[3, :3]
    has_pose = numbers[2:5].any() or not np.array_equal(matrix[:3, :3], np.eye(3))
    is_grid = numbers[:2].min() > 1  # A merged cloud is one long column.
    if has_pose or (is_grid and is_within_range(vertices, position)):
        columns |= scanner_columns(vertices, position)
    return station, Shape(vertices, columns=columns)


def _read_rows(lines: list[bytes], count: int, scan: str) -> Array:
    if len(lines) < count:
        raise InputError(f"the file is cut off: {scan} has {len(lines):,} of the {count:,} points that it declares")
    if not count:
        return np.zeros((0, 4))
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None, encoding="latin-1")
    except ValueError:
        rows = _read_uneven_rows(lines, scan)
    if rows.shape[1] not in _ROW_WIDTHS or len(rows) != count:
        raise InputError(f"the points of {scan} have {rows.shape[1]} values, where PTX has 4, or 7 with a colour")
    return rows


def _read_uneven_rows(lines: list[bytes], scan: str) -> Array:
    """Some writers give no colour to a ray with no return, and some use a decimal comma."""
    width = min(max(len(line.split()) for line in lines), _ROW_WIDTHS[-1])
    rows = np.zeros((len(lines), width))
    for row, line in zip(rows, lines, strict=True):
        words = line.replace(b",", b".").split()
        try:
            row[: len(words)] = [float(word) for word in words]
        except ValueError as error:
            raise InputError(f"{scan} has {quote(line)} among its points") from error
        if len(words) < 3 or (len(words) < width and row[:3].any()):
            raise InputError(f"the file is cut off or damaged: {scan} has {quote(line)} among rows of {width} values")
    return rows


def write(shape: Shape, path: Path) -> Written:
    written = {"intensity", *COLOR}
    notes: tuple[str, ...] = ()
    if not shape.layout_for("ptx"):
        columns, color_notes = with_color_bytes(shape.columns)
        columns, intensity_notes = with_unit_intensities(columns)
        shape, notes = replace(shape, columns=columns), color_notes + intensity_notes
    with path.open("wb") as stream:
        if isinstance(shape.source, PtxSource):
            start = 0
            for station in shape.source.stations:
                scan = take_points(shape, slice(start, start + len(station.points)))
                stream.write(station.header + _rows(scan, _moved(station, scan.vertices), shape.source.newline))
                start += len(station.points)
            has_normals = any(station.width == _ROW_WIDTHS[-1] for station in shape.source.stations)
            written |= {SCAN_NUMBER, *TO_SCANNER, *(NORMAL if has_normals else ())}
        else:
            for scan in split_scans(shape):
                position = scanner_position(scan.vertices, scan.columns)
                station = _new_station(scan, position)
                stream.write(station.header + _rows(scan, station, b"\n"))
                if SCAN_NUMBER not in scan.columns:
                    written.add(SCAN_NUMBER)
                if position is not None and position.any():
                    written |= set(TO_SCANNER)
    return Written([name for name in shape.columns if name not in written] + list(shape.face_columns), notes)


def _moved(station: Station, vertices: Array) -> Station:
    """The station with these registered points. Those that did not move keep their digits."""
    displacements = np.nan_to_num(vertices - station.registered())
    moved = displacements.any(axis=1)
    points = station.points.copy()
    points[moved] = tidy(points[moved] + displacements[moved] @ np.linalg.inv(station.matrix[:3, :3]))
    return station._replace(points=points)


def _new_station(scan: Shape, position: Array | None) -> Station:
    """One column of rays, none of which may end at the frame's origin: that stands for no return."""
    matrix = np.eye(4)
    if position is not None:
        matrix[3, :3] = position
    elif not scan.vertices.any(axis=1).all():
        matrix[3, 2] = np.ceil(scan.vertices[:, 2].max()) + 1
    points = tidy(scan.vertices - matrix[3, :3]) if matrix[3, :3].any() else scan.vertices
    pose = table(list(np.vstack([np.zeros(3) if position is None else position, np.eye(3)]).T)) + table(list(matrix.T))
    return Station(b"1\n%d\n" % len(points) + pose, matrix, points, 4)


def _rows(scan: Shape, station: Station, newline: bytes) -> bytes:
    columns = list(station.points.T)
    colors = stack(scan.columns, COLOR)
    has_colors = colors is not None and (station.width > 4 or bool(colors.any()))
    if station.width > 3 or has_colors:
        intensities = stack(scan.columns, ["intensity"])
        columns.append(np.full(len(scan.vertices), _NEUTRAL_INTENSITY) if intensities is None else intensities[:, 0])
    if has_colors:
        columns += [scan.columns[name] for name in COLOR]
        if station.width == _ROW_WIDTHS[-1] and scan.normals is not None:
            local = np.nan_to_num(scan.normals) @ np.linalg.inv(station.matrix[:3, :3])
            columns += list(local.round(7).T)
    return table(columns, end=newline)
