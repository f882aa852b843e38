"""What the Search lab learns: the search, the user's own path through it, and the model on the screen."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.distribution import distribution_of
from aitools_viz.core.compositional.frequencies import counts_column
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.moves import Move
from aitools_viz.core.compositional.scores import Scores, read_sets, score
from aitools_viz.core.compositional.search import Search, model_for, state_of
from aitools_viz.core.compositional.structure import Sets, has_rip, rip_order
from aitools_viz.core.compositional.truth import StructureComparison, compared
from aitools_viz.core.compositional.working import GeneratingSequence, sequence_of
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import collecting
from aitools_viz.graphs.naming import Naming
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.panels.samples import REAL_ROWS
from aitools_viz.labs.search.comparing import structure_of
from aitools_viz.labs.search.path import Row, Turn, best_row, rows_of, take_turns
from aitools_viz.labs.search.settings import Counts, Searching, Tabulating

WITHHELD = "This row's model needs the table, which was not saved. The best row answers without it."


@dataclass(frozen=True)
class Learning(Lab):
    """A model that was given alone has no rows, and steps through its sets."""

    tabulating: Tabulating = Tabulating()
    searching: Searching = Searching()
    turns: tuple[Turn, ...] = work((), "Cut edges")
    structure: str = work("", "Typed structure", doc="It is shown in place of the row's.")
    step: int | None = place(None, "The row")
    reached: int | None = place(None, "The last row in sight")
    member: int = place(0, "The model of the row's beam")

    @property
    @derived()
    def given(self) -> Any:
        """Distributions come as their model, as far as that is defined, and a comparison as its learned model."""
        subject = super().given
        if isinstance(subject, StructureComparison):
            return compared(subject)[0]
        if (sequence := self.operands()) is None:
            return subject
        tables = sequence.tables[: sequence.undefined_at]
        return CompositionalModel.from_distributions(distribution_of(sequence.schema, table) for table in tables)

    @derived()
    def operands(self) -> GeneratingSequence | None:
        """The distributions that were given to be composed."""
        return sequence_of(super().given)

    @property
    def comparison(self) -> StructureComparison | None:
        """The one that was given."""
        return own if isinstance(own := super().given, StructureComparison) else None

    @derived()
    def possible_counts(self) -> Counts:
        return None if self.data is None else counts_column(self.data.table)

    def counts(self) -> Hashable | None:
        """The column that is read as counts."""
        name, is_clear = self.possible_counts() or (None, False)
        return name if is_clear != self.tabulating.reread else None

    def table_options(self) -> dict[str, Any]:
        return self.tabulating.options(self.possible_counts())

    @derived(shared=True)
    def cells(self) -> tuple[Cells, list[str]]:
        """With what there is to say about them. Completing a table with holes takes longer than searching it."""
        assert self.data is not None
        with collecting() as notices:
            return scored_cells(self.data.table, **self.table_options()), notices

    @property
    @derived()
    def naming(self) -> Naming:
        if self.data is not None:
            return Naming(self.cells()[0].schema, self.data.meanings)
        return Naming(state_of(self.given).schema if isinstance(self.given, Search) else schema_of(self.given))

    @derived(shared=True)
    def found(self) -> tuple[str, Search | None]:
        """The method that was taken, and the search as it went by itself."""
        if self.data is not None:
            return self.searching.run(self.cells()[0], self.naming)
        return "", self.given if isinstance(self.given, Search) else None

    @derived()
    def _path(self) -> tuple[list[Row], list[Turn]]:
        search = self.found()[1]
        return ([], list(self.turns)) if search is None else take_turns(state_of(search), self.turns)

    @property
    def rows(self) -> list[Row]:
        return self._path()[0]

    @derived()
    def _guide(self) -> Sets:
        """The structure that places the variables."""
        if (search := self.found()[1]) is None:
            return models.ascending_sets(self.given)
        return (rows := rows_of(state_of(search)))[best_row(rows)].sets

    @property
    def last(self) -> int:
        return len(self.rows or self._guide()) - 1

    @property
    def at(self) -> int:
        return self._usual_row() if self.step is None else min(self.step, self.last)

    @derived()
    def _usual_row(self) -> int:
        return best_row(self.rows) if self.rows else self.last

    @property
    def rows_in_sight(self) -> int:
        """The last row of the table that shows."""
        usual = self.last if self.data is None and self.step is None else 0
        return min(max(usual if self.reached is None else self.reached, self.at), self.last)

    @property
    def row(self) -> Row | None:
        """The row on the screen, unless a typed structure or a given model is."""
        if not self.rows or self.structure:
            return None
        row = self.rows[self.at]
        return replace(row, member=self.member) if self.member < len(row.beam) else row

    @derived()
    def sets(self) -> Sets:
        if self.structure and self.rows:
            names, typed = self.naming.schema.names, structure_of(self.structure, self.naming)
            self._require_table("Scoring a structure of your own")
            return read_sets(self.rows[0].state.cells, [[names[j] for j in members] for members in typed])
        return self.row.sets if self.row else self._guide()

    @derived()
    def scores(self) -> Scores:
        return self.row.scores if self.row else score(self.rows[0].state.cells, self.sets())

    @property
    @derived()
    def model(self) -> CompositionalModel:
        return model_for(self.rows[0].state, self.sets(), self.scores()) if self.rows else self.given

    density = applied = model
    target_name = None

    @property
    def can_answer(self) -> bool:
        return not self.withheld()

    @derived()
    def withheld(self) -> str:
        """Why the model answers no question, if it does not. A network that was opened can still be drawn."""
        if not self.rows and self.is_network:
            try:
                models.junction_of(self.model)
            except TooLargeError:
                return "This network's junction tree is too large, so it answers no question."
        return "" if models.can_answer(self.model) else WITHHELD

    @property
    def has_table(self) -> bool:
        return isinstance(models.state_of(self.model).source, Cells)

    def variable_title(self, position: int) -> str:
        return ": ".join(filter(None, [self.naming.short[position], self.naming.caption(position)]))

    def real_rows(self) -> pd.DataFrame | None:
        if self.data is None or (counts := self.counts()) is None:
            return None if self.data is None else self.data.table
        return self.data.table.sample(REAL_ROWS, replace=True, weights=counts, random_state=0)

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return None if self.data is None else ("training rows", self.data.table)

    @derived()
    def splits(self) -> list[Move]:
        return self.row.splits() if self.row else []

    @derived()
    def choices(self) -> list[Move]:
        return self.row.choices(self.splits()) if self.row else []

    def stamp(self, step: int) -> int:
        return super().stamp(step) + self.member

    def knows_splits(self) -> bool:
        """Without its table, only a greedy search tells of every edge whether it may go."""
        state = self.rows[0].state
        return state.has_rows or (state.method == "greedy" and (self.at < self.last or bool(state.stop_reason)))

    @property
    def is_network(self) -> bool:
        """Whether the model is best read by its arrows: it was searched as a network, or given as one."""
        if self.rows:
            return self.rows[0].state.rule == "network" and not self.structure
        is_given = self.operands() is None and models.state_of(self.model).source is None
        return is_given and len(self.sets()) == len(self.naming.schema) and not has_rip(rip_order(self.sets()))

    def _require_table(self, what: str) -> None:
        if not self.rows[0].state.has_rows:
            raise NeedsTableError(what)
