"""The four questions on every kind of density model, with every kind of column."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av
from tests.core.data.columns import AWKWARD

DAY = pd.Timedelta(days=1)
LEARNERS = {
    "forest": lambda table: av.GenerativeForest(n_estimators=3, random_state=0).fit(
        table.iloc[:, :-1], table.iloc[:, -1]
    ),
    "spn": lambda table: av.learn_spn(table, random_state=0),
    "compositional": av.learn_compositional,
}


def visits(names=("day", "stay", "paid", "late")):
    rng = np.random.default_rng(0)
    is_late = rng.random(120) < 0.5
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60, 120) + 200 * is_late, "D")
    columns = day, pd.to_timedelta(rng.integers(1, 500, 120), "h"), rng.random(120) < 0.3, is_late
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@pytest.mark.parametrize("names", [("day", "stay", "paid", "late"), (3, 0, 7, 1)])
@pytest.mark.parametrize("learner", LEARNERS)
def test_dates_booleans_arrays_and_integer_names(learner, names):
    table, (day, _, _, late) = visits(names), names
    model = LEARNERS[learner](table)
    assert model.variables == names
    scores = model.log_likelihood(table)
    assert np.isfinite(scores).all()
    assert model.log_likelihood(table.to_numpy()) == pytest.approx(scores)
    assert model.log_likelihood(table.iloc[:, ::-1]) == pytest.approx(scores)
    assert model.query(late, {day: ("2024-08-20", None)})[True] > 0.9
    rows = model.sample(50, {day: ("2024-01-10", "2024-01-12"), late: False}, random_state=0)
    assert rows[day].between("2024-01-10", "2024-01-12").all() and rows[late].dtype == bool and not rows[late].any()
    holed = table.mask(np.eye(120, 4, dtype=bool))
    for method in "expected", "draw":
        filled = model.impute(holed, method, random_state=0)
        assert filled.notna().all(axis=None) and filled.dtypes.equals(holed.dtypes)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_posterior_of_dates_takes_and_gives_dates(zone):
    days = pd.Series(pd.date_range("2024-01-01", periods=31, tz=zone))
    model = av.learn_spn(days.to_frame("day"))
    posterior, normal = model.query("day"), stats.norm(15, np.arange(31).std())
    assert (posterior.mean - days[0]) / DAY == pytest.approx(15)
    assert posterior.std / DAY == pytest.approx(normal.std())
    assert posterior.pdf(days) == pytest.approx(normal.pdf(np.arange(31)))
    assert posterior.cdf("2024-01-11") == posterior.cdf(days[10]) == pytest.approx(normal.cdf(10))
    assert list((posterior.quantile([0.1, 0.9]) - days[0]) / DAY) == pytest.approx(normal.ppf([0.1, 0.9]))
    assert posterior.quantile(0) == days[0] and "mean 2024-01-16" in repr(posterior)
    known = model.query("day", {"day": days[3]})
    assert (known.mean, known.std, known.quantile(0.2)) == (days[3], 0 * DAY, days[3])


def test_a_posterior_of_durations_takes_and_gives_durations():
    posterior = av.learn_spn(visits()).query("stay")
    assert posterior.cdf(posterior.quantile(0.3)) == pytest.approx(0.3)
    assert 5 * DAY < posterior.mean < 15 * DAY


def test_a_posterior_names_what_it_cannot_read():
    with pytest.raises(ValueError, match="'x' takes numbers, not 'tall'"):
        av.Circuit(av.Normal("x", 0, 1)).query("x").cdf("tall")
    with pytest.raises(ValueError, match="'day' must hold dates"):
        av.learn_spn(visits()).query("day").cdf("soon")


@pytest.mark.parametrize("seed", ["a", -1, 0.5])
def test_a_bad_seed_is_named(seed):
    model = av.Circuit(av.Normal("x", 0, 1))
    for call in (
        lambda: model.sample(1, random_state=seed),
        lambda: model.impute([[np.nan]], "draw", seed),
        lambda: av.learn_spn(visits(), random_state=seed),
        lambda: av.distributions.normal().sample(1, seed),
    ):
        with pytest.raises(ValueError, match="random_state must be"):
            call()


@pytest.mark.parametrize("name", [*AWKWARD, "calendar days"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_any_type_of_column_is_filled_with_its_like_after_saving(learner, name):
    column = AWKWARD.get(name, pd.Series([datetime.date(2024, 1, 1), None, datetime.date(2024, 2, 1)]))
    table = pd.concat([column.to_frame("v").assign(kind=["a", "a", "b"])] * 20, ignore_index=True)
    av.save(LEARNERS[learner](table), file := io.BytesIO())
    model, is_seen = av.load(io.BytesIO(file.getvalue())), table["v"].notna()
    assert model.sample(20, random_state=0)["v"].notna().all()
    for method in "expected", "draw":
        filled = model.impute(table, method, random_state=0)["v"]
        assert filled.notna().all() and filled[is_seen].tolist() == table["v"][is_seen].tolist()
        if name in ("decimals", "arrow decimals", "calendar days", "arrow dictionary"):
            assert filled.dtype == column.dtype and set(map(type, filled)) == {type(column[0])}


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_ordered_category_stays_ordered_after_saving(learner):
    size = pd.Categorical(["S", "L", "M"] * 10, ["S", "M", "L"], ordered=True)
    av.save(LEARNERS[learner](pd.DataFrame({"size": size, "kind": ["a", "b"] * 15})), file := io.BytesIO())
    assert av.load(io.BytesIO(file.getvalue())).sample(5)["size"].dtype == size.dtype


@pytest.mark.parametrize("dtype", [float, "string", "datetime64[us]"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_nothing_is_made_up_for_an_empty_column(learner, dtype):
    table = visits().assign(day=pd.Series([None] * 120, dtype=dtype))
    with pytest.warns(av.DataWarning, match="'day'"):
        av.save(LEARNERS[learner](table), file := io.BytesIO())
        model = av.load(io.BytesIO(file.getvalue()))
        assert model.impute(table).equals(table)
    assert model.sample(5).reindex(columns=["day"]).isna().all(axis=None)


@pytest.mark.parametrize("learner", LEARNERS)
def test_holes_in_a_misnamed_column_are_not_passed_over_in_silence(learner):
    table = visits()
    with pytest.warns(av.DataWarning, match="does not know 'payed', so the holes there stay"):
        LEARNERS[learner](table).impute(table.mask(np.eye(120, 4, dtype=bool)).rename(columns={"paid": "payed"}))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_column_needs_a_name(learner):
    with pytest.raises(ValueError, match="None or NaN"):
        LEARNERS[learner](visits((np.nan, "stay", "paid", "late")))
