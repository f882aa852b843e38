"""What every search gives: its steps, as plain state, and the table and the models that they stand for."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd
from pandas.api import types

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import cliques, graph_of
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.model import CompositionalModel, ModelState, model_of
from aitools_viz.core.compositional.moves import Move, toggle
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.structure import Sets, format_structure
from aitools_viz.core.wording import counted

_MOST_WRITTEN = 100


@dataclass(frozen=True)
class Visit:
    """A model that a search reached, and the move that led to it."""

    sets: Sets
    """Empty after the first step of a stepwise search, where `sets_at` works it out from the moves."""
    scores: Scores
    move: Move | None = None


@dataclass(frozen=True)
class Step:
    """A row of the table: the models kept, best first, and the ranked moves that they were chosen from."""

    beam: tuple[Visit, ...]
    candidates: tuple[Move, ...] = ()


@dataclass(frozen=True, eq=False)
class SearchState:
    """All that defines a search, finished or not."""

    cells: Cells
    method: str
    criterion: str
    constraints: Constraints
    pseudo_count: float
    steps: tuple[Step, ...]
    rule: str = "chordal"
    k: int = 1
    stop_reason: str = ""
    rejected: tuple[Move, ...] = ()
    """The ranked moves from the last row, of which the search took none."""
    optimum: Visit | None = None
    """The model that is proven best, which need not be in a row."""
    examined: int = 0
    """How many models were scored."""

    @property
    def decider(self) -> str:
        """The score that says which model is best, since KL alone always favours the largest."""
        return "aic" if self.criterion == "aic" else "bic"


class Search:
    """The result of a search for a structure.

    >>> import aitools_viz as av
    >>> search = av.greedy_search(av.load_dataset("reinis"))
    >>> search.table.loc[1, ["structure", "independence"]].tolist()
    ['(A,B,C,E,F)(A,C,D,E,F)', 'B ⊥ D | A,C,E,F']
    >>> print(search.best)
    (A,C,E)(A,D,E)(B,C)(F)
    """

    def __init__(self, state: SearchState) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"Search({self._state.method}, {counted(len(self._state.steps), 'row')}, best {self.best})"

    @property
    def stop_reason(self) -> str:
        """Why the search ended, or "" while it can go on."""
        return self._state.stop_reason

    @property
    def examined(self) -> int:
        """How many models were scored."""
        return self._state.examined

    @property
    def table(self) -> pd.DataFrame:
        """A row for each step, with the move that led to it, or after an exhaustive search a row for each df.

        With more than 100 variables only the first and last structure are written out. `model(row)` gives any.
        """
        names, rows = self._state.cells.schema.names, []
        for row, step in enumerate(self._state.steps):
            visit = step.beam[0]
            is_written = len(names) <= _MOST_WRITTEN or row in (0, len(self._state.steps) - 1)
            text = format_structure(sets_at(self._state, row), names) if is_written else None
            moved = {} if self._state.method == "exhaustive" else _describe(visit.move, self._state)
            rows.append({"structure": text, **asdict(visit.scores), **moved})
        return pd.DataFrame(rows)

    @property
    def best(self) -> CompositionalModel:
        """The model of lowest BIC among all that were kept, or of lowest AIC under that criterion."""
        if self._state.optimum is not None:
            return model_for(self._state, self._state.optimum.sets, is_optimal=True)
        row, rank = best_place(self._state)
        return model_for(self._state, sets_at(self._state, row, rank))

    def model(self, row: int) -> CompositionalModel:
        """The model in a row of the table."""
        return model_for(self._state, sets_at(self._state, self._row(row)))

    def candidates(self, row: int) -> pd.DataFrame:
        """The moves that a row was chosen from, best first, each with the scores of the model that it gives."""
        moves = self._state.steps[self._row(row)].candidates
        return pd.DataFrame(
            [{**_describe(m, self._state), **asdict(m.scores), "parent": m.parent, "skipped": m.skipped} for m in moves]
        )

    def _row(self, row: int) -> int:
        count = len(self._state.steps)
        if not types.is_integer(row) or not -count <= row < count:
            raise ValueError(f"There is no row {row!r}. The table has the rows 0 to {count - 1}.")
        return row % count

    def _update(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)


def state_of(search: Search) -> SearchState:
    return search._state


def model_for(state: SearchState, sets: Sets, is_optimal: bool = False) -> CompositionalModel:
    """A model on the search's own cells, which shares their entropies."""
    cells = state.cells
    return model_of(ModelState(cells.schema, sets, cells, (), state.pseudo_count, state.method, is_optimal))


def best_place(state: SearchState) -> tuple[int, int]:
    """The row of the best model, and its rank in that row's beam. Of equal models the later is the simpler."""
    criterion = state.decider
    places = [(row, rank) for row in reversed(range(len(state.steps))) for rank in range(len(state.steps[row].beam))]
    return min(places, key=lambda place: round(getattr(state.steps[place[0]].beam[place[1]].scores, criterion), 6))


def sets_at(state: SearchState, row: int, rank: int = 0) -> Sets:
    """The structure in a row."""
    if sets := state.steps[row].beam[rank].sets:
        return sets
    graph = graph_of(state.steps[0].beam[0].sets, len(state.cells.schema))
    for step in state.steps[1 : row + 1]:
        toggle(graph, step.candidates[0].pair)
    return cliques(graph)


def _describe(move: Move | None, state: SearchState) -> dict[str, Any]:
    columns = ["move", "independence", "set", "cost", "statistic", "test_df", "p_value"]
    if move is None:
        return dict.fromkeys(columns)
    names = state.cells.schema.names
    words = ["add" if move.adds else "remove", move.independence(names), format_structure([move.members], names)]
    return dict(zip(columns, [*words, move.cost, move.statistic, move.test_df, move.p_value], strict=True))
