"""Splitting shapes and pictures from the command line."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import bpy
import numpy as np

from .... import core
from ....core.drawing.colors import label_palette
from ....core.errors import InputError
from ....core.results import counted
from ....core.segmentation.options import ImageOptions
from ...batch.work import Procedure, Work
from ...bridge.images import read_pixels
from ..command import FileCommand, tool_command

_CAMERA_SUFFIXES = (".jpg", ".jpeg", ".webp")

SEGMENT = tool_command("segment", example="eigenmesh segment creature.obj --parts 6 -o parts.ply")


def segment_picture(work: Work) -> None:
    from PIL import Image

    arguments = {**_read(work.source), **asdict(work.options(ImageOptions))}
    result = core.segment_image(**arguments, overlay=True)
    assert result.overlay is not None
    labels, overlay = Image.fromarray(result.labels.astype(np.uint8)), Image.fromarray(result.overlay)
    labels.putpalette(label_palette(result.parts).tobytes())
    labels.save(work.output(".png"))
    overlay.save(work.output(".overlay.png"), compress_level=1)
    overlay.thumbnail((512, 512))
    work.picture = np.asarray(overlay)
    work.figures |= {"width": labels.width, "height": labels.height, "parts": result.parts}
    work.messages.append(f"found {counted(result.parts, 'part')}")
    work.notes += result.notes


def _read(path: Path) -> Mapping[str, object]:
    """Blender keeps every bit of deep pictures. Only Pillow turns a photo upright, and notices a cut-off one."""
    from PIL import Image, ImageOps

    if path.suffix.lower() not in _CAMERA_SUFFIXES:
        image = bpy.data.images.load(str(path))
        try:
            return dict(read_pixels(image))
        finally:
            bpy.data.images.remove(image)
    try:
        with Image.open(path) as photo:
            return {"pixels": np.asarray(ImageOps.exif_transpose(photo).convert("RGBA"))}
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"it cannot be read as a picture: {error}") from error


SEGMENT_IMAGE = FileCommand(
    procedure=Procedure(
        name="segment-image",
        process=segment_picture,
        reads=(".png", *_CAMERA_SUFFIXES, ".tif", ".tiff", ".bmp", ".tga", ".exr", ".hdr"),
        writes=(".png",),
        companions=(".overlay.png",),
    ),
    help="Split pictures into regions by colour, texture and edges.\n\n"
    "Each input gives NAME.png, an indexed picture whose pixel values are the parts, and NAME.overlay.png.",
    example="eigenmesh segment-image photo.png -o labels.png",
    options=(ImageOptions,),
)
