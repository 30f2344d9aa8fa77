"""Blender's images as arrays, with the top row first."""

from typing import TypedDict

import bpy
import numpy as np
from bpy.types import ID, Image

from ...core.arrays import Array
from ...core.errors import InputError
from . import ownership
from .ownership import Mark

_RESULT_OF = "eigenmesh_result_of"


class Pixels(TypedDict):
    pixels: Array
    """(h, w, channels)"""
    linear: bool
    """Whether they are linear light, as Blender holds 16-bit and float pictures."""


def read_pixels(image: Image) -> Pixels:
    if image.type in ("RENDER_RESULT", "COMPOSITING"):
        raise InputError("Blender gives no access to a render's pixels: save it, and open the file")
    if image.source == "TILED":
        raise InputError("it has UDIM tiles: open one tile as an image of its own")
    width, height = np.array(image.size)
    if not width * height:
        raise InputError("it has no pixels: its file is missing, damaged or not a picture")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())  # type: ignore[arg-type]
    if image.is_float:
        space = image.colorspace_settings
        return {"pixels": pixels[::-1], "linear": not (space and space.is_data)}
    pixels *= 255
    return {"pixels": np.rint(pixels, out=pixels).astype(np.uint8)[::-1], "linear": False}


def source_of(image: Image) -> Image:
    """The image that this one is a result of, or else itself."""
    source = image.get(_RESULT_OF, {}).get("image")
    return source if isinstance(source, Image) else image


def store_image(source: ID, kind: str, rgba: Array, is_data: bool = False) -> Image:
    """Keep (h, w, 4) uint8 pixels in the .blend, as this `kind` of result for an image or a mesh.

    It takes the place of the last one, unless that has been painted on.
    """
    height, width = rgba.shape[:2]
    earlier = [image for image in our_images(source) if image[_RESULT_OF]["kind"] == kind]
    image = bpy.data.images.new(f"{source.name} {kind}", width, height, alpha=True, is_data=is_data)
    for replaced in earlier:
        name = replaced.name
        replaced.user_remap(image)
        bpy.data.images.remove(replaced)
        image.name = name
    image[_RESULT_OF] = {"image": source, "kind": kind}
    image.pixels.foreach_set((rgba[::-1] * np.float32(1 / 255)).ravel())  # type: ignore[arg-type]
    image.pack()
    image.use_fake_user = True
    ownership.seal_block(image, _mark(rgba))
    return image


def our_images(source: ID | None = None) -> list[Image]:
    """The untouched results for one image or mesh, or for all."""
    results = [image for image in bpy.data.images if image.get(_RESULT_OF) and image != source]
    if source is not None:
        results = [image for image in results if image[_RESULT_OF].get("image") == source]
    return [image for image in results if _is_untouched(image)]


def discard_images(source: ID | None = None) -> int:
    """Remove those of `our_images` that no material or texture uses. Returns how many."""
    ours = our_images(source)
    users = bpy.data.user_map(subset=ours) if ours else {}
    shown_only = [image for image in ours if all(isinstance(user, bpy.types.Screen) for user in users[image])]
    bpy.data.batch_remove(shown_only)
    return len(shown_only)


def _is_untouched(image: Image) -> bool:
    """One that the user has saved to a file is no longer packed."""
    if not image.packed_file or not np.array(image.size).all():
        return False
    return ownership.is_our_block(image, _mark(read_pixels(image)["pixels"]))


def _mark(pixels: Array) -> Mark:
    return Mark.of_bytes("image", pixels.tobytes())
