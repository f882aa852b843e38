"""Twenty questions: the best question is offered, the user answers, and the posterior narrows."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.facts import as_printed
from aitools_viz.core.data.variables import ContinuousVariable, is_single
from aitools_viz.core.questions.asking import entropy
from aitools_viz.core.questions.density import posteriors, schema_of
from aitools_viz.core.reporting import collecting
from aitools_viz.core.wording import counted
from aitools_viz.graphs.plots import brief, brief_label
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import bold, button, clipped, join, meter, note, table, tag
from aitools_viz.labs.panels.distributions import distribution
from aitools_viz.labs.panels.evidence import Checked, encoded, given, meaning, target_of, unobservable
from aitools_viz.labs.panels.explaining import SPREAD, target_menu

_LEAST_BITS = 0.0005
"""Less would show as 0.000."""
_MOST_BUTTONS, _MOST_LISTED = 8, 12


def asking_view(lab: Checked) -> Markup:
    schema, target = schema_of(lab.density), target_of(lab)
    top = tag("div.row", "Find", target_menu(lab), style="flex-wrap:nowrap")
    if not np.isnan(encoded(lab).points[target]):
        name = meaning(lab, schema[target].name)
        return join(top, tag("p", f"The evidence gives {name}, so there is nothing to find."), _answered(lab))
    bits = {schema.position(name): value for name, value in _bits(lab).items()}
    passed = {j: "passed" for j in bits if str(schema[j].name) in lab.conditioning.passed}
    passed |= {j: "hidden" for j in bits if schema[j].name in unobservable(lab)}
    worthwhile = [j for j, value in bits.items() if j not in passed and value >= _LEAST_BITS]
    offered = next((j for j in bits if str(schema[j].name) == lab.conditioning.offered), None)
    asked = worthwhile[0] if offered is None and worthwhile else offered
    names = [schema[j].name for j in (target, asked) if j is not None]
    posterior, *expected = posteriors(lab.density, given(lab), names)
    doubt = entropy(posterior.to_numpy()) if isinstance(posterior, pd.Series) else None
    if asked is None:
        reason = "No other answer would tell anything" if len(passed) < len(bits) else "No question is left"
        card = tag("div.formula", bold("That is all. "), reason, ".")
    else:
        is_best = worthwhile[:1] == [asked]
        card = _question(lab, asked, expected[0], _worth(bits[asked], doubt, is_best))
    others = {j: value for j, value in bits.items() if j != asked}
    picture = distribution(lab, target, posterior, is_clickable=False)
    return join(top, picture, card, _answered(lab), _others(lab, others, passed, max(bits.values(), default=0)))


@derived()
def _bits(lab: Checked) -> pd.Series:
    with collecting():
        return lab.density.ask_next(schema_of(lab.density).names[target_of(lab)], given(lab))


def _worth(bits: float, doubt: float | None, is_best: bool) -> str:
    left = "" if doubt is None else f" of the {doubt:.3f} in doubt"
    return f"{'The best question' if is_best else 'Your choice'}: it should tell {bits:.3f} bits{left}."


def _question(lab: Checked, position: int, expected: Any, worth: str) -> Markup:
    variable = schema_of(lab.density)[position]
    replies: Any
    if not isinstance(variable, ContinuousVariable):
        texts = {code: variable.text(code) for code in variable.reading_order if expected.iloc[code] > 0}
        replies = [
            button(brief_label(text, 200, among=variable.labels), "toggle_label", position, code, style="primary")
            for code, text in texts.items()
            if len(texts) <= _MOST_BUTTONS
        ] or menu(("toggle_label", position), {None: "Choose the answer"} | texts, None, str(variable.name))
    elif 0 < len(variable.few_values) <= _MOST_BUTTONS:
        replies = [
            button(brief(variable, value), "enter_value", position, variable.text(value), style="primary")
            for value in map(as_printed if is_single(variable.dtype) else float, variable.few_values.tolist())
        ]
    else:
        low, high = (brief(variable, value) for value in variable.nearest(expected.quantile(np.array([0.05, 0.95]))))
        hint = f"likely {low}..{high}"
        replies = entry(("enter_value", position), "", str(variable.name), placeholder=hint, style="width:165px")
    number = 1 + int(encoded(lab).known.sum())
    return tag(
        "div.formula",
        tag("h3", f"{number}. ", clipped(meaning(lab, variable.name), 400), "?"),
        tag("div.row", replies, button("Don't know", "pass_question", position, style="")),
        tag("div.muted", worth),
        role="group",
        aria_label="The question",
        style="margin-top:8px",
    )


def _answered(lab: Checked) -> Markup | None:
    schema, rows = schema_of(lab.density), []
    positions = {str(name): j for j, name in enumerate(schema.names)}
    for fact in lab.conditioning.evidence:
        if fact.value:
            phrase = fact._replace(variable=meaning(lab, schema[positions[fact.variable]].name)).phrase()
            remove = button("✕", "forget", positions[fact.variable], style="quiet", aria_label=f"Take back {phrase}")
            rows.append(tag("div.row", clipped(phrase, 265), remove, style=f"{SPREAD};font-size:14px"))
    return join(tag("h4", "Answered", aria_level=2), rows) if rows else None


def _others(lab: Checked, bits: dict[int, float], passed: dict[int, str], most: float) -> Markup | None:
    if not bits:
        return None
    shown = sorted(bits, key=lambda j: j in passed)[:_MOST_LISTED]
    titles = [lab.variable_title(j) for j in shown]
    rows = [
        [
            tag("span.muted" if j in passed else "span", clipped(title, 172, titles), style="font-size:14px"),
            tag("span.muted", passed[j]) if j in passed else meter(bits[j] / (most or 1)),
            f"{bits[j]:.3f}",
        ]
        for j, title in zip(shown, titles, strict=True)
    ]
    actions = [("set", "offered", str(schema_of(lab.density)[j].name)) for j in shown]
    return join(
        table(["Or ask", "", "bits"], rows, numbers=[2], actions=actions, style="nowrap"),
        note(f"and {counted(len(bits) - len(shown), 'other')}") if len(bits) > len(shown) else None,
        note("A doctor cannot ask for what is hidden.") if "hidden" in passed.values() else None,
    )
