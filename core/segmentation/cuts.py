"""The normalized cut of any weighted graph (Shi and Malik 2000)."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..arrays import Array
from ..errors import InputError
from ..geometry.graph import Graph, by_size, components
from ..options import expand_options
from ..vectors import unit_rows
from .clustering import ward_clusters
from .options import CutOptions
from .results import Cut
from .splitting import Criterion, Splitter, relaxed_cuts

_ISOLATED_VOLUME = 1e-100
"""As a share of the greatest. The eigenproblem divides by volumes, and a node without edges has none."""
_KWAY_TOLERANCE, _KWAY_PACE = 1e-4, 0.1
"""Every eigenvector counts here, and nothing refines the clusters afterwards, so both are found with care."""
_ASYMMETRY = 1e-6
"""As a share of the greatest weight: what float32 may have rounded differently on the two sides of the diagonal."""


def measure_cut(weights: ArrayLike | sparse.sparray, labels: ArrayLike) -> Cut:
    """The cut, volume, association and Ncut of `labels` (n,) under symmetric (n, n) `weights`, dense or sparse."""
    graph = _as_graph(weights)
    labels = np.array(labels)
    if labels.shape != (len(graph),) or labels.dtype.kind not in "biu":
        raise InputError(f"labels must be {len(graph)} integers, one for each node")
    return _measure(graph, labels)


@expand_options()
def normalized_cut(weights: ArrayLike | sparse.sparray, *, settings: CutOptions) -> Cut:
    """Split the graph of symmetric (n, n) `weights`, dense or sparse and none negative.

    Two parts are the best threshold on the second eigenvector of (D - W) y = lambda D y. Part 0 has the most volume.
    With more components than parts, none is cut, and the lightest share the last part.
    """
    graph = _as_graph(weights)
    greatest = graph.volumes.max() or 1
    solid = replace(graph, volumes=np.maximum(graph.volumes, _ISOLATED_VOLUME * greatest))
    pieces = by_size(components(graph.pairs, len(graph)), solid.volumes)
    if pieces.max() + 1 >= settings.parts:
        labels = np.minimum(pieces, settings.parts - 1)
    elif settings.method == "kway":
        vectors = relaxed_cuts(solid, settings.parts, _KWAY_TOLERANCE)[1]
        shares = solid.volumes / solid.volumes.sum()
        labels = ward_clusters(graph.pairs, unit_rows(vectors), shares, settings.parts, pace=_KWAY_PACE)
    else:
        labels = Splitter(solid, Criterion()).labels(settings.parts)
    result = _measure(graph, by_size(labels, solid.volumes))
    return replace(result, notes=shortfall(result.parts, settings.parts, "nodes"))


def shortfall(made: int, asked: int, units: str) -> tuple[str, ...]:
    """A note if there are fewer parts than were asked for."""
    return (f"There are only enough {units} for {made} of the {asked} parts.",) if made < asked else ()


def _measure(graph: Graph, labels: Array) -> Cut:
    parts = graph.merged(np.unique(labels, return_inverse=True)[1])
    cut, volume = parts.degrees(), parts.volumes
    ncut = float((cut / np.where(volume > 0, volume, 1)).sum())
    return Cut(labels, len(parts), cut, volume, volume - cut, ncut)


def _as_graph(weights: ArrayLike | sparse.sparray) -> Graph:
    try:
        matrix = sparse.csr_array(weights if sparse.issparse(weights) else np.asarray(weights, float), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("weights must be a square matrix of numbers") from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"weights must be a square matrix with at least one row, not of shape {matrix.shape}")
    if not np.isfinite(matrix.data).all() or (matrix.data < 0).any():
        raise InputError("weights must be finite, and none negative")
    if abs(matrix - matrix.T).max() > _ASYMMETRY * matrix.max():
        raise InputError("weights must be symmetric: for a directed graph, pass (W + W.T) / 2")
    matrix = (matrix + matrix.T) / 2
    upper = sparse.triu(matrix, 1, "coo")
    return Graph(np.column_stack([upper.row, upper.col]).astype(np.int32), upper.data, matrix.sum(axis=1))
