"""A variable's posterior over its prior, as the evidence panel draws it."""

from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.mixture import KnownValue
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.questions.agreement import Observed
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.marks import Box, Mark, Shape, Text, density_area
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief_label, roughly
from aitools_viz.graphs.strips import Shares, Strip
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.html.controls import menu
from aitools_viz.labs.html.markup import bold, drawing, join, table, tag
from aitools_viz.labs.panels.checking import table_of
from aitools_viz.labs.panels.evidence import MOST_VARIABLES, Checked, entries_of, given, priors

_MOST_LABELS = 12
_POINTS = 60
_WIDTH, _HEIGHT = 296, 26
_FRAME = 0, 0, _WIDTH, _HEIGHT


def distribution(
    lab: Checked, position: int, posterior: Any, seen: Observed | None = None, is_clickable: bool = True
) -> Markup:
    """What is `seen` in the table is drawn over it in ink."""
    variable = schema_of(lab.density)[position]
    if not isinstance(variable, ContinuousVariable):
        shares = np.full(variable.size, np.nan) if seen is None else seen.shares
        has_column = is_clickable and table_of(lab) is not None
        return _labelled(lab, position, variable, posterior.to_numpy(), shares if has_column else None, is_clickable)
    marks, height = (_strip_marks if has_ranks(variable) else _curve_marks)(lab, position, posterior), _HEIGHT + 16
    if seen is not None and len(seen.shares):
        below = _prior_strip(lab, position)[0].captions(Shares(np.empty(0), seen.shares), (0, 14, _WIDTH, _HEIGHT))
        marks += [replace(text, color="muted") for text in below if isinstance(text, Text)]
        height += 14
    elif seen is not None:
        low, *_, high = places = _WIDTH * np.clip(_across(lab, position, np.array(seen.quantiles)), 0.005, 0.995)
        marks += [Box(low, _HEIGHT - 5, high - low, 1.5, "ink"), Box(places[2] - 1, _HEIGHT - 10, 2, 10, "ink")]
    return drawing(marks, _WIDTH, height, f"The distribution of {variable.name}")


def _across(lab: Checked, position: int, values: np.ndarray) -> np.ndarray:
    if has_ranks(_number(lab, position)):
        return _prior_strip(lab, position)[0].across(values)
    grid = _prior_curve(lab, position)[0]
    return (values - grid[0]) / (grid[-1] - grid[0] or 1)


def _number(lab: Checked, position: int) -> ContinuousVariable:
    variable = schema_of(lab.density)[position]
    assert isinstance(variable, ContinuousVariable)
    return variable


def _curve_marks(lab: Checked, position: int, posterior: Any) -> list[Mark]:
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


def _strip_marks(lab: Checked, position: int, posterior: Any) -> list[Mark]:
    strip, before = _prior_strip(lab, position)
    after = strip.fitted(posterior) if given(lab) else before
    centre = None if strip.is_bars else _median_text(strip, posterior)
    layers = [(before, "line"), (after, "accent")][: 1 + bool(given(lab))]
    return [*strip.marks(layers, _FRAME), *strip.captions(after, _FRAME, centre)]


@derived(keep=2 * MOST_VARIABLES)
def _prior_strip(lab: Checked, position: int) -> tuple[Strip, Shares]:
    strip = Strip(_number(lab, position))
    return strip, strip.fitted(priors(lab, [position])[0])


@derived(keep=2 * MOST_VARIABLES)
def _prior_curve(lab: Checked, position: int) -> tuple[np.ndarray, np.ndarray]:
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
    lab: Checked,
    position: int,
    variable: CategoricalVariable,
    posterior: np.ndarray,
    seen: np.ndarray | None,
    is_clickable: bool,
) -> Markup:
    prior, value = priors(lab, [position])[0].to_numpy(), entries_of(lab).get(position)
    chosen = [code for code in range(variable.size) if variable.text(code) in value] if value else []
    likeliest = np.argsort(-posterior, kind="stable")[:_MOST_LABELS].tolist()
    shown, rows, width = sorted({*likeliest, *chosen}), [], 104 if seen is None else 66
    for code in shown:
        color = class_color(code) if variable.name == lab.target_name else "accent"
        bars: list[Mark] = [Box(0, 0, width * prior[code], 4, "line"), Box(0, 5, width * posterior[code], 9, color)]
        text, share = variable.text(code), f"{posterior[code]:.1%}"
        box = tag("span", "☑ " if code in chosen else "☐ ", aria_hidden="true") if is_clickable else None
        label = tag("span", box, brief_label(text, 112, among=variable.labels), title=text)
        label = bold(label) if code in chosen else label
        if seen is None:
            rows.append([label, drawing(bars, width, 14), share])
            continue
        is_seen = not np.isnan(seen[code])
        bars += [Box((width - 2) * seen[code], 2, 2, 12, "ink")] if is_seen else []
        both = join(drawing(bars, width, 14), tag("span", share, style="float:right"))
        rows.append([label, both, tag("span.muted", f"{seen[code]:.1%}", title="In the table") if is_seen else ""])
    if not is_clickable:
        return table((), rows, numbers=[2], style="nowrap.bars")
    actions = [("toggle_label", position, code) for code in shown]
    rest = {code: variable.text(code) for code in range(variable.size) if code not in shown}
    more = menu(
        ("toggle_label", position), {None: counted(len(rest), "less likely label")} | rest, None, str(variable.name)
    )
    bars_table = table(
        (), rows, numbers=[2], actions=actions, checked=[k in chosen for k in shown], style="nowrap.bars"
    )
    return join(bars_table, more if rest else None)
