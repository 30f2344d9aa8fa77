"""Reading and writing a `Shape` in the format that a path's suffix names."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, as_indices, as_points
from ..errors import InputError
from ..vectors import sum_rows, unit_rows
from .atomic import Staging, staged
from .catalog import SCENE_SUFFIXES, check_counts, check_holds, check_readable, holds, suffix_of
from .shape import Shape
from .sidecars import InputScope

_LISTS = ("list_reader", "list_writer")
_MODULES = {
    ".obj": ("obj_reader", "obj_writer"),
    **{f".{name}": (name, name) for name in ("ply", "off", "stl", "las")},
    ".laz": ("las", "las"),
}


def _module(suffix: str, writing: bool) -> Any:
    """Formats load on first use, since each brings its own library."""
    if suffix in SCENE_SUFFIXES:
        raise InputError(f"{suffix} files hold scenes, and go through Blender: use the eigenmesh command")
    return import_module(f".{_MODULES.get(suffix, _LISTS)[writing]}", __package__)


def read_shape(path: str | Path, keep_source: bool = True) -> Shape:
    """Read an OBJ, PLY, STL, OFF, XYZ, PTS, PWN, CSV, LAS or LAZ file, in its own order, frame and units.

    With `keep_source`, the shape remembers the rest of the file, so that `write_shape` changes only what has changed.
    """
    check_readable(path)
    with np.errstate(all="ignore"):
        shape = _module(suffix_of(path), writing=False).read(Path(path))
        shape = shape if keep_source else replace(shape, source=None)
        return _checked(
            replace(shape, layout=shape.layout | {"columns": list(shape.columns), "folder": str(Path(path).parent)})
        )


def _checked(shape: Shape) -> Shape:
    vertices = as_points(shape.vertices)
    check_counts(len(vertices), len(shape.sizes))
    if max(-vertices.min(), vertices.max()) > 1e30:
        raise InputError("the coordinates reach beyond 1e30, so the data is damaged")
    sizes = np.asarray(shape.sizes, np.int32)
    if sizes.sum(dtype=np.int64) != np.size(shape.corners):
        raise InputError(
            f"the polygons' sizes add up to {sizes.sum():,}, but there are {np.size(shape.corners):,} corners"
        )
    for columns, count in (shape.columns, len(vertices)), (shape.face_columns, len(sizes)):
        for name, column in columns.items():
            if not isinstance(column, np.ndarray) or column.shape != (count,) or column.dtype.kind not in "biufS":
                raise InputError(f"the column {name!r} must be an array of {count:,} numbers or byte strings")
    corners = _indices(shape.corners, len(vertices), "faces").ravel()
    edges = None if shape.edges is None else _indices(shape.edges, len(vertices), "edges")
    return replace(shape, vertices=vertices, corners=corners, sizes=sizes, edges=edges)


def _indices(values: Array, count: int, name: str) -> Array:
    values = np.asarray(values)
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and (values == np.rint(values)).all():
        values = values.astype(np.int64)
    return as_indices(values, count, name)


def write_shape(
    shape: Shape | Mapping[str, Any], path: str | Path, overwrite: bool = False, copy_outside: bool = False
) -> tuple[str, ...]:
    """Write a shape, or its fields, whole or not at all, with the libraries and textures that it names.

    Of those, only the ones in the source's folder are copied, unless `copy_outside` is set.
    Returns notes on whatever the format could not hold.
    """
    check_holds(path)
    with staged(Path(path), overwrite, scope=InputScope(copy_outside=copy_outside)) as staging:
        notes = stage_shape(shape if isinstance(shape, Shape) else Shape(**shape), staging)
        staging.publish()
    return notes + staging.notes


def stage_shape(shape: Shape, staging: Staging) -> tuple[str, ...]:
    """`write_shape`, short of moving the files into place."""
    suffix, shape = suffix_of(staging.destination), _checked(shape)
    module = _module(suffix, writing=True)
    if shape.layout_for(suffix[1:]) and "folder" in shape.layout:
        folder = Path(shape.layout["folder"])
        shape = replace(shape, libraries=tuple(staging.carry(folder, name) for name in shape.libraries))
    if suffix not in (".obj", ".stl", ".off") and shape.corner_normals is not None and shape.normals is None:
        sums = sum_rows(shape.corners, shape.corner_normals, len(shape.vertices))
        shape = shape.with_normals(unit_rows(sums).astype(np.float32))
    extra = {"las": (suffix == ".laz",), "list_writer": (suffix,)}.get(module.__name__.rpartition(".")[2], ())
    with staging.path.open("wb") as stream, np.errstate(all="ignore"):
        lost = module.write(shape, stream, *extra)
    lost = [f"the column{'s' * (len(lost) > 1)} {', '.join(lost)}"] if lost else []
    lost += ["faces"] * (len(shape.sizes) > 0 and not holds(suffix, ["faces"]))
    lost += ["UVs"] * (shape.uvs is not None and suffix not in (".obj", ".ply"))
    lost += ["materials"] * (len(shape.materials) > 0 and suffix not in (".obj", f".{shape.layout.get('format')}"))
    return tuple(f"Left out, as {suffix[1:].upper()} has no place for it: {what}." for what in lost)
