import io

import numpy as np
import pandas as pd

from aitools_viz import load_dataset, read_table
from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.data.identifiers import id_like_columns
from aitools_viz.core.data.profile import profile_column
from tests.core.data.columns import AWKWARD, CATEGORICAL


def profile(cells, bars=12):
    return profile_column(pd.Series(cells), bars=bars)


def test_awkward_columns_have_profiles():
    for name, cells in pd.DataFrame(AWKWARD).items():
        column = profile_column(cells)
        kind = "categorical" if name in CATEGORICAL else "date" if "dates" in name else "continuous"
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
    others |= {"NO": shuffled // 5, "index": shuffled // 5}
    content = pd.DataFrame(ids | others).to_csv(index=False).encode()
    assert id_like_columns(read_table(io.BytesIO(content), text=["mass"])) == list(ids)
    assert not any(id_like_columns(load_dataset(name)) for name in DATASETS)


def test_names_that_occur_twice_are_ids_and_labels_are_not():
    rng = np.random.default_rng(0)
    first, last = ["Ann", "Bo", "Zoë", "Li", "Omar", "Jean-Luc"], ["Lee", "van Dam", "O'Neil", "Núñez", "Roy"]
    people = [f"{a} {b}" for a in first for b in last] * 2
    ids = {
        "name": [person.lower() for person in people],
        "seen by": rng.permutation(people),
        "Patient": pd.Categorical([", ".join(person.split(" ", 1)[::-1]) for person in people]),
        "first name": [person.split()[0] + end for person, end in zip(people, "ab" * 30, strict=True)],
        "patient_id": np.repeat(np.arange(30) * 7, 2),
    }
    others = {
        "city": rng.choice(["New York", "San Jose", "Los Angeles", "El Paso", "San Diego", "Fort Worth"], 60),
        "species name": rng.choice([f"Bird{letter}" for letter in "abcdefghijklmno"], 60),
        "model": rng.choice([f"type {number}" for number in range(25)], 60),
        "subject": rng.choice(["Maths", "Art", "History", "Music", "Latin", "Physics"], 60),
        "body mass index": rng.permutation(60) + 15,
        "day": range(1, 61),
        "x": range(60),
        "born": pd.date_range("2000", periods=60).date,
    }
    assert id_like_columns(pd.DataFrame(ids | others)) == list(ids)


def test_the_id_of_a_real_table(shared_data):
    assert id_like_columns(read_table(shared_data / "as-found/miceprotein.csv")) == ["MouseID"]


def test_bars_are_divided_among_the_classes():
    table = load_dataset("penguins")
    classes = pd.Categorical(table["species"]).codes.astype(int)
    assert (profile_column(table["sex"], classes).by_class == pd.crosstab(table["sex"], classes)).all(axis=None)
