"""The files that a scene names. Only those within the input's folders are copied or embedded."""

import glob
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import ID, Image

from ...core.formats.atomic import Staging
from ...core.formats.sidecars import InputScope, gltf_buffers, relative_name
from .changes import change
from .stored import outside_scope

_LINKING_KINDS = ("images", "libraries", "fonts", "sounds", "movieclips", "cache_files", "volumes")


def _stored_path(block: ID) -> str:
    return getattr(block, "filepath", "")


def _path_of(block: ID) -> Path:
    return Path(bpy.path.abspath(_stored_path(block), library=block.library))


def _files_of(block: ID) -> list[Path]:
    """The existing files from which a data-block's content comes: its own, its tiles, or the library that packs it."""
    if getattr(block, "packed_file", None):
        return _files_of(block.library) if block.library else []
    path = _path_of(block)
    pattern = re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path.name))
    return [file for file in path.parent.glob(pattern) if file.is_file()] if pattern else []


def _outside_files(block: ID, scope: InputScope) -> list[Path]:
    return [file for file in _files_of(block) if not scope.allows(file)]


def _linking_blocks() -> Iterator[ID]:
    for kind in _LINKING_KINDS:
        yield from getattr(bpy.data, kind)


def check_buffers(source: Path, scope: InputScope) -> None:
    """A glTF buffer is raw bytes, so any file at all could reach the output as one."""
    for buffer in gltf_buffers(source):
        if not scope.allows(buffer):
            raise outside_scope("buffer", buffer)


def withhold_outside_images(undo: ExitStack, staging: Staging) -> None:
    """Take the pictures that lie outside the scope from their nodes until `undo` closes, so no exporter sees them."""
    outside: dict[Image, list[Path]] = {image: _outside_files(image, staging.scope) for image in bpy.data.images}
    owners = *bpy.data.materials, *bpy.data.worlds, *bpy.data.lights
    for tree in (*bpy.data.node_groups, *(owner.node_tree for owner in owners if owner.node_tree)):
        for node in tree.nodes:
            image = getattr(node, "image", None)
            if image and outside[image]:
                staging.withheld += outside[image]
                change(undo, node, "image", None)


def pack_images(staging: Staging) -> None:
    """Pack the pictures within the scope. The others stay linked."""
    for image in bpy.data.images:
        outside = _outside_files(image, staging.scope)
        staging.withheld += outside
        if image.source in ("FILE", "TILED") and _files_of(image) and not outside:
            image.pack()


def relink(undo: ExitStack, staging: Staging) -> None:
    """Until `undo` closes, let paths hold from the destination. A library that the batch writes too is its output."""
    for block in _linking_blocks():
        if bpy.data.use_autopack and (outside := _outside_files(block, staging.scope)):
            staging.withheld += outside
            change(undo, bpy.data, "use_autopack", False)
        if block.library:
            continue
        is_relative = _stored_path(block).startswith("//")
        path = _path_of(block)
        output = staging.scope.output_of(path) if isinstance(block, bpy.types.Library) else None
        if output and output.suffix.lower() == ".blend":
            path = output
        elif not is_relative:
            continue
        name = relative_name(path, staging.destination.parent) if is_relative else str(path)
        stored = name if Path(name).is_absolute() else f"//{name}"
        change(undo, block, "filepath_raw" if isinstance(block, Image) else "filepath", stored)
