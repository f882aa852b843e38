"""The Tree page beyond classes and complete rows: numbers, no target, sides for holes, plots, rules and pruning."""

import json
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import aitools_viz as av
from aitools_viz.core.reporting import collecting
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import BOTH_SIDES, LEFT_SIDE, same_tree
from aitools_viz.graphs.chart import Line
from aitools_viz.graphs.marks import Box, Shape
from aitools_viz.labs.base.lab import END
from tests.labs.support import actions, builtin, data_of, drawn, opened, overlaps, run_code, scene, text

PENGUINS = av.load_dataset("penguins")


def telling_holes():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 200)).round(2)
    is_hole = rng.random(200) < 0.3
    return pd.DataFrame({"x": np.where(is_hole, np.nan, x), "z": z, "y": np.where(is_hole | (x < -0.5), "a", "b")})


def rebuilds(lab, **names):
    return same_tree(fit_of(run_code(lab, **names)).tree, fit_of(lab.model).tree)


def subjects():
    X, y = builtin("diabetes").split(builtin("diabetes").train)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(y, unit="D")
    numbers, holes = X.drop(columns="sex"), telling_holes()
    return {
        "number": lambda: "diabetes",
        "no target": lambda: data_of(PENGUINS, None),
        "sides": lambda: data_of(holes, "y"),
        "holes alone": lambda: data_of(holes.assign(y=holes["x"].isna() + holes["z"] / 9), "y"),
        "labels and holes": lambda: data_of(holes.assign(x=holes["x"].round().astype("category")), "y"),
        "dates": lambda: av.DecisionTreeRegressor(max_depth=2).fit(X, dates),
        "one leaf": lambda: av.DecisionTreeRegressor().fit(X, y * 0),
        "scikit-learn's": lambda: DecisionTreeRegressor(max_depth=2).fit(numbers, y),
        "by medians": lambda: DecisionTreeRegressor(max_depth=2, criterion="absolute_error").fit(numbers, y),
        "a density forest's": lambda: av.DensityForest(1, max_depth=2).fit(PENGUINS).estimators_[0],
    }


@pytest.mark.filterwarnings("ignore:The holes in")
@pytest.mark.parametrize("name", subjects())
def test_every_tab_view_and_download_takes_every_kind_of_tree(name):
    lab = opened("Tree", subjects()[name](), step=END, node=0)
    for change in [*(("tab", tab) for tab in lab.lower_tabs()), ("cuts", True), ("view", "conversion")]:
        lab.set(*change)
        page = drawn(lab)
        assert not {"nan", "None", "inf"} & set(text(page["sentence"] + " " + page["inspector"]).split())
        if hasattr(body := lab.stage()[0].body, "scene"):
            assert not overlaps(body.scene)
    assert all(lab.download(label).content for label in lab.downloads())


def test_the_step_function_and_the_error_are_the_models():
    lab = opened("Tree", "wave")
    (X, y), (test_X, test_y) = map(lab.data.split, (lab.data.train, lab.data.test))
    steps, score = (tile.body for tile in lab.lower())
    (line,) = (layer for layer in steps.layers if isinstance(layer, Line))
    middles = pd.DataFrame({"x": (line.x[::2] + line.x[1::2]) / 2})
    assert len(middles) == 4 and line.y[::2] == pytest.approx(lab.model.predict(middles))
    errors = [np.sqrt(np.mean((lab.model.predict(a) - b) ** 2)) for a, b in ((X, y), (test_X, test_y))]
    assert [key.label for key in score.legend] == [f"training {errors[0]:.3g}", f"test {errors[1]:.3g}"]
    lab.go(1)
    assert f"the variance falls from {y.var(ddof=0):.3g} to" in text(lab.sentence())
    assert f"{y.mean():.2f} ± {y.std(ddof=0):.2f}" in text(lab.inspector())


def test_a_forced_split_of_a_regression_tree_is_in_the_code_and_the_circuit():
    lab = opened("Tree", "diabetes", step=1)
    lab.force(actions(lab.inspector(), "force")[3][0])
    lab.go(END)
    lab.set("view", "expanded")
    assert lab.edits and rebuilds(lab)


def test_a_density_tree_says_what_its_split_made_alike_and_its_code_grows_it():
    lab = opened("Tree", data_of(PENGUINS, None), step=1)
    record = lab.frame().record
    most, part = record.alike[0]
    assert f"spread of {lab.fit.schema[most].name} by {part:.0%}" in text(lab.sentence())
    assert "makes these more alike" in text(lab.inspector())
    assert actions(lab.controls(), "turn_to") == [["Data"]]
    lab.go(END)
    assert rebuilds(lab, TABLE=PENGUINS)


def test_a_side_for_holes_is_drawn_narrated_forced_and_kept():
    table = telling_holes()
    lab = opened("Tree", data_of(table, "y"), step=1)
    assert lab.frame().tree.holes[0] == LEFT_SIDE
    assert scene(lab).edges[0].label.endswith("or missing") and "without a value went left" in text(lab.sentence())
    lab.set("tab", "Splits of the node")
    bars = lab.lower()[1].body.layers[0]
    assert (bars.top - bars.bottom).sum() == len(lab.data.train)
    assert bars.top[bars.left.argmin()] == lab.data.train["x"].isna().sum()
    for index, side in ((1, 2), (2, BOTH_SIDES)):
        lab.send_holes(*actions(lab.inspector(), "send_holes")[index])
        assert lab.frame().tree.holes[0] == side
        again = opened("Tree", data_of(table, "y"), **json.loads(json.dumps(lab.values())))
        assert same_tree(again.frame().tree, lab.frame().tree) and rebuilds(lab, TABLE=table)
    own = lab.candidates()[0]
    lab.force([lab.stamp(lab.at), 0, 0, int(np.argmax(own.thresholds))])
    assert [edge.label for edge in scene(lab).edges] == ["is known", "is missing"]
    assert json.dumps(lab.values(), allow_nan=False) and rebuilds(lab, TABLE=table)


def test_evidence_lights_the_generative_models_own_tree():
    lab = opened("Tree", subjects()["holes alone"](), step=END)
    with collecting() as heard:
        lab.set("evidence", {"z": "0..1"})
    assert "sums holes out" in heard[0] and "no sides for holes" in text(lab.sentence())
    assert same_tree(lab.frame().tree, fit_of(lab.density).tree) and fit_of(lab.model).tree.holes.any()


@pytest.mark.parametrize("table", ["moons", "wave"])
def test_pruning_steps_through_the_weakest_links_and_its_alpha_goes_home(table):
    lab = opened("Tree", table, max_depth=5, tab="Pruning")
    places = {node.id: (node.x, node.y) for node in scene(lab).nodes}
    weakest, leaves = lab.pruning().weakest, lab.model.get_n_leaves()
    assert lab.stage()[0].body.focus.faulty[0] == lab.selected == weakest[0]
    assert lab.graph().children(weakest[0])[0] in places
    lab.step_by(1)
    assert lab.model.get_n_leaves() < leaves and f" {weakest[0]} " in text(lab.sentence())
    assert lab.graph().children(weakest[0])[0] not in (now := {node.id for node in scene(lab).nodes})
    assert weakest[0] in now
    lab.go(*actions(lab.lower()[1].body, "go")[2])
    assert "one standard error" in text(lab.sentence())
    X, y = lab.data.split(lab.data.train)
    saved = av.load(BytesIO(lab.download("The model").content))
    assert saved.ccp_alpha == lab.ccp_alpha > 0
    assert saved.get_n_leaves() == lab.stages().leaves[lab.validated().choice]
    lab.show_code()
    assert f"ccp_alpha={lab.ccp_alpha}" in lab.code() and rebuilds(lab)
    assert same_tree(fit_of(lab.model).tree, fit_of(type(saved)(**saved.get_params()).fit(X, y)).tree)
    lab.pick("iris")
    assert lab.ccp_alpha == 0


def test_the_rules_tab_has_the_rules_of_the_library():
    lab = opened("Tree", "diabetes", step=END, tab="Rules")
    rules, shown = av.rules(lab.model), lab.lower()[0].body
    assert all(rule in text(shown) for rule in rules["rule"])
    assert sorted(leaf for (leaf,) in actions(shown, "select")) == sorted(rules.index)
    assert pd.read_csv(BytesIO(lab.download("Its rules, CSV").content))["rows"].tolist() == rules["rows"].tolist()


@pytest.mark.parametrize("table", ["iris", "asia"])
def test_a_nodes_histogram_has_each_sides_rows_on_its_side_of_the_cut(table):
    lab = opened("Tree", table, step=END, cuts=True)
    marks = scene(lab).nodes[0].marks[3:]
    cut = [mark for mark in marks if isinstance(mark, Shape)][-1].points[0][0]
    bars = [mark for mark in marks if isinstance(mark, Box)]
    left = sum(bar.height for bar in bars if bar.x + bar.width <= cut)
    right = sum(bar.height for bar in bars if bar.x >= cut)
    assert left / right == pytest.approx(lab.graph().totals[1] / lab.graph().totals[2])


def test_a_regression_tree_gives_intervals_unless_its_leaves_are_too_small_for_them():
    lab = opened("Tree", "wave", step=END, tab="Use it")
    rows = pd.read_csv(BytesIO(lab.download_answers("csv").content))
    np.testing.assert_allclose(rows["predicted y"], lab.model.predict(rows[["x"]]))
    assert rows["y"].between(rows["y at 5%"], rows["y at 95%"]).mean() > 0.75
    deep = opened("Tree", "wave", step=END, tab="Use it", max_depth=None)
    assert deep.applied is deep.model and "give no intervals" in str(drawn(deep.space.lab)["lower"])
