"""The leaves of a tree as a table of rules."""

from markupsafe import Markup

from aitools_viz.core.trees.splits import rule
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.outcomes import Classes, weight_text
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.html.markup import class_key, join, key, note, table, tag

_MOST_RULES = 100


def rules_table(graph: TreeGraph, target: object, selected: int) -> Markup:
    """The rules of `av.rules`, the leaves with the most rows first. A click selects the leaf."""
    outcome, every = graph.outcome, (graph.tree.kind == LEAF).nonzero()[0].tolist()
    leaves = sorted(every, key=lambda leaf: -graph.totals[leaf])[:_MOST_RULES]

    def verdict(leaf: int) -> Markup:
        if not isinstance(outcome, Classes):
            return key(Key(outcome.prediction(leaf), outcome.color(leaf)))
        share = graph.tree.counts[leaf].max() / (graph.totals[leaf] or 1)
        return join(class_key(outcome.prediction(leaf), outcome.winner(leaf)), f" {share:.0%}")

    def conditions(leaf: int) -> Markup:
        parts = [shorten(text, 500) for text in rule(graph.tree, graph.schema, leaf, 8)] or ["always"]
        return join(parts[0], [(tag("span.muted", " and "), part) for part in parts[1:]])

    rows = [
        [
            leaf,
            conditions(leaf),
            tag("span", verdict(leaf), style="white-space:nowrap"),
            weight_text(graph.totals[leaf]),
        ]
        for leaf in leaves
    ]
    listed = table(
        ["Leaf", "If", f"Then {shorten(str(target), 140)}", "Rows"],
        rows,
        numbers=[0, 3],
        actions=[("select", leaf) for leaf in leaves],
        current=leaves.index(selected) if selected in leaves else None,
    )
    is_cut = len(every) > len(leaves)
    return join(listed, note(f"The download has all {len(every):,} rules.") if is_cut else None)
