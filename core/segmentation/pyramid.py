"""A shape at several resolutions: it is cut on the coarsest, and its boundaries are refined on the way down."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph, components
from ..results import report_progress
from .cues import Cues, refinement_graph
from .grouping import SPECK, Grouping, contact_graph, nearest_hosts
from .patches import Patches
from .refinement import find_alternatives, refine_boundaries
from .splitting import Criterion, Splitter

_PATCHES = 1800
"""On the coarsest level: enough to resolve a finger, and few enough to measure thickness between all pairs."""
_NOISY_AREA = 2 / _PATCHES
"""A polygon with a larger share of the area is a patch by itself, and its normal is no noise."""
_RATIO = 8
"""From one level to the next finer, at most."""
_CRITERION = Criterion(
    balance=0.7,
    contrast=0.5,
    natural=1.5,
    blank=0.8,
    forced_balance=0.6,
    forced_evidence=0.45,
    smallest=0.0015,
    vectors=10,
    renew=0.03,
    tolerance=1e-2,
)
"""Tuned together with the cues."""
_MOST_NATURAL = 64
"""More parts than this are of no use unless they were asked for."""


class Pyramid:
    """Everything that does not depend on the number of parts, so that changing that number is quick."""

    def __init__(self, patches: Patches, concavity: float, thickness: float) -> None:
        report_progress("Coarsening")
        self._concavity, self._thickness = concavity, thickness
        islands = components(patches.pairs, len(patches))
        areas = np.bincount(islands, patches.areas)
        is_solid = areas >= SPECK * areas.max()
        self.island_count = int(is_solid.sum())
        self.speck_count = len(areas) - self.island_count
        self._hosts = nearest_hosts(patches, islands, is_solid[islands])
        patches = patches.within(is_solid[islands]).of_unit_area()
        self.region_count = int(components(patches.unmarked_pairs, len(patches)).max()) + 1
        """The islands, as the marked boundaries divide them further."""
        self._levels: list[tuple[Graph, Array]] = []
        count = _PATCHES + self.region_count - 1
        steps = int(np.ceil(np.log(len(patches) / count) / np.log(_RATIO)))
        for size in np.geomspace(len(patches), count, max(steps, 0) + 1)[1:]:
            graph = _unmarked(refinement_graph(patches, concavity), patches)
            if not self._levels:
                patches = patches.with_filtered_normals(_NOISY_AREA)
            parents = patches.clusters(round(size))
            self._levels.append((graph, parents))
            patches = patches.merged(parents)
        self._patches = patches

    @cached_property
    def _splitter(self) -> Splitter:
        cues = Cues.of(self._patches)
        graph, plain = (_unmarked(each, self._patches) for each in cues.graphs(self._concavity, self._thickness))
        return Splitter(graph, _CRITERION, cues.log_thickness[:, None] * self._thickness, plain)

    @cached_property
    def _island_groups(self) -> Grouping:
        islands = components(self._patches.pairs, len(self._patches))
        return Grouping(self._patches, islands, contact_graph(self._patches, islands))

    @cached_property
    def _region_groups(self) -> Grouping:
        regions = components(self._patches.unmarked_pairs, len(self._patches))
        return Grouping(self._patches, regions, refinement_graph(self._patches, self._concavity).merged(regions))

    def natural_count(self) -> int:
        """A part for each region, and one more for each cheap cut."""
        if self.region_count >= _MOST_NATURAL:
            return _MOST_NATURAL
        return self._splitter.natural_count(_MOST_NATURAL)

    def labels(self, parts: int) -> Array:
        """(n,) the part of each of the original patches."""
        if parts <= self.region_count:
            labels = self._whole_regions(parts)
            for _, parents in reversed(self._levels):
                labels = labels[parents]
            return labels[self._hosts]
        graph = self._splitter.graph
        labels = self._splitter.labels(parts)
        report_progress("Refining borders")
        labels = refine_boundaries(graph, labels, find_alternatives(graph, labels))
        for finer, parents in reversed(self._levels):
            alternatives = find_alternatives(graph, labels)
            labels = refine_boundaries(finer, labels[parents], alternatives[parents])
            graph = finer
        return labels[self._hosts]

    def _whole_regions(self, parts: int) -> Array:
        if parts == self.region_count:
            return components(self._patches.unmarked_pairs, len(self._patches))
        grouping = self._island_groups if parts < self.island_count else self._region_groups
        return grouping.labels(parts)


def _unmarked(graph: Graph, patches: Patches) -> Graph:
    """Without the edges across marked boundaries, which are thereby free to cut."""
    kept = patches.is_unmarked
    return graph if kept.all() else Graph(graph.pairs[kept], graph.weights[kept], graph.volumes)
