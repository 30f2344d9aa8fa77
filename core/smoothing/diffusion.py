"""The implicit filter, which multiplies a wave of eigenvalue k^2 by 1 / (1 + (t k^2)^2).

That is one backward step of surface diffusion (Desbrun et al. 1999, to second order). Its matrix M + t^2 L M^-1 L is
never formed: it is the product of M + itL and its conjugate, each as sparse and as well conditioned as L itself.
"""

from typing import NamedTuple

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
_LEAST_COHERENCE = 1e-3  # Keeps the time above zero where the normals cancel altogether.
_LEAST_MASS = 1e-30  # For a point that only diagonals reach.
_LEAST_TAPER = 1e-4  # Keeps the system regular at points that fixed ones all but surround.
_TOLERANCE, _TOLERANCE_POINTS = 1e-5, 5000  # The denser a mesh, the smaller its moves, and the fewer digits matter.
_TOLERANCE_RANGE = 0.1, 25  # How far that goes, either way.


def time_of(size: float | Array) -> Array:
    """The t at which a wavelength of `size` is halved."""
    return np.square(np.divide(size, 2 * np.pi))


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
        return weigh_edges(surface, weights, fixed), np.maximum(sum_by(edges, squares / 4, len(fixed)), _LEAST_MASS)

    return surface.remember(("smoothing laplacian", weights, content_key(fixed)), assemble)


class AveragedNormals(NamedTuple):
    normals: Array
    """(N, 3) without detail finer than the size."""
    times: Array
    """(N,) the t that fits the shape around each point."""
    taper: Array
    """Weights of the points inside, which fade at a patch's edge, where a ripple's slope would pass for curvature."""


class _Subgraph:
    """Some points of a graph, with the edges among them. `dirichlet` sums each one's weights to the others."""

    def __init__(self, stiffness: csr_array, members: Array) -> None:
        self.rows: slice | Array = slice(None)
        self.dirichlet: float | Array = 0.0
        if not members.all():
            self.rows = np.flatnonzero(members)
            count, numbers = len(self.rows), np.where(members, np.cumsum(members, dtype=np.int32) - 1, -1)
            parts = np.empty(stiffness.nnz), np.empty(stiffness.nnz, np.int32), np.zeros(count + 1, np.int32)
            self.dirichlet = np.zeros(count)
            _cut_out(stiffness.indptr, stiffness.indices, stiffness.data, numbers, *parts, self.dirichlet)
            stiffness = csr_array((parts[0][: parts[2][-1]], parts[1][: parts[2][-1]], parts[2]), shape=(count, count))
        self.levels = Multigrid(stiffness)


class Diffusion:
    """The filter on a graph. Points not `inside` cut it into patches; of those inside, only the `free` ones change."""

    def __init__(self, stiffness: csr_array, masses: Array, inside: Array, free: Array) -> None:
        self.stiffness, self.masses = stiffness, masses
        self._inside = _Subgraph(stiffness, inside)
        self._free = self._inside if np.array_equal(inside, free) else _Subgraph(stiffness, free)
        self._free_inside = slice(None) if self._free is self._inside else np.flatnonzero(free[inside])
        self._tolerance = _TOLERANCE * float(np.clip(len(masses) / _TOLERANCE_POINTS, *_TOLERANCE_RANGE))

    @classmethod
    def on(cls, surface: Surface, weights: str, fixed: Array, selected: Array) -> "Diffusion":
        """For the `selected` points of a surface that is cut along its `fixed` ones, remembered by the surface."""
        key = ("diffusion", weights, content_key(fixed, selected))
        return surface.remember(key, lambda: cls(*laplacian_of(surface, weights, fixed), ~fixed, selected & ~fixed))

    def filter(self, field: Array, times: float | Array) -> Array:
        """The change (N, k) that filters each column of `field`. `times` is one t, or one for each point."""
        rows, change = self._free.rows, np.zeros_like(field)
        system = self._free.levels.shifted(self._free.dirichlet - 1j * (self.masses / times)[rows])
        change[rows] = -system.solve_columns((self.stiffness @ field)[rows], self._tolerance).real
        return change

    def average_normals(self, normals: Array, times: Array) -> AveragedNormals:
        """Average the unit `normals` (N, 3) over the size, and lower `times` (N,) where the shape is thin.

        A finger or a blade narrower than the size is shape, not a bump: its normals cancel when they are averaged.
        """
        rows, inside = self._inside.rows, self._inside
        rates, own = (self.masses / times)[rows], normals[rows]
        sources = np.column_stack([own * rates[:, None], rates])
        sums = inside.levels.shifted(rates + inside.dirichlet).solve_columns(sources, 10 * self._tolerance)
        taper = np.maximum(sums[:, 3], _LEAST_TAPER**2) if np.any(inside.dirichlet) else np.ones(len(sums))
        mean = sums[:, :3] / taper[:, None]
        coherence = np.maximum(row_lengths(mean), _LEAST_COHERENCE)
        capped = np.minimum(coherence, _COHERENT)
        trust = capped * (1 - _COHERENT) / ((1 - capped) * _COHERENT)
        mean /= coherence[:, None]
        thin = np.flatnonzero(trust < 1)
        mean[thin] = unit_rows(mean[thin] * trust[thin, None] + own[thin] * (1 - trust[thin, None]))
        normals, times = normals.copy(), times.copy()
        normals[rows] = mean
        times[rows] *= trust**2
        return AveragedNormals(normals, times, np.maximum(taper, _LEAST_TAPER))

    def heights(self, points: Array, averaged: AveragedNormals) -> Array:
        """How far (N,) to move along the averaged normals to filter the surface.

        Only the part of the mean curvature that varies within the size moves anything, so a ball or a tube of any
        radius stays as it is. The first solve finds that part and the second the move, which is 0 at pinned points.
        """
        rows, free, (normals, times, taper) = self._inside.rows, self._free_inside, averaged
        bending = row_products(normals, self.stiffness @ points)[rows]
        masses, times = self.masses[rows], times[rows]
        shift = -1j * (masses / times)
        curvature = self._inside.levels.shifted(taper * shift).solve(
            -1j * (taper * bending / times), 4 * self._tolerance
        )
        moves = (times * curvature.imag)[free]
        if np.any(self._free.dirichlet) or np.ptp(times) > 0:
            system = self._free.levels.shifted(self._free.dirichlet + shift[free])
            varying = bending - masses * curvature.conj()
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
    dirichlet: Array,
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
                dirichlet[own] -= values[slot]
                continue
            diagonal = count if other == own else diagonal
            weights[count], others[count] = values[slot], other
            count += 1
        weights[diagonal] -= dirichlet[own]
        ends[own + 1] = count
