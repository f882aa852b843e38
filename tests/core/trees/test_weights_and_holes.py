import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import recall_score

import aitools_viz as av
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.parameters import CLASS_CRITERIA
from aitools_viz.core.trees.tree import same_splits, same_tree
from tests.reference import trees as reference

X, y = reference.mixed_table(0, 200)


@settings(max_examples=16)
@given(seed=st.integers(0, 1000), criterion=st.sampled_from([*CLASS_CRITERIA, "squared_error"]))
def test_a_whole_weight_equals_repeating_the_row(seed, criterion):
    (table, target), times = reference.mixed_table(seed, 40), np.random.default_rng(seed).integers(4, size=40)
    target = target.str[1:].astype(int) + (table.real.round(1) if criterion == "squared_error" else 0)
    repeated = np.repeat(np.arange(40), times)
    weighted = av.grow_tree(table, target, sample_weight=times, criterion=criterion, random_state=seed).finish()
    plain = av.grow_tree(table.iloc[repeated], target.iloc[repeated], criterion=criterion, random_state=seed).finish()
    one, other = fit_of(weighted).tree, fit_of(plain).tree
    assert same_splits(one, other)
    np.testing.assert_allclose(
        np.c_[one.counts[:, one.counts[0] > 0], one.moments], np.c_[other.counts, other.moments], atol=1e-12
    )


def test_balanced_classes_are_recalled_as_by_scikit_learn():
    table, classes = make_classification(4000, 8, weights=[0.95], flip_y=0.02, class_sep=0.7, random_state=0)
    balanced = {"n_estimators": 30, "class_weight": "balanced", "min_samples_leaf": 3, "random_state": 0}
    plain, ours, theirs = (
        recall_score(classes[2000:], model.fit(table[:2000], classes[:2000]).predict(table[2000:]))
        for model in (
            av.RandomForest(30, random_state=0),
            av.RandomForest(**balanced),
            RandomForestClassifier(**balanced),
        )
    )
    assert ours > plain + 0.1 and ours > theirs - 0.05


@pytest.mark.parametrize("sampling", [{}, {"stratify": True}, {"bootstrap": False}])
def test_each_class_has_its_weight_in_the_trees_and_in_the_joint_distribution(sampling):
    weights, table = np.where(X.whole > 3, 3e-6, 1e-6), X.assign(whole=X.whole**3)
    model = av.GenerativeForest(n_estimators=40, class_weight={"c01": 4}, random_state=0, **sampling)
    model.fit(table, y, weights)
    both = weights * np.where(y == "c01", 4, 1)
    expected = pd.Series(both).groupby(y).sum() / both.sum()
    np.testing.assert_allclose(model.query("kind"), expected, atol=0.02)
    assert model.query("whole").mean == pytest.approx(np.average(table.whole, weights=both), rel=0.04)


def test_a_class_of_one_row_may_be_drawn_more_often_than_twelve_bits_count():
    forest = av.RandomForest(1, class_weight="balanced", random_state=0).fit(
        np.arange(10_000.0)[:, None], np.arange(10_000) == 7
    )
    assert fit_of(forest).tree.counts[0, 1] > 4500 and forest.predict([[7.0], [5000.0]]).tolist() == [True, False]


def test_a_row_of_weight_0_leaves_no_trace():
    wild = pd.concat([X, X[:1].assign(real=1e9, few="other")])
    kept = av.DensityForest(3, random_state=0).fit(wild, sample_weight=np.arange(201) < 200)
    np.testing.assert_array_equal(kept.log_likelihood(X), av.DensityForest(3, random_state=0).fit(X).log_likelihood(X))


@pytest.mark.parametrize("weights", [[-1] * 200, [np.nan] * 200, [1] * 3, ["a"] * 200, [0] * 200, np.ones((200, 2))])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        av.DecisionTree().fit(X, y, weights)


def telling_holes(seed, column):
    rng = np.random.default_rng(seed)
    classes = pd.Series(rng.integers(2, size=300), name="ill")
    table = pd.DataFrame({"noise": rng.random(300), "number": rng.random(300), "label": rng.choice(list("abc"), 300)})
    return table.assign(**{column: table[column].mask(classes == 1)}), classes


@pytest.mark.parametrize("column", ["number", "label"])
@pytest.mark.parametrize("kind", [av.DecisionTree, av.RandomForest, av.DecisionTreeRegressor, av.RandomForestRegressor])
def test_a_cell_that_is_missing_exactly_in_one_class_gives_that_class(kind, column):
    model, new = kind(random_state=0).fit(*telling_holes(0, column)), telling_holes(1, column)
    av.save(model, file := io.BytesIO())
    assert model.score(*new) == av.load(io.BytesIO(file.getvalue())).score(*new) == 1
    assert kind(holes="random", random_state=0).fit(*telling_holes(0, column)).score(*new) < 0.7


def test_holes_at_random_leave_nearly_every_split_to_the_text():
    trees = fit_of(av.RandomForest(30, random_state=0).fit(*reference.mixed_table(0, 1000, holes=0.25))).trees
    assert sum(np.count_nonzero(tree.holes) for tree in trees) < 3


def test_a_stray_branch_of_holes_is_dropped_and_complete_rows_are_predicted_as_before():
    table = X.assign(whole=X.whole.mask(X.index == X.real.idxmin()))
    grower = av.grow_tree(table, y, holes="random")
    grower.step(split=("whole", None))
    model = av.GenerativeForest.from_forest(tree := grower.finish(), table, y)
    np.testing.assert_allclose(model.predict_proba(X), tree.predict_proba(X))
    assert len(fit_of(model).tree) == len(fit_of(tree).tree) - 2


@pytest.mark.parametrize("kind", [av.DecisionTree, av.RandomForest])
def test_a_generative_model_keeps_the_rule_of_the_text(kind):
    table, classes = telling_holes(0, "number")
    with pytest.warns(av.DataWarning, match="'number' predict 'ill'.*grown again"):
        model = av.GenerativeForest.from_forest(kind(max_depth=3, random_state=0).fit(table, classes), table, classes)
    plain = kind(max_depth=3, holes="random", random_state=0).fit(table, classes)
    assert all(map(same_tree, fit_of(model).trees, fit_of(plain).trees))
    direct = av.GenerativeForest(max_depth=3, n_estimators=5, random_state=0).fit(table, classes)
    assert not any(tree.holes.any() for tree in fit_of(direct).trees)


def test_a_tree_shaped_by_hand_keeps_its_other_splits_and_all_its_rows():
    table, classes = telling_holes(0, "number")
    grower = av.grow_tree(table, classes)
    for node, split in enumerate([("noise", 0.5), ("number", None), ("number", 0.3, "left"), ("label", ["a"])]):
        grower.step(node, split)
    with pytest.warns(av.DataWarning, match="joins its sibling"):
        model = av.GenerativeForest.from_forest(grower.model, table, classes)
    fit = fit_of(model)
    assert fit.tree.variable.tolist() == [0, 2, 1, -1, -1, -1, -1]
    reference.check_rows(fit.tree, fit.training)
    assert model.query("ill")[1] == pytest.approx(classes.mean(), abs=1e-3)
