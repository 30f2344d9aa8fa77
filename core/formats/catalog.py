"""The formats, what each can hold, and the checks that can be made before a file is parsed."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError

MAX_BYTES = 8 * 10**9
MAX_VERTICES = 100_000_000
MAX_FACES = 100_000_000
MAX_COLUMNS = 1_000

USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
_POINTS = {"positions", "normals", "colors"}
_SCENE = _POINTS | {"faces", "objects", "materials"}
_FIELDS = {"vertex_fields", "face_labels"}
_HOLDS = {
    ".ply": _POINTS | _FIELDS | {"faces"},
    ".blend": _SCENE | _FIELDS | {"modifiers", "instances", "weights", "masks"},
    ".glb": _SCENE | _FIELDS | {"weights"},
    ".gltf": _SCENE | _FIELDS | {"weights"},
    ".obj": _SCENE,
    ".fbx": _SCENE | _FIELDS | {"weights"},
    **dict.fromkeys(USD_SUFFIXES, _SCENE | _FIELDS | {"weights"}),
    ".off": _POINTS | {"faces"},
    ".stl": {"positions", "faces"},
    ".csv": _POINTS | {"vertex_fields"},
    ".las": _POINTS | {"vertex_fields"},
    ".laz": _POINTS | {"vertex_fields"},
    ".pcd": _POINTS | {"vertex_fields"},
    ".e57": _POINTS | {"vertex_fields"},
    ".ptx": {"positions", "colors"},
    ".xyz": _POINTS,
    ".pts": _POINTS,
    ".pwn": {"positions", "normals"},
}
_WORDS = {"vertex_fields": "values on vertices", "face_labels": "labels on faces", "objects": "separate objects"}

SCENE_SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", *USD_SUFFIXES)
"""The formats that go through Blender. `read_shape` and `write_shape` take all the others."""
WRITTEN = tuple(_HOLDS)
READ = WRITTEN
LIST_SUFFIXES = (".csv", ".xyz", ".pts", ".pwn")
POINT_SUFFIXES = tuple(suffix for suffix, kinds in _HOLDS.items() if "faces" not in kinds)

_SIGNATURES = [
    (rb"ply\s", "a PLY file", (".ply",)),
    (rb"(ST)?C?N?OFF[\s\d]", "an OFF file", (".off",)),
    (rb"LASF", "a LAS file", (".las", ".laz")),
    (rb"ASTM-E57", "an E57 file", (".e57",)),
    (rb"# \.PCD|VERSION [\d.]+\s+FIELDS", "a PCD file", (".pcd",)),
    (rb"glTF", "a GLB file", (".glb", ".gltf")),
    (rb"Kaydara FBX", "an FBX file", (".fbx",)),
    (rb"BLENDER[-_\d]", "a .blend file", (".blend",)),
    (rb"#usda|PXR-USDC", "a USD file", USD_SUFFIXES),
    (rb"solid[^\n]*\n\s*facet", "an STL file", (".stl",)),
    (rb"PK\x03\x04", "a ZIP archive", (".usdz",)),
    (rb"\x1f\x8b\x08", "a gzip archive", (".blend",)),
    (rb"\x89PNG|\xff\xd8\xff", "a picture", ()),
    (rb"(?i)\s*<(!doctype|html|\?xml)", "a web page or XML", ()),
    (rb"version https://git-lfs", "a Git LFS pointer whose content was not fetched", ()),
    (rb"\xff\xfe.\x00|\xfe\xff\x00", "UTF-16 text, which must be saved as UTF-8", ()),
]


def suffix_of(path: str | Path) -> str:
    """The lower-case suffix of a path. A bare suffix is its own."""
    return (Path(path).suffix or Path(path).name).lower()


def without_copc(path: Path) -> Path:
    """The name for a file's output. That of tile.copc.laz has no octree, and is tile.laz."""
    stem = Path(path.stem)
    return path.with_name(stem.stem + path.suffix) if stem.suffix.lower() == ".copc" else path


def holds(path: str | Path, kinds: Iterable[str]) -> bool:
    """Whether the format of a path or suffix can be written, with all these kinds of result."""
    return suffix_of(path) in suffixes_holding(kinds)


def suffixes_holding(kinds: Iterable[str]) -> tuple[str, ...]:
    """The written formats that hold all these kinds of result, best first."""
    wanted = set(kinds)
    return tuple(suffix for suffix, held in _HOLDS.items() if wanted <= held)


def check_holds(path: str | Path, kinds: Iterable[str] = ()) -> None:
    """Raise an `InputError` that names other formats unless this one can be written with these kinds of result."""
    suffix, wanted = suffix_of(path), set(kinds)
    others = ", ".join(suffixes_holding(wanted))
    if suffix not in _HOLDS:
        raise InputError(f"{suffix} files cannot be written; write one of {others}")
    if Path(path).name.lower().endswith(".copc.laz"):
        raise InputError("COPC's octree is not written, so the output cannot be named .copc.laz; name it .laz")
    if missing := sorted(wanted - _HOLDS[suffix]):
        lost = " or ".join(_WORDS.get(kind, kind) for kind in missing)
        raise InputError(f"{suffix[1:].upper()} cannot hold {lost}; write one of {others}")


def check_readable(path: str | Path) -> None:
    """Refuse at once a file that is missing, empty, too large, of no known format, or plainly of another format."""
    path, suffix = Path(path), suffix_of(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if suffix not in READ:
        raise InputError(f"{suffix} files cannot be read; the formats are {', '.join(READ)}")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"the file has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB")
    try:
        with path.open("rb") as stream:
            start = stream.read(256)
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror}") from error
    if size == len(start) and not start.strip():
        raise InputError("the file is empty")
    if suffix == ".stl" and size == 84 + 50 * int.from_bytes(start[80:84], "little"):
        return  # The first 80 bytes of a binary STL are free text.
    for signature, what, suffixes in _SIGNATURES:
        if suffix not in suffixes and re.match(signature, start):
            raise InputError(f"the file is named {suffix}, but it is {what}")


def check_counts(vertices: int, faces: int = 0) -> None:
    """Refuse counts beyond the limits, before memory is set aside for them."""
    for count, limit, name in (vertices, MAX_VERTICES, "vertices"), (faces, MAX_FACES, "faces"):
        if count > limit:
            raise InputError(f"the file declares {count:,} {name}, and the limit is {limit:,}")
