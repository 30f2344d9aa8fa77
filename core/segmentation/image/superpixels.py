"""A picture as a graph of superpixels, with how strong a contour runs between each two.

The cues are those of Martin, Fowlkes and Malik (2004): colour and texture, compared across a boundary both between its
two superpixels and between two half discs. Their weights are tuned together, by the scores that
scripts/benchmarks/segmentation.py measures.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans, vq

from ...arrays import Array
from ...geometry.graph import Graph, contract, sum_edges
from ...geometry.measures import sum_by
from ...linalg.dense import matmul
from ...vectors import row_lengths, unit_rows
from ..clustering import ward_clusters


class _HistogramCue(NamedTuple):
    blur: float
    """How far like codewords share their counts, in squared distances between neighbouring ones."""
    local_weight: float
    """Of the difference between the two superpixels."""
    disc_weight: float
    """Of that between the two half discs."""


_COLOR = _HistogramCue(blur=1.5, local_weight=2, disc_weight=5)
_TEXTURE = _HistogramCue(blur=0.7, local_weight=1, disc_weight=7)
"""One superpixel holds too little of a texture, so the half discs count for more."""
_MEAN_COLOR_WEIGHT, _GRADIENT_WEIGHT = 2, 3
_USUAL_CONTRAST, _USUAL_GRADIENT = 4.5, 2.7
"""What the two weighted kinds of cue come to in a photograph. Dividing by them brings contours to about 1."""
_COMPACTNESS = 3
"""In clustering, the picture's side counts as this many times the difference between black and white."""
_LEAST_ROUGHNESS = 0.005
"""About one level of a byte: the slope that rounding alone gives a plain area."""
_TEXTURE_SCALES = 0.9, 1.9
"""In pixels: the finest that a JPEG keeps, and an octave above."""
_SURROUND, _SPOT_GAIN, _DIAGONAL = 1.4, 1.4, 0.7
"""The spot filter's outer scale over its inner one, and the gains that make all filters respond about equally."""
_WEBER_GAIN = 50
"""Responses above its inverse count by their logarithm, so that a texture is the same in sun and shade."""
_SAMPLE_FROM, _SAMPLE_STEP = 30_000, 29
"""k-means sees only some of a large picture's pixels. A prime step does not fall in line with the rows."""
_KMEANS_TOLERANCE = 0.002
"""As a share of the features' deviation. Codewords are blurred anyway."""
_CODEWORDS = 32
"""For colours, and for textures (textons): as many as a superpixel's pixels can fill."""
_NOTICEABLE = 0.04
"""Codewords closer than this count as alike, however little else the picture holds."""
_DISC = 0.04
"""The half discs' radius, as a share of the root of the picture's area."""
_CHANNELS = np.array([1, 2.2, 2.2, 1], np.float32)
"""Hue parts things more surely than lightness, which also changes with the light. The last is alpha."""


@dataclass(frozen=True, eq=False)
class Superpixels:
    labels: Array
    """(h, w) each pixel's superpixel."""
    graph: Graph
    """Its weights are the boundaries' lengths, and its volumes the shares of the picture's area."""
    contours: Array
    """(e,) the strength of the contour on each boundary: about 1 on average in a photograph."""
    slopes: Array
    """(e,) the mean step in colour from pixel to pixel across each boundary."""
    hue_contrasts: Array
    """(e,) the distance between the colour histograms of the half discs on its two sides."""
    lightness: Array
    """(n,)."""
    hues: Array
    """(n, d) histograms of colours. Each row sums to 1."""
    textures: Array
    """(n, d) histograms of textons."""


def find_superpixels(lab: Array, count: int, color: float, edges: float) -> Superpixels:
    """`count` superpixels of a picture from `to_lab`. `color` and `edges` weigh the two kinds of cue."""
    height, width, channels = lab.shape
    size = height * width
    lab = lab * _CHANNELS[:channels]
    pixels = lab.reshape(size, -1)
    grid = np.arange(size, dtype=np.int32).reshape(height, width)
    links = np.concatenate([np.stack([g[:-1].ravel(), g[1:].ravel()], axis=1) for g in (grid, grid.T)])
    smooth = ndimage.gaussian_filter(lab, (1, 1, 0)).reshape(size, -1)
    places = np.indices((height, width), np.float32).reshape(2, -1).T / np.float32(size**0.5)
    # Blurring alone would give a clean edge a strip of superpixels of its own.
    features = np.hstack([(smooth + pixels) / 2, _COMPACTNESS * places])
    labels = ward_clusters(links, features, np.ones(size), count)
    pairs, edge_map = contract(links, labels)
    areas = np.bincount(labels)
    lengths = sum_edges(edge_map, np.ones(len(links)), len(pairs))
    centers = sum_by(labels, places, count) / areas[:, None]
    colors = sum_by(labels, pixels, count) / areas[:, None]

    slopes = row_lengths(smooth.take(links[:, 0], axis=0) - smooth.take(links[:, 1], axis=0))
    owners = labels[links[:, 0]]
    inner = edge_map < 0
    roughness = np.bincount(owners, slopes * inner, count) / (np.bincount(owners, inner, count) + 1)
    boundary_slopes = sum_edges(edge_map, slopes, len(pairs)) / lengths
    gradients = np.log1p(boundary_slopes / (roughness[pairs].mean(axis=1) + _LEAST_ROUGHNESS))

    # Texture is what varies within the superpixels, so that a plain edge between two of them is none.
    grain = lab[..., 0] - colors[:, 0].astype(np.float32)[labels].reshape(height, width)
    hues = _histograms(labels, pixels, _COLOR.blur)
    textures = _histograms(labels, _textures(grain), _TEXTURE.blur)
    half_discs = _half_discs(centers, areas, pairs)
    contrast = _MEAN_COLOR_WEIGHT * np.sqrt(row_lengths(colors[pairs[:, 0]] - colors[pairs[:, 1]]))
    hue_contrasts, texture_contrasts = _compare(hues, pairs, half_discs), _compare(textures, pairs, half_discs)
    for (local, wide), cue in ((hue_contrasts, _COLOR), (texture_contrasts, _TEXTURE)):
        contrast += cue.local_weight * local + cue.disc_weight * wide
    contours = color * contrast + _GRADIENT_WEIGHT * edges * gradients
    contours /= _USUAL_CONTRAST * color + _USUAL_GRADIENT * edges
    graph = Graph(pairs, lengths, areas / size)
    cues = contours, boundary_slopes, hue_contrasts[1], colors[:, 0], hues, textures
    return Superpixels(labels.reshape(height, width), graph, *cues)


def _compare(histograms: Array, pairs: Array, half_discs: Array) -> tuple[Array, Array]:
    """The distance across each boundary between its two superpixels, and between its two half discs."""
    local = hellinger(*histograms[pairs.T])
    wide = hellinger(*matmul(half_discs, histograms.astype(np.float32)))
    # Half discs also see an edge from a little way off, where the superpixels themselves are alike.
    return local, np.minimum(wide, 2 * local)


def hellinger(first: Array, second: Array) -> Array:
    """The distance, from 0 to 1, between each two rows of histograms."""
    return row_lengths(np.sqrt(first) - np.sqrt(second)) / np.sqrt(2)


def _textures(lightness: Array) -> Array:
    """(pixels, 10) slopes in four directions and a spot filter, at two scales, with strong responses compressed."""
    responses = []
    for scale in _TEXTURE_SCALES:
        down = scale * ndimage.gaussian_filter(lightness, scale, order=(1, 0))
        along = scale * ndimage.gaussian_filter(lightness, scale, order=(0, 1))
        spots = ndimage.gaussian_filter(lightness, _SURROUND * scale) - ndimage.gaussian_filter(lightness, scale)
        responses += [np.abs(down), np.abs(along), _DIAGONAL * np.abs(down + along), _DIAGONAL * np.abs(down - along)]
        responses.append(_SPOT_GAIN * spots)
    rows = np.stack(responses, axis=2).reshape(lightness.size, -1)
    sizes = row_lengths(rows) + np.float32(1e-9)
    return rows * (np.log1p(_WEBER_GAIN * sizes) / sizes)[:, None]


def _fit_codewords(features: Array) -> Array:
    """k-means, started without chance: from even quantiles of the first feature, and the row farthest from those."""
    sample = features[::_SAMPLE_STEP] if len(features) > _SAMPLE_FROM else features
    ranks = (2 * np.arange(_CODEWORDS) + 1) * len(sample) // (2 * _CODEWORDS)
    seeds = sample[np.argsort(sample[:, 0], kind="stable")[ranks]]
    farthest = sample[vq(sample, seeds)[1].argmax()]
    tolerance = _KMEANS_TOLERANCE * float(sample.std(axis=0).max()) + 1e-9
    return kmeans(sample, np.vstack([seeds, farthest]), thresh=tolerance)[0]


def _histograms(labels: Array, features: Array, blur: float) -> Array:
    """For each superpixel, how its pixels spread over the picture's own codewords. Like codewords share counts."""
    codewords = _fit_codewords(features)
    bins = labels * len(codewords) + vq(features, codewords)[0]
    counts = np.bincount(bins, minlength=(labels.max() + 1) * len(codewords)).reshape(-1, len(codewords))
    squares = ((codewords[:, None] - codewords) ** 2).sum(axis=2, dtype=float)
    spacing = np.median(np.sort(squares, axis=1)[:, 1]) if len(codewords) > 1 else 0
    likeness = np.exp(-squares / (blur * spacing + _NOTICEABLE**2))
    histograms = matmul(counts, likeness / likeness.sum(axis=1, keepdims=True))
    return histograms / histograms.sum(axis=1, keepdims=True)


def _half_discs(centers: Array, areas: Array, pairs: Array) -> Array:
    """(2, e, n) each superpixel's share in the half disc on either side of each boundary."""
    centers = (centers - centers.mean(axis=0)).astype(np.float32)
    middles = centers[pairs].mean(axis=1)
    across = unit_rows(centers[pairs[:, 1]] - centers[pairs[:, 0]])
    squares = (middles**2).sum(axis=1, keepdims=True) + (centers**2).sum(axis=1) - matmul(2 * middles, centers.T)
    squares -= squares.min(axis=1, keepdims=True)
    exponents = np.maximum(squares / (-2 * _DISC**2), -30)  # Lower ones give subnormal numbers, which are slow.
    signed = np.exp(exponents) * areas.astype(np.float32)
    signed *= matmul(across, centers.T) - (across * middles).sum(axis=1, keepdims=True)
    halves = np.stack([signed, -signed]).clip(0)
    return halves / (halves.sum(axis=2, keepdims=True) + np.float32(1e-30))
