"""The rows of a search's table, on the search's own path or on one that the user chose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from aitools_viz.core.compositional.climbing import Climber
from aitools_viz.core.compositional.greedy import GreedySearch, branch, ranked_moves
from aitools_viz.core.compositional.moves import Move, apply_move, joins
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit, sets_at, state_of
from aitools_viz.core.compositional.stepwise import climbing_steps
from aitools_viz.core.compositional.structure import Set, Sets

_CONTINUED_UP_TO = 60
"""With more variables, the user's own move is the last row."""
_ALL_JOINS_UP_TO = 20
"""With more, only the joins that the search ranked best are on offer."""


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

    def restart(self) -> SearchState:
        """A greedy search that begins with this row's model."""
        first = Step((Visit(self.sets, self.scores),))
        fresh = replace(self.state, stop_reason="", start_reason="", rejected=(), optimum=None)
        return replace(fresh, method="greedy", k=1, steps=(first,))

    def splits(self) -> list[Move]:
        """Every split of this row's model, best first. Without the table, those that the search itself ranked."""
        if self.state.has_rows:
            return [replace(move, parent=self.member) for move in ranked_moves(self.restart(), 0)]
        return [move for move in self._ranked() if move.parent == self.member and not move.adds]

    def joins(self, pairs: Iterable[Set]) -> list[Move]:
        state = self.state
        return joins(state.cells, self.sets, state.constraints, pairs) if state.method == "stepwise" else []

    def choices(self, splits: list[Move]) -> list[Move]:
        """The moves that the next row is chosen from, best first: those of the whole beam, or cuts and joins."""
        state, ranked = self.state, list(self._ranked())
        if state.method != "stepwise" or not state.has_rows:
            return ranked or splits
        is_narrow = len(state.schema) <= _ALL_JOINS_UP_TO
        added = self.joins(combinations(state.cells.everything, 2)) if is_narrow else [m for m in ranked if m.adds]
        return sorted([*added, *splits], key=lambda move: round(getattr(move.scores, state.decider), 6))

    def _ranked(self) -> tuple[Move, ...]:
        steps = self.state.steps
        return steps[self.index + 1].candidates if self.index + 1 < len(steps) else self.state.rejected


class Turn(NamedTuple):
    """The edge that the user cut or joined in a row, by its variables' names, so that it outlives other settings."""

    row: int
    one: str
    other: str
    nth: int = 0
    """Under the published rule an edge may lie in several sets. This counts their splits."""
    member: int = 0
    """Which model of the row's beam it starts from."""
    joins: bool = False

    @classmethod
    def of(cls, rows: Sequence[Row], row: int, move: Move) -> "Turn":
        start = replace(rows[row], member=move.parent)
        holders = [move.members] if move.adds else [own.members for own in start.splits() if own.pair == move.pair]
        one, other = (str(start.state.schema.names[j]) for j in move.pair)
        return cls(row, one, other, holders.index(move.members), move.parent, move.adds)

    def move(self, row: Row) -> Move | None:
        pair = tuple(j for j, name in enumerate(row.state.schema.names) if str(name) in (self.one, self.other))
        if len(pair) != 2 or not 0 <= self.member < len(row.beam):
            return None
        row = replace(row, member=self.member)
        moves = row.joins([pair]) if self.joins else [move for move in row.splits() if move.pair == pair]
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
    cells, limits = state.cells, state.constraints
    sets = apply_move(cells, start.sets, move, "chordal")
    steps = [*state.steps, Step((Visit(sets, move.scores, move),), (move,))]
    if not goes_on:
        return replace(state, method="stepwise", steps=tuple(steps))
    # Left free, the search's next step would take the user's move back.
    held = (*limits.required, move.pair) if move.adds else (*limits.forbidden, move.pair)
    limits = replace(limits, required=held) if move.adds else replace(limits, forbidden=held)
    steps += climbing_steps(cells, Climber(cells, state.decider, limits, sets), move.scores)
    reason = f"No other edge can be added or removed so that {state.decider.upper()} falls."
    return replace(state, method="stepwise", steps=tuple(steps), stop_reason=reason)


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
