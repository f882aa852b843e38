"""The charts of a forest as a classifier."""

from collections.abc import Sequence

import numpy as np

from aitools_viz.core.wording import counted
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Layer, Line, Points
from aitools_viz.graphs.palette import Key, class_color
from aitools_viz.graphs.plots import brief_label, label_ticks

_MOST_BARS = 9


def out_of_bag_chart(accuracies: np.ndarray, trees: int) -> Chart:
    """A click goes to the forest of that many trees."""
    counts = np.arange(1, len(accuracies) + 1)
    tips = [f"{counted(int(count), 'tree')}: {share:.1%}" for count, share in zip(counts, accuracies, strict=True)]
    layers: list[Layer] = [
        Line(counts, accuracies, "accent", 2.5),
        Points(counts, accuracies, "accent", size=7, opacity=0, tip=tips, key=counts - 1, action="go"),
        Points(trees, accuracies[trees - 1], "accent", size=10),
    ]
    return Chart(
        Axis("trees"), Axis("accuracy", percent=True), layers, [Key(f"{accuracies[trees - 1]:.1%}", "accent", "line")]
    )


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


def missing_chart(shares: Sequence[float], accuracies: dict[str, list[float]]) -> Chart:
    keys = [
        Key(name, *style)
        for name, style in zip(accuracies, [("accent", "circle"), ("ink", "square"), ("bad", "triangle")], strict=True)
    ]
    layers: list[Layer] = []
    for key, values in zip(keys, accuracies.values(), strict=True):
        tips = [
            f"{key.label}: {value:.1%} with {share:.0%} missing" for share, value in zip(shares, values, strict=True)
        ]
        layers += [Line(shares, values, key.color), Points(shares, values, key.color, key.marker, 8, tip=tips)]
    return Chart(Axis("cells hidden in the test rows", percent=True), Axis("accuracy", percent=True), layers, keys)
