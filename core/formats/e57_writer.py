"""Writing E57: a copy of the source with its changed fields replaced where there is one, else a new file."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
from pye57 import libe57
from pye57.utils import copy_node, get_fields, get_node

from ..arrays import Array
from . import e57_reader as e57
from .e57_reader import CARTESIAN, COLOR_FIELDS, NORMAL_FIELDS, SPHERICAL, E57Source
from .failures import library_writing
from .layout import Written
from .scans import SCAN_NUMBER, scanner_position, split_scans, take_points
from .shape import COLOR, NORMAL, TO_SCANNER, Shape, colors_of, free_name, stack, unstack

_EXTENSIONS = {"nor": "http://www.libe57.org/E57_NOR_surface_normals.txt", "eigenmesh": "urn:eigenmesh:columns"}
_STANDARD_FIELDS = ("intensity", "timeStamp", "rowIndex", "columnIndex", "returnIndex", "returnCount")
_BLOB_CHUNK = 1 << 24
Member = float | int | str | Mapping[str, "Member"]


def write(shape: Shape, path: Path) -> Written:
    lost = [name for name, column in shape.columns.items() if column.dtype.kind == "S"]
    with _new_file(path) as file:
        if isinstance(shape.source, E57Source):
            with closing(libe57.ImageFile(os.fsencode(shape.source.path), "r")) as original:
                _write_edited(shape, original, file)
        else:
            _write_new(shape, file)
    return Written(lost + list(shape.face_columns))


@contextmanager
def _new_file(path: Path) -> Iterator[libe57.ImageFile]:
    with library_writing("E57", path):
        file = libe57.ImageFile(os.fsencode(path), "w")
    try:
        with library_writing("E57", path):
            yield file
            file.close()
    finally:
        if file.isOpen():
            file.cancel()


def _node(file: libe57.ImageFile, member: Member) -> object:
    if isinstance(member, str):
        return libe57.StringNode(file, member)
    if isinstance(member, int):
        return libe57.IntegerNode(file, member)
    if isinstance(member, float):
        return libe57.FloatNode(file, member)
    structure = libe57.StructureNode(file)
    _set_members(structure, member)
    return structure


def _set_members(structure: libe57.StructureNode, members: Mapping[str, Member]) -> None:
    for name, member in members.items():
        structure.set(name, _node(structure.destImageFile(), member))


def _declare_extension(file: libe57.ImageFile, field: str) -> None:
    prefix = field.rpartition(":")[0]
    declared = {file.extensionsPrefix(index) for index in range(file.extensionsCount())}
    if prefix and prefix not in declared:
        file.extensionsAdd(prefix, _EXTENSIONS[prefix])


def _declaration(file: libe57.ImageFile, values: Array) -> object:
    """A prototype's node for a field with these values."""
    if values.dtype.kind == "f":
        return libe57.FloatNode(file, 0.0, libe57.E57_SINGLE if values.itemsize <= 4 else libe57.E57_DOUBLE)
    if values.dtype in (np.uint8, np.uint16):
        return libe57.IntegerNode(file, 0, 0, np.iinfo(values.dtype).max)
    return libe57.IntegerNode(file, 0, int(values.min(initial=0)), int(values.max(initial=1)))


def _write_records(records: libe57.CompressedVectorNode, fields: Mapping[str, Array]) -> None:
    count = len(next(iter(fields.values())))
    kinds = {name: "d" if values.dtype.kind == "f" else "q" for name, values in fields.items()}
    chunk = {name: np.empty(e57.CHUNK, kind) for name, kind in kinds.items()}
    with closing(records.writer(e57.buffers_for(records.destImageFile(), chunk))) as writer:
        for start in range(0, max(count, 1), e57.CHUNK):
            length = min(e57.CHUNK, count - start)
            for name, values in fields.items():
                chunk[name][:length] = values[start : start + length]
            writer.write(length)


def _add_points(scan: libe57.StructureNode, fields: Mapping[str, Array], declared: Mapping[str, object]) -> None:
    """Give an attached scan its points. Fields keep the node that they are `declared` with, if they have one."""
    file = scan.destImageFile()
    prototype = libe57.StructureNode(file)
    for name, values in fields.items():
        _declare_extension(file, name)
        prototype.set(name, copy_node(declared[name], file)[0] if name in declared else _declaration(file, values))
    records = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
    scan.set("points", records)
    _write_records(records, fields)


def _field_name(column: str, taken: Mapping[str, Array]) -> str:
    """The standard's name for a column, or one in our own namespace that XML allows."""
    standard = {name: field for field, name in e57.COLUMN_NAMES.items()}
    if column in standard or column in _STANDARD_FIELDS:
        return standard.get(column, column)
    plain = re.sub(r"(?a)\W", "_", column)
    return free_name(f"eigenmesh:{plain if plain[:1].isalpha() else '_' + plain}", taken)


def _color_fields(scan: Shape) -> dict[str, Array]:
    if (colors := colors_of(scan.columns)) is None:
        return {}
    is_deep = scan.columns[COLOR[0]].dtype == np.uint16 and max(scan.columns[name].max() for name in COLOR) > 255
    kind = np.uint16 if is_deep else np.uint8
    return unstack(np.rint(colors[:, :3] * np.iinfo(kind).max).astype(kind), COLOR_FIELDS)


def _limits(fields: Mapping[str, Array]) -> dict[str, Member]:
    """The members of a scan that say what range its colours and intensities have."""
    limits: dict[str, Member] = {}
    if COLOR_FIELDS[0] in fields:
        ends = {"Minimum": 0, "Maximum": int(np.iinfo(fields[COLOR_FIELDS[0]].dtype).max)}
        limits["colorLimits"] = {field + end: value for field in COLOR_FIELDS for end, value in ends.items()}
    if "intensity" in fields:
        values = np.nan_to_num(fields["intensity"])
        limits["intensityLimits"] = {"intensityMinimum": float(values.min()), "intensityMaximum": float(values.max())}
    return limits


def _bounds(points: Array) -> dict[str, Member]:
    ends = {"Minimum": np.nanmin(points, axis=0), "Maximum": np.nanmax(points, axis=0)}
    return {axis + end: float(corner[index]) for index, axis in enumerate("xyz") for end, corner in ends.items()}


def _write_new(shape: Shape, file: libe57.ImageFile) -> None:
    file.extensionsAdd("", libe57.E57_V1_0_URI)
    root = file.root()
    _set_members(root, {"formatName": "ASTM E57 3D Imaging Data File", "guid": f"{{{uuid4()}}}"})
    _set_members(root, {"versionMajor": 1, "versionMinor": 0, "coordinateMetadata": shape.layout.get("crs", "")})
    scans = libe57.VectorNode(file, True)
    root.set("data3D", scans)
    root.set("images2D", libe57.VectorNode(file, True))
    for number, cloud in enumerate(split_scans(shape), 1):
        position = scanner_position(cloud.vertices, cloud.columns)
        points = cloud.vertices if position is None else cloud.vertices - position
        colors = _color_fields(cloud)
        fields = unstack(points, CARTESIAN) | colors
        implied = {*(COLOR if colors else ()), *(() if position is None else TO_SCANNER)}
        for name, column in cloud.columns.items():
            if name not in implied and column.dtype.kind != "S":
                fields[_field_name(name, fields)] = column
        scan = libe57.StructureNode(file)
        scans.append(scan)
        _set_members(scan, {"guid": f"{{{uuid4()}}}", "name": f"Scan {number}", "cartesianBounds": _bounds(points)})
        _set_members(scan, _limits(fields))
        if position is not None:
            rotation = {"w": 1.0, "x": 0.0, "y": 0.0, "z": 0.0}
            pose = {"rotation": rotation, "translation": dict(zip("xyz", position.tolist(), strict=True))}
            _set_members(scan, {"pose": pose, "sensorModel": "unknown"})
        _add_points(scan, fields, {})


def _copy_member(source: libe57.StructureNode, name: str, target: libe57.StructureNode) -> None:
    """Copy a branch of the tree, with its pictures and tables."""
    node, tables, blobs = copy_node(get_node(source, name), target.destImageFile())
    target.set(name, node)
    for pair in tables:
        _write_records(pair["out"], e57.read_fields(pair["in"]))
    for pair in blobs:
        for start in range(0, pair["in"].byteCount(), _BLOB_CHUNK):
            piece = np.empty(min(_BLOB_CHUNK, pair["in"].byteCount() - start), np.uint8)
            pair["in"].read(piece, start, len(piece))
            pair["out"].write(piece, start, len(piece))


def _write_edited(shape: Shape, original: libe57.ImageFile, file: libe57.ImageFile) -> None:
    for index in range(original.extensionsCount()):
        file.extensionsAdd(original.extensionsPrefix(index), original.extensionsUri(index))
    for name in get_fields(original.root()):
        if name != "data3D":
            _copy_member(original.root(), name, file.root())
    scans = libe57.VectorNode(file, True)
    file.root().set("data3D", scans)
    start = 0
    for source in e57.scan_nodes(original.root()):
        count = get_node(source, "points").childCount()
        scan = libe57.StructureNode(file)
        scans.append(scan)
        _copy_scan(source, take_points(shape, slice(start, start + count)), scan)
        start += count


def _copy_scan(source: libe57.StructureNode, cloud: Shape, scan: libe57.StructureNode) -> None:
    records = get_node(source, "points")
    fields = e57.read_fields(records)
    changed = _changed_fields(source, fields, cloud)
    members = _limits(changed)
    stale = {"points", *members}
    if not changed.keys().isdisjoint((*CARTESIAN, *SPHERICAL)):
        stale |= {"cartesianBounds", "sphericalBounds"}
        members["cartesianBounds"] = _bounds(e57.local_points(fields | changed))
    for name in get_fields(source):
        if name not in stale:
            _copy_member(source, name, scan)
    _set_members(scan, members)
    prototype = libe57.StructureNode(records.prototype())
    declared = {name: get_node(prototype, name) for name in fields if name not in changed}
    _add_points(scan, fields | changed, declared)


def _changed_fields(source: libe57.StructureNode, fields: Mapping[str, Array], cloud: Shape) -> dict[str, Array]:
    """The fields that are new, or that differ from the source's, in the scan's own frame."""
    before, rotation = e57.as_cloud(source, fields), e57.pose_of(source).rotation
    changed = _moved_fields(fields, np.nan_to_num(cloud.vertices - before.vertices) @ rotation)
    own_fields = {e57.column_name(field): field for field in fields}
    differing = [
        name
        for name, column in cloud.columns.items()
        if column.dtype.kind != "S" and name not in (SCAN_NUMBER, *TO_SCANNER)
        # Zeros stand in for a column that only other scans have.
        if not np.array_equal(column, before.columns.get(name, np.zeros_like(column)), equal_nan=True)
    ]
    for name in differing:
        if name in NORMAL and (normals := stack(cloud.columns, NORMAL)) is not None:
            changed |= unstack((np.nan_to_num(normals) @ rotation).astype(np.float32), NORMAL_FIELDS)
        elif name in COLOR and (colors := _color_fields(cloud)):
            changed |= colors
        else:
            changed[own_fields.get(name) or _field_name(name, {**fields, **changed})] = cloud.columns[name]
    return changed


def _moved_fields(fields: Mapping[str, Array], displacements: Array) -> dict[str, Array]:
    """The coordinates that the scan has, with these displacements. Points that did not move keep their values."""
    moved = displacements.any(axis=1)
    if not moved.any():
        return {}
    points = e57.local_points(fields)[moved] + displacements[moved]
    x, y, z = points.T
    spherical = np.column_stack([np.linalg.norm(points, axis=1), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    changed = {}
    for name, values in (unstack(points, CARTESIAN) | unstack(spherical, SPHERICAL)).items():
        if name in fields:
            changed[name] = fields[name].astype(np.float64)
            changed[name][moved] = values
    return changed
