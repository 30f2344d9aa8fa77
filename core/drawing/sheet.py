"""Pictures side by side, with captions and colour bars, as one PNG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from typing import IO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Array
from .colors import color_map

_PAPER, _INK, _FAINT_INK = (255, 255, 255), (36, 41, 51), (104, 112, 125)
_GAP, _TITLE, _CAPTION, _BAR = 12, 44, 26, 20  # In pixels, like the sizes of type.
_TITLE_TYPE, _CAPTION_TYPE, _BAR_TYPE, _LEAST_TYPE = 22, 16, 12, 8
_PAPER_INDEX = 255


@dataclass(frozen=True, eq=False)
class Tile:
    """One picture of a sheet."""

    pixels: Array
    """(height, width, 3 or 4) uint8."""
    caption: str = ""
    limits: tuple[float, float] | None = None
    """The range that `color_field` returned, if a colour bar is wanted."""
    signed: bool = False


class _Page:
    def __init__(self, width: int, height: int, font: str | None) -> None:
        self.image = Image.new("RGB", (width, height), _PAPER)
        self._font = cache(partial(ImageFont.truetype, font) if font else ImageFont.load_default)

    def write(self, text: str, at: tuple[float, float], anchor: str, size: int, room: float) -> None:
        """One line of text, made smaller if it is wider than `room`."""
        line = " ".join(text.split())
        fitting = max(int(size * room / max(self._font(size).getlength(line), room)), _LEAST_TYPE)
        ImageDraw.Draw(self.image).text(at, line, _INK if size > _BAR_TYPE else _FAINT_INK, self._font(fitting), anchor)

    def draw_bar(self, limits: tuple[float, float], signed: bool, middle: int, top: int, room: int) -> None:
        half = room // 5
        ramp = np.rint(255 * color_map(signed, 2 * half)).astype(np.uint8)
        self.image.paste(Image.fromarray(np.tile(ramp, (8, 1, 1))), (middle - half, top + 2))
        self.write(f"{limits[0]:.3g}", (middle - half - 6, top + 6), "rm", _BAR_TYPE, half * 1.3)
        self.write(f"{limits[1]:.3g}", (middle + half + 6, top + 6), "lm", _BAR_TYPE, half * 1.3)


def _in_256_colors(sheet: Image.Image) -> Image.Image:
    """The paper keeps a colour of its own, which would otherwise be averaged into an off-white."""
    reduced = sheet.quantize(_PAPER_INDEX, Image.Quantize.MEDIANCUT, kmeans=2)
    palette = bytes(reduced.getpalette() or [])[: 3 * _PAPER_INDEX]
    reduced.putpalette(palette.ljust(3 * _PAPER_INDEX, b"\0") + bytes(_PAPER))
    reduced.paste(_PAPER_INDEX, mask=Image.fromarray((np.asarray(sheet) == _PAPER).all(axis=2)))
    return reduced


def save_sheet(
    file: str | PathLike[str] | IO[bytes],
    tiles: Sequence[Tile],
    *,
    columns: int = 4,
    title: str = "",
    compact: bool = False,
    font: str | None = None,
) -> None:
    """Write `tiles` in rows of `columns` as a PNG.

    `compact` keeps 256 colours, for a third of the file size. `font` is a font file, for text beyond plain English.
    """
    columns = min(columns, len(tiles))
    height, width = (max(tile.pixels.shape[axis] for tile in tiles) for axis in (0, 1))
    below = _CAPTION * any(tile.caption for tile in tiles) + _BAR * any(tile.limits for tile in tiles)
    across, down, header = width + _GAP, height + below + _GAP, _GAP + _TITLE * bool(title)
    page = _Page(_GAP + columns * across, header + math.ceil(len(tiles) / columns) * down, font)
    sheet = page.image
    page.write(title, (sheet.width / 2, header / 2), "mm", _TITLE_TYPE, sheet.width - 2 * _GAP)
    for index, tile in enumerate(tiles):
        middle, top = _GAP + index % columns * across + width // 2, header + index // columns * down
        picture = Image.fromarray(tile.pixels).convert("RGBA")
        sheet.paste(picture, (middle - picture.width // 2, top + (height - picture.height) // 2), picture)
        page.write(tile.caption, (middle, top + height + _CAPTION / 2), "mm", _CAPTION_TYPE, width)
        if tile.limits:
            page.draw_bar(tile.limits, tile.signed, middle, top + height + below - _BAR + 2, width)
    if compact:
        sheet = _in_256_colors(sheet)
    sheet.save(file, "PNG", compress_level=9 if compact else 3)
