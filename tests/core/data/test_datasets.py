import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from aitools_viz.core.data.datasets import DATASETS, load_dataset

SHAPES = {
    "penguins": (344, 8),
    "iris": (150, 5),
    "wine": (178, 14),
    "breast_cancer": (569, 31),
    "moons": (400, 3),
    "diabetes": (442, 11),
    "wave": (240, 2),
    "reinis": (1841, 6),
    "asia": (5000, 8),
}


@pytest.mark.parametrize("name", DATASETS)
def test_a_table_is_as_described(name):
    table, about = load_dataset(name), DATASETS[name]
    assert table.shape == SHAPES[name]
    assert f"{len(table):,}" in table.attrs["description"]
    assert table.attrs["credit"] == about.credit
    assert {type(label) for label in table[about.target]} == {{"diabetes": int, "wave": float}.get(name, str)}
    assert list(about.meanings) == list(table) if about.meanings else table.columns[-1] == about.target


@pytest.mark.parametrize("name", DATASETS)
def test_every_load_is_the_same_and_its_own(name):
    spoilt = load_dataset(name)
    expected = spoilt.copy()
    spoilt.iloc[0] = spoilt.iloc[-1]
    pd.testing.assert_frame_equal(load_dataset(name), expected)


def test_diabetes_has_scikit_learns_numbers_unscaled():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    table = load_dataset("diabetes")
    assert (table.assign(sex=table["sex"].str[-1]).astype(float) == np.column_stack([X, y])).all(axis=None)


def test_reinis_has_the_published_counts(shared_data):
    counts = pd.read_csv(shared_data / "discrete/reinis-counts.csv", index_col=list("ABCDEF"))["count"]
    assert load_dataset("reinis").value_counts().to_dict() == counts[counts > 0].to_dict()


def test_asia_is_the_bnlearn_sample(shared_data):
    sample = pd.read_csv(shared_data / "discrete/asia.csv")
    assert load_dataset("asia").value_counts().to_dict() == sample.value_counts().to_dict()


@pytest.mark.parametrize("name", ["reinis", "asia"])
def test_the_halves_of_a_count_table_are_alike(name):
    says_yes = load_dataset(name).isin(["y", "yes"])
    half = len(says_yes) // 2
    assert (says_yes[:half].mean() - says_yes[half:].mean()).abs().max() < 0.07


def test_an_unknown_name_lists_the_tables():
    with pytest.raises(ValueError, match=r"'titanic'.*'penguins'"):
        load_dataset("titanic")
