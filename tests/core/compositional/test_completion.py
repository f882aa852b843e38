"""Structures are scored on what was observed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.compositional import completion
from aitools_viz.core.compositional.cells import tabulate
from tests.core.compositional.test_searches import LEARNERS
from tests.reference import compositional as reference


def hidden(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def completed_and_expected(table):
    model = av.CompositionalModel(table, "(A,B)(B,C)", missing="level")
    cells = reference.all_cells(pd.DataFrame({name: model.query(name).index.to_series() for name in table}).ffill())
    joint = dict(zip(cells, np.exp(model.log_likelihood(pd.DataFrame(cells, columns=table.columns))), strict=True))
    found = completion.completed(tabulate(table), model._tree)
    rows = found.schema.decode(found.codes.T.astype(float)).itertuples(index=False, name=None)
    return dict.fromkeys(cells, 0) | dict(zip(rows, found.counts, strict=True)), reference.completions(table, joint)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_a_row_is_shared_among_its_completions(seed):
    found, expected = completed_and_expected(hidden(reference.random_table(seed, 3, 100), 0.3, seed))
    assert found == pytest.approx(expected, abs=0.01)


def test_draws_stand_in_for_too_many_completions(monkeypatch):
    monkeypatch.setattr(completion, "_MOST_COMPLETIONS", 0.01)
    table = hidden(reference.random_table(0, 3, 2000), 0.3)
    found, expected = completed_and_expected(table)
    assert sum(found.values()) == pytest.approx(2000) and found != pytest.approx(expected, abs=1)
    by_column = [[reference.marginal(counts, [j]) for j in range(3)] for counts in (found, expected)]
    assert all(ours == pytest.approx(theirs, rel=0.35) for ours, theirs in zip(*by_column, strict=True))


@given(st.integers(0, 999), st.sets(st.integers(2, 3)))
def test_a_link_is_judged_by_the_rows_that_have_its_set(seed, others):
    table, given = hidden(reference.random_table(seed, 4, 60), 0.3, seed), tuple(sorted(others))
    cells = tabulate(table)
    found = completion._Available(cells.schema, cells.codes, cells.counts).information(0, 1, given)
    assert 60 * found == pytest.approx(reference.observed_information(table, 0, 1, given), abs=1e-9)


@pytest.mark.parametrize("learn", LEARNERS)
@pytest.mark.parametrize("share", [0.03, 0.3, 0.8])
def test_columns_that_are_blank_together_stay_apart(learn, share):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.choice(list("xyz"), (800, 4)), columns=list("abcd"))
    table["d"] = table.c.where(rng.random(800) < 0.5, table.d)
    table.loc[rng.random(800) < share, ["a", "b"]] = None
    model = learn(table)
    assert (str(model), model.df) == ("(a)(b)(c,d)", 2 + 2 + 8)
    assert model.bic == pytest.approx(av.CompositionalModel(table, model.structure).bic)
    assert not learn(table, missing="level").implies("a", "b")


def test_a_hole_that_depends_on_another_column_is_no_link():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("xy"), (1000, 2)), columns=list("ab"))
    table.loc[(table.a == "x") & (rng.random(1000) < 0.7), "b"] = None
    assert str(av.learn_compositional(table)) == "(a)(b)"


@pytest.mark.parametrize("seed", range(3))
def test_asia_keeps_its_structure_with_a_fifth_hidden(seed):
    model = av.learn_compositional(hidden(av.load_dataset("asia"), 0.2, seed))
    edges = reference.edges(model.structure)
    assert {("D", "E"), ("E", "X")} <= edges and ("L", "X") not in edges


def test_a_wide_chain_is_found_though_no_row_is_complete():
    rng = np.random.default_rng(1)
    table = hidden(pd.DataFrame(np.cumsum(rng.random((600, 40)) < 0.2, axis=1) % 2), 0.25)
    assert table.dropna().empty
    assert reference.edges(av.learn_compositional(table).structure) == {(j, j + 1) for j in range(39)}


def test_the_order_of_rows_does_not_matter():
    table = hidden(reference.random_table(0, 7, 200), 0.4)
    pd.testing.assert_frame_equal(av.stepwise_search(table).table, av.stepwise_search(table[::-1]).table)
