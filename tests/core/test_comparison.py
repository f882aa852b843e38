import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core import comparison
from aitools_viz.core.comparison import Mark, Score, best_for, binned, compare_families, free_parameters


def test_the_baseline_is_the_product_of_the_frequencies_and_every_family_beats_it(monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_TESTED", 14)  # too few to tell drawn rows apart, which takes seconds
    table = av.load_dataset("asia")
    train, test = table[:1500], table[4000:4300]
    *families, baseline = compare_families(train, test, "D")
    by_hand = sum(np.log(test[name].map(train[name].value_counts(normalize=True))).mean() for name in table)
    assert (baseline.log_likelihood, baseline.parameters) == (pytest.approx(by_hand, abs=3e-3), 8)
    # The network that the sample came from has an entropy of 2.24.
    assert all(
        -2.5 < score.log_likelihood < -2.0 and score.learning_seconds > 0 for score in families if score.parameters
    )
    assert baseline.marks["predicting"].value == pytest.approx((test["D"][:14] == train["D"].mode()[0]).mean())


def test_awkward_columns_give_finite_scores(monkeypatch):
    monkeypatch.setattr(comparison, "_MOST_TESTED", 14)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": [f"t{n}" for n in rng.integers(0, 150, 300)], "mass": rng.normal(size=300)})
    table = table.assign(day=pd.date_range("2024", periods=300), none=np.nan, same=1, y=["a", "b", None] * 100)
    train, test = binned(table[:200], table[200:])
    assert train.nunique().to_dict() == {"town": 30, "mass": 5, "day": 5, "same": 1, "y": 2}
    assert test["town"].isna().tolist() == (~table["town"][200:].isin(table["town"][:200])).tolist()
    scores = compare_families(table[:200], table[200:], None)
    assert all(-20 < score.log_likelihood < 0 for score in scores if score.family != "Imputer")
    assert all(np.isfinite(score.marks["filling"]).all() and "predicting" not in score.marks for score in scores)


def test_a_number_is_scored_by_the_error_of_the_model_that_the_user_would_get():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(240).round(2), "kind": rng.choice(["a", "b"], 240)})
    table["y"] = (10 * table["x"] + 3 * (table["kind"] == "a") + rng.normal(size=240)).round(1)
    train, test = table[:160], table[160:]
    forest, *_, baseline = scores = compare_families(train, test, "y")
    model = av.GenerativeForestRegressor(n_estimators=50, random_state=0).fit(train[["x", "kind"]], train["y"])
    for score, predicted in (forest, model.predict(test)), (baseline, train["y"].mean()):
        assert score.marks["predicting"].value == pytest.approx(np.sqrt(np.mean((predicted - test["y"]) ** 2)))
    assert baseline.marks["filling"].value == 0 and best_for(scores, "filling")[0].marks["filling"].value > 0.3


def test_advice_turns_on_no_chance_and_passes_over_copies():
    def named(job, closeness=0.5, **losses):
        marks = {name.replace("_", " "): {job: Mark(loss, loss, 0.02)} for name, loss in losses.items()}
        scores = [
            Score("", name, "", own, closeness if name == "forest" else 0.5, 0, 0, 0) for name, own in marks.items()
        ]
        return [score.short for score in best_for(scores, job)]

    assert named("predicting", circuit=0.19, forest=0.2, imputer=0.3, baseline=0.5) == ["forest", "circuit"]
    assert named("predicting", circuit=0.1, forest=0.2, baseline=0.5) == ["circuit"]
    assert named("predicting", forest=0.49, baseline=0.5) == []
    assert named("drawing", 0.9, forest=0.5, density_forest=0.6, baseline=0.9) == ["density forest"]


def test_free_parameters_of_a_mixture():
    def part(p):
        return av.Product([av.Categorical("a", {1: p, 2: 1 - p}), av.Categorical("b", {1: p, 2: 0.5 - p, 3: 0.5})])

    assert free_parameters(av.Circuit(av.Sum([part(0.1), part(0.2)], [0.5, 0.5]))) == 1 + 2 * (1 + 2)
