"""The Forest page with a number to predict, and with no class."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import aitools_viz as av
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Boxes, Points
from tests.labs.support import builtin, data_of, drawn, opened, run_code, text
from tests.labs.test_every_lab import NAMES, awkward_table, markup_of, pages

TABLE = builtin("penguins").table
MASS = data_of(TABLE, "body_mass_g")


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize(("target", "kind"), [(NAMES[0], av.GenerativeForestRegressor), (None, av.DensityForest)])
def test_every_view_is_drawn_and_the_code_and_the_file_give_the_model(target, kind):
    table = awkward_table()
    lab = opened("Forest", data_of(table, target), n_estimators=4, step=2, evidence={NAMES[3]: "1"})
    assert "<b>x</b>" not in "".join(map(markup_of, pages(lab)))
    saved = opened("Forest", av.load(BytesIO(lab.download("The model").content)))
    assert all(page["stage"] for page in pages(saved))
    for model in run_code(lab, TABLE=table), saved.model:
        assert type(model) is kind
        assert model.log_likelihood(table) == pytest.approx(lab.model.log_likelihood(table))


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_the_error_the_predictions_and_the_intervals_are_the_librarys():
    lab = opened("Forest", MASS, n_estimators=20, tab="Error")
    X, y = MASS.split(MASS.train.dropna(subset="body_mass_g"))
    model = av.GenerativeForestRegressor(n_estimators=20, oob_score=True, random_state=0).fit(X, y)
    assert f"an RMSE of {rounded(np.sqrt(np.mean((model.oob_prediction_ - y) ** 2)))} " in text(lab.sentence())
    row = MASS.test.drop(columns="body_mass_g")[:1]
    lab.set("tab", "Votes")
    assert lab.lower()[1].body.columns(Points)["y"][:20] == pytest.approx(
        [t.predict(row)[0] for t in model.estimators_]
    )
    lab.set("tab", "Interval")
    lab.type_value("flipper_length_mm", "")
    bars = lab.lower()[1].body.layers[0]
    for at, given in (0, row.assign(flipper_length_mm=np.nan)), (-1, row.mask(row.notna())):
        ends = model.predict_distribution(given, "body_mass_g").quantile([0.05, 0.95])[0]
        assert [bars.left[at], bars.right[at]] == pytest.approx(ends)
    lab.set("tab", "Missing cells")
    assert (np.diff(lab.lower()[1].body.columns(Boxes)["top"][::2]) > 0).all()
    lab.set("tab", "Use it")
    found = pd.read_csv(BytesIO(lab.download_answers("csv").content))
    assert found["predicted body_mass_g"].to_numpy() == pytest.approx(model.predict(MASS.test))
    assert found["body_mass_g at 95%"].to_numpy() == pytest.approx(
        model.predict_distribution(MASS.test, "body_mass_g").quantile(0.95), abs=26
    )


def test_a_regressor_of_scikit_learns_predicts_without_intervals():
    X, y = data_of(builtin("iris").table.iloc[:, :4], "petal width (cm)").split(builtin("iris").table.iloc[:, :4])
    theirs = RandomForestRegressor(3, random_state=0).fit(X, y)
    lab = opened("Forest", theirs, tab="Use it")
    assert list(lab.tabs()) == ["Trees", "Votes", "Use it"]
    lab.use_on("new.csv", X.to_csv(index=False).encode())
    found = pd.read_csv(BytesIO(lab.download_answers("csv").content))
    assert found.shape[1] == 4 and found.iloc[:, -1].to_numpy() == pytest.approx(theirs.predict(X))


def test_a_density_split_names_what_it_made_alike_and_the_likelihood_is_the_models():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=200)
    table = pd.DataFrame(
        {"side": np.array(["l", "r"])[side], "twin": np.array(["p", "q"])[side], "noise": rng.random(200)}
    )
    lab = opened("Forest", data_of(table, None), n_estimators=5, max_features=None, tab="Likelihood")
    assert "more alikeBytwin1.00noise0.0" in text(lab.inspector()).replace("Byside", "Bytwin")
    assert lab.lower()[0].body.lines()[0].y[-1] == pytest.approx(np.median(lab.model.log_likelihood(lab.data.test)))


def test_a_class_of_one_label_or_one_that_is_ignored_gives_a_density_forest():
    assert type(opened("Forest", data_of(TABLE.assign(site="x"), "site"), n_estimators=2).model) is av.DensityForest
    lab = opened("Forest", n_estimators=2, classless=True, tab="Density")
    assert type(lab.model) is av.DensityForest and "Adelie" in drawn(lab)["lower"][0].heading


def test_a_page_with_a_prediction_and_a_posterior_says_why_they_differ():
    evidence = {"bill_length_mm": 45.0, "body_mass_g": 4300.0}
    typed = {name: str(value) for name, value in evidence.items()}
    lab = opened("Forest", n_estimators=10, panel="evidence", evidence=typed)
    assert "same say" not in text(lab.inspector())
    lab.set("tab", "Use it")
    posterior, row = lab.model.query("species", evidence), pd.DataFrame([evidence]).reindex(columns=TABLE.columns)
    predicted = lab.model.predict_proba(row)[0, posterior.argmax()]
    assert f"{posterior.max():.1%}. A row with just these cells is predicted {predicted:.1%}" in text(lab.sentence())
    assert "same say" in text(lab.inspector())


def test_a_forest_with_sides_for_holes_shows_the_trees_that_its_circuit_has():
    X = pd.DataFrame({"x": np.where(np.arange(120) % 2, np.nan, np.arange(120.0)), "z": np.arange(120.0) % 7})
    forest = av.RandomForest(2, max_features=None, random_state=0).fit(X, np.arange(120) % 2)
    lab = opened("Forest", forest)
    assert len(lab.graph().tree) == 3
    with pytest.warns(av.DataWarning, match="sums holes out"):
        lab.set("view", "conversion")
    assert len(lab.graph().tree) > 3 and drawn(lab)["stage"]


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@pytest.mark.parametrize("target", ["body_mass_g", None])
def test_the_density_of_each_kind_of_forest_is_plotted(target):
    model = opened("Forest", data_of(TABLE, target), n_estimators=3).model
    figure = av.plot_density(model, "flipper_length_mm", "body_mass_g", TABLE)
    assert "leaves of tree 0" in [own.get_text() for own in figure.findobj(lambda part: hasattr(part, "get_text"))]


def test_the_pages_density_forest_is_the_librarys_but_for_its_size():
    ours = opened("Forest", "iris", classless=True, n_estimators=2).model.get_params()
    assert ours == av.DensityForest(n_estimators=2, random_state=0).get_params()
