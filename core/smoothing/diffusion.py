"""The implicit filter, which multiplies a wave of eigenvalue k^2 by 1 / (1 + (t k^2)^2).

That is one backward step of surface diffusion (Desbrun et al. 1999, to second order). Its matrix M + t^2 L M^-1 L is
never formed: it is the product of M + itL and its conjugate, each as sparse and as well conditioned as L itself.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..cache import content_key
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..kernels import kernel
from ..laplacian.intrinsic import intrinsic_triangulation
from ..laplacian.matrices import cotangent_laplacian, weak_laplacian
from ..laplacian.options import LaplacianOptions
from ..linalg.multigrid import Multigrid
from ..vectors import row_lengths, row_products, unit_rows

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
            return cotangent_laplacian(surface, intrinsic_triangulation(surface, True, fixed), "voronoi")
        if weights in ("delaunay", "cotangent"):
            return weak_laplacian(surface, LaplacianOptions(weights=weights))
        # With these masses, L of the squared distance from any point is -4 there, as in the plane.
        edges = surface.edges[surface.real_edges]
        squares = row_lengths(surface.points[edges[:, 0]] - surface.points[edges[:, 1]]) ** 2
        return weigh_edges(surface, weights, fixed), np.maximum(sum_by(edges, squares / 4, len(fixed)), 1e-30)

    return surface.remember(("smoothing laplacian", weights, content_key(fixed)), assemble)


class Survey(NamedTuple):
    normals: Array
    """(N, 3) without detail finer than the size."""
    times: Array
    """(N,) the t that fits the shape around each point."""
    taper: Array
    """Weights of the points inside, which fade at a patch's edge, where a ripple's slope would pass for curvature."""


class _Region:
    """Some points of a graph, with the edges among them. `leaks` are the weights of each one's edges that leave."""

    def __init__(self, stiffness: csr_array, members: Array) -> None:
        self.rows: slice | Array = slice(None)
        self.leaks: float | Array = 0.0
        if not members.all():
            self.rows = np.flatnonzero(members)
            count, numbers = len(self.rows), np.where(members, np.cumsum(members, dtype=np.int32) - 1, -1)
            parts = np.empty(stiffness.nnz), np.empty(stiffness.nnz, np.int32), np.zeros(count + 1, np.int32)
            self.leaks = np.zeros(count)
            _cut_out(stiffness.indptr, stiffness.indices, stiffness.data, numbers, *parts, self.leaks)
            stiffness = csr_array((parts[0][: parts[2][-1]], parts[1][: parts[2][-1]], parts[2]), shape=(count, count))
        self.levels = Multigrid(stiffness)


class Diffusion:
    """The filter on a graph. Points not `inside` cut it into patches; of those inside, only the `free` ones change."""

    def __init__(self, stiffness: csr_array, masses: Array, inside: Array, free: Array) -> None:
        self.stiffness, self.masses = stiffness, masses
        self._inside = _Region(stiffness, inside)
        self._free = self._inside if np.array_equal(inside, free) else _Region(stiffness, free)
        self._free_inside = slice(None) if self._free is self._inside else np.flatnonzero(free[inside])
        # The denser the mesh, the smaller the moves, and the fewer of their digits matter.
        self._tolerance = 1e-5 * float(np.clip(len(masses) / 5000, 0.1, 25))

    @classmethod
    def on(cls, surface: Surface, weights: str, fixed: Array, selected: Array) -> "Diffusion":
        """For the `selected` points of a surface that is cut along its `fixed` ones, remembered by the surface."""
        key = ("diffusion", weights, content_key(fixed, selected))
        return surface.remember(key, lambda: cls(*laplacian_of(surface, weights, fixed), ~fixed, selected & ~fixed))

    def filter(self, field: Array, times: float | Array) -> Array:
        """The change (N, k) that filters each column of `field`. `times` is one t, or one for each point."""
        rows, change = self._free.rows, np.zeros_like(field)
        system = self._free.levels.shifted(self._free.leaks - 1j * (self.masses / times)[rows])
        change[rows] = -system.solve_columns((self.stiffness @ field)[rows], self._tolerance).real
        return change

    def survey(self, normals: Array, times: Array) -> Survey:
        """Average the unit `normals` (N, 3) over the size, and lower `times` (N,) where the shape is thin.

        A finger or a blade narrower than the size is shape, not a bump: its normals cancel when they are averaged.
        """
        rows, region = self._inside.rows, self._inside
        rates, own = (self.masses / times)[rows], normals[rows]
        sources = np.column_stack([own * rates[:, None], rates])
        sums = region.levels.shifted(rates + region.leaks).solve_columns(sources, 10 * self._tolerance)
        taper = np.maximum(sums[:, 3], 1e-9) if np.any(region.leaks) else np.ones(len(sums))
        mean = sums[:, :3] / taper[:, None]
        coherence = np.maximum(row_lengths(mean), 1e-3)
        trust = np.minimum(1, coherence / np.maximum(1 - coherence, 1e-9) * (1 - _COHERENT) / _COHERENT)
        mean /= coherence[:, None]
        thin = np.flatnonzero(trust < 1)
        mean[thin] = unit_rows(mean[thin] * trust[thin, None] + own[thin] * (1 - trust[thin, None]))
        normals, times = normals.copy(), times.copy()
        normals[rows] = mean
        times[rows] *= trust**2
        return Survey(normals, times, np.maximum(taper, 1e-4))

    def heights(self, points: Array, survey: Survey) -> Array:
        """How far (N,) to move along the survey's normals to filter the surface.

        Only the part of the mean curvature that varies within the size moves anything, so a ball or a tube of any
        radius stays as it is. The first solve finds that part and the second the move, which is 0 at pinned points.
        """
        rows, free, (normals, times, taper) = self._inside.rows, self._free_inside, survey
        bending = row_products(normals, self.stiffness @ points)[rows]
        masses, times = self.masses[rows], times[rows]
        shift = -1j * (masses / times)
        curvature = self._inside.levels.shifted(taper * shift).solve(
            -1j * (taper * bending / times), 4 * self._tolerance
        )
        moves = (times * curvature.imag)[free]
        if np.any(self._free.leaks) or np.ptp(times) > 0:
            system, varying = (
                self._free.levels.shifted(self._free.leaks + shift[free]),
                bending - masses * curvature.conj(),
            )
            moves = system.solve(-1j * varying[free], 10 * self._tolerance, guess=1j * moves).imag
        heights = np.zeros(len(points))
        heights[self._free.rows] = moves
        return heights


@kernel
def _cut_out(
    starts: Array,
    columns: Array,
    values: Array,
    numbers: Array,
    weights: Array,
    others: Array,
    ends: Array,
    leaks: Array,
) -> None:
    """The Laplacian of the edges among the points whose `numbers` are not -1, in compressed rows."""
    count = 0
    for row in range(len(numbers)):
        own, diagonal = numbers[row], 0
        if own < 0:
            continue
        for slot in range(starts[row], starts[row + 1]):
            other = numbers[columns[slot]]
            if other < 0:
                leaks[own] -= values[slot]
                continue
            diagonal = count if other == own else diagonal
            weights[count], others[count] = values[slot], other
            count += 1
        weights[diagonal] -= leaks[own]
        ends[own + 1] = count
