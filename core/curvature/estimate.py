"""Mean, Gaussian and principal curvatures."""

import math

import numpy as np
from scipy.sparse import diags_array

from ..arrays import Array
from ..geometry.surface import Surface
from ..kernels import kernel, over_range
from ..laplacian.matrices import weak_laplacian
from ..laplacian.options import LaplacianOptions
from ..options import expand_options
from .jet_fitting import fit_jets
from .normal_cycles import add_folds, along, sum_facets
from .options import CurvatureOptions
from .results import Curvature


@expand_options()
def compute_curvature(surface: Surface, *, settings: CurvatureOptions) -> Curvature:
    """The curvature at each vertex of a mesh or cloud. Loose vertices get zeros.

    Where the vertices sample a smooth surface, this is the curvature of a fitted cubic (Cazals and Pouget 2005), which
    converges on irregular meshes and at borders. At creases and on coarse or faceted meshes, it is the fold of the
    vertex's edges spread over its area (Cohen-Steiner and Morvan 2003), so flat faces stay at 0.
    """
    frames, forms = surface.remember("curvature", lambda: _estimate(surface))
    if settings.radius:
        forms = _average(surface, frames, forms, settings.radius / surface.scale)
    principal, directions = np.empty((2, len(forms))), np.empty((2, len(forms), 3))
    over_range(
        _diagonalize, len(forms), surface.points - surface.points.mean(axis=0), frames, forms, principal, directions
    )
    k1, k2 = (surface.to_vertices(values) for values in principal / surface.scale)
    return Curvature((k1 + k2) / 2, k1 * k2, k1, k2, *map(surface.to_vertices, directions))


def _estimate(surface: Surface) -> tuple[Array, Array]:
    """Frames (N, 3, 3) of two tangents and the normal, and the xx, xy and yy curvature (N, 3) in them."""
    points, count = surface.points, len(surface.points)
    rings = weak_laplacian(surface, LaplacianOptions())[0]
    frames, fits, forms = np.empty((count, 3, 3)), np.zeros((count, 6)), np.zeros((count, 3))
    _span_tangents(_outward_normals(surface), frames)
    facets = sum_facets(surface)
    unevenness = np.sqrt(np.abs(1 - (facets[:, :3] ** 2).sum(axis=1) / np.maximum(facets[:, 3], 1e-100) ** 2))
    neighborhood = rings.indptr, rings.indices, surface.boundary, unevenness, surface.is_cloud
    over_range(fit_jets, count, points, *neighborhood, frames, fits, grain=4000)
    _add_fits(fits, facets, frames, forms)
    if not surface.is_cloud:
        add_folds(surface, rings, frames, 1 - fits[:, 0], forms)
    return frames, forms


def _outward_normals(surface: Surface) -> Array:
    if not surface.is_cloud:
        return surface.normals
    from ..normals.estimate import estimate_normals

    return np.ascontiguousarray(estimate_normals(surface.points, method="pca", orient=True).normals, np.float64)


def _average(surface: Surface, frames: Array, forms: Array, radius: float) -> Array:
    """One step of heat flow, which spreads the curvature by `radius` in the RMS sense.

    The mean flows as a number, so a sphere keeps its own. The rest flows as a tensor in space.
    """
    from ..linalg.cholesky import factorize

    stiffness, masses = weak_laplacian(surface, LaplacianOptions())
    tangents, mean = frames[:, :2], (forms[:, :1] + forms[:, 2:]) / 2
    tensors = tangents.swapaxes(1, 2) @ (forms - mean * [1, 0, 1])[:, [[0, 1], [1, 2]]] @ tangents
    flow = factorize(diags_array(masses) + min(radius, 100) ** 2 / 4 * stiffness)
    spread = flow.solve(masses[:, None] * np.hstack([mean, tensors.reshape(-1, 9)]))
    xx, xy, _, yy = (tangents @ spread[:, 1:].reshape(-1, 3, 3) @ tangents.swapaxes(1, 2)).reshape(-1, 4).T
    return np.column_stack([spread[:, 0] + (xx - yy) / 2, xy, spread[:, 0] - (xx - yy) / 2])


@kernel
def _span_tangents(normals: Array, frames: Array) -> None:
    """A right-handed frame about each normal (Duff et al. 2017). Where opposite faces cancel, any frame will do."""
    for point in range(len(normals)):
        x, y, z = normals[point, 0], normals[point, 1], normals[point, 2]
        z = z if x * x + y * y + z * z > 0.5 else 1.0
        sign = math.copysign(1.0, z)
        a = -1 / (sign + z)
        frames[point, 0, 0], frames[point, 0, 1], frames[point, 0, 2] = (
            1 + sign * x * x * a,
            sign * x * y * a,
            -sign * x,
        )
        frames[point, 1, 0], frames[point, 1, 1], frames[point, 1, 2] = x * y * a, sign + y * y * a, -y
        frames[point, 2, 0], frames[point, 2, 1], frames[point, 2, 2] = x, y, z


@kernel
def _add_fits(fits: Array, facets: Array, frames: Array, forms: Array) -> None:
    """Add each fit as far as it is trusted, and turn the frame that far to its plane, and the rest to the facets'."""
    for point in range(len(fits)):
        trust = fits[point, 0]
        x, y, z = facets[point, 0], facets[point, 1], facets[point, 2]
        rest = (1 - trust) / max(along(frames, point, 2, x, y, z), 0.01 * facets[point, 3] + 1e-100)
        p = trust * fits[point, 1] - rest * along(frames, point, 0, x, y, z)
        q = trust * fits[point, 2] - rest * along(frames, point, 1, x, y, z)
        rise = math.sqrt(1 + p * p + q * q)
        for k in range(3):
            forms[point, k] += trust * fits[point, 3 + k]
            x, y, z = frames[point, 0, k], frames[point, 1, k], frames[point, 2, k]
            normal = (z - p * x - q * y) / rise
            halfway = (z + normal) / (1 + rise)
            frames[point, 0, k], frames[point, 1, k], frames[point, 2, k] = x + p * halfway, y + q * halfway, normal


@kernel
def _diagonalize(
    start: int, stop: int, offsets: Array, frames: Array, forms: Array, principal: Array, directions: Array
) -> None:
    """The first direction leans away from the shape's middle, so that its sign turns with the shape."""
    for point in range(start, stop):
        mean, half = (forms[point, 0] + forms[point, 2]) / 2, (forms[point, 0] - forms[point, 2]) / 2
        mixed = forms[point, 1]
        spread = math.sqrt(half * half + mixed * mixed)
        principal[0, point], principal[1, point] = mean + spread, mean - spread
        u, v = (half + spread + 1e-100, mixed) if half >= 0 else (mixed, spread - half)
        x, y, z = offsets[point, 0], offsets[point, 1], offsets[point, 2]
        lean = u * along(frames, point, 0, x, y, z) + v * along(frames, point, 1, x, y, z)
        scale = math.copysign(1 / math.sqrt(u * u + v * v), lean)
        for k in range(3):
            directions[0, point, k] = scale * (u * frames[point, 0, k] + v * frames[point, 1, k])
            directions[1, point, k] = scale * (u * frames[point, 1, k] - v * frames[point, 0, k])
