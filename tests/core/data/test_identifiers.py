"""A table with an identifying column gives the model of the table without it."""

import io
import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import aitools_viz as av
from aitools_viz.core.data.identifiers import id_like_columns
from aitools_viz.core.data.preparation import Choices, prepare
from aitools_viz.core.questions.applying import answers, variables_of
from tests.core.data.test_rereading import reloaded

CLEAN = av.load_dataset("penguins").dropna()[["island", "body_mass_g", "sex", "species"]].reset_index(drop=True)
pytestmark = pytest.mark.filterwarnings("ignore:.*records can be read off")

NAMES = [f"Ann Zy{a}{b}" for a in "abcdefghijklm" for b in "abcdefghijklm"]
TABLE = CLEAN.assign(name=(NAMES * 2)[: len(CLEAN)], bird_id=np.arange(len(CLEAN)) * 7).iloc[:, [4, 0, 1, 5, 2, 3]]


def supervised(fit):
    return lambda table, **options: fit(table.drop(columns="species"), table["species"], **options)


LEARNERS = {
    "tree": supervised(lambda X, y, **own: av.DecisionTree(random_state=0, **own).fit(X, y)),
    "grower": supervised(lambda X, y, **own: av.grow_tree(X, y, random_state=0, **own).finish()),
    "forest": supervised(lambda X, y, **own: av.RandomForest(5, random_state=0, **own).fit(X, y)),
    "generative": supervised(lambda X, y, **own: av.GenerativeForest(n_estimators=5, random_state=0, **own).fit(X, y)),
    "spn": lambda table, **own: av.learn_spn(table, random_state=0, **own),
    "compositional": av.learn_compositional,
    "greedy": lambda table, **own: av.greedy_search(table, **own).best,
    "stepwise": lambda table, **own: av.stepwise_search(table, **own).best,
    "exhaustive": lambda table, **own: av.exhaustive_search(table, **own).best,
}


def learned(learner):
    with pytest.warns(av.DataWarning, match=r"left out: 'name', 'bird_id'. .*categorical=\['name'\]"):
        return LEARNERS[learner](TABLE)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_model_is_that_of_the_table_without_them(learner):
    model, clean = learned(learner), LEARNERS[learner](CLEAN)
    holed = TABLE.mask(np.eye(*TABLE.shape, dtype=bool) & TABLE.columns.isin(CLEAN.columns))
    for own in model, reloaded(model), pickle.loads(pickle.dumps(model)):
        with warnings.catch_warnings(action="error"):
            pd.testing.assert_frame_equal(answers(own, TABLE, "species"), answers(clean, CLEAN, "species"))
            if hasattr(own, "predict"):
                expected = clean.predict_proba(CLEAN)
                for X in TABLE, CLEAN, TABLE.drop(columns="species").to_numpy():
                    np.testing.assert_allclose(own.predict_proba(X), expected)
            if hasattr(own, "impute"):
                for rows in TABLE, TABLE.to_numpy():
                    np.testing.assert_allclose(own.log_likelihood(rows), clean.log_likelihood(CLEAN))
                filled = clean.impute(holed[CLEAN.columns]).assign(name=TABLE["name"], bird_id=TABLE["bird_id"])
                pd.testing.assert_frame_equal(own.impute(holed), filled[TABLE.columns])
                assert own.sample(9, random_state=0).equals(clean.sample(9, random_state=0))
                row = TABLE.drop(columns="species").iloc[0]
                assert np.allclose(own.query("species", row), clean.query("species", row.drop(["name", "bird_id"])))


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_file_names_a_person(learner):
    av.save(model := learned(learner), file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        assert not any(b"Ann Zy" in archive.read(member) for member in archive.namelist())
    assert b"Ann Zy" not in pickle.dumps(model)


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("column", ["bird_id", 3])
def test_naming_one_as_categorical_keeps_it(learner, column):
    model = LEARNERS[learner](TABLE[::8], categorical=[column])
    assert variables_of(model).names == TABLE.columns[1:].tolist()


def test_a_classifier_still_describes_every_column_of_its_input():
    model, clean = learned("forest"), LEARNERS["forest"](CLEAN)
    assert model.n_features_in_ == 5 and model.feature_names_in_.tolist() == TABLE.columns[:5].tolist()
    island, mass, sex = clean.feature_importances_
    assert model.feature_importances_.tolist() == [0, island, mass, 0, sex]


def test_asking_about_one_says_how_to_keep_it():
    with pytest.raises(ValueError, match=r"categorical=\['name'\]"):
        learned("spn").query("name")


def test_a_converted_forest_takes_the_same_table():
    model = av.GenerativeForest.from_forest(reloaded(learned("forest")), TABLE.iloc[:, :-1], TABLE["species"])
    assert model.variables == tuple(CLEAN.columns)


@pytest.mark.filterwarnings("error")
def test_what_the_user_means_as_a_variable_stays():
    steps, noise = np.arange(40), np.random.default_rng(0).normal(size=40)
    for X in (
        np.column_stack([steps, noise]),
        pd.DataFrame({"x1": steps, "dose": steps + 1}),
        pd.DataFrame({"id": steps}),
    ):
        assert len(variables_of(av.DecisionTree().fit(X, steps > 9))) == X.shape[1] + 1
    table = TABLE.drop(columns="name")
    assert "bird_id" in av.learn_spn(table, bounds={"bird_id": (0, None)}).variables
    assert "bird_id" in av.learn_compositional(table, bins={"bird_id": 3}).variables
    assert "bird_id" in av.CompositionalModel(table, [table.columns.tolist()]).variables
    table.attrs["target"] = "bird_id"
    assert "bird_id" in av.learn_spn(table).variables
    towns = pd.DataFrame({"town": [f"town {i}" for i in steps], "coast": steps % 2, "people": steps + 50})
    assert av.learn_compositional(towns, counts="people").variables == ("town", "coast")


def test_a_column_that_was_put_back_in_the_app_stays_also_in_its_code():
    table, lines = prepare(TABLE, Choices("species", frozenset({"name"})))
    exec("\n".join(lines), scope := {"table": TABLE.copy()})
    for own in table, scope["table"]:
        assert av.learn_spn(own.sample(200, random_state=0)).query("bird_id").mean > 500


def test_row_numbers_are_found_after_a_shuffle():
    table = CLEAN.assign(bird=np.arange(1, len(CLEAN) + 1))
    assert id_like_columns(train_test_split(table, random_state=0)[0]) == ["bird"]


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_mice_are_not_told_by_their_ids(shared_data):
    train, test = train_test_split(av.read_table(shared_data / "as-found/miceprotein.csv"), random_state=0)
    model = av.DecisionTree(random_state=0).fit(train.iloc[:, :-1], train.iloc[:, -1])
    assert variables_of(model).ids == ["MouseID"] and model.score(test, test.iloc[:, -1]) > 0.99
