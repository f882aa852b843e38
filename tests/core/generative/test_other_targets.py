"""Generative forests with a numeric target, or with none."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import aitools_viz as av
from aitools_viz.core.generative import evaluator
from aitools_viz.core.generative.model import first_trees, tree_circuit
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.grower import replay
from aitools_viz.core.trees.tree import same_splits
from tests.core.generative.test_forest import birds
from tests.core.trees.test_estimators import excused
from tests.reference.circuits import assert_exact, mass


def line(n, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"a": (a := rng.normal(size=n)), "b": 2 * a + rng.normal(0, 0.1, n), "noise": rng.random(n)})


def small(kind, leaves, holes):
    X, y = birds(150, holes=holes)
    settings = {"n_estimators": 2, "max_depth": 2, "leaves": leaves, "random_state": 0}
    if kind == "density":
        return av.DensityForest(**settings).fit(X[["wing", "nest"]].assign(bird=y))
    return av.GenerativeForestRegressor(**settings).fit(X[["nest"]].assign(bird=y), birds(150)[0]["wing"])


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model", [av.DensityForest(3, n_jobs=1), av.GenerativeForestRegressor(n_estimators=3, n_jobs=1)]
)
def test_scikit_learn_checks(model):
    check_estimator(model, expected_failed_checks=excused(model))


@pytest.mark.parametrize("kind", ["density", "regression"])
@pytest.mark.parametrize(("leaves", "holes"), [("factorized", 0.2), ("learnspn", 0)])
def test_it_is_an_exact_distribution_that_expands_and_survives_a_file(kind, leaves, holes):
    model, evidence = small(kind, leaves, holes), {"nest": ["cup", "hole"]}
    assert mass(model.to_circuit(), {}) == pytest.approx(1, abs=1e-6)
    assert_exact(model, evidence)
    av.save(model, file := io.BytesIO())
    rows = model.sample(30, random_state=0)
    for other in av.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)), model.to_circuit().expand():
        np.testing.assert_allclose(other.log_likelihood(rows), model.log_likelihood(rows))


def test_a_regressor_is_its_forest_on_complete_rows_and_uses_the_other_cells_at_a_hole():
    train, new = line(600), line(200, 1)
    model = av.GenerativeForestRegressor(n_estimators=20, random_state=0).fit(train[["a", "b"]], train.a.rename("y"))
    shared = {name: model.get_params()[name] for name in av.RandomForestRegressor().get_params()}
    forest = av.RandomForestRegressor(**shared).fit(train[["a", "b"]], train.a)
    np.testing.assert_allclose(model.predict(new), forest.predict(new))
    holed = new.assign(a=np.nan)
    assert model.score(holed, new.a) > 0.98 > forest.score(holed, new.a)
    np.testing.assert_allclose(model.predict_distribution(holed, "y").mean, model.predict(holed))


def test_intervals_hold_their_share_and_follow_the_spread():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 2400)
    X, y = pd.DataFrame({"x": x, "other": rng.random(2400)}), pd.Series(rng.gamma(2, 0.2 + x), name="cost")
    model = av.GenerativeForestRegressor(bounds={"cost": (0, None)}, n_estimators=30, random_state=0).fit(
        X[:1600], y[:1600]
    )
    low, high = model.predict_distribution(X[1600:], "cost").quantile([0.05, 0.95]).T
    assert 0.82 < ((low <= y[1600:]) & (y[1600:] <= high)).mean() < 0.94 and low.min() > 0
    assert (high - low)[x[1600:] > 3].mean() > 3 * (high - low)[x[1600:] < 1].mean()


@pytest.mark.parametrize("kind", [av.GenerativeForest, av.GenerativeForestRegressor])
def test_a_target_of_one_value_grows_the_trees_of_a_density_forest(kind):
    table = line(300)
    model, density = (
        kind(n_estimators=5, random_state=0).fit(table, [7] * 300),
        av.DensityForest(5, random_state=0).fit(table),
    )
    assert all(map(same_splits, fit_of(model).trees, fit_of(density).trees)) and replay(model, 2).history[0].alike
    stumps = (av.RandomForest if kind is av.GenerativeForest else av.RandomForestRegressor)(5, random_state=0).fit(
        table, [7] * 300
    )
    assert all(map(same_splits, fit_of(kind.from_forest(stumps, table, [7] * 300)).trees, fit_of(density).trees))
    drawn = model.sample(500, random_state=0)
    assert drawn.a.corr(drawn.b) > 0.9 and set(model.predict(table)) == {7}


def test_holes_on_a_line_are_filled_from_the_line():
    table = line(1000)
    asked = pd.DataFrame({"a": [-2, -0.5, 0.5, 2], "b": np.nan, "noise": 0.5})
    filled = av.DensityForest(30, random_state=0).fit(both := pd.concat([table, asked], ignore_index=True)).impute(both)
    np.testing.assert_allclose(filled.b[1000:], [-4, -1, 1, 4], atol=0.3)


def test_many_holes_do_not_heap_a_column_on_its_mean():
    table, rng = line(1500), np.random.default_rng(1)
    table["label"] = rng.choice(["usual", "rare"], 1500, p=[0.7, 0.3])
    holed = table.mask(rng.random(table.shape) < [0.1, 0.1, 0.6, 0.6])
    drawn = av.DensityForest(20, random_state=0).fit(holed).sample(4000, random_state=0)
    assert stats.ks_2samp(drawn.noise, holed.noise.dropna()).statistic < 0.05 and drawn.a.corr(drawn.b) > 0.9
    assert (drawn.label == "rare").mean() == pytest.approx((holed.label.dropna() == "rare").mean(), abs=0.04)


def test_a_training_row_is_filled_by_the_trees_that_never_saw_it_and_a_loaded_forest_knows_none():
    table = birds(100, holes=0.15)[0][["wing", "nest"]].dropna(subset="wing")
    model = av.DensityForest(6, random_state=0).fit(table)
    loaded, trees = pickle.loads(pickle.dumps(model)), [tree_circuit(model, index) for index in range(6)]
    for row in np.flatnonzero(table.nest.isna()):
        shares = np.array([tree.query("nest", table.iloc[row]) for tree in trees])
        unseen = [row not in tree.rows for tree in fit_of(model).trees]
        for own, voters in (model, unseen if any(unseen) else slice(None)), (loaded, slice(None)):
            assert (
                own.impute(table.iloc[[row]]).nest.item()
                == sorted(set(table.nest.dropna()))[shares[voters].mean(axis=0).argmax()]
            )


def test_fewer_trees_are_the_first_of_more():
    table = birds(100, holes=0.2)[0]
    many, few = (av.DensityForest(count, random_state=0).fit(table) for count in (9, 4))
    np.testing.assert_allclose(first_trees(many, 4).log_likelihood(table), few.log_likelihood(table))


def test_a_row_that_stops_asking_trees_is_off_by_little_whatever_rows_it_comes_with(monkeypatch):
    model, rows = av.DensityForest(60, random_state=0).fit(line(600)), line(100, 1).assign(b=np.nan, noise=np.nan)
    exact = model.impute(rows)
    monkeypatch.setattr(evaluator, "_LARGE_FOREST", 0)
    monkeypatch.setattr(evaluator, "_LEAVES_A_MEAN", 512)
    stopped = model.impute(rows)
    assert 0 < np.sqrt(np.mean((stopped.noise - exact.noise) ** 2)) < 0.1 * 12**-0.5
    pd.testing.assert_frame_equal(model.impute(rows[7:9]), stopped[7:9])


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.5]},
        {"x": np.r_[np.arange(40.0), np.nan]},
        {"x": [1.5, np.nan, 2.5, np.nan], "y": ["a", "b", None, None]},
        {"same": 7.0, "empty": np.nan, "none": None, "x": [2, 3, None] * 20},
        {"day": pd.to_datetime(["2024-01-01", None, "2024-02-01"] * 20), "many": [f"v{i % 25}" for i in range(60)]},
        {f"c{j}": np.where(np.arange(30) == j % 30, np.nan, np.arange(30.0) ** (1 + j % 3)) for j in range(70)},
    ],
    ids=["one row", "one column", "four rows", "constant and empty", "dates and many labels", "wide"],
)
def test_awkward_tables_are_filled_drawn_and_judged(table):
    table = pd.DataFrame(table)
    model, is_empty = av.DensityForest(4, random_state=0).fit(table), table.isna().all()
    for rows in model.impute(table), model.impute(table, "draw"), model.sample(5):
        assert (rows.isna().any() == is_empty).all()
    assert np.isfinite(model.outliers(table).score).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_odd_cells_do_not_depend_on_extreme_units(unit):
    table, model = line(60), av.DensityForest(3, random_state=0, numbers="normal")
    plain, scaled = (model.fit(own).outliers(own).score for own in (table, table * unit))
    np.testing.assert_allclose(scaled, plain, rtol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_largest_float_as_a_mark_for_no_value_is_refused_in_words():
    table = line(60)
    table.loc[:2, "b"] = -np.finfo(float).max
    with pytest.raises(ValueError, match=r"'b' holds -1.8e\+308.*NaN"):
        av.DensityForest(2).fit(table)


@pytest.mark.parametrize("numbers", ["normal", "ranks"])
def test_intervals_on_a_single_feature_hold_what_they_say(numbers):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(1600)})
    y = (np.sin(6 * X["x"]) + rng.normal(0, 0.3, len(X))).rename("y")
    model = av.GenerativeForestRegressor(n_estimators=50, numbers=numbers, random_state=0).fit(X[:600], y[:600])
    low, high = model.predict_distribution(X[600:], "y").quantile([0.05, 0.95]).T
    assert y[600:].between(low, high).mean() == pytest.approx(0.9, abs=0.04)
