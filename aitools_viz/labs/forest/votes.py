"""What the trees make of one row: their votes or predictions, and the interval that widens as its cells are hidden."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from aitools_viz.core.data.decoding import as_encoded
from aitools_viz.core.reporting import collecting
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.prediction import votes
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.palette import Key, class_color, class_marker
from aitools_viz.graphs.tones import Tones
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.forest.charts import number_axis, votes_chart
from aitools_viz.labs.forest.state import ForestState
from aitools_viz.labs.html.markup import bold, join

_SHARES = np.array([0.05, 0.25, 0.75, 0.95])
_MOST_STAGES = 7


def _votes(lab: ForestState) -> np.ndarray:
    return votes(fit_of(lab.forest()).trees, lab.picking.values(lab))


def vote_sentence(lab: ForestState) -> Markup:
    graph, found = lab.graph(), _votes(lab)
    leaves = [node for node in lab.shares() if not graph.children(node)]
    end = f"leaf {leaves[0]}" if len(leaves) == 1 else f"{len(leaves):,} leaves, because of its holes,"

    def verdict(part: np.ndarray) -> Markup:
        if lab.task == "number":
            return bold(Tones.of(lab.fit).text(part[0]))
        return bold(f"{graph.labels[part.argmax()]} {part.max():.0%}")

    own, mean = verdict(found[lab.index]), verdict(found.mean(axis=0))
    return join(f"Tree {lab.index + 1} sends this row to {end} and says ", own, ". The forest's mean is ", mean, ".")


def vote_tiles(lab: ForestState) -> list[Tile]:
    found = _votes(lab)
    if lab.task == "number":
        return [lab.picking.tile(lab), Tile("Predictions", _predictions_chart(lab, found[:, 0]), share=1.2)]
    labels, mean = lab.graph().labels, found.mean(axis=0)
    legend = [
        Key(f"{labels[code]} {mean[code]:.0%}", class_color(code), class_marker(code))
        for code in np.argsort(-mean)[:2]
        if mean[code]
    ]
    chart = replace(votes_chart(found, labels, lab.index), legend=legend)
    return [lab.picking.tile(lab), Tile("Votes", chart, share=1.2)]


def _predictions_chart(lab: ForestState, means: np.ndarray) -> Chart:
    """A click opens the tree."""
    tones, trees, truth = Tones.of(lab.fit), np.arange(len(means)), lab.picking.truth(lab)
    tips = [f"Tree {index + 1}: {tones.text(mean)}" for index, mean in enumerate(means)]
    layers: list[Layer] = [
        Line([-np.inf, np.inf], [means.mean()] * 2, "accent"),
        Points(trees + 1, means, tones.colors(means), tip=tips, key=trees, action="open_tree"),
        Points(lab.index + 1, means[lab.index], "ink", "ring", 15),
    ]
    legend = [Key(f"mean {tones.text(means.mean())}", "accent", "line")]
    if truth is not None:
        layers.append(Line([-np.inf, np.inf], [truth] * 2, "ink", 1.5, dashed=True))
        legend.append(Key(f"true {tones.text(truth)}", "ink", "dashed"))
    up = number_axis(tones, np.append(means, [] if truth is None else truth), False)
    return Chart(Axis("tree", (0.5, len(means) + 0.5)), up, layers, legend)


@derived()
def _hiding(lab: ForestState) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The row as it is, and with more and more cells hidden, the most important first: names, means and quantiles."""
    model, features, row = lab.density, lab.fit.schema, lab.picking.values(lab)
    weights = dict(zip(features.columns, lab.forest().feature_importances_, strict=True))
    known = sorted(np.flatnonzero(~np.isnan(row)).tolist(), key=lambda j: -weights[features[j].name])
    single = known[: min(len(known) - 1, _MOST_STAGES - 2)]
    names = [shorten(str(features[j].name), 110, 13, among=features.names) for j in single]
    titles = ["the row as it is", *(f"{'and' if k else 'without'} {name}" for k, name in enumerate(names))]
    titles += ["nothing known"] * bool(known)
    rows = np.tile(row, (len(titles), 1))
    for stage, j in enumerate(single, start=1):
        rows[stage:, j] = np.nan
    rows[-1] = np.nan
    with collecting():
        found = model.predict_distribution(features.decode(rows), lab.target_name)
    target = Tones.of(lab.fit).variable
    return titles, as_encoded(target, found.mean), as_encoded(target, found.quantile(_SHARES))


def interval_sentence(lab: ForestState) -> Markup:
    (titles, means, ends), text = _hiding(lab), Tones.of(lab.fit).text
    first, last = (f"{text(own[0])} to {text(own[-1])}" for own in ends[[0, -1]])
    story = join(
        "For this row the forest predicts ", bold(text(means[0])), ", with a 90% interval of ", bold(first), "."
    )
    rest = f" A hidden cell is summed out, and with all of them hidden the interval is {last}."
    return join(story, rest if len(titles) > 1 else None)


def interval_tiles(lab: ForestState) -> list[Tile]:
    (titles, means, ends), tones, truth = _hiding(lab), Tones.of(lab.fit), lab.picking.truth(lab)
    places = np.arange(len(titles))
    tips = [
        f"{title}: {tones.text(mean)}\n90% from {tones.text(own[0])} to {tones.text(own[-1])}"
        for title, mean, own in zip(titles, means, ends, strict=True)
    ]
    layers: list[Layer] = [
        Boxes(ends[:, 0], ends[:, 3], places - 0.32, places + 0.32, "line", 0.7, tip=tips),
        Boxes(ends[:, 1], ends[:, 2], places - 0.32, places + 0.32, "accent", 0.6, tip=tips),
        Points(means, places, "ink", tip=tips),
    ]
    legend = [Key("90%", "line"), Key("50%", "accent"), Key("mean", "ink", "circle")]
    if truth is not None:
        layers.append(Line([truth] * 2, [-np.inf, np.inf], "ink", 1.5, dashed=True))
        legend.append(Key("true", "ink", "dashed"))
    across = number_axis(tones, np.r_[ends.ravel(), means, [] if truth is None else [truth]])
    up = Axis("", (len(titles) - 0.5, -0.5), dict(zip(places.astype(float).tolist(), titles, strict=True)))
    chart = Tile("Interval as cells are hidden", Chart(across, up, layers, legend), share=1.4, shows_title=False)
    return [lab.picking.tile(lab), chart]
