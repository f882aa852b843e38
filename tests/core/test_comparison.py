import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.comparison import binned, compare_families, free_parameters


def test_the_baseline_is_the_product_of_the_frequencies_and_every_family_beats_it():
    table = av.load_dataset("asia")
    train, test = table[:4000], table[4000:]
    *families, baseline = compare_families(train, test, "D")
    by_hand = sum(np.log(test[name].map(train[name].value_counts(normalize=True))).mean() for name in table)
    assert (baseline.log_likelihood, baseline.parameters) == (pytest.approx(by_hand, abs=1e-3), 8)
    # The network that the sample came from has an entropy of 2.24.
    assert all(-2.4 < score.log_likelihood < -2.1 and score.learning_seconds > 0 for score in families)


def test_awkward_columns_give_finite_scores():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": [f"t{n}" for n in rng.integers(0, 150, 300)], "mass": rng.normal(size=300)})
    table = table.assign(day=pd.date_range("2024", periods=300), none=np.nan, same=1, y=["a", "b", None] * 100)
    train, test = binned(table[:200], table[200:])
    assert train.nunique().to_dict() == {"town": 30, "mass": 5, "day": 5, "same": 1, "y": 2}
    assert test["town"].isna().tolist() == (~table["town"][200:].isin(table["town"][:200])).tolist()
    for target in ("y", "mass"):
        assert all(-20 < score.log_likelihood < 0 for score in compare_families(table[:200], table[200:], target))


def test_free_parameters_of_a_mixture():
    def part(p):
        return av.Product([av.Categorical("a", {1: p, 2: 1 - p}), av.Categorical("b", {1: p, 2: 0.5 - p, 3: 0.5})])

    assert free_parameters(av.Circuit(av.Sum([part(0.1), part(0.2)], [0.5, 0.5]))) == 1 + 2 * (1 + 2)
