"""Numbers as lines of text, written exactly and several times faster than `numpy.savetxt` writes them.

A column first becomes "cells", an array of byte strings. Rows are the cells side by side, less their padding.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..kernels import in_parallel, kernel, over_range
from .names import decode
from .shape import runs, starts_of

POWERS = 10.0 ** np.arange(23)
"""The powers of ten that float64 holds exactly."""
_EXACT = 2.0**52
_MINUS, _POINT, _ZERO = b"-.0"
BLOCK = 1 << 15
"""Rows that are printed together: few enough to stay in the cache, and for `over_range` to stay on one thread."""

Field = tuple[Array, Array | None]
"""Values, and how many of them belong to each row (None for one each)."""


def read_text(path: Path) -> bytes:
    """The bytes of a text file, without a byte-order mark and with line feeds at the ends of its lines."""
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").rstrip(b"\x1a")
    if b"\0" in text:
        raise InputError(f"the file holds binary data, not the text of a {path.suffix} file")
    return text if b"\n" in text[:-2] else text.replace(b"\r", b"\n")


def quote(line: bytes) -> str:
    """The start of a line, fit for a message."""
    return repr(decode(line.strip()[:60]))


@kernel
def _count_decimals(start: int, stop: int, values: Array, single: bool, decimals: Array) -> None:
    """The fewest decimals that give each value back, in single or double precision; -1 if there are none."""
    for i in range(start, stop):
        decimals[i] = -1
        for count in range(17):
            digits = np.rint(values[i] * POWERS[count])
            if not abs(digits) < _EXACT:
                break
            back = digits / POWERS[count]
            if back == values[i] or (single and np.float32(back) == np.float32(values[i])):
                decimals[i] = count
                break


@kernel
def _print_fixed(start: int, stop: int, values: Array, decimals: Array, text: Array) -> None:
    for i in range(start, stop):
        count = decimals[i]
        if count < 0:
            continue
        digits, at, written = np.int64(np.rint(abs(values[i]) * POWERS[count])), text.shape[1] - 1, 0
        while digits > 0 or written <= count:
            if written == count and count > 0:
                text[i, at] = _POINT
                at -= 1
            text[i, at] = _ZERO + digits % 10
            digits, at, written = digits // 10, at - 1, written + 1
        if values[i] < 0:
            text[i, at] = _MINUS


def cells(column: Array) -> Array:
    """A column as byte strings that read back as the same values. They may hold zero bytes as padding."""
    if column.dtype.kind == "S" or (column.dtype.kind in "iu" and np.abs(column).max(initial=0) >= _EXACT):
        return column.astype("S")
    values, decimals = np.array(column, np.float64), np.empty(len(column), np.int8)
    over_range(_count_decimals, len(values), values, column.dtype == np.float32, decimals)
    odd = decimals < 0
    most, largest = int(decimals.max(initial=0)), np.abs(values).max(initial=1, where=~odd)
    # A column that was printed with a fixed number of decimals gets its trailing zeros back.
    fixed = column.dtype != np.float32 and 4 * np.count_nonzero(decimals == most) >= len(values)
    if fixed and most <= 9 and largest * POWERS[most] < _EXACT / 8:
        decimals[~odd] = most
    width = max(len(str(int(largest) + 1)) + most + 2, 24 if odd.any() else 0)
    text = np.zeros((len(values), width), np.uint8)
    over_range(_print_fixed, len(values), values, decimals, text)
    result = text.view(f"S{width}").ravel()
    result[odd] = column[odd].astype("S")
    return result


def coordinate_columns(vertices: Array) -> list[Array]:
    """x, y and z, as float32 if they came from that and lie near the origin, since it prints in fewer digits."""
    single = vertices.astype(np.float32)
    shorter = np.array_equal(single, vertices) and not np.array_equal(np.round(vertices, 9), vertices)
    is_near = shorter and np.abs(single).max() < 1e3  # Further out, the fewest digits miss by a tenth of a millimetre.
    return list((single if is_near else vertices).T)


def glue(*pieces: Array | bytes) -> Array:
    """Cells and constant text, joined row by row into new cells."""
    arrays = [np.asarray(piece) for piece in pieces if isinstance(piece, np.ndarray) or piece]
    rows = np.empty(max(len(array) for array in arrays if array.ndim), [("", array.dtype) for array in arrays])
    for name, array in zip(rows.dtype.names or (), arrays, strict=True):
        rows[name] = array
    return rows.view(f"S{rows.itemsize}")


def separated(columns: Sequence[Array], delimiter: bytes = b" ") -> list[Array | bytes]:
    """The pieces for `glue` that put a delimiter between the cells of these columns."""
    return [piece for column in columns for piece in (delimiter, cells(column))][1:]


def unpadded(text: Array) -> bytes:
    return text.tobytes().translate(None, b"\0")


def table(columns: Sequence[Array], delimiter: bytes = b" ", lead: bytes = b"", end: bytes = b"\n") -> bytes:
    """A line for each row of these columns."""

    def block(start: int) -> bytes:
        return unpadded(glue(lead, *separated([column[start : start + BLOCK] for column in columns], delimiter), end))

    starts = range(0, len(columns[0]), BLOCK)
    return b"".join(in_parallel(block, starts) if len(starts) > 1 else map(block, starts))


def ragged_table(fields: Sequence[Field]) -> bytes:
    """A line for each row, where rows may differ in length. No row is empty."""
    if all(sizes is None for _, sizes in fields):
        return table([values for values, _ in fields])
    texts = [cells(values) for values, _ in fields]
    counts = [np.ones(len(values), np.int64) if sizes is None else sizes for values, sizes in fields]
    lengths = np.sum(counts, axis=0)
    words = np.zeros(lengths.sum(), [("text", f"S{max(text.itemsize for text in texts)}"), ("gap", "S1")])
    words["gap"] = b" "
    at = starts_of(lengths)
    for text, count in zip(texts, counts, strict=True):
        words["text"][runs(at, count)] = text
        at += count
    words["gap"][at - 1] = b"\n"
    return unpadded(words)
