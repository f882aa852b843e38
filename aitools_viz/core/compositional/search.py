"""What every search gives: its steps, as plain state, and the table and the models that they stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

import pandas as pd
from pandas.api import types

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import cliques, graph_of
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.disclosure import Allowance, check_discreet, marginals_of
from aitools_viz.core.compositional.estimation import needs_rows
from aitools_viz.core.compositional.marginals import Marginals, NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel, HoldsTable, ModelState, model_of
from aitools_viz.core.compositional.moves import Move, toggle
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.structure import Sets, format_structure
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.wording import counted

_MOST_WRITTEN = 100
_MOST_FITTED = 12
"""Of a table with holes each model is fitted to the rows on saving, so only the best few are."""


@dataclass(frozen=True)
class Visit:
    """A model that a search reached, and the move that led to it."""

    sets: Sets
    """Empty after a single edge of a decomposable stepwise search, where `sets_at` works it out from the moves."""
    scores: Scores
    move: Move | None = None


@dataclass(frozen=True)
class Step:
    """A row of the table: the models kept, best first, and the ranked moves that they were chosen from."""

    beam: tuple[Visit, ...]
    candidates: Sequence[Move] = ()


@dataclass(frozen=True, eq=False)
class SearchState:
    """All that defines a search, finished or not."""

    source: Cells | Marginals
    method: str
    criterion: str
    constraints: Constraints
    pseudo_count: float
    steps: tuple[Step, ...]
    rule: str = "chordal"
    """Which moves there are: "chordal", "published", or "network" for the arrows of a Bayesian network."""
    k: int = 1
    stop_reason: str = ""
    rejected: tuple[Move, ...] = ()
    """The ranked moves from the last row, of which the search took none."""
    optimum: Visit | None = None
    """The model that is proven best of the decomposable ones, which need not be in a row."""
    examined: int = 0
    """How many models were scored."""
    start_reason: str = ""
    """Why a greedy search did not start from the full model, where the rows are too few for it."""

    @property
    def schema(self) -> Schema:
        return self.source.schema

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Cells)

    @property
    def cells(self) -> Cells:
        if not isinstance(self.source, Cells):
            raise NeedsTableError("Scoring another model")
        return self.source

    @property
    def decider(self) -> str:
        """The score that says which model is best, since KL alone always favours the largest."""
        return "aic" if self.criterion == "aic" else "bic"


class Search(HoldsTable):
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

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": state_without_rows(self)}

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
        names, rows = self._state.schema.names, []
        for row, step in enumerate(self._state.steps):
            visit = step.beam[0]
            is_written = len(names) <= _MOST_WRITTEN or row in (0, len(self._state.steps) - 1)
            text = format_structure(sets_at(self._state, row), names) if is_written else None
            moved = {} if self._state.method == "exhaustive" else _describe(visit.move, self._state)
            rows.append({"structure": text, **asdict(visit.scores), **moved})
        if self._state.start_reason:
            rows[0]["move"] = f"start: {self._state.start_reason}"
        return pd.DataFrame(rows)

    @property
    def best(self) -> CompositionalModel:
        """The model of lowest BIC among all that were kept, or of lowest AIC under that criterion."""
        visit = _best_visit(self._state)
        return model_for(self._state, visit.sets, visit.scores, is_optimal=self._state.optimum is not None)

    def model(self, row: int, *, rank: int = 0) -> CompositionalModel:
        """The model in a row of the table, or another of that row's `beam`.

        In a saved search, one whose tables were left out answers no question.
        """
        beam = self._state.steps[row := self._row(row)].beam
        if not types.is_integer(rank) or not 0 <= rank < len(beam):
            raise ValueError(f"There is no rank {rank!r}. Row {row} kept {counted(len(beam), 'model')}, from rank 0.")
        return model_for(self._state, sets_at(self._state, row, rank), beam[rank].scores)

    def beam(self, row: int) -> pd.DataFrame:
        """The models kept in a row, best first, with the columns of `table`. `parent` is a rank in the row before.

        >>> import aitools_viz as av
        >>> av.greedy_search(av.load_dataset("reinis"), k=3).beam(1)["parent"].tolist()
        [0, 0, 0]
        """
        state, row = self._state, self._row(row)
        visits = state.steps[row].beam
        structures = (format_structure(sets_at(state, row, rank), state.schema.names) for rank in range(len(visits)))
        kept = pd.DataFrame(
            {"structure": text, **asdict(visit.scores), **_describe(visit.move, state)}
            for text, visit in zip(structures, visits, strict=True)
        )
        kept.insert(1, "parent", pd.array([visit.move and visit.move.parent for visit in visits], "Int64"))
        return kept.rename_axis("rank")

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


def state_without_rows(search: Search) -> SearchState:
    """The state with the marginals of the best model, and of as many other rows as leave the table's rows open."""
    state = search._state
    if not isinstance(state.source, Cells):
        return state
    best, has_holes = _best_visit(state).sets, needs_rows(state.source)
    check_discreet(state.source, best, "this search's best model")
    allowance = Allowance(state.source, best)
    rows = islice(_admitted_rows(state, allowance), _MOST_FITTED if has_holes else None)
    fitted = [sets_at(state, row) for row in rows if has_holes]
    answering = list(dict.fromkeys([best, *fitted]))
    return replace(state, source=marginals_of(state.source, allowance.sets, answering, state.pseudo_count))


def _admitted_rows(state: SearchState, allowance: Allowance) -> Iterator[int]:
    """Offer the rows' sets to the allowance, the best rows first."""
    visits = [step.beam[0] for step in state.steps]
    if all(visit.sets for visit in visits):
        ranked = sorted(range(len(visits)), key=lambda row: getattr(visits[row].scores, state.decider))
        yield from (row for row in ranked if allowance.admit(visits[row].sets))
        return
    # Each step of a stepwise search is better than the last. Going back, only an edge that returns forms a new set.
    for row in reversed(range(len(visits))):
        yield row
        if (move := visits[row].move) and (move.is_exchange or not move.adds):
            returning = sets_at(state, row - 1) if move.is_exchange else (move.members,)
            if not allowance.admit(returning):
                return


def model_for(state: SearchState, sets: Sets, scores: Scores, is_optimal: bool = False) -> CompositionalModel:
    """A model on the search's own counts."""
    options: dict[str, Any] = {"method": state.method, "is_optimal": is_optimal, "known_scores": scores}
    return model_of(ModelState(state.schema, sets, state.source, (), state.pseudo_count, **options))


def _best_visit(state: SearchState) -> Visit:
    if state.optimum is not None:
        return state.optimum
    row, rank = best_place(state)
    return replace(state.steps[row].beam[rank], sets=sets_at(state, row, rank))


def best_place(state: SearchState) -> tuple[int, int]:
    """The row of the best model, and its rank in that row's beam. Of equal models the later is the simpler."""
    criterion = state.decider
    places = [(row, rank) for row in reversed(range(len(state.steps))) for rank in range(len(state.steps[row].beam))]
    return min(places, key=lambda place: round(getattr(state.steps[place[0]].beam[place[1]].scores, criterion), 6))


def sets_at(state: SearchState, row: int, rank: int = 0) -> Sets:
    """The structure in a row."""
    if sets := state.steps[row].beam[rank].sets:
        return sets
    known = next(earlier for earlier in reversed(range(row)) if state.steps[earlier].beam[0].sets)
    graph = graph_of(state.steps[known].beam[0].sets, len(state.schema))
    for step in state.steps[known + 1 : row + 1]:
        toggle(graph, step.candidates[0].pair)
    return cliques(graph)


def _describe(move: Move | None, state: SearchState) -> dict[str, Any]:
    columns = ["move", "independence", "set", "cost", "statistic", "test_df", "p_value"]
    if move is None:
        return dict.fromkeys(columns)
    names = state.schema.names
    kind = "exchange" if move.is_exchange else "add" if move.adds else "remove"
    words = [kind, move.independence(names), format_structure([move.members], names)]
    return dict(zip(columns, [*words, move.cost, move.statistic, move.test_df, move.p_value], strict=True))
