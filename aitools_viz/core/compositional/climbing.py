"""Hill climbing on chordal graphs, one edge at a time."""

import heapq
from collections import Counter
from copy import copy
from itertools import combinations, count

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import cliques, common_neighbours, graph_of, missing_edges, reachable
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.moves import toggle
from aitools_viz.core.compositional.scores import TIE, as_float, deviance, penalty
from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.core.reporting import track

MOST_VARIABLES = 5000
BEST_KEPT = 5
_MOST_CHANGES = 5


class Climber:
    """A chordal graph, and the changes that would improve it.

    What an edge is worth depends only on the common neighbours of its ends, so a change alters few gains. Pairs with
    common neighbours, and edges, wait in a heap. Any other pair can only join two components, at a gain that is fixed.

    `start` is "independence", "chow-liu", or a decomposable structure that meets the constraints.
    """

    def __init__(self, cells: Cells, criterion: str, constraints: Constraints, start: str | Sets) -> None:
        self._cells, self._constraints, self._required = cells, constraints, set(constraints.required)
        self._price, self._tie = penalty(cells, criterion), deviance(cells, TIE)
        self._everything = set(cells.everything)
        sets = constraints.smallest(len(cells.schema)) if isinstance(start, str) else start
        self.graph = graph_of(sets, len(cells.schema))
        self._component = np.full(len(self.graph), -1)
        for variable in cells.everything:
            if self._component[variable] < 0:
                self._relabel(variable)
        firsts, seconds, information = self._allowed_pairs()
        self.examined = len(information)
        if start == "chow-liu":
            self._span(firsts, seconds, information)
        sizes = cells.levels - 1.0
        gains = (deviance(cells, information) - self._price * sizes[firsts] * sizes[seconds]).round(6)
        order = np.argsort(-gains, kind="stable")[: (gains > self._tie).sum()]
        self._bridges = firsts[order], seconds[order], gains[order]
        self._keep_bridges(self._bridges)
        self._gains: dict[Set, float] = {}
        self._heap: list[tuple[float, Set]] = []
        self._blocked: set[Set] = set()
        self.changed: list[Set] = []
        for variable in track(cells.everything, "Scoring neighbouring pairs", len(self.graph)):
            row = self.graph[variable]
            for other in row.union(*(self.graph[neighbour] for neighbour in row)):
                if variable < other:
                    self._rate((variable, other))

    def climb(self) -> Sets:
        """Make the best change until none is left, and give the structure."""
        changes: Counter[Set] = Counter()
        for _ in track(count(), "Adding and removing edges"):
            # Gains that are judged on different rows are no differences of one score, and can lead in a circle.
            if not (pairs := [pair for pair in self.best_pairs() if changes[pair] < _MOST_CHANGES]):
                break
            changes[pairs[0]] += 1
            self.change(pairs[0])
        return cliques(self.graph)

    def copy(self) -> "Climber":
        """One that can go another way."""
        twin = copy(self)
        for name in "graph", "_component", "_gains", "_heap", "_blocked", "changed":
            setattr(twin, name, copy(getattr(self, name)))
        return twin

    def best_pairs(self, most: int = BEST_KEPT) -> list[Set]:
        """The few best changes that lower the criterion and keep the graph chordal."""
        found: dict[Set, float] = {}
        while self._heap and len(found) < most:
            loss, pair = heapq.heappop(self._heap)
            if self._gains.get(pair) == -loss and pair not in found:
                if self.stays_chordal(*pair):
                    found[pair] = loss
                else:
                    self._blocked.add(pair)
        ranked = [(loss, pair) for pair, loss in found.items()]
        for entry in ranked:
            heapq.heappush(self._heap, entry)
        firsts, seconds, gains = (column[:most].tolist() for column in self._open_bridges)
        ranked += [(-gain, (a, b)) for a, b, gain in zip(firsts, seconds, gains, strict=True)]
        return [pair for _, pair in sorted(ranked)[:most]]

    def change(self, pair: Set) -> None:
        (a, b), graph = pair, self.graph
        shared = graph[a] & graph[b]
        toggle(graph, pair)
        self.changed.append(pair)
        if not shared:
            self._relabel(a)
            self._relabel(b)
            self._keep_bridges(self._open_bridges if b in graph[a] else self._bridges)
        stale: set[Set] = {(a, b)} | {(min(x, w), max(x, w)) for x, y in (pair, (b, a)) for w in graph[y] if w != x}
        for other in stale:
            self._rate(other)
        # A new edge can free an edge between its common neighbours. A lost one can cut a path that blocked a new edge.
        freed = self._blocked.intersection(combinations(sorted(shared), 2)) if b in graph[a] else set(self._blocked)
        self._blocked -= freed
        for other in freed:
            heapq.heappush(self._heap, (-self._gains[other], other))

    def worth(self, a: int, b: int, given: Set) -> float:
        """How much lower the criterion is with an edge than without, where its ends have these common neighbours."""
        cells = self._cells
        price = self._price * as_float(cells.link_parameters(a, b, given))
        return round(deviance(cells, cells.information(a, b, given)) - price, 6)

    def _rate(self, pair: Set) -> None:
        a, b = pair
        self._gains.pop(pair, None)
        self._blocked.discard(pair)
        given, is_edge = tuple(sorted(self.graph[a] & self.graph[b])), b in self.graph[a]
        if is_edge:
            if pair in self._required:
                return
        elif not given or not self._constraints.allows(tuple(sorted(pair + given))):
            return
        self.examined += 1
        worth = self.worth(a, b, given)
        # An edge that is worth nothing may go, but may not come: that ends the search, and frees constant columns.
        if worth <= 0 if is_edge else worth > self._tie:
            self._gains[pair] = abs(worth)
            heapq.heappush(self._heap, (-abs(worth), pair))

    def stays_chordal(self, a: int, b: int) -> bool:
        shared = self.graph[a] & self.graph[b]
        if b in self.graph[a]:
            return not missing_edges(self.graph, shared)
        # The common neighbours must separate a from b. A shortest path around them would be joined to all of them.
        if not shared:
            return self._component[a] != self._component[b]
        return b not in reachable(self.graph, [a], common_neighbours(self.graph, shared))

    def _keep_bridges(self, bridges: tuple[np.ndarray, ...]) -> None:
        is_open = self._component[bridges[0]] != self._component[bridges[1]]
        self._open_bridges = tuple(column[is_open] for column in bridges)

    def _relabel(self, variable: int) -> None:
        members = list(reachable(self.graph, [variable], self._everything))
        self._component[members] = min(members)

    def _allowed_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Both ends of every pair that may be joined, and its mutual information."""
        cells, size = self._cells, len(self.graph)
        rows = track(cells.everything, "Scoring all pairs", size)
        information = np.concatenate([cells.pair_information(first) for first in rows])
        firsts, seconds = np.triu_indices(size, 1)
        is_allowed = np.full((size, size), self._constraints.max_set_size != 1)
        for pair in self._constraints.forbidden:
            is_allowed[pair] = False
        kept = is_allowed[firsts, seconds]
        return firsts[kept], seconds[kept], information[kept]

    def _span(self, firsts: np.ndarray, seconds: np.ndarray, information: np.ndarray) -> None:
        """Join the components by the pairs of greatest mutual information: Kruskal's algorithm."""
        order, component = np.argsort(-information.round(10), kind="stable"), self._component
        for first in range(0, len(order), len(component)):
            # Most pairs are joined already, and those drop out a block at a time.
            block = order[first : first + len(component)]
            block = block[component[firsts[block]] != component[seconds[block]]]
            for a, b in zip(firsts[block].tolist(), seconds[block].tolist(), strict=True):
                if (one := component[a]) != (other := component[b]):
                    toggle(self.graph, (a, b))
                    component[component == max(one, other)] = min(one, other)
