"""Holes that fall more on some rows than on others, by a cell that is there. The whole table is the truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import aitools_viz as av

RNG = np.random.default_rng(0)
X = RNG.normal(size=1200)
WHOLE = pd.DataFrame({"x": X, "y": X + RNG.normal(0, 0.5, len(X))})
IS_HOLE = RNG.random(len(X)) < expit(1.2 * X - 0.3)
HOLED = WHOLE.assign(y=WHOLE["y"].mask(IS_HOLE))
LEARNERS = {
    "density forest": lambda table: av.DensityForest(30, random_state=0).fit(table),
    "circuit": lambda table: av.learn_spn(table, numbers="ranks", random_state=0),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_column_is_not_taken_to_be_like_its_known_cells(name):
    model = LEARNERS[name](HOLED)
    assert HOLED["y"].mean() < WHOLE["y"].mean() - 0.35
    assert model.query("y").mean == pytest.approx(WHOLE["y"].mean(), abs=0.1)
    assert model.query("y", {"x": (0.7, None)}).mean == pytest.approx(WHOLE["y"][X > 0.7].mean(), abs=0.2)
    assert (model.impute(HOLED) - WHOLE)["y"][IS_HOLE].mean() == pytest.approx(0, abs=0.15)
