import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aitools_viz import load_dataset, read_table
from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.data.profile import convert_column, expand_counts, id_like_columns, profile_table, split_table
from tests.core.data.columns import AWKWARD, CATEGORICAL


def profile(cells, bars=12):
    return profile_table(pd.DataFrame({"v": cells}), bars)[0]


def test_awkward_columns_have_profiles():
    for column in profile_table(pd.DataFrame(AWKWARD)):
        kind = "categorical" if column.name in CATEGORICAL else "date" if "dates" in column.name else "continuous"
        assert (column.kind, column.holes, column.distinct, sum(column.counts)) == (kind, 1 / 3, 2, 2)


def test_histograms():
    values = np.random.default_rng(0).normal(1000, 0.01, size=500)
    assert profile(values).counts == tuple(np.histogram(values, 12)[0])
    assert len(set(profile(values).bars)) == 12
    whole, labels = profile([2, 3, 4, 5, 6], 3), profile(list("cccbbad"), 3)
    assert (whole.bars, whole.counts) == (("2 to 3", "4 to 5", "6"), (2, 2, 1))
    assert (labels.bars, labels.counts) == (("c", "b", "2 others"), (3, 2, 2))
    assert profile([np.nan]).bars == ()
    assert profile([2.5, np.inf]).bars == ("2.5",)


def test_id_like_columns():
    shuffled = np.random.default_rng(0).permutation(40) * 3 + 100
    ids = {"x0": range(40), "user_id": shuffled, "OrderID": shuffled, "who": [f"p{i}" for i in shuffled]}
    others = {"paid": shuffled, "year": range(1980, 2020), "price index": shuffled / 7, "group_id": shuffled % 4}
    others["mass"] = [*map(str, shuffled[1:] / 2), "ten"]
    assert id_like_columns(pd.DataFrame(ids | others)) == list(ids)
    assert not any(id_like_columns(load_dataset(name)) for name in DATASETS)


def test_the_id_of_a_real_table(shared_data):
    assert id_like_columns(read_table(shared_data / "as-found/miceprotein.csv")) == ["MouseID"]


def test_kinds_change_both_ways():
    for cells, kind in [([2.5, np.nan, 7], "continuous"), (pd.to_datetime(["2024-01-31", None]), "date")]:
        labels = convert_column(pd.Series(cells), "categorical")
        assert profile(labels).kind == "categorical"
        assert convert_column(labels, kind).equals(pd.Series(cells))
    days = convert_column(pd.Series(["2024-01-31", "31.01.2024"], index=[5, 5]), "date")
    assert days.tolist() == [pd.Timestamp("2024-01-31")] * 2


@pytest.mark.parametrize(
    ("cells", "kind", "said"),
    [
        (["1", "ten"], "continuous", "row 1 holds 'ten'"),
        ([0, 1], "continuous", "only 0 and 1"),
        (pd.to_datetime(["2024"]), "continuous", "2024-01-01"),
        ([3.5], "date", "row 0 holds '3.5'"),
        (["01/02/2024"], "date", "day_first"),
        ([1], "ordinal", "'categorical'"),
    ],
)
def test_a_conversion_loses_no_cell(cells, kind, said):
    with pytest.raises(ValueError, match=said):
        convert_column(pd.Series(cells, name="v"), kind)


@given(st.lists(st.sampled_from(["a", "a", "a", "b", "c", None]), min_size=8, max_size=80), st.floats(0.1, 0.5))
def test_a_split_is_a_stratified_partition(labels, share):
    table = pd.DataFrame({"y": pd.Series(labels, dtype="string")})
    train, test = split_table(table, share, "y")
    assert sorted([*train.index, *test.index]) == list(table.index)
    assert len(test) == round(share * len(table))
    assert set(train["y"].dropna()) == set(table["y"].dropna())
    for label, count in table["y"].value_counts().items():
        assert abs((test["y"] == label).sum() - share * count) <= 2


def test_a_split_follows_its_seed():
    table = load_dataset("iris")
    first, again, other = (split_table(table, 0.2, "species", seed)[1] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert first["species"].value_counts().tolist() == [10, 10, 10]
    assert [len(part) for part in split_table(table, 0)] == [150, 0]
    with pytest.raises(ValueError, match="below 1"):
        split_table(table, 1)


def test_counts_expand_to_the_records():
    records = load_dataset("reinis")
    assert expand_counts(records.value_counts().reset_index(), "count").value_counts().to_dict() == (
        records.value_counts().to_dict()
    )


@pytest.mark.parametrize(
    ("count", "said"), [(-1, "row 0"), (0.5, "0.5"), (None, "row 0"), ("x", "'x'"), (0, "0 rows"), (1e12, "5,000,000")]
)
def test_bad_counts_are_named(count, said):
    with pytest.raises(ValueError, match=said):
        expand_counts(pd.DataFrame({"v": ["a"], "n": [count]}), "n")
