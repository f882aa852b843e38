import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.utils.estimator_checks import check_estimator

import aitools_viz as av
from aitools_viz.core.filling import columns
from aitools_viz.core.filling.imputer import fill_holes, fillers_of
from aitools_viz.core.filling.linear import ridge
from aitools_viz.core.filling.normal import Normal
from aitools_viz.core.filling.recovery import recovery
from aitools_viz.core.reporting import collecting, listening
from aitools_viz.graphs.likeness import recovery_chart


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(columns, "_MOST_TREES", 2)
    monkeypatch.setattr(columns, "_FEWEST_TREES", 2)


def fitted(table):
    return av.Imputer(0, n_jobs=1).fit(table)


@pytest.fixture(scope="module")
def typed():
    """Columns of every type that follow one number, without holes and with them."""
    rng = np.random.default_rng(0)
    k = rng.integers(0, 30, 90)
    whole = pd.DataFrame(
        {
            "id": [f"P{i:04}" for i in range(90)],
            "count": pd.array(5 * k, "Int64"),
            "single": (k / 4).astype(np.float32),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * k, "D"),
            "size": pd.Categorical.from_codes(k // 10, ["S", "M", "L"], ordered=True),
            "flag": pd.array(k > 14, "boolean"),
            7: np.where(k % 2, "odd", "even"),
        }
    ).set_axis(pd.MultiIndex.from_arrays([k % 2, k % 3]))
    holed = whole.mask(rng.random(whole.shape) < 0.1)
    with pytest.warns(av.DataWarning, match="'id'"):
        return whole, holed, fitted(holed)


def test_it_passes_the_checks_of_scikit_learn(few_trees):
    check_estimator(av.Imputer(n_jobs=1), on_skip=None)


def test_types_index_and_known_cells_stay_and_fills_are_possible_values(typed):
    whole, holed, imputer = typed
    before = holed.copy()
    with collecting() as notices:
        filled = imputer.transform(holed)
    assert notices == ["Nothing was learned of 'id', so the holes there stay."]
    pd.testing.assert_frame_equal(holed, before)
    pd.testing.assert_frame_equal(filled.mask(holed.isna().to_numpy()), holed)
    assert filled.isna().sum().tolist() == [holed["id"].isna().sum(), *[0] * 6]
    assert (filled["count"] % 5 == 0).all() and (filled["day"].dt.day_of_week == 0).all()
    assert (filled["count"] - whole["count"].to_numpy()).abs().max() <= 15
    assert (filled["size"].to_numpy() == whole["size"].to_numpy()).mean() > 0.97


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_a_file_a_pickle_and_fill_holes_give_the_same(typed):
    _, holed, imputer = typed
    av.save(imputer, file := io.BytesIO())
    filled = imputer.transform(holed)
    for copy in av.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(imputer)):
        pd.testing.assert_frame_equal(copy.transform(holed), filled)
    pd.testing.assert_frame_equal(fill_holes(holed), filled)
    trees = [t for filler in fillers_of(imputer)[1] for forest in filler.blends[0].forests for t in forest]
    assert trees and not any(len(tree.rows) for tree in trees) and b"P00" not in pickle.dumps(imputer)


def test_a_trend_is_followed_to_its_ends():
    rng = np.random.default_rng(0)
    a = rng.normal(size=500)
    table = pd.DataFrame({"a": a, "b": 2 * a + 0.1 * rng.normal(size=500), "side": a > 0})
    new = pd.DataFrame({"a": [-2, -0.5, 0.5, 2], "b": np.nan, "side": [False, False, True, True]})
    assert fitted(table).transform(new)["b"].tolist() == pytest.approx([-4, -1, 1, 4], abs=0.1)


def test_complete_rows_teach_what_holds_where_two_cells_are_missing():
    x = np.random.default_rng(0).uniform(-3, 3, 600)
    imputer = fitted(pd.DataFrame({"x": x, "square": x**2, "noise": np.sin(1e3 * x)}))
    found = imputer.transform(pd.DataFrame({"x": [-2.5, 1, None], "square": np.nan, "noise": 0.0}))["square"]
    assert found[:2].tolist() == pytest.approx([6.25, 1], abs=0.4) and 2 < found[2] < 4


def test_a_far_code_is_not_averaged_with_the_rest():
    rng = np.random.default_rng(0)
    start = rng.integers(1990, 2020, 200)
    is_open = rng.random(200) < 0.3
    table = pd.DataFrame({"start": start, "open": is_open, "end": np.where(is_open, 9999, start + 3)})
    new = pd.DataFrame({"start": 2000, "open": [True, False, None], "end": np.nan})
    av.save(fitted(table), file := io.BytesIO())
    assert av.load(io.BytesIO(file.getvalue())).transform(new)["end"].tolist() == pytest.approx(
        [9999, 2003, 2003], abs=1
    )


def test_an_end_never_comes_before_its_start_and_stays_near_it():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, 300), "D")
    table = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(rng.poisson(1, 300), "D")})
    holed = table.mask(rng.random(table.shape) < 0.15)
    av.save(fitted(holed), file := io.BytesIO())
    for filled in av.load(io.BytesIO(file.getvalue())).transform(holed), *av.multiple_impute(holed, 1):
        days = (filled["end"] - filled["start"]).dt.days
        assert days.min() >= 0 and days[holed.notna().any(axis=1)].max() <= 7


def test_very_many_labels_are_voted_on():
    code = np.arange(400) % 50
    table = pd.DataFrame({"x": 3 * code, "town": [f"t{own}" for own in code]})
    av.save(fitted(table), file := io.BytesIO())
    filled = av.load(io.BytesIO(file.getvalue())).transform(table.assign(town=None).head(50))
    assert (filled["town"] == table["town"].head(50)).mean() >= 0.98


def test_a_wide_table_finds_the_columns_that_matter():
    rows = np.random.default_rng(0).normal(size=(150, 500))
    rows[:, 0], rows[:, 1] = rows[:, 499] - rows[:, 250], rows[:, 300] ** 2
    holed = rows.copy()
    holed[:30, :2] = np.nan
    errors = (fill_holes(holed) - rows)[:30, :2].std(axis=0) / rows[:30, :2].std(axis=0)
    assert errors[0] < 0.1 and errors[1] < 0.7


def test_another_librarys_frame_comes_back_as_one(few_trees):
    table = pl.DataFrame({"n": [1, 2, None, 2, 8, 9, 8, 9], "kind": [*"aaaabbb", None]})
    filled = av.Imputer(0).fit_transform(table)
    assert filled.schema == table.schema and filled.null_count().row(0) == (0, 0)


def test_a_new_label_stays_and_a_lacking_column_is_told(few_trees):
    imputer = fitted(pd.DataFrame({"kind": [*"aabb"], "n": [2, 2, 2, 2], "other": [1.5, 2, 3, 4]}))
    with collecting() as notices:
        filled = imputer.transform(pd.DataFrame({"n": [None, 3], "kind": ["c", None]}))
    assert filled["n"].tolist() == [2, 3] and filled["kind"][0] == "c" and filled["kind"][1] in "ab"
    assert len(notices) == 2 and "'other'" in notices[0] and "'c'" in notices[1]


CELLS = [st.sampled_from(own) for own in ([0, 1], [-1e300, 1e-300, 2.5, 1e300], [1, 2, 3, 9999], [*"abc"], [7.0])]


@settings(max_examples=8)
@given(st.lists(st.tuples(*(own | st.none() for own in CELLS)), min_size=1, max_size=8))
def test_any_small_table_is_filled_with_its_own_values(rows):
    table = pd.DataFrame(rows)
    with collecting():
        found = fill_holes(table), *av.multiple_impute(table, 1)
    for filled in found:
        for name, column in table.items():
            assert set(filled[name].dropna()) == set(column.dropna())
            assert filled[name].count() == len(table) * column.notna().any()
            assert (filled[name] == column)[column.notna()].all()


def test_progress_is_told_in_columns(few_trees):
    class Heard(list):
        def progress(self, *told):
            self.append(told)

    with listening(heard := Heard()):
        av.Imputer(0).fit(np.random.default_rng(0).random((20, 3)))
    assert heard == [("Learning the columns", done, 3) for done in range(4)]


def test_recovery_tells_what_can_be_filled_from_what_cannot():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    table = pd.DataFrame({"x": x, "side": np.where(x > 0, "up", "down"), "noise": 10 * rng.normal(size=300)})
    found = recovery(table.assign(rare=[1.5, 2.5, *[None] * 298]))
    assert found["measure"].to_dict() == {"x": "error", "side": "right", "noise": "error"}
    assert (found["hidden"] == 60).all() and found.loc["side", "imputer"] > 0.95
    # The sign of a normal explains 2/π of its variance.
    assert found.loc[["x", "noise"], "gain"].tolist() == pytest.approx([1 - np.sqrt(1 - 2 / np.pi), 0], abs=0.12)
    assert found.loc["noise", "baseline"] == pytest.approx(10, rel=0.25)
    assert recovery_chart(found).layers[0].right.tolist() == found["gain"].tolist()


def test_the_ridge_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, 0] + rng.normal(size=40)
    peer = RidgeCV(40 * 10.0 ** np.arange(-7, 3.1, 0.5)).fit(X, y)
    slopes, unseen = ridge(X, y[:, None])
    assert slopes[:, 0] == pytest.approx([*peer.coef_, peer.intercept_])
    others = np.arange(40) % 8 > 0
    without = Ridge(peer.alpha_, fit_intercept=False).fit(X[others], y[others] - y.mean())
    assert unseen[::8, 0] == pytest.approx(without.predict(X[::8]) + y.mean())


def test_the_normal_is_learned_from_holes_and_gives_conditional_means():
    rng, covariance = np.random.default_rng(0), np.array([[1, 0.9, 0.5], [0.9, 1, 0.4], [0.5, 0.4, 2]])
    rows = rng.multivariate_normal([1, 2, 3], covariance, 4000)
    rows[(rows[:, 0] > 1.5) & (rng.random(4000) < 0.7), 1] = rows[rng.random(4000) < 0.2, 2] = np.nan
    normal = Normal.of(rows)
    assert normal.mean == pytest.approx([1, 2, 3], abs=0.06) and normal.covariance == pytest.approx(covariance, abs=0.1)
    for row, filled in zip(rows[:40], normal.completed(rows[:40]), strict=True):
        known, own = ~np.isnan(row), normal.covariance
        pull = np.linalg.solve(own[np.ix_(known, known)], (row - normal.mean)[known])
        assert filled == pytest.approx(normal.mean + own[:, known] @ pull)
