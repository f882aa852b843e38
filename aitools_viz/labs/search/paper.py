"""Where a search on one of the paper's two tables leaves the rows that the paper prints, and why."""

import math
from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from aitools_viz.core.compositional.cells import Cells, tabulate
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.greedy import greedy_search
from aitools_viz.core.compositional.scores import TIE
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.data.datasets import DATASETS, load_dataset
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.markup import bold, button, tag
from aitools_viz.labs.search.path import Row, rows_of
from aitools_viz.labs.search.state import SearchState

_PRINTED = {
    "reinis": ("Table 1", 14, "It has the same KL, but drops the redundant set (C), and ends there."),
    "asia": ("Table 3", 13, "It makes the same cut, but keeps the other half of the set, at KL 0.28748."),
}
"""The paper's table of each, how many of its rows the published rule gives exactly, and how the next one differs."""


class Departure(NamedTuple):
    table: str
    row: int
    reason: str
    is_by_rule: bool = False


@cache
def _printed(name: str) -> list[Row]:
    return rows_of(state_of(greedy_search(tabulate(load_dataset(name)), "published")))[: _PRINTED[name][1]]


def _paper_table(cells: Cells) -> str | None:
    """Known by its records, so that a search in a notebook counts too."""
    for name in _PRINTED:
        if list(cells.schema.names) == list(DATASETS[name].meanings):
            own = _printed(name)[0].state.cells
            if own.total == cells.total and math.isclose(own.entropy(own.everything), cells.entropy(cells.everything)):
                return name
    return None


@derived()
def is_on_asia(lab: SearchState) -> bool:
    return bool(lab.rows) and lab.has_table and _paper_table(lab.rows[0].state.cells) == "asia"


@derived()
def departure(lab: SearchState) -> Departure | None:
    rows, naming = lab.rows, lab.naming
    if not rows or rows[0].state.method != "greedy" or not lab.has_table:
        return None
    state = rows[0].state
    if (name := _paper_table(state.cells)) is None:
        return None
    title, printed = _PRINTED[name][0], _printed(name)
    same = [
        set(ours.sets) == set(theirs.sets) and abs(ours.scores.kl - theirs.scores.kl) < TIE
        for ours, theirs in zip(rows, printed, strict=False)
    ]
    index = [*same, False].index(False)
    if index == len(rows):
        reason = f"The paper goes on to single variables, whatever the criterion. {rows[-1].state.stop_reason}"
        return Departure(title, index, reason) if rows[-1].state.stop_reason else None
    if index == len(printed):
        reason = "You chose a move of your own." if rows[index].is_own else _PRINTED[name][2]
        return Departure(title, index, reason)
    theirs, move = printed[index], printed[index].move
    reason = f"There it has {naming.structure(theirs.sets)}, at KL {theirs.scores.kl:.5f}. "
    if move is None:
        return Departure(title, index, reason + "This search starts from a model within your constraints.")
    holders = [members for members in printed[index - 1].sets if set(move.pair) <= set(members)]
    edge = "–".join(naming.short[j] for j in move.pair)
    is_by_rule = state.rule == "chordal" and len(holders) > 1 and not rows[index].is_own
    if rows[index].is_own:
        reason += f"It cuts {edge}, and you chose another move."
    elif is_by_rule:
        reason += (
            f"It cuts {edge} in only one of the {len(holders)} sets that hold it, {naming.structure(holders)}. The "
            "chordal rule cuts an edge only if it lies in one set, which keeps the model decomposable."
        )
    elif state.criterion != "kl":
        reason += f"It takes the cheapest cut, {edge}, and this search ranks by {state.criterion.upper()}."
    elif (own := rows[index].move) and own.parent:
        reason += f"It keeps one model a step, and here a cut of #{own.parent + 1} does better."
    elif state.constraints != Constraints():
        reason += f"It cuts {edge}, which your constraints rule out."
    else:
        reason += f"It cuts {edge}, and orders or tidies its sets in another way."
    later = [i for i in range(index, len(same)) if same[i]]
    return Departure(title, index, reason + (f" They meet again in row {later[0] + 1}." if later else ""), is_by_rule)


def departure_note(lab: SearchState) -> Markup | None:
    if lab.row is None or lab.member or (found := departure(lab)) is None or lab.at != min(found.row, lab.last):
        return None
    values = {"rule": "published", "step": found.row}
    name = lab.data and lab.data.builtin
    follow = button("Follow the paper", "open_paper", name, values) if found.is_by_rule and name else None
    lead = bold(f"Row {found.row + 1} leaves the paper's {found.table}. ")
    return tag("div.doubt", lead, found.reason, " ", follow, style="margin:4px 0")
