"""The evidence panel's view: its four questions, and the first of them, which is each variable's posterior."""

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.tractability import IntractableQueryError
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.questions.events import log_probability
from aitools_viz.core.wording import counted, from_log
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import roughly
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import bold, button, clipped, join, key, note, tag
from aitools_viz.labs.panels.asking import asking_view
from aitools_viz.labs.panels.checking import Check, check, doubt, table_of, verdict
from aitools_viz.labs.panels.distributions import distribution
from aitools_viz.labs.panels.evidence import Checked, answers, entries_of, given
from aitools_viz.labs.panels.explaining import SPREAD, likeliest_view, why_view

_VIEWS = {"why": why_view, "ask": asking_view, "likeliest": likeliest_view}


@derived()
def evidence_view(lab: Checked) -> Markup:
    question = lab.conditioning.question
    switch = tag("div.row", segments(lab, "question", question), style="margin-top:6px")
    clear = button("Clear", "clear_evidence", disabled=not (given(lab) or lab.conditioning.passed))
    if question not in _VIEWS:
        return join(switch, _posteriors_view(lab, clear))
    try:
        body = _VIEWS[question](lab)
    except (IntractableQueryError, TooLargeError) as problem:
        body = tag("p.bad", str(problem))
    warning = doubt(lab)
    return join(switch, body, warning and note(warning), tag("div.row", clear))


def _posteriors_view(lab: Checked, clear: Markup) -> Markup:
    schema, entries, found, checked = schema_of(lab.density), entries_of(lab), answers(lab), check(lab)
    blocks = []
    for position, posterior in found.items():
        variable, title = schema[position], lab.variable_title(position)
        picture = distribution(lab, position, posterior, checked.seen.get(position))
        if isinstance(variable, ContinuousVariable):
            text, style = str(entries.get(position) or ""), "width:118px;height:24px"
            box = entry(("enter_value", position), text, str(variable.name), placeholder="unknown", style=style)
            top = tag("div.row", bold(clipped(title, 160, schema.names)), box, style=f"{SPREAD};margin-top:5px")
            blocks.append(join(top, picture, _centre(variable, position, checked)))
        else:
            name = bold(clipped(title, 175 if checked.seen else 260, schema.names))
            top = tag("div.row", name, checked.remark(position), style=f"{SPREAD};white-space:nowrap")
            blocks.append(tag("div", top, picture, style="margin-top:5px", role="group", aria_label=variable.name))
    others = {j: lab.variable_title(j) for j in range(len(schema)) if j not in found}
    more = menu(
        ("watch_variable",), {None: f"Add one of {counted(len(others), 'other variable')}"} | others, None, "Add"
    )
    legend = [key(Key("prior", "line")), key(Key("posterior", "accent"))]
    legend += [tag("span.key", "▏table")] * (table_of(lab) is not None)
    hint = "Click labels. " * bool(schema.sizes.any()) + "Type 4, or a range: 3..5 or ..5" * (0 in schema.sizes)
    return join(
        tag("div.row.muted", legend, clear),
        _probability(lab) or note(hint),
        verdict(lab),
        blocks,
        tag("div.row", more) if others else None,
    )


def _centre(variable: ContinuousVariable, position: int, checked: Check) -> Markup | None:
    """The table's own figure, under the model's."""
    if (seen := checked.seen.get(position)) is None:
        return None
    low, _, median, _, high, mean = (roughly(variable, x, np.ptp(seen.quantiles)) for x in (*seen.quantiles, seen.mean))
    centre = f"median {median}" if has_ranks(variable) else f"mean {mean}"
    text = "table: the grey shares" if len(seen.shares) else f"table: {centre}"
    words = tag("span.muted", text, title=f"The middle 80% of these rows lie in {low}..{high}")
    return tag("div.row", words, checked.remark(position), style=f"{SPREAD};white-space:nowrap")


def _probability(lab: Checked) -> Markup | None:
    """It takes the hint's line, so that no label moves from under the pointer."""
    try:
        return note("P(evidence) = ", bold(from_log(log_probability(lab.density, given(lab))))) if given(lab) else None
    except ValueError:  # A single value of a number has a density, and some circuits have no known total.
        return None
