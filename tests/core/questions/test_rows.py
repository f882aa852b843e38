"""`predict_distribution` and `outliers`, against `query`, whose answers are proven by brute force."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import aitools_viz as av
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.row_mixtures import RowMixtures
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.model import tree_circuit
from aitools_viz.core.questions.conditionals import with_hole
from aitools_viz.core.questions.density import schema_of
from tests.core.generative.test_forest import birds
from tests.reference.leaves import mixture_cdf, tree_posterior

PENGUINS = av.load_dataset("penguins")
NEW = birds(8, seed=1, holes=0.3)[0].set_axis(list("abcdefgh"))
MODELS = {
    "circuit": lambda table: av.learn_spn(table, random_state=0),
    "density forest": lambda table: av.DensityForest(3, random_state=0).fit(table),
    "LearnSPN leaves": lambda table: av.DensityForest(2, max_depth=1, leaves="learnspn", random_state=0).fit(table),
    "compositional": av.learn_compositional,
}


@cache
def fitted(name):
    return MODELS[name](birds(200)[0])


def members(model):
    return [tree_circuit(model, index) for index in range(model.n_estimators)] if hasattr(model, "seed_") else [model]


@pytest.mark.parametrize("name", MODELS)
def test_labels_get_the_average_of_the_trees_posteriors(name):
    found = fitted(name).predict_distribution(NEW, "nest")
    assert found.index.equals(NEW.index) and list(found) == ["cup", "hole", "ledge", "mound"]
    np.testing.assert_allclose(found, [tree_posterior(members(fitted(name)), "nest", row) for _, row in NEW.iterrows()])


@pytest.mark.parametrize("column", ["wing", "eggs"])
@pytest.mark.parametrize("name", list(MODELS)[:3])
def test_numbers_get_the_average_of_the_trees_distributions(name, column):
    found, points = fitted(name).predict_distribution(NEW, column), [0, 1, 2.5]
    for place, (_, row) in enumerate(NEW.drop(columns=column).iterrows()):
        own = [tree.query(column, row) for tree in members(fitted(name))]
        means = np.array([one.mean for one in own])
        assert found.mean[place] == pytest.approx(means.mean(), abs=1e-6)
        assert found.std[place] ** 2 == pytest.approx(np.mean([one.std**2 for one in own]) + means.var(), rel=1e-4)
        np.testing.assert_allclose(
            found.cdf(points)[place], np.mean([one.cdf(points) for one in own], axis=0), atol=1e-7
        )
    medians = pd.Series(found.quantile(0.5), NEW.index)
    assert (found.cdf(medians) >= 0.5 - 1e-4).all() and (found.cdf(medians - 1e-3) <= 0.5).all()


@pytest.mark.parametrize("column", ["wing", "eggs"])
def test_binned_numbers_are_spread_as_their_draws(column):
    model = av.learn_compositional(birds(400)[0].assign(eggs=lambda t: t.eggs * 3 + t.index % 3))
    found = model.predict_distribution(pd.DataFrame({"nest": ["cup"], "wing": None, "eggs": None}), column)
    drawn = model.sample(20_000, {"nest": "cup"}, random_state=0)[column]
    assert (found.mean[0], found.std[0]) == pytest.approx((drawn.mean(), drawn.std()), abs=0.04 * drawn.std())
    np.testing.assert_allclose(found.quantile([0.2, 0.7])[0], drawn.quantile([0.2, 0.7]), atol=0.2 * drawn.std())
    assert found.cdf(drawn.median())[0] == pytest.approx((drawn <= drawn.median()).mean(), abs=0.03)


@settings(max_examples=15)
@given(seed=st.integers(0, 1000))
def test_quantiles_invert_any_mixture_of_truncated_normals(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal(0, 5, 4)
    pieces = Pieces(rng.normal(0, 4, 4), rng.lognormal(0, 0.5, 4), low, low + rng.lognormal(0, 2, 4))
    weights, shares = rng.dirichlet(np.ones(4)), np.array([[1e-6, 0.1, 0.5, 0.999]])
    mixtures = RowMixtures(ContinuousVariable("x"), sparse.csr_array(weights[None]), pieces)
    np.testing.assert_allclose(mixture_cdf(weights, pieces, mixtures.quantile(shares)), shares, atol=1e-7)
    np.testing.assert_allclose(mixtures.cdf(low[None] + 0.1), mixture_cdf(weights, pieces, low[None] + 0.1), atol=1e-7)


def test_dates_uniform_leaves_impossible_rows_and_no_rows():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=61), "step": np.arange(61.0)})
    found = av.DensityForest(10, random_state=0).fit(days).predict_distribution(days[30:31], "day")
    assert abs(found.mean[0] - days.day[30]).days < 4 and found.std[0].days < 9 and found.cdf("2024-02-25")[0] > 0.99
    assert found.quantile([0.1, 0.9]).dtype.kind == "M"
    parts = [av.Product([av.Uniform("x", a, b), av.Uniform("y", a, b)]) for a, b in ((0, 1), (2, 6))]
    circuit, rows = av.Circuit(av.Sum(parts, [0.5, 0.5])), pd.DataFrame({"x": [3, 1.5]})
    with pytest.warns(av.DataWarning, match="probability 0 to 1 row"):
        np.testing.assert_allclose(circuit.predict_distribution(rows, "y").quantile([0.25, 1]), [[3, 6], [0.5, 6]])
    assert (
        circuit.predict_distribution(rows[:0], "y").quantile([0.5]).shape == (0, 1) and circuit.outliers(rows[:0]).empty
    )
    assert circuit.outliers(pd.DataFrame({"x": [1.5], "y": [-3.0]})).column.tolist() == ["y"]


def test_one_pass_judges_each_cell_as_each_tree_would_without_it():
    model = fitted("density forest")
    rows = schema_of(model).encode(NEW)
    wing, nest, eggs = model._without_each(rows)
    np.testing.assert_allclose(
        nest, np.mean([tree._conditionals(with_hole(rows, 1), [1]) for tree in members(model)], 0)
    )
    for j, found in (0, wing), (2, eggs):
        each = np.array([tree._mixtures(with_hole(rows, j), j).on_scale for tree in members(model)])
        np.testing.assert_allclose(
            found, np.c_[each[..., 0].mean(axis=0), np.sqrt((each[..., 1] ** 2).mean(axis=0))], atol=1e-8
        )


def test_a_score_is_the_distance_in_deviations_and_the_range_holds_95_percent():
    parts = [
        av.Product([av.Normal("x", mean, 2), av.Categorical("y", {name: 1.0})]) for mean, name in ((0, "a"), (9, "b"))
    ]
    circuit = av.Circuit(av.Product([av.Sum(parts, [0.5, 0.5]), av.Categorical("z", {"u": 0.99, "v": 0.01})]))
    found = circuit.outliers(pd.DataFrame({"X": [-6, 0, None], "y": ["a", "a", None], "z": ["u", "v", None]}))
    assert found.score.tolist() == pytest.approx([3, stats.norm.isf(0.005), 0], abs=1e-6)
    assert found.iloc[0, 1:].tolist() == ["X", -6, 0, pytest.approx(-3.92, abs=0.01), pytest.approx(3.92, abs=0.01)]
    assert found.iloc[1, 1:4].tolist() == ["z", "v", "u"] and found.iloc[2, 1:].isna().all()


def test_a_wrong_cell_stands_out_in_any_units_beside_a_hole_and_in_a_training_row():
    spoilt = PENGUINS.copy()
    spoilt.loc[200, "bill_depth_mm"] = 20.5
    scores = []
    for table in (
        spoilt,
        spoilt.assign(body_mass_g=spoilt.body_mass_g / 1024),
        spoilt.assign(year=spoilt.year.drop(200)),
    ):
        found = av.DensityForest(40, random_state=0).fit(table).outliers(table)
        assert found.score.rank(ascending=False)[200] <= 5 and found.column[200] == "bill_depth_mm"
        assert found.low[200] < found.expected[200] < found.high[200] < 18
        scores.append(found.score)
    np.testing.assert_allclose(scores[1], scores[0], atol=1e-6)
    assert scores[2][200] == pytest.approx(scores[0][200], rel=0.25)


def test_a_cut_from_the_training_rows_flags_as_many_new_ones():
    train, new = birds(500)[0], birds(1500, seed=1)[0]
    model = av.DensityForest(50, random_state=0).fit(train)
    assert 0.02 < (model.outliers(new).score > model.outliers(train).score.quantile(0.95)).mean() < 0.08


@pytest.mark.parametrize("name", MODELS)
def test_a_new_label_and_a_slipped_comma_score_high_and_finitely(name):
    table = birds(200)[0].assign(income=np.random.default_rng(0).lognormal(10, 0.6, 200).round())
    table.loc[5, "income"] *= 1000
    found = MODELS[name](table).outliers(table.assign(nest=table.nest.mask(table.index == 9, "burrow")))
    assert set(found.score.nlargest(3).index) >= {5, 9} and np.isfinite(found.score).all()
    assert found.column[[5, 9]].tolist() == ["income", "nest"] and found.value[9] == "burrow"


def test_a_wrong_row_that_was_entered_twice_does_not_vouch_for_itself():
    table = pd.concat([PENGUINS, PENGUINS[7:8]], ignore_index=True)
    table.loc[[7, 344], "flipper_length_mm"] = 230
    assert av.DensityForest(random_state=0).fit(table).outliers(table).score.rank(ascending=False)[7] <= 6


def test_arrow_columns_and_an_empty_one_are_no_obstacle():
    table, model = birds(200)[0], fitted("compositional")
    np.testing.assert_allclose(
        model.outliers(table.convert_dtypes(dtype_backend="pyarrow")).score, model.outliers(table).score
    )
    with pytest.warns(av.DataWarning, match="empty"):
        forest = av.DensityForest(2).fit(table.assign(note=pd.Series([None] * 200, dtype="str")))
    assert forest.most_probable().row.isna().tolist() == [False, False, False, True]


def test_a_mean_in_the_gap_above_no_claim_is_filled_as_none():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.random(800), "claim": (rng.random(800) < 0.06) * rng.integers(900, 30_000, 800)})
    table.loc[:199, "claim"] = np.nan
    variable = schema_of(av.DensityForest(1).fit(table))[1]
    least = table.claim[table.claim > 0].min()
    assert variable.best_guess(np.array([-1, 0.9 * least, least])).tolist() == [0, 0, least]
    assert (av.Imputer(0).fit_transform(table).claim[:200] == 0).mean() > 0.5


def test_an_imputer_with_set_output_refuses_columns_in_another_order():
    imputer = av.Imputer(0).set_output(transform="pandas").fit(NEW)
    with pytest.raises(ValueError, match="in order"):
        imputer.transform(NEW.iloc[:, ::-1])


def test_a_binned_number_is_explained_by_its_mean():
    model = fitted("compositional")
    found = model.explain("wing", {"nest": "cup", "eggs": 2})
    expected = model.predict_distribution(pd.DataFrame({"nest": ["cup", None], "eggs": [2, None]}), "wing").mean
    assert [found.posterior["mean"], found.prior["mean"]] == pytest.approx(expected)
    assert found.contributions["mean"].sum() == pytest.approx(expected[0] - expected[1])
