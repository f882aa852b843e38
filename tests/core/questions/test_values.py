"""Every family answers each column in its own values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.questions.density import schema_of
from tests.core.storage.examples import loaded, saved

N = 600
NO_END = pd.Timestamp("9999-12-31")


def forest(table, **more):
    return av.GenerativeForest(n_estimators=15, random_state=0, **more).fit(table.drop(columns="kind"), table["kind"])


def circuit(table, **more):
    return av.learn_spn(table, random_state=0, **more)


FAMILIES = [forest, circuit, av.learn_compositional]


def table_of(make, n=N):
    """A column that follows a hidden score, beside a class and a measurement that follow it too."""
    rng = np.random.default_rng(0)
    score = rng.normal(size=n)
    kind = np.where(score + 0.5 * rng.normal(size=n) > 0, "high", "low")
    return pd.DataFrame({"x": make(score, rng), "size": (score + rng.normal(size=n)).round(2), "kind": kind})


def days(score, start="2020-01-01"):
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(np.round(300 * score), "D")).dt.as_unit("us")


def answers(learn, table):
    """Drawn rows, and holes filled both ways, from the model after saving and loading it."""
    model, holed = loaded(saved(learn(table))), table.assign(x=table["x"].mask(table.index % 2 == 0))
    drawn = model.sample(4000, random_state=0)
    filled = [model.impute(holed, method, random_state=0)["x"][::2] for method in ("expected", "draw")]
    return drawn, filled[0], pd.concat([drawn["x"], *filled])


FEW = {
    "ratings": lambda score, _: np.clip(np.round(3.6 + 1.2 * score), 1, 5).astype(int),
    "two camps": lambda score, rng: np.where(rng.random(N) < 0.15, rng.integers(2, 5, N), np.where(score > 0, 5, 1)),
    "brackets": lambda score, _: np.array([7.5, 22.5, 37.5, 62.5, 87.5, 125.0, 200.5])[
        np.digitize(score, np.arange(-2, 4) / 2)
    ],
    "a code for no answer": lambda score, rng: np.where(rng.random(N) < 0.1, 99, np.digitize(score, [-1, 0, 1]) + 1),
    "constant": lambda *_: 2.5,
}


@pytest.mark.parametrize("column", FEW)
@pytest.mark.parametrize("learn", FAMILIES)
def test_few_values_come_back_in_their_shares(learn, column):
    table = table_of(FEW[column])
    drawn, _, everything = answers(learn, table)
    shares = table["x"].value_counts(normalize=True)
    assert set(everything) <= set(shares.index) and drawn["x"].dtype == table["x"].dtype
    assert drawn["x"].value_counts(normalize=True)[shares.index].tolist() == pytest.approx(shares.tolist(), abs=0.03)


@pytest.mark.parametrize("learn", FAMILIES)
def test_zeros_come_at_their_share_and_in_the_right_rows(learn):
    table = table_of(lambda score, rng: np.where(score > 0.8, rng.lognormal(7, 1, N).round(), 0))
    drawn = answers(learn, table)[0]
    assert (drawn["x"] == 0).mean() == pytest.approx((table["x"] == 0).mean(), abs=0.03)
    real, ours = (rows["x"].eq(0).groupby(rows["kind"]).mean() for rows in (table, drawn))
    assert ours.tolist() == pytest.approx(real.tolist(), abs=0.07)
    assert drawn["x"].mean() == pytest.approx(table["x"].mean(), rel=0.2)


@pytest.mark.parametrize("learn", FAMILIES)
def test_one_huge_count_does_not_move_the_others(learn):
    table = table_of(lambda score, rng: np.append(rng.poisson(13 * np.exp(0.6 * score[1:])), 312_000), 300)
    drawn, filled, _ = answers(learn, table)
    levels, top = [0.1, 0.5, 0.9], table["x"].nlargest(2).iloc[1]
    assert drawn["x"].quantile(levels).tolist() == pytest.approx(table["x"].quantile(levels).tolist(), rel=0.1, abs=1)
    assert set(drawn["x"][drawn["x"] > top]) == {312_000} and filled.max() <= top


@pytest.mark.parametrize("learn", [forest, circuit])
def test_a_typing_error_is_still_the_least_likely_row(learn):
    table = table_of(lambda score, _: np.append(4200 + 25 * np.round(30 * score[1:]), 42_000))
    assert learn(table).log_likelihood(table[["x"]]).argmin() == N - 1


@pytest.mark.parametrize(
    ("make", "step"),
    [
        (lambda score, _: np.exp(3 + score).round(2), 0.01),
        (lambda score, _: (100 * pd.Series(score).rank(pct=True)).round(1), 0.1),
        (lambda score, _: (20 + 3 * score).round(1).astype(np.float32), 0.1),
        (lambda score, _: 25 * np.round(160 + 30 * score).astype(int), 25),
        (lambda score, _: np.round(90 + 30 * score) / 3, 1 / 3),
    ],
    ids=["cents", "a percentage", "32 bits", "steps of 25", "a mean of three"],
)
@pytest.mark.parametrize("learn", FAMILIES)
def test_numbers_keep_their_range_and_precision(learn, make, step):
    table = table_of(make)
    drawn, _, everything = answers(learn, table)
    assert everything.between(table["x"].min(), table["x"].max()).all()
    assert (everything / step).to_numpy() == pytest.approx((everything / step).round().to_numpy(), abs=1e-4)
    assert (drawn["x"] == table["x"].max()).mean() < 0.01


@pytest.mark.parametrize("learn", [forest, circuit])
def test_bounds_say_how_far_draws_go_and_what_is_impossible(learn):
    table = table_of(lambda score, _: (0.3 + 30 * pd.Series(score).rank(pct=True)).round(1))
    free, bounded = learn(table), learn(table, bounds={"x": (0, 100)})
    rows = pd.DataFrame({"x": [-0.1, 60]})
    assert np.isfinite(free.log_likelihood(rows)).all()
    assert np.isfinite(bounded.log_likelihood(rows)).tolist() == [False, True]
    assert free.query("x").quantile([0, 1]).tolist() == [table["x"].min(), table["x"].max()]
    drawn = bounded.sample(4000, random_state=0)["x"]
    assert drawn.min() >= 0 and table["x"].max() < drawn.max() <= 100


@pytest.mark.parametrize("learn", [forest, circuit])
def test_values_between_and_beyond_score_low_and_are_drawn_only_on_request(learn):
    model = learn(table_of(FEW["ratings"]))
    scores = model.log_likelihood(pd.DataFrame({"x": [1, 2.5, 6, -1]}))
    assert np.isfinite(scores).all() and scores[1:].max() < scores[0] - 5
    assert set(model.sample(300, {"x": (1.5, 3.5)}, random_state=0)["x"]) == {2, 3}
    assert model.sample(50, {"x": (2.2, 2.8)}, random_state=0)["x"].between(2.2, 2.8).all()
    assert model.sample(50, {"x": (7, None)}, random_state=0)["x"].between(7, 30).all()


@pytest.mark.parametrize("count", [1, 18, 90])
@pytest.mark.parametrize("learn", FAMILIES)
def test_a_placeholder_date_keeps_its_share_and_the_rest_are_ordinary(learn, count):
    table = table_of(lambda score, _: days(score).mask(np.arange(N) < count, NO_END))
    drawn, filled, everything = answers(learn, table)
    ordinary = table["x"][count:]
    assert (everything.between(ordinary.min(), ordinary.max()) | (everything == NO_END)).all()
    assert (drawn["x"] == NO_END).mean() == pytest.approx(count / N, rel=0.2, abs=0.002)
    assert abs(filled.median() - ordinary.median()) < pd.Timedelta(days=250)


@pytest.mark.parametrize("learn", FAMILIES)
def test_a_placeholder_is_filled_in_where_it_is_the_rule(learn):
    table = table_of(lambda score, _: days(score))
    table["x"] = table["x"].mask(table["kind"] == "high", NO_END)
    filled = answers(learn, table)[1]
    assert (filled == NO_END).eq(table["kind"][::2] == "high").all()


@pytest.mark.parametrize(
    ("make", "is_like"),
    [
        (lambda score, _: days(score).dt.tz_localize("Europe/Amsterdam"), lambda x: x == x.dt.normalize()),
        (lambda score, _: days(score, "2020-01-01 09:30").dt.tz_localize("America/New_York"), lambda x: x.dt.hour == 9),
        (lambda score, _: days(20 * score).dt.to_period("M").dt.to_timestamp(), lambda x: x.dt.is_month_start),
        (lambda score, _: days(20 * score) + pd.offsets.MonthEnd(0), lambda x: x.dt.is_month_end),
        (lambda score, _: days(20 * score).dt.to_period("Q").dt.start_time, lambda x: x.dt.is_quarter_start),
        (lambda score, _: days(50 * score) + pd.offsets.YearEnd(0), lambda x: x.dt.is_year_end),
        (lambda score, _: days(score) + pd.to_timedelta(np.arange(N), "min"), lambda x: x == x.dt.floor("min")),
        (
            lambda score, _: days(score).dt.strftime("%Y%m%d").astype(int),
            lambda x: pd.to_datetime(x.astype(int).astype(str), format="%Y%m%d", errors="coerce").notna(),
        ),
    ],
    ids=[
        "midnight in a zone",
        "opening time",
        "first of the month",
        "end of the month",
        "quarters",
        "years",
        "minutes",
        "20240131",
    ],
)
@pytest.mark.parametrize("learn", FAMILIES)
def test_dates_come_back_as_such_dates(learn, make, is_like):
    table = table_of(make)
    drawn, _, everything = answers(learn, table)
    assert is_like(everything).all() and everything.between(table["x"].min(), table["x"].max()).all()
    assert drawn["x"].value_counts(normalize=True).max() < 0.03


@pytest.mark.parametrize(("learn", "placeholder"), list(zip(FAMILIES, [99999999, 0, 0], strict=True)))
def test_dates_typed_as_digits_may_have_a_placeholder_that_is_no_date(learn, placeholder):
    table = table_of(lambda score, _: days(score).dt.strftime("%Y%m%d").astype(int).mask(score > 1.2, placeholder))
    drawn, _, everything = answers(learn, table)
    ordinary = everything[everything != placeholder].astype(int).astype(str)
    assert pd.to_datetime(ordinary, format="%Y%m%d", errors="coerce").between("2016-01-01", "2021-01-01").all()
    assert (drawn["x"] == placeholder).mean() == pytest.approx((table["x"] == placeholder).mean(), abs=0.02)


@pytest.mark.parametrize("learn", FAMILIES)
def test_a_value_of_32_bits_is_known_as_it_prints(learn):
    table = table_of(lambda score, _: (np.digitize(score, [-1, 0, 1]) / 10 + 0.1).astype(np.float32), 200)
    model, shares = learn(table), table["x"].value_counts(normalize=True).sort_index()
    assert model.probability({"x": 0.3}) == pytest.approx(shares.iloc[2], abs=0.01)
    assert model.probability({"x": (0.1, 0.3)}) == pytest.approx(shares.iloc[:3].sum(), abs=0.01)
    assert model.log_likelihood(table.assign(x=table["x"].astype(float).round(1))) == pytest.approx(
        model.log_likelihood(table)
    )


def test_one_unrounded_price_leaves_the_others_in_cents():
    table = table_of(lambda score, _: np.append(np.exp(3 + score[1:]).round(2), 100 / 3))
    assert all(price in (round(price, 2), 100 / 3) for price in answers(circuit, table)[2])


def test_months_typed_as_202401_do_not_heap_on_the_turn_of_the_year():
    table = table_of(lambda score, _: days(3 * score).dt.strftime("%Y%m").astype(int))
    months = circuit(table).sample(4000, random_state=0)["x"] % 100
    assert months.between(1, 12).all() and months.isin([1, 12]).mean() == pytest.approx(2 / 12, abs=0.05)


def test_dates_typed_as_digits_are_asked_about_in_digits():
    table = table_of(lambda score, _: days(score).dt.strftime("%Y%m%d").astype(int))
    model = forest(table)
    for evidence in (20200000, 20209999), ("2020-01-01", "2020-12-31"):
        assert model.sample(200, {"x": evidence}, random_state=0)["x"].between(20200101, 20201231).all()
    assert 20191201 <= model.query("x").mean <= 20200131
    tree = av.DecisionTree(max_depth=1).fit(table[["x"]], table["kind"])
    assert int(av.to_networkx(tree).edges[0, 1]["condition"].split()[-1]) in set(table["x"])


@pytest.mark.parametrize("learn", [forest, circuit])
def test_a_year_weighs_no_more_than_it_does_in_the_table(learn):
    table = av.load_dataset("penguins").rename(columns={"species": "kind"})
    shares = table["kind"][table["year"] == 2009].value_counts(normalize=True).sort_index()
    assert learn(table).query("kind", {"year": 2009}).tolist() == pytest.approx(shares.tolist(), abs=0.06)


@settings(max_examples=4)
@given(
    st.sampled_from([1e-6, 0.3048, 2.54, 1e9]), st.sampled_from([0, -273.15, 32]), st.sampled_from(["auto", "ranks"])
)
@pytest.mark.parametrize("column", ["size", "rating", "debt"])
@pytest.mark.parametrize("learn", FAMILIES)
def test_units_change_no_posterior_of_another_column(learn, column, factor, shift, numbers):
    table = table_of(lambda score, rng: np.where(score > 0, rng.lognormal(3, 1, 200).round(), 0), 200)
    table = table.rename(columns={"x": "debt"}).assign(rating=np.digitize(table["size"], np.arange(-2, 2, 0.5)))
    table, more = table.mask(np.eye(200, 4, dtype=bool) & [True, True, False, True]), {"numbers": numbers}
    more = {} if learn is av.learn_compositional else more
    converted = table.assign(**{column: (table[column] + shift) * factor})
    models = learn(table, **more), learn(converted, **more)
    for row in range(5, 9):
        first, second = (
            m.query("kind", t.drop(columns="kind").iloc[row]) for m, t in zip(models, (table, converted), strict=True)
        )
        assert first.tolist() == pytest.approx(second.tolist(), abs=1e-5)


def test_iris_keeps_the_texts_leaves():
    table = av.load_dataset("iris").rename(columns={"species": "kind"})
    assert not any(variable.scale.knots for variable in schema_of(forest(table)) if not variable.size)
    assert np.array_equal(forest(table).log_likelihood(table), forest(table, numbers="normal").log_likelihood(table))


@pytest.mark.parametrize("learn", FAMILIES)
def test_a_range_is_evidence_on_ordered_categories(learn):
    sizes = pd.CategoricalDtype(["tiny", "small", "medium", "large", "huge"], ordered=True)
    table = table_of(lambda score, _: pd.Categorical.from_codes(np.digitize(score, [-9, -0.5, 0.5, 1.5]), dtype=sizes))
    table["kind"] = table["kind"].astype(pd.CategoricalDtype(["low", "high"], ordered=True))
    model = loaded(saved(learn(table)))
    assert model.query("kind", {"x": ("tiny", "medium")}).equals(model.query("kind", {"x": ["small", "medium"]}))
    assert model.query("x", {"kind": ("high", None)}).equals(model.query("x", {"kind": "high"}))
    assert model.query("kind").index.tolist() == ["low", "high"] and model.sample(2)["x"].dtype == sizes
    with pytest.raises(ValueError, match="runs between two of 'tiny'"):
        model.query("kind", {"x": ("small", "vast")})


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("learn", FAMILIES)
def test_labels_that_are_digits_sort_as_numbers(learn, dtype):
    labels = pd.Series(["10", "9", "2", "11+"] * 10, dtype=dtype)
    model = learn(pd.DataFrame({"x": labels, "kind": labels.iloc[::-1].to_numpy()}))
    assert model.query("x").index.tolist() == model.query("kind").index.tolist() == ["2", "9", "10", "11+"]
    assert list(getattr(model, "classes_", np.unique(labels))) == list(np.unique(labels))


@pytest.mark.parametrize("learn", [forest, circuit])
def test_no_posterior_spills_over_the_cliff_at_which_a_column_starts(learn):
    table = table_of(lambda _, rng: 18 + np.floor(60 * rng.beta(1.3, 3, 2000)), 2000)
    answer, young = learn(table).query("x", {"x": (None, 25)}), table["x"][table["x"] <= 25]
    assert (answer.mean, answer.std) == pytest.approx((young.mean(), young.std()), abs=0.4)


@pytest.mark.parametrize("kind", [av.RandomForest, av.GenerativeForest])
@pytest.mark.parametrize("learned", ["float32", "float64"])
def test_rows_of_either_width_get_the_same_answers(kind, learned):
    table = table_of(lambda score, _: (20 + 3 * score).round(1), 200)
    X = table.drop(columns="kind")
    model = kind(n_estimators=5, random_state=0).fit(X.astype(learned), table["kind"])
    for dtype in "float32", "Float32", "float32[pyarrow]", "float64":
        assert model.predict_proba(X.astype(dtype)) == pytest.approx(model.predict_proba(X.astype(learned)))
