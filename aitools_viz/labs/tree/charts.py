"""The charts beside a tree: its regions, a variable's gains and classes at a node, and accuracy as it grows."""

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.splits import Domain, constraints, split_at
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import THRESHOLD
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.palette import Key, class_color, class_marker
from aitools_viz.graphs.plots import axis_of, bin_edges, brief, class_histogram, spread, thinned
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.panels.rows import Rows

_MOST_CUTS = 40
_MOST_DOTS = 200


def regions_chart(graph: TreeGraph, rows: Rows, x: int, y: int, node: int, chosen: np.ndarray | None) -> Chart:
    """What the tree predicts from these two variables alone, under the training rows. The node's rows stand out."""
    tree, schema = graph.tree, graph.schema
    X, shown = rows.X[: rows.training], thinned(rows.training, 800)
    plotted = X[shown] if chosen is None else np.vstack([X[shown], chosen])
    across, up = axis_of(schema[x], plotted[:, x]), axis_of(schema[y], plotted[:, y], is_across=False)
    (x_edges, x_values), (y_edges, y_values) = _cells(graph, x, across), _cells(graph, y, up)
    line, column = np.indices((len(y_values), len(x_values))).reshape(2, -1)
    probes = np.full((len(line), len(schema)), np.nan)
    probes[:, y], probes[:, x] = y_values[line], x_values[column]
    shares = mean_predictions([tree], probes)
    winners, strengths = shares.argmax(axis=1), shares.max(axis=1)
    regions = Boxes(
        x_edges[column], x_edges[column + 1], y_edges[line], y_edges[line + 1],
        [class_color(code) for code in winners], 0.04 + 0.22 * strengths**2, thickness=0,
        key=[f"{x} {y} {probe[x]} {probe[y]}" for probe in probes], action="select_region",
    )  # fmt: skip
    is_inside = np.isin(shown, tree.rows[tree.first[node] : tree.last[node]])
    classes = rows.y[shown]
    tips = [f"Row {row:,}: {graph.labels[code]}" for row, code in zip(rows.numbers[shown], classes, strict=True)]
    points = Points(
        spread(schema[x], X[shown, x], 0), spread(schema[y], X[shown, y], 1),
        [class_color(code) for code in classes], [class_marker(code) for code in classes],
        np.where(is_inside, 7, 5), np.where(is_inside, 0.9, 0.22),
        tips, shown, "pick_row",
    )  # fmt: skip
    layers: list[Layer] = [regions, *_borders(graph, node, (x, y), (across, up)), points]
    if chosen is not None:
        layers.append(Points(chosen[x], chosen[y], "ink", "ring", 16))
    return Chart(across, up, layers)


def _cells(graph: TreeGraph, position: int, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """The edges between which the tree treats a variable's values alike, and a value from each stretch."""
    variable, tree = graph.schema[position], graph.tree
    if not isinstance(variable, ContinuousVariable):
        return np.arange(variable.size + 1) - 0.5, np.arange(variable.size, dtype=float)
    edges = np.union1d(tree.value[tree.variable == position][:_MOST_CUTS], np.array(axis.limits))
    return edges, edges[:-1]


def _borders(graph: TreeGraph, node: int, positions: tuple[int, int], axes: tuple[Axis, Axis]) -> list[Layer]:
    """A line for each threshold on the two variables, and the selected node's outline."""
    tree, schema = graph.tree, graph.schema
    layers: list[Layer] = []
    for cut in np.flatnonzero((tree.kind == THRESHOLD) & np.isin(tree.variable, positions))[:_MOST_CUTS]:
        side, domains = positions.index(tree.variable[cut]), constraints(tree, schema, cut)
        for span in _spans(domains.get(positions[1 - side]), axes[1 - side]):
            ends = [[tree.value[cut]] * 2, span]
            layers.append(Line(ends[side], ends[1 - side], "muted", 1))
    domains = constraints(tree, schema, node)
    for left, right in _spans(domains.get(positions[0]), axes[0]) if node else ():
        for bottom, top in _spans(domains.get(positions[1]), axes[1]):
            layers.append(Line([left, right, right, left, left], [bottom, bottom, top, top, bottom], "accent", 3))
    return layers


def _spans(domain: Domain | None, axis: Axis) -> list[tuple[float, float]]:
    assert axis.limits is not None
    low, high = axis.limits
    if domain is None or isinstance(domain, tuple):
        return [(low, high) if domain is None else (max(low, domain[0]), min(high, domain[1]))]
    changes = np.flatnonzero(np.diff(np.concatenate([[0], domain, [0]]))) - 0.5
    return list(zip(changes[::2], changes[1::2], strict=True))


def gain_chart(graph: TreeGraph, own: Candidates, best: float, across: Axis, where: tuple[int, int]) -> Chart:
    """A click on a candidate forces it. `where` is the lab's stamp and the node."""
    variable, allowed = graph.schema[own.variable], np.flatnonzero(~np.isnan(own.gains))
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
        x = own.thresholds[shown]
        texts = [f"< {brief(variable, value)}" for value in x]
        layers = [Line(x, own.gains[shown], "line")]
    tips = [
        f"{variable.name} {text}\ngain {gain:.4f}: click to force"
        for text, gain in zip(texts, own.gains[shown], strict=True)
    ]
    keys = np.empty(len(shown), dtype=object)
    keys[:] = [(*where, own.variable, int(index)) for index in shown]
    is_tied = own.tied[shown]
    dots = Points(
        x,
        own.gains[shown],
        np.where(is_tied, "accent", "muted"),
        np.where(is_tied, "star", "circle"),
        np.where(is_tied, 17, 5),
        1,
        tips,
        keys,
        "force",
    )
    layers += [Line([-np.inf, np.inf], [best, best], "accent", 1, dashed=True), dots]
    return Chart(across, Axis("gain", (0, 1.15 * best or 1)), layers, [Key("best", "accent", "star")])


def histogram_chart(graph: TreeGraph, rows: Rows, node: int, own: Candidates) -> Chart:
    """The node's rows by class, along one variable, with its split on that variable or else the best one."""
    tree, variable = graph.tree, graph.schema[own.variable]
    members = slice(tree.first[node], tree.last[node])
    values, classes = rows.X[tree.rows[members], own.variable], rows.y[tree.rows[members]]
    split = split_at(tree, graph.schema, node) if tree.variable[node] == own.variable else own.split
    is_threshold = split is not None and split.kind == THRESHOLD
    edges = bin_edges(variable, values, through=split.value if split and is_threshold else None)
    layers: list[Layer] = [class_histogram(edges, values, classes, tree.weights[members], graph.labels)]
    if split is not None and is_threshold:
        layers.append(Line([split.value] * 2, [-np.inf, np.inf], "ink", 2, dashed=True))
    return Chart(axis_of(variable, edges), Axis("rows"), layers)


def accuracy_chart(steps: np.ndarray, curves: dict[str, np.ndarray], step: int, last: int) -> Chart:
    """`curves` hold the accuracy at the start and after each split, which `steps` make. A click goes to that step."""
    x = np.concatenate([[0], steps])
    shown, now = np.unique(np.linspace(0, len(x) - 1, _MOST_DOTS).astype(int)), np.searchsorted(x, step, "right") - 1
    layers: list[Layer] = [Line([step, step], [-np.inf, np.inf], "line", 1.5)]
    legend = []
    for (name, curve), color, is_dashed in zip(curves.items(), ("muted", "accent"), (True, False), strict=False):
        across, up = np.append(x[shown].repeat(2)[1:], last), curve[shown].repeat(2)
        tips = [f"Step {at:,}: {value:.1%} on {name} rows" for at, value in zip(x[shown], curve[shown], strict=True)]
        layers += [
            Line(across, up, color, 2.5, is_dashed),
            Points(x[shown], curve[shown], color, size=7, opacity=0, tip=tips, key=x[shown], action="go"),
        ]
        layers.append(Points(step, curve[now], color, size=9))
        legend.append(Key(f"{name} {curve[now]:.1%}", color, "dashed" if is_dashed else "line"))
    return Chart(Axis("step"), Axis("", percent=True), layers, legend)
