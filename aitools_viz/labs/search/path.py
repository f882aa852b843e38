"""The rows of a search's table, on the search's own path or on one that the user chose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aitools_viz.core.compositional.greedy import GreedySearch, branch, ranked_moves
from aitools_viz.core.compositional.moves import Move
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit, sets_at, state_of
from aitools_viz.core.compositional.structure import Sets

_CONTINUED_UP_TO = 60
"""With more variables, the user's own move is the last row."""


@dataclass(frozen=True, eq=False)
class Row:
    """Row `index` of a search. The structures of a stepwise search are worked out only when they are needed."""

    state: SearchState
    index: int
    is_own: bool = False

    @property
    def sets(self) -> Sets:
        return sets_at(self.state, self.index)

    @property
    def scores(self) -> Scores:
        return self.state.steps[self.index].beam[0].scores

    @property
    def move(self) -> Move | None:
        return self.state.steps[self.index].beam[0].move

    def restart(self) -> SearchState:
        """A greedy search that begins with this row's model."""
        first = Step((Visit(self.sets, self.scores),))
        fresh = replace(self.state, stop_reason="", start_reason="", rejected=(), optimum=None)
        return replace(fresh, method="greedy", k=1, steps=(first,))

    def splits(self) -> list[Move]:
        """Every split of this row's model, best first. Without the table, those that the search itself ranked."""
        state = self.state
        if state.has_rows:
            return ranked_moves(self.restart(), 0)
        ranked = state.steps[self.index + 1].candidates if self.index + 1 < len(state.steps) else state.rejected
        return [move for move in ranked if not move.parent and not move.adds]


class Turn(NamedTuple):
    """The edge that the user cut in a row, by its variables' names, so that it outlives other settings."""

    row: int
    one: str
    other: str
    nth: int = 0
    """Under the published rule an edge may lie in several sets. This counts their splits."""

    @classmethod
    def of(cls, rows: Sequence[Row], row: int, rank: int) -> "Turn":
        splits, names = rows[row].splits(), rows[row].state.schema.names
        pair = splits[rank].pair
        return cls(row, str(names[pair[0]]), str(names[pair[1]]), sum(move.pair == pair for move in splits[:rank]))

    def move(self, row: Row) -> Move | None:
        names, ends = row.state.schema.names, {self.one, self.other}
        moves = [move for move in row.splits() if {str(names[j]) for j in move.pair} == ends]
        return moves[self.nth % len(moves)] if moves else None

    def words(self) -> str:
        return f"Your cut of {self.one} from {self.other}"


def rows_of(state: SearchState) -> list[Row]:
    return [Row(state, index) for index in range(len(state.steps))]


def take_turns(state: SearchState, turns: Sequence[Turn]) -> tuple[list[Row], list[Turn]]:
    """The rows, and the turns that could not be taken. After each turn the search goes on greedily."""
    rows, earliest, refused = rows_of(state), 0, []
    for turn in turns:
        row = max(min(turn.row, len(rows) - 1), earliest)
        if not state.has_rows or (move := turn.move(rows[row])) is None:
            refused.append(turn)
            continue
        onward = branch(GreedySearch(rows[row].restart()), 0, move)
        continued = state_of(onward.run() if len(state.schema) <= _CONTINUED_UP_TO else onward)
        rows[row + 1 :] = [Row(continued, index, index == 1) for index in range(1, len(continued.steps))]
        earliest = row + 1
    return rows, refused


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
