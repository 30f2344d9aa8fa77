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
from ..vectors import row_lengths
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
_SMALL_FACET = 2.0, 4.0
"""A facet starts to part from its neighbours when they have the first multiple of its area, and has by the second."""
_OPPOSED = 0.5
"""A facet keeps its own value where its cavity times its neighbours' edge wear, or the reverse, reaches this."""
_MOST_WARP = np.radians(30)
"""Two triangles that meet at more were not one quad."""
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
    vertices, corners = _spread_to_corners(surface, facets, means)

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
    """(M,) the polygon of each triangle, also where a flat one or a quad arrives as triangles, as from glTF or STL."""
    is_flat = np.abs(hinges.angles) < FLAT
    on_outline = surface.boundary.copy()
    on_outline[hinges.ends[~is_flat]] = True
    polygons = surface.triangle_polygons[hinges.triangles]
    is_inner = (polygons[:, 0] == polygons[:, 1]) | (is_flat & on_outline[hinges.ends].all(axis=1))
    is_alone = np.bincount(hinges.triangles[is_inner].ravel(), minlength=len(surface.triangles)) == 0
    is_inner |= _are_diagonals(surface, hinges) & is_alone[hinges.triangles].all(axis=1)
    return components(hinges.triangles[is_inner], len(surface.triangles))


def _are_diagonals(surface: Surface, hinges: Hinges) -> Array:
    """(h,) the hinges that cut a curved quad in two: gently bent, and the longest side of both its triangles."""
    lengths = row_lengths(surface.points[hinges.ends[:, 0]] - surface.points[hinges.ends[:, 1]])
    is_longest = np.isclose(lengths[:, None], surface.halfedge_lengths.max(axis=1)[hinges.triangles], atol=0)
    return is_longest.all(axis=1) & (np.abs(hinges.angles) < _MOST_WARP)


def _corner_weights(surface: Surface, facet_areas: Array) -> Array:
    """(M, 3) Each facet counts by its area and by its angle at a point, neither of which depends on its triangles."""
    lengths = surface.halfedge_lengths**2
    cotangents = (lengths.sum(axis=1, keepdims=True) - 2 * lengths) / (4 * surface.areas[:, None])
    return (np.pi / 2 - np.arctan(cotangents)) * facet_areas[:, None]


def _point_means(surface: Surface, values: Array, weights: Array) -> Array:
    """(N, c) from the triangles' (M, c) `values`, by the (M, 3) `weights` of their corners."""
    points, weights = surface.triangles.ravel(), weights.ravel()
    sums = sum_by(points, values.repeat(3, axis=0) * weights[:, None], len(surface.points))
    return sums / np.maximum(np.bincount(points, weights), np.finfo(np.float64).tiny)[:, None]


def _spread_to_corners(surface: Surface, facets: Array, means: Array) -> tuple[Array, Array]:
    """The triangles' (M, 2) `means` at the caller's vertices (n, 2), and at the corners of their faces (m, 3, 2).

    At each point the far smaller facets, as of a bevel, share one value and the others another, so the mask is
    continuous elsewhere. An n-gon has one value all over, since any difference would show its triangles.
    """
    areas = np.bincount(facets, surface.areas)[facets]
    weights = _corner_weights(surface, areas)
    vertices = surface.to_vertices(_point_means(surface, means, weights))
    typical_areas = _point_means(surface, areas[:, None], weights)[:, 0]
    smallness = np.interp(typical_areas[surface.triangles] / areas[:, None], _SMALL_FACET, (0, 1))
    small = surface.to_vertices(_point_means(surface, means, weights * smallness))
    large = surface.to_vertices(_point_means(surface, means, weights * (1 - smallness)))

    ratios = surface.to_vertices(typical_areas)[surface.faces] / areas[surface.face_map, None]
    is_kept = surface.face_map >= 0
    shares = np.interp(ratios, _SMALL_FACET, (0, 1))[..., None] * is_kept[:, None, None]
    corners = shares * small[surface.faces] + (1 - shares) * large[surface.faces]
    own = means[surface.face_map, None]
    keeps_own = np.minimum((own[..., ::-1] * corners).sum(axis=2, keepdims=True) / _OPPOSED, 1)
    keeps_own[(np.bincount(facets) > 2)[facets][surface.face_map]] = 1
    return vertices, corners + is_kept[:, None, None] * keeps_own * (own - corners)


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
