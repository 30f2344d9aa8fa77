"""Reading E57 through pye57's binding of libE57Format.

Its `read_scan` knows a fixed list of fields, and so drops normals and times and refuses 16-bit colours.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pye57 import libe57
from pye57.utils import convert_spherical_to_cartesian, get_fields, get_node
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..errors import InputError
from ..results import counted
from .catalog import check_counts
from .crs import geographic_name, refuse_degrees
from .failures import library_reading
from .layout import FileSource, Layout
from .scans import is_within_range, join_scans, scanner_columns
from .shape import COLOR, NORMAL, TO_SCANNER, Shape, stack, unstack

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOR_FIELDS = ("colorRed", "colorGreen", "colorBlue")
NORMAL_FIELDS = ("nor:normalX", "nor:normalY", "nor:normalZ")
COLUMN_NAMES = dict(zip((*COLOR_FIELDS, *NORMAL_FIELDS), (*COLOR, *NORMAL), strict=True))
POSITION_FIELDS = (*CARTESIAN, *SPHERICAL, "cartesianInvalidState", "sphericalInvalidState")
CHUNK = 1 << 18


@dataclass(frozen=True, eq=False)
class E57Source(FileSource):
    """The file is opened again for writing, since its pictures may be larger than its points."""

    path: Path
    stamp: tuple[int, int]

    def is_available(self) -> bool:
        return self.path.is_file() and _stamp(self.path) == self.stamp


class Pose(NamedTuple):
    """From a scan's own frame to the file's."""

    rotation: Array
    translation: Array


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def read(path: Path) -> Shape:
    layout = Layout(format="e57")
    with library_reading("E57"), closing(libe57.ImageFile(os.fsencode(path), "r")) as file:
        root = file.root()
        nodes = list(scan_nodes(root))
        check_counts(sum(get_node(node, "points").childCount() for node in nodes))
        shape = join_scans([as_cloud(node, read_fields(get_node(node, "points"))) for node in nodes])
        unread = sorted(
            {name for node in nodes for name, kind in _field_types(get_node(node, "points")).items() if kind is None}
        )
        pictures = get_node(root, "images2D").childCount() if root.isDefined("images2D") else 0
        if root.isDefined("coordinateMetadata") and (crs := get_node(root, "coordinateMetadata").value().strip()):
            layout["crs"] = crs
    refuse_degrees(shape.vertices, geographic_name(layout.get("crs", "")))
    extras = "the scans' names and rotations" + (f", and {counted(pictures, 'picture')}" if pictures else "")
    notes = (f"Left out, as they are no numbers: the fields {', '.join(unread)}.",) if unread else ()
    return replace(shape, layout=layout, source=E57Source(path.absolute(), _stamp(path), extras=extras), notes=notes)


def scan_nodes(root: libe57.StructureNode) -> Iterator[libe57.StructureNode]:
    if root.isDefined("data3D"):
        scans = get_node(root, "data3D")
        yield from (get_node(scans, index) for index in range(scans.childCount()))


def number_at(node: libe57.StructureNode, path: str, default: float) -> float:
    if not node.isDefined(path):
        return default
    child = get_node(node, path)
    return child.scaledValue() if isinstance(child, libe57.ScaledIntegerNode) else child.value()


def pose_of(scan: libe57.StructureNode) -> Pose:
    quaternion = [number_at(scan, f"pose/rotation/{part}", 0) for part in "xyzw"]
    rotation = Rotation.from_quat(quaternion).as_matrix() if any(quaternion) else np.eye(3)
    return Pose(rotation, np.array([number_at(scan, f"pose/translation/{axis}", 0) for axis in "xyz"], np.float64))


def _field_type(node: object) -> np.dtype | None:
    """The type that holds a field's values exactly, if they are numbers."""
    if isinstance(node, libe57.FloatNode):
        return np.dtype(np.float32 if node.precision() == libe57.E57_SINGLE else np.float64)
    if isinstance(node, libe57.IntegerNode):
        for kind in np.uint8, np.uint16:
            if node.minimum() >= 0 and node.maximum() <= np.iinfo(kind).max:
                return np.dtype(kind)
        return np.dtype("q")
    return np.dtype(np.float64) if isinstance(node, libe57.ScaledIntegerNode) else None


def _field_types(records: libe57.CompressedVectorNode) -> dict[str, np.dtype | None]:
    prototype = libe57.StructureNode(records.prototype())
    return {name: _field_type(get_node(prototype, name)) for name in get_fields(prototype)}


def buffers_for(file: libe57.ImageFile, arrays: Mapping[str, Array]) -> libe57.VectorSourceDestBuffer:
    """The library's views of these arrays, which must outlive them."""
    buffers = libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, array, len(array), True, True))
    return buffers


def read_fields(records: libe57.CompressedVectorNode) -> dict[str, Array]:
    """Each field of numbers. They are read in pieces, so that memory goes only to records that are really there."""
    kinds, count = _field_types(records), records.childCount()
    chunk = {name: np.empty(min(count, CHUNK), kind) for name, kind in kinds.items() if kind is not None}
    if not count:
        return chunk
    pieces: dict[str, list[Array]] = {name: [] for name in chunk}
    found = 0
    with closing(records.reader(buffers_for(records.destImageFile(), chunk))) as reader:
        while found < count and (length := reader.read()):
            for name, values in chunk.items():
                pieces[name].append(values[:length].copy())
            found += length
    if found < count:
        raise InputError(f"the file is cut off: a scan has {found:,} of the {count:,} points that it declares")
    return {name: np.concatenate(pieces.pop(name)) for name in chunk}


def local_points(fields: Mapping[str, Array]) -> Array:
    """(n, 3) in the scan's own frame, with NaN for no return."""
    if (cartesian := stack(fields, CARTESIAN)) is not None:
        points = cartesian.astype(np.float64)
        state = fields.get("cartesianInvalidState")
    elif (spherical := stack(fields, SPHERICAL)) is not None:
        points = convert_spherical_to_cartesian(spherical.astype(np.float64))
        state = fields.get("sphericalInvalidState")
    else:
        raise InputError("a scan has neither Cartesian nor spherical coordinates")
    if state is not None:
        points[state != 0] = np.nan
    if _is_structured(fields):
        points[~points.any(axis=1)] = np.nan  # Some writers fill the grid with zeros, and give no state.
    points[~np.isfinite(points).all(axis=1)] = np.nan
    return points


def _is_structured(fields: Mapping[str, Array]) -> bool:
    """Whether the records are still the scanner's rays."""
    return "rowIndex" in fields or SPHERICAL[0] in fields


def color_range(scan: libe57.StructureNode, field: str) -> tuple[float, float]:
    """The values of a colour field that stand for none and for full."""
    declared = get_node(libe57.StructureNode(get_node(scan, "points").prototype()), field)
    low, high = (declared.minimum(), declared.maximum()) if isinstance(declared, libe57.IntegerNode) else (0, 1)
    low = number_at(scan, f"colorLimits/{field}Minimum", low)
    high = number_at(scan, f"colorLimits/{field}Maximum", high)
    return (low, high) if high > low else (0, 255)


def column_name(field: str) -> str:
    return COLUMN_NAMES.get(field, field.rpartition(":")[2])


def as_cloud(scan: libe57.StructureNode, fields: Mapping[str, Array]) -> Shape:
    """A scan's fields as points and columns in the file's frame."""
    pose = pose_of(scan)
    vertices = local_points(fields) @ pose.rotation.T + pose.translation
    columns = {column_name(field): values for field, values in fields.items() if field not in POSITION_FIELDS}
    for field, name in zip(COLOR_FIELDS, COLOR, strict=True):
        if field in fields:
            columns[name] = _as_color(fields[field], *color_range(scan, field))
    if (normals := stack(columns, NORMAL)) is not None:
        columns |= unstack((normals @ pose.rotation.T).astype(np.float32), NORMAL)
    # A merged cloud has no pose, or one that only shifts it by round numbers.
    is_shift = np.array_equal(pose.rotation, np.eye(3)) and np.array_equal(pose.translation, pose.translation.round(2))
    is_single_scan = _is_structured(fields) or scan.isDefined("sensorModel")
    is_station = not is_shift or (is_single_scan and is_within_range(vertices, pose.translation))
    if is_station and TO_SCANNER[0] not in columns:
        columns |= scanner_columns(vertices, pose.translation)
    return Shape(vertices, columns=columns)


def _as_color(values: Array, low: float, high: float) -> Array:
    """Bytes, or 16 bits if the file has more than 8."""
    kind = np.uint8 if values.dtype.kind != "f" and high - low <= 255 else np.uint16
    shares = np.nan_to_num((values.astype(np.float64) - low) / (high - low)).clip(0, 1)
    return np.rint(shares * np.iinfo(kind).max).astype(kind)
