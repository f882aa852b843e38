"""The evidence panel's check of the model against its table."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.model import CompositionalModel, state_of
from aitools_viz.core.generative.model import GenerativeModel
from aitools_viz.core.questions.agreement import Counted, Observed, observed
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import collecting
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.wording import counted, rounded
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.markup import bold, join, tag
from aitools_viz.labs.panels.evidence import Checked, answers, encoded

_LEVEL = 0.05
"""The chance that a true model is faulted for any variable in the panel."""
_FEW_ROWS = 5


class Check(NamedTuple):
    seen: dict[int, Observed]
    """By position, for the variables that the evidence leaves open."""
    differing: list[int]

    def remark(self, position: int) -> Markup | None:
        """The number of rows behind a variable's frequencies, marked if they differ from the model."""
        if (own := self.seen.get(position)) is None:
            return None
        if position not in self.differing:
            return tag("span.muted", counted(own.rows, "row"))
        chance = f"p = {rounded(own.p_value, 2)}" if own.p_value > 1e-12 else "p < 1e-12"
        title = f"These rows differ from the model beyond chance: {chance}"
        return tag("b.muted", tag("span.bad", f"{counted(own.rows, 'row')}: differs"), title=title)


@derived()
def table_of(lab: Checked) -> Counted | None:
    """The rows that the model was learned from, if they are at hand."""
    model, schema = lab.density, schema_of(lab.density)
    if isinstance(model, CompositionalModel):
        # Its own cells also stand for a table of frequencies.
        if not isinstance(source := state_of(model).source, Cells):
            return None
        cells = source.observed or source
        return Counted(np.where(schema.sizes == cells.codes.T, np.nan, cells.codes.T), cells.counts)
    if isinstance(model, GenerativeModel) and (training := fit_of(model).training) is not None:
        rows = training.X if fit_of(model).predicted is None else np.column_stack([training.X, training.y])
        # A model of weighted rows is meant to differ from their plain frequencies.
        return Counted(rows, np.ones(len(rows))) if training.weights is None else None
    # A column that the model lacks may hold each row's count.
    if (real := lab.real_rows()) is None or not set(real.columns) <= set(schema.columns):
        return None
    with collecting():
        return Counted(schema.encode(real), np.ones(len(real)))


@derived()
def _matching(lab: Checked) -> Counted | None:
    return None if (table := table_of(lab)) is None else table.matching(encoded(lab))


@derived()
def check(lab: Checked) -> Check:
    schema, rows, is_open = schema_of(lab.density), _matching(lab), np.isnan(encoded(lab).points)
    found = {j: observed(rows, j, schema[j], own) for j, own in answers(lab).items() if rows is not None and is_open[j]}
    seen = {j: own for j, own in found.items() if own is not None}
    return Check(seen, [j for j, own in seen.items() if own.p_value < _LEVEL / len(seen)])


def doubt(lab: Checked) -> Markup | None:
    """A word on evidence that no row has. That is no surprise for single values of numbers."""
    evidence, rows = encoded(lab), _matching(lab)
    if evidence.known.any() and lab.density._is_unfounded(evidence):
        reason = "Only the pseudo-count allows it, so trust no answer."
    elif rows is not None and not rows.total and not (evidence.low == evidence.high).any():
        reason = "Smoothing or assumed independence allows it."
    else:
        return None
    return tag("span.bad", bold("No row has this evidence."), " ", reason)


def verdict(lab: Checked) -> Markup | None:
    """It always takes two lines, so that no label moves from under the pointer."""
    table, rows, words = table_of(lab), _matching(lab), doubt(lab)
    if words is None and table is not None and rows is not None:
        differing = check(lab).differing
        if not rows.total:
            words = join("No row has just these numbers. Give a range, such as 3..5, to compare with the table.")
        elif differing:
            marked = tag("b.bad", counted(len(differing), "variable"))
            words = join(_share(lab, rows, table), " They differ from the model beyond chance in ", marked, ".")
        elif rows.total < _FEW_ROWS:
            words = join(_share(lab, rows, table), " That is too few to check the model by.")
        else:
            words = join(_share(lab, rows, table), " They differ from the model no more than chance allows.")
    return None if words is None else tag("p.muted", words, style=None if table is None else "min-height:2.7em")


def _share(lab: Checked, rows: Counted, table: Counted) -> str:
    if not lab.conditioning:
        return f"The table has {counted(table.total, 'row')}."
    return f"{rows.total:,.0f} of {counted(table.total, 'row')} {'matches' if rows.total == 1 else 'match'}."
