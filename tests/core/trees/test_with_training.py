from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import aitools_viz as av
from aitools_viz.core.trees.estimators import fit_of, set_fit
from aitools_viz.core.trees.restoring import with_training
from tests.core.trees.test_conversion import numbers
from tests.reference.trees import check_rows, mixed_table


@pytest.mark.parametrize("model", [RandomForestClassifier(3, random_state=0), av.RandomForest(3, random_state=0)])
def test_other_rows_are_refused(model):
    X, y = numbers()
    model.fit(X, y)
    for other in [(X[:100], y[:100]), (X[::-1], y[::-1]), (X, y[::-1])]:
        with pytest.raises(ValueError, match="not the rows"):
            with_training(model, *other)
    with pytest.raises(ValueError, match="'maybe'"):
        with_training(model, X, y.replace("no", "maybe"))


@pytest.mark.parametrize("knows_seed", [True, False])
@pytest.mark.parametrize("model", [av.RandomForest(3), av.DecisionTree()])
def test_a_model_without_rows_gets_them_back(model, knows_seed):
    X, y = mixed_table(0, holes=0.2)
    originals = fit_of(model.set_params(random_state=1).fit(X, y)).trees
    bare = [replace(tree, rows=tree.rows[:0], weights=tree.weights[:0]) for tree in originals]
    set_fit(model, replace(fit_of(model), trees=tuple(bare), training=None, seed=model.seed_ if knows_seed else None))
    filled = with_training(model, X, y)
    np.testing.assert_array_equal(filled.predict_proba(X), model.predict_proba(X))
    for tree, original in zip(fit_of(filled).trees, originals, strict=True):
        check_rows(tree, fit_of(filled).training, counts=knows_seed)
        assert list(tree.rows) == list(original.rows) if knows_seed else sorted(tree.rows) == list(range(len(X)))
