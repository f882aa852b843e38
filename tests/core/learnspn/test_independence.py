from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aitools_viz.core.learnspn import independence
from aitools_viz.core.learnspn.independence import TEST_NAMES, dependent_groups, pair_tests
from tests.reference.learnspn import groups, pair_test


@given(st.integers(0, 2**32), st.integers(1, 150), st.sampled_from([0, 0.2, 0.7]))
def test_every_pair_matches_scipy_with_ties_and_holes(seed, n, holes):
    rng = np.random.default_rng(seed)
    rows = np.floor((rng.random((n, 1)) + rng.random((n, 7))) * [1e6, 1, 2, 20, 3, 0, 1e6])
    rows[rng.random(rows.shape) < holes] = np.nan
    is_categorical = np.array([False, True, False, True, True, False, False])
    result = pair_tests(rows, is_categorical)
    np.testing.assert_array_equal(result.p_values, result.p_values.T)
    for i, j in combinations(range(7), 2):
        x, y = rows[~np.isnan(rows[:, [i, j]]).any(axis=1)][:, [i, j]].T
        if min(len(set(x)), len(set(y))) < 2:
            assert result.p_values[i, j] == 1 and np.isnan(result.statistics[i, j])
        elif len(x) > 2:
            name, expected = pair_test(x, y, is_categorical[i], is_categorical[j])
            assert TEST_NAMES[result.tests[i, j]] == name
            assert result.statistics[i, j] == pytest.approx(expected.statistic, abs=1e-9)
            assert result.p_values[i, j] == pytest.approx(expected.pvalue, rel=1e-6)


def test_without_ties_tau_is_the_mean_product_of_signs():
    rows = np.random.default_rng(0).normal(size=(40, 2))
    expected = np.mean([np.sign(a - b).prod() for a, b in combinations(rows, 2)])
    assert pair_tests(rows, np.zeros(2, bool)).statistics[0, 1] == pytest.approx(expected)


def test_a_large_table_is_tested_in_parts_with_the_same_result(monkeypatch):
    rows, is_categorical = np.random.default_rng(0).integers(4, size=(60, 5)).astype(float), np.arange(5) % 2 == 0
    whole = pair_tests(rows, is_categorical)
    monkeypatch.setattr(independence, "_QUICK", 0)
    np.testing.assert_array_equal(pair_tests(rows, is_categorical).p_values, whole.p_values)


def test_chi_square_on_quantiles_finds_what_kendall_cannot():
    x = np.linspace(-1, 1, 200)
    rows, neither = np.column_stack([x, x * x, np.full(200, np.nan)]), np.zeros(3, bool)
    assert pair_tests(rows, neither).p_values[0, 1] > 0.5
    assert pair_tests(rows, neither, "chi-square").p_values[0].tolist() == pytest.approx([1, 0, 1], abs=1e-9)
    np.testing.assert_array_equal(rows[:, 0], x)
    np.testing.assert_array_equal(pair_tests(rows, ~neither, "kendall").p_values, pair_tests(rows, neither).p_values)


def test_a_function_gets_complete_pairs_and_must_give_a_p_value():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    rows[:5, 0] = np.nan
    assert pair_tests(rows, np.zeros(2, bool), stats.pearsonr).p_values[1, 0] == stats.pearsonr(*rows[5:].T).pvalue
    for wrong in 3.2, None, (0.1, 0.2), True:
        with pytest.raises(ValueError, match="p-value from 0 to 1"):
            pair_tests(rows, np.zeros(2, bool), lambda x, y, wrong=wrong: wrong)


@given(st.integers(0, 2**32), st.integers(1, 20))
def test_groups_are_the_connected_components(seed, m):
    p_values = np.random.default_rng(seed).random((m, m))
    p_values = np.minimum(p_values, p_values.T)
    np.testing.assert_array_equal(dependent_groups(p_values, 0.05), groups(p_values < 0.05))
