"""What scanners' files have in common: rays that hit nothing, and where the scanner stood."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .layout import FileSource, NoReturns
from .shape import TO_SCANNER, Shape, bulk_bounds, stack, unstack

SCAN_NUMBER = "scan"
"""The column that counts, from 0, the scans of a file that has several."""
_FARTHEST_SCANNER = 50
"""In sizes of the scan. Beyond that, an origin is only that of a map, as in a registered export."""
_STATION_SPREAD = 0.01
"""In ranges. Points that were smoothed in Blender miss their scanner by about their noise, which is less."""


def set_aside_no_returns(shape: Shape) -> Shape:
    """A cloud without the rows that have NaN for all three coordinates. Its source keeps them."""
    if len(shape.sizes) or shape.edges is not None or not np.isnan(shape.vertices[:, 0]).any():
        return shape
    returned = ~np.isnan(shape.vertices).all(axis=1)
    if returned.all():
        return shape
    if not returned.any():
        raise InputError(f"none of the {len(returned):,} points has a return, so the scan is empty")
    no_returns = NoReturns(returned, {name: column[~returned] for name, column in shape.columns.items()})
    note = f"Set aside, as they have no return: {np.count_nonzero(~returned):,} of {len(returned):,} points."
    return replace(
        shape,
        vertices=shape.vertices[returned],
        columns={name: column[returned] for name, column in shape.columns.items()},
        source=replace(shape.source or FileSource(), no_returns=no_returns),
        notes=(*shape.notes, note),
    )


def put_back_no_returns(shape: Shape) -> Shape:
    """The inverse of `set_aside_no_returns`. In those rows, a new column has NaN or else zero."""
    if shape.source is None or shape.source.no_returns is None:
        return shape
    returned, others = shape.source.no_returns.returned, shape.source.no_returns.columns
    vertices = np.full((len(returned), 3), np.nan)
    vertices[returned] = shape.vertices
    columns = {}
    for name, column in shape.columns.items():
        columns[name] = np.zeros(len(returned), column.dtype)
        columns[name][returned] = column
        if name in others and np.can_cast(others[name].dtype, column.dtype, "same_kind"):
            columns[name][~returned] = others[name]
        elif column.dtype.kind == "f":
            columns[name][~returned] = np.nan
    return replace(shape, vertices=vertices, columns=columns)


def scanner_columns(points: Array, position: Array) -> dict[str, Array]:
    """The vectors from a scan's points to its scanner."""
    return unstack((position - points).astype(np.float32), TO_SCANNER)


def is_within_range(points: Array, position: Array) -> bool:
    """Whether a scanner can have stood at an origin that the file does not vouch for."""
    low, high = bulk_bounds(points)
    return bool(np.linalg.norm((low + high) / 2 - position) <= _FARTHEST_SCANNER * (high - low).max())


def scanner_position(points: Array, columns: Mapping[str, Array]) -> Array | None:
    """(3,) where the scanner stood, if all these points were seen from one place."""
    vectors = stack(columns, TO_SCANNER)
    if vectors is None:
        return None
    returned = ~np.isnan(points[:, 0])
    ranges = np.linalg.norm(vectors[returned], axis=1)
    if not len(ranges) or not (ranges > 0).all():
        return None
    positions = points[returned] + vectors[returned]
    position = np.median(positions, axis=0)
    misses = np.linalg.norm(positions - position, axis=1)
    return position.round(6) if np.quantile(misses, 0.99) <= _STATION_SPREAD * np.median(ranges) else None


def join_scans(scans: Sequence[Shape]) -> Shape:
    """Scans as one cloud. A column that a scan lacks is zero there."""
    if not any(len(scan.vertices) for scan in scans):
        raise InputError("the file has no points")
    if len(scans) == 1:
        return scans[0]
    kinds = {name: column.dtype for scan in scans for name, column in scan.columns.items()}
    columns = {
        name: np.concatenate([scan.columns.get(name, np.zeros(len(scan.vertices), kind)) for scan in scans])
        for name, kind in kinds.items()
    }
    columns[SCAN_NUMBER] = np.repeat(np.arange(len(scans), dtype=np.int32), [len(scan.vertices) for scan in scans])
    return Shape(np.concatenate([scan.vertices for scan in scans]), columns=columns)


def take_points(shape: Shape, rows: slice) -> Shape:
    """A cloud of these rows."""
    return Shape(shape.vertices[rows], columns={name: column[rows] for name, column in shape.columns.items()})


def split_scans(shape: Shape) -> list[Shape]:
    """The inverse of `join_scans`. A column of that name that does not count the scans in order is an ordinary one."""
    numbers = shape.columns.get(SCAN_NUMBER)
    if numbers is None or numbers.dtype.kind not in "iu":
        return [shape]
    steps = np.diff(numbers.astype(np.int64))
    if not steps.any() or steps.min() < 0 or not (TO_SCANNER[0] in shape.columns or shape.layout_for("e57", "ptx")):
        return [shape]
    others = replace(shape, columns={name: column for name, column in shape.columns.items() if name != SCAN_NUMBER})
    bounds = [0, *(np.flatnonzero(steps) + 1), len(numbers)]
    return [take_points(others, slice(start, stop)) for start, stop in pairwise(bounds)]
