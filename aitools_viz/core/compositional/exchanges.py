"""A way on for a decomposable search that is stuck: make room for a link that the model misses.

An edge between two distant variables would close a cycle without a chord, so no single step can add it, however much
it is worth. There are two ways to make room: cut that cycle at its weakest place, or give it its chords. Those changes
seldom pay by themselves, but they may with the new edge and those that can follow it.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import Graph, cliques, missing_edges
from aitools_viz.core.compositional.climbing import Climber
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.implied import PairLayout
from aitools_viz.core.compositional.moves import toggle
from aitools_viz.core.compositional.scores import as_float, deviance, penalty
from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.core.reporting import track

_MOST_LABELS = 50
"""A variable with more is not looked at for misses."""
_MOST_LEVELS = 1000
"""Of all variables together. Beyond that, nothing is exchanged."""
_MOST_MISSES = 40
_MOST_TRIALS = 8
_LEAST_GAIN = 1e-3


class Exchange(NamedTuple):
    pair: Set
    climber: Climber
    """Where it leads: the first model on the way from the new edge that is better than the one before the cut."""


def find_exchange(
    cells: Cells, criterion: str, constraints: Constraints, climber: Climber, marginal: Callable[[Set], Factor]
) -> Exchange | None:
    """The first that pays, trying the worst misses first. The climber stays as it is.

    `marginal` is that of the cells, with a cache that lasts from one exchange to the next.
    """
    sizes = {j: size for j, size in enumerate(cells.levels.tolist()) if 1 < size <= _MOST_LABELS}
    if len(sizes) < 4 or sum(sizes.values()) > _MOST_LEVELS or constraints.max_set_size in (1, 2):
        return None
    misses = _misses(cells, criterion, PairLayout(sizes), list(map(marginal, cliques(climber.graph))))
    pairs = list(_blocked(misses, constraints, climber))
    plans = chain(
        islice(_with_cuts(cells, constraints, climber, misses, pairs), _MOST_TRIALS),
        islice(_with_chords(cells, criterion, constraints, climber.graph, misses, pairs), _MOST_TRIALS),
    )
    for changes in track(plans, "Trying exchanges"):
        if twin := _paying(climber, changes):
            return Exchange(changes[-1], twin)
    return None


def _with_cuts(
    cells: Cells, constraints: Constraints, climber: Climber, misses: np.ndarray, pairs: list[Set]
) -> Iterator[list[Set]]:
    """The edges to cut and then the pair to join, where all that is missed between the sides outweighs the cut."""
    tried: set[Sets] = set()
    edges = [(a, b) for a, row in enumerate(climber.graph) for b in row if a < b] if pairs else []
    strengths: dict[Set, float] = {edge: round(cells.information(*edge, ()), 10) for edge in edges}
    strengths |= dict.fromkeys(constraints.required, np.inf)
    for pair in pairs:
        near, far = _sides(climber.graph, pair, strengths)
        cut = tuple(sorted((min(a, b), max(a, b)) for a in near for b in climber.graph[a] & far))
        if cut not in tried and set(cut).isdisjoint(constraints.required):
            tried.add(cut)
            order, loss = _cutting(climber, cut)
            if misses[np.ix_(sorted(near), sorted(far))].sum() > loss:
                yield [*order, pair]


def _with_chords(
    cells: Cells, criterion: str, constraints: Constraints, graph: Graph, misses: np.ndarray, pairs: list[Set]
) -> Iterator[list[Set]]:
    """Edges from one end to all that lies on the way to the other, where the miss would pay for their parameters."""
    for pair in pairs:
        end, other = sorted(pair, key=cells.levels.__getitem__)
        way = _between(graph, pair)
        joined, changes, left = graph[end] & way, list[Set](), misses[pair] / penalty(cells, criterion)
        while other not in joined and left >= 0:
            # As in a maximum cardinality search, so that the graph stays chordal on the way.
            j = max(sorted(way - joined - {end}), key=lambda j: (len(graph[j] & joined), j != other))
            members = tuple(sorted({end, j, *graph[j] & joined}))
            more = cells.link_parameters(end, j, graph[j] & joined)
            left -= as_float(more) if constraints.allows(members) else np.inf
            changes.append((min(end, j), max(end, j)))
            joined.add(j)
        if left >= 0:
            yield changes


def _between(graph: Graph, pair: Set) -> set[int]:
    """What is left when variables whose neighbours are all joined go, one by one, other than these two."""
    left = set(range(len(graph)))
    waiting = left.difference(pair)
    while waiting:
        around = graph[j := waiting.pop()] & left
        if all(len(graph[k] & around) == len(around) - 1 for k in around):
            left.remove(j)
            waiting |= around.difference(pair)
    return left


def _misses(cells: Cells, criterion: str, layout: PairLayout, tables: list[Factor]) -> np.ndarray:
    """By how much the criterion would fall, for each pair, if the model had that pair's table right."""
    implied = layout.implied(tables)
    bits = layout.divergence(layout.shares(layout.counted(cells)), np.maximum(implied, 1e-300))
    chosen, found = list(layout.sizes), np.zeros((len(cells.schema),) * 2)
    free = cells.levels[chosen] - 1
    found[np.ix_(chosen, chosen)] = deviance(cells, bits) - penalty(cells, criterion) * np.outer(free, free)
    np.fill_diagonal(found, 0)
    return np.maximum(found, 0).round(4)


def _blocked(misses: np.ndarray, constraints: Constraints, climber: Climber) -> Iterator[Set]:
    """The worst misses that only the want of a chord keeps out."""
    firsts, seconds = np.nonzero(np.triu(misses))
    for index in np.argsort(-misses[firsts, seconds], kind="stable")[:_MOST_MISSES].tolist():
        a, b = pair = int(firsts[index]), int(seconds[index])
        if b not in climber.graph[a] and constraints.allows(pair) and not climber.stays_chordal(a, b):
            yield pair


def _sides(graph: Graph, pair: Set, strengths: dict[Set, float]) -> tuple[set[int], set[int]]:
    """The variables around either end. Each goes to the end that it reaches over the strongest edges."""
    sides: tuple[set[int], set[int]] = (set(), set())
    waiting = [(-np.inf, -1, end, side) for side, end in enumerate(pair)]
    while waiting:
        _, _, j, side = heapq.heappop(waiting)
        if j not in sides[0] and j not in sides[1]:
            sides[side].add(j)
            for other in graph[j] - sides[0] - sides[1]:
                heapq.heappush(waiting, (-strengths[min(j, other), max(j, other)], 0, other, side))
    return sides


def _cutting(climber: Climber, cut: Sets) -> tuple[list[Set], float]:
    """An order in which the edges can go one by one, and how much the criterion rises.

    There is such an order, because what is left is chordal too.
    """
    graph = list(climber.graph)
    order, left, loss = list[Set](), list(cut), 0.0
    while left:
        a, b = pair = next((a, b) for a, b in left if not missing_edges(graph, graph[a] & graph[b]))
        loss += climber.worth(a, b, tuple(sorted(graph[a] & graph[b])))
        toggle(graph, pair)
        left.remove(pair)
        order.append(pair)
    return order, loss


def _paying(climber: Climber, changes: list[Set]) -> Climber | None:
    """Make these changes, and then climb until the criterion is lower than before them."""
    twin, debt, waiting = climber.copy(), 0.0, changes[::-1]
    while waiting or (debt > -_LEAST_GAIN and (waiting := twin.best_pairs(1))):
        a, b = pair = waiting.pop()
        if not twin.stays_chordal(a, b):
            return None
        worth = twin.worth(a, b, tuple(sorted(twin.graph[a] & twin.graph[b])))
        debt += worth if b in twin.graph[a] else -worth
        twin.change(pair)
    climber.examined = twin.examined
    return twin if debt <= -_LEAST_GAIN else None
