"""The Search lab's state: a row of the search, or a path or structure of the user's own."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.arrows import MOST_VARIABLES as MOST_IN_NETWORK
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.distribution import UndefinedCompositionError, distribution_of
from aitools_viz.core.compositional.frequencies import counts_column
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.moves import Move, Obstacle, obstacle
from aitools_viz.core.compositional.pairs import pair_facts, worst_misses
from aitools_viz.core.compositional.scores import Scores, read_sets, score
from aitools_viz.core.compositional.search import Search, model_for, state_of
from aitools_viz.core.compositional.structure import Set, Sets, has_rip, rip_order
from aitools_viz.core.compositional.truth import StructureComparison, compare_structures, compared
from aitools_viz.core.compositional.working import GeneratingSequence, sequence_of
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import collecting
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.pairs import MOST_MISSES
from aitools_viz.graphs.structures import MOST_VARIABLES, StructureGraph
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Lab, action, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Given, Visit
from aitools_viz.labs.panels.applying import UsePanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.samples import REAL_ROWS, Axes
from aitools_viz.labs.search.comparing import structure_of
from aitools_viz.labs.search.composing import Composing
from aitools_viz.labs.search.networks import sampled_table
from aitools_viz.labs.search.path import Row, Turn, best_row, rows_of, take_turns
from aitools_viz.labs.search.settings import Counts, Searching, Tabulating, edges_in

WITHHELD = "This row's model needs the table, which was not saved. The best row answers without it."
_MOST_PAIRED_LABELS = 1000
"""The pairs are worked out at every step, and take the square of this."""


@dataclass(frozen=True)
class SearchState(Lab):
    """A model that was given alone has no rows, and steps through its sets."""

    title = "Search"

    tabulating: Tabulating = Tabulating()
    searching: Searching = Searching()
    turns: tuple[Turn, ...] = work((), "Cut edges")
    structure: str = work("", "Typed structure", doc="It is shown in place of the row's.")
    step: int | None = place(None, "The row")
    reached: int | None = place(None, "The last row in sight")
    member: int = place(0, "The model of the row's beam")
    part: str = place("", "The selected set or edge")
    panel: str = place(
        "",
        "The panel",
        options={"": "", "step": "This step", "operator": "p ▷ q", "truth": "Truth", "evidence": "Evidence"},
    )
    view: str = place("", "Beside the graph", options={"": "", "junctions": "Junction tree", "arrows": "Arrows"})
    edges: str = place("", "The graph's edges", options={"": "", "pairs": "Strength", "cuts": "Cuts"})
    known: Given | None = work(None, "Known network", is_private=True)
    sample_rows: int = place(5000, "Rows to draw", low=10, high=1_000_000)
    truth: str = work(
        "", "Known structure", doc="A Bayesian network is its families, parents first: (A)(A,B)(C)(B,C,D)."
    )
    exact: bool = place(False, "The exact best")
    keeps_table: bool = place(
        False,
        "Keep the table in the file",
        doc="Needed to search on from a saved model or search. Whoever gets the file then has every distinct row.",
    )
    composing: Composing = Composing()
    conditioning: EvidencePanel = EvidencePanel()
    axes: Axes = Axes()
    using: UsePanel = UsePanel()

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

    @property
    def open_panel(self) -> str:
        return self.panel or ("operator" if self.operands() else "truth" if self.comparison else "step")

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
        usual = best_row(self.rows) if self.step is None and self.rows else self.last
        return usual if self.step is None else min(self.step, self.last)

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

    def graph(self) -> StructureGraph:
        """A table too wide to draw is shown around the last move."""
        move = self.row and self.row.move
        centre = move.pair if move and len(self.naming.schema) > MOST_VARIABLES else None
        return self._graph(centre, self.enlarged == 0)

    @derived()
    def _graph(self, centre: Set | None, is_roomy: bool) -> StructureGraph:
        return StructureGraph(self.naming, self._guide() if centre is None else self.sets(), centre or (), is_roomy)

    @property
    def is_network(self) -> bool:
        """Whether the model is best read by its arrows: it was searched as a network, or given as one."""
        if self.rows:
            return self.rows[0].state.rule == "network" and not self.structure
        is_given = self.operands() is None and models.state_of(self.model).source is None
        return is_given and len(self.sets()) == len(self.naming.schema) and not has_rip(rip_order(self.sets()))

    @property
    def shows_pairs(self) -> bool:
        """Whether edges show their strength. A search that cuts its way down from the full model shows the cuts."""
        if self.is_network or self.edges:
            return self.is_network or self.edges == "pairs"
        if self.row is None:
            is_sparse = self.model.method in ("exact", "stepwise") and not self.rows
        else:
            is_sparse = self.row.state.method == "stepwise" or bool(self.rows[0].state.start_reason)
        return is_sparse and not self.graph().part_shown

    @derived()
    def pair_facts(self) -> pd.DataFrame | None:
        """Of the variables in the graph. None where the model's tables are not at hand, or are too large."""
        with suppress(TooLargeError, NeedsTableError):
            if self.naming.schema.sizes[list(places := self.graph().places)].sum() <= _MOST_PAIRED_LABELS:
                return pair_facts(self.model, places)
        return None

    def misses(self) -> list[Set]:
        """Those that the graph shows."""
        facts = self.pair_facts() if self.shows_pairs else None
        return [] if facts is None else worst_misses(facts, MOST_MISSES)

    def chosen_set(self) -> Set | None:
        return self._positions(self.part.removeprefix("set:"), ",") if self.part.startswith("set:") else None

    @derived()
    def refusal(self) -> Obstacle | None:
        """Why the clicked edge may not go, or the clicked miss may not come."""
        pair = self._positions(self.part, ">")
        if pair is None or len(pair) != 2 or self.row is None:
            return None
        state, is_edge = self.row.state, any({*pair} <= {*own} for own in self.sets())
        if not is_edge and pair not in self.misses():
            return None
        if self.is_network or not is_edge:
            return self.row.obstacle(tuple(sorted(pair)), is_edge, self.naming.short)
        return obstacle(state.source, self.sets(), pair, state.rule, state.constraints, self.naming.short)

    def after(self, before: Self) -> Self:
        if self.inputs() != before.inputs():
            return replace(self, step=None, reached=None, member=0, part="", exact=False)
        return replace(self, part="") if (self.structure, self.turns) != (before.structure, before.turns) else self

    def on(self, data: Data) -> Self:
        lab = super().on(data)
        if self.data is None or self.data.table.columns.equals(data.table.columns):
            return lab
        if any(
            [self.structure, self.truth, self.composing.sequence, self.searching.required, self.searching.forbidden]
        ):
            discard(
                "The structure and the edges that you typed are gone.", "Their letters now stand for other columns."
            )
        searching = replace(lab.searching, required="", forbidden="")
        return replace(lab, structure="", truth="", part="", searching=searching, composing=Composing())

    def fitted_to_model(self) -> Self:
        lab = self
        for name, text in ("required", self.searching.required), ("forbidden", self.searching.forbidden):
            try:
                edges_in(text, self.naming)
            except ValueError as problem:
                discard(f"The {name} edges are gone.", str(problem), name)
                lab = lab.set(name, "")
        refused = lab._path()[1]
        for turn in refused:
            discard(f"{turn.words()} is gone.", "The model in that row no longer allows it.")
        lab = replace(lab, turns=tuple(turn for turn in lab.turns if turn not in refused))
        try:
            _ = lab.model
        except ValueError as problem:
            discard(f"Your structure {lab.structure} is gone.", str(problem), "structure")
            lab = replace(lab, structure="")
        try:
            lab.typed_truth()
        except ValueError as problem:
            discard(f"The known structure {lab.truth} is gone.", str(problem), "truth")
            lab = replace(lab, truth="")
        if lab.known is not None and set(lab.known.model.variables) != set(lab.model.variables):
            reason = "It does not have the variables that the search has."
            discard(f"{lab.known.name} is no longer the truth.", reason, "known")
            lab = replace(lab, known=None)
        part, member = lab.part if lab.chosen_set() or lab.refusal() else "", lab.row.member if lab.row else 0
        return replace(lab, step=None if lab.step is None else lab.at, part=part, member=member)

    def typed_truth(self) -> StructureComparison | None:
        if not self.truth:
            return None
        names = self.naming.schema.names
        return compare_structures(
            self.model, [[names[j] for j in own] for own in structure_of(self.truth, self.naming)]
        )

    @action
    def go(self, step: int) -> Self:
        if self.open_panel == "operator":
            return self.set("link", int(step)).set("cell", "")
        # The table shrinks as one steps back from its end, but not after a jump to one of its rows.
        lab = self.pick_row(step)
        return replace(lab, reached=None) if step == 0 or self.at == self.rows_in_sight else lab

    @action
    def pick_row(self, row: int) -> Self:
        if self.structure:
            discard(f"The search's own row takes the place of {self.structure}.", "")
        return replace(super().go(row), reached=self.rows_in_sight, structure="", part="", member=0)

    @action
    def pick_member(self, node: str) -> Self:
        """A click in the beam."""
        row, member = map(int, node.split("#"))
        return replace(self.pick_row(row), member=member)

    @action
    def take(self, stamp: int, rank: int) -> Self:
        """Leave the search's path by one of this row's choices. Later turns stay, where they can still be taken."""
        if stamp != self.stamp(self.at):
            return self
        self._require_table("A path of your own")
        return self._turned(self.choices()[rank])

    def _turned(self, move: Move) -> Self:
        row, new = self.at, Turn.of(self.rows, self.at, move)
        for turn in self.turns:
            if turn.row == row and turn != new:
                discard(f"{turn.words()} is gone.", "This move takes its place.")
        earlier, later = ([turn for turn in self.turns if sign * turn.row > sign * row] for sign in (-1, 1))
        return replace(self, turns=(*earlier, new, *later), step=row + 1, reached=None, part="", member=0)

    @action
    def select(self, stamp: int, part: int | str) -> Self:
        """A click on a variable, a set or an edge."""
        if isinstance(part, int):
            watching = self.conditioning.watch_variable(self, part) if self.can_answer else self.conditioning
            return replace(self, panel="evidence", conditioning=watching)
        if part.startswith("set:"):
            return replace(self, panel="step", part="" if part == self.part or ">" in part else part)
        if self.row is None or stamp != self.stamp(self.at):
            return self
        pair, lab = self._positions(part, ">"), replace(self, part=part)
        if lab.refusal() is not None:
            return lab
        self._require_table("A path of your own")
        moves = self.row.moves(pair, pair in self.misses()) if pair and len(pair) == 2 else []
        return self._turned(moves[0]) if moves else self

    @action
    def type_structure(self, text: str) -> Self:
        """One that is undefined has no scores, so it opens at the composition that fails."""
        lab = replace(self, structure=text.strip()) if self.rows else self
        try:
            lab.sets()
        except UndefinedCompositionError:
            return replace(self, panel="operator", composing=Composing(lab.structure))
        return lab

    @action
    def mend(self) -> Self | Given:
        """Put the sets in an order with the running intersection property."""
        sets, state = rip_order(self.sets()), models.state_of(self.model)
        if self.rows:
            return self.type_structure(self.naming.structure(sets))
        if state.source is None:
            tables = dict(zip(self.sets(), self.model.distributions, strict=True))
            mended = CompositionalModel.from_distributions(tables[members] for members in sets)
        else:
            mended = models.model_of(models.ModelState(state.schema, sets, state.source, (), state.pseudo_count))
        return Given(self.title, mended, "The model in another order")

    @action
    def read_as_counts(self, is_ticked: bool) -> Self:
        _, is_clear = self.possible_counts() or (None, is_ticked)
        return self.set("reread", is_ticked != is_clear)

    @action
    def search_sample(self) -> Self:
        """Search rows that are drawn from the given model, with that as the truth."""
        if not isinstance(self.source, Given) or self.rows:
            return self
        data, known = sampled_table(self.source, self.model, self.sample_rows), replace(self.source, model=self.model)
        method = "auto" if self.model.is_decomposable() or len(self.naming.schema) > MOST_IN_NETWORK else "network"
        return type(self)(data, searching=Searching(method), known=known, panel="truth")

    @action
    def open_circuit(self) -> Given:
        return Given("Circuit", self.model.to_circuit())

    @action
    def open_paper(self, table: str, values: dict[str, Any]) -> Visit:
        return Visit(self.title, table, values)

    def _positions(self, text: str, separator: str) -> Set | None:
        ends = text.split(separator)
        is_sound = all(end.isdecimal() and int(end) < len(self.naming.schema) for end in ends)
        return tuple(map(int, ends)) if is_sound and len(set(ends)) == len(ends) else None

    def _require_table(self, what: str) -> None:
        if not self.rows[0].state.has_rows:
            raise NeedsTableError(what)
