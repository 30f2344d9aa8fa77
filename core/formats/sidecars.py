"""The files that a mesh file names: material libraries, buffers and textures."""

import json
import os
import re
from collections.abc import Callable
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


def decode_name(text: bytes) -> str:
    """A file name that stands inside a file, in whatever encoding. `os.fsdecode` refuses some bytes on Windows."""
    return text.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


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


def rename_textures(library: Path, rename: Callable[[Path], str]) -> bytes:
    """The text of a material library, with a new name for each of its textures that exists."""

    def new_line(line: re.Match[bytes]) -> bytes:
        texture = find(library.parent, decode_name(line[2]))
        return line[1] + encode_name(rename(texture)) if texture else line[0]

    return _TEXTURE_LINE.sub(new_line, library.read_bytes())


def gltf_links(document: dict) -> list[dict]:
    """The buffers and images of a glTF that are files of their own."""
    items = [*document.get("buffers", []), *document.get("images", [])]
    return [item for item in items if not item.get("uri", "data:").startswith("data:")]


def sidecars(path: Path) -> list[Path]:
    """The existing files that an OBJ, PLY or glTF file depends on. A damaged file has none."""
    suffix, found = path.suffix.lower(), list[Path | None]()
    try:
        if suffix == ".gltf":
            found = [path.parent / unquote(item["uri"]) for item in gltf_links(json.loads(path.read_bytes()))]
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
