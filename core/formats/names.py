"""Names in files: their encoding, and the spellings of coordinates, normals and colours."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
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


def decode(text: bytes) -> str:
    """A name as text. Bytes that are not UTF-8 are taken one by one, so that different names stay different."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def _places(names: list[str], spellings: Sequence[Sequence[str]]) -> list[int]:
    """Where the first spelling that is complete stands among the names, as they are or without case and units."""
    plain = [re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", name).lower() for name in names]
    for spelling in spellings:
        for known in names, plain:
            if all(word in known for word in spelling):
                return [known.index(word) for word in spelling]
    return []


def standard_names(names: list[str], axes: bool = True) -> list[str]:
    """Distinct names, with x y z, nx ny nz and red green blue in place of other spellings of those."""
    standard: dict[int, str] = {}
    for wanted, spellings in (AXES, _AXES if axes else [AXES]), (NORMAL, _NORMALS), (COLOR, _COLORS):
        standard |= dict(zip(_places(names, spellings), wanted, strict=False))
    result: list[str] = []
    for index, name in enumerate(names):
        result.append(standard.get(index) or free_name(name or f"column_{index + 1}", [*result, *standard.values()]))
    return result


def has_axes(names: list[str]) -> bool:
    """Whether x, y and z are among these names, in any spelling."""
    return bool(_places(names, _AXES))


def are_normals(rows: Array) -> bool:
    """Whether nearly all of these (n, 3) rows have unit length, as far as two decimals show, or are zero."""
    lengths = np.linalg.norm(np.nan_to_num(rows).clip(-2, 2), axis=1)
    return bool(lengths.any() and np.mean(np.abs(lengths[lengths > 0] - 1) < 0.02) > 0.95)
