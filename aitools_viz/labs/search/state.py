"""The Search lab's state: a row of the search, or a path or structure of the user's own."""

import json
from collections.abc import Hashable, Mapping
from typing import Any

import param

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.moves import Move, Obstacle, obstacle
from aitools_viz.core.compositional.scores import Scores, read_sets, score
from aitools_viz.core.compositional.search import Search, model_for, state_of
from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import collecting
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.structures import MOST_VARIABLES, StructureGraph
from aitools_viz.labs.base.lab import action, position, remembered
from aitools_viz.labs.base.views import Open, Visit
from aitools_viz.labs.html.markup import to_json
from aitools_viz.labs.panels.samples import SamplingLab
from aitools_viz.labs.search.comparing import structure_of
from aitools_viz.labs.search.path import Row, best_row, rows_of
from aitools_viz.labs.search.settings import SearchSettings


class SearchLabState(SearchSettings, SamplingLab):
    """What is on the screen, and the actions that change it. A model that was given alone has no rows."""

    title = "Search"
    applied_first = ("turns", "step", "reached", "structure", "part")

    turns = param.String(default="[]", doc="JSON: for each turn of the user's path, its row and the split's rank.")
    step = position()
    reached = param.Integer(default=0, bounds=(0, None), doc="The last row of the table in sight.")
    structure = param.String(default="", doc="A typed structure, which is shown in place of the row's.")
    part = param.String(default="", doc="The set or the edge that was clicked.")
    panel: Any = param.Selector(objects={"This step": "step", "Evidence": "evidence"})
    exact = param.Boolean(default=False, doc="Whether the exact best has been asked for.")
    keeps_table = param.Boolean(
        default=False,
        label="Keep the table in the file",
        doc="Needed to search on from a saved model or search. Whoever gets the file then has every distinct row.",
    )

    def rebuild(self) -> None:
        source = self.source
        self.search: Search | None = source if isinstance(source, Search) else None
        if self.data is not None:
            cells, self.notices = self._cells()
            self.naming = Naming(cells.schema, self.data.meanings)
            self.search = self.run_search(cells)
        else:
            self.naming = Naming(schema_of(source) if self.search is None else state_of(self.search).schema)
        self.rows: list[Row] = [] if self.search is None else rows_of(state_of(self.search))
        self.turns, self.evidence, self.exact, self.x, self.y = "[]", "{}", False, None, None
        self._guide = self.rows[best_row(self.rows)].sets if self.rows else models.state_of(source).sets
        self.set("step", best_row(self.rows) if self.rows else self.last)
        self.reached = self.step if self.data is not None else self.last

    @remembered("source", "bins", "missing", "reread")
    def _cells(self) -> tuple[Cells, list[str]]:
        """Completing a table with holes takes longer than searching it."""
        assert self.data is not None
        with collecting() as notices:
            return scored_cells(self.data.table, **self.table_options()), notices

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "turns" and self.search is not None:
            try:
                self.rows = rows_of(state_of(self.search), json.loads(self.turns))
            except (TypeError, IndexError):
                raise ValueError(f"The path {self.turns} does not fit this search.") from None
            self.reached = 0
            self.set("step", self.step)
        elif name in ("step", "reached"):
            self.step = self.last if self.step is None else min(self.step, self.last)
            self.reached, self.structure, self.part = min(max(self.reached, self.step), self.last), "", ""
        elif name == "structure":
            self.part = ""
            self.sets()
        elif name == "part" and self.part and not (self.chosen_set() or self.refusal()):
            raise ValueError(f"{self.part!r} is no set or edge of this model.")

    def open(self, source: Any, state: Mapping[str, Any] | None = None) -> None:
        # A state that names a row shows the table as far as that row.
        super().open(source, {"reached": 0, **state} if state and "step" in state else state)

    @property
    def last(self) -> int:
        return len(self.rows or self._guide) - 1

    @property
    def row(self) -> Row | None:
        """The row on the screen, unless a typed structure or a given model is."""
        return self.rows[self.step] if self.rows and not self.structure else None

    @property
    def target_name(self) -> Hashable:
        """No variable is the class here."""
        return None

    @remembered("rows", "step", "structure")
    def sets(self) -> Sets:
        if self.structure and self.rows:
            names = self.naming.schema.names
            typed = structure_of(self.structure, self.naming)
            self._require_table("Scoring a structure of your own")
            return read_sets(self.rows[0].state.cells, [[names[j] for j in members] for members in typed])
        return self.row.sets if self.row else tuple(tuple(sorted(members)) for members in self._guide)

    @property
    def model(self) -> CompositionalModel:
        return self._model(self.sets()) if self.rows else self.source

    @property
    def has_table(self) -> bool:
        return isinstance(models.state_of(self.model).source, Cells)

    def scores(self) -> Scores:
        return self.row.scores if self.row else score(self.rows[0].state.cells, self.sets())

    def _require_table(self, what: str) -> None:
        if not self.rows[0].state.has_rows:
            raise NeedsTableError(what)

    @remembered("search")
    def _model(self, sets: Sets) -> CompositionalModel:
        return model_for(self.rows[0].state, sets, self.scores())

    @remembered("rows", "step", "structure")
    def splits(self) -> list[Move]:
        return self.row.splits() if self.row else []

    def graph(self) -> StructureGraph:
        """A table too wide to draw is shown around the last move."""
        move = self.row and self.row.move
        centre = move.pair if move and len(self.naming.schema) > MOST_VARIABLES else None
        return self._graph(centre, self.enlarged == 0)

    @remembered("naming")
    def _graph(self, centre: Set | None, is_roomy: bool) -> StructureGraph:
        return StructureGraph(self.naming, self._guide if centre is None else self.sets(), centre or (), is_roomy)

    def chosen_set(self) -> Set | None:
        if not self.part.startswith("set:"):
            return None
        members = tuple(map(int, self.part[4:].split(",")))
        return members if all(0 <= j < len(self.naming.schema) for j in members) else None

    def refusal(self) -> Obstacle | None:
        """Why the clicked edge may not go."""
        if ">" not in self.part or self.row is None:
            return None
        pair, state = tuple(map(int, self.part.split(">"))), self.row.state
        if len(pair) != 2 or not all(0 <= j < len(self.naming.schema) for j in pair):
            raise ValueError(f"{self.part!r} is no edge of this model.")
        return obstacle(state.source, self.sets(), pair, state.rule, state.constraints, self.naming.short)

    @action
    def go(self, step: int) -> None:
        # The table shrinks as one steps back from its end, but not after a jump to one of its rows.
        if step == 0 or self.step == self.reached:
            self.reached = int(step)
        super().go(step)

    @action
    def pick_row(self, row: int) -> None:
        self.set("step", int(row))

    @action
    def take(self, rank: int) -> None:
        """Leave the search's path by one of this row's splits."""
        self._require_table("A path of your own")
        turns = [turn for turn in json.loads(self.turns) if turn[0] < self.step]
        self.step += 1
        self.set("turns", to_json([*turns, [self.step - 1, rank]]))

    @action
    def select(self, part: int | str) -> None:
        """A click on a variable, a set or an edge."""
        if isinstance(part, int):
            self.panel = "evidence"
            if models.can_answer(self.model) and part not in self.answers():
                self.watch_variable(part)
        elif part.startswith("set:"):
            self.panel, self.part = "step", "" if part == self.part or ">" in part else part
        elif self.row is not None:
            self.part = part
            if self.refusal() is None:
                self._require_table("A path of your own")
                pair = tuple(map(int, part.split(">")))
                self.take(next(rank for rank, move in enumerate(self.splits()) if move.pair == pair))

    @action
    def type_structure(self, text: str) -> None:
        self.set("structure", text.strip())

    @action
    def open_circuit(self) -> Open:
        return Open("Circuit", self.model.to_circuit())

    @action
    def open_paper(self, table: str, state: dict[str, Any]) -> Visit:
        return Visit(self.title, table, state)
