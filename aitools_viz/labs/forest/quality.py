"""How good a forest is as its trees join, and which columns it uses."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from aitools_viz.core.generative.model import tree_circuit
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import collecting, quiet, track
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.evaluation import OutOfBag, out_of_bag
from aitools_viz.core.trees.tree import LEAF, Tree, node_weights
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis
from aitools_viz.graphs.plots import thinned
from aitools_viz.graphs.tones import Tones
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.forest import charts
from aitools_viz.labs.forest.state import ForestState
from aitools_viz.labs.html.markup import blank, bold, join

QUALITY_TABS = {"class": "Accuracy", "number": "Error", "density": "Likelihood"}
_SCORED_ROWS = 500


def quality_sentence(lab: ForestState) -> Markup | None:
    if lab.task == "density":
        return join(" It has no class to predict, so each split is the one that makes the other columns most alike.")
    if lab.fit.training is None or np.isnan(score := lab.out_of_bag().scores[lab.at]):
        return None
    how = " out of bag, where a row is judged by the trees that never saw it."
    if lab.task == "number":
        voters = " Alone it has" if not lab.at else f" Together, {lab.at + 1:,} trees have"
        return join(voters, " an RMSE of ", bold(Tones.of(lab.fit).spread(score)), how)
    voters = " Alone it gets " if not lab.at else f" Together, {lab.at + 1:,} trees get "
    return join(voters, bold(f"{score:.1%}"), " right", how)


@derived()
def importance_tile(lab: ForestState) -> Tile:
    if lab.task == "density":
        names, shares = lab.fit.schema.names, _split_shares(lab.fit.trees[: lab.at + 1], len(lab.fit.schema))
        title, axis = "What it splits on", Axis("share of the splits, by their rows", percent=True)
    else:
        names, shares = lab.fit.schema.columns, lab.forest().feature_importances_
        fall = "variance" if lab.task == "number" else "impurity"
        title, axis = "Importances", Axis(f"share of the fall in {fall}", percent=True)
    tips = [f"{name}: {share:.1%}" for name, share in zip(names, shares, strict=True)]
    return Tile(title, charts.ranking_chart(list(map(str, names)), shares, axis, tips))


def _split_shares(trees: Sequence[Tree], variables: int) -> np.ndarray:
    rows = np.zeros(variables)
    for tree in trees:
        rows += np.bincount(tree.variable[tree.kind != LEAF], node_weights(tree)[tree.kind != LEAF], variables)
    return rows / (rows.sum() or 1)


@derived()
def quality_tiles(lab: ForestState) -> list[Tile]:
    if lab.task == "density":
        return _likelihood_tiles(lab)
    training, whole = lab.fit.training, lab.out_of_bag()
    assert training is not None
    if np.isnan(whole.scores).all():
        return [Tile("Out of bag", blank("Every tree saw every row. Draw with replacement, or a smaller share."))]
    now: OutOfBag = whole if lab.at == lab.last else out_of_bag(fit_of(lab.forest()).trees, training)
    if lab.task == "number":
        tones = Tones.of(lab.fit)
        return [
            Tile("Out-of-bag error", charts.joining_chart(whole.scores, lab.at + 1, Axis("RMSE"), tones.spread)),
            Tile("True against predicted", charts.agreement_grid(tones, now.predictions[:, 0], training.y)),
        ]
    curve = charts.joining_chart(whole.scores, lab.at + 1, Axis("accuracy", percent=True), "{:.1%}".format)
    return [
        Tile("Out-of-bag accuracy", curve),
        Tile("Confusion, out of bag", charts.confusion_chart(now.confusion, lab.graph().labels)),
    ]


def _likelihood_tiles(lab: ForestState) -> list[Tile]:
    if lab.data is None or not len(lab.data.test):
        return [Tile("Likelihood", blank("This needs test rows. Set a test share on the Data page."))]
    chart = charts.joining_chart(_likelihoods(lab), lab.at + 1, Axis("log-likelihood"), lambda own: rounded(own, 4))
    return [Tile("The median log-likelihood of the held-out rows", chart)]


@derived(shared=True)
def _likelihoods(lab: ForestState) -> np.ndarray:
    """Of the first 1, 2, … trees. The median, since a single tree all but rules out a few rows."""
    assert lab.data is not None
    model, test, count = lab.whole(), lab.data.test, lab.last + 1
    with collecting():
        rows = schema_of(model).encode(test.iloc[thinned(len(test), _SCORED_ROWS)])
    found = []
    for index in track(range(count), "Scoring the trees", count):
        with quiet():
            found.append(tree_circuit(model, index)._log_likelihood(rows))
    return np.median(np.logaddexp.accumulate(found), axis=1) - np.log(np.arange(count) + 1)
