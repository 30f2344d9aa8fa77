"""The mask of a Multires sculpt, which lies on a grid for each corner of the base mesh.

Python has no access to the grids, so they are read from a .blend file that holds just the mesh. A grid's first entry
is its face's centre. Along a row it runs to the middle of the corner's next edge, and down a column to the previous.
"""

import math
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from ...core.errors import InputError
from .attributes import read_attribute, write_attribute
from .blender import mesh_of
from .copies import scratch_copy
from .layers import MASK
from .meshes import on_corners, polygon_sizes, polygon_starts

_MASK_RECORD = np.dtype({"names": ["values", "level"], "formats": ["<u8", "<u4"], "offsets": [0, 8], "itemsize": 16})
"""Blender's GridPaintMask."""
_PLACE, _FACE = "eigenmesh_grid_place", "eigenmesh_grid_face"


def read_mask_grids(copy: Object) -> Array | None:
    """(corners, side, side), or none if nothing was ever masked.

    It empties the material slots, whose packed images would be written too, so give it a scratch copy.
    """
    if not _has_mask_grids(copy):
        return None
    mesh = mesh_of(copy)
    mesh.materials.clear()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grids.blend")
        bpy.data.libraries.write(str(path), {mesh}, compress=False)
        grids = _find_grids(list(_blocks(memoryview(path.read_bytes()))), len(mesh.loops))
    if grids is None:
        raise InputError(
            f"its Multires mask cannot be read in Blender {bpy.app.version_string}, so masked parts would move: "
            "update Eigenmesh, or use Object Mode, where no mask applies"
        )
    return grids


def _has_mask_grids(obj: Object) -> bool:
    """Blender offers to clear a mask if there is one, on the vertices or on the grids."""
    with scratch_copy(obj) as copy, bpy.context.temp_override(object=copy, active_object=copy):
        attributes = mesh_of(copy).attributes
        if MASK in attributes:
            attributes.remove(attributes[MASK])
        return bool(bpy.ops.mesh.customdata_mask_clear.poll())  # type: ignore[call-arg]


def _find_grids(blocks: list["_Block"], corner_count: int) -> Array | None:
    """The mask is the one array with a record for each corner that points to a block of its level's size."""
    at_address = {block.address: block.content for block in blocks}
    for block in blocks:
        if block.count == corner_count and len(block.content) == block.count * _MASK_RECORD.itemsize:
            records = np.frombuffer(block.content, _MASK_RECORD)
            grids = [at_address.get(address, b"") for address in records["values"].tolist()]
            side = math.isqrt(len(grids[0]) // 4)
            is_of_level = (records["level"] == (side - 1).bit_length()).all()
            if side > 1 and is_of_level and all(len(grid) == 4 * side**2 for grid in grids):
                return np.frombuffer(b"".join(grids), "<f4").reshape(-1, side, side)
    return None


def label_grids(base: Mesh) -> None:
    """Give each corner its place on a regular polygon. Subdivision interpolates that, and `sample` reads it back."""
    sizes = on_corners(base, polygon_sizes(base))
    ranks = np.arange(len(sizes)) - on_corners(base, polygon_starts(base))
    angles = 2 * np.pi * ranks / sizes
    write_attribute(base, _PLACE, np.column_stack([np.cos(angles), np.sin(angles), sizes]), "CORNER")
    write_attribute(base, _FACE, polygon_starts(base), "FACE")


def sample(subdivided: Mesh, grids: Array) -> Array:
    """(n,) the value of `grids` at each vertex of a mesh that was labelled and then subdivided."""
    labels = read_attribute(subdivided, _PLACE).astype(np.float64)
    places, sizes = (labels[:, 0] + 1j * labels[:, 1]).reshape(-1, 4), np.rint(labels[::4, 2])
    steps = 2 * np.pi / sizes
    ranks = np.rint(np.angle(places.mean(axis=1)) / steps) % sizes
    corners = read_attribute(subdivided, _FACE) + ranks.astype(np.intp)

    # With its corner turned to 1, a grid covers the kite x A + y B + m x y (A + B), for edge middles A and B.
    places = places * np.exp(-1j * ranks * steps)[:, None]
    cosines, sines = np.cos(steps)[:, None], np.sin(steps)[:, None]
    total, difference = 2 * places.real / (1 + cosines), 2 * places.imag / sines
    m = 1 / (1 + cosines) - 1
    linear = 1 - m * difference
    x = (total + difference) / (linear + np.sqrt(np.maximum(linear**2 + 2 * m * (total + difference), 0)))
    last = grids.shape[1] - 1
    columns, rows = (np.rint(along * last).clip(0, last).astype(np.intp) for along in (x, x - difference))

    values = np.zeros(len(subdivided.vertices), np.float32)
    np.maximum.at(values, read_attribute(subdivided, ".corner_vert"), grids[corners[:, None], rows, columns].ravel())
    return values


class _Block(NamedTuple):
    address: int
    """What pointers to it hold."""
    count: int  # type: ignore[assignment]
    content: memoryview


def _blocks(content: memoryview) -> Iterator[_Block]:
    """Blender 5 has a longer file header, which gives its own length, and 64-bit sizes in its block headers."""
    is_wide = bytes(content[7:9]).isdigit()
    header = struct.Struct("<4siQqq" if is_wide else "<4siQii")
    start = int(bytes(content[7:9])) if is_wide else len(b"BLENDER-v405")
    while start + header.size <= len(content):
        code, second, address, fourth, count = header.unpack_from(content, start)
        end = start + header.size + (fourth if is_wide else second)
        if end < start + header.size:  # Not the header that is known here.
            return
        if code == b"DATA":
            yield _Block(address, count, content[start + header.size : end])
        start = end
