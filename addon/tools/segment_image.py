"""Splitting a picture into regions."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Context, Image

from ...core.drawing.colors import label_palette
from ...core.errors import InputError
from ...core.options import Options, option
from ...core.results import counted
from ...core.segmentation.options import ImageOptions
from ...core.segmentation.results import SegmentedImage
from ..bridge.images import read_pixels, source_of, store_image
from ..processes.client import Job, remote
from .tool import Request, Scope, Tool


@dataclass(frozen=True)
class ImageChoice(Options):
    image: str = option("", "The image's name, in place of the one that the editor shows")


def _the_image(context: Context, request: Request) -> list[Image]:
    name = request.options(ImageChoice).image
    image = bpy.data.images.get(name) if name else getattr(context, "edit_image", None)
    if not image:
        raise InputError(f"there is no image named {name!r}" if name else "open an image first")
    return [source_of(image)]


def read(image: Image, request: Request) -> Job[SegmentedImage]:
    return Job(remote.segment_image, {**read_pixels(image), "overlay": True}, request.options(ImageOptions))


def write(image: Image, result: SegmentedImage, request: Request) -> str:
    assert result.overlay is not None
    colors = np.column_stack([label_palette(result.parts), np.full(result.parts, 255, np.uint8)])
    labels = store_image(image, "labels", colors.take(result.labels, axis=0))
    overlay = store_image(image, "overlay", result.overlay)
    if isinstance(editor := bpy.context.space_data, bpy.types.SpaceImageEditor):
        editor.image = overlay
    return f"found {counted(result.parts, 'part')}, in {labels.name!r} and {overlay.name!r}"


SEGMENT_IMAGE = Tool(
    name="segment_image",
    label="Segment Image",
    help="Split the picture into regions by colour, texture and edges, as a new label image and a new overlay.",
    scope=Scope(_the_image, needs_object_mode=False),
    options=(ImageOptions,),
    read=read,
    write=write,
    panel="Image",
    order=50,
    icon="IMAGE_DATA",
    script_options=(ImageChoice,),
    menus=("IMAGE_MT_image",),
)
