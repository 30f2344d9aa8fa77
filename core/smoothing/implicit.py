"""The default way to smooth a shape, and its automatic size."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.surface import Surface
from ..vectors import row_lengths, row_products
from .creases import Creases
from .diffusion import Diffusion, time_of
from .displacements import island_volumes, offset_volumes, swept_volumes
from .lines import smooth_lines
from .region import Region
from .unfolding import unfold

SIZE_IN_SPACINGS = 8.0
"""The filter leaves pi / 2 spacings over its size of white noise: a fifth at this size."""
_CLOUD_STRETCH = 1.25  # A cloud's overlapping triangles make its Laplacian softer at the finest scale.
_THIN = 0.3  # Where the time had to be cut to less than this share, sliding would cut corners off the shape.
_HARMLESS = 2e-3  # A mean move of this share of the root of the area leaves any shape as it was.
_VOLUME_SLACK = 0.003  # The filter keeps volume to first order. What exceeds this share is put back.
_WHITE_GAIN = 1.36  # Of fourth differences, on white noise.
_OVER_NOISE = (0.02, 0.12, 0.4, 0.55), (2.2, 1.25, 1.15, 0.6)
"""By the share of a shape that is thin at the size: how many times the noise a mean move may be, and still be noise."""


def size_for_noise(region: Region) -> float:
    """The size that removes three quarters or more of random noise."""
    return SIZE_IN_SPACINGS * region.spacing * (_CLOUD_STRETCH if region.surface.is_cloud else 1)


class _Filtered(NamedTuple):
    displacements: Array
    normals: Array
    shares: Array
    """(N,) the share of the size's time that each point got: below 1 where the shape is thin."""


class ImplicitSmoother:
    """Filters one region at any size, in the units of its surface. `direction` is that of `SmoothOptions`."""

    def __init__(self, region: Region, creases: Creases, weights: str = "delaunay", direction: str = "normal") -> None:
        self._scope, self._surface, self._creases, self._direction = region, region.surface, creases, direction
        self._free = region.selected & ~creases.fixed
        self._diffusion = Diffusion.on(region.surface, weights, creases.fixed, region.selected)

    def displacements(self, size: float) -> Array:
        """(N, 3) the move of each point, before its influence is applied."""
        return self._finish(self._filter(size))

    def automatic(self) -> tuple[float, Array]:
        """The size for noise, or less if the mesh is so coarse that its shape would go too; and the displacements.

        A large move is accepted as far as the noise explains it.
        """
        size = size_for_noise(self._scope)
        filtered = self._filter(size)
        if (harm := self._harm(filtered)) > 1:
            allowed = harm ** self._likeness_to_noise(filtered)
            for _ in range(4):
                if harm <= 1.1 * allowed:
                    break
                size *= np.sqrt(allowed / harm)
                filtered = self._filter(size)
                harm = self._harm(filtered)
        return float(size), self._finish(filtered)

    def _filter(self, size: float) -> _Filtered:
        surface, diffusion = self._surface, self._diffusion
        displacements = smooth_lines(surface.points, self._creases, size)
        if not self._free.any():
            return _Filtered(displacements, displacements, np.ones(len(displacements)))
        points = surface.points + displacements if self._creases.slack.any() else surface.points
        asked = time_of(np.clip(size, 1e-12, surface.remember("greatest sizes", lambda: _greatest_sizes(surface))))
        normals, times, _ = survey = diffusion.survey(_agreeing_normals(surface), asked)
        displacements += normals * diffusion.heights(points, survey)[:, None]
        if self._direction == "free":
            slides = diffusion.filter(points, times)
            displacements += slides - normals * row_products(normals, slides)[:, None]
        return _Filtered(displacements, normals, times / asked)

    def _finish(self, filtered: _Filtered) -> Array:
        surface, displacements = self._surface, filtered.displacements
        if surface.is_cloud or not self._free.any():
            return displacements
        if self._direction != "normal":
            displacements = unfold(surface, displacements, filtered.normals, self._free, filtered.shares > _THIN)
        volumes = np.abs(island_volumes(surface))
        is_whole = np.bincount(surface.islands, ~self._scope.selected) == 0
        return offset_volumes(
            surface,
            displacements,
            self._free * 1.0,
            np.where(is_whole & (volumes > 0), _VOLUME_SLACK * volumes, np.inf),
        )

    def _mean_move(self, filtered: _Filtered) -> float:
        return float(row_lengths(filtered.displacements)[self._free].sum() / max(self._free.sum(), 1))

    def _likeness_to_noise(self, filtered: _Filtered) -> float:
        """From 0 to 1. Noise is measured by fourth differences, of which a smooth shape has next to none.

        The facets of a low-poly model have them too, but much of such a model is thinner than the size.
        """
        stiffness, free = self._diffusion.stiffness, self._free
        inverse = free / np.maximum(stiffness.diagonal(), 1e-12)
        bulges = row_products(_agreeing_normals(self._surface), stiffness @ self._surface.points) * inverse
        noise = np.abs(stiffness @ bulges * inverse).sum() / max(free.sum(), 1) / _WHITE_GAIN
        explained = noise * np.interp(np.count_nonzero(filtered.shares < 0.99) / max(int(free.sum()), 1), *_OVER_NOISE)
        return float(np.interp(self._mean_move(filtered) / max(explained, 1e-300), (1, 1.25), (1, 0)))

    def _harm(self, filtered: _Filtered) -> float:
        """How many times over the move exceeds a harmless one, in distance or in volume."""
        region = self._scope
        harm = self._mean_move(filtered) * region.unit / (_HARMLESS * np.sqrt(region.whole.area) * region.whole.scale)
        if region.selected.all() and (volume := np.abs(island_volumes(self._surface)).sum()):
            harm = max(
                harm, abs(swept_volumes(self._surface, filtered.displacements).sum()) / (2 * _VOLUME_SLACK * volume)
            )
        return float(harm)


def _greatest_sizes(surface: Surface) -> Array:
    """(N,) a closed island is not a bump on anything, so no size on it exceeds its own."""
    islands = surface.islands
    areas = np.bincount(islands[surface.triangles[:, 0]], surface.areas) / surface.overlap
    is_open = np.bincount(islands, surface.boundary) > 0
    return np.where(is_open, 100, np.sqrt(areas) * 0.9)[islands]


def _agreeing_normals(surface: Surface) -> Array:
    """Normals that agree with their neighbours' in sign, which a cloud's own do not."""
    if not surface.is_cloud:
        return surface.normals
    from ..normals.estimate import estimate_normals

    return surface.remember(
        "agreeing normals", lambda: estimate_normals(surface.points, orient=True).normals.astype(float)
    )
