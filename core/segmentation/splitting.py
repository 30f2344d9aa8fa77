"""The recursive normalized cut: again and again, the part with the cheapest two-way cut is split."""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..geometry.graph import Graph, components, find_root, restrict
from ..kernels import fast_kernel, inline
from ..results import report_progress

_SLACK = 0.1
"""How much cheaper, as a logarithm, a cut is assumed to get at most when its part loses a piece."""
_TIE = 1e-4
_FORCED, _TOO_SMALL = 1e3, 1e4
"""Added to log costs, to put those cuts after all others."""


@dataclass(frozen=True)
class Criterion:
    """What a cut of a part into A and B costs: cut * (1 / vol(A) + 1 / vol(B))^balance. The defaults give Ncut."""

    balance: float = 1.0
    """At 0.5 a limb's size does not matter, only its shape; at 1, large pieces come first."""
    contrast: float = 0.0
    """The cost falls by exp(-contrast * d), where d, at most 1, is the distance between the sides' mean traits."""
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

    It starts from the graph's components. `traits` (n, d) are values on the nodes, for `Criterion.contrast`. `plain`
    has the same edges, with the weights that they would have if nothing invited a cut.
    """

    def __init__(
        self, graph: Graph, criterion: Criterion, traits: Array | None = None, plain: Graph | None = None
    ) -> None:
        self.graph, self._criterion = replace(graph, volumes=graph.volumes / graph.volumes.sum()), criterion
        links = graph.adjacency()
        weights = np.column_stack([links.data, (links if plain is None else plain.adjacency()).data])
        self._links = links.indptr.astype(np.int32), links.indices.astype(np.int32), weights
        traits = np.empty((len(graph), 0)) if traits is None else traits
        self._amounts = np.column_stack([np.ones(len(graph)), traits]) * self.graph.volumes[:, None]
        self._start = components(graph.pairs, len(graph))
        self._labels, self.fewest = self._start.copy(), int(self._start.max()) + 1
        self._splits: list[tuple[float, Array]] = []
        self._queue: list[tuple[float, int, _Part, Array]] = []
        self._unseen = [
            _Part(np.flatnonzero(self._start == i)[None], np.empty(0), math.inf) for i in range(self.fewest)
        ]

    def labels(self, parts: int) -> Array:
        """(n,) labels of that many parts, or of as many as there are nodes, but at least one for each component."""
        labels = self._start.copy()
        for split in range(parts - self.fewest):
            report_progress("Cutting", split / parts)
            if split == len(self._splits) and not self._split_cheapest():
                break
            labels[self._splits[split][1]] = self.fewest + split
        return labels

    def natural_count(self, most: int) -> int:
        """How many parts, up to `most`, the natural cuts make.

        Each cut makes the next along its border shorter, so on a bumpy or open shape they would go on and on. After
        the first few, each must therefore be 5% cheaper than the limit before.
        """
        for split in range(most - self.fewest):
            limit = math.log(self._criterion.natural) - 0.05 * max(split - 6, 0)
            if (split == len(self._splits) and not self._split_cheapest()) or self._splits[split][0] > limit:
                return self.fewest + split
        return max(most, self.fewest)

    def _split_cheapest(self) -> bool:
        while self._unseen:
            self._appraise(self._unseen.pop())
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
            self._unseen.append(
                _Part(part.orders[side].reshape(len(side), -1), part.costs - _SLACK, part.solved_volume)
            )
        moved = self._unseen[-1].orders[0]
        self._labels[moved] = self.fewest + len(self._splits)
        self._splits.append((cost, moved))
        return True

    def _appraise(self, part: _Part) -> None:
        """Queue the part's cheapest cut. Orders that were dearer than that even before are not swept again."""
        nodes, rule = part.orders[0], self._criterion
        if len(nodes) < 2:
            return
        totals = self._amounts[nodes].sum(axis=0)
        if totals[0] < rule.renew * part.solved_volume:
            orders = self._sort_by_fields(np.sort(nodes))
            part = _Part(orders, np.full(len(orders), -np.inf), totals[0])
        parents, sums = np.empty(len(self.graph), np.int32), np.empty((len(self.graph), len(totals) + 2))
        terms = (
            rule.balance,
            rule.contrast,
            math.log(rule.natural),
            math.log(rule.blank),
            rule.forced_balance,
            rule.forced_evidence,
            rule.smallest,
        )

        def sweep(order: Array) -> tuple[float, int]:
            parents.fill(-2)
            parents[nodes] = -1
            return _sweep(order, *self._links, self._amounts, totals, terms, parents, sums)

        least, best, guess = math.inf, nodes[:1], -math.inf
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
        count, chosen = self._criterion.vectors, self._labels == self._labels[nodes[0]]
        values, vectors = self.graph.within(chosen).eigenpairs(2 * count, self._criterion.tolerance)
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
    amounts: Array,
    totals: Array,
    terms: tuple[float, ...],
    parents: Array,
    sums: Array,
) -> tuple[float, int]:
    """The least log cost of any connected piece of any beginning of `order`, and that beginning's length.

    Taking the pieces one by one frees one leg where a plain threshold takes two, and never gives a higher Ncut.
    `parents` is -2 outside the part and -1 where not yet reached. A root's `sums` are its `amounts`, then its two cuts.
    """
    least, length, last = np.inf, 1, len(totals)
    for step in range(len(order)):
        root = node = order[step]
        parents[node], sums[node, last], sums[node, last + 1], cut, plain = node, 0.0, 0.0, 0.0, 0.0
        for column in range(last):
            sums[node, column] = amounts[node, column]
        for link in range(starts[node], starts[node + 1]):
            if parents[neighbors[link]] == -1:
                cut, plain = cut + weights[link, 0], plain + weights[link, 1]
            elif parents[neighbors[link]] >= 0:
                cut, plain = cut - weights[link, 0], plain - weights[link, 1]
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
def _log_cost(sums: Array, root: int, totals: Array, terms: tuple[float, ...]) -> float:
    balance, contrast, natural, blank, forced_balance, forced_evidence, smallest = terms
    inside, outside, distance = sums[root, 0], max(totals[0] - sums[root, 0], 1e-300), 0.0
    for column in range(1, len(totals)):
        distance += (sums[root, column] / inside - (totals[column] - sums[root, column]) / outside) ** 2
    cut, smallness = math.log(max(sums[root, -2], 1e-300)), math.log(1 / inside + 1 / outside)
    relief = contrast * math.sqrt(min(distance, 1.0))
    cost = cut - relief + _TOO_SMALL * (min(inside, outside) < smallest)
    evidence = cut - math.log(max(sums[root, -1], 1e-300))
    if cost + balance * smallness <= natural and evidence - relief <= blank:
        return cost + balance * smallness
    return _FORCED + cost + forced_balance * smallness + forced_evidence * evidence
