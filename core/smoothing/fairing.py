"""Fair: the smoothest surface that meets a rim."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array
from ..errors import InputError
from ..geometry.measures import measure_triangles
from ..geometry.surface import Surface
from ..linalg.cholesky import factorize
from ..options import expand_options
from ..results import report_progress
from ..vectors import row_lengths
from .backstop import report_move
from .diffusion import laplacian_of
from .options import FairOptions
from .region import Region, reshaped
from .results import Moved

_ROUNDS = 4
_CRUSHED = 1e-4  # The share of its area at which a triangle is no longer fit to weigh edges by.


@expand_options()
def fair(
    surface: Surface, *, influence: ArrayLike | None = None, mirrors: ArrayLike | None = None, settings: FairOptions
) -> Moved:
    """Replace a region by the smoothest surface that meets its rim.

    The region is where `influence` (n,) is above 0, less any open border; `mirrors` are as for `smooth`. Inside it,
    the first, second or third power of the Laplacian vanishes (Botsch and Kobbelt 2004). The Laplacian is weighed
    again on each result, so that what the region held before leaves next to no trace.
    """
    region = Region.of(surface, influence)
    if surface.is_cloud:
        raise InputError("fairing needs faces, and this is a point cloud")
    region = region.cropped(0.0).mirrored(mirrors)
    shape = region.surface
    notes: tuple[str, ...] = ()
    free = region.selected & ~shape.boundary
    rimless = (np.bincount(shape.islands, ~free) == 0)[shape.islands]
    if rimless.any():
        notes = ("Closed parts that are wholly selected have no rim to meet, and were left as they are.",)
    free &= ~rimless
    displacements, continuity = np.zeros_like(shape.points), settings.continuity
    if free.any():
        displacements = _settle(shape, free, continuity)
        corners = shape.points[shape.triangles[free[shape.triangles].any(axis=1)].ravel()]
        if (
            continuity == "curvature"
            and row_lengths(displacements).max() > 2 * row_lengths(corners - corners.mean(axis=0)).max()
        ):
            displacements = _settle(shape, free, "tangent")
            notes = (*notes, "The rim bends too sharply to be followed in curvature, so it was met in tangent.")
    why_still = "the region is as smooth as it can be" if free.any() else "select a region that has a rim around it"
    return report_move(
        surface,
        region.displacements_of_whole(settings.strength * displacements * region.influence[:, None]),
        why_still,
        notes,
        rebuilds=True,
    )


def _settle(surface: Surface, free: Array, continuity: str) -> Array:
    """Shifts (N, 3) after solving again on each result, for as long as its triangles are sound and the steps shrink."""
    report_progress("Fairing")
    displacements = _solve(surface, free, continuity)
    step, touched = np.abs(displacements).max(), free[surface.triangles].any(axis=1)
    for done in range(1, _ROUNDS):
        report_progress("Fairing", done / _ROUNDS)
        areas = measure_triangles(surface.points + displacements, surface.triangles[touched])[1]
        if (areas < _CRUSHED * surface.areas[touched]).any():
            break
        current = reshaped(surface, surface.points + displacements)
        moves = current.to_vertices(_solve(current, current.least_weights(free) > 0, continuity) * current.scale)
        if np.abs(moves).max() > step:
            break
        displacements, step = displacements + moves, np.abs(moves).max()
    return displacements


def _solve(surface: Surface, free: Array, continuity: str) -> Array:
    """Shifts (N, 3) of the `free` points that minimise the energy of that continuity."""
    stiffness, masses = laplacian_of(surface, "delaunay", surface.boundary)
    rows, displacements = np.flatnonzero(free), np.zeros_like(surface.points)
    if continuity == "position":
        inner, outer = stiffness, diags_array(np.ones(len(masses)), format="csr")
    else:
        # The Laplacian at an open border is a pull on it and no curvature. Specks of area would weigh without bound.
        inverse = ~surface.boundary / np.maximum(masses, 1e-3 * np.median(masses[rows]))
        outer = diags_array(inverse, format="csr") @ stiffness
        inner = (
            diags_array(masses, format="csr")
            if continuity == "tangent"
            else _within(stiffness, masses, ~surface.boundary)
        )
    columns = outer[:, rows]
    matrix = columns.T.tocsr() @ (inner @ columns)
    # A high power of the Laplacian is singular to rounding, so a factor of nearly that matrix only guides the solve.
    factor = factorize((matrix + matrix.T) / 2 + diags_array(1e-12 * matrix.diagonal()))
    right = -(columns.T @ (inner @ (outer @ surface.points)))
    system = LinearOperator(
        (right.size,) * 2, lambda x: (columns.T @ (inner @ (columns @ x.reshape(-1, 3)))).ravel(), dtype=float
    )
    guide = LinearOperator(system.shape, lambda x: factor.solve(x.reshape(-1, 3)).ravel(), dtype=float)
    displacements[rows] = cg(system, right.ravel(), rtol=1e-13, maxiter=20, M=guide)[0].reshape(-1, 3)
    return displacements


def _within(stiffness: csr_array, masses: Array, inside: Array) -> csr_array:
    """The stiffness of the edges `inside`, and a trace of mass, which settles a region that only borders surround."""
    mask = diags_array(inside * 1.0, format="csr")
    part = mask @ stiffness @ mask
    return part + diags_array(1e-3 * masses / masses.sum() - part @ np.ones(len(masses)), format="csr")
