"""Reading XYZ, PTS, PWN and CSV: a point on each line, as scanners and spreadsheets write them."""

import csv
import io
import re
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .catalog import check_counts
from .crs import looks_like_degrees
from .layout import Layout
from .list_columns import OFFER, Header, find_header, given_names, guess_names, header_names
from .list_dialect import NUMBER, SAMPLE, WHOLE, Dialect, count_numbers, find_dialect, split
from .names import standard_names
from .shape import AXES, Shape
from .text import quote, read_text

_PADDED = re.compile(r"\s*0\d+\s*")
_COUNT = re.compile(r"\s*(\d{1,30})[\s,;]*")
_SUMMARY = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|mean|average):?\s*")


class _Table(NamedTuple):
    columns: list[Array]
    lines: list[int]
    """The line of each row, if any column is text."""
    promised: int = 0
    """The sum of the counts between blocks of points."""
    notes: tuple[str, ...] = ()


def _load(text: bytes, dialect: Dialect, kinds: list[str]) -> list[Array]:
    """Columns of these types, or a ValueError. Lines are read at C speed."""
    with warnings.catch_warnings(action="error"):  # NumPy 1 only warns as it cuts a fraction off an integer.
        rows = np.loadtxt(
            io.BytesIO(text),
            dtype=[("", kind) for kind in kinds],
            delimiter=None if dialect.delimiter == " " else dialect.delimiter,
            quotechar='"',
            comments=None,
            skiprows=len(dialect.preamble),
            encoding="latin-1",
            ndmin=1,
        )
    return [rows[name] for name in rows.dtype.names or ()]


def _read_table(text: bytes, dialect: Dialect, counted: bool) -> _Table:
    if all(NUMBER.fullmatch(cell) and not _PADDED.fullmatch(cell) for row in dialect.rows for cell in row):
        plain = text.replace(b",", b".") if dialect.decimal_comma and dialect.delimiter != "," else text
        are_whole = [all(map(WHOLE.fullmatch, column)) for column in zip(*dialect.rows, strict=False)]
        for whole in "i8", "f8":
            with suppress(ValueError, Warning):
                return _Table(_load(plain, dialect, [whole if each else "f8" for each in are_whole]), [])
    return _read_mixed_table(text, dialect, counted)


def _read_mixed_table(text: bytes, dialect: Dialect, counted: bool) -> _Table:
    """Row by row, for lists with text, comments or counts among their points."""
    first = len(dialect.preamble)
    lines = (line.decode("latin-1") for line in islice(io.BytesIO(text), first, None))
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)
    spaced = enumerate((split(line, " ") for line in lines), 1)
    rows, numbers, promised, commented = [], [], 0, 0
    for number, row in spaced if dialect.delimiter == " " else ((reader.line_num, row) for row in reader):
        if counted and len(row) == 1 and (count := _COUNT.fullmatch(row[0])):
            promised += int(count[1])  # A PTS file may hold several scans, each after its own count.
        elif not any(cell.strip() for cell in row):
            continue
        elif dialect.is_comment(row):
            commented += count_numbers(row) >= max(count_numbers(dialect.rows[0]) - 1, 2)
        else:
            rows.append(row)
            numbers.append(first + number)
    if not rows:
        raise InputError("the file has no points: a quotation mark may be unclosed")
    notes = (f"Skipped as comments, though they hold numbers: {commented:,} lines.",) if commented else ()
    return _Table(_as_columns(rows, numbers, dialect), numbers, promised, notes)


def _as_columns(rows: list[list[str]], numbers: list[int], dialect: Dialect) -> list[Array]:
    if _SUMMARY.fullmatch(rows[-1][0]):
        raise InputError(f"line {numbers[-1]} is a {rows[-1][0].strip()!r} row, not a point: remove it")
    width, model = max(map(len, dialect.rows)), dialect.rows[0]
    for row, number in zip(rows, numbers, strict=True):
        if len(row) == width:
            continue
        is_too_long = any(cell.strip() for cell in row[width:])
        lacks_numbers = len(model) == width and count_numbers(model[len(row) :]) > 0
        if is_too_long or lacks_numbers:
            cut = "the file is cut off: " if row is rows[-1] and lacks_numbers and NUMBER.match(row[0]) else ""
            raise InputError(f"{cut}line {number} has {len(row)} values, where the first points have {width}")
        row[:] = (row + [""] * width)[:width]
    comma = dialect.decimal_comma
    return [_as_column(cells, comma) for cells in zip(*rows, strict=True)]


def _as_column(cells: tuple[str, ...], decimal_comma: bool) -> Array:
    """Numbers if all cells are, and else the text. Codes such as 007 are text."""
    if not any(map(_PADDED.fullmatch, cells[:SAMPLE])):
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


def read(path: Path, wanted: str = "") -> Shape:
    """`wanted` names the columns in order. It also vouches for numbers that would be refused as ambiguous."""
    text, suffix = read_text(path), path.suffix.lower()
    check_counts(text.count(b"\n"))
    try:
        dialect = find_dialect(text)
        counts = {index: found for index, line in enumerate(dialect.preamble) if (found := _COUNT.fullmatch(line))}
        count_line = max(counts) if counts and suffix != ".csv" else None
        table = _read_table(text, dialect, count_line is not None)
        columns = _without_empty_ending(table.columns)
        header = find_header(dialect, len(columns))
    except csv.Error as error:
        raise InputError(f"the file is no table of points: {error}") from error
    if header:
        columns = table.columns[: max(len(columns), len(header.names))]
    notes = list(table.notes)
    if suffix == ".pts" and count_line is not None:
        notes += _check_count(table.promised + int(counts[count_line][1]), len(columns[0]))
    if dialect.may_have_thousands and not wanted:
        raise InputError(
            "every comma has three digits after it, so it may separate thousands: save the numbers without such "
            f"separators or, if these are decimal commas, {OFFER}"
        )
    names, spelled = _name_columns(table._replace(columns=columns), dialect, header, wanted, suffix in (".pts", ".pwn"))
    is_as_headed = header is not None and spelled == header.names
    if not wanted and not is_as_headed and (header or len(table.columns) > 3):
        notes.append(f"The columns were taken as {', '.join(names):.300}. --columns names them otherwise.")
    named = dict(zip(names, columns, strict=True))
    axes = [_coordinates(named.pop(axis), axis, table.lines, dialect.decimal_comma) for axis in AXES]
    vertices = np.stack(axes, axis=1, dtype=np.float64)
    if not wanted and looks_like_degrees(vertices):
        raise InputError(f"x and y look like degrees of longitude and latitude: project them or, if not, {OFFER}")
    rewritten = {count_line, header.line if header else None}
    layout = Layout(
        format=suffix[1:],
        order=names,
        spelling={name: own for name, own in zip(names, spelled, strict=False) if own},
        header=header.mark(dialect) if header else None,
        preamble=[line for index, line in enumerate(dialect.preamble) if index not in rewritten],
        counted=count_line is not None,
        delimiter=dialect.delimiter,
        decimal_comma=dialect.decimal_comma and dialect.delimiter != ",",
        newline="\r\n" if b"\r\n" in text[:10_000] else "\n",
    )
    others = {name: _compact(column) for name, column in named.items()}
    return Shape(vertices, columns=others, layout=layout, notes=tuple(notes))


def _without_empty_ending(columns: list[Array]) -> list[Array]:
    """A delimiter at the end of every line makes a column of nothing."""
    count = len(columns)
    while count > 1 and columns[count - 1].dtype.kind == "S" and not np.char.str_len(columns[count - 1]).any():
        count -= 1
    return columns[:count]


def _check_count(promised: int, found: int) -> list[str]:
    if promised > found:
        raise InputError(f"the file is cut off: it has {found:,} of the {promised:,} points it declares")
    return [f"The file declares {promised:,} points, but holds {found:,}. All were read."] if promised < found else []


def _name_columns(
    table: _Table, dialect: Dialect, header: Header | None, wanted: str, is_fixed: bool
) -> tuple[list[str], list[str]]:
    """Our name for each column, and the header's where those serve to write it again."""
    if wanted:
        names = given_names(wanted, len(table.columns))
        agrees = header is not None and standard_names(header.names) == names
        return names, header.names if header and agrees else []
    if header and (spelled := header_names(header.names, table.columns)):
        return standard_names(spelled), spelled
    columns = list(table.columns)
    for index, column in enumerate(columns[:3]):  # One bad cell must not make text of a column of coordinates.
        cells = [row[index] for row in dialect.rows if index < len(row)]
        if 2 * sum(bool(NUMBER.fullmatch(cell) and not _PADDED.fullmatch(cell)) for cell in cells) > len(cells):
            columns[index] = _coordinates(column, f"column {index + 1}", table.lines, dialect.decimal_comma)
    if header and header.names[0] == "" and len(columns) > 3:  # pandas gives no name to its index.
        return standard_names(["id", *guess_names(columns[1:], is_fixed)]), []
    return guess_names(columns, is_fixed), []


def _compact(column: Array) -> Array:
    """Whole numbers as bytes or 32-bit integers where they fit."""
    for kind in (np.uint8, np.int32) if column.dtype.kind == "i" else ():
        if np.iinfo(kind).min <= column.min() and column.max() <= np.iinfo(kind).max:
            return column.astype(kind)
    return np.ascontiguousarray(column)
