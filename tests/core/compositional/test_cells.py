import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.compositional.cells import tabulate

HOLES = pd.DataFrame({"a": ["x", "y", None, "x"], "b": [1, None, None, 0]})


@given(st.integers(0, 999), st.integers(1, 90), st.sampled_from([2, 20]))
def test_entropy_of_narrow_and_wide_sets(seed, width, levels):
    rng = np.random.default_rng(seed)
    rows = rng.integers(levels, size=(20, width))[rng.integers(20, size=60)]
    table = pd.DataFrame(np.column_stack([rows, rng.integers(2, size=(60, 2))]))
    expected = stats.entropy(np.unique(table.iloc[:, :-1], axis=0, return_counts=True)[1], base=2)
    assert tabulate(table).entropy(tuple(range(width + 1))) == pytest.approx(expected)


def test_counts_stand_for_rows():
    table = av.load_dataset("iris").round().pipe(lambda t: t.astype({t.columns[-1]: str}))
    counted = table.value_counts().rename("n").reset_index()
    counted = pd.concat([counted, counted[:1].assign(n=0, **{table.columns[-1]: "never seen"})])
    plain, weighted = tabulate(table, bins=3), tabulate(counted, counts="n", bins=3)
    assert plain.schema == weighted.schema
    assert np.array_equal(plain.codes, weighted.codes) and np.array_equal(plain.counts, weighted.counts)


def test_the_user_is_told_about_holes():
    with pytest.warns(av.DataWarning, match=r"2 of 4 rows \(1 in 'a', 2 in 'b'\).*level of their own"):
        assert tabulate(HOLES).levels.tolist() == [3, 3]
    with pytest.warns(av.DataWarning, match="2 of 4 rows.*left out"):
        cells = tabulate(HOLES, missing="drop")
    assert (cells.levels.tolist(), cells.total) == ([1, 2], 2)


def test_the_user_is_told_about_columns_that_are_left_out():
    table = pd.DataFrame({"a": ["x", "y"], "b": [None, None]})
    with pytest.warns(av.DataWarning, match="Empty columns.*'b'"):
        assert av.learn_compositional(table).structure == (("a",),)
    with pytest.warns(av.DataWarning, match="in no set: 'b'"):
        av.CompositionalModel(table, "(a)")
    with pytest.raises(ValueError, match="no values in 'b'"):
        av.CompositionalModel(table, "(a,b)")


def test_which_columns_are_binned():
    table = pd.DataFrame({"few": np.arange(42) % 20, "many": np.arange(42) % 21})
    assert tabulate(table).levels.tolist() == [20, 5]
    assert tabulate(table, bins=3).levels.tolist() == [3, 3]
    assert tabulate(table, bins={"few": 2}, categorical=["many"]).levels.tolist() == [2, 21]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (HOLES, {"missing": "keep"}, "one of 'observed', 'level', 'drop'"),
        (HOLES, {"counts": "n"}, "no 'n'"),
        (HOLES, {"counts": "a"}, "'a' must hold numbers"),
        (HOLES, {"counts": "b"}, "row 1 of 'b'"),
        (HOLES.assign(n=[1, 2, -1, 1]), {"counts": "n"}, "row 2 of 'n' is -1"),
        (HOLES.assign(n=0.25), {"counts": "n"}, "shares"),
        (HOLES, {"bins": 1}, "at least 2"),
        (HOLES, {"bins": {"c": 3}}, "'c'"),
        (HOLES[:0], {}, "no records"),
        (HOLES[[]], {}, "no column"),
        (pd.DataFrame({"a": [1, None], "b": [None, 1]}), {"missing": "drop"}, "None would be left"),
        (pd.DataFrame({"a": [1, np.inf]}), {}, "infinite"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(ValueError, match=message):
        tabulate(table, **options)


def test_a_few_values_stay_labels_if_they_repeat_whatever_their_unit():
    table = pd.DataFrame({"width": np.arange(12) / 10, "eggs": range(12)})
    for copies, labels in (1, 5), (2, 12):
        model = av.CompositionalModel(pd.concat([table] * copies), "(width)(eggs)")
        assert (len(model.query("width")), len(model.query("eggs"))) == (labels, labels)
    with pytest.warns(av.DataWarning, match=r"are unlikely: 0\.55 in 'width'"):
        scores = model.log_likelihood(pd.DataFrame({"width": [0.5, 0.55]}))
    assert np.exp(scores) == pytest.approx([1 / 12, 1e-4])


def test_text_is_counted_alike_however_it_is_stored():
    words = pd.Series(["b", None, "10", "9", "b", "z"])
    table = pd.DataFrame({"w": pd.concat([words, words[::-1]], ignore_index=True)[1:], "n": [1] * 4 + [0, 0] + [2] * 5})
    found = [tabulate(table.astype({"w": kind}), counts="n") for kind in ("str", "string[python]", object)]
    for cells in found:
        assert cells.schema[0].labels == ("9", "10", "b") and cells.counts.tolist() == [3, 3, 5, 3]
