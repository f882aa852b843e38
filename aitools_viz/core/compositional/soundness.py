"""Quick checks, for a search, that a generating sequence is defined on its table and small enough to answer."""

from collections.abc import Callable, Iterable
from functools import reduce

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.factors import MOST_CELLS, Factor, eliminations
from aitools_viz.core.compositional.marginals import Marginals
from aitools_viz.core.compositional.structure import Set, Sets, families, has_rip, separators
from aitools_viz.core.memory import TooLargeError

MOST_COVER_CELLS = 200_000
"""In the junction tree that answers questions."""
_SURELY_SMALL = 40_000


class Soundness:
    """It keeps what it has worked out, since the structures of one search differ little."""

    def __init__(self, cells: Cells | Marginals, sets: Sets) -> None:
        self._cells, self._order = cells, _elimination_order(sets)
        self._supports: dict[Set, Factor] = {}
        self._covered: dict[tuple[Set, frozenset[frozenset[int]]], bool] = {}

    def doubtful(self, sets: Sets) -> Set | None:
        """The first separator that lacks a cell which the sets before it do not rule out. Without one, ▷ is defined."""
        for index, shared in enumerate(separators(sets)):
            if len(shared) > 1 and len(self._support(shared).values) < self._cells.size(shared):
                key = shared, frozenset(map(frozenset(shared).intersection, sets[:index]))
                if key not in self._covered:
                    self._covered[key] = self._covers(*key)
                if not self._covered[key]:
                    return shared
        return None

    def is_small(self, sets: Sets) -> bool:
        size = self._cells.size
        if _cells_in_order(sets, self._order, size) <= _SURELY_SMALL or has_rip(sets):
            return True
        cover = decomposable_cover(sets, len(self._order))
        if sum(map(size, cover)) > MOST_COVER_CELLS:
            return False
        self._order, scopes, effort = _elimination_order(cover), [set(members) for members in sets], 0
        for used, needed in eliminations(sets, ()):
            effort += size(set().union(*(scopes[index] for index in used)))
            scopes.append(needed)
        return effort <= MOST_CELLS

    def _support(self, members: Set) -> Factor:
        if members not in self._supports:
            self._supports[members] = self._cells.marginal(members)
        return self._supports[members]

    def _covers(self, shared: Set, parts: frozenset[frozenset[int]]) -> bool:
        """Whether every cell of `shared` occurs whose parts all do."""
        largest = sorted(tuple(sorted(part)) for part in parts if not any(part < other for other in parts))
        try:
            joined = reduce(Factor.__mul__, map(self._support, largest))
        except TooLargeError:
            return False
        return len(joined.values) == len(self._support(shared).values)


def _elimination_order(cover: Sets) -> dict[int, int]:
    """Each variable's turn to be summed out."""
    return {j: turn for turn, j in enumerate(reversed(families(cover)))}


def _cells_in_order(sets: Sets, order: dict[int, int], size: Callable[[Iterable[int]], int]) -> int:
    """The cells of all the tables that summing out in this order would make."""
    buckets: dict[int, set[int]] = {j: set() for j in order}
    for members in sets:
        buckets[min(members, key=order.__getitem__)].update(members)
    total = 0
    for j, bucket in buckets.items():
        total += size(bucket)
        bucket.discard(j)
        if bucket:
            buckets[min(bucket, key=order.__getitem__)] |= bucket
    return total
