"""Wear Mask: edge wear and cavities, from the bending within a size."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ..arrays import Array, as_points
from ..drawing.baking import find_texels
from ..errors import InputError
from ..geometry.graph import components
from ..geometry.measures import sum_by
from ..geometry.surface import Surface
from ..options import expand_options
from .bending import FLAT, BendingField, Hinges
from .wear_options import Wear, WearOptions

MOST_PIXELS = 8192
_AUTO_SIZE = 0.02
"""As a share of the root of the area: a twentieth of a cube's side."""
_AUTO_ANGLES = np.radians([30, 60])
"""The automatic full angle leaves a ball dark, and never dims a bevel to make room for a sharper edge."""
_BRIGHTEST = 0.02
"""The share of the area that the automatic full angle makes white."""
_SAMPLES_PER_SIZE = 2
_MOST_SAMPLES_A_SIDE = 16
_RESOLVED = 0.25
"""Where a face and its vertex differ by this much, the mesh is too coarse to blend them, and the face keeps its own."""
_MUCH_OVERLAP = 0.05


@expand_options()
def compute_wear(
    surface: Surface, *, uvs: ArrayLike | None = None, resolution: int = 1024, settings: WearOptions
) -> Wear:
    """Masks of a mesh's ridges and of its valleys, on its vertices and corners and, given `uvs` (m, 3, 2), as an image.

    They measure by how much the surface turns within `size`, so they do not depend on the mesh's density.
    """
    if surface.is_cloud:
        raise InputError("it is a point cloud, and wear needs faces")
    radius = settings.size / surface.scale or _AUTO_SIZE * np.sqrt(surface.area)
    hinges = Hinges.of(surface)
    field = BendingField(surface, hinges, radius)
    places, triangles, areas = _sample(surface, radius)
    angles = field.at(places, triangles)
    full_angle = np.radians(settings.full_angle) or _choose_full_angle(angles, areas)
    samples = _tones(angles, full_angle)

    facets = _find_facets(surface, hinges)
    count = int(facets.max()) + 1
    facet_means = sum_by(facets[triangles], samples * areas[:, None], count)
    facet_means /= np.bincount(facets, surface.areas)[:, None]
    means = facet_means[facets].clip(0, 1)
    at_points = _point_means(surface, facets, means)
    vertices = surface.to_vertices(at_points)
    corners = _corner_values(surface, facets, means, vertices)

    lost = np.maximum(samples - means[triangles], 0).sum(axis=1) @ areas
    missed = float(lost / max(samples.sum(axis=1) @ areas, np.finfo(np.float64).tiny))
    image, notes = (None, ()) if uvs is None else _bake(surface, field, full_angle, uvs, resolution)
    size = float(radius * surface.scale)
    return Wear(vertices, corners, image, size, float(np.degrees(full_angle)), missed, notes=notes)


def transfer_values(values: ArrayLike, sources: ArrayLike, targets: ArrayLike) -> Array:
    """(k, c) values at the (k, 3) `targets`, from (n, c) `values` at the (n, 3) `sources`.

    A target gets the mean of the sources to which it is the nearest; if there are none, the value of its own nearest.
    """
    given, sources, targets = np.asarray(values, np.float64), as_points(sources), as_points(targets)
    if given.ndim != 2 or len(given) != len(sources):
        raise InputError(f"values must have shape ({len(sources)}, c), with a row for each source")
    owners = cKDTree(targets).query(sources)[1]
    counts = np.bincount(owners, minlength=len(targets))
    means = sum_by(owners, given, len(targets)) / np.maximum(counts, 1)[:, None]
    if not counts.all():
        means[counts == 0] = given[cKDTree(sources).query(targets[counts == 0])[1]]
    return means


def _tones(angles: Array, full_angle: float) -> Array:
    """(q, 2) The S-curve hides the facets of a coarse round part, and gives the mask a soft end."""
    shares = np.clip(np.column_stack([angles, -angles]) / full_angle, 0, 1)
    return shares * shares * (3 - 2 * shares)


def _choose_full_angle(angles: Array, areas: Array) -> float:
    order = np.argsort(-np.abs(angles))
    place = np.searchsorted(np.cumsum(areas[order]), _BRIGHTEST * areas.sum())
    return float(np.clip(abs(angles[order[place]]), *_AUTO_ANGLES))


def _sample(surface: Surface, radius: float) -> tuple[Array, Array, Array]:
    """Places that cover each triangle evenly, more on a large one, with their triangles and their shares of area."""
    widths = np.sqrt(2 * surface.areas)
    sides = np.ceil(widths * (_SAMPLES_PER_SIZE / radius)).clip(1, _MOST_SAMPLES_A_SIDE).astype(np.intp)
    places, triangles = [], []
    for side in np.unique(sides).tolist():
        chosen = np.flatnonzero(sides == side)
        places.append((_centers_of_parts(side) @ surface.points[surface.triangles[chosen]]).reshape(-1, 3))
        triangles.append(chosen.repeat(side**2))
    owners = np.concatenate(triangles)
    return np.concatenate(places), owners, (surface.areas / sides**2)[owners]


def _centers_of_parts(side: int) -> Array:
    """(side^2, 3) barycentric centres of the equal triangles into which `side` cuts of each edge divide one."""
    cells = np.indices((side, side)).reshape(2, -1).T
    upright = cells[cells.sum(axis=1) < side] + 1 / 3
    inverted = cells[cells.sum(axis=1) < side - 1] + 2 / 3
    first_two = np.vstack([upright, inverted]) / side
    return np.column_stack([first_two, 1 - first_two.sum(axis=1)])


def _find_facets(surface: Surface, hinges: Hinges) -> Array:
    """(M,) the polygon of each triangle, also where a flat one arrives cut into triangles, as from glTF or STL."""
    is_flat = np.abs(hinges.angles) < FLAT
    on_outline = surface.boundary.copy()
    on_outline[hinges.ends[~is_flat]] = True
    polygons = surface.triangle_polygons[hinges.triangles]
    is_inner = (polygons[:, 0] == polygons[:, 1]) | (is_flat & on_outline[hinges.ends].all(axis=1))
    return components(hinges.triangles[is_inner], len(surface.triangles))


def _point_means(surface: Surface, facets: Array, means: Array) -> Array:
    """(N, 2) Each facet counts by its area and by its angle at the point, neither of which depends on its triangles."""
    lengths = surface.halfedge_lengths**2
    cotangents = (lengths.sum(axis=1, keepdims=True) - 2 * lengths) / (4 * surface.areas[:, None])
    weights = (np.pi / 2 - np.arctan(cotangents)) * np.bincount(facets, surface.areas)[facets, None]
    points, weights = surface.triangles.ravel(), weights.ravel()
    sums = sum_by(points, means.repeat(3, axis=0) * weights[:, None], len(surface.points))
    return sums / np.maximum(np.bincount(points, weights), np.finfo(np.float64).tiny)[:, None]


def _corner_values(surface: Surface, facets: Array, means: Array, vertices: Array) -> Array:
    """An n-gon has one value all over, since any difference between its corners would show its triangles."""
    at_vertices = vertices[surface.faces]
    own = np.where(surface.face_map[:, None, None] < 0, at_vertices, means[surface.face_map, None])
    is_ngon = (np.bincount(facets) > 2)[facets][surface.face_map]
    keeps_own = np.minimum(np.abs(own - at_vertices) / _RESOLVED, 1)
    keeps_own[is_ngon] = 1
    return at_vertices + keeps_own * (own - at_vertices)


def _bake(
    surface: Surface, field: BendingField, full_angle: float, uvs: ArrayLike, resolution: int
) -> tuple[Array, tuple[str, ...]]:
    layout = np.asarray(uvs, np.float64)
    if layout.shape != (len(surface.faces), 3, 2) or not np.isfinite(layout).all():
        raise InputError(f"uvs must be finite, and of shape ({len(surface.faces)}, 3, 2)")
    if not 1 <= resolution <= MOST_PIXELS:
        raise InputError(f"resolution must lie between 1 and {MOST_PIXELS}, not {resolution}")
    texels = find_texels(layout, int(resolution))
    if not len(texels.faces):
        raise InputError("its UVs cover no pixel: unwrap it first")
    points = (surface.vertices - surface.center) / surface.scale
    places = np.zeros((len(texels.faces), 3))
    for corners, shares in zip(surface.faces.T, texels.barycentric.T, strict=True):
        places += points[corners[texels.faces]] * shares[:, None]
    angles = field.at(places, np.maximum(surface.face_map[texels.faces], 0))
    notes = []
    if texels.overlap > _MUCH_OVERLAP:
        notes.append(f"Its UVs overlap on {texels.overlap:.0%} of their area, where one face's mask serves them all.")
    return texels.image(_tones(angles, full_angle)), tuple(notes)
