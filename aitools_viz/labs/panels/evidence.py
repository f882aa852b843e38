"""The evidence panel of every density model: set any variable, and see each other's posterior over its prior."""

import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import param
from markupsafe import Markup

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.questions.density import DensityModel, posteriors, schema_of
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.marks import Box, Mark, Shape, Text, density_area
from aitools_viz.graphs.palette import Key, class_color
from aitools_viz.graphs.plots import brief_label, roughly
from aitools_viz.graphs.strips import Shares, Strip
from aitools_viz.labs.base.lab import Lab, action, remembered, remembered_for_each
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import bold, button, clipped, drawing, join, key, note, table, tag, to_json

_MOST_VARIABLES = 16
_MOST_LABELS = 12
_POINTS = 60
_DOTS = re.compile(r"\.\.+|…")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_WIDTH, _HEIGHT = 296, 26
_FRAME = 0, 0, _WIDTH, _HEIGHT


class EvidenceLab(Lab):
    """A lab whose `density` can be conditioned."""

    evidence = param.String(
        default="{}", doc="JSON, by variable position: a list of label codes, or a text such as 4000 or 4000..5000."
    )

    @property
    def density(self) -> DensityModel:
        return self.model

    @property
    def schema(self) -> Schema:
        return schema_of(self.density)

    def given(self) -> dict[Hashable, Any]:
        """The evidence as `query` takes it."""
        given: dict[Hashable, Any] = {}
        for position, value in self._entries().items():
            variable = self.schema[position]
            if isinstance(variable, ContinuousVariable) and value:
                given[variable.name] = _parse(variable, value)
            elif isinstance(variable, CategoricalVariable) and value:
                labels = [variable.labels[code] for code in value]
                given[variable.name] = labels[0] if len(labels) == 1 else labels
        return given

    def evidence_words(self) -> str:
        """The evidence in a few words, such as "island = Dream and mass in 4000..5000"."""
        phrases = []
        for position, value in self._entries().items():
            variable = self.schema[position]
            if value and isinstance(variable, ContinuousVariable):
                low, dots, high = (part.strip() for part in _DOTS.sub("..", value).partition(".."))
                sign = "=" if not dots else "in" if bool(low) == bool(high) else "≥" if low else "≤"
                phrases.append(f"{variable.name} {sign} {value if sign == 'in' else low or high}")
            elif value:
                phrases.append(f"{variable.name} = {' or '.join(map(variable.text, value))}")
        return " and ".join(phrases)

    @remembered("density")
    def _priors(self) -> dict[int, Any]:
        return {}

    def priors(self, positions: list[int]) -> list[Any]:
        """What `query` gives for these variables without evidence."""
        known = self._priors()
        if new := [position for position in positions if position not in known]:
            known |= zip(new, posteriors(self.density, None, [self.schema[j].name for j in new]), strict=True)
        return [known[position] for position in positions]

    @remembered("evidence", "density")
    def answers(self) -> dict[int, Any]:
        """What `query` gives under the evidence, for the variables in the panel, by position."""
        schema = self.schema
        target = [schema.position(self.target_name)] if self.target_name in schema.names else []
        shown = list(dict.fromkeys([*target, *range(min(len(schema), _MOST_VARIABLES)), *self._entries()]))
        if not self.given():
            return dict(zip(shown, self.priors(shown), strict=True))
        return dict(zip(shown, posteriors(self.density, self.given(), [schema[j].name for j in shown]), strict=True))

    @property
    def target_name(self) -> Hashable:
        """The class, which stands first in the panel and in the class colours."""
        return None if self.data is None else self.data.target

    def variable_title(self, position: int) -> str:
        name = self.schema[position].name
        meaning = None if self.data is None else self.data.meanings.get(name)
        return f"{name}: {meaning}" if meaning else str(name)

    def changed(self, name: str) -> None:
        if name == "evidence":
            try:
                self.answers()
            except (TypeError, IndexError, AttributeError):
                raise ValueError(f"The evidence {self.evidence} does not fit this model.") from None

    @action
    def toggle_label(self, position: int, code: int) -> None:
        self._put(position, sorted(set(self._entries().get(position) or []) ^ {code}))

    @action
    def enter_value(self, position: int, text: str) -> None:
        self._put(position, text.strip())

    @action
    def watch_variable(self, position: int) -> None:
        self.set("evidence", to_json({position: "", **self._entries()}))

    @action
    def clear_evidence(self) -> None:
        self.set("evidence", "{}")

    @remembered("evidence", "density")
    def evidence_panel(self) -> Markup:
        schema, entries, answers = self.schema, self._entries(), self.answers()
        blocks = []
        for (position, posterior), prior in zip(answers.items(), self.priors(list(answers)), strict=True):
            variable, value = schema[position], entries.get(position)
            name = bold(clipped(self.variable_title(position), 260 if variable.size else 160, schema.names))
            if isinstance(variable, ContinuousVariable):
                blocks.append(self._continuous(position, name, value or "", posterior))
            else:
                is_class = variable.name == self.target_name
                bars = _labelled(position, variable, value or [], prior.to_numpy(), posterior.to_numpy(), is_class)
                blocks.append(tag("div", name, bars, style="margin-top:5px"))
        others = {j: self.variable_title(j) for j in range(len(schema)) if j not in answers}
        more = menu(
            ("watch_variable",), {None: f"Add one of {counted(len(others), 'other variable')}"} | others, None, "Add"
        )
        legend = [key(Key("prior", "line")), key(Key("given the evidence", "accent"))]
        return join(
            tag("div.row.muted", legend, button("Clear", "clear_evidence", disabled=not self.given())),
            note("Click labels. " * bool(schema.sizes.any()), "Type 4, or a range: 3..5 or ..5" * (0 in schema.sizes)),
            blocks,
            tag("div.row", more) if others else None,
        )

    def _continuous(self, position: int, name: Markup, text: str, posterior: Any) -> Markup:
        variable = self.schema[position]
        assert isinstance(variable, ContinuousVariable)
        marks = (
            self._strip_marks(position, posterior) if has_ranks(variable) else self._curve_marks(position, posterior)
        )
        box = entry(
            ("enter_value", position), text, str(variable.name), placeholder="unknown", style="width:118px;height:24px"
        )
        top = tag("div.row", name, box, style="justify-content:space-between;flex-wrap:nowrap;margin:5px 0 0")
        return join(top, drawing(marks, _WIDTH, _HEIGHT + 16, f"The distribution of {variable.name}"))

    def _curve_marks(self, position: int, posterior: Any) -> list[Mark]:
        variable, (grid, before) = self.schema[position], self._prior_curve(position)
        assert isinstance(variable, ContinuousVariable)
        marks: list[Mark] = [density_area(grid, before / before.max(), grid, _FRAME, "line")]
        if self.given():
            marks.append(_posterior_mark(posterior, grid, before.max()))
        baseline, span = _HEIGHT + 8, grid[-1] - grid[0]
        return [
            *marks,
            Text(0, baseline, roughly(variable, grid[0], span), 12, "muted", anchor="start"),
            Text(_WIDTH, baseline, roughly(variable, grid[-1], span), 12, "muted", anchor="end"),
            Text(_WIDTH / 2, baseline, _centre_text(variable, posterior, span), 13),
        ]

    def _strip_marks(self, position: int, posterior: Any) -> list[Mark]:
        strip, before = self._prior_strip(position)
        after = strip.fitted(posterior) if self.given() else before
        centre = None if strip.is_bars else _median_text(strip, posterior)
        layers = [(before, "line"), (after, "accent")][: 1 + bool(self.given())]
        return [*strip.marks(layers, _FRAME), *strip.captions(after, _FRAME, centre)]

    @remembered_for_each("density")
    def _prior_strip(self, position: int) -> tuple[Strip, Shares]:
        (prior,), variable = self.priors([position]), self.schema[position]
        assert isinstance(variable, ContinuousVariable)
        strip = Strip(variable)
        return strip, strip.fitted(prior)

    @remembered_for_each("density")
    def _prior_curve(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        (prior,) = self.priors([position])
        low, high = prior.quantile(np.array([0.002, 0.998]))
        grid = np.linspace(low, high, _POINTS)
        return grid, prior.pdf(grid)

    def _entries(self) -> dict[int, Any]:
        return {int(position): value for position, value in json.loads(self.evidence).items()}

    def _put(self, position: int, value: Any) -> None:
        entries = self._entries() | {position: value}
        self.set("evidence", to_json({j: value for j, value in entries.items() if value or j >= _MOST_VARIABLES}))


def _parse(variable: ContinuousVariable, text: str) -> Any:
    ends = [end.strip().replace("−", "-") or None for end in _DOTS.split(text)]
    try:
        values = ends if variable.is_coded else [None if end is None else float(end) for end in ends]
    except ValueError:
        values = []
    if len(values) not in (1, 2):
        raise ValueError(f"{text!r} is no value of {variable.name!r}. Type a number, or a range such as 3..5.")
    if variable.is_date and isinstance(last := values[-1], str) and _YEAR_OR_MONTH.fullmatch(last):
        period = pd.Period(last)
        return values[0], str(period.end_time.date() if variable.whole else period.end_time.floor("s"))
    return values[0] if len(values) == 1 else tuple(values)


def _centre_text(variable: ContinuousVariable, posterior: Any, span: float) -> str:
    mean, std = roughly(variable, posterior.mean, span), posterior.std
    if variable.is_date and span <= 5:
        return mean[5:]  # The ends, with their years and times, leave room for no more.
    if variable.is_time and std:
        return f"{mean} ± " + (f"{rounded(std, 2)} days" if std >= 1 else f"{rounded(24 * std, 2)} h")
    return f"{mean} ± {rounded(std, 2)}" if std else mean


def _median_text(strip: Strip, posterior: Any) -> str:
    """A mean and a deviation would mislead for a column that is skewed or has a spike."""
    median = strip.variable.nearest(np.array([posterior.quantile(0.5)]))[0] if posterior.std else posterior.mean
    return "median " * bool(posterior.std) + roughly(strip.variable, median, strip.high - strip.low)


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
        label = tag("span", "☑ " if code in chosen else "☐ ", brief_label(text, 112, among=variable.labels), title=text)
        rows.append([bold(label) if code in chosen else label, drawing(bars, 104, 14), f"{posterior[code]:.1%}"])
    actions = [("toggle_label", position, code) for code in shown]
    rest = {code: variable.text(code) for code in range(variable.size) if code not in shown}
    more = menu(
        ("toggle_label", position), {None: counted(len(rest), "less likely label")} | rest, None, str(variable.name)
    )
    return join(table((), rows, numbers=[2], actions=actions, style="nowrap.bars"), more if rest else None)
