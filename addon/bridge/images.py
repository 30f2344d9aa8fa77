"""Blender's images as arrays, with the top row first."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError

_RESULT_OF = "eigenmesh_result_of"


def read_pixels(image: Any) -> dict[str, Any]:
    """The `pixels` (h, w, channels) and whether they are `linear`, as Blender holds 16-bit and float pictures."""
    if image.type in ("RENDER_RESULT", "COMPOSITING"):
        raise InputError("Blender gives no access to a render's pixels: save it, and open the file")
    if image.source == "TILED":
        raise InputError("it has UDIM tiles: open one tile as an image of its own")
    width, height = image.size
    if not width * height:
        raise InputError("it has no pixels: its file is missing, damaged or not a picture")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    if not image.is_float:
        pixels *= 255
        pixels = np.rint(pixels, out=pixels).astype(np.uint8)
    return {"pixels": pixels[::-1], "linear": image.is_float and not image.colorspace_settings.is_data}


def source_of(image: Any) -> Any:
    """The image that this one is a result of, or else itself."""
    return image.get(_RESULT_OF, {}).get("image") or image


def store_image(source: Any, kind: str, rgba: Array) -> Any:
    """Keep (h, w, 4) uint8 pixels in the .blend, as this `kind` of result for `source` and in place of the last one."""
    height, width = rgba.shape[:2]
    image: Any = bpy.data.images.new(f"{source.name} {kind}", width, height, alpha=True)
    for earlier in list(bpy.data.images):
        if (
            earlier != source
            and not earlier.library
            and source_of(earlier) == source
            and earlier[_RESULT_OF]["kind"] == kind
        ):
            name = earlier.name
            earlier.user_remap(image)
            bpy.data.images.remove(earlier)
            image.name = name
    image[_RESULT_OF] = {"image": source, "kind": kind}
    image.pixels.foreach_set((rgba[::-1] * np.float32(1 / 255)).ravel())
    image.pack()
    image.use_fake_user = True
    return image
