"""Text FBX, for which Blender has no parser in Python. Writing replaces changed values and keeps all other text."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ....core.arrays import Array
from ..stored import damaged
from .nodes import FIRST_WITH_ARRAYS, FbxNode, Value

_UP_TO_A_SIGN = re.compile(rb'[^"{};:]*+(?:"[^"]*+"[^"{};:]*+)*+([{}:]|;[^\n]*+)')
_NAME = re.compile(rb"[\w|-]*")
_LONGEST_NAME = 256
_VALUE = re.compile(rb'"([^"]*)"|([^\s,]+)')
_NUMBERS_A_LINE = 96
_Splice = tuple[int, int, bytes]


class _TextNode(FbxNode):
    """Its values are parsed when they are asked for."""

    def __init__(self, name: str, source: bytes, start: int) -> None:
        super().__init__(name)
        self.is_new = False
        self._source = source
        self.start = self.stop = start
        """Where its values lie in the source."""
        self.closing: int | None = None
        """Where its closing brace lies."""

    @property
    def values(self) -> list[Value]:
        if not self._values and not self.is_changed:
            words = _VALUE.findall(self._source, self.start, self.stop)
            self._values = [_parse_word(word) if word else quoted for quoted, word in words]
        return self._values

    def numbers(self, kind: DTypeLike = np.float64) -> Array:
        if self.is_changed:
            return super().numbers(kind)
        if self.children:
            return self.children[0].numbers(kind)
        text = self._source[self.start : self.stop].strip(b", \t\r\n")
        numbers = np.fromstring(text, np.float64, sep=",") if text else np.zeros(0)
        if text and len(numbers) != text.count(b",") + 1:
            raise ValueError(f"{self.name} holds something other than numbers")
        return numbers.astype(kind)


def _parse_word(word: bytes) -> Value:
    try:
        return int(word) if word.lstrip(b"-").isdigit() else float(word)
    except ValueError:
        return word


def read(path: Path, source: bytes) -> tuple[FbxNode, int]:
    """The root node and the version."""
    root = _TextNode("", source, 0)
    open_blocks, current, at = [root], None, 0
    while open_blocks and (found := _UP_TO_A_SIGN.match(source, at)):
        sign, stop = found[1], found.start(1)
        if sign == b":":
            name = _NAME.findall(source[max(at, stop - _LONGEST_NAME) : stop][::-1])[0][::-1]
            stop -= len(name)
        if current:
            current.stop = stop
        if sign == b"{" and current:
            open_blocks.append(current)
        elif sign == b"}":
            open_blocks.pop().closing = stop
        current, at = None, found.end()
        if sign == b":":
            current = _TextNode(name.decode("latin-1"), source, at)
            open_blocks[-1].children.append(current)
    version = root["FBXHeaderExtension"]["FBXVersion"].numbers(int)
    if len(open_blocks) != 1 or not len(version):
        raise damaged(path, "its braces do not match" if len(version) else "it has no FBX header")
    return root, int(version[0])


def write(source: bytes, root: FbxNode, version: int) -> bytes:
    line_end = b"\r\n" if b"\r\n" in source[:1000] else b"\n"
    pieces: list[bytes] = []
    at = 0
    for start, stop, text in _splices(source, root, version, -1):
        pieces += source[at:start], text.replace(b"\n", line_end)
        at = stop
    return b"".join([*pieces, source[at:]])


def _splices(source: bytes, node: FbxNode, version: int, depth: int) -> Iterator[_Splice]:
    assert isinstance(node, _TextNode)
    if node.is_changed:
        end_of_values = node.start + len(source[node.start : node.stop].rstrip())
        stop = end_of_values if node.closing is None else node.closing + 1
        yield node.start, stop, b" " + _print_values(node.values, version, depth)
        return
    for child in node.children:
        if not child.is_new:
            yield from _splices(source, child, version, depth + 1)
            continue
        assert node.closing is not None
        line_start = source.rfind(b"\n", 0, node.closing) + 1
        at = node.closing if source[line_start : node.closing].strip() else line_start
        yield at, at, _print_node(child, version, depth + 1)


def _print_node(node: FbxNode, version: int, depth: int) -> bytes:
    indent = b"\t" * depth
    line = b"%s%s: %s" % (indent, node.name.encode(), _print_values(node.values, version, depth))
    if not node.children:
        return line + b"\n"
    return b"%s {\n%s%s}\n" % (
        line,
        b"".join(_print_node(child, version, depth + 1) for child in node.children),
        indent,
    )


def _print_values(values: list[Value], version: int, depth: int) -> bytes:
    if not values or not isinstance(values[0], np.ndarray):
        return b", ".join(b'"%s"' % value if isinstance(value, bytes) else repr(value).encode() for value in values)
    words = [repr(number).removesuffix(".0") for number in values[0].ravel().tolist()]
    lines = [",".join(words[start : start + _NUMBERS_A_LINE]) for start in range(0, len(words), _NUMBERS_A_LINE)]
    indent = "\t" * depth
    if version < FIRST_WITH_ARRAYS:
        return f"\n{indent},".join(lines).encode()
    numbers = ",\n".join(lines)
    return f"*{len(words)} {{\n{indent}\ta: {numbers}\n{indent}}}".encode()
