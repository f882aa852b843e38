"""The charts of a whole forest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.wording import counted
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Layer, Line, Points
from aitools_viz.graphs.palette import Key, class_color
from aitools_viz.graphs.plots import axis_of, brief_label, label_ticks
from aitools_viz.graphs.tones import Tones

_MOST_BARS = 9
_GRID = 24
_HIDDEN = Axis("cells hidden in the test rows", percent=True)


def joining_chart(scores: np.ndarray, trees: int, up: Axis, text: Callable[[float], str]) -> Chart:
    """The scores of the first 1, 2, … trees. A click goes to the forest of that many."""
    counts = np.arange(1, len(scores) + 1)
    tips = [f"{counted(int(count), 'tree')}: {text(score)}" for count, score in zip(counts, scores, strict=True)]
    layers: list[Layer] = [
        Line(counts, scores, "accent", 2.5),
        Points(counts, scores, "accent", size=7, opacity=0, tip=tips, key=counts - 1, action="go"),
        Points(trees, scores[trees - 1], "accent", size=10),
    ]
    return Chart(Axis("trees"), up, layers, [Key(text(scores[trees - 1]), "accent", "line")])


def number_axis(tones: Tones, values: np.ndarray, is_across: bool = True) -> Axis:
    """For a target's means, which lie between its values however few those are."""
    variable = tones.variable
    plain = variable if variable.is_coded else ContinuousVariable(variable.name)
    return axis_of(plain, values, is_across)


def agreement_grid(tones: Tones, predicted: np.ndarray, truth: np.ndarray) -> Chart:
    """What the confusion matrix is to classes: rows counted by their predicted and their true value."""
    is_scored, across = ~np.isnan(predicted), number_axis(tones, truth)
    assert across.limits is not None
    edges = np.linspace(*across.limits, _GRID + 1)
    counts = np.histogram2d(predicted[is_scored], truth[is_scored], [edges, edges])[0]
    x, y = np.nonzero(counts)
    middles = [tones.text(middle) for middle in edges[:-1] / 2 + edges[1:] / 2]
    tips = [
        f"{counted(counts[i, j], 'row')} near {middles[j]} predicted near {middles[i]}"
        for i, j in zip(x, y, strict=True)
    ]
    depths = 0.15 + 0.8 * np.sqrt(counts[x, y] / max(counts.max(), 1))
    layers: list[Layer] = [
        Boxes(edges[x], edges[x + 1], edges[y], edges[y + 1], "accent", depths, tip=tips),
        Line(across.limits, across.limits, "ink", 1, dashed=True),
    ]
    return Chart(replace(across, label="predicted"), replace(across, label="true"), layers)


def confusion_chart(confusion: np.ndarray, labels: list[str]) -> Chart:
    true, predicted = np.nonzero(confusion)
    counts = confusion[true, predicted]
    shares = counts / confusion.sum(axis=1)[true]
    tips = [
        f"{count:,} of {labels[a]} taken for {labels[b]}" for a, b, count in zip(true, predicted, counts, strict=True)
    ]
    colors = [class_color(code) for code in predicted]
    layers: list[Layer] = [
        Boxes(predicted - 0.5, predicted + 0.5, true - 0.5, true + 0.5, colors, 0.15 + 0.5 * shares, tip=tips)
    ]
    if len(labels) <= 12:
        layers.append(Labels(predicted, true, [f"{count:,}" for count in counts]))
    size = len(labels) - 0.5
    across = Axis("predicted", (-0.5, size), label_ticks(labels, 300 / min(len(labels), 12), 12))
    return Chart(across, Axis("true", (size, -0.5), label_ticks(labels, 90, 12)), layers)


def ranking_chart(names: Sequence[str], values: np.ndarray, axis: Axis, tips: Sequence[str]) -> Chart:
    """A bar for each of the largest values."""
    order = np.argsort(-values, kind="stable")[:_MOST_BARS]
    places = np.arange(len(order))
    ticks = {float(place): brief_label(names[index], 185, 13, names) for place, index in enumerate(order)}
    bars = Boxes(0, values[order], places - 0.38, places + 0.38, "accent", 0.8, tip=[tips[index] for index in order])
    return Chart(
        axis,
        Axis("", (len(order) - 0.5, -0.5), ticks),
        [bars],
    )


def votes_chart(votes: np.ndarray, labels: list[str], chosen: int) -> Chart:
    """A column for each tree, divided as that tree's probabilities. A click opens the tree."""
    tree, code = np.nonzero(votes)
    tops = votes.cumsum(axis=1)[tree, code]
    tips = [f"Tree {index + 1}: {labels[own]} {votes[index, own]:.0%}" for index, own in zip(tree, code, strict=True)]
    colors = [class_color(own) for own in code]
    columns = Boxes(
        tree + 0.5, tree + 1.5, tops - votes[tree, code], tops, colors, tip=tips, key=tree, action="open_tree"
    )
    pointer = Points(chosen + 1, 1.08, "ink", "inverted_triangle", 11)
    return Chart(Axis("tree", (0.5, len(votes) + 0.5)), Axis("", (0, 1.16), percent=True), [columns, pointer])


def missing_chart(
    shares: Sequence[float], scores: dict[str, list[float]], up: Axis, text: Callable[[float], str]
) -> Chart:
    keys = [
        Key(name, *style)
        for name, style in zip(scores, [("accent", "circle"), ("ink", "square"), ("bad", "triangle")], strict=True)
    ]
    layers: list[Layer] = []
    for key, values in zip(keys, scores.values(), strict=True):
        tips = [
            f"{key.label}: {text(value)} with {share:.0%} missing" for share, value in zip(shares, values, strict=True)
        ]
        layers += [Line(shares, values, key.color), Points(shares, values, key.color, key.marker, 8, tip=tips)]
    return Chart(_HIDDEN, up, layers, keys)


def widening_chart(shares: Sequence[float], widths: np.ndarray, held: np.ndarray, tones: Tones) -> Chart:
    """The intervals' mean width, under the share of the true values that they hold."""
    places, top = np.array(shares), float(widths.max()) or 1.0
    tips = [
        f"{share:.0%} missing: {tones.spread(width)} wide, holding {own:.0%}"
        for share, width, own in zip(shares, widths, held, strict=True)
    ]
    layers: list[Layer] = [
        Boxes(places - 0.04, places + 0.04, 0, widths, "accent", 0.7, tip=tips),
        Labels(places, widths + 0.1 * top, [f"{own:.0%}" for own in held]),
    ]
    return Chart(_HIDDEN, Axis("mean width", (0, 1.22 * top)), layers)
