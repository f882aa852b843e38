"""Each variable's distribution within a node of a generative tree, over the node's own rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.splits import constraints
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.wording import counted
from aitools_viz.graphs.conversion import Conversion
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Mark, Shape, Text
from aitools_viz.graphs.plots import roughly
from aitools_viz.graphs.strips import Strip
from aitools_viz.labs.html.markup import clipped, drawing, join, note, tag

_MOST_VARIABLES = 24
_WIDTH, _HEIGHT = 136, 34


def fitted_distributions(conversion: Conversion, node: int, training: TrainingSet | None) -> Markup:
    schema, tree = schema_of(conversion.generative.circuit), conversion.tree.tree
    evidence = Evidence.encode(schema, None)
    allowed = list(evidence.allowed)
    features = [schema.position(name) for name in conversion.tree.schema.names]
    targets = [] if conversion.target is None else [schema.position(conversion.target)]
    for k, domain in constraints(tree, conversion.tree.schema, node).items():
        j = features[k]
        if isinstance(domain, tuple):
            evidence.low[j], evidence.high[j] = domain[0], math.nextafter(domain[1], -math.inf)
        else:
            allowed[j] = domain
    positions = [*targets, *features[:_MOST_VARIABLES]]
    answers = conversion.generative.circuit._posteriors(positions, replace(evidence, allowed=tuple(allowed)))
    members = slice(tree.first[node], tree.last[node]) if training else slice(0)
    rows = np.empty((len(held := tree.rows[members]), len(schema)))
    if training:
        rows[:, features], rows[:, targets] = training.X[held], training.y[held, np.newaxis]
    cells = [
        tag(
            "div.cell",
            clipped(schema[j].name, _WIDTH, schema.names),
            drawing(_over_data(schema[j], answer, rows[:, j], tree.weights[members]), _WIDTH, _HEIGHT + 15),
        )
        for j, answer in zip(positions, answers, strict=True)
    ]
    rest = (
        note(f"and {counted(len(schema) - len(positions), 'more variable')}") if len(positions) < len(schema) else None
    )
    title = join("Fitted ", tag("span", "━", style="color:var(--av-accent)"), " over its rows ■" if training else None)
    return join(tag("h4", title), tag("div.grid", cells, style="--cell:140px"), rest)


def _over_data(variable: Any, fitted: Any, values: np.ndarray, weights: np.ndarray) -> list[Mark]:
    is_seen = ~np.isnan(values)
    values, weights = values[is_seen], weights[is_seen]
    if has_ranks(variable):
        strip, frame = Strip(variable), (0, 2, _WIDTH, _HEIGHT - 2)
        own = strip.fitted(fitted)
        layers = [(strip.counted(values, weights), "line"), (own, "accent")]
        return [*strip.marks(layers, frame), *strip.captions(own, frame)]
    if isinstance(variable, ContinuousVariable):
        reach = np.clip(fitted.mean + np.array([-2.6, 2.6]) * fitted.std, *fitted.quantile(np.array([0, 1])))
        ends = np.concatenate([reach, values])
        edges = np.linspace(ends.min(), ends.max(), 15)
        grid = np.linspace(edges[0], edges[-1], 50)
        x, curve = np.linspace(0, _WIDTH, len(grid)), fitted.pdf(grid) * (edges[1] - edges[0])
        captions = [roughly(variable, end, edges[-1] - edges[0])[:10] for end in edges[[0, -1]]]
    else:
        edges = np.arange(variable.size + 1) - 0.5
        x, curve = np.linspace(0, _WIDTH, variable.size + 1).repeat(2)[1:-1], fitted.repeat(2)
        captions = [f"{shorten(variable.text(fitted.argmax()), 100, 12)} {fitted.max():.0%}", ""]
    shares = np.histogram(values, edges, weights=weights)[0] / max(weights.sum(), 1)
    scale, step = (_HEIGHT - 2) / float(max(shares.max(), curve.max())), _WIDTH / len(shares)
    # One outline for all the bars, since a wide table draws hundreds of them at every step.
    corners = (0, 0), (0, 1), (0.92, 1), (0.92, 0)
    bars = [
        ((i + dx) * step, _HEIGHT - up * share * scale) for i, share in enumerate(shares.tolist()) for dx, up in corners
    ]
    return [
        Shape(bars, fill="line"),
        Shape(list(zip(x.tolist(), (_HEIGHT - curve * scale).tolist(), strict=True)), stroke="accent", thickness=2),
        Text(0, _HEIGHT + 9, captions[0], 12, "muted", anchor="start"),
        Text(_WIDTH, _HEIGHT + 9, captions[1], 12, "muted", anchor="end"),
    ]
