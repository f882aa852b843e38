import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.base import clone

import aitools_viz as av
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.trees import ranks
from aitools_viz.core.trees.estimators import fit_of, plan_of
from aitools_viz.core.trees.tree import same_tree


@pytest.mark.parametrize("rows", [1, 63, 70_001])
@pytest.mark.parametrize("cached_bytes", [0, 10**9], ids=["by row", "by column"])
def test_packed_ranks_are_the_dense_ranks_with_holes_last(monkeypatch, rows, cached_bytes):
    monkeypatch.setattr(ranks, "_CACHED_BYTES", cached_bytes)
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.permutation(rows) % levels + 0.5 for levels in (1, 2, 3, 4, 16, 17, 256, 257, 2**16, rows)]
    )
    X = np.hstack([X, np.where(rng.random(X.shape) < 0.1, np.nan, X)])
    columns = ranks.rank_columns(X, Schema.infer(pd.DataFrame(X)), "threshold")
    for j, column in enumerate(np.nan_to_num(X, nan=np.inf).T):
        assert np.array_equal(ranks.ranks_of(columns, j, np.arange(rows)), rankdata(column, "dense") - 1)


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 2), ("entropy", 5)])
@pytest.mark.parametrize("family", ["threshold-subset", "threshold-single"])
def test_rare_flags_listed_by_row_give_the_trees_of_looking_them_up(monkeypatch, criterion, classes, family):
    rng = np.random.default_rng(0)
    X = (rng.random((400, 40)) < np.linspace(0, 0.4, 40)).astype(float)
    y = np.digitize(X @ rng.normal(size=40), np.linspace(-2, 2, classes + 1)[1:-1])
    X[:, 1], X[:, 2], X[:, 3] = rng.random(400), 5 + X[:, 20], np.where((y == 0) & (X[:, 30] == 1), np.nan, 7)
    settings = {"criterion": criterion, "split_family": family, "max_features": 12, "random_state": 0}
    forest, tree = av.RandomForest(3, n_jobs=1, **settings).fit(X, y), av.DecisionTree(**settings).fit(X, y)
    slots = plan_of(forest).columns.about["slot"]
    assert slots[1] == slots[39] == -1 and (slots[2:20] >= 0).all()
    assert same_tree(fit_of(av.grow_tree(X, y, **settings).finish()).tree, fit_of(tree).tree)

    monkeypatch.setattr(ranks, "_FEWEST_LOOKS", np.inf)
    assert not len(plan_of(forest).columns.lists)
    for model in forest, tree:
        assert all(map(same_tree, fit_of(model).trees, fit_of(clone(model).fit(X, y)).trees))
