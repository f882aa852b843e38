"""The operator at work: a generating sequence, one composition at a time."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from markupsafe import Markup

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.structure import (
    format_independence,
    format_names,
    independences,
    parents,
    separators,
)
from aitools_viz.core.compositional.working import GeneratingSequence
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.compositions import CompositionTables
from aitools_viz.graphs.naming import Naming, spelled_out
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Panel, action, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Picture, Steps, Tile
from aitools_viz.labs.html.controls import entry
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, note, table, tag
from aitools_viz.labs.search.comparing import structure_of

if TYPE_CHECKING:
    from aitools_viz.labs.search.state import SearchState

_WITHHELD = "The tables of this row's model were not saved. The best row has its own."
_MOST_LISTED = 40
BACK = button("Back to the sets", "set", "panel", "step")
"""On a projector there is no inspector to go back by."""
_ORDER_MATTERS = {"panel": "operator", "sequence": "(A,B)(C)(B,C,E)", "swapped": True}
UNDEFINED = {"panel": "operator", "sequence": "(L)(E)(E,L,X)"}
_EXAMPLES = {"Order matters": ("reinis", _ORDER_MATTERS), "Undefined": ("asia", UNDEFINED)}


@dataclass(frozen=True)
class Composing(Panel):
    sequence: str = work("", "Typed sequence", doc="It is composed in place of the model's own sets.")
    link: int | None = place(None, "The composition")
    swapped: bool = place(False, "The order", options={False: "p ▷ q", True: "q ▷ p"})
    cell: str = place("", "The selected cell")

    def settled(self, lab: "SearchState") -> Self:
        if self.sequence:
            try:
                _sequence(lab)
            except ValueError as problem:
                discard(f"Your sequence {self.sequence} is gone.", str(problem), "sequence")
                return replace(self, sequence="", link=None)
        return self

    @action
    def type_sequence(self, lab: "SearchState", text: str) -> Self:
        return replace(self, sequence=text.strip(), link=None, cell="")


def _sequence(lab: "SearchState") -> GeneratingSequence | None:
    return _read(lab, lab.composing.sequence.strip())


@derived()
def _read(lab: "SearchState", text: str) -> GeneratingSequence | None:
    """None where a saved search lacks the row's tables."""
    state = models.state_of(lab.model)
    if text:
        if not lab.has_table or state.source is None:
            raise NeedsTableError("A sequence of your own")
        return GeneratingSequence(state.schema, [state.source.marginal(own) for own in structure_of(text, lab.naming)])
    try:
        return lab.operands() or GeneratingSequence(state.schema, models.tables_of(lab.model))
    except NeedsTableError:
        return None


def _link(lab: "SearchState") -> int:
    """A model opens on its first composition, and a sequence that was written out on its last."""
    if (sequence := _sequence(lab)) is None:
        return 0
    usual = sequence.last if lab.composing.sequence or lab.operands() else 1
    return min(usual if lab.composing.link is None else lab.composing.link, sequence.last)


def _tables(lab: "SearchState") -> CompositionTables | None:
    sequence = _sequence(lab)
    return None if sequence is None else _laid_out(lab, sequence, _link(lab), lab.composing.swapped)


@derived()
def _laid_out(lab: "SearchState", sequence: GeneratingSequence, link: int, swapped: bool) -> CompositionTables:
    naming = spelled_out(sequence.schema) if models.state_of(lab.model).source is None else lab.naming
    return CompositionTables(sequence.working(link), naming, swapped, not link)


def steps(lab: "SearchState") -> Steps:
    sequence, link = _sequence(lab), _link(lab)
    return Steps(link, sequence.last, f"set {link + 1:,} of {len(sequence.tables):,}") if sequence else Steps(0, 0, "")


def tiles(lab: "SearchState") -> list[Tile]:
    if (tables := _tables(lab)) is None:
        return [Tile("The operator", blank(_WITHHELD), BACK)]
    cell = tables.chosen(lab.composing.cell)
    picture = Picture(tables.scene(cell, f"{_link(lab)} {tables.swapped}"), tables.focus(cell), ("set", "cell"))
    tools = join(segments(lab, "swapped", tables.swapped), tag("span.muted", "Click a cell for its arithmetic."))
    return [Tile("The operator", picture, join(None if tables.is_alone else tools, BACK))]


def sentence(lab: "SearchState") -> Markup:
    sequence, tables = _sequence(lab), _tables(lab)
    if sequence is None or tables is None:
        return join(_WITHHELD)
    working, naming, left, right = tables.working, tables.naming, tables.left, tables.right
    if tables.is_alone:
        first, more = clipped(naming.structure(sequence.sets[:1]), 300), len(sequence.sets) > 1
        ending = "Step to compose it with the next." if more else "There is no other to compose it with."
        return join("The generating sequence begins with the distribution of ", bold(first), f". {ending}")
    name, shared = bold(f"{left} ▷ {right}"), _names(working.groups.variables, naming)
    if np.isnan(tables.values["result"]).any():
        cell = tables.chosen()
        mass = rounded(working.divisor(not tables.swapped)[cell.group].item())
        where = bold(clipped(tables.shared_cell(cell), 300))
        why = f", and {right} gives it nothing, so it cannot say how to share that out."
        return join(name, " is ", tag("b.bad", "undefined"), f": {left} gives {mass} to ", where, why)
    if not working.groups.variables:
        return join("p and q share no variable, so ", name, " is their product, in either order.")
    agreement = (
        join("They have the same marginal on ", shared, ", so the order does not matter.")
        if working.is_consistent
        else join("Their marginals on ", shared, f" differ by up to {rounded(working.gap)}, so the order matters.")
    )
    new = working.summed_out + working.rows.variables if tables.swapped else working.columns.variables
    if not new:
        trivial = f"{right} has no variable that {left} lacks, so it is trivial: "
        return join(trivial, name, f" is {left} itself. ", agreement)
    taken = join(bold(_names(new, naming)), " depends on " if len(new) == 1 else " depend on ", bold(shared))
    return join(name, f" keeps {left}, and takes from {right} only how ", taken, ". ", agreement)


def inspector(lab: "SearchState") -> Markup:
    sequence, tables, link = _sequence(lab), _tables(lab), _link(lab)
    if sequence is None or tables is None:
        return note(_WITHHELD)
    sets, naming, working = sequence.sets, tables.naming, tables.working
    text = lab.composing.sequence or naming.structure(sets)
    typed = entry(("type_sequence",), text, "Sequence", spellcheck="false", readonly=not lab.has_table)
    label = tag("span", "Sequence" + ": edit it to compose your own" * lab.has_table)
    tools = [button(name, "open_paper", *example) for name, example in _EXAMPLES.items() if lab.data is not None]
    tools += [button("The model's own", "type_sequence", "")] * bool(lab.composing.sequence)
    in_sight = [j for cells in (working.groups, working.rows, working.columns) for j in cells.variables]
    key = [
        tag("div", bold(naming.short[j]), " ", clipped(naming.caption(j), 270, naming.schema.names))
        for j in sorted(in_sight)
        if naming.caption(j)
    ]
    return join(
        tag("label.field", label, typed, style="margin:0"),
        tag("div.row", tools),
        None if tables.is_alone else _definition(sequence, link, tables),
        _listing(sequence, link, naming),
        tag("div", key, style="margin-top:8px;font-size:14px"),
    )


def _definition(sequence: GeneratingSequence, link: int, tables: CompositionTables) -> Markup:
    sets, naming, left, right = sequence.sets, tables.naming, tables.left, tables.right
    before = " ▷ ".join(naming.structure([members]) for members in sets[:link])
    divisor = join(f" ÷ {right}(", _names(shared, naming), ")") if (shared := tables.working.groups.variables) else None
    earlier, now = independences(sets[:link]), independences(sets[: link + 1])
    is_new = len(now) > len(earlier) and link != sequence.undefined_at
    lines = [
        bold(join(f"{left} ▷ {right} = {left} × {right}", divisor)),
        join("p is ", clipped(before, 250)),
        join("q is ", clipped(naming.structure([sets[link]]), 250)),
        join("It makes ", clipped(format_independence(*now[-1], naming.short), 220)) if is_new else None,
    ]
    return tag("div.formula", [tag("div", line) for line in lines if line])


def _listing(sequence: GeneratingSequence, link: int, naming: Naming) -> Markup:
    """Each set, with the earlier one that holds what it shares: the running intersection property, line by line."""
    sets, first = sequence.sets, max(0, link - _MOST_LISTED // 2)
    shared, above = separators(sets), parents(sets)
    shown, lines = range(first, min(first + _MOST_LISTED, len(sets))), []
    for index in shown:
        members, parent = sets[index], above[index]
        holder = tag("b.bad", "several") if parent is None else f"set {parent + 1}" if parent >= 0 else ""
        remark = "undefined" if index == sequence.undefined_at else "trivial" * (shared[index] == members)
        name = join(clipped(naming.structure([members]), 100 if remark else 155), " ", tag("b.bad", remark))
        lines.append([index + 1, name, _names(shared[index], naming, 75), holder])
    actions = [("go", index) if index <= sequence.last else None for index in shown]
    header = ["", "Set", "Shares", "With"]
    return table(header, lines, numbers=[0], actions=actions, current=link - first, style="nowrap")


def _names(variables: tuple[int, ...], naming: Naming, width: float = 150) -> Markup:
    return clipped(format_names(variables, naming.short), width)
