"""Splitting a picture into regions."""

from typing import Any

import bpy
import numpy as np

from ...core.drawing.colors import color_labels
from ...core.errors import InputError
from ...core.results import counted
from ...core.segmentation.options import ImageOptions
from ..bridge.images import read_pixels, source_of, store_image
from ..processes.client import Job
from .tool import Tool


def _editor(context: Any) -> Any:
    return context.space_data if isinstance(context.space_data, bpy.types.SpaceImageEditor) else None


class SegmentImage(Tool):
    """Split the picture into regions by colour, texture and edges, as a new label image and a new overlay."""

    bl_idname = "eigenmesh.segment_image"
    bl_label = "Segment Image"
    option_sets = (ImageOptions,)
    group, icon = "Image", "IMAGE_DATA"
    menus = ("IMAGE_MT_image",)

    image: bpy.props.StringProperty(  # type: ignore[valid-type]
        description="The image's name, in place of the one that the editor shows", options={"HIDDEN", "SKIP_SAVE"}
    )

    def targets(self, context: Any) -> list[Any]:
        shown = getattr(context, "edit_image", None)
        image = bpy.data.images.get(self.image) if self.image else shown
        if not image:
            raise InputError(f"there is no image named {self.image!r}" if self.image else "open an image first")
        return [source_of(image)]

    def read(self, context: Any, target: Any) -> Job:
        return Job("segment_image", {**read_pixels(target), "overlay": True}, self.settings())

    def write(self, context: Any, target: Any, result: Any) -> str:
        colors = np.column_stack([color_labels(np.arange(result.parts)), np.ones(result.parts)])
        labels = store_image(target, "labels", np.round(255 * colors).astype(np.uint8).take(result.labels, axis=0))
        overlay = store_image(target, "overlay", result.overlay)
        if editor := _editor(context):
            editor.image = overlay
        return f"found {counted(result.parts, 'part')}, in {labels.name!r} and {overlay.name!r}"
