"""A second file gives the answers of a table that holds what it means, also once the model was saved or pickled."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.questions.applying import answers, target_of

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")


def first_file() -> bytes:
    """Its cells show how it is written: 3.732 is 3732, the month is first, and -99 and "refused" are holes."""
    rng, lines = np.random.default_rng(0), ["mass,seen,dose,colour,kind"]
    for row in range(120):
        is_big = row % 2
        mass = f"{rng.integers(7000, 9000) if is_big else rng.integers(1000, 4000):,}".replace(",", ".")
        seen = f"{rng.integers(1, 3) + 9 * is_big:02}/{rng.integers(1, 29):02}/2024"
        dose = "-99" if row % 17 == 0 else f"{rng.integers(10, 40) + 40 * is_big}"
        colour = "refused" if row % 19 == 0 else ["Red", "Blue"][is_big]
        lines.append(",".join([mass, seen, dose, colour.upper() if row < 4 else colour, ["small", "big"][is_big]]))
    return "\n".join(lines).encode()


OPTIONS = {"decimal": ",", "missing": ["-99", "refused"]}
SECOND = b"mass,seen,dose,colour,kind\n8.500,11/02/2024,-99,BLUE,\n2.100,01/10/2024,20,refused,\n,02/11/2024,,red,\n"
MEANT = pd.DataFrame(
    {
        "mass": [8500, 2100, np.nan],
        "seen": pd.to_datetime(["2024-11-02", "2024-01-10", "2024-02-11"]),
        "dose": [np.nan, 20, np.nan],
        "colour": ["Blue", None, "Red"],
    }
)
LEARNERS = {
    "tree": lambda table: av.DecisionTree(random_state=0).fit(table.drop(columns="kind"), table["kind"]),
    "grower": lambda table: av.grow_tree(table.drop(columns="kind"), table["kind"]).finish(),
    "forest": lambda table: av.RandomForest(20, random_state=0).fit(table.drop(columns="kind"), table["kind"]),
    "generative": lambda table: av.GenerativeForest(n_estimators=20).fit(table.drop(columns="kind"), table["kind"]),
    "spn": lambda table: av.learn_spn(table, random_state=0),
    "compositional": av.learn_compositional,
    "converted": lambda table: av.greedy_search(table).best.to_circuit(),
}


def read(content, **options):
    return av.read_table(io.BytesIO(content), **options)


def reloaded(model):
    av.save(model, file := io.BytesIO())
    return av.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_second_table_is_read_as_the_first_was(learner):
    model = LEARNERS[learner](read(first_file(), **OPTIONS))
    expected = answers(model, MEANT, "kind")
    assert expected["predicted kind"][:2].tolist() == ["big", "small"]
    for own in model, reloaded(model), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(answers(own, read(SECOND), "kind"), expected)
        for question in {"predict_proba", "log_likelihood"}.intersection(dir(own)):
            np.testing.assert_allclose(getattr(own, question)(read(SECOND)), getattr(model, question)(MEANT))


@pytest.mark.parametrize("learner", ["generative", "spn", "compositional"])
def test_a_second_file_is_filled_in_the_first_ones_notation(learner):
    model = reloaded(LEARNERS[learner](read(first_file(), **OPTIONS)))
    av.fill_file(io.BytesIO(SECOND), file := io.BytesIO(), model=model)
    first, second, third = (line.split(",") for line in file.getvalue().decode().splitlines()[1:])
    assert first[:2] == ["8.500", "11/02/2024"] and 50 <= int(first[2]) < 80 and first[3:] == ["BLUE", "big"]
    assert second[3].lower() == "red" and 1 <= float(third[0]) < 4
    assert model.impute(read(SECOND))["mass"][:2].tolist() == [8500, 2100]


def test_what_a_second_file_shows_of_itself_goes_first():
    model = LEARNERS["tree"](read(first_file(), **OPTIONS)[["mass", "kind"]])
    assert model.predict(read(b"mass\n8.500\n1.200\n")).tolist() == ["big", "small"]
    assert model.predict(read(b"mass\n8.500\n7200.25\n")).tolist() == ["small", "big"]
    assert model.predict(read(b"mass\n8.500\n1.200\n", decimal=".")).tolist() == ["small", "small"]
    assert model.predict(read(b"MASS\n8.500\n1.200\n")).tolist() == ["big", "small"]
    with pytest.raises(ValueError, match="decimal=','"):
        model.predict(read(b"mass\n8.000\n8\n"))


def test_another_unit_is_refused():
    model = LEARNERS["tree"](read(b"mass,kind\n1 kg,small\n2 kg,small\n8 kg,big\n9 kg,big\n"))
    with pytest.raises(ValueError, match="learned it in kg"):
        model.predict(read(b"mass,kind\n900 g,\n800 g,\n"))


def test_a_code_for_a_hole_is_a_value_once_the_column_was_changed_to_hold_it():
    table = read(b"x,kind\n-1,a\n1,a\n1,a\n7,b\n8,b\n9,b\n", missing=["-1"])
    table["x"] -= 2
    assert av.DecisionTree(random_state=0).fit(table[["x"]][1:], table["kind"][1:]).predict([[-1]]).tolist() == ["a"]


def test_labels_whose_case_matters_are_not_merged_later():
    model = av.learn_spn(read(b"gene,n\n" + b"AA,x\nAa,y\n" * 20))
    assert np.isfinite(model.log_likelihood(pd.DataFrame({"gene": ["Aa", "aa"]}))).tolist() == [True, False]


def test_a_model_keeps_the_column_that_it_predicts():
    penguins = av.load_dataset("penguins")
    forest = av.GenerativeForest(n_estimators=2).fit(penguins.drop(columns="island"), penguins["island"])
    models = [av.learn_spn(penguins), av.learn_compositional(penguins), forest, forest.to_circuit()]
    assert [target_of(reloaded(model)) for model in models] == ["species", "species", "island", "island"]
