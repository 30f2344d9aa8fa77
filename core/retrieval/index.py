"""Searching and sorting a collection whose descriptors are in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..vectors import row_lengths
from .duplicates import are_duplicates, label_duplicates
from .features import ShapeFeatures
from .model import SearchModel
from .options import CompareOptions, GroupOptions
from .reranking import POOL, cluster, rerank_by_diffusion
from .results import Ranking

MOST_GROUPS = 3000
"""As many as are linked at once."""
_LEAST_DISTANCE = 1e-3
"""Keeps a duplicate ahead of a shape whose descriptor is merely equal."""
_CLOSEST_AGREEMENT = 0.1
"""The least factor by which agreeing moments shorten a distance."""
_REMESHED_AGREEMENT = 0.5
"""A match whose distance is shortened by more than this keeps its place in re-ranking."""
_SAME_SURFACE = 0.02
"""Moments that differ by less than this suggest one surface, meshed twice."""


@dataclass(frozen=True, eq=False)
class ShapeIndex:
    model: SearchModel
    descriptors: Array
    """(n,) records from `model.transform`."""

    @classmethod
    def of(cls, shapes: Sequence[ShapeFeatures]) -> Self:
        """The index of these shapes, with a model learned from them."""
        model = SearchModel().fit(shapes)
        return cls(model, model.transform(shapes))

    def search(
        self,
        query: ShapeFeatures | int,
        *,
        descriptor: str = CompareOptions.descriptor,
        rerank: bool = CompareOptions.rerank,
    ) -> Ranking:
        """Rank the collection by likeness to a new shape, or the rest of it by likeness to one of its rows.

        `descriptor` is "fused", "deep" or "dna". `rerank` moves up the matches that share the query's neighbours.
        """
        settings = CompareOptions(descriptor, rerank)
        record = self.model.transform([query])[0] if isinstance(query, ShapeFeatures) else self.descriptors[query]
        vector = record[settings.descriptor]
        vectors = self.descriptors[settings.descriptor]
        same = are_duplicates(record["fingerprint"], self.descriptors["fingerprint"])
        distances = _distances(vectors, vector)
        remeshed = same
        if settings.descriptor == "fused":
            # Another mesh of the same surface shifts the descriptor as much as a small edit does, but not the moments.
            gaps = _distances(self.descriptors["moments"], record["moments"])
            agreement = np.clip(gaps / _SAME_SURFACE, _CLOSEST_AGREEMENT, 1)
            distances *= agreement
            remeshed = same | (agreement < _REMESHED_AGREEMENT)
        distances = np.where(same, 0, np.maximum(distances, _LEAST_DISTANCE))
        rows = np.argsort(distances, kind="stable")
        if not isinstance(query, ShapeFeatures):
            rows = rows[rows != query % len(vectors)]
        if settings.rerank and settings.descriptor == "fused":
            places = np.flatnonzero(~remeshed[rows])[:POOL]
            rows[places] = rows[places[rerank_by_diffusion(vector, vectors[rows[places]])]]
        return Ranking(rows, distances[rows], np.maximum(1 - distances[rows] ** 2 / 2, 0), same[rows])

    def duplicates(self) -> Array:
        """(n,) the set of each shape that has the same geometry as another, or -1. See `number_by_size`."""
        return number_by_size(label_duplicates(self.descriptors["fingerprint"]), least=2)

    def groups(self, *, groups: int = GroupOptions.groups) -> Array:
        """(n,) the group of each shape, of `groups` in all or, for 0, as many as fit. Duplicates share a group."""
        count = GroupOptions(groups).groups
        distinct, places = np.unique(label_duplicates(self.descriptors["fingerprint"]), return_inverse=True)
        if MOST_GROUPS < count < len(distinct):
            raise InputError(f"at most {MOST_GROUPS:,} groups can be asked for; the automatic number has no limit")
        return number_by_size(cluster(self.descriptors["fused"][distinct], count)[places])


def _distances(rows: Array, row: Array) -> Array:
    return row_lengths(rows - row).astype(float)


def number_by_size(labels: Array, least: int = 1) -> Array:
    """The same partition, numbered from 0 for the largest set. Sets of fewer than `least` get -1."""
    _, first, places, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes < least, -1, np.argsort(np.lexsort((first, -sizes))))[places]


def note_on_groups(labels: Array, wanted: int) -> tuple[str, ...]:
    made = int(labels.max(initial=-1)) + 1
    return (f"There are only enough different shapes for {made} groups.",) if made < wanted else ()
