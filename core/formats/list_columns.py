"""What the columns of a point list mean: as the user says, as its header says, or as only their values allow."""

import re
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .list_dialect import COMMENT_MARK, FORMULA, Dialect, count_numbers, split
from .names import are_normals, decode, has_axes, standard_names
from .shape import AXES, COLOR, NORMAL

OFFER = "name the columns in order with --columns (Columns in File > Import), such as id,x,y,z"
_SAMPLE = 2000
_FEWEST_TO_TELL = 4
"""Fewer points may be whole, or in rising order, by chance."""
_UNIT = re.compile(r"\s+(?=[(\[])")
_DEGREES = re.compile(r"(?i)(?<![a-z])(lat|latitude|lon|long|lng|longitude)(?![a-z])")


class Header(NamedTuple):
    line: int
    """Its place in the preamble."""
    names: list[str]

    def mark(self, dialect: Dialect) -> str:
        """What makes a comment of it, if anything."""
        found = COMMENT_MARK.match(dialect.preamble[self.line])
        return found[0] if found else ""


def find_header(dialect: Dialect, width: int) -> Header | None:
    """The last line of the preamble that names the axes or, failing that, that has a word for each column."""
    unknown = None
    for index, line in reversed(list(enumerate(dialect.preamble))):
        mark = COMMENT_MARK.match(line)
        bare = re.sub(r"^[\w ]+:\s+", "", line[mark.end() :]) if mark else line
        readings = [_names_in(bare, delimiter) for delimiter in (dialect.delimiter, ",", "\t", "  ", " ")]
        if fitting := [names for names in readings if has_axes(names) or len(_degree_names(names)) >= 2]:
            return Header(index, min(fitting, key=lambda names: len(names) != width))
        names = readings[0]
        is_full = len(names) == width if dialect.delimiter == " " else sum(map(bool, names)) >= 3
        is_title = dialect.delimiter == " " and count_numbers(names) < len(names)
        if is_full and not mark and not is_title:
            unknown = unknown or Header(index, names)
    return unknown


def _names_in(line: str, delimiter: str) -> list[str]:
    if delimiter == "  ":
        cells = re.split(r"\s{2,}", line.strip())
    elif delimiter == " ":
        cells = [cell.replace("\0", " ") for cell in split(_UNIT.sub("\0", line), " ")]
    else:
        cells = split(line, delimiter)
    names = [decode(cell.encode("latin-1")).strip() for cell in cells]
    names = [name[1:] if name[:1] == "'" and name[1:].startswith(FORMULA) else name for name in names]
    while names and not names[-1]:
        names.pop()
    return names


def _degree_names(names: list[str]) -> list[str]:
    return [name for name in names if _DEGREES.search(name)]


def given_names(wanted: str, width: int) -> list[str]:
    """The names in the `columns` option. `_` leaves a column unnamed, as are those after the last name."""
    words = ["" if word == "_" else word for word in re.split(r"[\s,;]+", wanted.strip(" ,;"))]
    if len(words) > width:
        raise InputError(f"--columns names {len(words)} columns, but the file has {width}")
    if not has_axes(words):
        raise InputError(f"--columns must name x, y and z, but it is {wanted!r:.100}")
    return standard_names(words + [""] * (width - len(words)))


def header_names(spelled: list[str], columns: list[Array]) -> list[str] | None:
    """A header's name for each column, still in its own spelling, or None if it only numbers them."""
    if not has_axes(spelled):
        if len(_degree_names(spelled)) >= 2:
            raise InputError(
                f"the columns are {', '.join(spelled):.200}: degrees of longitude and latitude are no lengths, so "
                "project the points first"
            )
        if count_numbers(spelled) >= len(spelled) - 1 or len(columns) == 3:
            return None
        raise InputError(f"the header has no x, y and z among {', '.join(spelled):.200}: {OFFER}")
    missing = len(columns) - len(spelled)
    if missing == 0:
        return spelled
    if missing == 1 and (columns[0].dtype.kind == "S" or _counts_rows(columns[0])):
        return ["id", *spelled]  # R gives no name to its column of row names.
    axes = [name for name in standard_names(spelled) if name in AXES]
    if len(columns) == 3:
        return axes
    if set(standard_names(spelled)[:3]) == set(AXES) and not _may_be_ids(columns):
        return spelled + [""] * missing if missing > 0 else spelled[:3] + [""] * (len(columns) - 3)
    raise InputError(
        f"the header has {len(spelled)} names ({', '.join(spelled):.200}) for {len(columns)} columns: {OFFER}"
    )


def guess_names(columns: list[Array], is_fixed: bool = False) -> list[str]:
    """Names for columns without a header. A format that `is_fixed` starts with x, y, z and any intensity."""
    names = [f"column_{index + 1}" for index in range(len(columns))]
    numeric = [index for index, column in enumerate(columns) if column.dtype.kind != "S"]
    start = next((index for index in numeric if {index + 1, index + 2} <= set(numeric)), None)
    if start is None:
        raise InputError("a point list needs three columns of numbers side by side, for x, y and z")
    if not is_fixed and _starts_with_ids(columns[start:]):
        names[start] = "id"
        start += 1
    names[start : start + 3] = AXES
    rest = start + 3
    for offset, name in _name_values(columns[rest:], is_fixed).items():
        names[rest + offset] = name
    return names


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "S" and bool((values == np.rint(values)).all())


def _counts_rows(column: Array) -> bool:
    """Whether a column is a surveyor's point numbers: whole, all different, and mostly rising by one."""
    if len(column) < 2 or not _is_whole(column):
        return False
    steps = np.diff(column)
    return bool(np.median(steps) == 1 and (steps.min() > 0 or len(np.unique(column)) == len(column)))


def _may_be_ids(columns: list[Array]) -> bool:
    """Whether the first column is not like the next three: whole where they are not, or else always rising."""
    if len(columns) < 4 or not _is_whole(columns[0]) or any(column.dtype.kind == "S" for column in columns[1:4]):
        return False
    first, second, third = columns[:3]
    if first.dtype.kind == "i" and (not _is_whole(second) or second.dtype.kind == third.dtype.kind == "f"):
        return True
    if len(first) < _FEWEST_TO_TELL:
        return False
    return not _is_whole(second) or bool(np.diff(first).min() > 0)


def _starts_with_ids(columns: list[Array]) -> bool:
    if not _may_be_ids(columns):
        return False
    if _counts_rows(columns[0]) and not all(_is_whole(column) for column in columns[1:3]):
        return True
    others = _name_values(columns[3:], False)
    if len(others) == len(columns) - 3 and "intensity" not in others.values():
        return False  # Only with x first is every column explained.
    raise InputError(f"the first column of numbers holds whole ones, and may be x or the point's number: {OFFER}")


def _name_values(columns: list[Array], is_fixed: bool) -> dict[int, str]:
    """The normals, colours and intensity among the columns after z, by their place."""
    sample = [column[:: len(column) // _SAMPLE + 1] for column in columns]
    free = {index for index, column in enumerate(sample) if column.dtype.kind != "S"}

    def triples() -> dict[int, Array]:
        starts = [start for start in sorted(free) if {start + 1, start + 2} <= free]
        return {start: np.stack(sample[start : start + 3], axis=1) for start in starts}

    names: dict[int, str] = {}
    if normals := [start for start, rows in triples().items() if are_normals(rows)]:
        names |= dict(enumerate(NORMAL, normals[-1]))
        free -= set(names)
    colors = [start for start, rows in triples().items() if _are_colors(rows)]
    if len(colors) == 2 and colors[1] == colors[0] + 1:  # Intensity, red, green, blue; or the colour and a fourth.
        first, last = sample[colors[0]], sample[colors[0] + 3]
        if is_fixed or (first == first[0]).all():
            colors = colors[1:]
        elif (last == last[0]).all() and last[0] in (1, 255):
            names[colors[0] + 3] = "alpha"
            colors = colors[:1]
    if len(colors) == 1:
        names |= dict(enumerate(COLOR, colors[0]))
    if 0 in free and 0 not in names and (len(colors) < 2 or 0 not in colors):
        names[0] = "intensity"
    return names


def _are_colors(rows: Array) -> bool:
    return bool(rows.min() >= 0 and rows.max() <= (255 if _is_whole(rows) else 1))
