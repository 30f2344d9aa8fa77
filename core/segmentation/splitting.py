"""The recursive normalized cut: again and again, the part with the cheapest two-way cut is split."""

import heapq
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph, components, find_root, restrict
from ..kernels import fast_kernel, inline
from ..linalg.eigen import lowest_eigenpairs
from ..results import report_progress

_SLACK = 0.1
"""How much cheaper, as a logarithm, a cut is assumed to get at most when its part loses a piece."""
_TIE = 1e-4
"""Log costs this close are those of one cut, found along two orders."""
_FORCED, _TOO_SMALL = 1e3, 1e4
"""Added to log costs, to put those cuts after all others."""
_EASY_CUTS, _TIGHTENING = 6, 0.05
"""Each cut makes the next along its boundary shorter, so on a bumpy or open shape natural cuts would go on and on.
After this many, each must therefore be cheaper by this much, as a logarithm, than the limit before."""
_OUTSIDE, _UNREACHED = -2, -1
"""In place of a parent during a sweep."""


def relaxed_cuts(graph: Graph, count: int, tolerance: float) -> tuple[Array, Array]:
    """The lowest solutions of (D - W) y = lambda V y. The first is constant, and the second is the Fiedler vector."""
    return lowest_eigenpairs(graph.laplacian(), graph.volumes, count, tolerance=tolerance)


@dataclass(frozen=True)
class Criterion:
    """What a cut of a part into A and B costs: cut * (1 / vol(A) + 1 / vol(B))^balance. The defaults give Ncut."""

    balance: float = 1.0
    """At 0.5 a limb's size does not matter, only its shape; at 1, large pieces come first."""
    contrast: float = 0.0
    """The cost falls by exp(-contrast * d), where d, at most 1, is the distance between the sides' mean features."""
    natural: float = math.inf
    """Cuts up to this cost are natural, and come before all others, which are forced."""
    blank: float = math.inf
    """A cut is not natural if it keeps more than this share of its plain weight, contrast included."""
    forced_balance: float = 1.0
    """The `balance` of forced cuts."""
    forced_evidence: float = 0.0
    """The power of the cut's share of its plain weight, which puts a small marked detail before a blank half."""
    smallest: float = 0.0
    """Pieces with less than this share of the whole volume are cut off only when nothing else is left."""
    vectors: int = 1
    """How many eigenvectors are searched for their best threshold."""
    renew: float = 1.0
    """A part reuses the eigenvectors of a larger one until it has less than this share of its volume."""
    tolerance: float = 1e-6
    """Of the eigenvectors."""


class _Terms(NamedTuple):
    """A `Criterion` as the kernel reads it."""

    balance: float
    contrast: float
    log_natural: float
    log_blank: float
    forced_balance: float
    forced_evidence: float
    smallest: float


@dataclass(frozen=True, eq=False)
class _Part:
    orders: Array
    """(f, size) the part's nodes, sorted by each field."""
    costs: Array
    """(f,) the least log cost along each order, or a guess from before the part last shrank."""
    solved_volume: float
    """The volume of the part that the fields were computed on."""


class Splitter:
    """Nested partitions of a graph into connected parts. Splits are made when first asked for, and kept.

    It starts from the graph's components. `features` (n, d) are values on the nodes, for `Criterion.contrast`. `plain`
    has the same edges, with the weights that they would have if nothing invited a cut.
    """

    def __init__(
        self, graph: Graph, criterion: Criterion, features: Array | None = None, plain: Graph | None = None
    ) -> None:
        self.graph = replace(graph, volumes=graph.volumes / graph.volumes.sum())
        self._criterion = criterion
        self._terms = _Terms(
            criterion.balance,
            criterion.contrast,
            math.log(criterion.natural),
            math.log(criterion.blank),
            criterion.forced_balance,
            criterion.forced_evidence,
            criterion.smallest,
        )
        links = graph.adjacency()
        plain_links = links if plain is None else plain.adjacency()
        weights = np.column_stack([links.data, plain_links.data])
        self._links = links.indptr.astype(np.int32), links.indices.astype(np.int32), weights
        features = np.empty((len(graph), 0)) if features is None else features
        self._moments = np.column_stack([np.ones(len(graph)), features]) * self.graph.volumes[:, None]
        self._start = components(graph.pairs, len(graph))
        self._labels = self._start.copy()
        self.fewest = int(self._start.max()) + 1
        self._splits: list[tuple[float, Array]] = []
        self._queue: list[tuple[float, int, _Part, Array]] = []
        self._unswept = [
            _Part(np.flatnonzero(self._start == i)[None], np.empty(0), math.inf) for i in range(self.fewest)
        ]

    def labels(self, parts: int) -> Array:
        """(n,) labels of that many parts, or of as many as there are nodes, but at least one for each component."""
        labels = self._start.copy()
        for split in range(parts - self.fewest):
            report_progress("Cutting", split / parts)
            if not self._make_split(split):
                break
            labels[self._splits[split][1]] = self.fewest + split
        return labels

    def natural_count(self, most: int) -> int:
        """How many parts, up to `most`, the natural cuts make."""
        for split in range(most - self.fewest):
            limit = self._terms.log_natural - _TIGHTENING * max(split - _EASY_CUTS, 0)
            if not self._make_split(split) or self._splits[split][0] > limit:
                return self.fewest + split
        return max(most, self.fewest)

    def _make_split(self, split: int) -> bool:
        """Make the split of that number unless it is made, which all before it must be. False if nothing is left."""
        if split < len(self._splits):
            return True
        while self._unswept:
            self._queue_cheapest_cut(self._unswept.pop())
        if not self._queue:
            return False
        cost, _, part, piece = heapq.heappop(self._queue)
        # What the piece leaves behind may fall apart. Only the largest of that stays, so that both sides are connected.
        rest = self._labels == self._labels[piece[0]]
        rest[piece] = False
        remains = components(restrict(self.graph.pairs, rest)[0], int(rest.sum()))
        rest[rest] = remains == np.bincount(remains, self.graph.volumes[rest]).argmax()
        stays = rest[part.orders]
        for side in (stays, ~stays):
            orders = part.orders[side].reshape(len(side), -1)
            self._unswept.append(_Part(orders, part.costs - _SLACK, part.solved_volume))
        moved = self._unswept[-1].orders[0]
        self._labels[moved] = self.fewest + len(self._splits)
        self._splits.append((cost, moved))
        return True

    def _queue_cheapest_cut(self, part: _Part) -> None:
        """Queue the part's cheapest cut. Orders that were dearer than that even before are not swept again."""
        nodes = part.orders[0]
        if len(nodes) < 2:
            return
        totals = self._moments[nodes].sum(axis=0)
        if totals[0] < self._criterion.renew * part.solved_volume:
            orders = self._sort_by_fields(np.sort(nodes))
            part = _Part(orders, np.full(len(orders), -np.inf), totals[0])
        parents = np.empty(len(self.graph), np.int32)
        sums = np.empty((len(self.graph), len(totals) + 2))

        def sweep(order: Array) -> tuple[float, int]:
            parents.fill(_OUTSIDE)
            parents[nodes] = _UNREACHED
            return _sweep(order, *self._links, self._moments, totals, self._terms, parents, sums)

        least, best = math.inf, nodes[:1]
        guess = -math.inf
        for field in np.argsort(part.costs, kind="stable"):
            # Orders that found the same cut are all swept again, or rounding would choose among them.
            if part.costs[field] < max(least, guess + _TIE):
                guess = part.costs[field]
                part.costs[field], length = sweep(part.orders[field, :-1])
                if part.costs[field] < least:
                    least, best = part.costs[field], part.orders[field, :length]
        sweep(best)
        roots = parents[best]
        while not np.array_equal(roots, parents[roots]):
            roots = parents[roots]
        heapq.heappush(self._queue, (least, int(self._labels[nodes[0]]), part, best[roots == roots[-1]]))

    def _sort_by_fields(self, nodes: Array) -> Array:
        """Each eigenvector, up and down. With several, also two sums of their squares, which peak at every tip."""
        count = self._criterion.vectors
        chosen = self._labels == self._labels[nodes[0]]
        values, vectors = relaxed_cuts(self.graph.within(chosen), 2 * count, self._criterion.tolerance)
        values, vectors = values[1:] + 1e-100, vectors[:, 1:]
        fields = [*vectors.T[:count], *-vectors.T[:count]]
        if count > 1:
            fields += [-(vectors**2) @ (1 / (values + shift)) for shift in (0, values[-1])]
        return nodes.astype(np.int32)[np.argsort(fields, axis=1)]


@fast_kernel
def _sweep(
    order: Array,
    starts: Array,
    neighbors: Array,
    weights: Array,
    moments: Array,
    totals: Array,
    terms: _Terms,
    parents: Array,
    sums: Array,
) -> tuple[float, int]:
    """The least log cost of any connected piece of any beginning of `order`, and that beginning's length.

    Taking the pieces one by one frees one leg where a plain threshold takes two, and never gives a higher Ncut.
    A root's `sums` are its `moments`, then its cut and its plain cut.
    """
    least, length = np.inf, 1
    last = len(totals)
    for step in range(len(order)):
        root = node = order[step]
        parents[node] = node
        sums[node, last] = sums[node, last + 1] = 0.0
        for column in range(last):
            sums[node, column] = moments[node, column]
        cut = plain = 0.0
        for link in range(starts[node], starts[node + 1]):
            if parents[neighbors[link]] == _UNREACHED:
                cut += weights[link, 0]
                plain += weights[link, 1]
            elif parents[neighbors[link]] != _OUTSIDE:
                cut -= weights[link, 0]
                plain -= weights[link, 1]
                other = find_root(parents, neighbors[link])
                if other != root:
                    for column in range(last + 2):
                        sums[other, column] += sums[root, column]
                    parents[root] = other
                    root = other
        sums[root, last] += cut
        sums[root, last + 1] += plain
        cost = _log_cost(sums, root, totals, terms)
        if cost < least:
            least, length = cost, step + 1
    return least, length


@inline
def _log_cost(sums: Array, root: int, totals: Array, terms: _Terms) -> float:
    inside = sums[root, 0]
    outside = max(totals[0] - inside, 1e-300)
    distance = 0.0
    for column in range(1, len(totals)):
        distance += (sums[root, column] / inside - (totals[column] - sums[root, column]) / outside) ** 2
    cut = math.log(max(sums[root, -2], 1e-300))
    smallness = math.log(1 / inside + 1 / outside)
    relief = terms.contrast * math.sqrt(min(distance, 1.0))
    cost = cut - relief
    if min(inside, outside) < terms.smallest:
        cost += _TOO_SMALL
    evidence = cut - math.log(max(sums[root, -1], 1e-300))
    if cost + terms.balance * smallness <= terms.log_natural and evidence - relief <= terms.log_blank:
        return cost + terms.balance * smallness
    return _FORCED + cost + terms.forced_balance * smallness + terms.forced_evidence * evidence
