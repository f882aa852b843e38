from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.grower import replay
from aitools_viz.core.trees.splits import edge_texts, rule, split_at
from aitools_viz.core.trees.steps import Stop
from aitools_viz.core.trees.tree import LEAF, after_splits, depths, parents, path_to, same_tree
from tests.reference import trees as reference
from tests.reference.trees import domain, tree_of

X, y = reference.mixed_table(0, 80, holes=0.15)


def identical(one, other):
    return all(np.array_equal(*pair) for pair in zip(astuple(one), astuple(other), strict=True))


@pytest.mark.parametrize("parameters", [{}, {"max_features": 1, "split_family": "threshold-single"}, {"max_depth": 2}])
def test_stepping_gives_the_tree_of_fit_and_every_step_can_be_revisited(parameters):
    grower = av.grow_tree(X, y, random_state=4, **parameters)
    trees, steps = [tree_of(grower)], []
    while step := grower.step():
        trees.append(tree_of(grower))
        steps.append(step)
    assert identical(tree_of(grower), tree_of(av.DecisionTree(random_state=4, **parameters).fit(X, y)))
    assert [step.node for step in steps] == list(range(len(tree_of(grower)))) and grower.todo == []
    assert list(grower.history) == steps and grower.history[-2:] == steps[-2:]
    for count in np.random.default_rng(0).permutation(len(trees)):
        grower.seek(count)
        assert identical(tree_of(grower), trees[count]) and len(grower.history) == count
    for tree in trees:
        assert len(smaller := after_splits(trees[-1], len(tree) // 2)) == len(tree)
        assert (smaller.left == tree.left).all() and (smaller.counts == tree.counts).all()


@pytest.mark.parametrize("copies", [1, 20])
def test_a_large_table_is_grown_in_another_order_to_the_same_tree(monkeypatch, copies):
    table = pd.concat([X.add_suffix(str(copy)) for copy in range(copies)], axis="columns")
    expected = av.RandomForest(3, random_state=0).fit(table, y)
    monkeypatch.setattr("aitools_viz.core.trees.ranks._CACHED_BYTES", 0)
    monkeypatch.setattr("aitools_viz.core.trees.growth._CELLS_A_CHUNK", 100)
    forest = av.RandomForest(3, random_state=0).fit(table, y)
    assert all(map(identical, fit_of(forest).trees, fit_of(expected).trees))
    assert list(replay(forest).history) == list(replay(expected).history)


def test_the_order_of_the_steps_does_not_matter():
    grower = av.grow_tree(X, y, max_features=2, random_state=1)
    while grower.todo:
        grower.step(grower.todo[-1])
    fitted = av.DecisionTree(max_features=2, random_state=1).fit(X, y)
    assert not same_tree(tree_of(grower), tree_of(fitted))
    np.testing.assert_allclose(grower.model.predict_proba(X), fitted.predict_proba(X))


@given(st.lists(st.tuples(st.sampled_from(["step", "again", "force", "prune", "finish", "seek"]), st.integers(0, 999))))
def test_any_edits_leave_a_sound_tree_and_can_be_undone(actions):
    grower = av.grow_tree(X, y, max_depth=4, random_state=0)
    seen = {0: (tree_of(grower), grower.todo)}
    for action, number in actions:
        node = number % len(tree_of(grower))
        if action == "seek":
            grower.seek(number % (len(grower.history) + 1))
            seen = {count: state for count, state in seen.items() if count <= len(grower.history)}
        elif action == "force":
            candidates = grower.candidates(node)[number % 4]
            if len(candidates.gains):
                chosen = number % len(candidates.gains)
                step = grower.step(node, candidates.split_of(chosen))
                assert step.forced and step.gain == pytest.approx(candidates.gains[chosen], abs=1e-12)
                assert (
                    split_at(tree_of(grower), fit_of(grower.model).schema, node)
                    == step.split
                    == candidates.split_of(chosen)
                )
        else:
            {"step": grower.step, "finish": grower.finish}.get(
                action, lambda action=action, node=node: (grower.prune if action == "prune" else grower.step)(node)
            )()
        reference.check_rows(tree_of(grower), fit_of(grower.model).training)
        assert identical(seen.setdefault(len(grower.history), (tree_of(grower), grower.todo))[0], tree_of(grower))
    assert same_tree(tree_of(replay(grower.model).model), tree_of(grower))
    for count in range(len(grower.history), -1, -1):
        assert len(grower.history) == count
        if count in seen:
            assert identical(tree_of(grower), seen[count][0]) and grower.todo == seen[count][1]
        assert (grower.undo() is None) == (count == 0)


def test_a_forced_split_replaces_a_subtree_and_the_rest_grows_by_itself():
    grower = av.grow_tree(X, y, random_state=0)
    automatic = tree_of(grower.finish())
    step = grower.step(0, ("many", ["p", "r"]))
    assert (step.condition, step.children, grower.todo) == ("many ∈ {p, r}", (1, 2), [1, 2])
    assert sum(step.holes) == X.many.isna().sum()
    shaped, steps = tree_of(grower.finish()), len(grower.history)
    assert shaped.variable[0] == 3 and len(shaped) > 3
    grower.seek(len(automatic))
    assert identical(tree_of(grower), automatic)
    grower.seek(10**9)
    assert identical(tree_of(grower), shaped) and len(grower.history) == steps


def test_a_pruned_node_stays_a_leaf_until_it_is_stepped_again():
    grower = av.grow_tree(X, y, random_state=0)
    expected = grower.finish().predict_proba(X)
    assert grower.prune(1).stop is Stop.PRUNED
    assert tree_of(grower.finish()).kind[1] == LEAF
    grower.step(1)
    np.testing.assert_allclose(grower.finish().predict_proba(X), expected)


@pytest.mark.parametrize(
    ("classes", "parameters", "expected"),
    [
        ("aaaa", {}, (Stop.PURE, None, None)),
        ("aaab", {"max_depth": 0}, (Stop.MAX_DEPTH, 0, 0)),
        ("aaab", {"min_samples_leaf": 3}, (Stop.FEW_ROWS, 4, 6)),
        ("aaab", {"min_misclassification": 0.25}, (Stop.LOW_MISCLASSIFICATION, 0.25, 0.25)),
        ("aaab", {"min_samples_leaf": 2}, (Stop.NO_SPLIT, None, None)),
        ("aaab", {"min_impurity_decrease": 0.4}, (Stop.LOW_GAIN, 0.375, 0.4)),
    ],
)
def test_a_stop_comes_with_its_numbers(classes, parameters, expected):
    step = av.grow_tree([[2], [2], [2], [3]], list(classes), **parameters).step()
    assert (step.stop, step.measured, step.limit) == expected


def test_a_split_that_gains_too_little_is_known_by_its_variable():
    table = pd.DataFrame({"same": 2, "weak": [2, 3, 2, 3], "best": [2, 2, 2, 3]})
    assert av.grow_tree(table, list("aaab"), min_impurity_decrease=0.4).step().best_variable == 2


def test_candidates_hold_the_whole_curve_and_mark_ties():
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "same": 2, "copy": [1, 2, 3, 4, 5, 6]})
    grower = av.grow_tree(table, list("aabbaa"), min_samples_leaf=2)
    x, same, copy = grower.candidates(0)
    assert list(x.thresholds) == [2, 3, 4, 5, 6]
    np.testing.assert_allclose(x.gains, [np.nan, 1 / 9, 0, 1 / 9, np.nan])
    assert list(x.tied) == list(copy.tied) == [False, True, False, True, False]
    assert (x.sampled, x.split.value, same.sampled, same.split) == (True, 3, False, None)
    step = grower.step()
    assert (step.ties, step.impurity, step.child_impurities) == (3, pytest.approx(4 / 9), (0, 0.5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((7,), "no node 7"),
        ((0, ("weight", 1)), "no variable 'weight'"),
        ((0, ("real", 1e9)), "without rows"),
        ((0, ("real", [1, 2])), "one number"),
        ((0, ("few", "z")), "no label 'z'"),
        ((0, ("few", ["a", "b", "c"])), "without rows"),
        ((0, "real"), "not a split"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(arguments, message):
    grower = av.grow_tree(X, y)
    first = grower.step()
    with pytest.raises(ValueError, match=message):
        grower.step(*arguments)
    assert list(grower.history) == [first]


def test_fitted_trees_are_replayed_without_a_given_seed():
    forest, tree = av.RandomForest(3).fit(X, y), av.DecisionTree(max_features=1).fit(X, y)
    for grower, expected in [(replay(forest, 2), fit_of(forest).trees[2]), (replay(tree), tree_of(tree))]:
        assert identical(tree_of(grower), expected) and not any(step.forced for step in grower.history)


def test_a_tree_5000_levels_deep_is_rewound_and_pruned():
    grower = av.grow_tree(np.arange(5001.0)[:, None], np.arange(5001) % 2)
    grower.finish()
    assert rule(tree_of(grower), fit_of(grower.model).schema, 10_000) == ["x0 ≥ 5000"]
    grower.seek(5000)
    assert len(tree_of(grower)) == 5001
    grower.prune(2)
    assert len(tree_of(grower)) == 3


def test_domains_share_out_the_rows():
    table, classes = reference.mixed_table(2, 80)
    model = av.DecisionTree(random_state=0).fit(table, classes)
    tree, rows = tree_of(model), fit_of(model).training.X
    for node in range(len(tree)):
        inside = [
            (part[0] <= column) & (column < part[1]) if isinstance(part, tuple) else part[column.astype(int)]
            for part, column in zip(domain(tree, fit_of(model).schema, node), rows.T, strict=True)
        ]
        assert set(np.flatnonzero(np.all(inside, axis=0))) == set(tree.rows[tree.first[node] : tree.last[node]])
        assert depths(tree)[node] == len(path_to(tree, node)) - 1
        assert node == 0 or node - tree.left[parents(tree)[node]] in (0, 1)


def test_conditions_read_in_the_users_terms():
    grower = av.grow_tree(*reference.mixed_table(0, 400))
    grower.step(0, ("real", 0.25))
    grower.step(2, ("real", 3))
    grower.step(3, ("many", ["p", "q", "r"]))
    assert grower.step(5, ("many", ["p", "v"])).condition == "many = p"
    grower.step(8, ("few", "a"))
    tree, schema = tree_of(grower), fit_of(grower.model).schema
    assert [edge_texts(tree, schema, node) for node in (0, 3, 5, 8)] == [
        ("< 0.25", "≥ 0.25"),
        ("∈ {p, q, r}", "∉ {p, q, r}"),
        ("= p", "∈ {q, r}"),
        ("= a", "≠ a"),
    ]
    assert edge_texts(tree, schema, 3, limit=1)[0] == "∈ {p and 2 more}"
    assert rule(tree, schema, 10) == ["0.25 ≤ real < 3", "many ∈ {q, r}", "few ∈ {b, c}"]
    assert (rule(tree, schema, 0), rule(tree, schema, 1)) == ([], ["real < 0.25"])
