"""The moves from one model of a search of Bayesian networks."""

from collections.abc import Iterable
from itertools import islice

from aitools_viz.core.compositional.arrows import UNDEFINED, ArrowClimber, Outcome
from aitools_viz.core.compositional.equivalence import Pattern
from aitools_viz.core.compositional.moves import Move, Obstacle
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.search import SearchState
from aitools_viz.core.compositional.structure import Set, Sets, families, links

_MOST_LISTED = 12


class ArrowMoves:
    """Working out a move takes a millisecond or more, so a large network lists only its best."""

    def __init__(self, state: SearchState, sets: Sets, scores: Scores) -> None:
        self._climber = ArrowClimber(state.cells, state.decider, state.constraints, sets)
        self._from, self._sets, self._cells = (Pattern(families(sets)), scores), sets, state.cells

    def of(self, pairs: Iterable[Set]) -> list[Move]:
        return [own.move for pair in pairs for own in self._outcomes(pair) if not own.obstacle]

    def cuts(self) -> list[Move]:
        return self.of(sorted(links(self._sets), key=self._weakness)[:_MOST_LISTED])

    def best_joins(self) -> list[Move]:
        return [move for move in islice(self._climber.improving(*self._from), _MOST_LISTED // 2) if move.adds]

    def after(self, move: Move) -> Sets:
        return next(own.sets for own in self._outcomes(move.pair) if own.move.members == move.members)

    def obstacle(self, pair: Set) -> Obstacle | None:
        """Why no arrow between the two may come or go."""
        reasons = [own.obstacle for own in self._outcomes(pair)]
        return Obstacle(reasons[0]) if all(reasons) else None

    def _outcomes(self, pair: Set) -> list[Outcome]:
        # Mending can put back the very arrow that was cut.
        found = self._climber.changes(*self._from, pair)
        return [own._replace(obstacle=UNDEFINED) if own.sets == self._from[0].sets else own for own in found]

    def _weakness(self, pair: Set) -> tuple[float, Set]:
        parents = self._from[0].parents
        other, child = pair if pair[0] in parents[pair[1]] else pair[::-1]
        return round(self._cells.information(other, child, tuple(j for j in parents[child] if j != other)), 10), pair
