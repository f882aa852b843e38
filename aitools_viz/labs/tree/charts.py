"""The charts beside a tree: a variable's gains and rows at a node, and the tree's score as it grows."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from aitools_viz.core.trees.splits import Split, split_at
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import BOTH_SIDES, LEFT_SIDE, THRESHOLD
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.outcomes import Numbers
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import axis_of, bin_edges, class_histogram, spread, thinned
from aitools_viz.graphs.trees import TreeGraph, brief_split
from aitools_viz.labs.panels.rows import Rows
from aitools_viz.labs.tree.regions import row_points

_MOST_DOTS = 200
_MOST_ROWS = 800
_MISSING = "missing"


def gain_chart(graph: TreeGraph, own: Candidates, best: float, across: Axis, where: tuple[int, int]) -> Chart:
    """A click on a candidate forces it. `where` is the lab's stamp and the node."""
    variable, allowed = graph.schema[own.variable], np.flatnonzero(~np.isnan(own.gains))
    legend = [Key("best", "accent", "star")]
    if own.thresholds is None:
        shown = allowed[np.argsort(-own.gains[allowed], kind="stable")][:_MOST_DOTS]
        x = np.arange(1.0, len(shown) + 1)
        across = Axis(
            "subsets, best first",
            (0.4, len(shown) + 0.6),
            dict.fromkeys(x[:8], "") if len(x) > 8 else {k: f"{k:.0f}" for k in x},
        )
        texts = [own.split_of(index).texts(graph.schema)[0] for index in shown]
        layers: list[Layer] = [Boxes(x - 0.3, x + 0.3, 0, own.gains[shown], "line")]
    else:
        shown = np.union1d(allowed[:: len(allowed) // _MOST_DOTS + 1], allowed[own.gains[allowed] == own.gain][:9])
        # The split on the holes alone stands at their place, or else at the end of the axis.
        shown = np.union1d(shown, allowed[np.isinf(own.thresholds[allowed])])
        assert across.limits is not None
        places = {text: at for at, text in (across.ticks or {}).items()}
        alone = places.get(_MISSING, across.limits[1] - 0.015 * np.ptp(across.limits))
        x = np.where(np.isinf(own.thresholds[shown]), alone, own.thresholds[shown])
        texts = [brief_split(own.split_of(index), graph.schema, None, 300)[0] for index in shown]
        is_left, is_cut = own.holes[shown] == LEFT_SIDE, np.isfinite(own.thresholds[shown])
        layers = [
            Line(x[on], own.gains[shown][on], "line", dashed=side)
            for side in (False, True)
            if (on := is_cut & (is_left == side)).any()
        ]
        legend += [Key("holes left", "muted", "triangle")] * bool(is_left.any())
    tips = [
        f"{variable.name} {text}\ngain {rounded(gain, 4)}: click to force"
        for text, gain in zip(texts, own.gains[shown], strict=True)
    ]
    keys = np.empty(len(shown), dtype=object)
    keys[:] = [(*where, own.variable, int(index)) for index in shown]
    is_tied = own.tied[shown]
    dots = Points(
        x,
        own.gains[shown],
        np.where(is_tied, "accent", "muted"),
        np.where(is_tied, "star", np.where(own.holes[shown] == LEFT_SIDE, "triangle", "circle")),
        np.where(is_tied, 17, 5),
        1,
        tips,
        keys,
        "force",
    )
    layers += [Line([-np.inf, np.inf], [best, best], "accent", 1, dashed=True), dots]
    return Chart(across, Axis("gain", (0, 1.15 * best or 1)), layers, legend)


def rows_chart(graph: TreeGraph, rows: Rows, node: int, own: Candidates) -> Chart:
    """The node's rows along one variable, with its split on that variable or else the best one.

    Classes are stacked in a histogram. A numeric target is a scatter, with the mean of each side.
    """
    tree, variable = graph.tree, graph.schema[own.variable]
    held, weights = (part[tree.first[node] : tree.last[node]] for part in (tree.rows, tree.weights))
    values, y = rows.X[held, own.variable], rows.y[held]
    split = split_at(tree, graph.schema, node) if tree.variable[node] == own.variable else own.split
    cut = split.value if split is not None and split.kind == THRESHOLD and np.isfinite(split.value) else None
    edges = bin_edges(variable, values, through=cut)
    layers: list[Layer] = [] if cut is None else [Line([cut] * 2, [-np.inf, np.inf], "ink", 2, dashed=True)]
    across, is_hole, slot = axis_of(variable, edges), np.isnan(values), None
    if split is not None and split.holes != BOTH_SIDES and is_hole.any():
        across, slot = _with_holes(across, edges, split.holes == LEFT_SIDE)
    if isinstance(graph.outcome, Numbers):
        shown = held[thinned(len(held), _MOST_ROWS)]
        layers += [] if split is None else _side_means(split, edges, values, y, weights)
        points = row_points(graph, rows, shown, node, spread(variable, rows.X[shown, own.variable], 0), rows.y[shown])
        if slot is not None:
            aside = np.random.default_rng(0).uniform(slot[0], slot[1], len(shown))
            points = replace(points, x=np.where(np.isnan(points.x), aside, points.x))
        return Chart(across, axis_of(graph.outcome.tones.variable, rows.y[shown], is_across=False), [*layers, points])
    if slot is not None:
        edges, values = np.union1d(edges, slot), np.where(is_hole, slot.mean(), values)
    bars = class_histogram(edges, values, y, weights, graph.labels or ["Rows"])
    return Chart(across, Axis("rows"), [bars if graph.labels else replace(bars, color="accent"), *layers])


def _with_holes(axis: Axis, edges: np.ndarray, is_left: bool) -> tuple[Axis, np.ndarray]:
    """The axis with a place for the holes on their side, and the ends of that place."""
    assert axis.limits is not None
    (low, high), span = axis.limits, edges[-1] - edges[0]
    slot = low - span * np.array([0.14, 0.08]) if is_left else high + span * np.array([0.08, 0.14])
    ticks = axis.ticks_within(low, high) | {float(slot.mean()): _MISSING}
    return Axis(axis.label, (min(low, slot[0] - 0.04 * span), max(high, slot[1] + 0.04 * span)), ticks), slot


def _side_means(split: Split, edges: np.ndarray, values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[Layer]:
    """A line over each bin, at the mean of the side that the bin goes to."""
    is_counted, goes_left = ~np.isnan(values) | (split.holes != BOTH_SIDES), split.goes_left(values)
    sides = [is_counted & (goes_left == is_left) for is_left in (True, False)]
    left, right = (np.average(y[own], weights=weights[own]) if own.any() else np.nan for own in sides)
    means = np.where(split.goes_left((edges[1:] + edges[:-1]) / 2), left, right)
    runs = np.flatnonzero(np.diff(means, prepend=np.inf, append=np.inf))
    return [Line(edges[[start, end]], [means[start]] * 2, "ink", 3) for start, end in pairwise(runs)]


def score_chart(graph: TreeGraph, steps: np.ndarray, curves: dict[str, np.ndarray], step: int, last: int) -> Chart:
    """`curves` hold the accuracy or RMSE at the start and after each of `steps`. A click goes to that step."""
    text = graph.outcome.tones.spread if isinstance(graph.outcome, Numbers) else "{:.1%}".format
    x = np.concatenate([[0], steps])
    shown, now = np.unique(np.linspace(0, len(x) - 1, _MOST_DOTS).astype(int)), np.searchsorted(x, step, "right") - 1
    layers: list[Layer] = [Line([step, step], [-np.inf, np.inf], "line", 1.5)]
    legend = []
    for (name, curve), color, is_dashed in zip(curves.items(), ("muted", "accent"), (True, False), strict=False):
        across, up = np.append(x[shown].repeat(2)[1:], last), curve[shown].repeat(2)
        tips = [f"Step {at:,}: {text(value)} on {name} rows" for at, value in zip(x[shown], curve[shown], strict=True)]
        layers += [
            Line(across, up, color, 2.5, is_dashed),
            Points(x[shown], curve[shown], color, size=7, opacity=0, tip=tips, key=x[shown], action="go"),
        ]
        layers.append(Points(step, curve[now], color, size=9))
        legend.append(Key(f"{name} {text(curve[now])}", color, "dashed" if is_dashed else "line"))
    return Chart(Axis("step"), Axis("", percent=not graph.tree.is_regression), layers, legend)
