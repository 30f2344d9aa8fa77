"""A tiny copy of each asset, from which its thumbnail is drawn when wanted, even if its drive is away."""

import zlib

import numpy as np

from ..arrays import Array
from ..geometry.decimation import decimate
from ..geometry.surface import Surface
from .proxies import even_samples, light_mesh
from .strays import without_strays

_POINTS = 800
"""Enough for a thumbnail of 128 pixels."""
_MOST_BYTES = 14_000
"""With the features and descriptors, an asset stays under 50 kB."""
_TOP_STEP = 4095
"""Coordinates have 12 bits."""


def make_preview(surface: Surface, up: str = "z") -> bytes:
    """At most 14 kB: a simplified mesh or, if the shape has too many parts for that, samples of it."""
    surface = without_strays(surface)
    data = b""
    if not surface.is_cloud and surface.island_count < _POINTS / 2:
        points, triangles = decimate(*light_mesh(surface), _POINTS)
        data = _pack(points, triangles, up) if len(points) < 2**16 else b""
    return data if 0 < len(data) <= _MOST_BYTES else _pack(even_samples(surface).points, np.empty((0, 3)), up)


def _pack(points: Array, triangles: Array, up: str) -> bytes:
    points = points if up == "z" else points[:, [0, 2, 1]] * [1, -1, 1]
    steps = np.rint((points - points.min(axis=0)) * (_TOP_STEP / np.ptp(points, axis=0).max()))
    numbers = np.vstack([[len(points), 0, 0], steps, triangles]).astype("<u2", order="C")
    return zlib.compress(numbers.view(np.uint8).T.tobytes())  # High bytes are alike, and compress better together.


def _unpack(data: bytes) -> tuple[Array, Array]:
    numbers = np.frombuffer(zlib.decompress(data), np.uint8).reshape(6, -1).T.copy().view("<u2")
    count = int(numbers[0, 0])
    return numbers[1 : count + 1], numbers[count + 1 :]


def preview_surface(data: bytes) -> Surface:
    return Surface(*_unpack(data))


def draw_preview(data: bytes, size: int = 128) -> Array:
    """(size, size, 4) uint8 pixels on a clear background."""
    from ..drawing.render import render

    if not data:
        return np.zeros((size, size, 4), np.uint8)
    points, triangles = _unpack(data)
    return render(points, triangles if len(triangles) else None, size=size)
