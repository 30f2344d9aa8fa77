"""A picture as a graph of superpixels, with how strong a contour runs between each two.

The cues are those of Martin, Fowlkes and Malik (2004): colour and texture, compared across a border both between its
two superpixels and between two half discs.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import kmeans, vq

from ...arrays import Array
from ...geometry.graph import Graph, contract, sum_edges
from ...geometry.measures import sum_by
from ...vectors import unit_rows
from ..clustering import cluster

_WORDS = 32
_NOTICEABLE = 0.04
"""Words closer than this count as alike, however little else the picture holds."""
_DISC = 0.04
"""The half discs' radius, as a share of the root of the picture's area."""
_CHANNELS = np.array([1, 2.2, 2.2, 1], np.float32)
"""Hue parts things more surely than lightness, which also changes with the light. The last is alpha."""


@dataclass(frozen=True, eq=False)
class Superpixels:
    labels: Array
    """(h, w) each pixel's superpixel."""
    graph: Graph
    """Its weights are the borders' lengths, and its volumes the shares of the picture's area."""
    contours: Array
    """(e,) the strength of the contour on each border: about 1 on average in a photograph."""
    histograms: Array
    """(n, d) of colours and textures. Each row sums to 1."""


def find_superpixels(lab: Array, count: int, color: float, edges: float) -> Superpixels:
    """`count` superpixels of a picture from `to_lab`. `color` and `edges` weigh the two kinds of cue."""
    height, width, channels = lab.shape
    size, lab = height * width, lab * _CHANNELS[:channels]
    grid = np.arange(size, dtype=np.int32).reshape(height, width)
    links = np.concatenate([np.stack([g[:-1].ravel(), g[1:].ravel()], axis=1) for g in (grid, grid.T)])
    smooth = ndimage.gaussian_filter(lab, (1, 1, 0)).reshape(size, -1)
    places = np.indices((height, width), np.float32).reshape(2, -1).T / np.float32(size**0.5)
    # Blurring alone would give a clean edge a strip of superpixels of its own.
    labels = cluster(links, np.hstack([(smooth + lab.reshape(size, -1)) / 2, 3 * places]), np.ones(size), count)
    pairs, edge_map = contract(links, labels)
    areas, lengths = np.bincount(labels), sum_edges(edge_map, np.ones(len(links)), len(pairs))
    centers, colors = (sum_by(labels, values.reshape(size, -1), count) / areas[:, None] for values in (places, lab))

    slopes = _distances(smooth.take(links[:, 0], axis=0), smooth.take(links[:, 1], axis=0))
    owners, inner = labels[links[:, 0]], edge_map < 0
    roughness = np.bincount(owners, slopes * inner, count) / (np.bincount(owners, inner, count) + 1)
    steepness = np.log1p(sum_edges(edge_map, slopes, len(pairs)) / lengths / (roughness[pairs].mean(axis=1) + 0.005))

    # Texture is what varies within the superpixels, so that a plain edge between two of them is none.
    grain = lab[..., 0] - colors[:, 0].astype(np.float32)[labels].reshape(height, width)
    hues, textures = _histograms(labels, lab.reshape(size, -1), 1.5), _histograms(labels, _textures(grain), 0.7)
    sides = _half_discs(centers, areas, pairs)
    contrast = 2 * np.sqrt(_distances(*colors[pairs.T]))
    for histograms, near, far in ((hues, 2, 5), (textures, 1, 7)):
        # Half discs also see an edge from a little way off, where the superpixels themselves are alike.
        local, wide = hellinger(*histograms[pairs.T]), hellinger(*sides @ histograms.astype(np.float32))
        contrast += near * local + far * np.minimum(wide, 2 * local)
    contours = (color * contrast + 3 * edges * steepness) / (4.5 * color + 2.7 * edges)
    graph = Graph(pairs, lengths, areas / size)
    return Superpixels(labels.reshape(height, width), graph, contours, np.hstack([hues, textures]) / 2)


def hellinger(first: Array, second: Array) -> Array:
    """The distance, from 0 to 1, between each two rows of histograms."""
    return _distances(np.sqrt(first), np.sqrt(second)) / np.sqrt(2)


def _distances(first: Array, second: Array) -> Array:
    steps = first - second
    return np.sqrt(np.einsum("ij,ij->i", steps, steps))


def _textures(lightness: Array) -> Array:
    """(pixels, 10) slopes in four directions and a spot filter, at two scales, with strong responses compressed."""
    responses = []
    for scale in (0.9, 1.9):
        down, along = (scale * ndimage.gaussian_filter(lightness, scale, order) for order in ((1, 0), (0, 1)))
        spots = 1.4 * (ndimage.gaussian_filter(lightness, 1.4 * scale) - ndimage.gaussian_filter(lightness, scale))
        responses += [np.abs(down), np.abs(along), 0.7 * np.abs(down + along), 0.7 * np.abs(down - along), spots]
    rows = np.stack(responses, axis=2).reshape(lightness.size, -1)
    sizes = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + np.float32(1e-9)
    return rows * (np.log1p(50 * sizes) / sizes)[:, None]


def _histograms(labels: Array, features: Array, blur: float) -> Array:
    """For each superpixel, how its pixels spread over the picture's own k-means words. Like words share counts."""
    sample = features[:: 29 if len(features) > 30_000 else 1]
    spread = sample[np.argsort(sample[:, 0], kind="stable")[(2 * np.arange(_WORDS) + 1) * len(sample) // (2 * _WORDS)]]
    farthest = sample[vq(sample, spread)[1].argmax()]
    words = kmeans(sample, np.vstack([spread, farthest]), thresh=0.002 * float(sample.std(axis=0).max()) + 1e-9)[0]
    counts = np.bincount(labels * len(words) + vq(features, words)[0], minlength=(labels.max() + 1) * len(words))
    gaps = ((words[:, None] - words) ** 2).sum(axis=2, dtype=float)
    likeness = np.exp(
        -gaps / (blur * np.median(np.sort(gaps, axis=1)[:, 1:2] if len(words) > 1 else 0) + _NOTICEABLE**2)
    )
    histograms = counts.reshape(-1, len(words)) @ (likeness / likeness.sum(axis=1, keepdims=True))
    return histograms / histograms.sum(axis=1, keepdims=True)


def _half_discs(centers: Array, areas: Array, pairs: Array) -> Array:
    """(2, e, n) each superpixel's share in the half disc on either side of each border."""
    centers = (centers - centers.mean(axis=0)).astype(np.float32)
    middles, across = centers[pairs].mean(axis=1), unit_rows(centers[pairs[:, 1]] - centers[pairs[:, 0]])
    squares = (middles**2).sum(axis=1, keepdims=True) + (centers**2).sum(axis=1) - 2 * middles @ centers.T
    squares -= squares.min(axis=1, keepdims=True)
    signed = np.exp(np.maximum(squares / (-2 * _DISC**2), -30)) * areas.astype(np.float32)
    signed *= across @ centers.T - (across * middles).sum(axis=1, keepdims=True)
    sides = np.stack([signed, -signed]).clip(0)
    return sides / (sides.sum(axis=2, keepdims=True) + np.float32(1e-30))
