"""A search for wide tables: from a sparse model, add or remove the edge that lowers the criterion most."""

import heapq
from collections.abc import Hashable, Iterable
from itertools import combinations, count
from typing import Any

import numpy as np

from aitools_viz.core.checks import choice
from aitools_viz.core.compositional.cells import Bins, Cells, tabulate
from aitools_viz.core.compositional.chordal import cliques, common_neighbours, graph_of, missing_edges, reachable
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.entropy import pair_entropies
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.factors import TooLargeError
from aitools_viz.core.compositional.moves import edge_move, toggle
from aitools_viz.core.compositional.scores import TIE, as_float, deviance, penalty, score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.compositional.structure import Set
from aitools_viz.core.reporting import track

MOST_VARIABLES = 5000
_CANDIDATES_KEPT = 5


def stepwise_search(
    table: Any,
    criterion: str = "bic",
    start: str = "chow-liu",
    *,
    required: Any = None,
    forbidden: Any = None,
    max_set_size: int | None = None,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "level",
    categorical: Iterable[Hashable] | None = None,
    pseudo_count: float = PSEUDO_COUNT,
) -> Search:
    """Add and remove edges, staying decomposable, until no single change lowers "bic" or "aic".

    `start` is "chow-liu", the tree of greatest mutual information, or "independence". Each step keeps its five best
    candidates. The other options are those of `greedy_search`.

    >>> import aitools_viz as av
    >>> search = av.stepwise_search(av.load_dataset("reinis"), start="independence")
    >>> search.table.loc[1, ["move", "set"]].tolist()
    ['add', '(B,C)']
    """
    choice("criterion", criterion, ("bic", "aic"))
    choice("start", start, ("chow-liu", "independence"))
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = tabulate(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    if len(cells.schema) > MOST_VARIABLES:
        raise TooLargeError(
            f"The stepwise search takes at most {MOST_VARIABLES:,} variables, and this table has "
            f"{len(cells.schema):,}. Choose fewer columns."
        )
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    climber = _Climber(cells, criterion, constraints, start)
    sets = cliques(climber.graph)
    steps = [Step((Visit(sets, score(cells, sets)),))]
    for _ in track(count(), "Adding and removing edges"):
        if not (pairs := climber.best_pairs()):
            break
        moves = tuple(edge_move(cells, climber.graph, steps[-1].beam[0].scores, pair) for pair in pairs)
        steps.append(Step((Visit((), moves[0].scores, moves[0]),), moves))
        climber.change(pairs[0])
    return Search(
        SearchState(
            *(cells, "stepwise", criterion, constraints, pseudo_count, tuple(steps)),
            stop_reason=f"No edge can be added or removed so that {criterion.upper()} falls.",
            examined=climber.examined,
        )
    )


class _Climber:
    """A chordal graph, and the changes that would improve it.

    What an edge is worth depends only on the common neighbours of its ends, so a change alters few gains. Pairs with
    common neighbours, and edges, wait in a heap. Any other pair can only join two components, at a gain that is fixed.
    """

    def __init__(self, cells: Cells, criterion: str, constraints: Constraints, start: str) -> None:
        self._cells, self._constraints, self._required = cells, constraints, set(constraints.required)
        self._price, self._tie = penalty(cells, criterion), deviance(cells, TIE)
        self._everything = set(cells.everything)
        self.graph = graph_of(constraints.smallest(len(cells.schema)), len(cells.schema))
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
        for variable in track(cells.everything, "Scoring neighbouring pairs", len(self.graph)):
            row = self.graph[variable]
            for other in row.union(*(self.graph[neighbour] for neighbour in row)):
                if variable < other:
                    self._rate((variable, other))

    def best_pairs(self) -> list[Set]:
        """The few best changes that lower the criterion and keep the graph chordal."""
        found: dict[Set, float] = {}
        while self._heap and len(found) < _CANDIDATES_KEPT:
            loss, pair = heapq.heappop(self._heap)
            if self._gains.get(pair) == -loss and pair not in found:
                if self._stays_chordal(*pair):
                    found[pair] = loss
                else:
                    self._blocked.add(pair)
        ranked = [(loss, pair) for pair, loss in found.items()]
        for entry in ranked:
            heapq.heappush(self._heap, entry)
        firsts, seconds, gains = (column[:_CANDIDATES_KEPT].tolist() for column in self._open_bridges)
        ranked += [(-gain, (a, b)) for a, b, gain in zip(firsts, seconds, gains, strict=True)]
        return [pair for _, pair in sorted(ranked)[:_CANDIDATES_KEPT]]

    def change(self, pair: Set) -> None:
        (a, b), graph = pair, self.graph
        shared = graph[a] & graph[b]
        toggle(graph, pair)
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

    def _rate(self, pair: Set) -> None:
        (a, b), cells = pair, self._cells
        self._gains.pop(pair, None)
        self._blocked.discard(pair)
        given, is_edge = tuple(sorted(self.graph[a] & self.graph[b])), b in self.graph[a]
        if is_edge:
            if pair in self._required:
                return
        elif not given or not self._constraints.allows(tuple(sorted(pair + given))):
            return
        self.examined += 1
        price = self._price * as_float((cells.size([a]) - 1) * (cells.size([b]) - 1) * cells.size(given))
        worth = round(deviance(cells, cells.information(a, b, given)) - price, 6)
        # An edge that is worth nothing may go, but may not come: that ends the search, and frees constant columns.
        if worth <= 0 if is_edge else worth > self._tie:
            self._gains[pair] = abs(worth)
            heapq.heappush(self._heap, (-abs(worth), pair))

    def _stays_chordal(self, a: int, b: int) -> bool:
        shared = self.graph[a] & self.graph[b]
        if b in self.graph[a]:
            return not missing_edges(self.graph, shared)
        # The common neighbours must separate a from b. A shortest path around them would be joined to all of them.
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
        alone = np.array([cells.entropy((variable,)) for variable in cells.everything])
        rows = track(cells.everything, "Scoring all pairs", size)
        joint = np.concatenate([pair_entropies(cells.codes, cells.counts, cells.levels, first) for first in rows])
        firsts, seconds = np.triu_indices(size, 1)
        is_allowed = np.full((size, size), self._constraints.max_set_size != 1)
        for pair in self._constraints.forbidden:
            is_allowed[pair] = False
        kept = is_allowed[firsts, seconds]
        return firsts[kept], seconds[kept], (alone[firsts] + alone[seconds] - joint)[kept]

    def _span(self, firsts: np.ndarray, seconds: np.ndarray, information: np.ndarray) -> None:
        """Join the components by the pairs of greatest mutual information: Kruskal's algorithm."""
        for index in np.argsort(-information.round(10), kind="stable").tolist():
            a, b = int(firsts[index]), int(seconds[index])
            if (one := self._component[a]) != (other := self._component[b]):
                toggle(self.graph, (a, b))
                self._component[self._component == max(one, other)] = min(one, other)
