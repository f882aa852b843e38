import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.data.binning import bin_variable
from aitools_viz.core.data.variables import ContinuousVariable

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": np.sort(RNG.lognormal(size=500)),
        "age": np.sort(RNG.integers(18, 90, 500)),
        "day": pd.date_range("2020-01-01", periods=500),
    }
)


@pytest.fixture(scope="module", params=["model", "circuit"])
def model(request):
    learned = av.CompositionalModel(TABLE, "(size,age)(age,day)")
    return learned if request.param == "model" else learned.to_circuit()


@given(st.lists(st.floats(-1e12, 1e12) | st.just(0.0), min_size=1, max_size=60), st.integers(2, 8))
def test_every_bin_is_used_and_holds_its_own_values(values, bins):
    variable = bin_variable(ContinuousVariable("x"), np.array(values), np.ones(len(values)), bins)
    codes = variable.encode(pd.Series(values))
    assert len(set(codes)) == len(set(variable.labels)) == min(bins, len(set(values)))
    for numbers in variable.decode(codes), variable.draw(codes, None, np.random.default_rng(0)):
        assert np.array_equal(variable.encode(numbers), codes)


def test_a_common_value_takes_one_bin():
    values = np.concatenate([np.zeros(900), np.arange(1.0, 101)])
    variable = bin_variable(ContinuousVariable("x"), values, np.ones(1000), 5)
    assert np.bincount(variable.encode(pd.Series(values)).astype(int)).tolist() == [900, 25, 25, 25, 25]


def test_samples_are_numbers_like_the_data(model):
    drawn = model.sample(4000, random_state=0)
    assert drawn.dtypes.tolist() == TABLE.dtypes.tolist() and (drawn.day == drawn.day.dt.normalize()).all()
    assert stats.ks_2samp(drawn["size"], TABLE["size"]).statistic < 0.04


@pytest.mark.parametrize(
    ("name", "evidence", "low", "high"),
    [
        ("age", (30.5, 41.5), 31, 41),
        ("age", 33, 33, 33),
        ("age", (200, None), 200, 200),
        ("size", (0.9, 1.1), 0.9, 1.1),
        ("day", ("2020-03-01", "2020-03-05"), pd.Timestamp("2020-03-01"), pd.Timestamp("2020-03-05")),
    ],
)
def test_samples_stay_within_the_evidence(model, name, evidence, low, high):
    drawn = model.sample(200, {name: evidence}, random_state=0)[name]
    assert drawn.between(low, high).all() and (drawn.nunique() > 1) == (low < high)


def test_numbers_and_bin_labels_say_the_same(model):
    label = model.query("age").index[0]
    assert model.query("size", {"age": label}).equals(model.query("size", {"age": 18}))
    assert np.ptp(model.log_likelihood(pd.DataFrame({"age": [label, 18, -5]}))) == 0
    with pytest.raises(ValueError, match="No value of 'age'"):
        model.query("size", {"age": (40, 39)})
    with pytest.raises(ValueError, match="'age' takes numbers"):
        model.query("size", {"age": "old"})


@pytest.mark.parametrize("method", ["expected", "draw"])
def test_holes_are_filled_with_numbers(model, method):
    is_hole = TABLE.index % 5 == 0
    filled = model.impute(TABLE.assign(age=TABLE.age.mask(is_hole)), method, random_state=0)
    assert (filled.age % 1 == 0).all() and (filled.age - TABLE.age)[is_hole].abs().mean() < 7
    assert (filled[~is_hole] == TABLE[~is_hole]).all(axis=None)


def test_a_binned_hole_gets_its_conditional_mean_and_not_that_of_the_likeliest_bin():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": rng.choice(["a", "b"], 400), "size": rng.lognormal(size=400)})
    model = av.CompositionalModel(table, [["group"], ["size"]], pseudo_count=0)
    holes = pd.DataFrame({"group": ["a", None], "size": np.nan})
    for form in model, model.to_circuit():
        assert form.impute(holes)["size"].tolist() == pytest.approx([table["size"].mean()] * 2)


def test_a_list_holds_bins_and_is_no_range(model):
    first, second, *_ = model.query("age").index
    assert model.query("age", {"age": [first, second]}).tolist() == pytest.approx([0.5, 0.5, 0, 0, 0], abs=0.03)
    with pytest.raises(ValueError, match="range of 'age' as a tuple"):
        model.query("size", {"age": [20, 60]})


def test_bins_start_at_numbers_that_are_short_to_write(model):
    labels = model.query("size").index
    assert max(map(len, labels)) <= len("[0.1234, 0.1234)")
    assert model.query("size", {"size": float(labels[-1].removeprefix("≥ "))})[labels[-1]] == 1


def test_draws_keep_a_heavy_tail_as_it_is():
    spend = pd.Series(np.random.default_rng(0).lognormal(4, 1.5, 20_000))
    drawn = av.learn_compositional(spend.to_frame("spend")).sample(200_000, random_state=0)["spend"]
    assert drawn.mean() == pytest.approx(spend.mean(), rel=0.05)
    assert drawn.quantile(0.995) == pytest.approx(spend.quantile(0.995), rel=0.15)
