"""A shape at several resolutions: it is cut on the coarsest, and its borders are refined on the way down."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph, components
from ..results import report_progress
from .cues import Cues, border_graph
from .grouping import SPECK, Grouping, contact_graph, nearest_hosts
from .patches import Patches
from .refinement import find_rivals, refine_boundaries
from .splitting import Criterion, Splitter

_PATCHES = 1800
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
_MOST_NATURAL = 64


class Pyramid:
    """Everything that does not depend on the number of parts, so that changing that number is quick."""

    def __init__(self, patches: Patches, concavity: float, thickness: float) -> None:
        report_progress("Coarsening")
        self._strengths = concavity, thickness
        islands = components(patches.pairs, len(patches))
        areas = np.bincount(islands, patches.areas)
        is_solid = areas >= SPECK * areas.max()
        self.island_count, self.speck_count = int(is_solid.sum()), int((~is_solid).sum())
        self._hosts = nearest_hosts(patches, islands, is_solid[islands])
        patches = patches.within(is_solid[islands]).of_unit_area()
        self.region_count = int(components(patches.open_pairs, len(patches)).max()) + 1
        """The islands, as the marked borders divide them further."""
        self._levels: list[tuple[Graph, Array]] = []
        count = _PATCHES + self.region_count - 1
        steps = int(np.ceil(np.log(len(patches) / count) / np.log(_RATIO)))
        for size in np.geomspace(len(patches), count, max(steps, 0) + 1)[1:]:
            graph = _unmarked(border_graph(patches, concavity), patches)
            patches = patches if self._levels else patches.calmed(2 / _PATCHES)
            parents = patches.clusters(round(size))
            self._levels.append((graph, parents))
            patches = patches.merged(parents)
        self._patches = patches

    @cached_property
    def _splitter(self) -> Splitter:
        cues = Cues.of(self._patches)
        graph, plain = (_unmarked(each, self._patches) for each in cues.graphs(*self._strengths))
        return Splitter(graph, _CRITERION, cues.log_thickness[:, None] * self._strengths[1], plain)

    @cached_property
    def _island_groups(self) -> Grouping:
        islands = components(self._patches.pairs, len(self._patches))
        return Grouping(self._patches, islands, contact_graph(self._patches, islands))

    @cached_property
    def _region_groups(self) -> Grouping:
        regions = components(self._patches.open_pairs, len(self._patches))
        return Grouping(self._patches, regions, border_graph(self._patches, self._strengths[0]).merged(regions))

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
        graph, labels = self._splitter.graph, self._splitter.labels(parts)
        report_progress("Refining borders")
        labels = refine_boundaries(graph, labels, find_rivals(graph, labels))
        for finer, parents in reversed(self._levels):
            graph, labels = finer, refine_boundaries(finer, labels[parents], find_rivals(graph, labels)[parents])
        return labels[self._hosts]

    def _whole_regions(self, parts: int) -> Array:
        if parts == self.region_count:
            return components(self._patches.open_pairs, len(self._patches))
        return (self._island_groups if parts < self.island_count else self._region_groups).labels(parts)


def _unmarked(graph: Graph, patches: Patches) -> Graph:
    """Without the edges across marked borders, which are thereby free to cut."""
    kept = patches.borders[:, 4] == 0
    return graph if kept.all() else Graph(graph.pairs[kept], graph.weights[kept], graph.volumes)
