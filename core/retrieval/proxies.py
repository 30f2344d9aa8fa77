"""Stand-ins of a fixed size for a shape, so that its description depends little on how it was meshed.

A spectrum is fragile: a speck adds an eigenvalue, and a box of eight vertices has only eight. A shape in one piece is
therefore remeshed to a moderate size, without its specks. A shape of several parts has no spectrum as a whole, and
takes that of a cloud of samples, in which parts that touch are joined.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..errors import InputError
from ..geometry.decimation import decimate
from ..geometry.measures import sum_by
from ..geometry.sampling import Samples, sample_by_area, sample_farthest_points
from ..geometry.subdivision import split_long_edges
from ..geometry.surface import Surface
from ..laplacian.matrices import weak_laplacian
from ..laplacian.options import LaplacianOptions
from ..linalg.eigen import lowest_eigenpairs
from ..spectral.filter_banks import wavelet_signature

_LEVELS = 4
SIGNATURE_SIZE = (_LEVELS + 1) * (_LEVELS + 2) // 2 - 1
EIGENVALUES = 50
MODES = 12
"""The eigenpairs kept for biharmonic distances. The l-th counts for about 1 / l^2."""

_EIGENPAIRS = 100
_SCATTERED, _EVEN = 16_384, 2048
_MAIN_SHARE = 0.9
_LONGEST_EDGE = 0.04
_MOST_POINTS, _SIMPLIFIED_POINTS = 4000, 2500
_LEAST_EIGENVALUE = 0.2
"""That of a rod 150 times as long as it is thick. Parts that lie apart count as if such a rod joined them."""


@dataclass(frozen=True, eq=False)
class SpectralProxy:
    """A surface of N points, with `vertices` in the frame of the shape's `points`, and its spectrum at unit area."""

    surface: Surface
    areas: Array
    """(N,), summing to 1."""
    eigenvalues: Array
    """(EIGENVALUES,)."""
    signatures: Array
    """(N, SIGNATURE_SIZE) logarithms: unlike normalised rows, they keep how thin a part is."""
    coordinates: Array
    """(N, MODES)."""


def spectral_proxy(surface: Surface) -> SpectralProxy:
    return surface.remember("spectral stand-in", lambda: _analyze(_remesh(surface)))


def even_samples(surface: Surface) -> Samples:
    """About two thousand evenly spread samples with oriented normals, in the frame of `surface.points`."""
    facing = 0 if surface.is_cloud else 0.015 * np.sqrt(surface.area)
    return surface.remember("even samples", lambda: sample_farthest_points(dense_samples(surface), _EVEN, facing)[0])


def dense_samples(surface: Surface) -> Samples:
    """The sixteen thousand samples from which `even_samples` are chosen."""
    return surface.remember("dense samples", lambda: _sample(surface))


def _sample(surface: Surface) -> Samples:
    if not surface.is_cloud:
        return sample_by_area(surface.points, surface.triangles, _SCATTERED)
    from ..normals.estimate import estimate_normals

    areas = sum_by(surface.triangles, surface.areas, len(surface.points))
    order = np.argsort(np.square(surface.points - surface.points.mean(axis=0)).sum(axis=1))
    # The large triangles around an outlier are no surface.
    shares = np.cumsum(np.minimum(areas, np.quantile(areas, 0.98))[order])
    drawn, counts = np.unique(
        np.searchsorted(shares, (np.arange(_SCATTERED) + 0.5) * shares[-1] / _SCATTERED), return_counts=True
    )
    points = surface.points[order[drawn]]
    return Samples(points, estimate_normals(points, orient=True).normals.astype(float), counts / _SCATTERED)


def light_mesh(surface: Surface) -> tuple[Array, Array]:
    """The mesh's points and triangles, simplified if they are many."""
    if len(surface.points) <= _MOST_POINTS:
        return surface.points, surface.triangles
    return surface.remember("light mesh", lambda: decimate(surface.points, surface.triangles, _SIMPLIFIED_POINTS))


def _remesh(surface: Surface) -> Surface:
    if not surface.is_cloud:
        islands = surface.islands[surface.triangles[:, 0]]
        areas = np.bincount(islands, surface.areas)
        if areas.max() >= _MAIN_SHARE * surface.area:
            main = Surface(surface.points, surface.triangles[islands == areas.argmax()]) if len(areas) > 1 else surface
            points, triangles = light_mesh(main)
            if main is not surface:
                points = points * main.scale + main.center
            if len(points) <= 5 * _MOST_POINTS:
                longest = _LONGEST_EDGE * np.sqrt(surface.area)
                return Surface(*split_long_edges(points, triangles, longest, len(points) + _MOST_POINTS))
    points = even_samples(surface).points
    # The samples of a speck would be tied to the rest by triangles larger than any real ones.
    reach = KDTree(points).query(points, [min(12, len(points))])[0][:, 0]
    return Surface(points[reach <= 3 * np.median(reach)])


def _analyze(proxy: Surface) -> SpectralProxy:
    stiffness, masses = weak_laplacian(proxy, LaplacianOptions())
    if len(masses) <= EIGENVALUES:
        raise InputError(f"a cloud needs over {EIGENVALUES} points on a surface to be described, and has {len(masses)}")
    areas = masses / masses.sum()
    values, vectors = lowest_eigenpairs(stiffness, areas, _EIGENPAIRS + 1, tolerance=1e-2)
    values = np.concatenate([[0], np.maximum(values[1:], _LEAST_EIGENVALUE)])
    # Fading the last pairs out splits no repeated eigenvalue, as a cut at a gap would not, and it cannot jump.
    fading = np.sqrt(np.clip((1 - values / (values[-1] + 1)) / 0.3, 0, 1))
    signatures = np.log(wavelet_signature(values, vectors * fading, _LEVELS) + 1e-2)
    coordinates = vectors[:, 1 : MODES + 1] / values[1 : MODES + 1]
    # Of a repeated eigenvalue that the cut would split, no one vector is better than another.
    coordinates *= np.clip(20 * (1 - values[1 : MODES + 1] / values[MODES + 1]), 0, 1) if values[MODES + 1] > 1 else 1
    return SpectralProxy(proxy, areas, values[1 : EIGENVALUES + 1], signatures, coordinates)
