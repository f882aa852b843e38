import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.trees import ranks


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
