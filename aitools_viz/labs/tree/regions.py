"""What a tree predicts, under its training rows: regions on two variables, or a step function on one."""

from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.splits import Domain, constraints
from aitools_viz.core.trees.tree import THRESHOLD
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.outcomes import Numbers
from aitools_viz.graphs.palette import class_color, class_marker
from aitools_viz.graphs.plots import axis_of, brief, jittered, spread, thinned
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.panels.rows import Rows

_MOST_CUTS, _MOST_STEPS = 40, 600
_MOST_ROWS = 800
_MOST_RATINGS = 20


def regions_chart(graph: TreeGraph, rows: Rows, x: int, y: int, node: int, chosen: np.ndarray | None) -> Chart:
    """What the tree predicts from these two variables alone. The node's rows stand out."""
    schema, X, shown = graph.schema, rows.X[: rows.training], thinned(rows.training, _MOST_ROWS)
    plotted = X[shown] if chosen is None else np.vstack([X[shown], chosen])
    sides = _measured(graph, rows, x, y)
    across, up = _axis(sides[x], plotted[:, x]), _axis(sides[y], plotted[:, y], is_across=False)
    x_edges, x_values = _cells(graph, x, sides[x], across, _MOST_CUTS)
    y_edges, y_values = _cells(graph, y, sides[y], up, _MOST_CUTS)
    line, column = np.indices((len(y_values), len(x_values))).reshape(2, -1)
    probes = np.full((len(line), len(schema)), np.nan)
    probes[:, y], probes[:, x] = y_values[line], x_values[column]
    regions = Boxes(
        x_edges[column], x_edges[column + 1], y_edges[line], y_edges[line + 1], *_paint(graph, probes), thickness=0,
        key=[f"{x} {y} {probe[x]} {probe[y]}" for probe in probes], action="select_region",
    )  # fmt: skip
    points = row_points(graph, rows, shown, node, *(_spread(sides[j], X[shown, j], k) for k, j in enumerate((x, y))))
    layers: list[Layer] = [regions, *_borders(graph, node, (x, y), sides, (across, up)), points]
    if chosen is not None:
        layers.append(Points(chosen[x], chosen[y], "ink", "ring", 16))
    return Chart(across, up, layers)


def step_chart(graph: TreeGraph, rows: Rows, x: int, node: int, chosen: np.ndarray | None) -> Chart:
    """What a regression tree predicts from one variable alone. The node's stretch is shaded."""
    assert isinstance(graph.outcome, Numbers)
    schema, shown = graph.schema, thinned(rows.training, _MOST_ROWS)
    sides = _measured(graph, rows, x)
    across = _axis(sides[x], np.append(rows.X[shown, x], [] if chosen is None else chosen[x]))
    edges, values = _cells(graph, x, sides[x], across, _MOST_STEPS)
    probes = np.full((len(values) + 1, len(schema)), np.nan)
    probes[:, x] = np.append(values, np.nan if chosen is None else chosen[x])
    means = mean_predictions([graph.tree], probes)[:, 0]
    up = axis_of(graph.outcome.tones.variable, np.append(rows.y[shown], means), is_across=False)
    assert up.limits is not None
    keys = [f"{x} {x} {value} {value}" for value in values]
    layers: list[Layer] = [
        Boxes(edges[:-1], edges[1:], *up.limits, opacity=0, thickness=0, key=keys, action="select_region")
    ]
    for left, right in _spans(sides[x], constraints(graph.tree, schema, node).get(x), across) if node else ():
        layers.append(Boxes(left, right, *up.limits, "accent", 0.1, thickness=0))
    layers += [
        Line(edges.repeat(2)[1:-1], means[:-1].repeat(2), "ink", 3),
        row_points(graph, rows, shown, node, _spread(sides[x], rows.X[shown, x], 0), rows.y[shown]),
    ]
    if chosen is not None:
        layers.append(Points(chosen[x], means[-1], "ink", "ring", 16))
    return Chart(across, up, layers)


def row_points(
    graph: TreeGraph, rows: Rows, shown: np.ndarray, node: int, across: np.ndarray, up: np.ndarray
) -> Points:
    """Some training rows, in their targets' colours. Those outside the node are faint."""
    tree, outcome, y = graph.tree, graph.outcome, rows.y[shown]
    colors, markers, says = ["muted"], ["circle"], [""] * len(shown)
    if isinstance(outcome, Numbers):
        colors, says = outcome.tones.colors(y).tolist(), [f": {brief(outcome.tones.variable, own)}" for own in y]
    elif graph.labels:
        colors, markers, says = (
            list(map(class_color, y)),
            list(map(class_marker, y)),
            [f": {graph.labels[k]}" for k in y],
        )
    is_inside = np.isin(shown, tree.rows[tree.first[node] : tree.last[node]])
    tips = [f"Row {row:,}{words}" for row, words in zip(rows.numbers[shown], says, strict=True)]
    sizes, faint = ((6, 5), 0.4) if tree.is_regression else ((7, 5), 0.22)
    return Points(
        across, up, colors, markers,
        np.where(is_inside, *sizes), np.where(is_inside, 0.9, faint), tips, shown, "pick_row",
    )  # fmt: skip


def _measured(graph: TreeGraph, rows: Rows, *positions: int) -> dict[int, Variable]:
    """The variables with their ranges, which a tree does not keep."""
    sides = {j: graph.schema[j] for j in positions}
    for j, variable in sides.items():
        if isinstance(variable, ContinuousVariable) and len(seen := rows.X[np.isfinite(rows.X[:, j]), j]):
            sides[j] = replace(variable, low=float(seen.min()), high=float(seen.max()))
    return sides


def _is_rating(variable: Variable) -> bool:
    """Whether its rows would hide each other on a few whole numbers, and lie on the cuts."""
    if not isinstance(variable, ContinuousVariable) or len(variable.few_values):
        return False
    return variable.whole and variable.high - variable.low < _MOST_RATINGS


def _axis(variable: Variable, values: np.ndarray, is_across: bool = True) -> Axis:
    axis = axis_of(variable, values, is_across)
    if not _is_rating(variable) or not np.isfinite(values).any():
        return axis
    low, high = np.nanmin(values), np.nanmax(values)
    ticks = {at: brief(variable, at) for at in np.arange(np.ceil(low), high + 0.5, (high - low) // 7 + 1).tolist()}
    return replace(axis, limits=(low - 0.5, high + 0.5), ticks=axis.ticks or ticks)


def _spread(variable: Variable, values: np.ndarray, seed: int) -> np.ndarray:
    return jittered(values, seed) if _is_rating(variable) else spread(variable, values, seed)


def _cut_places(variable: Variable, thresholds: Any) -> Any:
    return np.ceil(thresholds) - 0.5 if _is_rating(variable) else thresholds


def _paint(graph: TreeGraph, probes: np.ndarray) -> tuple[object, object]:
    """The colour and the opacity of what is predicted for each row."""
    if not graph.labels and not graph.tree.is_regression:
        return "paper", 0
    predicted = mean_predictions([graph.tree], probes)
    if isinstance(graph.outcome, Numbers):
        return graph.outcome.tones.colors(predicted[:, 0]), 0.4
    return list(map(class_color, predicted.argmax(axis=1))), 0.04 + 0.22 * predicted.max(axis=1) ** 2


def _cells(graph: TreeGraph, position: int, variable: Variable, axis: Axis, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges between which the tree treats a variable's values alike, and a value from each stretch."""
    tree = graph.tree
    if not isinstance(variable, ContinuousVariable):
        return np.arange(variable.size + 1) - 0.5, np.arange(variable.size, dtype=float)
    cuts = tree.value[(tree.variable == position) & np.isfinite(tree.value)][:most]
    edges = np.union1d(_cut_places(variable, cuts), np.array(axis.limits))
    return edges, np.ceil(edges[:-1]) if _is_rating(variable) else edges[:-1]


def _borders(
    graph: TreeGraph, node: int, positions: tuple[int, int], sides: dict[int, Variable], axes: tuple[Axis, Axis]
) -> list[Layer]:
    """A line for each threshold on the two variables, and the selected node's outline."""
    tree, schema = graph.tree, graph.schema
    layers: list[Layer] = []
    is_line = (tree.kind == THRESHOLD) & np.isfinite(tree.value) & np.isin(tree.variable, positions)
    for cut in np.flatnonzero(is_line)[:_MOST_CUTS]:
        side, domains = positions.index(tree.variable[cut]), constraints(tree, schema, cut)
        for span in _spans(sides[positions[1 - side]], domains.get(positions[1 - side]), axes[1 - side]):
            ends = [[_cut_places(sides[positions[side]], tree.value[cut])] * 2, span]
            layers.append(Line(ends[side], ends[1 - side], "muted", 1))
    domains = constraints(tree, schema, node)
    for left, right in _spans(sides[positions[0]], domains.get(positions[0]), axes[0]) if node else ():
        for bottom, top in _spans(sides[positions[1]], domains.get(positions[1]), axes[1]):
            layers.append(Line([left, right, right, left, left], [bottom, bottom, top, top, bottom], "accent", 3))
    return layers


def _spans(variable: Variable, domain: Domain | None, axis: Axis) -> list[tuple[float, float]]:
    assert axis.limits is not None
    low, high = axis.limits
    if domain is None or isinstance(domain, tuple):
        start, end = (low, high) if domain is None else _cut_places(variable, np.array(domain[:2]))
        start, end = max(low, start), min(high, end)
        return [(start, end)] * bool(start <= end)
    changes = np.flatnonzero(np.diff(np.concatenate([[0], domain, [0]]))) - 0.5
    return list(zip(changes[::2], changes[1::2], strict=True))
