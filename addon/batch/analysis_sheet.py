"""The picture sheet of `analyze`, drawn from the attributes that went into the .blend."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.drawing.colors import color_field, color_labels, field_range
from ...core.drawing.render import Drawing, View, drawn_points
from ...core.drawing.sheet import Tile, save_sheet
from ..bridge.assembly import read_assembly
from ..bridge.attributes import read_attribute, stored_name
from ..bridge.blender import geometry_of
from ..bridge.meshes import read_triangles
from ..bridge.parts import PART
from ..bridge.points import is_cloud

_SIZE = 360
_FIELDS = {
    "mean_curvature": "Mean curvature",
    "gaussian_curvature": "Gaussian curvature",
    **{f"eigenfunction_{number}": f"Eigenfunction {number}" for number in range(1, 5)},
    "heat_signature_0": "Heat kernel signature, fine",
    "heat_signature_5": "Heat kernel signature, coarse",
    "wave_signature_2": "Wave kernel signature",
    "wavelet_signature_1": "Wavelet signature",
}


def draw_sheet(path: Path, objects: Sequence[Object], title: str, up: str) -> Array:
    """Write the sheet of the analysed `objects`, and return its picture of the parts."""
    shape = read_assembly(objects)
    vertices, faces = shape["vertices"], shape["faces"]
    drawing = Drawing(vertices, faces, view=View.of(drawn_points(vertices, faces), up=up), size=_SIZE)
    colors = color_labels(_parts([obj for obj in objects if is_cloud(obj) == (not len(faces))]))
    parts = drawing.paint(face_colors=colors) if len(faces) else drawing.paint(colors)
    tiles = [Tile(drawing.paint(), "Shape"), Tile(parts, "Parts")]
    for name, caption in _FIELDS.items():
        if any(stored_name(obj, name) for obj in objects):
            values, signed = np.concatenate([_field(obj, name) for obj in objects]), "signature" not in name
            colors, low, high = color_field(values, signed, field_range(drawing.sample(values), signed))
            tiles.append(Tile(drawing.paint(colors), caption, (low, high), signed))
    save_sheet(path, tiles, title=title, font=_blender_font())
    return parts


def _field(obj: Object, wanted: str) -> Array:
    """Zeros for an object that is too small to have this result."""
    name = stored_name(obj, wanted)
    return (
        read_attribute(geometry_of(obj), name) if name else np.zeros(geometry_of(obj).attributes.domain_size("POINT"))
    )


def _parts(objects: Sequence[Object]) -> Array:
    """A label for each triangle or point, numbered on from one object to the next."""
    labels, first = [], 0
    for obj in objects:
        own, polygons = _field(obj, PART), read_triangles(geometry_of(obj))[1]
        labels.append(first + (own if polygons is None else own[polygons]))
        first += own.max() + 1
    return np.concatenate(labels)


def _blender_font() -> str | None:
    """The interface's font has the accents that Pillow's own lacks."""
    font = Path(bpy.utils.system_resource("DATAFILES")) / "fonts" / "Inter.woff2"  # type: ignore[attr-defined]
    return str(font) if font.is_file() else None
