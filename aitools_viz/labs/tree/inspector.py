"""What the inspector says about a node of a decision tree."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from aitools_viz.core.trees.impurity import impurity
from aitools_viz.core.trees.splits import constraints, rule, split_at
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Mark, Shape, share_bar
from aitools_viz.graphs.trees import TreeGraph, brief_split
from aitools_viz.labs.html.markup import bold, class_key, clipped, copy_button, drawing, join, note, table, tag
from aitools_viz.labs.tree.narration import IMPURITY_NAMES

_MOST_CANDIDATES = 40
_MOST_TERMS = 3


def node_summary(graph: TreeGraph, node: int, criterion: str, is_waiting: bool = False) -> Markup:
    """The node's classes, and its impurity with the numbers in the formula."""
    counts, total, children = graph.tree.counts[node], graph.totals[node], graph.children(node)
    kind = "waiting" if is_waiting else "a split" if children else "a leaf"
    present = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
    classes = [
        tag(
            "span.key",
            class_key(graph.labels[code], code),
            ": " if graph.labels[code][-1:].isdigit() else " ",
            bold(f"{counts[code]:,.0f}"),
        )
        for code in sorted(present[:8])
    ]
    others = tag("span.muted", f"and {len(present) - 8} more") if len(present) > 8 else None
    own = float(impurity(counts, criterion))
    # The largest classes get their terms, in the order of the counts above.
    written = counts[sorted(present[:_MOST_TERMS]) + present[_MOST_TERMS:]] / (total or 1)
    lines = [
        tag(
            "div",
            f"{IMPURITY_NAMES[criterion]} = {_formula(written, criterion)} = ",
            bold(f"{own:.3f}"),
        )
    ]
    if children:
        shares, below = graph.totals[children] / (total or 1), impurity(graph.tree.counts[children], criterion)
        terms = " + ".join(f"{share:.2f} · {value:.3f}" for share, value in zip(shares, below, strict=True))
        lines.append(tag("div", f"after = {terms} = ", bold(f"{shares @ below:.3f}")))
    return join(
        tag(
            "h3",
            f"Node {node}: {kind}",
            tag("span.muted", f" {counted(total, 'row')}, depth {len(graph.ancestors(node))}"),
        ),
        drawing(share_bar(counts.tolist(), 0, 0, 316, 10), 316, 10, "The shares of the classes"),
        tag("div.row", classes, others, style="font-size:14px;gap:0 10px;margin:0"),
        tag("div.formula", lines),
    )


def node_rule(graph: TreeGraph, node: int, target: object) -> Markup:
    conditions = rule(graph.tree, graph.schema, node)
    if not conditions:
        return Markup("")
    counts = graph.tree.counts[node]
    outcome = (
        f"{target} = {graph.labels[int(counts.argmax())]} ({counts.max():,.0f} of {counted(graph.totals[node], 'row')})"
    )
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
    if np.count_nonzero(graph.tree.counts[node]) == 1 and not graph.children(node):
        return note("Its rows are all of one class, so no split gains anything.")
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
        rows.append([shown, drawing(_curve(own, ranked[0].gain or 1), 46, 16), f"{own.gain:.3f}"])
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
