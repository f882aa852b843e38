import numpy as np
import pandas as pd
import pytest

import aitools_viz as av

SQUARE = av.Circuit(av.Product([av.Uniform("a", 0, 1), av.Uniform("b", 0, 1)]))


def test_the_rows_follow_the_model_given_the_condition_and_the_evidence():
    rows = SQUARE.sample(4000, {"b": (0, 0.5)}, 0, where=lambda rows: rows.a <= rows.b)
    assert rows.index.equals(pd.RangeIndex(4000)) and (rows.a <= rows.b).all()
    assert rows.mean().tolist() == pytest.approx([1 / 6, 1 / 3], abs=0.01)
    assert rows.equals(SQUARE.sample(4000, {"b": (0, 0.5)}, 0, where=[lambda rows: (rows.a <= rows.b)[::-1]]))


def test_every_family_takes_conditions_and_keeps_its_types():
    table = av.load_dataset("penguins").dropna()[["species", "sex", "body_mass_g"]]
    where = [lambda rows: rows.body_mass_g > 5000, lambda rows: np.array(rows.sex == "male")]
    for model in av.DensityForest(3, random_state=0).fit(table), av.CompositionalModel(table, [list(table)]):
        rows = model.sample(20, random_state=0, where=where)
        assert len(rows) == 20 and rows.body_mass_g.min() > 5000 and set(rows.sex) == {"male"}
        assert rows.dtypes.equals(model.sample(20).dtypes) and model.sample(0, where=where).shape == (0, 3)


@pytest.mark.parametrize(("limit", "words"), [(0, r"Only 0 of 10,000 drawn rows \(0%\)"), (3e-4, r"\(0\.0\d+%\)")])
def test_a_condition_that_almost_no_row_meets_is_refused_after_few_draws(limit, words):
    seen = []
    with pytest.raises(ValueError, match=words):
        SQUARE.sample(10**6, random_state=0, where=lambda rows: seen.append(len(rows)) or rows.a < limit)
    assert sum(seen) == 10_000


def test_a_rare_condition_is_met():
    assert SQUARE.sample(100, random_state=0, where=lambda rows: rows.a < 0.003)["a"].lt(0.003).sum() == 100


@pytest.mark.parametrize("where", ["a < b", {"a": 1}, lambda rows: True, lambda rows: rows.a, lambda rows: rows > 0])
def test_what_is_no_condition_is_refused(where):
    with pytest.raises(ValueError, match="where "):
        SQUARE.sample(5, where=where)
