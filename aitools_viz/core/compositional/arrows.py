"""Hill climbing on Bayesian networks, one arrow at a time.

A step may start from any network that is equivalent to the present one, as in Chickering's greedy equivalence search
(2002), so no arrow has to be turned. Every model on the way is defined on the table, and small enough to answer.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

from aitools_viz.core.compositional.arrow_prices import Change, Prices
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import edges
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.equivalence import Pattern
from aitools_viz.core.compositional.moves import Move, exchange_move, independence_test
from aitools_viz.core.compositional.scores import TIE, Scores, deviance, penalty, score
from aitools_viz.core.compositional.soundness import MOST_COVER_CELLS, Soundness
from aitools_viz.core.compositional.structure import Set, Sets, families, without
from aitools_viz.core.reporting import track

MOST_VARIABLES = 300
_MOST_TOO_LARGE = 40
"""After so many moves that were too large, the model has no room left that would be worth the looking."""
_MOST_MENDS = 12
_LOWER_PRICE = 0.5

UNDEFINED = "The model would give mass to a cell of some variable's parents that no row has, so ▷ would be undefined."
TOO_LARGE = f"The model's junction tree would have over {MOST_COVER_CELLS:,} cells, too many to answer questions."
CONSTRAINED = "The model would break a constraint."

Key = tuple[Set, Set]


class Outcome(NamedTuple):
    move: Move
    pattern: Pattern
    """The arrows that the search has chosen, and goes on from."""
    sets: Sets
    """The model: those arrows, and any between parents that it takes to be defined."""
    obstacle: str
    """Why the move may not be made, if it may not."""


class ArrowClimber:
    """The changes that lead from one class of networks to the next, on one table. `sets` are those of the first."""

    def __init__(self, cells: Cells, criterion: str, constraints: Constraints, sets: Sets) -> None:
        self._cells, self._criterion, self._constraints = cells, criterion, constraints
        self._noise = deviance(cells, TIE) + 1e-5
        price, informations = penalty(cells, criterion), cache(cells.informations)
        self._prices = Prices(cells, price, constraints, informations)
        self._lower = Prices(cells, price * _LOWER_PRICE, constraints, informations)
        self._soundness = Soundness(cells, sets)
        self.too_large: set[Key] = set()
        """The moves that were passed over for their size. They are not tried again."""
        self._surcharges: dict[Key, float] = {}
        """How much less than it seems each move was worth when it was last tried."""

    @property
    def examined(self) -> int:
        return self._prices.examined + self._lower.examined

    def best(self, pattern: Pattern, scores: Scores) -> Outcome | None:
        """The change that lowers the criterion most."""
        found = next(self._improving(pattern, scores, self._surcharges, self.too_large), None)
        if found is None and any(self._surcharges.values()):
            self._surcharges.clear()
            return next(self._improving(pattern, scores, self._surcharges, self.too_large), None)
        return found

    def exchange(self, pattern: Pattern, before: Scores) -> Outcome | None:
        """Where no single change helps: climb with cheaper parameters, and then at their true price again.

        An arrow that points the wrong way is held there by others that make up for it. Once the weak arrows around it
        are let in, it is free to turn, and those others can go.
        """
        if self.too_large:
            return None
        other = pattern
        for prices in self._lower, self._prices:
            for _ in track(count(), "Trying an exchange"):
                ways = (other.toggled(*change.toggling) for change in sorted(prices.improving(other)))
                if (onward := next(filter(self._keeps_required, ways), None)) is None:
                    break
                other = onward
        sets, obstacle = self._model(other)
        ours, theirs = _arrows(other), _arrows(pattern)
        if obstacle or ours == theirs or self._rise(before, score(self._cells, sets)) > -self._noise:
            return None
        changed = {own for own in ours - theirs if own[::-1] not in theirs} or ours ^ theirs
        chief = max(sorted(changed), key=lambda arrow: round(self._cells.information(arrow[0], arrow[1], ()), 10))
        return Outcome(exchange_move(self._cells, before, tuple(sorted(chief)), sets), other, sets, "")

    def improving(self, pattern: Pattern, scores: Scores) -> Iterator[Move]:
        """The changes that lower the criterion, best first."""
        return (outcome.move for outcome in self._improving(pattern, scores, {}, set()))

    def runners_up(self, pattern: Pattern, scores: Scores, too_large: Iterable[Key]) -> Iterator[Move]:
        """The same without those that were found too large. Checking the others' sizes would take long."""
        return (outcome.move for outcome in self._improving(pattern, scores, {}, set(too_large), any_size=True))

    def changes(self, pattern: Pattern, scores: Scores, pair: Set) -> list[Outcome]:
        """Every way to put an arrow between two variables, or to take it out, best first."""
        found = {
            change.members: change
            for child, other in (pair, pair[::-1])
            for parents in pattern.parent_sets(child)
            if not pattern.below(child, parents) >> other & 1
            for change in [self._prices.change(child, other, parents)]
        }
        return [self._outcome(pattern, scores, change) for change in sorted(found.values())]

    def _improving(
        self,
        pattern: Pattern,
        scores: Scores,
        surcharges: dict[Key, float],
        too_large: set[Key],
        any_size: bool = False,
    ) -> Iterator[Outcome]:
        """Working out a change takes a hundred times as long as scoring it, so only those at the top are."""
        waiting = [(change.loss, change) for change in self._prices.improving(pattern)]
        heapq.heapify(waiting)
        done, outcomes = set(too_large), dict[Change, Outcome]()
        while waiting and len(too_large) < _MOST_TOO_LARGE:
            loss, change = heapq.heappop(waiting)
            # An arrow that may point either way counts once.
            if (key := (change.pair, change.members)) in done:
                continue
            if loss >= change.loss + surcharges.get(key, 0) and change not in outcomes:
                outcome = outcomes[change] = self._outcome(pattern, scores, change, any_size)
                extra = self._rise(scores, outcome.move.scores) - change.loss
                surcharges[key] = math.inf if outcome.obstacle else extra if extra > self._noise else 0.0
                if outcome.obstacle == TOO_LARGE:
                    too_large.add(key)
            if loss >= (true_loss := change.loss + surcharges[key]):
                done.add(key)
                yield outcomes[change]
            elif true_loss < -self._noise:
                heapq.heappush(waiting, (true_loss, change))

    def _rise(self, before: Scores, after: Scores) -> float:
        return getattr(after, self._criterion) - getattr(before, self._criterion)

    def _outcome(self, pattern: Pattern, before: Scores, change: Change, any_size: bool = False) -> Outcome:
        cells, pair, pattern = self._cells, change.pair, pattern.toggled(*change.toggling)
        sets, obstacle = self._model(pattern, any_size)
        after, adds = score(cells, sets), change.other not in change.parents
        cost, statistic, test_df, p_value = independence_test(cells, pair, without(change.members, *pair))
        move = Move(pair, change.members, cost, after.kl - before.kl, after, statistic, test_df, p_value, adds=adds)
        return Outcome(move, pattern, sets, obstacle)

    def _model(self, pattern: Pattern, any_size: bool = False) -> tuple[Sets, str]:
        """The structure that the arrows stand for, and what is wrong with it."""
        mended = self._mended(pattern)
        sets = (mended or pattern).sets
        if not all(map(self._constraints.allows, sets)) or not self._keeps_required(mended or pattern):
            return sets, CONSTRAINED
        return sets, UNDEFINED if mended is None else "" if any_size or self._soundness.is_small(sets) else TOO_LARGE

    def _keeps_required(self, pattern: Pattern) -> bool:
        return not self._constraints.required or edges(pattern.sets).issuperset(self._constraints.required)

    def _mended(self, pattern: Pattern) -> Pattern | None:
        """Parents that lack a cell are put in one set, so that the model lacks it too: the cheapest takes the rest."""
        size = self._cells.size
        for _ in range(_MOST_MENDS):
            if (shared := self._soundness.doubtful(pattern.sets)) is None:
                return pattern
            options = [
                ((size([child]) - 1) * size(parents) * (size(others) - 1), child, parents, others)
                for child in shared
                for parents in pattern.parent_sets(child)
                if (others := without(shared, child, *parents))
                and not any(pattern.below(child, parents) >> j & 1 for j in others)
            ]
            if not options:
                return None
            pattern = pattern.toggled(*min(options)[1:])
        return None


def _arrows(pattern: Pattern) -> set[tuple[int, int]]:
    return {(parent, child) for child, own in families(pattern.sets).items() for parent in own}
