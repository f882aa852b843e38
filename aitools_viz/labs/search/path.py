"""The rows of a search's table, on the search's own path or on one that the user chose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.greedy import GreedySearch, branch, ranked_moves
from aitools_viz.core.compositional.moves import Move, Obstacle, apply_move, joins
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit, sets_at, state_of
from aitools_viz.core.compositional.stepwise import climbed
from aitools_viz.core.compositional.structure import Set, Sets, links
from aitools_viz.labs.search.arrows import ArrowMoves

_CONTINUED_UP_TO = 60
"""With more variables, the user's own move is the last row."""
_ALL_JOINS_UP_TO = 20
"""With more, only the joins that the search ranked best are on offer."""
_ALL_ARROWS_UP_TO = 10


@dataclass(frozen=True, eq=False)
class Row:
    """Row `index` of a search, by one `member` of its beam. The structures of a stepwise search are worked out only
    when they are needed.
    """

    state: SearchState
    index: int
    is_own: bool = False
    member: int = 0

    @property
    def beam(self) -> tuple[Visit, ...]:
        return self.state.steps[self.index].beam

    @property
    def sets(self) -> Sets:
        return sets_at(self.state, self.index, self.member)

    @property
    def scores(self) -> Scores:
        return self.beam[self.member].scores

    @property
    def move(self) -> Move | None:
        return self.beam[self.member].move

    @property
    def arrows(self) -> ArrowMoves | None:
        """Where the search is of networks, and has its table."""
        is_network = self.state.rule == "network" and self.state.has_rows
        return ArrowMoves(self.state, self.sets, self.scores) if is_network else None

    def restart(self) -> SearchState:
        """A greedy search that begins with this row's model."""
        first = Step((Visit(self.sets, self.scores),))
        fresh = replace(self.state, stop_reason="", start_reason="", rejected=(), optimum=None)
        return replace(fresh, method="greedy", k=1, steps=(first,))

    def splits(self) -> list[Move]:
        """Every split of this row's model, best first. Without the table, those that the search itself ranked."""
        if arrows := self.arrows:
            return arrows.cuts()
        if self.state.has_rows:
            return [replace(move, parent=self.member) for move in ranked_moves(self.restart(), 0)]
        return [move for move in self._ranked() if move.parent == self.member and not move.adds]

    def moves(self, pair: Set, adds: bool) -> list[Move]:
        """The ways to cut or to join one pair."""
        if arrows := self.arrows:
            return [move for move in arrows.of([pair]) if move.adds == adds]
        return self.joins([pair]) if adds else [move for move in self.splits() if move.pair == pair]

    def joins(self, pairs: Iterable[Set]) -> list[Move]:
        state = self.state
        return joins(state.cells, self.sets, state.constraints, pairs) if state.method == "stepwise" else []

    def choices(self, splits: list[Move]) -> list[Move]:
        """The moves that the next row is chosen from, best first: those of the whole beam, or cuts and joins."""
        state = self.state
        if state.method != "stepwise" or not state.has_rows:
            return list(self._ranked()) or splits
        pairs = combinations(state.cells.everything, 2)
        if arrows := self.arrows:
            is_narrow = len(state.schema) <= _ALL_ARROWS_UP_TO
            added = arrows.of(sorted(set(pairs) - links(self.sets))) if is_narrow else arrows.best_joins()
        elif len(state.schema) <= _ALL_JOINS_UP_TO:
            added = self.joins(pairs)
        else:
            added = [move for move in self._ranked() if move.adds and not move.is_exchange]
        return sorted([*added, *splits], key=lambda move: round(getattr(move.scores, state.decider), 6))

    def obstacle(self, pair: Set, is_edge: bool, names: Sequence[str]) -> Obstacle | None:
        """Why an arrow may not go, or why a pair without an edge may not get one."""
        a, b = (names[j] for j in pair)
        if is_edge and pair not in links(self.sets):
            return Obstacle(f"No arrow joins {a} and {b}. They share a set as the parents of another variable.")
        if self.state.rule == "network":
            return arrows.obstacle(pair) if (arrows := self.arrows) else None
        if self.state.method != "stepwise":
            return Obstacle(f"The model misses some of what links {a} and {b}, but this search only cuts edges.")
        if self.joins([pair]):
            return None
        if joins(self.state.cells, self.sets, Constraints(), [pair]):
            return Obstacle(f"An edge {a}–{b} would break a constraint.")
        return Obstacle(
            f"An edge {a}–{b} would close a cycle without a chord, so the model would not be decomposable. "
            "The search “Any network” has no such limit."
        )

    def _ranked(self) -> Sequence[Move]:
        steps = self.state.steps
        return steps[self.index + 1].candidates if self.index + 1 < len(steps) else self.state.rejected


class Turn(NamedTuple):
    """The edge that the user cut or joined in a row, by its variables' names, so that it outlives other settings."""

    row: int
    one: str
    other: str
    nth: int = 0
    """Under the published rule an edge may lie in several sets, and an arrow may come in several ways."""
    member: int = 0
    """Which model of the row's beam it starts from."""
    joins: bool = False

    @classmethod
    def of(cls, rows: Sequence[Row], row: int, move: Move) -> "Turn":
        start = replace(rows[row], member=move.parent)
        holders = [own.members for own in start.moves(move.pair, move.adds)]
        one, other = (str(start.state.schema.names[j]) for j in move.pair)
        return cls(row, one, other, holders.index(move.members), move.parent, move.adds)

    def move(self, row: Row) -> Move | None:
        pair = tuple(j for j, name in enumerate(row.state.schema.names) if str(name) in (self.one, self.other))
        if len(pair) != 2 or not 0 <= self.member < len(row.beam):
            return None
        row = replace(row, member=self.member)
        moves = row.moves(pair, self.joins)
        return moves[self.nth % len(moves)] if moves else None

    def words(self) -> str:
        return (
            f"Your join of {self.one} and {self.other}" if self.joins else f"Your cut of {self.one} from {self.other}"
        )


def rows_of(state: SearchState) -> list[Row]:
    return [Row(state, index) for index in range(len(state.steps))]


def take_turns(state: SearchState, turns: Sequence[Turn]) -> tuple[list[Row], list[Turn]]:
    """The rows, and the turns that could not be taken. After each turn the search goes on in its own way."""
    rows, earliest, refused = rows_of(state), 0, []
    for turn in turns:
        row = max(min(turn.row, len(rows) - 1), earliest)
        if not state.has_rows or (move := turn.move(rows[row])) is None:
            refused.append(turn)
            continue
        continued = _onward(replace(rows[row], member=turn.member), move)
        rows[row + 1 :] = [Row(continued, index, index == 1) for index in range(1, len(continued.steps))]
        earliest = row + 1
    return rows, refused


def _onward(start: Row, move: Move) -> SearchState:
    """A search whose first row is `start`, and whose second comes by `move`."""
    state, goes_on = start.restart(), len(start.state.schema) <= _CONTINUED_UP_TO
    if start.state.method != "stepwise":
        onward = branch(GreedySearch(state), 0, replace(move, parent=0))
        state = state_of(onward.run() if goes_on else onward)
        first, own, *rest = state.steps
        listed = tuple(replace(other, parent=start.member) for other in own.candidates)
        return replace(state, steps=(first, Step((replace(own.beam[0], move=move),), listed), *rest))
    limits, arrows = state.constraints, start.arrows
    sets = arrows.after(move) if arrows else apply_move(state.cells, start.sets, move, "chordal")
    state = replace(state, method="stepwise", steps=(*state.steps, Step((Visit(sets, move.scores, move),), (move,))))
    if not goes_on:
        return state
    # Left free, the search's next step would take the user's move back.
    if arrows:
        held = replace(limits, held=(move.pair,))
    elif move.adds:
        held = replace(limits, required=(*limits.required, move.pair))
    else:
        held = replace(limits, forbidden=(*limits.forbidden, move.pair))
    state = climbed(replace(state, constraints=held))
    return replace(state, constraints=limits, stop_reason=state.stop_reason.replace("No ", "No other ", 1))


def search_of(rows: Sequence[Row]) -> Search:
    """One search that has these rows, whoever chose them."""
    first, last = rows[0].state, rows[-1].state
    if first is last:
        return Search(first)
    steps = []
    for row in rows:
        step = row.state.steps[row.index]
        steps.append(replace(step, beam=(replace(step.beam[0], sets=row.sets), *step.beam[1:])))
    method = "greedy" if first.method == "greedy" else "stepwise"
    ending = {"stop_reason": last.stop_reason, "rejected": last.rejected, "optimum": None}
    return Search(replace(first, method=method, steps=tuple(steps), **ending))  # type: ignore[arg-type]


def best_row(rows: Sequence[Row]) -> int:
    """Of equal rows the later is the simpler."""
    criterion = rows[0].state.decider
    return min(reversed(range(len(rows))), key=lambda row: round(getattr(rows[row].scores, criterion), 6))
