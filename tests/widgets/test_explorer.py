import json

import numpy as np
import pytest
from bs4 import BeautifulSoup
from ipywidgets.widgets.widget import _instances
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.widgets.components import CardWidget, GraphWidget, StepperWidget
from tests.labs.support import actions

IRIS = av.load_dataset("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]
REINIS = av.load_dataset("reinis")


def parts(widget, kind):
    if widget.layout.display == "none":
        return []
    inner = [part for child in getattr(widget, "children", ()) for part in parts(child, kind)]
    return [widget] if isinstance(widget, kind) else inner


def send(explorer, *action):
    """Act as the browser does, and return the model afterwards."""
    (stepper,) = parts(explorer, StepperWidget)
    stepper.outbox = json.dumps([*(sent := json.loads(stepper.outbox)), [len(sent) + 1, *action]])
    return explorer.model


def text(explorer):
    return BeautifulSoup("".join(card.content for card in parts(explorer, CardWidget)), "html.parser").get_text()


@pytest.mark.parametrize(
    ("make", "evidence", "words"),
    [
        (lambda: av.DecisionTree().fit(X, Y), {"species": "setosa"}, "P(evidence) = 0.33"),
        (lambda: av.RandomForest(2).fit(X, Y), {X.columns[2]: (4, 5.5)}, f"{X.columns[2]} in 4..5.5"),
        (lambda: av.learn_spn(IRIS, min_rows=999), {"Species": ["setosa", "virginica"]}, "P(evidence) = 0.667"),
        (lambda: av.greedy_search(REINIS), {"A": "y", "B": None}, "P(evidence) = 0.522"),
    ],
)
def test_an_explorer_opens_with_its_evidence(make, evidence, words):
    assert words in text(av.explore(make(), evidence=evidence))


def test_evidence_that_a_model_cannot_take_raises_in_the_cell():
    with pytest.raises(av.ImpossibleEvidenceError):
        av.explore(av.Circuit(av.Uniform("x", 0, 1)), evidence={"x": 5})
    with pytest.raises(ValueError, match="takes no evidence"):
        av.explore(DecisionTreeClassifier().fit(X, Y), evidence={X.columns[0]: 5})


def size(model):
    return len(av.to_networkx(model))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: av.DecisionTree(max_depth=2).fit(X, Y), ["Gini", "Algorithm 2"]),
        (lambda: DecisionTreeClassifier(max_depth=2).fit(X, Y), ["Gini"]),
        (lambda: av.RandomForest(3).fit(X, Y), ["Gini", "Click a tree"]),
        (lambda: RandomForestClassifier(3).fit(X, Y), ["Gini", "Click a tree"]),
        (lambda: av.GenerativeForest(n_estimators=3).fit(X, Y), ["Evidence", "Click a tree"]),
        (lambda: av.learn_spn(IRIS, random_state=0), ["Evidence", "The row being evaluated"]),
        (lambda: av.CompositionalModel(REINIS, "(A,C,E)(A,D,E)(B,C)(F)"), ["Evidence"]),
        (lambda: av.greedy_search(REINIS), ["Evidence", "row by row"]),
        (lambda: av.exhaustive_search(REINIS), ["Evidence", "row by row"]),
        (lambda: av.stepwise_search(REINIS), ["Evidence", "row by row"]),
    ],
)
def test_every_kind_has_its_parts_and_steps(make, words, caplog):
    explorer = av.explore(make())
    before = text(explorer)
    assert all(word in before for word in words), before
    assert json.loads(parts(explorer, GraphWidget)[0].content)["nodes"]

    (stepper,) = parts(explorer, StepperWidget)
    other = int(json.loads(stepper.content)["step"] == 0)
    send(explorer, "go", other)
    assert json.loads(stepper.content)["step"] == other
    assert text(explorer) != before
    assert not caplog.records


def test_clicks_change_neither_the_given_model_nor_another_explorer():
    tree = av.DecisionTree(max_depth=3, random_state=0).fit(X, Y)
    nodes, first, second = size(tree), av.explore(tree), av.explore(tree)
    send(first, "select", 2)
    (prune,) = actions("".join(card.content for card in parts(first, CardWidget)), "prune")
    assert size(send(first, "prune", *prune)) == 3
    assert [size(send(first, way)) for way in ("undo", "undo", "redo")] == [nodes, nodes, 3]
    assert size(tree) == size(second.model) == nodes > 3


@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), RandomForestClassifier(5, random_state=0)])
def test_the_model_of_a_scikit_learn_explorer_predicts_as_the_original(model):
    model.fit(X[::2], Y[::2])
    np.testing.assert_allclose(av.explore(model).model.predict_proba(X), model.predict_proba(X))


def test_a_refused_action_is_explained_and_changes_nothing():
    explorer = av.explore(av.learn_spn(IRIS, random_state=0))
    model = explorer.model
    assert send(explorer, "enter_value", 0, "<b>wide</b>") is model
    assert "“<b>wide</b>” is no value of" in text(explorer)


@pytest.mark.parametrize("subject", [IRIS, av.DecisionTree(), RandomForestClassifier(), av.GenerativeForest()])
def test_what_is_no_fitted_model_is_refused(subject):
    with pytest.raises(ValueError, match=r"cannot be shown|not fitted"):
        av.explore(subject)


def test_closing_leaves_no_widget_alive():
    before = set(_instances)
    explorer = av.explore(av.greedy_search(REINIS))
    send(explorer, "go", 3)
    assert len(set(_instances) - before) > 20
    explorer.close()
    explorer.close()
    assert set(_instances) <= before
