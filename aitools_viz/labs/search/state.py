"""The Search lab's state: what is selected and shown of the model, and the actions."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.arrows import MOST_VARIABLES as MOST_IN_NETWORK
from aitools_viz.core.compositional.distribution import UndefinedCompositionError
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.moves import Move, Obstacle, obstacle
from aitools_viz.core.compositional.pairs import pair_facts, worst_misses
from aitools_viz.core.compositional.structure import Set, rip_order
from aitools_viz.core.compositional.truth import StructureComparison, compare_structures
from aitools_viz.core.memory import TooLargeError
from aitools_viz.graphs.pairs import MOST_MISSES
from aitools_viz.graphs.structures import MOST_VARIABLES, StructureGraph
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import action, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Given, Visit
from aitools_viz.labs.panels.applying import UsePanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.search.comparing import structure_of
from aitools_viz.labs.search.composing import Composing
from aitools_viz.labs.search.learning import Learning
from aitools_viz.labs.search.networks import sampled_table
from aitools_viz.labs.search.path import Turn
from aitools_viz.labs.search.settings import Searching, edges_in

_MOST_PAIRED_LABELS = 1000
"""The pairs are worked out at every step, and take the square of this."""


@dataclass(frozen=True)
class SearchState(Learning):
    title = "Search"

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
    def open_panel(self) -> str:
        return self.panel or ("operator" if self.operands() else "truth" if self.comparison else "step")

    @property
    def is_asking(self) -> bool:
        return self.open_panel == "evidence" and self.conditioning.is_asking

    def graph(self) -> StructureGraph:
        """A table too wide to draw is shown around the last move."""
        move = self.row and self.row.move
        centre = move.pair if move and len(self.naming.schema) > MOST_VARIABLES else None
        return self._graph(centre, self.enlarged == 0)

    @derived()
    def _graph(self, centre: Set | None, is_roomy: bool) -> StructureGraph:
        return StructureGraph(self.naming, self._guide() if centre is None else self.sets(), centre or (), is_roomy)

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
