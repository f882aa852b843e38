"""The evidence panel's waterfall, and its likeliest row."""

from dataclasses import replace

from markupsafe import Markup

from aitools_viz.core.data.facts import fact_at
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.questions.explanation import Explanation, waterfall_of
from aitools_viz.core.questions.likeliest import cells_of, verdict_of
from aitools_viz.core.questions.waterfall import Step, Waterfall
from aitools_viz.core.reporting import collecting
from aitools_viz.graphs.answers import step_color
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Shape
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.controls import menu
from aitools_viz.labs.html.markup import bold, button, clipped, drawing, join, note, table, tag
from aitools_viz.labs.panels.evidence import Conditioned, encoded, given, meaning, target_of

WIDTH = 296
SPREAD = "justify-content:space-between;flex-wrap:nowrap;margin:0"
_MOST_STEPS, _MOST_CELLS = 12, 200


def target_menu(lab: Conditioned) -> Markup:
    names = [str(name) for name in schema_of(lab.density).names]
    known = [j for j, v in enumerate(schema_of(lab.density)) if not getattr(v, "empty", not v.size)]
    titles = {names[j]: shorten(lab.variable_title(j), 200, among=names) for j in known}
    return menu(("ask_about",), titles, names[target_of(lab)], "The variable asked about")


def why_view(lab: Conditioned) -> Markup:
    schema, target, explanation = schema_of(lab.density), target_of(lab), _explanation(lab)
    variable = getattr(schema[target], "source", schema[target])
    texts = [] if isinstance(variable, ContinuousVariable) else list(map(variable.text, range(variable.size)))
    fall = waterfall_of(explanation, texts.index(own) if (own := lab.conditioning.outcome) in texts else None)
    facts = {name: fact_at(schema, encoded(lab), schema.position(name)) for name in fall.cells}
    cells = {name: fact._replace(variable=meaning(lab, name)).phrase() for name, fact in facts.items()}
    fall = replace(fall, variable=replace(variable, name=meaning(lab, variable.name)), cells=cells)
    labels = {text: shorten(text, 120, among=texts) for text in texts}
    outcome = ["=", menu(("set", "outcome"), labels, texts[fall.code], "The label")] if texts else None
    top = [tag("div.row", target_menu(lab), outcome, style="flex-wrap:nowrap"), tag("p", fall.sentence())]
    if encoded(lab).known[target]:
        top.append(note(f"The evidence on {meaning(lab, variable.name)} itself is left out."))
    if not cells:
        hint = note("Give some cells under Posteriors or Ask next, and see what each does to the answer.")
        return join(top, hint, button("Try a row", "take_example", style="small.primary"))
    unit = ", in percentage points" * bool(texts)
    method = "exact" if explanation.exact else "sampled, ± a standard error"
    return join(top, _waterfall(fall), note(f"Each cell's Shapley value{unit}: {method}."))


@derived()
def likeliest_view(lab: Conditioned) -> Markup:
    with collecting():
        found = lab.density.most_probable(given(lab))
    cells, titles = cells_of(found), [lab.variable_title(j) for j in range(len(found.row))]
    rows = [
        [clipped(title, 150, titles), tag("span.muted" if is_given else "b", clipped(text, 90), " given" * is_given)]
        for title, (_, text, is_given) in zip(titles[:_MOST_CELLS], cells, strict=False)
    ]
    rest = note(f"and {len(cells) - len(rows):,} more") if len(cells) > len(rows) else None
    return join(tag("p", verdict_of(found)), table((), rows, numbers=[1], style="nowrap"), rest)


@derived()
def _explanation(lab: Conditioned) -> Explanation:
    # The panel has its own words for what the library would warn of.
    with collecting():
        return lab.density.explain(schema_of(lab.density).names[target_of(lab)], given(lab))


def _waterfall(fall: Waterfall) -> Markup:
    steps = fall.steps(_MOST_STEPS)
    levels = [fall.prior, *(step.end + side * step.error for step in steps for side in (-1, 1))]
    low, span = min(levels), max(levels) - min(levels)

    def across(level: float) -> float:
        return 2 + (WIDTH - 4) * ((level - low) / span if span else 0.5)

    def line(text: Markup, amount: str, marks: list[Mark]) -> Markup:
        words = tag("div.row", text, bold(amount), style=f"{SPREAD};font-size:14px;line-height:1.2")
        return join(words, tag("div", drawing(marks, WIDTH, 14), style="line-height:0"))

    def end(name: str, level: float) -> Markup:
        return line(bold(name), fall.level(level), [Box(across(level) - 1.5, 0, 3, 12, "ink")])

    def bar(step: Step) -> Markup:
        start, tip = across(step.start), across(step.end)
        marks: list[Mark] = [Box(min(start, tip), 1, max(abs(tip - start), 1), 10, step_color(step))]
        amount = fall.change(step.end - step.start)
        if step.error:
            marks.append(Shape([(across(step.end + side * step.error), 6) for side in (-1, 1)], stroke="ink"))
            amount += f" ± {fall.change(step.error, '')}"
        return line(clipped(step.text, WIDTH - 20 - text_width(amount), fall.cells.values()), amount, marks)

    rows = end("Prior", fall.prior), map(bar, steps), end("Posterior", fall.posterior)
    return tag("div", rows, role="group", aria_label="Waterfall")
