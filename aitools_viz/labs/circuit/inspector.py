"""What the inspector says about a circuit's node, and about its properties."""

from collections.abc import Iterable, Mapping

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.properties import PROPERTIES, Scopes, Verdict
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.wording import counted, from_log, stated
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.labs.circuit.maximum import Maximising
from aitools_viz.labs.circuit.walks import Evaluation
from aitools_viz.labs.html.markup import button, clipped, drawing, facts, join, meter, note, table, tag, to_json

_MOST_CHILDREN = 30
_MEANINGS = {
    kinds.SUM: "A mixture: a row comes from one of its children, chosen by weight.",
    kinds.SUM_SPLIT: "A mixture whose test decides the child. When its variable is unknown, both count.",
    kinds.PRODUCT: "Its children's values are multiplied.",
}


def badges(verdicts: Mapping[str, Verdict], chosen: str | None) -> Markup:
    """A property without a verdict is checked when its badge is clicked."""
    buttons = []
    for name, about in PROPERTIES.items():
        holds = verdicts[name].holds if name in verdicts else None
        sign, color = ("?", "muted") if holds is None else ("✓", "good") if holds else ("✗", "bad")
        label = tag(f"span.{color}", f"{sign} {name}")
        wanted = None if name == chosen else name
        buttons.append(
            button(label, "set", "badge", wanted, title=about.definition, aria_pressed=to_json(name == chosen))
        )
    row = tag("div.row", buttons, style="gap:4px")
    if chosen is None:
        return row
    verdict = verdicts[chosen]
    return join(
        row,
        tag(
            "div.formula",
            tag("p", PROPERTIES[chosen].definition),
            tag("b.bad" if verdict.holds is False else "b", verdict.reason),
        ),
    )


def node_details(
    graph: CircuitGraph,
    node: int,
    scopes: Scopes | None,
    evaluation: Evaluation | Maximising | None = None,
    action: str = "select",
    waiting: Mapping[int, str] | None = None,
) -> Markup:
    """`evaluation` gives the values to show, once it has reached the node. `waiting` names children not yet made."""
    arrays, nodes = graph.arrays, graph.nodes
    kind = int(arrays.kind[node])
    heading = tag("h3", nodes.title(node), tag("span.muted", f" node {node}"))
    value = None if evaluation is None else from_log(evaluation.values[node])
    if kinds.IS_LEAF[kind]:
        return join(heading, _leaf(graph, node), facts({"Value": value}) if value else None)
    scope = None
    if scopes is not None:
        shared = scopes.shared(node) if kind == kinds.PRODUCT else []
        scope = note(
            f"Scope: {_named(graph, scopes.of(node), 8)}.",
            f" Its children share {_named(graph, shared, 4)}." if shared else None,
        )
    formula = None if evaluation is None else tag("div.formula", f"{evaluation.formula(node)} = ", tag("b", value))
    return join(
        heading, tag("p", _MEANINGS[kind]), formula, scope, _children(graph, node, evaluation, action, waiting or {})
    )


def _named(graph: CircuitGraph, positions: Iterable[int], most: int) -> str:
    names = [str(graph.nodes.schema[j].name) for j in positions]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _children(
    graph: CircuitGraph, node: int, evaluation: Evaluation | Maximising | None, action: str, waiting: Mapping[int, str]
) -> Markup:
    arrays = graph.arrays
    children, is_weighted = arrays.children_of(node), arrays.kind[node] != kinds.PRODUCT
    shown = children[:_MOST_CHILDREN].tolist()
    room = 180 if is_weighted or evaluation else 290
    columns = {
        "Child": [clipped(waiting.get(child) or f"#{child} {graph.nodes.title(child)}", room) for child in shown]
    }
    if is_weighted:
        columns["Weight"] = [join(stated(weight)) for weight in arrays.weights_of(node)[:_MOST_CHILDREN]]
    if evaluation is not None:
        columns["Value"] = [join(from_log(evaluation.values[child])) for child in shown]
    rows = table(
        list(columns),
        zip(*columns.values(), strict=True),
        numbers=[1, 2],
        actions=[(action, child) for child in shown],
    )
    return join(
        rows, note(f"and {counted(len(children) - len(shown), 'more', 'more')}") if len(children) > len(shown) else None
    )


def _scale_note(variable: Variable) -> Markup | None:
    if not isinstance(variable, ContinuousVariable) or variable.scale.is_plain:
        return None
    atoms = "Each value owns an interval of scores, and its probability is the area over that."
    if not len(variable.few_values):
        spikes = " A spike owns an interval of scores, and so has a probability." * bool(len(variable.scale.atoms))
        atoms = f"Its density is the normal's, times the slope of that scale.{spikes}"
    return note("The leaf is normal in the scores Φ⁻¹(share of rows below). ", atoms)


def _leaf(graph: CircuitGraph, node: int) -> Markup:
    kind, nodes = graph.arrays.kind[node], graph.nodes
    if kinds.IS_INDICATOR[kind]:
        return tag("p", "It is 1 where its condition holds, and 0 elsewhere.")
    if kind != kinds.CATEGORICAL:
        picture = drawing(nodes.distribution(node, (0, 0, 296, 70), is_captioned=True), 296, 88)
        return join(tag("p", nodes.parameters(node)), picture, _scale_note(nodes.variable(node)))
    shares, variable = graph.arrays.parameters_of(node), nodes.variable(node)
    likeliest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_CHILDREN])
    return table(
        (),
        [[clipped(variable.text(code), 160), meter(shares[code]), f"{shares[code]:.1%}"] for code in likeliest],
        numbers=[2],
    )
