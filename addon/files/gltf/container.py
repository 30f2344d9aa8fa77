"""A glTF or GLB file as JSON and buffer views, and back with its sidecars."""

import base64
import json
import mimetypes
import os
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from ....core.errors import InputError
from ....core.formats.atomic import Staging
from ....core.formats.catalog import suffix_of
from ..stored import damaged
from .schema import BufferView, Link, Root

_JSON, _BINARY = b"JSON", b"BIN\0"
_ALIGNMENT = 4
Bytes = bytes | bytearray | memoryview


class Container:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = _read_writable(path)
        self.is_binary = content[:4] == b"glTF"
        self._chunks = _split_chunks(path, content) if self.is_binary else [(_JSON, content)]
        self.root: Root = json.loads(bytes(self._chunks[0][1]).rstrip(b"\0"))
        if not str(self.root["asset"]["version"]).startswith("2"):
            raise InputError(f"the file is glTF {self.root['asset']['version']}, and only glTF 2 is read")
        self.is_changed = False
        self._buffers: dict[int, memoryview] = {}
        self._changed_buffers: set[int] = set()
        self._new_views: dict[int, Bytes] = {}

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            link = self.root["buffers"][index]
            content = self._linked(link) if "uri" in link else dict(self._chunks)[_BINARY]
            if content is None:
                raise InputError(f"its buffer {unquote(link['uri'])} was not found")
            self._buffers[index] = content[: link["byteLength"]]
        return self._buffers[index]

    def _linked(self, link: Link) -> memoryview | None:
        if link["uri"].startswith("data:"):
            return memoryview(bytearray(base64.b64decode(link["uri"].partition(",")[2])))
        path = self._file_of(link["uri"])
        return _read_writable(path) if path else None

    def _file_of(self, uri: str) -> Path | None:
        path = self.path.parent / unquote(uri)
        return path if not uri.startswith("data:") and os.path.isfile(path) else None  # noqa: PTH113

    def image(self, link: Link) -> Bytes | None:
        return self._linked(link) if "uri" in link else self.view(link["bufferView"])

    def view(self, index: int, for_writing: bool = False) -> Bytes:
        if index in self._new_views:
            return self._new_views[index]
        view = self.root["bufferViews"][index]
        start = view.get("byteOffset", 0)
        content = self._buffer(view["buffer"])[start : start + view["byteLength"]]
        if len(content) != view["byteLength"]:
            raise damaged(self.path, "a buffer ends too soon")
        if for_writing:
            self._touch(view["buffer"])
        return content

    def set_view(self, index: int, content: Bytes) -> None:
        view = self.root["bufferViews"][index]
        view["byteLength"] = len(content)
        self._new_views[index] = content
        self._touch(view["buffer"])

    def add_view(self, content: Bytes) -> int:
        views = self.root.setdefault("bufferViews", [])
        self.root.setdefault("buffers", [{"uri": "data:application/octet-stream;base64,", "byteLength": 0}])
        views.append({"buffer": 0})
        self.set_view(len(views) - 1, content)
        return len(views) - 1

    def _touch(self, buffer: int) -> None:
        self._changed_buffers.add(buffer)
        self.is_changed = True

    def write(self, staging: Staging) -> None:
        """Stage the file in the form that the destination's suffix names. If nothing changed, it is copied."""
        as_binary = suffix_of(staging.destination) == ".glb"
        if as_binary and not self.is_binary:
            self._embed_images(staging)
        for holder, key in self._other_links():
            holder[key] = self._carry(str(holder[key]), staging)
        for image in self.root.get("images", []):
            if "uri" in image:
                image["uri"] = self._carry(image["uri"], staging)
        body = self.merge_buffers() if as_binary and not self.is_binary else self._stage_buffers(staging, as_binary)
        if not self.is_changed and as_binary == self.is_binary:
            shutil.copyfile(self.path, staging.path)
        elif as_binary:
            self.write_binary(staging.path, body)
        else:
            staging.path.write_text(json.dumps(self.root, indent=2) + "\n")

    def _carry(self, uri: str, staging: Staging) -> str:
        path = self._file_of(uri)
        name = staging.carry_file(path, self.path.parent, unquote(uri)) if path else unquote(uri)
        if name == unquote(uri):
            return uri
        self.is_changed = True
        return quote(name)

    def _other_links(self) -> Iterator[tuple[dict[str, object], str]]:
        """Where extensions name files, such as sounds and schemas."""
        waiting: list[object] = [self.root.get("extensions")]
        while waiting:
            item = waiting.pop()
            if isinstance(item, list):
                waiting += item
            elif isinstance(item, dict):
                waiting += item.values()
                yield from ((item, key) for key in item if key.lower().endswith("uri") and isinstance(item[key], str))

    def _embed_images(self, staging: Staging) -> None:
        for image in self.root.get("images", []):
            path = self._file_of(image.get("uri", "data:"))
            if path and staging.scope.allows(path):
                kind = mimetypes.guess_type(path.name)[0] or f"image/{path.suffix[1:].lower()}"
                image.setdefault("mimeType", kind)
                image["bufferView"] = self.add_view(path.read_bytes())
                del image["uri"]

    def _stage_buffers(self, staging: Staging, as_binary: bool) -> Bytes:
        """Returns the content of a GLB's own buffer."""
        body: Bytes = b""
        for index, link in enumerate(self.root.get("buffers", [])):
            if "uri" in link and index not in self._changed_buffers:
                link["uri"] = self._carry(link["uri"], staging)
                continue
            views = {i: view for i, view in enumerate(self.root.get("bufferViews", [])) if view["buffer"] == index}
            content = self._pack(views) if views.keys() & self._new_views else self._buffer(index)
            link["byteLength"] = len(content)
            if as_binary and "uri" not in link:
                body = content
            elif link.get("uri", "").startswith("data:"):
                link["uri"] = f"{link['uri'].partition(',')[0]},{base64.b64encode(content).decode()}"
            else:
                name = f"{staging.destination.stem}_{index}.bin" if index else f"{staging.destination.stem}.bin"
                link["uri"] = quote(staging.add(name, bytes(content)))
        return body

    def _pack(self, views: dict[int, BufferView]) -> bytearray:
        """These views end to end, with their offsets updated."""
        packed = bytearray()
        for index, view in views.items():
            content = self.view(index)
            packed += bytes(-len(packed) % _ALIGNMENT)
            if packed or "byteOffset" in view:
                view["byteOffset"] = len(packed)
            packed += content
        return packed

    def merge_buffers(self) -> Bytes:
        """Make all buffers into a GLB's own, and return its content."""
        views = dict(enumerate(self.root.get("bufferViews", [])))
        body = self._pack(views)
        for view in views.values():
            view["buffer"] = 0
        self.root["buffers"] = [{"byteLength": len(body)}]
        return body

    def write_binary(self, path: Path, body: Bytes) -> None:
        text = json.dumps(self.root, separators=(",", ":")).encode()
        others = [chunk for chunk in self._chunks if chunk[0] not in (_JSON, _BINARY)]
        pieces: list[Bytes] = []
        for kind, content in (_JSON, text), (_BINARY, body), *others:
            padding = (b" " if kind == _JSON else b"\0") * (-len(content) % _ALIGNMENT)
            if len(content):
                pieces += struct.pack("<I4s", len(content) + len(padding), kind), content, padding
        size = 12 + sum(map(len, pieces))
        if size >= 2**32:
            raise InputError("a GLB file holds at most 4 GB; write .gltf")
        with path.open("wb") as stream:
            stream.writelines([struct.pack("<4sII", b"glTF", 2, size), *pieces])


def _read_writable(path: Path) -> memoryview:
    content = bytearray(path.stat().st_size)
    with path.open("rb") as stream:
        stream.readinto(content)
    return memoryview(content)


def _split_chunks(path: Path, content: memoryview) -> list[tuple[bytes, memoryview]]:
    version, size = (int.from_bytes(content[at : at + 4], "little") for at in (4, 8))
    if version == 1:
        raise InputError("the file is glTF 1, and only glTF 2 is read")
    if size > len(content):
        raise damaged(path, f"it has {len(content):,} of {size:,} bytes")
    chunks, start = [], 12
    while start + 8 <= size:
        length, kind = struct.unpack_from("<I4s", content, start)
        chunks.append((kind, content[start + 8 : start + 8 + length]))
        start += 8 + length
    return chunks
