"""What the columns of a point list mean, from their names or, without names, from their values."""

import re

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .shape import AXES, COLOR, NORMAL, free_name

_AXES = [
    AXES,
    *(tuple(form.format(axis) for axis in AXES) for form in ("pos{}", "position{}", "point{}", "{}coord", "coord{}")),
    ("points0", "points1", "points2"),
    *(
        (east, north, up)
        for east, north in (("easting", "northing"), ("east", "north"), ("e", "n"), ("x", "y"))
        for up in ("z", "elevation", "elev", "height", "h", "altitude", "alt", "level", "depth")
    ),
]
_NORMALS = [NORMAL, ("normalx", "normaly", "normalz"), ("normals0", "normals1", "normals2")]
_COLORS = [COLOR, ("r", "g", "b"), ("diffusered", "diffusegreen", "diffuseblue"), ("rf", "gf", "bf")]


def standard_names(names: list[str], axes: bool = True) -> list[str]:
    """Distinct names, with x y z, nx ny nz and red green blue in place of other spellings of those."""
    plain = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name).lower() for name in names]
    standard: dict[int, str] = {}
    for wanted, spellings in (AXES, _AXES if axes else [AXES]), (NORMAL, _NORMALS), (COLOR, _COLORS):
        for known, spelling in ((known, spelling) for spelling in spellings for known in (names, plain)):
            if all(word in known for word in spelling):
                standard |= {known.index(word): name for word, name in zip(spelling, wanted, strict=True)}
                break
    result: list[str] = []
    for index, name in enumerate(names):
        result.append(standard.get(index) or free_name(name or f"column_{index + 1}", [*result, *standard.values()]))
    return result


def guess_names(columns: list[Array]) -> list[str]:
    """Names for columns without a header: the coordinates, any unit vectors, any colours and an intensity."""
    sample = [column[:: len(column) // 2000 + 1] for column in columns]
    names = [f"column_{index + 1}" for index in range(len(columns))]
    free = [index for index, column in enumerate(sample) if column.dtype.kind != "S"]
    if len(free) > 3 and free[0] == 0 and _counts_rows(columns[0]) and not _is_whole(np.stack(sample[1:3], axis=1)):
        names[free.pop(0)] = "id"
    if len(free) < 3:
        raise InputError("a point list needs three columns of numbers, for x, y and z")
    for wanted, fits, direction in (AXES, None, 1), (NORMAL, _are_normals, -1), (COLOR, _are_colors, -1):
        for start in free[::direction]:
            three = [start, start + 1, start + 2]
            if set(three) <= set(free) and (not fits or fits(np.stack([sample[index] for index in three], axis=1))):
                names[start : start + 3] = wanted
                free = [index for index in free if index not in three]
                break
    if "x" not in names:
        raise InputError("a point list needs three columns of numbers side by side, for x, y and z")
    if names.index("z") + 1 in free:
        names[names.index("z") + 1] = "intensity"
    return names


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "S" and bool((values == np.rint(values)).all())


def _counts_rows(column: Array) -> bool:
    """Whether a column is a surveyor's point numbers: whole, rising, and mostly by one."""
    steps = np.diff(column)
    return column.dtype.kind == "i" and len(steps) > 0 and bool(steps.min() > 0 and np.median(steps) == 1)


def _are_normals(rows: Array) -> bool:
    lengths = np.linalg.norm(np.nan_to_num(rows).clip(-2, 2), axis=1)
    return bool(lengths.any() and np.mean(np.abs(lengths[lengths > 0] - 1) < 0.02) > 0.95)


def _are_colors(rows: Array) -> bool:
    return bool(rows.min() >= 0 and rows.max() <= (255 if _is_whole(rows) else 1))
