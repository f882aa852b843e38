"""The evidence panel's view: each variable's control, and its posterior over its prior."""

from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.mixture import KnownValue
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.questions.events import log_probability
from aitools_viz.core.wording import counted, from_log, rounded
from aitools_viz.graphs.marks import Box, Mark, Shape, Text, density_area
from aitools_viz.graphs.palette import Key, class_color
from aitools_viz.graphs.plots import brief_label, roughly
from aitools_viz.graphs.strips import Shares, Strip
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import bold, button, clipped, drawing, join, key, note, table, tag
from aitools_viz.labs.panels.evidence import MOST_VARIABLES, Conditioned, answers, entries_of, given, priors

_MOST_LABELS = 12
_POINTS = 60
_WIDTH, _HEIGHT = 296, 26
_FRAME = 0, 0, _WIDTH, _HEIGHT


@derived()
def evidence_view(lab: Conditioned) -> Markup:
    schema, entries, found = schema_of(lab.density), entries_of(lab), answers(lab)
    blocks = []
    for (position, posterior), prior in zip(found.items(), priors(lab, list(found)), strict=True):
        variable, value = schema[position], entries.get(position)
        name = bold(clipped(lab.variable_title(position), 260 if variable.size else 160, schema.names))
        if isinstance(variable, ContinuousVariable):
            blocks.append(_continuous(lab, position, name, str(value or ""), posterior))
        else:
            chosen = [code for code in range(variable.size) if variable.text(code) in value] if value else []
            is_class = variable.name == lab.target_name
            bars = _labelled(position, variable, chosen, prior.to_numpy(), posterior.to_numpy(), is_class)
            blocks.append(tag("div", name, bars, style="margin-top:5px", role="group", aria_label=variable.name))
    others = {j: lab.variable_title(j) for j in range(len(schema)) if j not in found}
    more = menu(
        ("watch_variable",), {None: f"Add one of {counted(len(others), 'other variable')}"} | others, None, "Add"
    )
    legend = [key(Key("prior", "line")), key(Key("given the evidence", "accent"))]
    hint = "Click labels. " * bool(schema.sizes.any()) + "Type 4, or a range: 3..5 or ..5" * (0 in schema.sizes)
    return join(
        tag("div.row.muted", legend, button("Clear", "clear_evidence", disabled=not given(lab))),
        _probability(lab) or note(hint),
        blocks,
        tag("div.row", more) if others else None,
    )


def _probability(lab: Conditioned) -> Markup | None:
    """It takes the hint's line, so that no label moves from under the pointer."""
    try:
        return note("P(evidence) = ", bold(from_log(log_probability(lab.density, given(lab))))) if given(lab) else None
    except ValueError:  # A single value of a number has a density, and some circuits have no known total.
        return None


def _continuous(lab: Conditioned, position: int, name: Markup, text: str, posterior: Any) -> Markup:
    variable = _number(lab, position)
    marks = (_strip_marks if has_ranks(variable) else _curve_marks)(lab, position, posterior)
    box = entry(
        ("enter_value", position), text, str(variable.name), placeholder="unknown", style="width:118px;height:24px"
    )
    top = tag("div.row", name, box, style="justify-content:space-between;flex-wrap:nowrap;margin:5px 0 0")
    return join(top, drawing(marks, _WIDTH, _HEIGHT + 16, f"The distribution of {variable.name}"))


def _number(lab: Conditioned, position: int) -> ContinuousVariable:
    variable = schema_of(lab.density)[position]
    assert isinstance(variable, ContinuousVariable)
    return variable


def _curve_marks(lab: Conditioned, position: int, posterior: Any) -> list[Mark]:
    variable, (grid, before) = _number(lab, position), _prior_curve(lab, position)
    marks: list[Mark] = [density_area(grid, before / before.max(), grid, _FRAME, "line")]
    if given(lab):
        marks.append(_posterior_mark(posterior, grid, before.max()))
    baseline, span = _HEIGHT + 8, grid[-1] - grid[0]
    return [
        *marks,
        Text(0, baseline, roughly(variable, grid[0], span), 12, "muted", anchor="start"),
        Text(_WIDTH, baseline, roughly(variable, grid[-1], span), 12, "muted", anchor="end"),
        Text(_WIDTH / 2, baseline, _centre_text(variable, posterior, span), 13),
    ]


def _strip_marks(lab: Conditioned, position: int, posterior: Any) -> list[Mark]:
    strip, before = _prior_strip(lab, position)
    after = strip.fitted(posterior) if given(lab) else before
    centre = None if strip.is_bars else _median_text(strip, posterior)
    layers = [(before, "line"), (after, "accent")][: 1 + bool(given(lab))]
    return [*strip.marks(layers, _FRAME), *strip.captions(after, _FRAME, centre)]


@derived(keep=2 * MOST_VARIABLES)
def _prior_strip(lab: Conditioned, position: int) -> tuple[Strip, Shares]:
    strip = Strip(_number(lab, position))
    return strip, strip.fitted(priors(lab, [position])[0])


@derived(keep=2 * MOST_VARIABLES)
def _prior_curve(lab: Conditioned, position: int) -> tuple[np.ndarray, np.ndarray]:
    (prior,) = priors(lab, [position])
    low, high = prior.quantile(np.array([0.002, 0.998]))
    grid = np.linspace(low, high, _POINTS)
    return grid, prior.pdf(grid)


def _centre_text(variable: ContinuousVariable, posterior: Any, span: float) -> str:
    mean, std = roughly(variable, posterior.mean, span), posterior.std
    if variable.is_date and span <= 5:
        return mean[5:]  # The ends, with their years and times, leave room for no more.
    if variable.is_time and std:
        return f"{mean} ± " + (f"{rounded(std, 2)} days" if std >= 1 else f"{rounded(24 * std, 2)} h")
    return f"{mean} ± {rounded(std, 2)}" if std else mean


def _median_text(strip: Strip, posterior: Any) -> str:
    """A mean and a deviation would mislead for a column that is skewed or has a spike."""
    is_known = isinstance(posterior, KnownValue)
    median = posterior.mean if is_known else strip.variable.nearest(np.array([posterior.quantile(0.5)]))[0]
    return "median " * (not is_known) + roughly(strip.variable, median, strip.high - strip.low)


def _posterior_mark(posterior: Any, grid: np.ndarray, prior_peak: float) -> Mark:
    if posterior.std == 0:
        x = _WIDTH * float(np.clip((posterior.mean - grid[0]) / (grid[-1] - grid[0]), 0.005, 0.995))
        return Shape([(x, 0), (x, _HEIGHT)], stroke="accent", thickness=3)
    # A posterior may be narrower than the prior's grid, so it gets points of its own.
    own = posterior.mean + posterior.std * np.linspace(-3, 3, _POINTS // 2)
    points = np.union1d(grid, np.clip(own, grid[0], grid[-1]))
    densities = posterior.pdf(points)
    return density_area(points, densities / max(densities.max(), prior_peak), grid, _FRAME, "accent")


def _labelled(
    position: int,
    variable: CategoricalVariable,
    chosen: list[int],
    prior: np.ndarray,
    posterior: np.ndarray,
    is_class: bool,
) -> Markup:
    likeliest = np.argsort(-posterior, kind="stable")[:_MOST_LABELS].tolist()
    shown = sorted({*likeliest, *chosen})
    rows = []
    for code in shown:
        color = class_color(code) if is_class else "accent"
        bars = [Box(0, 0, 104 * prior[code], 4, "line"), Box(0, 5, 104 * posterior[code], 9, color)]
        text = variable.text(code)
        label = tag(
            "span",
            tag("span", "☑ " if code in chosen else "☐ ", aria_hidden="true"),
            brief_label(text, 112, among=variable.labels),
            title=text,
        )
        rows.append([bold(label) if code in chosen else label, drawing(bars, 104, 14), f"{posterior[code]:.1%}"])
    actions = [("toggle_label", position, code) for code in shown]
    rest = {code: variable.text(code) for code in range(variable.size) if code not in shown}
    more = menu(
        ("toggle_label", position), {None: counted(len(rest), "less likely label")} | rest, None, str(variable.name)
    )
    bars_table = table(
        (), rows, numbers=[2], actions=actions, checked=[k in chosen for k in shown], style="nowrap.bars"
    )
    return join(bars_table, more if rest else None)
