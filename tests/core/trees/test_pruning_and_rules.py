import numpy as np
import pandas as pd
import pytest
from sklearn import tree as sklearn_tree

import aitools_viz as av
from aitools_viz.core.trees.conversion import from_sklearn
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.grower import replay
from aitools_viz.core.trees.pruning import pruned_at, weakest_links
from aitools_viz.core.trees.tree import LEAF, path_to, same_tree
from tests.core.trees.test_regressors import NUMBERS, SMOOTH
from tests.reference import trees as reference

X, y = reference.mixed_table(0, 200, holes=0.1)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 400)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_the_path_and_the_pruned_trees_are_those_of_scikit_learn(criterion):
    is_number = criterion == "squared_error"
    target = SMOOTH if is_number else np.digitize(SMOOTH, [-1000, 2000])
    source = (sklearn_tree.DecisionTreeRegressor if is_number else sklearn_tree.DecisionTreeClassifier)(
        criterion=criterion, random_state=0
    )
    expected, fit = (
        source.cost_complexity_pruning_path(NUMBERS, target, WEIGHTS),
        fit_of(from_sklearn(source.fit(NUMBERS, target, WEIGHTS))),
    )
    links, unit = weakest_links(fit.tree, criterion), expected.impurities[-1]
    np.testing.assert_allclose(links.alphas, expected.ccp_alphas[1:], atol=1e-9 * unit)
    np.testing.assert_allclose(links.impurities, expected.impurities, atol=1e-9 * unit)
    for step in np.linspace(np.argmax(links.alphas > 1e-9 * unit) + 1, len(links.alphas) - 1, 6, dtype=int):
        source.set_params(ccp_alpha=links.alphas[step - 1 : step + 1].mean()).fit(NUMBERS, target, WEIGHTS)
        pruned = pruned_at(fit.tree, criterion, source.ccp_alpha, fit.schema.sizes)
        assert (len(pruned) + 1) // 2 == source.get_n_leaves() == links.leaves[step]
        assert same_tree(pruned, pruned_at(fit.tree, criterion, links.alphas[step - 1], fit.schema.sizes))


def test_an_equal_tree_has_the_path_of_scikit_learn_and_the_model_does_not_change():
    model, theirs = (
        av.DecisionTreeRegressor(min_samples_leaf=8, ccp_alpha=1e9),
        sklearn_tree.DecisionTreeRegressor(min_samples_leaf=8),
    )
    path, expected = (own.cost_complexity_pruning_path(NUMBERS, SMOOTH) for own in (model, theirs))
    for name in "ccp_alphas", "impurities":
        np.testing.assert_allclose(path[name], expected[name])
    assert not hasattr(model, "seed_") and model.fit(NUMBERS, SMOOTH).get_n_leaves() == 1


def test_fit_finish_stepping_and_replay_prune_alike():
    settings = {"ccp_alpha": 0.006, "random_state": 0}
    model, stepped, finished = (
        av.DecisionTree(**settings).fit(X, y),
        *(av.grow_tree(X, y, **settings) for _ in range(2)),
    )
    while stepped.step():
        pass
    finished.finish()
    (sought := av.grow_tree(X, y, **settings)).seek(10**6)
    for grower in stepped, finished, sought, replay(model):
        assert same_tree(reference.tree_of(grower), fit_of(model).tree) and grower.history[-1].stop == "pruned"
    reference.check_rows(fit_of(model).tree, fit_of(model).training)
    assert 2 < model.get_n_leaves() < av.DecisionTree(random_state=0).fit(X, y).get_n_leaves() * 0.6
    pruned, whole = (av.RandomForest(3, ccp_alpha=alpha, random_state=0).fit(X, y) for alpha in (0.01, 0))
    for one, other in zip(fit_of(pruned).trees, fit_of(whole).trees, strict=True):
        assert same_tree(one, pruned_at(other, "gini", 0.01, fit_of(whole).schema.sizes)) and len(one) < len(other)


def test_apply_and_decision_path_follow_the_heavier_side_at_a_hole():
    forest = av.RandomForest(3, holes="random", random_state=0).fit(X, y)
    (paths, starts), leaves, fit = forest.decision_path(X), forest.apply(X), fit_of(forest)
    for index, (tree, single) in enumerate(zip(fit.trees, forest.estimators_, strict=True)):
        own = paths[:, starts[index] : starts[index + 1]]
        assert (single.decision_path(X) != own).nnz == 0 and (single.apply(X) == leaves[:, index]).all()
        for row, cells in enumerate(fit.training.X[:40]):
            node = 0
            while tree.kind[node] != LEAF:
                value, left = cells[tree.variable[node]], tree.left[node]
                is_heavier = tree.counts[left].sum() >= tree.counts[left + 1].sum()
                node = left + (not (is_heavier if np.isnan(value) else reference.goes_left(tree, node, value)))
            assert leaves[row, index] == node and own[row].indices.tolist() == path_to(tree, node)


def test_each_rule_picks_out_just_the_rows_of_its_leaf():
    table = pd.DataFrame(NUMBERS, columns=["a", "b", "c"])
    model = av.DecisionTreeRegressor(max_depth=4).fit(table, SMOOTH)
    for leaf, (rule, rows, prediction, std) in av.rules(model).iterrows():
        held = table.eval(rule.replace("≤", "<=").replace("≥", ">="))
        assert (held == (model.apply(table) == leaf)).all() and all(rule.count(f"{name} ") <= 1 for name in "abc")
        assert (rows, prediction, std) == pytest.approx((held.sum(), SMOOTH[held].mean(), SMOOTH[held].std()))


def test_rules_speak_of_labels_dates_and_holes():
    table = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-03-01", None] * 2), "shop": [*"aaabbc"]})
    grower = av.grow_tree(table, pd.Series([*"xyxyxx"], name="sale"))
    assert av.rules(grower)["rule"].tolist() == ["always"]
    for node, split in enumerate([("shop", ["a"]), ("day", None), ("day", "2024-02-01", "right")]):
        grower.step(node, split)
    found = av.rules(grower)
    assert found["rule"].tolist() == [
        "shop = a and day is known",
        "shop = a and day is missing",
        "shop ∈ {b, c} and day < 2024-02-01",
        "shop ∈ {b, c} and (day ≥ 2024-02-01 or missing)",
    ]
    assert found["P(sale = y)"].tolist() == [0.5, 0, 1, 0] and found["prediction"].tolist() == [*"xxyx"]
    with pytest.raises(ValueError, match="estimators_"):
        av.rules(av.RandomForest(2).fit(X, y))
