from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import aitools_viz as av
from aitools_viz.core.generative import model as generative
from aitools_viz.core.generative.model import joint_of
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import same_tree
from aitools_viz.graphs.chart import Boxes, Points
from aitools_viz.labs.base.glimpses import onlooker
from aitools_viz.labs.base.tables import Data, Reading
from tests.labs.support import builtin, data_of, drawn, opened, run_code, scene, text

PENGUINS = builtin("penguins")
X, Y = PENGUINS.split(PENGUINS.train)


def test_trees_appear_as_they_grow():
    lab, seen = opened("Forest", data_of(PENGUINS.table, "species")), []
    token = onlooker.set(lambda glimpse: seen.append(glimpse()[0].body.count("<svg")))
    lab.set("n_estimators", 6)
    onlooker.reset(token)
    assert seen == [1, 2, 3, 4, 5, 6]
    lab.open_tree(4)
    assert same_tree(
        lab.graph().tree, fit_of(av.RandomForest(6, min_samples_leaf=3, random_state=0).fit(X, Y)).trees[4]
    )


def test_the_charts_are_those_of_the_trees_that_have_joined():
    lab = opened("Forest", step=19, tab="Accuracy")
    forest = av.RandomForest(20, min_samples_leaf=3, oob_score=True, random_state=0).fit(X, Y)
    assert f"20 trees get {forest.oob_score_:.1%}" in text(lab.sentence())
    right = [tip for tip in lab.lower()[1].body.columns(Boxes)["tip"] if tip.split()[2] == tip.split()[-1]]
    assert sum(int(tip.split()[0]) for tip in right) == round(forest.oob_score_ * len(X))
    lab.set("tab", "Trees")
    assert lab.lower()[1].body.columns(Boxes)["right"] == pytest.approx(np.sort(forest.feature_importances_)[::-1])
    lab.set("tab", "Votes")
    assert lab.lower()[1].body.legend[0].label.endswith(f"{forest.predict_proba(PENGUINS.test[:1]).max():.0%}")
    assert run_code(lab).log_likelihood(PENGUINS.test) == pytest.approx(lab.model.log_likelihood(PENGUINS.test))


def test_evidence_gives_the_models_posteriors_and_lights_the_branches():
    lab = opened("Forest", panel="evidence")
    lab.toggle_label(0, 1)
    lab.enter_value(3, " ..200")
    evidence = {"island": "Dream", "flipper_length_mm": (None, 200.0)}
    assert lab.evidence() == evidence
    assert f"{lab.model.query('species', evidence)['Chinstrap']:.1%}" in text(lab.inspector())
    tree, lit = lab.graph().tree, lab.stage()[0].body.focus.lit
    assert (tree.variable[0], tree.value[0]) == (3, 207) and lit[1] == pytest.approx(1) and 2 not in lit
    assert sum(share for node, share in lit.items() if isinstance(node, int) and tree.left[node] < 0) > 0.99
    lab.set("tab", "Samples")
    lab.set("x", 3)
    points = lab.lower()[0].body.columns(Points)
    assert points["x"][points["marker"] == "triangle"].max() <= 200 < np.nanmax(points["x"])


def test_impossible_evidence_is_refused_in_words():
    penguins = builtin("penguins").table
    model = av.GenerativeForest(n_estimators=3, bounds={"body_mass_g": (0, None)}, random_state=0)
    with pytest.raises(ValueError, match="body_mass_g"):
        opened("Forest", model.fit(penguins.drop(columns="species"), penguins["species"])).enter_value(4, "-5")


def test_a_planted_outlier_comes_first_with_its_cell():
    table = builtin("iris").table.copy()
    row = builtin("iris").test.index[3]
    table.loc[row, "sepal width (cm)"] = 9.0
    lab = opened("Forest", data_of(table, "species"), tab="Outliers")
    why, found = lab.lower()[1], lab.model.outliers(table).loc[row]
    assert why.title == f"Why row {row + 1} is odd"
    assert why.body.columns(Boxes)["right"][0] == pytest.approx(found["score"])
    assert f"suggest {found['expected']:g}, and 95% of such rows have {found['low']:g} to" in text(lab.sentence())
    assert why.body.columns(Boxes)["tip"][0].startswith("sepal width (cm) = 9")


def test_accuracy_with_holes_starts_at_the_forests_own():
    lab = opened("Forest", "wine", tab="Missing cells")
    assert f"On {len(lab.data.test)} rows, chance alone is ± " in lab.lower()[0].controls
    generative, branching, filled = lab.lower()[0].body.lines()
    assert (
        generative.y[0]
        == branching.y[0]
        == filled.y[0]
        == pytest.approx(lab.model.score(*lab.data.split(lab.data.test)))
    )
    assert (generative.y[2:] > filled.y[2:]).all()


def test_every_hole_is_filled_and_marked():
    assert str(opened("Forest", tab="Filled in").lower()[0].body).count("<mark>") == PENGUINS.table.isna().sum().sum()


def test_a_scikit_learn_forest_shows_its_trees_and_votes():
    iris = builtin("iris")
    theirs = RandomForestClassifier(7, random_state=0).fit(*iris.split(iris.train))
    lab = opened("Forest", theirs)
    assert list(lab.tabs())[:2] == ["Trees", "Votes"] and "Evidence" not in drawn(lab)["inspector"]
    assert lab.model.predict_proba(iris.test) == pytest.approx(theirs.predict_proba(iris.split(iris.test)[0]))
    lab.go(2)
    assert len(fit_of(lab.model).trees) == 3


def test_the_filled_table_keeps_the_columns_that_the_model_leaves_out():
    table = builtin("penguins").table.assign(tag=[f"bird {number}" for number in range(344)])
    lab = opened("Forest", Data.of(Reading.of("birds.csv", table.to_csv(index=False).encode(), {})), n_estimators=3)
    result = pd.read_csv(BytesIO(lab.download("The table filled in").content))
    assert "tag" not in schema_of(lab.density).names
    assert result["tag"].tolist() == table["tag"].tolist()
    assert result.notna().all(axis=None)


def test_a_label_that_only_a_test_row_has_is_the_oddest_cell():
    table = pd.DataFrame({"x": list("ab") * 30, "y": list("pq") * 30})
    table.loc[data_of(table, "y").test.index[5], "x"] = "c"
    assert "has x = c." in text(opened("Forest", data_of(table, "y"), n_estimators=3, tab="Outliers").sentence())


def test_the_votes_select_the_leaf_that_the_row_ends_in():
    lab = opened("Forest", n_estimators=3, tab="Votes")
    for index in range(3):
        lab.open_tree(index)
        assert f"to leaf {lab.selected} " in text(lab.sentence())
    assert opened("Forest", n_estimators=3, node=1, tab="Votes").node == 1


@pytest.mark.parametrize(
    ("typed", "last"), [("2023", "2023-12-31"), ("2023-02", "2023-02-28"), ("..2023", "2023-12-31")]
)
def test_a_year_or_a_month_as_evidence_means_all_of_it(typed, last):
    table = pd.DataFrame({"day": pd.date_range("2022-06-01", periods=800), "kind": ["a", "b"] * 400})
    lab = opened("Forest", data_of(table, "kind"), n_estimators=2)
    lab.enter_value(0, typed)
    assert lab.density.query("day", lab.evidence()).quantile(1) == pd.Timestamp(last)


def test_a_duration_is_shown_and_typed_as_one():
    table = pd.DataFrame({"took": pd.to_timedelta(range(600, 6600, 60), "s"), "kind": ["a"] * 50 + ["b"] * 50})
    lab = opened("Forest", data_of(table, "kind"), n_estimators=2)
    assert scene(lab).edges[0].label.startswith("< 01:0")
    lab.enter_value(0, "..00:30:00")
    assert lab.density.query("took", lab.evidence()).quantile(1) == pd.Timedelta(minutes=30)


def test_leaves_are_fitted_only_for_a_view_that_needs_them_and_a_step_back_shares_them(monkeypatch):
    fits, with_leaves = [], generative.with_leaves
    monkeypatch.setattr(generative, "with_leaves", lambda *given: fits.append(1) or with_leaves(*given))
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.exponential(size=6000), "b": rng.random(6000), "y": rng.choice(list("pq"), 6000)})
    lab = opened("Forest", data_of(table, "y"), n_estimators=18)
    for step in 17, 16:
        lab.go(step)
        drawn(lab)
    assert not fits
    lab.enter_value(0, "..1")
    lab.go(15)
    assert len(fits) == 1 and joint_of(lab.model).leaves[15] is joint_of(lab.whole()).leaves[15]
    assert np.array_equal(run_code(lab, TABLE=table).log_likelihood(table[:50]), lab.model.log_likelihood(table[:50]))


@pytest.mark.parametrize("typed", ["nan", "NaN..5", "inf", "1..2..3", "1e999"])
def test_what_is_no_number_is_no_evidence(typed):
    lab = opened("Forest", n_estimators=2, evidence={"body_mass_g": "4000"})
    with pytest.raises(ValueError, match="is no value of “body_mass_g”"):
        lab.enter_value(4, typed)
    assert lab.evidence() == {"body_mass_g": 4000}


def test_evidence_outlives_the_settings_and_goes_in_words_with_its_column():
    lab = opened("Forest", n_estimators=2, evidence={"island": ["Dream"], "body_mass_g": "..4000"})
    lab.set("max_depth", 2)
    assert lab.evidence() == {"island": "Dream", "body_mass_g": (None, 4000)}
    assert "Given island = Dream and body_mass_g ≤ 4000" in lab.export(0, "svg").content.decode()
    lab.turn_to("Data")
    lab.use(0, False)
    with pytest.warns(av.DataWarning, match="The evidence island = Dream is gone"):
        lab.turn_to("Forest")
    assert lab.evidence() == {"body_mass_g": (None, 4000)}
