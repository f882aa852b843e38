import io

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.metrics import r2_score

import aitools_viz as av
from aitools_viz.core.trees.conversion import from_sklearn
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.evaluation import out_of_bag, score_by_split
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.tree import after_splits, same_tree
from tests.reference import trees as reference

X, kind = reference.mixed_table(0, 150, holes=0.15)
y = (3 * kind.str[1:].astype(int) + np.random.default_rng(0).normal(size=150)).rename("price")
NUMBERS = np.random.default_rng(1).integers(10_000, size=(400, 3)).astype(float)
SMOOTH = np.sin(NUMBERS[:, 0] / 2000) * NUMBERS[:, 1] + np.random.default_rng(2).normal(0, 500, 400)


def reloaded(model):
    av.save(model, file := io.BytesIO())
    return av.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("weights", [None, np.random.default_rng(3).lognormal(size=400)])
@pytest.mark.parametrize("limit", [{"min_samples_leaf": 8}, {"min_weight_fraction_leaf": 0.04}, {"max_depth": 3}])
def test_a_tree_has_the_leaves_of_scikit_learn(weights, limit):
    ours, theirs = (
        own(**limit).fit(NUMBERS, SMOOTH, weights) for own in (av.DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.predict(NUMBERS), theirs.predict(NUMBERS))
    assert ours.score(NUMBERS, SMOOTH, weights) == pytest.approx(theirs.score(NUMBERS, SMOOTH, weights))


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_the_units_of_the_target_change_no_split(unit, offset):
    plain, moved = (
        av.DecisionTreeRegressor(random_state=0).fit(X, own) for own in (y.round(), y.round() * unit + offset)
    )
    np.testing.assert_array_equal(moved.apply(X), plain.apply(X))


def test_predictions_and_out_of_bag_figures_follow_algorithm_1():
    forest = av.RandomForestRegressor(15, oob_score=True, random_state=0).fit(X, y)
    fit = fit_of(forest)
    each = np.array([[reference.predict(own, row)[0] for row in fit.training.X] for own in fit.trees])
    unseen = np.array([~np.isin(np.arange(150), own.rows) for own in fit.trees])
    np.testing.assert_allclose(forest.predict(X), each.mean(axis=0))
    np.testing.assert_allclose(forest.oob_prediction_, expected := each.mean(axis=0, where=unseen))
    assert forest.oob_score_ == pytest.approx(r2_score(y, expected))
    assert out_of_bag(fit.trees, fit.training).scores[-1] == pytest.approx(np.sqrt(np.mean((expected - y) ** 2)))
    smaller = [after_splits(fit.trees[0], splits) for splits in range(6)]
    errors = [np.sqrt(np.mean((mean_predictions([own], fit.training.X)[:, 0] - y) ** 2)) for own in smaller]
    np.testing.assert_allclose(score_by_split(fit.trees[0], fit.schema, fit.training.X, fit.training.y)[:6], errors)


def test_stepping_gives_the_tree_of_fit_and_a_forced_split_has_its_gain():
    grower = av.grow_tree(X, y, criterion="squared_error", max_features=2, random_state=3)
    step, is_low = grower.step(split=("real", 1, "left")), ~(X.real >= 1)
    assert (step.mean, step.impurity) == pytest.approx((y.mean(), y.var(ddof=0)))
    assert step.gain == pytest.approx(y.groupby(is_low).transform("mean").var(ddof=0))
    assert step.condition == "real < 1 or missing"
    grower.undo()
    while grower.step():
        pass
    assert same_tree(
        reference.tree_of(grower), reference.tree_of(av.DecisionTreeRegressor(max_features=2, random_state=3).fit(X, y))
    )


@pytest.mark.parametrize(
    "target",
    [
        pd.Timestamp("2024-01-01") + pd.to_timedelta(y.round(), "D"),
        pd.to_timedelta(y.round(), "h"),
        y > 3,
        (y > 3) * 1,
        y.round().astype("Int64"),
        y.round().astype("category"),
    ],
    ids=lambda target: str(target.dtype),
)
def test_any_numeric_target_comes_back_as_it_was_and_survives_a_file(target):
    table = X.assign(row=np.random.default_rng(0).random(150))[["row"]]
    model = av.RandomForestRegressor(2, bootstrap=False, min_samples_leaf=1).fit(table, target)
    assert list(model.predict(table)) == list(reloaded(model).predict(table)) == list(target)
    bagged = av.RandomForestRegressor(25, oob_score=True, random_state=0).fit(X, target)
    assert list(reloaded(bagged).oob_prediction_) == list(bagged.oob_prediction_)


def test_bad_targets_are_refused_by_name():
    for target, message in [(kind, "'kind' holds labels.*classifier"), (y * np.inf, "infinite"), (y * 1e200, "units")]:
        with pytest.raises(ValueError, match=message):
            av.DecisionTreeRegressor().fit(X, target)
    with pytest.warns(av.DataWarning, match="Left out 1 row without a target in 'price'"):
        av.DecisionTreeRegressor().fit(X, y.mask(y.index == 4))


@pytest.mark.parametrize(
    "source",
    [
        tree.DecisionTreeRegressor(random_state=0),
        tree.DecisionTreeRegressor(criterion="absolute_error", max_depth=3, random_state=0),
        ensemble.RandomForestRegressor(4, random_state=0),
        ensemble.ExtraTreesRegressor(4, min_samples_leaf=3, random_state=0),
    ],
    ids=str,
)
def test_a_regressor_of_scikit_learn_becomes_a_generative_one_that_predicts_alike(source):
    source.fit(NUMBERS, SMOOTH)
    others = NUMBERS[:, ::-1]
    model = av.GenerativeForestRegressor.from_forest(source, NUMBERS, SMOOTH)
    for own in model, from_sklearn(source), reloaded(model):
        np.testing.assert_allclose(own.predict(others), source.predict(others))
    with pytest.raises(ValueError, match="not the rows"):
        av.GenerativeForestRegressor.from_forest(source, NUMBERS, SMOOTH + 1e5)
    with pytest.raises(ValueError, match=r"GenerativeForestRegressor\.from_forest"):
        av.GenerativeForest.from_forest(source, NUMBERS, SMOOTH)


def test_a_loaded_forest_gets_its_own_samples_back():
    forest = av.RandomForestRegressor(3, holes="random", random_state=0).fit(X, y)
    direct, later = (av.GenerativeForestRegressor.from_forest(own, X, y) for own in (forest, reloaded(forest)))
    np.testing.assert_array_equal(later.log_likelihood(X), direct.log_likelihood(X))


def test_a_default_forest_has_no_leaf_whose_mean_is_one_row():
    trees = fit_of(av.RandomForestRegressor(5, random_state=0).fit(NUMBERS, SMOOTH)).trees
    assert not any(np.isin(own.moments[:, 0], SMOOTH).any() for own in trees)


def test_out_of_bag_predictions_line_up_with_the_table():
    weights, model = np.arange(150) % 149 > 0, av.RandomForestRegressor(30, oob_score=True, random_state=0)
    expected = model.fit(X[1:-1], y[1:-1]).oob_prediction_
    np.testing.assert_array_equal(model.fit(X, y, weights).oob_prediction_, [np.nan, *expected, np.nan])


def test_a_loaded_forest_refuses_other_rows_and_takes_its_own_without_their_weights():
    forest = reloaded(av.RandomForestRegressor(3, random_state=0).fit(X, y, np.arange(1, 151)))
    for table, target in (X, y * 100 + 7), (X[:5], y[:5]):
        with pytest.raises(ValueError, match="not the rows"):
            av.GenerativeForestRegressor.from_forest(forest, table, target)
    np.testing.assert_allclose(
        av.GenerativeForestRegressor.from_forest(forest, X, y).predict(X.dropna()), forest.predict(X.dropna())
    )
