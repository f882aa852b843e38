"""What the inspector says about a node of a decision tree."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from aitools_viz.core.trees.impurity import impurity, node_impurities
from aitools_viz.core.trees.splits import constraints, rule, split_at
from aitools_viz.core.trees.steps import Candidates, Step
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Mark, Shape
from aitools_viz.graphs.outcomes import Classes, Numbers, weight_text
from aitools_viz.graphs.trees import TreeGraph, brief_split
from aitools_viz.labs.html.markup import bold, class_key, clipped, copy_button, drawing, join, meter, note, table, tag
from aitools_viz.labs.tree.narration import IMPURITY_NAMES, impurity_text

_MOST_CANDIDATES = 40
_MOST_TERMS = 3
_MOST_ALIKE = 6


def node_summary(graph: TreeGraph, node: int, criterion: str, is_waiting: bool = False) -> Markup:
    """The node's classes or its mean, and its impurity with the numbers in the formula."""
    outcome, kind = graph.outcome, "waiting" if is_waiting else "a split" if graph.children(node) else "a leaf"
    size = f" {counted(graph.totals[node], 'row')}, depth {len(graph.ancestors(node))}"
    if isinstance(outcome, Classes):
        keys, lines = _classes(graph, node), _impurity_lines(graph, node, criterion)
    elif isinstance(outcome, Numbers):
        words = "mean ± standard deviation " if outcome.std(node) > 0 else "mean "
        keys, lines = tag("span", words, bold(outcome.prediction(node))), _variance_lines(graph, outcome, node)
    else:
        keys, lines = tag("span", f"It {outcome.claim(node)}."), []
    return join(
        tag("h3", f"Node {node}: {kind}", tag("span.muted", size)),
        drawing(outcome.bar(node, 0, 0, 316, 10), 316, 10, "; ".join(outcome.details(node))),
        tag("div.row", keys, style="font-size:14px;gap:0 10px;margin:0"),
        tag("div.formula", lines, _after(graph, node, criterion)) if lines else None,
    )


def _classes(graph: TreeGraph, node: int) -> Markup:
    counts = graph.tree.counts[node]
    present = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
    classes = [
        tag(
            "span.key",
            class_key(graph.labels[code], code),
            ": " if graph.labels[code][-1:].isdigit() else " ",
            bold(weight_text(counts[code])),
        )
        for code in sorted(present[:8])
    ]
    others = tag("span.muted", f"and {len(present) - 8} more") if len(present) > 8 else None
    return join(classes, others)


def _impurity_lines(graph: TreeGraph, node: int, criterion: str) -> list[Markup]:
    """There are none where a single class left the splits to serve all the columns."""
    if criterion == "density":
        return []
    counts = graph.tree.counts[node]
    present = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
    # The largest classes get their terms, in the order of the counts above.
    written = counts[sorted(present[:_MOST_TERMS]) + present[_MOST_TERMS:]] / (graph.totals[node] or 1)
    value = bold(f"{impurity(counts, criterion):.3f}")
    return [tag("div", f"{IMPURITY_NAMES[criterion]} = {_formula(written, criterion)} = ", value)]


def _variance_lines(graph: TreeGraph, outcome: Numbers, node: int) -> list[Markup]:
    if np.isnan(variance := graph.tree.moments[node, 1]):
        return []
    mean = outcome.tones.text(outcome.mean(node))
    gap = f"y + {mean[1:]}" if mean.startswith("−") else f"y − {mean}"
    unit = " days²" * outcome.tones.variable.is_time
    return [tag("div", f"variance = mean of ({gap})² = ", bold(rounded(variance)), unit)]


def _after(graph: TreeGraph, node: int, criterion: str) -> Markup | None:
    if not (children := graph.children(node)):
        return None
    shares, below = graph.totals[children] / (graph.totals[node] or 1), node_impurities(graph.tree, criterion)[children]
    terms = (f"{share:.2f} · {impurity_text(graph, value)}" for share, value in zip(shares, below, strict=True))
    return tag("div", f"after = {' + '.join(terms)} = ", bold(impurity_text(graph, shares @ below)))


def made_alike(graph: TreeGraph, record: Step | None) -> Markup | None:
    """What each other column adds to the gain of a density tree's split."""
    if record is None or not record.alike:
        return None
    names, shown, rest = graph.schema.names, record.alike[:_MOST_ALIKE], record.alike[_MOST_ALIKE:]
    rows: list[list[object]] = [[clipped(names[j], 170, names), meter(part), f"{part:.2f}"] for j, part in shown]
    if rest:
        rows.append([tag("span.muted", counted(len(rest), "other")), "", f"{sum(part for _, part in rest):.2f}"])
    rows.append([bold("Gain"), "", bold(f"{record.gain:.2f}")])
    return join(
        table(["It makes these more alike", "", "By"], rows, numbers=[2], style="nowrap"),
        note("The share of a column's spread that lies between the two sides: 1 is all of it."),
    )


def node_rule(graph: TreeGraph, node: int, target: object) -> Markup:
    conditions = rule(graph.tree, graph.schema, node)
    if not conditions:
        return Markup("")
    own, rows = graph.outcome, counted(graph.totals[node], "row")
    if isinstance(own, Classes):
        outcome = f"{target} = {own.prediction(node)} ({weight_text(graph.tree.counts[node].max())} of {rows})"
    elif isinstance(own, Numbers):
        outcome = f"{target} = {own.prediction(node)} ({rows})"
    else:
        outcome = f"the row is in node {node} ({rows})"
    text = f"if {' and '.join(conditions)} then {outcome}"
    shown = [tag("div", "and " if index else "if ", shorten(line, 600)) for index, line in enumerate(conditions)]
    return join(
        tag("h4", "Its rule ", copy_button("Copy", text)), tag("div.formula", shown, tag("div", "then ", outcome))
    )


def candidate_table(graph: TreeGraph, node: int, weighed: Sequence[Candidates], stamp: int) -> Markup:
    """Each variable's best split, ranked, with its gain against its threshold. A click forces the split."""
    ranked = sorted((own for own in weighed if own.gain is not None), key=lambda own: -round(own.gain or 0, 12))
    if not ranked:
        return note("No variable has an allowed split here.") if weighed else Markup("")
    if not graph.children(node):
        if graph.labels and np.count_nonzero(graph.tree.counts[node]) == 1:
            return note("Its rows are all of one class, so no split gains anything.")
        if graph.tree.is_regression and not graph.tree.moments[node, 1]:
            return note("Its rows all have the same value, so no split gains anything.")
    taken, domains = split_at(graph.tree, graph.schema, node), constraints(graph.tree, graph.schema, node)
    is_tie = sum(own.tied.sum() for own in ranked if own.sampled) > 1
    rows, actions, current = [], [], None
    for own in ranked[:_MOST_CANDIDATES]:
        split = own.split
        assert split is not None
        name = graph.schema[own.variable].name
        mark = " tie" if is_tie and own.sampled and own.tied.any() else ""
        room = 180 if mark else 205
        condition, _ = brief_split(
            split, graph.schema, domains.get(own.variable), max(room - text_width(f"{name} "), 95)
        )
        short = clipped(name, room - text_width(f" {condition}"), graph.schema.names)
        text = join(short, " ", condition, tag("b.bad", mark) if mark else None)
        shown = text if own.sampled else tag("i.muted", text, title="Not sampled at this node")
        rows.append([shown, drawing(_curve(own, ranked[0].gain or 1), 46, 16), impurity_text(graph, own.gain or 0)])
        actions.append(("force", [stamp, node, own.variable, own.best]))
        current = len(rows) - 1 if split == taken else current
    unsampled = note("Variables in italics were not sampled here.") if not all(own.sampled for own in ranked) else None
    listed = table(
        ["Click a split to force it", "", "Gain"],
        rows,
        numbers=[2],
        actions=actions,
        marked=current,
        style="nowrap.once",
    )
    return join(listed, unsampled)


def _curve(own: Candidates, top: float) -> list[Mark]:
    gains = np.nan_to_num(own.gains)
    peaks = np.maximum.reduceat(gains, np.linspace(0, len(gains), min(len(gains), 23), endpoint=False, dtype=int))
    x = np.linspace(0, 46, len(peaks) + 1).repeat(2)
    y = 16 - 15 * np.concatenate([[0], peaks.repeat(2), [0]]) / top
    return [Shape(np.column_stack([x, y]).tolist(), fill="accent", opacity=0.55)]


def _formula(shares: np.ndarray, criterion: str) -> str:
    if criterion == "misclassification":
        return f"1 − {shares.max(initial=0):.3f}"
    most = _MOST_TERMS - (criterion == "entropy")
    terms = [f"{share:.2f}²" if criterion == "gini" else f"{share:.2f} log₂ {share:.2f}" for share in shares[:most]]
    return ("1 − " if criterion == "gini" else "−") + " − ".join(terms + ["…"] * (len(shares) > most))
