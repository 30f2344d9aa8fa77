"""Reading XYZ, PTS, PWN and CSV: a point on each line, as scanners and spreadsheets write them."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import MAX_COLUMNS, check_counts
from .names import guess_names, standard_names
from .shape import AXES, Shape
from .text import decode, quote, read_text

NUMBER = re.compile(r"(?i)\s*[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)\s*")
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_PADDED = re.compile(r"\s*0\d+\s*")
FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SAMPLE = 200


@dataclass(frozen=True)
class _Dialect:
    """How a list is written. Text is held as Latin-1, which keeps its bytes whatever the encoding is."""

    delimiter: str
    first: int
    """The line of the first point."""
    rows: list[list[str]]
    """The first points."""
    preamble: list[str]

    @property
    def decimal_comma(self) -> bool:
        numbers = "".join(cell for row in self.rows for cell in row if NUMBER.fullmatch(cell))
        return "," in numbers and "." not in numbers


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " " and '"' not in line:
        return line.split()
    return next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])


def _count_numbers(line: str, delimiter: str) -> int:
    return 0 if _is_comment(line) else sum(bool(NUMBER.fullmatch(cell)) for cell in _split(line, delimiter))


def _is_comment(line: str) -> bool:
    """A spreadsheet's errors start like comments, but their rows are points."""
    return line.lstrip().startswith(("#", "//", "%")) and not re.match(r"\s*#(N/A|[A-Z/0]+[!?])", line)


def _find_dialect(text: bytes) -> _Dialect:
    lines = [line.decode("latin-1") for line in islice(io.BytesIO(text), _SAMPLE)]
    if max(map(len, lines), default=0) > 100 * MAX_COLUMNS:
        raise InputError(f"the file has lines of more than {100 * MAX_COLUMNS:,} characters, so it is no point list")
    counts = {delimiter: [_count_numbers(line, delimiter) for line in lines] for delimiter in ";\t|, "}
    delimiter = max(counts, key=lambda delimiter: sum(count >= 3 for count in counts[delimiter]))
    points = [index for index, count in enumerate(counts[delimiter]) if count >= 3]
    if not points:
        raise InputError("the file has no line with three numbers on it, so it is no point list")
    if lines[points[0]].split()[0] in ("v", "vn", "facet"):
        raise InputError("the file holds an OBJ or STL mesh, not a point list")
    rows = [_split(lines[index], delimiter) for index in points]
    preamble = [line.strip("\r\n") for line in lines[: points[0]]]
    # A line of numbers that ends early, or holds a typing error, is a bad point and not a title.
    while preamble and 2 <= _count_numbers(preamble[-1], delimiter) >= len(_split(preamble[-1], delimiter)) - 1:
        preamble.pop()
    return _Dialect(delimiter, len(preamble), rows, preamble)


def _header(dialect: _Dialect, width: int) -> tuple[int, list[str]] | None:
    """The line of the preamble that names the columns, and its names."""
    unknown = None
    for index, line in reversed(list(enumerate(dialect.preamble))):
        bare = re.sub(r"^\s*(#|//|%)+\s*", "", line)
        for delimiter in dialect.delimiter, ",", " ":
            names = [decode(name.encode("latin-1")).strip() for name in _split(bare, delimiter)]
            names = [name[1:] if name[:1] == "'" and name[1:].startswith(FORMULA) else name for name in names]
            names += [""] * (width - len(names))
            if set(AXES) <= set(standard_names(names[:width])):
                return index, names[:width]
            if delimiter == dialect.delimiter != " " and bare == line and sum(map(bool, names[:width])) >= 3:
                unknown = unknown or (index, names[:width])
    return unknown


def _load(text: bytes, dialect: _Dialect, kinds: list[str]) -> list[Array]:
    """Columns of these types, or a ValueError. Lines are read at C speed."""
    rows = np.loadtxt(
        io.BytesIO(text),
        dtype=[("", kind) for kind in kinds],
        delimiter=None if dialect.delimiter == " " else dialect.delimiter,
        quotechar='"',
        comments=None,
        skiprows=dialect.first,
        encoding="latin-1",
        ndmin=1,
    )
    return [rows[name] for name in rows.dtype.names or ()]


def _read_columns(text: bytes, dialect: _Dialect, counted: bool) -> tuple[list[Array], list[int], int]:
    """The columns, the line of each row where that is known, and the sum of the counts between blocks."""
    sample = list(zip(*dialect.rows, strict=False))
    if all(NUMBER.fullmatch(cell) and not _PADDED.fullmatch(cell) for row in dialect.rows for cell in row):
        plain = text.replace(b",", b".") if dialect.decimal_comma and dialect.delimiter != "," else text
        for whole in "i8", "f8":
            try:
                kinds = [whole if all(map(_WHOLE.fullmatch, column)) else "f8" for column in sample]
                return _load(plain, dialect, kinds), [], 0
            except ValueError:
                continue
    rows, numbers, promised = [], [], 0
    lines = (line.decode("latin-1") for line in islice(io.BytesIO(text), dialect.first, None))
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)
    spaced = enumerate((_split(line.replace("\t", " ").strip(), " ") for line in lines), 1)
    for number, row in spaced if dialect.delimiter == " " else ((reader.line_num, row) for row in reader):
        if counted and len(row) == 1 and row[0].strip().isdecimal():
            promised += int(row[0])  # A PTS file may hold several scans, each after its own count.
        elif any(cell.strip() for cell in row) and not _is_comment(row[0]):
            rows.append(row)
            numbers.append(dialect.first + number)
    return _as_columns(rows, numbers, dialect), numbers, promised


def _as_columns(rows: list[list[str]], numbers: list[int], dialect: _Dialect) -> list[Array]:
    if re.fullmatch(r"(?i)\s*(totals?|sum|mean|average):?\s*", rows[-1][0]):
        raise InputError(f"line {numbers[-1]} is a {rows[-1][0].strip()!r} row, not a point: remove it")
    width = max(map(len, dialect.rows))
    for row, number in zip(rows, numbers, strict=True):
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]) or any(
                len(first) == width and NUMBER.fullmatch(cell)
                for first in dialect.rows[:1]
                for cell in first[len(row) :]
            ):
                cut = "the file is cut off: " if row is rows[-1] and len(row) < width and NUMBER.match(row[0]) else ""
                raise InputError(f"{cut}line {number} has {len(row)} values, where the first points have {width}")
            row[:] = (row + [""] * width)[:width]
    comma = dialect.decimal_comma
    return [_as_column(cells, comma) for cells in zip(*rows, strict=True)]


def _as_column(cells: tuple[str, ...], decimal_comma: bool) -> Array:
    """Numbers if all cells are, and else the text. Codes such as 007 are text."""
    if not any(map(_PADDED.fullmatch, cells[:_SAMPLE])):
        numbers = [cell.replace(",", ".") for cell in cells] if decimal_comma else cells
        for kind, convert in ("i8", int), ("f8", float):
            try:
                if "_" not in "".join(cells):
                    return np.fromiter(map(convert, numbers), kind, len(cells))
            except (ValueError, OverflowError):
                continue
    if len(cells) * max(map(len, cells)) > 2**31:
        raise InputError("a column of text is too large: a quotation mark may be unclosed")
    return np.array([cell.encode("latin-1") for cell in cells], "S")


def _coordinates(column: Array, axis: str, lines: list[int], decimal_comma: bool) -> Array:
    if column.dtype.kind != "S":
        return column
    for cell, line in zip(column.tolist(), lines, strict=True):
        if not NUMBER.fullmatch(cell.decode("latin-1")) or (b"," in cell and not decimal_comma):
            raise InputError(f"line {line} has {quote(cell)} for {axis}, which is not a plain number")
    return np.char.replace(column, b",", b".").astype(np.float64)


def read(path: Path) -> Shape:
    text, suffix = read_text(path), path.suffix.lower()
    check_counts(text.count(b"\n"))
    try:
        dialect = _find_dialect(text)
        counts = [index for index, line in enumerate(dialect.preamble) if re.fullmatch(r"\s*\d{1,30}[\s,;]*", line)]
        counted = bool(counts) and suffix != ".csv"
        columns, lines, promised = _read_columns(text, dialect, counted)
        header = _header(dialect, len(columns))
    except csv.Error as error:
        raise InputError(f"the file is no table of points: {error}") from error
    while columns[-1].dtype.kind == "S" and not np.char.str_len(columns[-1]).any() and not (header and header[1][-1]):
        columns.pop()  # A delimiter at the end of every line.
        header = header and (header[0], header[1][:-1])
    if counted:
        promised += int(dialect.preamble[counts[-1]].strip(" \t,;"))
        if suffix == ".pts" and promised > len(columns[0]):
            raise InputError(f"the file is cut off: it has {len(columns[0]):,} of the {promised:,} points it declares")
    names = standard_names(header[1]) if header else _guess(columns, lines, dialect)
    if header and not set(AXES) <= set(names):
        if len(columns) != 3 or re.search(r"(?i)\b(lat|lon)", " ".join(names)):
            raise InputError(f"the columns are {', '.join(names):.200}: name the three that hold lengths x, y and z")
        names = list(AXES)
    named = dict(zip(names, columns, strict=True))
    axes = [_coordinates(named.pop(axis), axis, lines, dialect.decimal_comma) for axis in AXES]
    skipped = {*(counts[-1:] if counted else ()), *(header or ())[:1]}
    layout = {
        "format": suffix[1:],
        "order": names,
        "spelling": dict(zip(names, header[1], strict=True)) if header else {},
        "header": re.match(r"\s*((#|//|%)+\s*)?", dialect.preamble[header[0]])[0] if header else None,  # type: ignore[index]
        "preamble": [line for index, line in enumerate(dialect.preamble) if index not in skipped],
        "counted": counted,
        "delimiter": dialect.delimiter,
        "decimal_comma": dialect.decimal_comma and dialect.delimiter != ",",
        "newline": "\r\n" if b"\r\n" in text[:10_000] else "\n",
    }
    others = {name: _compact(column) for name, column in named.items()}
    return Shape(np.stack(axes, axis=1, dtype=np.float64), columns=others, layout=layout)


def _guess(columns: list[Array], lines: list[int], dialect: _Dialect) -> list[str]:
    """`guess_names`, except that one bad cell does not make text of a column of coordinates."""
    for index, column in enumerate(columns[:3]):
        cells = [row[index] for row in dialect.rows if index < len(row)]
        if 2 * sum(bool(NUMBER.fullmatch(cell) and not _PADDED.fullmatch(cell)) for cell in cells) > len(cells):
            columns[index] = _coordinates(column, f"column {index + 1}", lines, dialect.decimal_comma)
    return guess_names(columns)


def _compact(column: Array) -> Array:
    """Whole numbers as bytes or 32-bit integers where they fit."""
    for kind in (np.uint8, np.int32) if column.dtype.kind == "i" else ():
        if np.iinfo(kind).min <= column.min() and column.max() <= np.iinfo(kind).max:
            return column.astype(kind)
    return np.ascontiguousarray(column)
