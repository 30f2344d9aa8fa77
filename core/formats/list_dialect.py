"""How a list of points is written: its delimiter, its decimal mark, and where its points begin."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from ..errors import InputError
from .catalog import MAX_COLUMNS
from .names import has_axes
from .text import quote

NUMBER = re.compile(r"(?ai)\s*[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)\s*")
WHOLE = re.compile(r"(?a)\s*[-+]?\d+\s*")
COMMENT_MARK = re.compile(r"\s*(#|//|%)+\s*")
FORMULA = ("=", "+", "-", "@", "\t", "\r")
"""What makes a spreadsheet run a cell that starts with it."""
SAMPLE = 200
"""The lines from which the dialect is told."""
_DELIMITERS = ";\t|, "
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}(([,.' ]|\xc2?\xa0|\xe2\x80\xaf)\d{3})(\2\d{3})*([.,]\d+)?\s*")
"""Digits in threes, between commas, points, apostrophes or any of the spaces that spreadsheets use."""
_SPREADSHEET_ERROR = re.compile(r"\s*#(N/A|[A-Z/0]+[!?])")
_HASHED_NAME = re.compile(r"#[^\s#]")


@dataclass(frozen=True)
class Dialect:
    """Text is held as Latin-1, which keeps its bytes whatever the encoding is."""

    delimiter: str
    rows: list[list[str]]
    """The first points."""
    preamble: list[str]
    """The lines above them."""
    has_names: bool
    """Whether each row starts with a name, which may itself start with #."""

    @property
    def decimal_comma(self) -> bool:
        numbers = "".join(cell for row in self.rows for cell in row if NUMBER.fullmatch(cell))
        return "," in numbers and "." not in numbers

    @property
    def may_have_thousands(self) -> bool:
        """Whether every comma could as well separate thousands. Semicolons mean a decimal comma by custom."""
        with_comma = [cell for row in self.rows for cell in row if "," in cell and NUMBER.fullmatch(cell)]
        return self.delimiter != ";" and self.decimal_comma and all(map(_GROUPED.fullmatch, with_comma))

    def is_comment(self, row: list[str]) -> bool:
        is_named_point = self.has_names and len(row) == len(self.rows[0]) and _has_hashed_name(row)
        return _starts_comment(row[0]) and not is_named_point


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        if '"' not in line:
            return line.split()
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])


def count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _starts_comment(text: str) -> bool:
    """A spreadsheet's errors start like comments, but their rows are points."""
    return bool(COMMENT_MARK.match(text)) and not _SPREADSHEET_ERROR.match(text)


def _has_hashed_name(row: list[str]) -> bool:
    return bool(row and _HASHED_NAME.match(row[0])) and count_numbers(row[1:]) >= 3


def _refuse_grouped_digits(lines: list[str]) -> None:
    """1,234.5 and 1.234.567 are no numbers to us, and must not be split at their commas or taken for titles."""
    has_header = False
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS if not _starts_comment(line) else "":
            cells = split(line, delimiter)
            has_header = has_header or (not count_numbers(cells) and has_axes(cells))
            grouped = [cell for cell in cells if _GROUPED.fullmatch(cell) and not NUMBER.fullmatch(cell)]
            may_be_text = has_header and count_numbers(cells) >= 3
            if grouped and len(grouped) + count_numbers(cells) >= 3 and not may_be_text:
                value = quote(grouped[0].encode("latin-1"))
                raise InputError(f"line {number} has {value}: save the numbers without thousands separators")


def find_dialect(text: bytes) -> Dialect:
    lines = [line.decode("latin-1").strip("\r\n") for line in islice(io.BytesIO(text), SAMPLE)]
    if max(map(len, lines), default=0) > 100 * MAX_COLUMNS:
        raise InputError(f"the file has lines of more than {100 * MAX_COLUMNS:,} characters, so it is no point list")
    _refuse_grouped_digits(lines)
    tables = {delimiter: [split(line, delimiter) for line in lines] for delimiter in _DELIMITERS}
    found = {delimiter: _point_rows(table) for delimiter, table in tables.items()}
    delimiter = max(found, key=lambda delimiter: len(found[delimiter][0]))
    table, (points, has_names) = tables[delimiter], found[delimiter]
    if not points:
        raise InputError("the file has no line with three numbers on it, so it is no point list")
    if lines[points[0]].split()[0] in ("v", "vn", "facet"):
        raise InputError("the file holds an OBJ or STL mesh, not a point list")
    if _numbers_the_columns([table[index] for index in points]):
        return Dialect(delimiter, [table[index] for index in points[1:]], lines[: points[0] + 1], has_names)
    first = _first_point(table[: points[0]], len(table[points[0]]))
    return Dialect(delimiter, [table[index] for index in points], lines[:first], has_names)


def _point_rows(table: list[list[str]]) -> tuple[list[int], bool]:
    """The rows that have three numbers, and whether they start with names."""
    plain = [index for index, row in enumerate(table) if count_numbers(row) >= 3 and not _starts_comment(row[0])]
    hashed = [index for index, row in enumerate(table) if _has_hashed_name(row)]
    if not plain:
        return hashed, True
    headers = [row for row in table[: plain[0]] if has_axes(row) and not _starts_comment(row[0])]
    if headers:
        has_names = has_axes(headers[-1][1:])
    else:
        has_names = 2 * count_numbers([table[index][0] for index in plain]) < len(plain)
    named = [index for index in hashed if has_names and len(table[index]) == len(table[plain[0]])]
    return sorted(plain + named), has_names


def _numbers_the_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas puts above columns without names."""
    cells = [cell.strip() for cell in rows[0]]
    cells = cells if cells[0] else cells[1:]
    has_fractions = any(NUMBER.fullmatch(cell) and not WHOLE.fullmatch(cell) for row in rows[1:] for cell in row)
    return cells == [str(index) for index in range(len(cells))] and (
        has_fractions or (len(rows) > 1 and not rows[0][0])
    )


def _first_point(above: list[list[str]], width: int) -> int:
    """Of the rows above the first good point, the first that is a bad point and not a title."""
    first, is_below_header = len(above), any(map(has_axes, above))
    for row in reversed(above):
        if not row or _starts_comment(row[0]) or has_axes(row):
            break
        numbers = count_numbers(row)
        ends_early_or_is_mistyped = numbers >= 2 and numbers >= len(row) - 1
        fills_the_table = is_below_header and numbers >= 1 and len(row) == width and all(row[1:3])
        if not (ends_early_or_is_mistyped or fills_the_table):
            break
        first -= 1
    return first
