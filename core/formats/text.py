"""Text files, and numbers as lines of text that read back exactly.

orjson prints a column, several times faster than `numpy.savetxt`. That becomes "cells", an array of byte strings.
Rows are the cells side by side, less their padding.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array
from ..errors import InputError
from ..kernels import in_parallel
from .names import decode
from .shape import runs, starts_of

BLOCK = 1 << 15
"""Rows that are printed together: few enough to stay in the cache."""
_MOST_FIXED_DECIMALS = 9
"""A column with more was computed, not printed with a fixed number of them."""
_COMMA, _POINT, _ZERO = b",.0"

Field = tuple[Array, Array | None]
"""Values, and how many of them belong to each row (None for one each)."""


def read_text(path: Path) -> bytes:
    """The bytes of a text file, without a byte-order mark and with line feeds at the ends of its lines."""
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").rstrip(b"\x1a")
    if text.endswith((b"\n\0", b"\n\0\n", b"\n\0\r\n")):  # ZBrush ends so. More zeros would be a write that failed.
        text = text[: text.rindex(b"\0")]
    if b"\0" in text:
        raise InputError(f"the file holds binary data, not the text of a {path.suffix} file")
    return text if b"\n" in text[:-2] else text.replace(b"\r", b"\n")


def quote(line: bytes) -> str:
    """The start of a line, fit for a message."""
    return repr(decode(line.strip()[:60]))


def cells(column: Array) -> Array:
    """A column as byte strings that read back as the same values. They may hold zero bytes as padding."""
    if column.dtype.kind == "S" or not len(column):
        return column.astype("S")
    if column.dtype.kind != "f":
        return _cut(*_printed(column.astype(np.uint64 if column.dtype.kind == "u" else np.int64)))
    is_finite = np.isfinite(column)
    values = np.where(is_finite, column, 0).astype(np.float32 if column.itemsize <= 4 else np.float64) + 0  # No -0.
    result = _float_cells(values)
    return result if is_finite.all() else np.where(is_finite, result, np.where(is_finite, 0, column).astype("S4"))


def _printed(values: Array) -> tuple[Array, Array, Array]:
    """The bytes of these numbers in their fewest digits, where each starts, and its length."""
    text = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    stops = np.append(np.flatnonzero(text == _COMMA), len(text) - 1)
    starts = np.append(1, stops[:-1] + 1)
    return text, starts, stops - starts


def _cut(text: Array, starts: Array, lengths: Array, zeros: Array | int = 0) -> Array:
    """These spans of the text as cells, each followed by so many zeros."""
    padded = np.add(lengths, zeros, dtype=np.int64)
    width = int(padded.max())
    rows = sliding_window_view(np.append(text, np.zeros(width, np.uint8)), width)[starts]
    masks = np.tri(width + 1, width, -1, np.uint8)  # Row n has n ones.
    kept = masks.take(lengths, axis=0)
    rows *= kept
    if np.any(zeros):
        rows += (masks.take(padded, axis=0) - kept) * np.uint8(_ZERO)
    return rows.view(f"S{width}").ravel()


def _float_cells(values: Array) -> Array:
    """A column that was printed with a fixed number of decimals gets its trailing zeros back. Others lose any ".0"."""
    text, starts, lengths = _printed(values)
    stops = starts + lengths
    is_plain = np.ones(len(values), bool)
    is_plain[np.searchsorted(stops, np.flatnonzero(text == ord("e")))] = False
    points = np.flatnonzero(text == _POINT)
    points = points if is_plain.all() else points[is_plain[np.searchsorted(stops, points)]]
    decimals = np.zeros(len(values), np.int64)
    decimals[is_plain] = stops[is_plain] - points - 1
    is_whole = is_plain & (values == np.rint(values))
    most = decimals.max(initial=0, where=~is_whole)
    is_fixed = 0 < most <= _MOST_FIXED_DECIMALS and 4 * np.count_nonzero(decimals[~is_whole] == most) >= len(values)
    if is_fixed and values.dtype == np.float64:
        return _cut(text, starts, lengths, np.where(is_plain, most - decimals, 0))
    return _cut(text, starts, lengths - 2 * is_whole)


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
