"""The files that a mesh file names: material libraries, buffers and textures."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

_PICTURES = {
    *(".png", ".jpg", ".jpeg", ".tga", ".bmp", ".tif", ".tiff", ".exr", ".hdr"),
    *(".dds", ".webp", ".gif", ".psd", ".ppm", ".ktx2", ".tx"),
}
_TEXTURE_LINE = re.compile(
    rb"(?im)^([ \t]*(?:map_\w+|bump|disp|decal|refl|norm)[ \t]+"
    rb"(?:-(?:imfchan|type)[ \t]+\w+[ \t]+|-\w+[ \t]+(?:(?:[-+.\d]+|on|off)[ \t]+)+)*)([^\r\n]*[^\s])"
)


@dataclass(frozen=True)
class InputScope:
    """What the user gave as input. A file may name any path, so only what lies within this is copied or embedded."""

    folders: tuple[Path, ...] = ()
    copy_outside: bool = False
    """Whether the user asked for the rest too."""
    outputs: Mapping[Path, Path] = field(default_factory=dict)
    """Where the other inputs of the same batch are written."""

    def including(self, *folders: Path) -> "InputScope":
        return replace(self, folders=(*self.folders, *folders))

    def allows(self, path: Path) -> bool:
        """Whether the file lies in one of the folders, once links are followed."""
        real = Path(os.path.realpath(path))
        return self.copy_outside or any(real.is_relative_to(os.path.realpath(folder)) for folder in self.folders)

    def output_of(self, path: Path) -> Path | None:
        """The output of this file, if it is an input of the batch."""
        return self.outputs.get(Path(os.path.realpath(path.parent), path.name)) or self.outputs.get(path.resolve())


def relative_name(path: Path, folder: Path) -> str:
    """How a file in `folder` names `path`."""
    path = Path(os.path.realpath(path.parent), path.name)
    try:
        return Path(os.path.relpath(path, os.path.realpath(folder))).as_posix()
    except ValueError:  # On another drive.
        return path.as_posix()


def decode_name(text: bytes) -> str:
    """A file name that stands inside a file, in whatever encoding. `os.fsdecode` refuses some bytes on Windows."""
    return text.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def as_text(name: str) -> str:
    """A file's name may be any bytes. Blender's names for objects and buffers must be text."""
    return encode_name(name).decode(errors="replace")


def find(folder: Path, name: str) -> Path | None:
    """The library or picture that a file in `folder` names. One that is not at its path may lie beside the file."""
    path = Path(name.strip('"').replace("\\", "/"))
    if path.suffix.lower() not in {".mtl", *_PICTURES}:
        return None
    return next((place for place in (folder / path, folder / path.name) if os.path.isfile(place)), None)  # noqa: PTH113


def library_names(text: bytes, folder: Path) -> list[str]:
    """The names after `mtllib`: one with spaces in it, or several."""
    whole = decode_name(text)
    several = not find(folder, whole) and all(word.lower().endswith(".mtl") for word in whole.split())
    return whole.split() if several else [whole]


def rename_textures(library: Path, rename: Callable[[Path, str], str]) -> bytes:
    """The text of a material library, with `rename(path, name)` for each of its textures that exists."""

    def new_line(line: re.Match[bytes]) -> bytes:
        name = decode_name(line[2])
        texture = find(library.parent, name)
        return line[1] + encode_name(rename(texture, name)) if texture else line[0]

    return _TEXTURE_LINE.sub(new_line, library.read_bytes())


def gltf_links(document: dict) -> list[dict]:
    """The buffers and images of a glTF that are files of their own."""
    items = [*document.get("buffers", []), *document.get("images", [])]
    return [item for item in items if not item.get("uri", "data:").startswith("data:")]


def _gltf_document(path: Path) -> dict:
    """The JSON of a glTF or GLB file."""
    with path.open("rb") as stream:
        start = stream.read(20)
        is_binary = start.startswith(b"glTF")
        return json.loads(stream.read(int.from_bytes(start[12:16], "little")) if is_binary else start + stream.read())


def gltf_buffers(path: Path) -> list[Path]:
    """The buffers of a glTF or GLB file that are files of their own. Other formats have none."""
    if path.suffix.lower() not in (".gltf", ".glb"):
        return []
    buffers = gltf_links({"buffers": _gltf_document(path).get("buffers", [])})
    return [path.parent / unquote(item["uri"]) for item in buffers]


def sidecars(path: Path) -> list[Path]:
    """The existing files that an OBJ, PLY or glTF file depends on. A damaged file has none."""
    suffix, found = path.suffix.lower(), list[Path | None]()
    try:
        if suffix in (".gltf", ".glb"):
            found = [path.parent / unquote(item["uri"]) for item in gltf_links(_gltf_document(path))]
        elif suffix in (".obj", ".ply"):
            with path.open("rb") as stream:
                named = re.findall(rb"(?:mtllib|TextureFile)[ \t]+([^\r\n]*[^\s])", stream.read(100_000))
            found = [find(path.parent, name) for text in named for name in library_names(text, path.parent)]
            for library in [item for item in found if item and item.suffix.lower() == ".mtl"]:
                lines = _TEXTURE_LINE.findall(library.read_bytes())
                found += [find(library.parent, decode_name(name)) for _, name in lines]
        return list(dict.fromkeys(item for item in found if item and item.is_file()))
    except (OSError, ValueError, TypeError, AttributeError):
        return []
