"""Kernels that take an OBJ's text apart and put it together again. Every line of `text` ends with a line feed."""

import numpy as np

from ..arrays import Array
from ..kernels import inline, kernel

BLANK, VERTEX, UV, NORMAL, FACE, OTHER = range(6)
_LINE_FEED, _SPACE, _HASH, _PLUS, _COMMA, _MINUS, _POINT, _SLASH, _ZERO, _NINE = b"\n #+,-./09"
_BACKSLASH, _E, _F, _N, _T, _V = b"\\efntv"
_LOWER = 32
_POWERS = 10.0 ** np.arange(23)
"""The powers of ten that float64 holds exactly."""


@inline
def _skip_spaces(text: Array, at: int) -> int:
    while text[at] <= _SPACE and text[at] != _LINE_FEED:
        at += 1
    return at


@inline
def _in_word(byte: int) -> bool:
    return byte > _SPACE and byte != _HASH


@inline
def _integer(text: Array, at: int) -> tuple[int, int]:
    """The signed whole number here, or 0, and where it ends. Huge ones stop growing."""
    sign, value = 1, 0
    if text[at] == _MINUS or text[at] == _PLUS:
        sign, at = -1 if text[at] == _MINUS else 1, at + 1
    while _ZERO <= text[at] <= _NINE:
        value, at = min(value * 10 + (text[at] - _ZERO), 2**31 - 1), at + 1
    return sign * value, at


@inline
def _number(text: Array, at: int) -> tuple[float, int]:
    """The number here, or NaN, and where it ends. It is exact up to 15 digits. A comma serves as a decimal point."""
    sign, digits, exponent, seen, fraction = 1.0, 0, 0, False, 0
    if text[at] == _MINUS or text[at] == _PLUS:
        sign, at = -1.0 if text[at] == _MINUS else 1.0, at + 1
    while True:
        if _ZERO <= text[at] <= _NINE:
            seen = True
            if digits < 10**17:
                digits, exponent = digits * 10 + (text[at] - _ZERO), exponent - fraction
            else:
                exponent += 1 - fraction
        elif fraction == 0 and (text[at] == _POINT or text[at] == _COMMA):
            fraction = 1
        else:
            break
        at += 1
    if text[at] | _LOWER == _E:
        more, at = _integer(text, at + 1)
        exponent, seen = exponent + more, seen and _ZERO <= text[at - 1] <= _NINE
    if not seen or _in_word(text[at]):
        return np.nan, at
    scale = _POWERS[abs(exponent)] if abs(exponent) < len(_POWERS) else 10.0 ** float(abs(exponent))
    return sign * (digits / scale if exponent < 0 else digits * scale), at


@inline
def _skip_word(text: Array, at: int) -> int:
    while _in_word(text[at]):
        at += 1
    return at


@inline
def _after_keyword(text: Array, at: int) -> int:
    return _skip_spaces(text, _skip_word(text, _skip_spaces(text, at)))


@kernel
def count_lines(start: int, stop: int, text: Array) -> tuple[int, int, int, int]:
    """A piece's start and stop, its number of lines, and its number of zero bytes and backslashes."""
    lines, odd = 0, 0
    for byte in text[start:stop]:
        lines += byte == _LINE_FEED
        odd += (byte == 0) | (byte == _BACKSLASH)
    return start, stop, lines, odd


@kernel
def classify_lines(at: int, start: int, stop: int, text: Array, starts: Array, kinds: Array, words: Array) -> None:
    """For each line from the one at `at`: where the next starts, its kind, and how many words follow its keyword."""
    for i in range(start, stop):
        at = _skip_spaces(text, at)
        end = _skip_word(text, at)
        kind, first = OTHER if end > at else BLANK, text[at] | _LOWER
        if end == at + 1:
            kind = VERTEX if first == _V else FACE if first == _F else OTHER
        elif end == at + 2 and first == _V:
            kind = UV if text[at + 1] | _LOWER == _T else NORMAL if text[at + 1] | _LOWER == _N else OTHER
        at, count, was_space = end, 0, True
        while text[at] != _LINE_FEED and text[at] != _HASH:
            is_space = text[at] <= _SPACE
            count, was_space, at = count + (was_space & (not is_space)), is_space, at + 1
        while text[at] != _LINE_FEED:
            at += 1
        at += 1
        starts[i + 1], kinds[i], words[i] = at, kind, count


@kernel
def read_numbers(start: int, stop: int, text: Array, starts: Array, lines: Array, rows: Array, spans: Array) -> None:
    """Fill each row from its line, with NaN for what is missing or no number, and note where it begins and ends."""
    for i in range(start, stop):
        at = _after_keyword(text, starts[lines[i]])
        spans[0, i] = at
        for column in range(rows.shape[1]):
            rows[i, column], at = _number(text, _skip_spaces(text, at))
        spans[1, i] = at


@kernel
def read_corners(
    start: int, stop: int, text: Array, starts: Array, lines: Array, firsts: Array, indices: Array
) -> bool:
    """Fill (3, corners) zeros with each corner's vertex, UV and normal, and say if any has more than a vertex.

    A malformed corner gets vertex 0.
    """
    slashes = False
    for face in range(start, stop):
        at = _after_keyword(text, starts[lines[face]])
        for corner in range(firsts[face], firsts[face + 1]):
            indices[0, corner], at = _integer(text, _skip_spaces(text, at))
            for slot in range(1, 3):
                if text[at] == _SLASH:
                    indices[slot, corner], at = _integer(text, at + 1)
                    slashes = True
            if _in_word(text[at]):
                indices[0, corner] = 0
    return slashes


@kernel
def splice(text: Array, begins: Array, ends: Array, new: Array, new_begins: Array, result: Array) -> int:
    """Copy `text`, with each of the sorted spans replaced by the zero-delimited text that begins at `new_begins`."""
    read, written = 0, 0
    for span in range(len(begins) + 1):
        for at in range(read, begins[span] if span < len(begins) else len(text)):
            result[written] = text[at]
            written += 1
        if span < len(begins):
            read, at = ends[span], new_begins[span]
            while new[at] != 0:
                result[written] = new[at]
                at, written = at + 1, written + 1
    return written
