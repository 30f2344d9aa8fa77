"""The elements of a PLY file as columns.

plyfile reads and writes the header. It takes lists and text one value at a time, which is minutes for a large mesh, so
the rows go through NumPy. A text body is first turned into float64 words, and is then read like a binary one.
"""

import io
import re
import struct
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError

from ..arrays import Array
from ..errors import InputError
from .catalog import MAX_COLUMNS, check_counts
from .shape import runs, starts_of
from .text import Field, ragged_table

Element = dict[str, Field]
_Types = dict[str, tuple[np.dtype | None, np.dtype]]
"""For each property: the type of a list's length, or None, and the type of the values."""
_WORD = np.dtype("f8")
_PADDING = b"\x1a\0 \t\r\n"
_KEYWORDS = (b"ply", b"format", b"comment", b"obj_info", b"element", b"property")


def read_elements(path: Path) -> tuple[PlyData, dict[str, Element]]:
    """The header, and each element's properties. Floats in a text file stay float64 whatever they are called."""
    content = path.read_bytes()
    header, counts, at = _read_header(content)
    body = _words(content[at:]) if header.text else np.frombuffer(content, np.uint8, offset=at)
    elements, at = {}, 0
    for element in header.elements:
        types = _types(element, header.byte_order)
        stored = {name: (size and _WORD, _WORD) for name, (size, _) in types.items()} if header.text else types
        try:
            fields, at = _read_rows(body, at, counts[element.name], stored)
        except (struct.error, ValueError, OverflowError) as error:
            promise = f"{counts[element.name]:,} rows of {element.name!r}"
            raise InputError(f"the file is cut off or damaged: it lacks the {promise} in its header") from error
        elements[element.name] = {
            name: (_as_declared(values, types[name][1], name), sizes) for name, (values, sizes) in fields.items()
        }
    if header.text and at < len(body):
        values = (len(body) - at) // _WORD.itemsize
        raise InputError(f"the file has {values:,} more values than its header declares, so a count is stale")
    if not header.text and (surplus := body[at:].tobytes().strip(_PADDING)):
        raise InputError(f"the file has {len(surplus):,} more bytes than its header declares, so a count is stale")
    return header, elements


def _read_header(content: bytes) -> tuple[PlyData, dict[str, int], int]:
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", content):
        raise InputError("the file does not start with 'ply', so it is not a PLY file")
    end = re.search(rb"(?i)([\r\n]?)([\r\n])[ \t]*end_header[ \t]*(\r\n|\r|\n|\Z)", content[:1_000_000])
    if not end:
        raise InputError("the file is cut off: its header has no 'end_header'")
    lines, counts = [b"ply"], {}
    for line in content[: end.start()].splitlines()[1:]:
        words = line.split()
        if not words or words[0].lower() == b"ply":
            continue
        if words[0].lower() not in _KEYWORDS:
            line = b"comment " + line  # Old exporters put bare text in the header.
        elif words[0].lower() in (b"comment", b"obj_info"):
            line = words[0].lower() + b" " + line.strip()[len(words[0]) + 1 :]
        else:
            line = b" ".join([*(word.lower() for word in words[:-1]), words[-1] if line.islower() else _name(words)])
        if declared := re.fullmatch(rb"element (\S+) (\d{1,30})", line):
            counts[declared[1].decode("ascii", "replace")] = int(declared[2])
            line = b"element %s 0" % declared[1]  # With no rows to read, plyfile stops after the header.
        lines.append(line)
    check_counts(counts.get("vertex", 0), counts.get("face", 0))
    if len(lines) > 10 * MAX_COLUMNS:
        raise InputError(f"the header has {len(lines):,} lines, and the limit is {10 * MAX_COLUMNS:,}")
    try:
        header = PlyData.read(io.BytesIO(escape(b"\n".join([*lines, b"end_header\n"])).encode()))
    except (PlyParseError, ValueError, IndexError, MemoryError) as error:
        raise InputError(f"the PLY header is malformed: {error}") from error
    if any(element.name not in counts for element in header.elements):
        raise InputError("the PLY header is malformed: an element has no proper name and count")
    return header, counts, end.end()


def _name(words: list[bytes]) -> bytes:
    """A header line's last word: the standard names in lower case, and others as they are."""
    standard = re.fullmatch(rb"(?i)n?[xyz]|red|green|blue|alpha|vertex_ind(ices|ex)", words[-1])
    return words[-1].lower() if standard else words[-1]


def escape(text: bytes) -> str:
    """Header text as the ASCII that plyfile takes; `unescape` gives the bytes back."""
    return re.sub(rb"[\x80-\xff]", lambda byte: b"%%{%02x}" % byte[0][0], text).decode()


def unescape(text: str) -> bytes:
    return re.sub(rb"%\{([89a-f][0-9a-f])\}", lambda code: bytes([int(code[1], 16)]), text.encode())


def _words(text: bytes) -> Array:
    """The numbers in a text body, as the bytes of float64s."""
    if b"#" in text or b"omment" in text:
        text = re.sub(rb"(#|comment).*", b"", text)
    if b"." not in text:
        text = text.replace(b",", b".")
    try:
        with warnings.catch_warnings(action="error"):
            return np.fromstring(text.rstrip(_PADDING), sep=" ").view(np.uint8)
    except (ValueError, DeprecationWarning) as error:
        stray = re.search(rb"(?<!\S)(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?!\S))\S{1,40}", text)
        raise InputError(f"the file has text among its numbers: {stray[0] if stray else b''!r:.44}") from error


def _types(element: PlyElement, order: str) -> _Types:
    types: _Types = {}
    for item in element.properties:
        size, value = item.list_dtype(order) if isinstance(item, PlyListProperty) else (None, item.dtype(order))
        types[item.name] = (None if size is None else np.dtype(size), np.dtype(value))
    return types


def _anywhere(body: Array, kind: np.dtype) -> Array:
    """A view whose item i is the value that starts at byte i."""
    return np.ndarray(max(len(body) - kind.itemsize + 1, 0), kind, body, strides=(1,))


def _read_rows(body: Array, at: int, count: int, types: _Types) -> tuple[Element, int]:
    """Read rows as a plain table if all are laid out like the first, and else find each one's place."""
    if at + count * sum((value if size is None else size).itemsize for size, value in types.values()) > len(body):
        raise ValueError("too short")
    if not types:
        return {}, at
    first, end = _walk(body, at, min(count, 1), types)
    row: list[tuple[str, np.dtype] | tuple[str, np.dtype, tuple[int]]] = []
    for name, (size, value) in types.items():
        lengths = first[name][1]
        if size is None or lengths is None:
            row.append((name, value))
        else:
            row += [(f"{name} size", size), (name, value, (int(lengths.sum()),))]
    if count and at + count * (end - at) <= len(body):
        rows = np.frombuffer(body, row, count, at)
        lists = {name: rows[f"{name} size"] for name, (size, _) in types.items() if size is not None}
        if all((sizes == sizes[0]).all() for sizes in lists.values()):
            sized = {name: sizes.astype(np.int32) for name, sizes in lists.items()}
            return {name: (rows[name].reshape(-1), sized.get(name)) for name in types}, at + rows.nbytes
    return _walk(body, at, count, types)


def _walk(body: Array, at: int, count: int, types: _Types) -> tuple[Element, int]:
    places: list[int] = []
    steps = [
        (None, 0, value.itemsize)
        if size is None
        else (struct.Struct(size.str[0].replace("|", "<") + size.char).unpack_from, size.itemsize, value.itemsize)
        for size, value in types.values()
    ]
    for _ in range(count):
        for unpack, skip, width in steps:
            places.append(at)
            at += width if unpack is None else skip + width * max(int(unpack(body.data, at)[0]), 0)
    if at > len(body):
        raise ValueError("too short")
    fields: Element = {}
    by_property = np.array(places, np.int64).reshape(count, len(types)).T
    for (name, (size, value)), starts in zip(types.items(), by_property, strict=True):
        if size is None:
            fields[name] = _anywhere(body, value)[starts], None
        else:
            sizes = np.maximum(_anywhere(body, size)[starts], 0).astype(np.int32)
            fields[name] = _anywhere(body, value)[runs(starts + size.itemsize, sizes, value.itemsize)], sizes
    return fields, at


def _as_declared(values: Array, kind: np.dtype, name: str) -> Array:
    if values.dtype.kind != "f" or kind.kind == "f":
        return values.astype(values.dtype.newbyteorder("="))
    with np.errstate(invalid="ignore"):
        whole = values.astype(kind.newbyteorder("="))
    if not np.array_equal(whole, values):
        raise InputError(f"the property {name!r} is declared as {kind.name}, but holds {values[whole != values][0]:g}")
    return whole


def write_elements(
    stream: BinaryIO, header: PlyData, elements: dict[str, Element], singles: Mapping[str, Collection[str]]
) -> None:
    """Write these elements, as the header's format and comments say. Each one's `singles` are declared float32."""
    described = []
    for name, fields in elements.items():
        kinds = {key: values.dtype.str[1:] for key, (values, _) in fields.items()}
        kinds |= {key: "f4" for key in singles.get(name, ()) if kinds.get(key) == "f8"}
        lists = {key: sizes for key, (_, sizes) in fields.items() if sizes is not None}
        count = next((len(values if sizes is None else sizes) for values, sizes in fields.values()), 0)
        rows = np.broadcast_to(np.zeros(1, [(key, "O" if key in lists else kinds[key]) for key in fields]), count)
        size_kinds = {key: "u1" if sizes.max(initial=0) < 256 else "i4" for key, sizes in lists.items()}
        described.append(PlyElement.describe(rows, name, size_kinds, kinds))
    header.elements = described
    stream.write(unescape(header.header) + b"\n")
    for element in described:
        types, flat = _types(element, header.byte_order), list[Field]()
        for key, (values, sizes) in elements[element.name].items():
            flat += [] if sizes is None else [(sizes.astype(types[key][0]), None)]
            flat.append((values if header.text else values.astype(types[key][1], copy=False), sizes))
        if element.count:
            stream.write(ragged_table(flat) if header.text else _binary_rows(flat, element.count).data)


def _binary_rows(fields: list[Field], count: int) -> Array:
    if all(sizes is None or (sizes == sizes[0]).all() for _, sizes in fields):
        rows = np.empty(count, [("", values.dtype, (len(values) // count,)) for values, _ in fields])
        for name, (values, _) in zip(rows.dtype.names or (), fields, strict=True):
            rows[name] = values.reshape(count, len(values) // count)
        return rows.view(np.uint8)
    widths = [values.itemsize * (np.ones(count, np.int64) if sizes is None else sizes) for values, sizes in fields]
    lengths = np.sum(widths, axis=0)
    body, at = np.empty(lengths.sum(), np.uint8), starts_of(lengths)
    for (values, sizes), width in zip(fields, widths, strict=True):
        _anywhere(body, values.dtype)[at if sizes is None else runs(at, sizes, values.itemsize)] = values
        at += width
    return body
