"""The rows of a search's table, on the search's own path or on one that the user chose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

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


def rows_of(state: SearchState, turns: Sequence[Sequence[int]] = ()) -> list[Row]:
    """Each turn is a row and the rank of the split that the user took there. After it the search goes on greedily."""
    rows = [Row(state, index) for index in range(len(state.steps))]
    for row, rank in turns:
        onward = branch(GreedySearch(rows[row].restart()), 0, rows[row].splits()[rank])
        continued = state_of(onward.run() if len(state.schema) <= _CONTINUED_UP_TO else onward)
        rows[row + 1 :] = [Row(continued, index, index == 1) for index in range(1, len(continued.steps))]
    return rows


def table_of(rows: Sequence[Row]) -> pd.DataFrame:
    """The rows as `Search.table` has them."""
    tables = {state: Search(state).table for state in dict.fromkeys(row.state for row in rows)}
    return pd.concat([tables[row.state].iloc[[row.index]] for row in rows], ignore_index=True)


def best_row(rows: Sequence[Row]) -> int:
    """Of equal rows the later is the simpler."""
    criterion = rows[0].state.decider
    return min(reversed(range(len(rows))), key=lambda row: round(getattr(rows[row].scores, criterion), 6))
