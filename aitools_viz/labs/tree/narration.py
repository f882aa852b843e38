"""What a step of Algorithm 2 did, in a sentence and line by line."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from aitools_viz.core.trees.estimators import criterion_of
from aitools_viz.core.trees.steps import Step, Stop
from aitools_viz.core.trees.tree import BOTH_SIDES, LEFT_SIDE
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.outcomes import Classes, Numbers, weight_text
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.html.markup import bold, join, pseudocode
from aitools_viz.labs.tree.growth import Frame

IMPURITY_NAMES = {
    "gini": "Gini",
    "entropy": "entropy",
    "misclassification": "misclassification",
    "squared_error": "the variance",
}
_NOTABLE = 0.05
_LINES = (
    "while todo is not empty",
    "  take a node u from todo",
    "  if stop(u), go on to the next",
    "  sample the variables Z",
    "  find the best split on Z",
    "  add its two children to todo",
)


def impurity_text(graph: TreeGraph, value: float) -> str:
    """An impurity or a fall in it. A variance has its target's units, and so any size."""
    return rounded(value) if graph.tree.is_regression else f"{value:.3f}"


def sentence(frame: Frame, graph: TreeGraph, step: int, is_last: bool, alpha: float = 0) -> Markup:
    """`alpha` is what prunes at this step, unless the user does."""
    record, node = frame.record, frame.node
    ending = f" The tree is complete, with {counted((len(frame.tree) + 1) // 2, 'leaf', 'leaves')}." if is_last else ""
    if not step:
        rows = bold(counted(graph.totals[0], "row"))
        return join("The tree starts as one node that holds all ", rows, _at_the_start(graph), ending)
    if record is not None and record.stop is not None:
        return join(
            f"Node {node} becomes a leaf", _leaf_words(graph, node), f": {_stop_reason(record, graph, alpha)}.", ending
        )
    condition = bold(_condition(graph, node, 320))
    sizes = [graph.totals[child] for child in graph.children(node)]
    if record is None:
        return join(
            f"Split node {node} on ", condition, f": {sizes[0]:,.0f} rows go left and {sizes[1]:,.0f} right.", ending
        )
    return join(
        f"You split node {node} on " if record.forced else f"Split node {node} on ",
        condition,
        ": ",
        _effect(record, graph, criterion_of(frame.model)),
        f" It ties with {counted(record.ties, 'other split')}." if record.ties > 0 else None,
        _holes_words(record, graph),
    )


def _at_the_start(graph: TreeGraph) -> Markup:
    if isinstance(outcome := graph.outcome, Classes):
        return join(f", in {counted(len(graph.labels), 'class', 'classes')}.")
    if isinstance(outcome, Numbers):
        return join(", and predicts their mean: ", bold(outcome.prediction(0)), ".")
    return join(". With nothing to predict, each split is to make all the other columns more alike.")


def _leaf_words(graph: TreeGraph, node: int) -> Markup:
    outcome = graph.outcome
    if isinstance(outcome, Classes | Numbers):
        return join(" for " if graph.labels else " that predicts ", bold(outcome.prediction(node)))
    return join(" with ", bold(outcome.prediction(node)), " of the rows")


def _effect(record: Step, graph: TreeGraph, criterion: str) -> Markup:
    if criterion == "density":
        return alike_words(record, graph)
    sizes = graph.totals[list(record.children)]
    after = float(sizes @ record.child_impurities / sizes.sum())
    change = "falls" if after < record.impurity * (1 - 1e-12) else "goes"
    before, now = (impurity_text(graph, value) for value in (record.impurity, after))
    return join(f"{IMPURITY_NAMES[criterion]} {change} from {before} to {now}.")


def alike_words(record: Step, graph: TreeGraph) -> Markup:
    """The columns that a density tree's split did most for."""
    notable = [(j, part) for j, part in record.alike if part >= _NOTABLE] or list(record.alike[:1])
    if not notable:
        return join("there is no other column to make more alike.")
    first, *second = (join(bold(_name(graph, j, 170)), f" by {part:.0%}") for j, part in notable[:2])
    rest = f", and that of {len(notable) - 2:,} more" if len(notable) > 2 else None
    return join("that cuts the spread of ", first, [(", " if rest else " and ", own) for own in second], rest, ".")


def _holes_words(record: Step, graph: TreeGraph) -> str | None:
    if not (holes := sum(record.holes)) or record.split is None:
        return None
    rows = f"{weight_text(holes)} row{'s' * (holes != 1)} without a value"
    if record.split.holes == BOTH_SIDES:
        return f" {rows} went to a random side."
    side = "left" if record.split.holes == LEFT_SIDE else "right"
    return f" {rows} went {side}" + ("." if record.forced else ", since a hole tells something here.")


def algorithm(frame: Frame, graph: TreeGraph) -> Markup:
    record = frame.record
    values: dict[int, Any] = {0: _as_set(frame.todo)}
    current = 0
    if record is not None:
        values |= {1: f"u = {record.node}", 2: "no"}
        names = [str(graph.schema[j].name) for j in record.sampled]
        if len(names) == len(graph.schema):
            values[3] = f"all {len(names)}"
        elif names:
            listed = ", ".join(names)
            values[3] = listed if text_width(listed) <= 260 else f"{len(names):,} of {len(graph.schema):,}"
        if record.stop is None:
            values |= {4: _condition(graph, record.node, 180) + " (yours)" * record.forced, 5: _as_set(record.children)}
            current = 4
        else:
            current = 4 if names else 2
            values[current] = record.stop.value
    return pseudocode("Algorithm 2: learning a tree", _LINES, values, current)


def _condition(graph: TreeGraph, node: int, width: float) -> str:
    return f"{_name(graph, graph.tree.variable[node], width)} {graph.conditions(node, width)[0]}"


def _name(graph: TreeGraph, position: int, width: float) -> str:
    return shorten(str(graph.schema[position].name), width, among=graph.schema.names)


def _as_set(nodes: Sequence[int]) -> str:
    shown = 5 if max(nodes[:5], default=0) < 100 else 2
    return "{" + ", ".join(map(str, nodes[:shown])) + (f", +{len(nodes) - shown:,}" if len(nodes) > shown else "") + "}"


def _stop_reason(record: Step, graph: TreeGraph, alpha: float) -> str:
    measured, limit, rows = record.measured or 0, record.limit or 0, counted(sum(record.counts), "row")
    assert record.stop is not None
    best = "" if record.best_variable is None else f", on {_name(graph, record.best_variable, 320)},"
    alike = "are of that class" if graph.labels else "have that value" if graph.tree.is_regression else "are alike"
    return {
        Stop.PURE: f"all its {rows} {alike}" if record.rows > 1 else "it holds a single row",
        Stop.MAX_DEPTH: f"it is at depth {measured:.0f}, the most allowed",
        Stop.FEW_ROWS: f"it has {counted(measured, 'row')}, and a split needs {limit:.0f}",
        Stop.LOW_MISCLASSIFICATION: f"it gets {measured:.1%} of its rows wrong, within the {limit:.1%} allowed",
        Stop.NO_SPLIT: f"no allowed split separates its {rows}",
        Stop.LOW_GAIN: f"its best split{best} gains {rounded(measured)}, less than the {rounded(limit)} required",
        Stop.PRUNED: f"its splits save less than α = {alpha:.15g} for each leaf" if alpha else "it was pruned",
    }[record.stop]
