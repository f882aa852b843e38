import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import tree as theirs
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import aitools_viz as av
from aitools_viz.core.trees.estimators import criterion_of, fit_of
from aitools_viz.core.trees.validation import Stages, Validation, cross_validated, folds_of


def stages_of(model):
    return Stages.of(fit_of(model).tree, criterion_of(model))


@pytest.mark.parametrize("is_number", [False, True])
def test_the_errors_are_those_of_scikit_learns_grid_search(is_number):
    # Every fold has all twelve values, so that a threshold at a value and one between two send its rows alike.
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(600, 1)).astype(float)
    y = np.sin(X[:, 0]) + rng.normal(0, 1, 600)
    y, kind = (y, "Regressor") if is_number else (y > 0, "Classifier")
    model = (av.DecisionTreeRegressor if is_number else av.DecisionTree)(random_state=0).fit(X, y)
    stages, peer = stages_of(model), getattr(theirs, f"DecisionTree{kind}")()
    assert stages.starts == pytest.approx(peer.cost_complexity_pruning_path(X, y).ccp_alphas, abs=1e-12)
    scoring, folds = "neg_mean_squared_error" if is_number else "accuracy", PredefinedSplit(folds_of(model))
    search = GridSearchCV(peer, {"ccp_alpha": stages.alphas()}, scoring=scoring, cv=folds).fit(X, y)
    found = cross_validated(model, stages)
    assert found.errors == pytest.approx((not is_number) - search.cv_results_["mean_test_score"])
    assert found.standard_errors == pytest.approx(search.cv_results_["std_test_score"] / 3)


def test_holes_and_class_weights_count_as_in_a_tree_fitted_without_the_fold():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120, 2))
    y = (X.sum(axis=1) + rng.normal(size=120) > 1).astype(int)
    X[(y == 1) & (rng.random(120) < 0.7), 0] = np.nan
    options = {"max_depth": 2, "class_weight": {0: 1.0, 1: 2.7}, "random_state": 0}
    model = av.DecisionTree(**options).fit(X, y)
    stages, held = stages_of(model), folds_of(model) == 3
    assert fit_of(model).tree.holes.any()
    refitted = (av.DecisionTree(**options, ccp_alpha=alpha).fit(X[~held], y[~held]) for alpha in stages.alphas())
    expected = [np.average(own.predict(X[held]) != y[held], weights=1 + 1.7 * y[held]) for own in refitted]
    assert cross_validated(model, stages).by_fold[3] == pytest.approx(expected)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["gini", "misclassification", "squared_error"]))
def test_each_stages_alpha_leaves_that_stage_also_among_ties(seed, criterion):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(30, 2)), rng.integers(3, size=30)
    kind = av.DecisionTreeRegressor if criterion == "squared_error" else av.DecisionTree
    stages = stages_of(kind(criterion, random_state=0).fit(X, y))
    assert (np.diff(stages.leaves) < 0).all() and stages.leaves[-1] == 1
    for stage, alpha in enumerate(stages.alphas()):
        assert stages.at(alpha) == stage
        leaves = kind(criterion, random_state=0, ccp_alpha=alpha).fit(X, y).get_n_leaves()
        assert leaves == stages.leaves[stage] == stages.below(stage)[1][0]


def test_the_choice_is_the_smallest_tree_within_one_standard_error():
    found = Validation(np.zeros(5), np.array([[5, 2, 3.5, 3.9, 4.1], [5, 4, 3.5, 3.9, 4.1]]))
    assert (found.best, found.limit, found.choice) == (1, 4.0, 3)
