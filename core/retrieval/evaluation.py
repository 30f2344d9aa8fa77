"""Scoring every descriptor on shapes whose classes are known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..linalg.dense import matmul
from ..results import report_progress
from ..vectors import unit_rows
from .autoencoder import CODE_SIZE
from .features import ShapeFeatures
from .index import ShapeIndex
from .projections import principal_axes, square_distances
from .scores import Scores, score_retrieval


def evaluate_retrieval(shapes: Sequence[ShapeFeatures], classes: ArrayLike, views: bool = False) -> dict[str, Scores]:
    """The scores of the default search, and of each descriptor by plain distance. The model never sees `classes` (n,).

    "fused" is the default search without re-ranking.
    "F" is the autoencoder's input, and "pca" as many principal components of F as the autoencoder has outputs.
    `views` adds the descriptors of the shape in space: "pairs", "visible pairs" and "harmonics".
    """
    index = ShapeIndex.of(shapes)
    places = np.zeros((2, len(shapes), len(shapes)), np.float32)
    for query in range(len(shapes)):
        report_progress("Searching", query / len(shapes))
        for table, rerank in zip(places, (True, False), strict=True):
            table[query, index.search(query, rerank=rerank).rows] = np.arange(1, len(shapes))
    channels = index.model.channels(shapes)
    relations = channels.relations
    centred = relations - relations.mean(axis=0)
    plain: dict[str, Array] = {
        "deep": index.descriptors["deep"],
        "F": relations,
        "pca": unit_rows(matmul(centred, principal_axes(centred, CODE_SIZE))),
        "dna": index.descriptors["dna"],
    }
    if views:
        plain |= {"pairs": channels.pairs, "visible pairs": channels.visible_pairs, "harmonics": channels.harmonics}
    return {"default": score_retrieval(places[0], classes), "fused": score_retrieval(places[1], classes)} | {
        name: score_retrieval(square_distances(rows.astype(float), rows.astype(float)), classes)
        for name, rows in plain.items()
    }
