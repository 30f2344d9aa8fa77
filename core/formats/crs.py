"""Coordinate reference systems: refusing degrees, and carrying a system in the comments of a header."""

import re
from collections.abc import Iterable

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .layout import Layout
from .shape import bulk_bounds

_GEOGRAPHIC = re.compile(
    r'(?is)\s*(?:(?:COMPD_CS|COMPOUNDCRS)\s*\["[^"]*",\s*|BOUNDCRS\s*\[\s*SOURCECRS\s*\[\s*)*'
    r'(?:GEOGCS|GEOGCRS|GEOGRAPHICCRS|GEODCRS(?=.*CS\[ellipsoidal))\s*\[\s*"([^"]*)"'
)
_COMMENT = re.compile(r"(crs|geokeys) (.+)")
_PIECE = re.compile(r".{1,200}(?<! )(?! )")
"""Open3D and MeshLab cannot read a long comment, and every reader strips the spaces at its ends."""
_NEEDLE = 100
"""A degree is 100 km, so any terrain in degrees is this many times taller than it is wide."""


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
