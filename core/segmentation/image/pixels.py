"""Pictures as arrays: checking them, their colours as people see them, and moving between resolutions."""

import math

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...arrays import Array
from ...drawing.colors import label_palette, to_linear
from ...errors import InputError
from ...kernels import fast_kernel, over_range
from ...linalg.dense import matmul

MOST_PIXELS = 200_000_000
_RGB_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8727]], np.float32)
"""From linear sRGB, with white at (1, 1, 1)."""
_ROOTS_TO_LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]], np.float32)
_LAB_TOE = 0.003
"""Added before the cube root in place of CIELAB's linear toe, so that noise in the blacks is not magnified."""
_RANGE_SAMPLE = 100_000
"""The pixels that are enough to find a picture's range."""
_DARK_OUTLIERS, _BRIGHT_OUTLIERS = 0.001, 0.99
"""Quantiles. Lamps and highlights fill more of an HDR picture than negative values do."""
_DIM = 4
"""A picture whose brightest is this many times below white uses only some of its bits."""
_NEARLY_WHOLE = 0.95
"""A smaller reduction would blur the picture and save no time."""
_PIXEL_DISTANCE = 200
"""In upsampling, one small pixel's distance counts as this squared difference in bytes of colour: about 14 levels."""
_PIXELS_PER_LINE = 700
"""An outline is one pixel wider for each so many of the picture's side, so that it shows when fitted to a screen."""


def as_rgba(pixels: ArrayLike, linear: bool) -> Array:
    """(h, w, 4) uint8 sRGB and alpha, from (h, w) or (h, w, 1 to 4) numbers.

    Floats run from 0 to 1, and bytes and 16-bit integers over their whole range. Values beyond that, as in depth maps
    and HDR pictures, and those of dim pictures with more than 8 bits, are fitted into it.
    """
    array = _checked(np.asarray(pixels))
    channels = 1 if array.shape[2] < 3 else 3
    white = {"u1": 255, "u2": 65535}.get(array.dtype.str[1:], 1)
    rgba = np.full((*array.shape[:2], 4), 255, np.uint8)
    if array.shape[2] > channels:
        alpha = array[..., channels]
        rgba[..., 3] = alpha.clip(0) * np.float32(255 / max(white, alpha.max())) + np.float32(0.5)
    if white == 255 and not linear:
        rgba[..., :3] = array[..., :channels]
        return rgba
    low, high = _value_range(array[..., :channels], white)
    levels = np.linspace(0, 1, 65536)
    table = np.searchsorted(to_linear(np.arange(0.5, 255) / 255), levels) if linear else np.round(255 * levels)
    codes = table.astype(np.uint8)
    scale = np.float32(65535 / (high - low))

    def encode(start: int, stop: int) -> None:
        shifted = array[start:stop, :, :channels].astype(np.float32).clip(low, high) - np.float32(low)
        rgba[start:stop, :, :3] = codes.take((shifted * scale).astype(np.int32), mode="clip")

    over_range(encode, len(array), grain=64)
    return rgba


def _value_range(colors: Array, white: float) -> tuple[float, float]:
    """The values that become black and white."""
    step = max(math.isqrt(colors.shape[0] * colors.shape[1] // _RANGE_SAMPLE), 1)
    sample = colors[::step, ::step].astype(float)
    low = min(np.quantile(sample, _DARK_OUTLIERS), 0)
    high = np.quantile(sample, _BRIGHT_OUTLIERS)
    if low == 0 and white / _DIM < high <= white:
        return low, white
    if high > low:
        return low, high
    return low, max(sample.max(), low + 1e-30)


def _checked(array: Array) -> Array:
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or (array.ndim == 3 and not 0 < array.shape[2] < 5):
        raise InputError(f"pixels must be numbers of shape (h, w) or (h, w, 1 to 4), not {array.dtype} {array.shape}")
    if not array.size:
        raise InputError("the picture is empty")
    if array.shape[0] * array.shape[1] > MOST_PIXELS:
        raise InputError(f"the picture has more than {MOST_PIXELS // 10**6} megapixels: scale it down")
    if not np.isfinite([array.min(), array.max()]).all():
        raise InputError("the picture has NaN or infinite values")
    return np.atleast_3d(array)


def downsample(rgba: Array, most: int) -> Array:
    """The picture with at most about `most` pixels."""
    height, width = rgba.shape[:2]
    scale = math.sqrt(most / (height * width))
    if scale > _NEARLY_WHOLE:
        return rgba
    size = math.ceil(width * scale), math.ceil(height * scale)
    return np.asarray(Image.fromarray(rgba).resize(size, Image.Resampling.BOX))


def to_lab(rgba: Array) -> Array:
    """(h, w, 3) float32 CIELAB over 100, plus a channel for alpha if that varies. Hidden colours do not count."""
    light = to_linear(np.arange(256) / 255).astype(np.float32)[rgba[..., :3]]
    roots = np.cbrt(matmul(light.reshape(-1, 3), _RGB_TO_XYZ.T) + np.float32(_LAB_TOE))
    lab = matmul(roots, _ROOTS_TO_LAB.T).reshape(light.shape)
    alpha = rgba[..., 3:] / np.float32(255)
    return lab if alpha.min() == alpha.max() else np.dstack([lab * alpha, alpha])


def upsample_labels(labels: Array, small: Array, rgba: Array) -> Array:
    """The `labels` of the picture `small`, for its original. Near a boundary, a pixel follows its colour."""
    if small.shape == rgba.shape:
        return labels
    large = np.empty(rgba.shape[:2], np.int32)
    over_range(_upsample_labels, len(rgba), labels, np.array(small), rgba, large, grain=200)
    return large


@fast_kernel
def _upsample_labels(start: int, stop: int, labels: Array, small: Array, rgba: Array, large: Array) -> None:
    rows, columns = labels.shape
    for y in range(start, stop):
        down = (y + 0.5) * rows / large.shape[0] - 0.5
        top, bottom = max(round(down) - 1, 0), min(round(down) + 2, rows)
        for x in range(large.shape[1]):
            along = (x + 0.5) * columns / large.shape[1] - 0.5
            left, right = max(round(along) - 1, 0), min(round(along) + 2, columns)
            label, least = labels[top, left], np.inf
            if (
                label != labels[top, right - 1]
                or label != labels[bottom - 1, left]
                or label != labels[bottom - 1, right - 1]
            ):
                for i in range(top, bottom):
                    for j in range(left, right):
                        distance = _PIXEL_DISTANCE * ((i - down) ** 2 + (j - along) ** 2)
                        for k in range(4):
                            here = rgba[y, x, k] * (rgba[y, x, 3] / 255 if k < 3 else 1.0)
                            distance += (here - small[i, j, k] * (small[i, j, 3] / 255 if k < 3 else 1.0)) ** 2
                        if distance < least:
                            label, least = labels[i, j], distance
            large[y, x] = label


def draw_overlay(rgba: Array, labels: Array) -> Array:
    """(h, w, 4) uint8: the picture tinted by its parts, with white lines between them."""
    tints = np.column_stack([label_palette(labels.max() + 1), np.zeros(labels.max() + 1, np.uint8)])
    overlay = (rgba >> 1) + (tints >> 1).take(labels, axis=0)
    overlay[..., 3] = rgba[..., 3]
    width = 1 + min(labels.shape) // _PIXELS_PER_LINE
    lines = np.zeros(labels.shape, bool)
    lines[width:] |= labels[width:] != labels[:-width]
    lines[:, width:] |= labels[:, width:] != labels[:, :-width]
    overlay[lines] = 255
    return overlay
