from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av


def test_pool_agrees_with_statsmodels():
    from statsmodels.imputation.mice import MICE

    rng = np.random.default_rng(0)
    estimates, variances = rng.normal(size=(6, 3)), rng.random((6, 3))
    peer = MICE("", None, None)
    peer.exog_names, peer.endog_names = [*"abc"], "y"
    peer.results_list = [
        SimpleNamespace(_results=SimpleNamespace(params=own, cov_params=lambda v=v: np.diag(v), scale=1.0), scale=1.0)
        for own, v in zip(estimates, variances, strict=True)
    ]
    theirs, ours = peer.combine(), av.pool(estimates, variances)
    assert ours["estimate"].to_numpy() == pytest.approx(theirs.params)
    assert ours["std_error"].to_numpy() == pytest.approx(theirs.bse)
    assert ours["missing_information"].to_numpy() == pytest.approx(theirs.frac_miss_info)


@pytest.mark.parametrize("df", [None, 12])
def test_the_degrees_of_freedom_are_barnard_and_rubins(df):
    # The variance between is 1, and within 2.
    rise = (1 + 1 / 3) * 1 / 2
    old = 2 * (1 + 1 / rise) ** 2
    freedom = old if df is None else 1 / (1 / old + 1 / (13 / 15 * 12 / (1 + rise)))
    found = av.pool([1, 2, 3], [1, 2, 3], df).iloc[0]
    assert found["df"] == pytest.approx(freedom)
    assert (found["low"], found["high"]) == pytest.approx(stats.t.interval(0.95, freedom, 2, np.sqrt(2 + 4 / 3)))


def test_pool_matches_names_and_takes_results_that_do_not_vary():
    found = av.pool([pd.Series({"a": 1, "b": 5})] * 2, [pd.Series({"b": 0, "a": 4})] * 2)
    assert found.loc["a"].tolist() == pytest.approx([1, 2, np.inf, 1 - 3.919928, 1 + 3.919928, 0])
    assert found.loc["b", ["low", "high"]].tolist() == [5, 5]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1], [1]), "at least 2"),
        (([1, 2], [1, 2, 3]), "2 × 1 and variances 3 × 1"),
        (([1, 2], [1, -1]), "negative"),
        (([1, np.nan], [1, 1]), "missing or infinite"),
        ((np.ones((2, 2)), np.ones((2, 2, 2))), "diagonal"),
        (([{"a": 1}] * 2, [{"b": 1}] * 2), "variances of 'b'"),
        (([1, 2], [1, 1], 0), "df must"),
    ],
)
def test_pool_refuses_in_words(arguments, words):
    with pytest.raises(ValueError, match=words):
        av.pool(*arguments)


def test_draws_keep_a_slope_that_the_known_rows_alone_get_wrong():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 3000))
    y = x + z / 2 + rng.normal(size=3000)
    table = pd.DataFrame({"x": np.where(rng.random(3000) < 1 / (1 + np.exp(-1.5 * y)), np.nan, x), "z": z, "y": y})
    table.loc[::10, "z"] = np.nan

    def slope(rows):
        return np.linalg.lstsq(rows[["x", "z"]].assign(one=1), rows["y"])[0][0]

    assert slope(table.dropna()) < 0.85
    assert np.mean([slope(own) for own in av.multiple_impute(table, 4)]) == pytest.approx(1, abs=0.06)


def test_the_tables_differ_only_in_the_holes_and_a_seed_repeats_them():
    table = av.load_dataset("penguins").set_index("island", drop=False)
    first, second = av.multiple_impute(table, 2)
    for filled in first, second:
        pd.testing.assert_frame_equal(filled.mask(table.isna().to_numpy()), table)
        assert filled.notna().all(axis=None) and (filled["body_mass_g"] % 25 == 0).all()
    assert not first.equals(second) and first.equals(av.multiple_impute(table, 1)[0])
    with pytest.raises(ValueError, match="m must be"):
        av.multiple_impute(table, 0)
