"""The default way to smooth a shape, and its automatic size."""

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from .creases import Creases
from .diffusion import Diffusion, time_of
from .lines import smooth_lines
from .moves import row_lengths, row_products
from .scope import Scope

SIZE_IN_SPACINGS = 7.5
"""The filter leaves pi / 2 spacings over its size of white noise: a fifth at this size."""
_CLOUD_STRETCH = 1.25  # A cloud's overlapping triangles make its Laplacian softer at the finest scale.
_OVER_NOISE = 1.35  # A mean move of more than this many times the noise is taken from the shape.
_HARMLESS = 1e-3  # A mean move of this share of the root of the area leaves any shape as it was.


def size_for_noise(scope: Scope) -> float:
    """The size that removes three quarters or more of random noise."""
    return SIZE_IN_SPACINGS * scope.spacing * (_CLOUD_STRETCH if scope.surface.is_cloud else 1)


class ImplicitSmoother:
    """Filters one scope at any size, in the units of its surface."""

    def __init__(self, scope: Scope, creases: Creases, weights: str = "delaunay", along_normals: bool = True) -> None:
        self._scope, self._surface, self._creases, self._along_normals = scope, scope.surface, creases, along_normals
        self._free = scope.selected & ~creases.fixed
        self._diffusion = Diffusion.on(scope.surface, weights, creases.fixed, scope.selected)

    def shifts(self, size: float) -> Array:
        """(N, 3) the move of each point, before its influence is applied."""
        surface, diffusion = self._surface, self._diffusion
        shifts = smooth_lines(surface.points, self._creases, size)
        if not self._free.any():
            return shifts
        points = surface.points + shifts
        times = time_of(
            np.minimum(max(size, 1e-12), surface.remember("greatest sizes", lambda: _greatest_sizes(surface)))
        )
        normals, times = diffusion.smooth_normals(_agreeing_normals(surface), times)
        shifts += normals * diffusion.heights(points, normals, times)[:, None]
        if not self._along_normals:
            slides = diffusion.filter(points, times)
            shifts += slides - normals * row_products(normals, slides)[:, None]
        return shifts

    def automatic(self) -> tuple[float, Array]:
        """The size for noise, or less if the mesh is so coarse that its shape would go too; and the shifts."""
        size = size_for_noise(self._scope)
        shifts = self.shifts(size)
        allowed = _HARMLESS * np.sqrt(self._scope.whole.area) * self._scope.whole.scale / self._scope.unit
        for attempt in range(4):
            moved = row_lengths(shifts)[self._free].mean() if self._free.any() else 0.0
            if attempt == 0 and moved > allowed:
                allowed = max(allowed, _OVER_NOISE * self._noise())
            if moved <= 1.05 * allowed:
                break
            size *= np.sqrt(allowed / moved)
            shifts = self.shifts(size)
        return float(size), shifts

    def _noise(self) -> float:
        """The mean height of the noise, from fourth differences, which a smooth shape has next to none of."""
        stiffness, normals = self._diffusion.stiffness, _agreeing_normals(self._surface)
        inverse = 1 / np.maximum(stiffness.diagonal(), 1e-12)
        bulge = row_products(normals, stiffness @ self._surface.points) * inverse * ~self._creases.fixed
        return float(np.abs(stiffness @ bulge * inverse)[self._free].mean() / 1.36)


def _greatest_sizes(surface: Surface) -> Array:
    """(N,) a closed island is not a bump on anything, so no size on it exceeds its own."""
    islands = surface.islands
    areas = np.bincount(islands[surface.triangles[:, 0]], surface.areas) / surface.overlap
    is_open = np.bincount(islands, surface.border) > 0
    return np.where(is_open, 100, np.sqrt(areas) * 0.9)[islands]


def _agreeing_normals(surface: Surface) -> Array:
    """Normals that agree with their neighbours' in sign, which a cloud's own do not."""
    if not surface.is_cloud:
        return surface.normals
    from ..normals.estimate import estimate_normals

    return surface.remember(
        "agreeing normals", lambda: estimate_normals(surface.points, orient=True).normals.astype(float)
    )
