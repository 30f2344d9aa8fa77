"""Coordinate reference systems: refusing degrees, units of height, and carrying a system in a header's comments."""

import base64
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .layout import Layout
from .shape import TO_SCANNER, Shape, bulk_bounds

_GEOGRAPHIC = re.compile(
    r'(?is)\s*(?:(?:COMPD_CS|COMPOUNDCRS)\s*\["[^"]*",\s*|BOUNDCRS\s*\[\s*SOURCECRS\s*\[\s*)*'
    r'(?:GEOGCS|GEOGCRS|GEOGRAPHICCRS|GEODCRS(?=.*CS\[ellipsoidal))\s*\[\s*"([^"]*)"'
)
_COMMENT = re.compile(r"(crs|geokeys) (.+)")
_PIECE = re.compile(r".{1,200}(?<! )(?! )")
"""Open3D and MeshLab cannot read a long comment, and every reader strips the spaces at its ends."""
_NEEDLE = 100
"""A degree is 100 km, so any terrain in degrees is this many times taller than it is wide."""
_LENGTH_UNIT, _HEIGHT_UNIT = 3076, 4099
"""GeoTIFF keys."""
_METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
"""For each EPSG unit of length."""
_WKT_UNIT = re.compile(r'\b(?:LENGTH)?UNIT\s*\[\s*"[^"]*"\s*,\s*(\d+\.?\d*)')
_SAME_UNIT = 1e-3
"""The two kinds of foot differ by less, which shows in no normal."""
_HEIGHT_DECIMALS = 9


def geographic_name(wkt: str) -> str | None:
    """The name of the system, if its x and y are angles."""
    found = _GEOGRAPHIC.match(wkt)
    return found[1] if found else None


def looks_like_degrees(vertices: Array) -> bool:
    """Whether x and y can only be longitude and latitude: the points form a needle, far from the axis."""
    low, high = bulk_bounds(vertices)
    width, height = (high - low)[:2].max(), (high - low)[2]
    distance = np.abs(low[:2]).min()
    return bool(_are_angles(vertices) and 0 < _NEEDLE * width < min(height, distance))


def _are_angles(vertices: Array) -> bool:
    reach = np.abs(bulk_bounds(vertices)).max(axis=0)[:2]
    return bool(reach.min() <= 90 and reach.max() <= 360)


def refuse_degrees(vertices: Array, system: str | None) -> None:
    """Refuse points in the geographic `system` that a file names, unless they are plainly lengths all the same."""
    if system is not None and _are_angles(vertices):
        raise InputError(
            f"x and y are degrees of longitude and latitude, in the geographic system {system[:80]}. Project the "
            "points to lengths first, as with: pdal translate IN OUT reprojection --filters.reprojection.out_srs=EPSG:N"
        )


def geotiff_keys(directory: bytes) -> dict[int, int]:
    """Those whose value is a code."""
    entries = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)[1:]
    return {key: value for key, location, _, value in entries.tolist() if location == 0}


def height_scale(wkt: str, keys: Mapping[int, int]) -> float:
    """The unit of z in that of x and y, or 1 unless the system states both."""
    length, height = _METRES.get(keys.get(_LENGTH_UNIT, 0)), _METRES.get(keys.get(_HEIGHT_UNIT, 0))
    units = [_WKT_UNIT.findall(part) for part in re.split(r"\b(?:VERT_CS|VERTCRS)\b", wkt, maxsplit=1)]
    if len(units) == 2 and all(units):
        length, height = float(units[0][-1]), float(units[1][0])
    if not length or not height or geographic_name(wkt) is not None or abs(height / length - 1) < _SAME_UNIT:
        return 1.0
    return height / length


def in_one_unit(shape: Shape) -> Shape:
    """The shape with z in the unit of x and y, without which no normal or distance is true."""
    keys = {}
    with suppress(ValueError):  # They may come from a comment, which anyone may have edited.
        keys = geotiff_keys(base64.b64decode(shape.layout.get("geokeys", "").partition(",")[0]))
    scale = shape.layout.get("height_scale") or height_scale(shape.layout.get("crs", ""), keys)
    if scale == 1:
        return shape
    note = (
        f"The file's z has another unit than x and y, and was multiplied by {scale:.7g} to match them. "
        "Outputs that keep the coordinate system get its own unit back."
    )
    shape = _with_heights(shape, shape.vertices[:, 2] * scale, scale)
    return replace(shape, layout=shape.layout | Layout(height_scale=scale), notes=(*shape.notes, note))


def in_declared_units(shape: Shape) -> Shape:
    """The inverse of `in_one_unit`. Heights that did not change get their short decimals back."""
    scale = shape.layout.get("height_scale", 1)
    if scale == 1:
        return shape
    heights = shape.vertices[:, 2] / scale
    short = heights.round(_HEIGHT_DECIMALS)
    return _with_heights(shape, np.where(short * scale == shape.vertices[:, 2], short, heights), 1 / scale)


def _with_heights(shape: Shape, heights: Array, scale: float) -> Shape:
    columns, upward = dict(shape.columns), TO_SCANNER[2]
    if upward in columns and columns[upward].dtype.kind == "f":
        columns[upward] = columns[upward] * scale
    return replace(shape, vertices=np.column_stack([shape.vertices[:, :2], heights]), columns=columns)


def crs_comments(layout: Layout) -> list[str]:
    """The layout's system as short lines of comment."""
    texts = {"crs": layout.get("crs", ""), "geokeys": layout.get("geokeys", "")}
    return [f"{key} {piece}" for key, text in texts.items() for piece in _PIECE.findall(" ".join(text.split()))]


def crs_in_comments(comments: Iterable[str]) -> Layout:
    """The inverse of `crs_comments`."""
    texts = {"crs": "", "geokeys": ""}
    for comment in comments:
        if found := _COMMENT.match(comment):
            texts[found[1]] += found[2].strip()
    return Layout(crs=texts["crs"], geokeys=texts["geokeys"]) if any(texts.values()) else Layout()
