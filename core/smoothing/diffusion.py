"""The implicit filter, which multiplies a wave of eigenvalue k^2 by 1 / (1 + (t k^2)^2).

That is one backward step of surface diffusion (Desbrun et al. 1999, to second order). Its matrix M + t^2 L M^-1 L is
never formed: it is the product of M + itL and its conjugate, each as sparse and as well conditioned as L itself.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..arrays import Array
from ..geometry.measures import sum_by, unit_rows
from ..geometry.surface import Surface
from ..laplacian.intrinsic import triangulate
from ..laplacian.matrices import cotangent_laplacian, weak_laplacian
from ..laplacian.options import LaplacianOptions
from ..linalg.multigrid import Multigrid
from .moves import row_lengths, row_products
from .scope import fingerprint

_COHERENT = 0.6  # Where the normals within a size of a point average to less than this, the shape is thin there.


def time_of(size: Any) -> Any:
    """The t at which a wavelength of `size` is halved."""
    return (size / (2 * np.pi)) ** 2


def weigh_edges(surface: Surface, weights: str, fixed: Array) -> csr_array:
    """The stiffness matrix alone; see `laplacian_of`."""
    if weights in ("uniform", "normalized"):
        return weak_laplacian(surface, LaplacianOptions(weights="uniform"))[0]
    return laplacian_of(surface, weights, fixed)[0]


def laplacian_of(surface: Surface, weights: str, fixed: Array) -> tuple[csr_array, Array]:
    """Stiffness, and masses that are areas whatever the weights. No Delaunay edge crosses a line of `fixed` points."""

    def assemble() -> tuple[csr_array, Array]:
        if weights == "delaunay" and fixed.any() and not surface.is_cloud:
            return cotangent_laplacian(surface, triangulate(surface, True, fixed), "voronoi")
        if weights in ("delaunay", "cotangent"):
            return weak_laplacian(surface, LaplacianOptions(weights=weights))
        # With these masses, L of the squared distance from any point is -4 there, as in the plane.
        edges = surface.edges[surface.real_edges]
        squares = row_lengths(surface.points[edges[:, 0]] - surface.points[edges[:, 1]]) ** 2
        return weigh_edges(surface, weights, fixed), np.maximum(sum_by(edges, squares / 4, len(fixed)), 1e-30)

    return surface.remember(("smoothing laplacian", weights, fingerprint(fixed)), assemble)


class Diffusion:
    """The filter on a graph. Points not `inside` cut it into patches; of those inside, only the `free` ones change."""

    def __init__(self, stiffness: csr_array, masses: Array, inside: Array, free: Array) -> None:
        self.stiffness, self.masses = stiffness, masses
        self._inside, self._free = (slice(None) if mask.all() else np.flatnonzero(mask) for mask in (inside, free))
        self._free_inside = slice(None) if free[inside].all() else np.flatnonzero(free[inside])
        self._pinned = Multigrid(_part(stiffness, self._free))

    @classmethod
    def on(cls, surface: Surface, weights: str, fixed: Array, selected: Array) -> "Diffusion":
        """For the `selected` points of a surface that is cut along its `fixed` ones, remembered by the surface."""
        key = ("diffusion", weights, fingerprint(fixed, selected))
        return surface.remember(key, lambda: cls(*laplacian_of(surface, weights, fixed), ~fixed, selected & ~fixed))

    @cached_property
    def _patches(self) -> Multigrid:
        """Everything inside, with nothing pinned and nothing flowing in or out."""
        if isinstance(self._free, slice):
            return self._pinned
        part = self._pinned.matrix if isinstance(self._free_inside, slice) else _part(self.stiffness, self._inside)
        return Multigrid(part - diags_array(part @ np.ones(part.shape[0]), format="csr"))

    def filter(self, field: Array, times: float | Array) -> Array:
        """The change (N, k) that filters each column of `field`. `times` is one t, or one for each point."""
        system = self._pinned.shifted(-1j * (self.masses / times)[self._free])
        change = np.zeros_like(field)
        change[self._free] = -system.solve_columns((self.stiffness @ field)[self._free]).real
        return change

    def smooth_normals(self, normals: Array, times: Array) -> tuple[Array, Array]:
        """Unit normals (N, 3) without detail finer than the size, and `times` (N,), lowered where the shape is thin.

        A finger or a blade narrower than the size is shape, not a bump: its normals cancel when they are averaged.
        """
        rates, own = (self.masses / times)[self._inside], normals[self._inside]
        mean = self._patches.shifted(rates).solve_columns(own * rates[:, None], 1e-4)
        coherence = np.clip(row_lengths(mean), 1e-3, 1 - 1e-9)
        trust = np.minimum(1, coherence / (1 - coherence) * (1 - _COHERENT) / _COHERENT)
        normals, times = normals.copy(), times.copy()
        normals[self._inside] = unit_rows(mean * (trust / coherence)[:, None] + own * (1 - trust)[:, None])
        times[self._inside] *= trust**2
        return normals, times

    def heights(self, points: Array, normals: Array, times: Array) -> Array:
        """How far (N,) to move along `normals` to filter the surface.

        Only the part of the mean curvature that varies within the size moves anything, so a ball or a tube of any
        radius stays as it is. The first solve finds that part and the second the move, which is 0 at pinned points.
        """
        bending = row_products(normals, self.stiffness @ points)[self._inside]
        masses, inner_times, free = self.masses[self._inside], times[self._inside], self._free_inside
        shift = -1j * masses / inner_times
        system = self._patches.shifted(shift)
        curvature = system.solve(-1j * bending / inner_times)
        moves = (inner_times * curvature.imag)[free]
        if self._patches is not self._pinned or np.ptp(times) > 0:
            system = system if self._patches is self._pinned else self._pinned.shifted(shift[free])
            moves = system.solve(-1j * (bending - masses * curvature.conj())[free], 1e-4, guess=1j * moves).imag
        heights = np.zeros(len(points))
        heights[self._free] = moves
        return heights


def _part(matrix: csr_array, rows: slice | Array) -> csr_array:
    return matrix if isinstance(rows, slice) else matrix[rows][:, rows]
