"""Charts of a model's answers: a posterior, an explanation, the next questions and the likeliest row."""

from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.likeliest import MostProbable, cells_of
from aitools_viz.core.questions.waterfall import Step, Waterfall
from aitools_viz.core.wording import time_text
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Layer, Line
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import brief
from aitools_viz.graphs.scene import Node, Scene, bounds_of

MOST_BARS = 40
RAISES, LOWERS = "accent", "#d55e00"
_MOST_STEPS, _MOST_CELLS = 15, 120
_BINS, _POINTS = 40, 300


def step_color(step: Step) -> str:
    return RAISES if step.end >= step.start else LOWERS


def waterfall_chart(fall: Waterfall) -> Chart:
    steps, variable = fall.steps(_MOST_STEPS), fall.variable
    starts, ends, errors = (np.array([step[k] for step in steps]) for k in (1, 2, 3))
    levels, rows, last = np.append(fall.prior, ends), np.arange(1, len(steps) + 1), len(steps) + 1
    left, right = (
        min(levels.min(), (ends - errors).min(initial=np.inf)),
        max(levels.max(), (ends + errors).max(initial=-np.inf)),
    )
    room = right - left or abs(left) / 10 or 1.0
    texts = [
        fall.change(step.end - step.start) + f" ± {fall.change(step.error, '')}" * bool(step.error) for step in steps
    ]
    layers: list[Layer] = [
        Boxes(starts, ends, rows - 0.33, rows + 0.33, [step_color(step) for step in steps], thickness=0),
        *(Line([level, level], [row, row + 1], "line", 1) for row, level in enumerate(levels)),
        Line([fall.prior] * 2, [-0.33, 0.33], thickness=4),
        Line([fall.posterior] * 2, [last - 0.33, last + 0.33], thickness=4),
        *(
            Line([end - error, end + error], [row, row], thickness=1.5)
            for row, end, error in zip(rows, ends, errors, strict=True)
            if error
        ),
        Labels(
            np.r_[fall.prior, np.maximum(starts, ends + errors), fall.posterior] + room / 70,
            np.arange(last + 1),
            [fall.level(fall.prior), *texts, fall.level(fall.posterior)],
            anchor="left",
        ),
    ]
    names = ["prior", *(step.text for step in steps), "posterior"]
    marks = Axis().ticks_within(left, right, 4) or {left: ""}
    ticks = {at: fall.level(at) for at in marks} if getattr(variable, "is_coded", False) else None
    if variable.size:
        ticks = {
            at: text
            for at, text in Axis(percent=True).ticks_within(left - room / 30, right + room / 4).items()
            if -1e-9 < at < 1 + 1e-9
        }
    across = Axis(shorten(fall.subject.removeprefix("the "), 480), (left - room / 30, right + room / 3), ticks)
    return Chart(across, rows_axis(names), layers, [Key("raises it", RAISES), Key("lowers it", LOWERS)])


def bar_rows(answer: pd.Series) -> tuple[list[str], np.ndarray, int]:
    """The texts and values of the largest bars, in the answer's own order, and how many are left out."""
    values = answer.to_numpy(float)
    shown = np.sort(np.argsort(-values, kind="stable")[:MOST_BARS])
    keys = (key if answer.index.nlevels > 1 else (key,) for key in answer.index[shown])
    return [", ".join(map(time_text, key)) for key in keys], values[shown], len(values) - len(shown)


def bars_chart(answer: pd.Series) -> Chart:
    """Of probabilities or of bits, as the Series is named."""
    (names, values, rest), is_share = bar_rows(answer), answer.name == "probability"
    rows, longest = np.arange(len(names)), float(np.nanmax(values, initial=0)) or 1.0
    texts = [f"{value:.1%}" if is_share else f"{value:.3f}" for value in values]
    layers: list[Layer] = [
        Boxes(0, values, rows - 0.35, rows + 0.35),
        Labels(values + longest / 70, rows, texts, anchor="left"),
    ]
    label = f"{answer.name}" + f", without the {rest:,} smallest" * bool(rest)
    ticks = Axis(percent=is_share).ticks_within(0, longest * 1.05)
    subject = ", ".join(str(name) for name in answer.index.names if name is not None)
    return Chart(Axis(label, (0, longest * 1.14), ticks), rows_axis(names, shorten(subject, 200)), layers)


def posterior_chart(variable: ContinuousVariable, posterior: Any) -> Chart:
    """A curve for a measurement. On the scale of ranks it would be jagged, and miss the atoms, so there it is bars."""
    if not posterior.std or len(variable.few_values):
        values = variable.few_values if posterior.std else np.array([posterior.mean])
        index = pd.Index([brief(variable, value) for value in values], name=variable.name)
        return bars_chart(pd.Series(posterior.pmf(values), index, name="probability"))
    low, first, last, high = posterior.quantile(np.array([0.002, 0.05, 0.95, 0.998]))
    if not has_ranks(variable) and low < high:
        edges = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _POINTS)
        heights, inside = posterior.pdf(edges), np.flatnonzero((first <= edges[:-1]) & (edges[1:] <= last))
        layers: list[Layer] = [
            Boxes(edges[inside], edges[inside + 1], 0, heights[inside], "wash", outline="wash"),
            Line(edges, heights, "accent"),
        ]
        up, legend = Axis("density", (0, 1.05 * heights.max())), [Key("the middle 90%", "wash")]
    else:
        edges = _edges(variable, *posterior.quantile(np.array([0.005, 0.99])))
        shares, by_atom = posterior.histogram(edges)
        atoms, by_atom = variable.scale.atoms[by_atom >= 0.005], by_atom[by_atom >= 0.005]
        texts = [f" {brief(variable, atom)}: {share:.0%}" for atom, share in zip(atoms, by_atom, strict=True)]
        named = np.argsort(-by_atom)[:1]
        layers = [
            Boxes(edges[:-1], edges[1:], 0, shares, opacity=0.55),
            *(Line([atom, atom], [0, share], "accent", 5) for atom, share in zip(atoms, by_atom, strict=True)),
            Labels(atoms[named], by_atom[named], [" " + texts[k] for k in named], anchor="left"),
        ]
        up = Axis("probability", (0, 1.08 * max(shares.max(), by_atom.max(initial=1e-9))), percent=True)
        legend = [Key("a single value", "accent", "line")] * bool(len(atoms))
    layers.append(Line([posterior.mean] * 2, [0, np.inf], "muted", 1.5, dashed=True))
    places = np.linspace(edges[0], edges[-1], 4)
    places = places.round() if places[-1] - places[0] > 5 else places
    ticks = {place: brief(variable, place) for place in places} if variable.is_coded else None
    across = Axis(shorten(str(variable.name), 480), ticks=ticks)
    return Chart(across, up, layers, [Key("mean", "muted", "dashed"), *legend])


def row_scene(found: MostProbable) -> Scene:
    """A box for each cell."""
    cells, nodes = cells_of(found), []
    names = [name for name, _, _ in cells]
    width = min(max(text_width(text, 15) for cell in cells[:_MOST_CELLS] for text in cell[:2]) + 24, 200)
    columns = int(680 // (width + 8))
    for index, (name, value, is_given) in enumerate(cells[:_MOST_CELLS]):
        if index == _MOST_CELLS - 1 < len(cells) - 1:
            name, value, is_given = "", f"{len(cells) - index:,} more", True
        marks = [
            Text(0, -11, shorten(name, width - 12, 13, among=names), 13, "muted"),
            Text(0, 10, shorten(value, width - 12, 15), 15, "ink" if is_given else "accent", bold=not is_given),
        ]
        place = {"x": index % columns * (width + 8), "y": index // columns * 58}
        nodes.append(Node(index, width, 50, marks, dashed=is_given, **place))  # type: ignore[arg-type]
    legend = [Key("given", "muted", "dashed"), Key("found", "accent")] * any(own for _, _, own in cells)
    return Scene(nodes, [], bounds_of(nodes), legend=legend)


def rows_axis(names: list[str], label: str = "") -> Axis:
    """From the top down."""
    ticks = {float(row): shorten(name, 260, among=names) for row, name in enumerate(names)}
    return Axis(label, (max(len(names), 1) - 0.4, -0.6), ticks)


def _edges(variable: ContinuousVariable, low: float, high: float) -> np.ndarray:
    """Each bin holds equally many of the column's possible values, or the bars would ripple."""
    step = variable.possible.precision.step if variable.possible else 0.0
    width = (high - low) / _BINS or step or abs(low) / _BINS or 1.0
    if step:
        width, low = step * np.ceil(width / step), variable.nearest(np.array([low]))[0] - step / 2
    return low + width * np.arange(max((high - low) // width, 0) + 2)
