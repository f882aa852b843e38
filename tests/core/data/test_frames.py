"""Columns are found by name: in another library's frame, in another order and in another letter case."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.questions.applying import answers
from tests.core.data.test_identifiers import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")

TABLE = av.load_dataset("penguins")[["island", "body_mass_g", "bill_length_mm", "sex", "species"]]
TABLE = TABLE.astype(dict.fromkeys(["island", "sex", "species"], "str"))
BACKWARDS = TABLE.iloc[:, ::-1]
FRAMES = {
    "polars": pl.from_pandas,
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "capitals": lambda table: table.rename(columns=str.upper),
}


@pytest.mark.parametrize("learner", ["tree", "forest", "generative", "spn", "compositional"])
@pytest.mark.parametrize("frame", FRAMES)
def test_answers_are_those_for_the_plain_table(learner, frame):
    model, other = LEARNERS[learner](TABLE), FRAMES[frame](BACKWARDS)
    for question in {"predict_proba", "log_likelihood", "score_samples"}.intersection(dir(model)):
        np.testing.assert_allclose(getattr(model, question)(other), getattr(model, question)(TABLE))
    if hasattr(model, "impute"):
        filled, expected = model.impute(other), FRAMES[frame](model.impute(BACKWARDS))
        expected = expected.collect() if frame == "lazy" else pa.table(expected) if frame == "batch" else expected
        assert type(filled) is type(expected) and filled.equals(expected)


@pytest.mark.parametrize("frame", ["polars", "arrow"])
def test_every_learner_takes_them(frame):
    table, X = FRAMES[frame](TABLE), FRAMES[frame](TABLE.drop(columns="species"))
    for y in table["species"], pa.array(TABLE["species"].tolist()):
        tree = av.DecisionTree(random_state=0).fit(X, y)
        assert np.array_equal(tree.predict_proba(TABLE), LEARNERS["tree"](TABLE).predict_proba(TABLE))
        assert tree.score(FRAMES[frame](BACKWARDS), y) > 0.99
    for learner in "spn", "compositional", "greedy":
        expected = LEARNERS[learner](TABLE).log_likelihood(TABLE)
        np.testing.assert_allclose(LEARNERS[learner](table).log_likelihood(TABLE), expected)
    assert av.CompositionalModel(table, "(sex,species)").variables == ("sex", "species")


def test_a_scikit_learn_tree_is_converted_with_its_polars_table():
    table = pl.from_pandas(av.load_dataset("iris"))
    X, y = table.drop("species"), table["species"]
    source = DecisionTreeClassifier(random_state=0).fit(X, y)
    model = av.GenerativeForest.from_forest(source, X[:, ::-1], y)
    assert model.variables[-1] == "species" and (model.predict(X) == source.predict(X)).all()


def test_filling_keeps_the_types_of_polars():
    types = {"n": pl.Int16, "wide": pl.Int64, "day": pl.Date, "size": pl.Enum(["S", "L"]), "tag": pl.Categorical}
    rows = [(n, 2**60 + n, 19_000 + n, "SL"[n % 2], "ab"[n % 2], n % 3 == 0) for n in range(3, 13)] * 3
    table = pl.DataFrame([*rows, (None,) * 6], schema=types | {"ok": pl.Boolean}, orient="row")
    filled = av.learn_spn(table, random_state=0).impute(table)
    assert filled.schema == table.schema and filled[:-1].equals(table[:-1]) and None not in filled.row(-1)


@pytest.mark.parametrize("learner", ["tree", "generative", "spn", "compositional"])
def test_a_table_that_matches_no_column_is_refused(learner):
    model = LEARNERS[learner](TABLE)
    for question in {"predict", "log_likelihood", "score_samples", "impute"}.intersection(dir(model)):
        for other in TABLE.add_prefix("my "), pl.from_pandas(TABLE.iloc[:, :4].add_prefix("my ")):
            with pytest.raises(ValueError, match="none of the model's columns"):
                getattr(model, question)(other)
    expected = answers(model, TABLE, "species")
    pd.testing.assert_frame_equal(answers(model, TABLE.rename(columns=str.title), "species"), expected)


@pytest.mark.parametrize("learner", ["generative", "spn", "compositional"])
def test_evidence_is_matched_in_any_letter_case(learner):
    model = LEARNERS[learner](TABLE)
    assert model.query("SPECIES", {"Island": "Dream"}).equals(model.query("species", {"island": "Dream"}))
    assert model.sample(30, {"BODY_MASS_G": (4000, 4100)}, 0)["body_mass_g"].between(4000, 4100).all()
    with pytest.raises(ValueError, match="twice"):
        model.query("species", {"island": "Dream", "ISLAND": "Biscoe"})


def test_names_that_differ_only_in_case_stay_apart():
    table = pd.DataFrame({"ab": list("xyxy"), "AB": list("uuvv")})
    model = av.CompositionalModel(table, "(ab)(AB)", pseudo_count=0)
    assert np.exp(model.log_likelihood(table[["AB"]])).tolist() == [0.5] * 4
    with pytest.raises(ValueError, match="unclear"):
        model.log_likelihood(table[["AB"]].set_axis(["Ab"], axis="columns"))
    tree = av.DecisionTree().fit(table[["ab"]], table["AB"])
    with pytest.raises(ValueError, match="none of"):
        tree.predict(table[["AB"]])
