"""A shape as it looks from outside: depth images from 26 directions, and what is measured on them.

Modelled assets are full of hidden faces and of faces that point inward. A picture shows neither, so the points that the
views see, each with its normal turned toward the viewer, describe such an asset better than its triangles do.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Array
from ..drawing.raster import draw_points, draw_triangles
from ..geometry.measures import measure_triangles
from ..geometry.sampling import Samples, sample_farthest_points
from ..geometry.surface import Surface
from ..linalg.dense import matmul
from ..vectors import row_lengths, row_products, unit_rows
from .pairs import measure_pairs
from .pooling import moment_factor
from .proxies import drawable_mesh, even_samples

VISIBLE_RANK, HARMONIC_RANK = 16, 10
"""Of the two stored second moments. More rows found no more relatives."""

_PIXELS = 64
_IMAGE_RADIUS = 2.4
"""In mean radii. A rod ends at 2."""
_SPLAT_RADIUS, _SPLAT_SETBACK = 0.71, 2.0
"""In pixels. Samples are drawn behind the triangles, so that a wire thinner than a pixel still shows."""
_CANDIDATES, _VISIBLE_SAMPLES = 12_000, 2048
_WALL_THICKNESS = 0.015
"""What opposite normals count for among the visible samples, at unit area."""
_BLUR = 0.7
"""In pixels. It takes the steps out of an outline."""
_BACKGROUND = -1.5
"""In image radii, so that an outline is an edge even where the shape is farthest."""
_DEPTH_GAIN = 0.3
"""Makes depth about as strong as the roots of its gradients."""
_RINGS, _RING_WIDTH = (0.05, 0.25, 0.45, 0.65, 0.85), 0.1
_RING_POWER = 0.75
"""Of a ring's area, by which its sums are divided. Outer rings, which hold more, count a little more."""
_ORIENTATION_ORDERS, _ANGULAR_ORDERS, _ROTATION_ORDERS = 4, 8, 6
"""The highest harmonics of a gradient's direction, of the place around a ring, and of their difference."""
_INNERMOST_ORDERS = 2
"""The first ring is too small for higher ones."""
_BROAD_VIEW = 0.5
"""Of the largest silhouette. Smaller ones show a shape edge on, where layers cannot be counted."""


@dataclass(frozen=True, eq=False)
class Appearance:
    visible_pairs: Array
    """(VISIBLE_RANK, BINS) `measure_pairs` of what the views see."""
    harmonics: Array
    """(HARMONIC_RANK, HARMONICS) the `moment_factor` of each view's circular harmonics."""
    layers: float
    """The least mean number of surfaces that a line of sight crosses: 1 for a one-sided scan, and 2 for a ball."""
    openness: float
    """How much of what is seen is the surface's back: 0 if it is closed, and 1 for a flat sheet."""


@dataclass(frozen=True, eq=False)
class _Views:
    depths: Array
    """(26, rows, columns) toward the viewer, in pixels; -inf where nothing is seen."""
    seen: Array
    """The same shape: an index into the triangles followed by the samples, or -1."""
    triangle_count: int


def measure_appearance(surface: Surface) -> Appearance:
    """Of a mesh or cloud. The views are fixed to its principal axes."""
    samples = even_samples(surface)
    points, triangles, area = drawable_mesh(surface)
    centre = samples.weights @ samples.points
    offsets = samples.points - centre
    axes = np.linalg.eigh(offsets.T * samples.weights @ offsets)[1]
    # Skewness picks each axis's sign, so that a turned or mirrored shape falls on the same pixels.
    axes *= np.where(samples.weights @ (offsets @ axes) ** 3 < 0, -1, 1)
    zoom = _PIXELS / (2 * _IMAGE_RADIUS * (samples.weights @ row_lengths(offsets)))
    points = matmul(points - centre, zoom * axes)
    sample_normals = samples.normals @ axes
    views = _render(points, triangles, offsets @ (zoom * axes))
    normals = np.vstack([measure_triangles(points, triangles)[2], sample_normals])
    silhouettes = ((views.seen >= 0) & (views.seen < len(triangles))).sum(axis=(1, 2))
    projected_areas = area * zoom**2 * (samples.weights @ np.abs(sample_normals @ _frames()[:, 2].T))
    layers = projected_areas / np.maximum(silhouettes, 1)
    harmonics = _circular_harmonics(views.depths)
    visible, back_share = _visible_samples(views, normals)
    return Appearance(
        visible_pairs=measure_pairs(visible, VISIBLE_RANK),
        harmonics=moment_factor(harmonics / np.sqrt(len(harmonics)), HARMONIC_RANK),
        layers=float(layers[silhouettes >= _BROAD_VIEW * silhouettes.max()].min()),
        openness=2 * min(back_share, 1 - back_share),
    )


@cache
def _frames() -> Array:
    """(26, 3, 3) the right, up and backward axes of views from a cube's faces, edges and corners."""
    backward = unit_rows(np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if any(way)]))
    least_aligned = np.eye(3)[np.abs(backward).argmin(axis=1)]
    right = unit_rows(np.cross(least_aligned, backward))
    return np.stack([right, np.cross(backward, right), backward], axis=1)


def _render(points: Array, triangles: Array, splats: Array) -> _Views:
    size = len(_frames()), _PIXELS, _PIXELS
    depths = np.full(size, -np.inf)
    seen_splats = np.full(size, -1, np.int32)
    seen_triangles = np.full(size, -1, np.int32)
    shares = np.empty((_PIXELS, _PIXELS, 3), np.float32)
    middle = np.array([_PIXELS - 1, _PIXELS - 1, 0]) / 2
    for view, frame in enumerate(_frames()):
        screen = matmul(splats, frame.T) + middle
        screen[:, 2] -= _SPLAT_SETBACK
        draw_points(screen, _SPLAT_RADIUS, depths[view], seen_splats[view])
        screen = matmul(points, frame.T)
        screen += middle
        draw_triangles(screen, triangles, depths[view], seen_triangles[view], shares)
    is_splat = (seen_triangles < 0) & (seen_splats >= 0)
    depths[is_splat] += _SPLAT_SETBACK
    return _Views(depths, np.where(is_splat, len(triangles) + seen_splats, seen_triangles), len(triangles))


def _visible_samples(views: _Views, normals: Array) -> tuple[Samples, float]:
    """Even samples of the pixels at unit area, weighted by how often each is seen, and the share of back faces."""
    pixels = np.flatnonzero(views.seen >= 0)
    area = 4 * len(pixels) / len(views.seen)  # Cauchy: a convex body's area is four times its mean silhouette.
    pixels = np.random.default_rng(0).permutation(pixels)[:_CANDIDATES]
    view, row, column = np.unravel_index(pixels, views.seen.shape)
    frames = _frames()[view]
    middle = (_PIXELS - 1) / 2
    screen = np.column_stack([column - middle, row - middle, views.depths.ravel()[pixels]])
    points = np.einsum("ni,nij->nj", screen, frames) / np.sqrt(area)
    facing = normals[views.seen.ravel()[pixels]]
    is_back = row_products(facing, frames[:, 2]) < 0
    is_triangle = views.seen.ravel()[pixels] < views.triangle_count
    facing[is_back] *= -1
    candidates = Samples(points, facing, np.full(len(pixels), 1 / len(pixels)))
    back_share = float(is_back[is_triangle].mean()) if is_triangle.any() else 0.0
    return sample_farthest_points(candidates, _VISIBLE_SAMPLES, _WALL_THICKNESS)[0], back_share


def _circular_harmonics(depths: Array) -> Array:
    """(views, HARMONICS) unit rows that stay the same if a view is turned in its plane or mirrored.

    Depth, and each harmonic m of its gradient's direction, are summed around rings against each harmonic k of the
    place. Turning the view multiplies such a sum by a phase of order m - k, which its magnitude drops.
    """
    images = np.maximum(depths / (_PIXELS / 2), _BACKGROUND).astype(np.float32)
    images = gaussian_filter((images - _BACKGROUND) / 2, (0, _BLUR, _BLUR))
    down, across = np.gradient(images, axis=(1, 2))
    slopes = np.hypot(across, down)
    directions = (across + 1j * down) / (slopes + np.finfo(np.float32).eps)
    fields = [_DEPTH_GAIN * images, np.sqrt(slopes)]
    for _ in range(_ORIENTATION_ORDERS):
        fields.append(fields[-1] * directions)
    sums = _ring_sums(np.stack([_halve(field) for field in fields], axis=1))
    field, ring, angular, is_invariant = _kept_harmonics()
    kept = sums[:, field, ring, angular]
    values = np.where(is_invariant, kept.real, np.abs(kept))
    return unit_rows(np.sign(values) * np.sqrt(np.abs(values)))


def _halve(images: Array) -> Array:
    rows = images[:, ::2] + images[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]


def _ring_sums(fields: Array) -> Array:
    """(views, fields, rings, 2 K + 1) of complex (views, fields, rows, columns). BLAS is given real matrices."""
    rows = fields.reshape(-1, fields.shape[-1] ** 2)
    basis = _ring_basis().view(np.float32)
    of_real = matmul(rows.real, basis).view(np.complex64)
    of_imaginary = matmul(rows.imag, basis).view(np.complex64)
    return (of_real + 1j * of_imaginary).reshape(*fields.shape[:2], len(_RINGS), -1)


@cache
def _ring_basis() -> Array:
    """(pixels, rings (2 K + 1)) for an image of half the size."""
    steps = np.linspace(-1, 1, _PIXELS + 1)[1::2]
    places = (steps + 1j * steps[:, None]).reshape(-1, 1)
    rings = np.exp(-np.square((np.abs(places) - _RINGS) / _RING_WIDTH) / 2)
    rings /= rings.sum(axis=0) ** _RING_POWER
    waves = np.exp(-1j * np.angle(places) * np.arange(-_ANGULAR_ORDERS, _ANGULAR_ORDERS + 1))
    return (rings[:, :, None] * waves[:, None]).reshape(len(places), -1).astype(np.complex64)


@cache
def _kept_harmonics() -> tuple[Array, Array, Array, Array]:
    """Indices into `_ring_sums`, and whether each sum has no phase. A real field needs no negative orders."""
    kept = []
    for field, m in enumerate([0, *range(_ORIENTATION_ORDERS + 1)]):
        for k, ring in product(range(-_ANGULAR_ORDERS if m else 0, _ANGULAR_ORDERS + 1), range(len(_RINGS))):
            if abs(m - k) <= _ROTATION_ORDERS and (ring or abs(k) <= _INNERMOST_ORDERS):
                kept.append((field, ring, k + _ANGULAR_ORDERS, m == k))
    field, ring, angular, is_invariant = np.array(kept).T
    return field, ring, angular, is_invariant.astype(bool)


HARMONICS = len(_kept_harmonics()[0])
