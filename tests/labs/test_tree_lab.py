import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.trees.tree import same_tree
from aitools_viz.graphs.chart import Boxes, Points
from tests.labs.support import actions, builtin, data_of, drawn, opened, overlaps, run_code, scene, text
from tests.reference.trees import tree_of

PENGUINS = builtin("penguins")
X, Y = PENGUINS.split(PENGUINS.train)


def test_stepping_to_the_end_gives_the_tree_of_fit_and_no_node_ever_moves():
    lab, places = opened("Tree", step=0), {}
    for step in range(lab.steps().last + 1):
        lab.go(step)
        now = {node.id: (node.x, node.y) for node in scene(lab).nodes}
        assert len(now) == len(tree_of(lab))
        assert places.items() <= now.items()
        places = now
    assert same_tree(tree_of(lab), tree_of(av.DecisionTree(max_depth=3, random_state=0).fit(X, Y)))


def test_the_sentence_and_the_algorithm_carry_the_real_numbers():
    lab = opened("Tree", "iris", step=1)
    reference = DecisionTreeClassifier(max_depth=1).fit(*lab.data.split(lab.data.train)).tree_
    after = reference.impurity[1:] @ reference.n_node_samples[1:] / reference.n_node_samples[0]
    assert f"Gini falls from {reference.impurity[0]:.3f} to {after:.3f}" in text(lab.sentence())
    assert "ties with 1 other" in text(lab.sentence())
    assert text(lab.inspector()).count(" tie") == 2
    assert "{1, 2}" in text(lab.algorithm())
    lab.go(2)
    assert "becomes a leaf for setosa" in text(lab.sentence())


def test_a_forced_split_and_a_pruning():
    lab = opened("Tree", step=13, node=0)
    original = tree_of(lab)
    lab.force(*actions(lab.inspector(), "force")[-1])
    assert "You split node 0 on" in text(lab.sentence())
    assert len(tree_of(lab)) == 3
    lab.go(lab.steps().last)
    forced = tree_of(lab)
    assert forced.variable[0] != original.variable[0] and len(forced) > 7

    lab.select(1)
    lab.edit("prune", 1)
    assert tree_of(lab).left[1] == -1
    assert same_tree(tree_of(run_code(lab)), tree_of(lab))
    for step in range(lab.steps().last + 1):
        lab.go(step)
        assert overlaps(scene(lab)) == []


def test_a_click_on_the_gain_curve_forces_that_threshold():
    lab = opened("Tree", step=0, tab="Splits of the node", variable=1)
    chart = lab.lower()[0].body
    points = chart.columns(Points)
    action, key = chart.call_at(points["x"][30], points["y"][30], 4000, 2000)
    getattr(lab, action)(key)
    assert (tree_of(lab).variable[0], tree_of(lab).value[0]) == (1, points["x"][30])


def test_the_regions_are_the_predictions_and_select_their_leaves():
    lab = opened("Tree", "moons", step=999, max_depth=None)
    chart, model = lab.lower()[0].body, lab.model
    boxes, names = chart.columns(Boxes), [chart.x.label, chart.y.label]
    centres = np.column_stack([boxes["left"] + boxes["right"], boxes["bottom"] + boxes["top"]]) / 2
    predicted = model.predict(pd.DataFrame(centres, columns=names))
    assert pd.crosstab(predicted, boxes["color"]).astype(bool).sum().tolist() == [1, 1]
    for index in range(0, len(centres), 17):
        lab.select_region(boxes["key"][index])
        assert model.classes_[tree_of(model).counts[lab.selected].argmax()] == predicted[index]
    is_bright = lab.lower()[0].body.columns(Points)["opacity"] > 0.5
    assert is_bright.sum() == tree_of(model).counts[lab.selected].sum()
    lab.pick_row(5)
    assert 5 in tree_of(model).rows[tree_of(model).first[lab.selected] : tree_of(model).last[lab.selected]]


def test_the_accuracy_curve_is_that_of_the_tree_at_every_step_whatever_was_edited():
    lab = opened("Tree", "moons", max_depth=4, step=9)
    lab.edit("prune", 1)
    lab.go(14)
    lab.select(2)
    lab.force(*actions(lab.inspector(), "force")[-1])
    curves = []
    for step in range(lab.steps().last + 1):
        lab.go(step)
        scores, chart = (
            [lab.model.score(*lab.data.split(rows)) for rows in (lab.data.train, lab.data.test)],
            lab.lower()[1].body,
        )
        assert [key.label for key in chart.legend] == [f"training {scores[0]:.1%}", f"test {scores[1]:.1%}"]
        line = chart.lines()[-1]
        assert line.y[np.searchsorted(line.x, step, "right") - 1] == pytest.approx(scores[1])
        curves.append(line.y.tolist())
    assert all(curve == curves[0] for curve in curves)


def forced_on(lab, node, name):
    lab.select(node)
    position = lab.fit.schema.position(name)
    lab.force(next(choice for (choice,) in actions(lab.inspector(), "force") if choice[2] == position))


def variable_at(lab, path):
    tree, node = tree_of(lab), 0
    for side in path:
        node = tree.left[node] + (side == "R")
    return lab.fit.schema.names[tree.variable[node]] if tree.left[node] >= 0 else None


def test_a_forced_split_outlives_an_earlier_pruning_other_settings_and_other_columns():
    lab = opened("Tree", step=5)
    forced_on(lab, 2, "body_mass_g")
    lab.go(2)
    lab.edit("prune", 1)
    for change in ("go", 999), ("set", "criterion", "entropy"), ("set", "max_depth", None):
        lab.act(*change)
        assert (variable_at(lab, "L"), variable_at(lab, "R")) == (None, "body_mass_g")
        assert same_tree(tree_of(run_code(lab)), tree_of(lab))
    lab.turn_to("Data")
    lab.use(0, False)
    lab.turn_to("Tree")
    lab.go(999)
    assert "island" not in lab.fit.schema.names and variable_at(lab, "R") == "body_mass_g"


def test_an_edit_that_no_longer_applies_is_named():
    lab = opened("Tree", step=5)
    forced_on(lab, 3, "body_mass_g")
    lab.go(1)
    with pytest.warns(av.DataWarning, match=r"Your split on body_mass_g \(left, then left\) is gone"):
        lab.edit("prune", 1)
    assert len(lab.edits) == 1


def test_an_edit_counts_only_on_the_tree_that_it_was_made_on():
    lab = opened("Tree", step=13, node=1)
    (prune,), choice = actions(lab.inspector(), "prune"), actions(lab.inspector(), "force")[1]
    lab.prune(*prune)
    once = lab.space
    lab.prune(*prune)
    lab.force(*choice)
    assert lab.space == once and len(lab.edits) == 1


def test_a_view_moves_nothing():
    lab = opened("Tree", step=3)
    early = lab.frame()
    gains = [own.gain for own in early.candidates(3)]
    lab.go(13)
    drawn(lab)
    assert len(early.grower.history) == 3 and [own.gain for own in early.candidates(3)] == gains


def test_a_row_with_a_hole_takes_weighted_paths():
    lab = opened("Tree", step=13, tab="A row's path")
    assert set(lab.stage()[0].body.focus.lit.values()) == {1.0}
    lab.type_value("flipper_length_mm", "")
    lit, counts = lab.stage()[0].body.focus.lit, tree_of(lab).counts.sum(axis=1)
    assert (lit[1], lit[2]) == pytest.approx(counts[1:3] / counts[0])
    row = PENGUINS.test.iloc[:1].assign(flipper_length_mm=np.nan)
    assert f"{lab.model.predict_proba(row).max():.1%}" in text(lab.lower()[1].body)
    with pytest.raises(ValueError, match="flipper_length_mm"):
        lab.type_value("flipper_length_mm", "long")


def test_a_leafs_rule_selects_its_rows():
    lab = opened("Tree", "moons", step=99)
    lab.select(len(tree_of(lab)) - 1)
    rule = text(str(lab.inspector()).split('data-copy="')[1].split('"')[0])
    condition = rule.removeprefix("if ").split(" then ")[0].replace("≥", ">=").replace("≤", "<=")
    assert len(lab.data.train.query(condition)) == tree_of(lab).counts[lab.selected].sum()


def test_a_tree_of_ten_thousand_nodes_is_collapsed_and_accounts_for_all_of_them():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.random(30_000), "b": rng.random(30_000), "y": rng.choice(list("pq"), 30_000)})
    lab = opened("Tree", data_of(table, "y"), max_depth=None, step=10**6, node=0)
    nodes = scene(lab).nodes
    hidden = [int(node.fold.split()[0].replace(",", "")) for node in nodes if node.fold.startswith("+")]
    assert len(nodes) < 40 < 10_000 < len(nodes) + sum(hidden) == len(tree_of(lab))
    closed = next(node.id for node in nodes if node.fold.startswith("+"))
    lab.fold(closed, False)
    assert len(scene(lab).nodes) == len(nodes) + 2
    lab.select(len(tree_of(lab)) - 1)
    assert lab.selected in [node.id for node in scene(lab).nodes] and len(scene(lab).nodes) < 80


def test_fitted_trees_and_growers_replay_and_are_left_unchanged():
    tree = av.DecisionTree(max_features=2).fit(X, Y)
    lab = opened("Tree", tree)
    assert same_tree(tree_of(lab), tree_of(tree))
    grower = av.grow_tree(X, Y, random_state=0)
    grower.step(0, ("island", "Dream"))
    lab = opened("Tree", grower)
    assert "island = Dream" in text(lab.sentence())
    lab.go(5)
    assert len(grower.history) == 1


def test_a_scikit_learn_tree_steps_split_by_split():
    iris = builtin("iris")
    theirs = DecisionTreeClassifier(random_state=0).fit(*iris.split(iris.train))
    lab = opened("Tree", theirs)
    assert lab.steps().last == theirs.get_n_leaves() - 1
    assert (lab.model.predict(iris.test) == theirs.predict(iris.split(iris.test)[0])).all()
    lab.go(1)
    assert len(scene(lab).nodes) == 3 and "rows go left" in drawn(lab)["sentence"]


def test_a_long_subset_is_named_once_in_whole_labels():
    cloths = [f"{name} cloth" for name in "abcdefghijkl"]
    lab = opened("Tree", data_of(pd.DataFrame({"x": cloths * 8, "y": list("pq") * 48}), "y"))
    named, others = sorted((edge.label for edge in scene(lab).edges), reverse=True)
    assert others == "the others"
    assert named in ("∈ {a cloth and 5 more}", "∈ {b cloth and 5 more}")


def test_the_inspector_explains_a_pure_leaf_and_a_gain_with_holes():
    assert "leaves out 2 rows without a value" in text(opened("Tree", step=1).inspector())
    assert not actions(opened("Tree", step=13).inspector(), "force")


def test_part_way_the_finished_tree_can_be_saved_too(tmp_path):
    (tmp_path / "tree.avz").write_bytes(opened("Tree", step=1).download("The finished tree").content)
    assert same_tree(tree_of(av.load(tmp_path / "tree.avz")), tree_of(opened("Tree", step=13).model))


def test_answers_of_an_unfinished_tree_say_so():
    lab = opened("Tree", tab="Use it", step=2)
    assert "unfinished tree, at step 2" in text(lab.lower()[0].body.text)
    lab.go(99)
    assert "unfinished" not in text(lab.lower()[0].body.text)


def test_a_long_subset_among_the_candidates_is_counted_and_keeps_its_sign():
    labels = [f"a rather long label, number {n}" for n in range(6)]
    table = pd.DataFrame({"a long name of a column": labels * 20, "kind": list("aaabbb") * 20})
    assert "∈ 3 labels" in text(opened("Tree", data_of(table, "kind"), step=0).inspector())


def test_a_single_label_is_named_rather_than_all_the_others():
    jobs = ["freelance work", "part-time work", "permanent work", "seasonal work"]
    for odd in jobs:
        table = pd.DataFrame({"x": jobs * 8, "y": ["pq"[job == odd] for job in jobs * 8]})
        assert f"= {odd}" in [edge.label for edge in scene(opened("Tree", data_of(table, "y"))).edges]


def test_ratings_are_spread_out_between_their_cuts():
    ratings = np.random.default_rng(0).integers(1, 7, (200, 2))
    table = pd.DataFrame(ratings, columns=["a", "b"]).assign(y=np.where(ratings[:, 0] < 4, "low", "high"))
    table.loc[:9, "y"] = None
    with pytest.warns(av.DataWarning, match="without a class"):
        lab = opened("Tree", data_of(table, "y"), x=0, y=1, step=1, node=1)
    regions, *lines, points = lab.lower()[0].body.layers
    assert sorted(set(regions.left) | set(regions.right)) == [0.5, 3.5, 6.5]
    assert {x for line in lines for x in line.x} == {0.5, 3.5}
    assert len(set(points.x)) == len(points.x) == lab.data.train["y"].count()
    assert {(x < 3.5, tip.endswith("low")) for x, tip in zip(points.x, points.tip, strict=True)} == {(1, 1), (0, 0)}
    assert f"from {len(points.x)} rows" in text(lab.controls())
