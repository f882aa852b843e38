"""Many rows at once, which are divided node by node, against the pseudocode and against a few rows at a time."""

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.trees import prediction
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import BOTH_SIDES
from tests.reference import trees as reference


@pytest.mark.parametrize("holes", [0, 0.1])
@pytest.mark.parametrize(
    ("model", "family"), [(av.RandomForest, "threshold-subset"), (av.RandomForestRegressor, "threshold-single")]
)
def test_many_rows_in_any_layout_get_the_answers_of_the_pseudocode(model, family, holes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"real": rng.normal(size=4000).round(1), "flag": rng.random(4000) < 0.3})
    X["few"], X["many"] = rng.integers(5, size=4000), np.where(X["real"] > 0, rng.integers(300, size=4000), 255)
    X = X.astype(float).mask(rng.random(X.shape) < holes)
    y = (X["real"] > 0.5) * 1 + (X["flag"] == 1) + (X["few"] == 3) + (X["many"] % 2 == 1) + 2 * X["few"].isna()
    forest = model(3, split_family=family, max_depth=6, categorical=["few", "many"], random_state=0).fit(X, y)
    trees, rows = fit_of(forest).trees, fit_of(forest).training.X[:900]
    assert np.nanmax(rows[:, 3]) > 255 and any((tree.holes != BOTH_SIDES).any() for tree in trees) == bool(holes)

    by_few = np.concatenate([prediction.mean_predictions(trees, part) for part in np.split(rows, 10)])
    expected = [np.mean([reference.predict(tree, row) for tree in trees], axis=0) for row in rows[:200]]
    np.testing.assert_allclose(by_few[:200], expected)
    backwards, spaced = np.asfortranarray(rows[:, ::-1])[:, ::-1], np.asfortranarray(rows.repeat(2, axis=0))[::2]
    for laid_out in rows, np.asfortranarray(np.vstack([rows, rows]))[:900], backwards, spaced:
        np.testing.assert_array_equal(prediction.mean_predictions(trees, laid_out), by_few)
        np.testing.assert_array_equal(prediction.mean_predictions(trees, laid_out[:50]), by_few[:50])
        assert np.array_equal(prediction.reached_nodes(trees[0], laid_out), prediction.reached_nodes(trees[0], rows))


@pytest.mark.parametrize("rows", [0, 1, 1001])
def test_blocks_and_threads_change_no_answer(monkeypatch, rows):
    X, y = reference.mixed_table(0, 1001, holes=0)
    fit = fit_of(av.RandomForest(4, random_state=0).fit(X, y))
    whole = prediction.mean_predictions(fit.joined, fit.training.X)
    monkeypatch.setattr(prediction, "_ROWS_A_BLOCK", 600)
    monkeypatch.setattr(prediction, "_VISITS_WORTH_A_THREAD", 1)
    for threads in 1, 2, 3:
        assert np.array_equal(prediction.mean_predictions(fit.joined, fit.training.X[:rows], threads), whole[:rows])
