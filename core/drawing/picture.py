"""Pixels that show themselves in a notebook."""

import io

import numpy as np

from ..arrays import Array


class Picture(np.ndarray):
    """A (height, width, 4) uint8 RGBA array. As the value of a notebook's cell, it is shown as an image."""

    def _repr_png_(self) -> bytes | None:
        """None for a slice that is no longer a picture, which the notebook then prints as numbers."""
        from PIL import Image

        if self.dtype != np.uint8 or self.ndim != 3 or self.shape[2] not in (3, 4) or not self.size:
            return None
        file = io.BytesIO()
        Image.fromarray(np.asarray(self)).save(file, "PNG")
        return file.getvalue()

    def __array_wrap__(self, array: Array, context: object = None, return_scalar: bool = False, /) -> Array:  # type: ignore[override]
        """Arithmetic gives plain arrays, and reductions plain numbers."""
        return np.asarray(array)[()]
