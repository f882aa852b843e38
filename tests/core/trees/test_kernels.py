"""The kernels against the pseudocode in plain Python."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.grower import replay
from aitools_viz.core.trees.parameters import CLASS_CRITERIA, SPLIT_FAMILIES
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, depths
from tests.reference import trees as reference


@pytest.mark.parametrize("family", SPLIT_FAMILIES)
@pytest.mark.parametrize("criterion", [*CLASS_CRITERIA, "squared_error"])
@settings(max_examples=6)
@given(
    seed=st.integers(0, 1000),
    classes=st.sampled_from([2, 4]),
    holes=st.sampled_from([0, 0.25]),
    min_leaf=st.sampled_from([1, 4]),
    max_features=st.sampled_from([None, 2]),
    is_weighted=st.booleans(),
)
def test_every_node_has_the_best_gain(criterion, family, seed, classes, holes, min_leaf, max_features, is_weighted):
    (X, y), rng = reference.mixed_table(seed, 50, classes, holes), np.random.default_rng(seed)
    # Two values, or one and holes, take a path of their own in a node of two classes.
    X["flag"], X["rare"] = (X["real"] > 1).astype(float), np.where(X["whole"] > 3, 2.5, np.nan)
    kind = av.RandomForestRegressor if criterion == "squared_error" else av.RandomForest
    y = y.str[1:].astype(int) + rng.normal(size=50).round(1) if criterion == "squared_error" else y
    forest = kind(
        1, max_features, 1, criterion=criterion, split_family=family, min_samples_leaf=min_leaf, holes="random"
    )
    forest.set_params(bootstrap=not is_weighted, random_state=seed).fit(
        X, y, rng.lognormal(size=50) if is_weighted else None
    )

    grower, fit = replay(forest), fit_of(forest)
    tree, training, sizes = fit.tree, fit.training, fit.schema.sizes
    reference.check_rows(tree, training)
    for step in grower.history:
        if step.stop not in (None, "no split found"):
            continue
        rows = reference.rows_of(tree, training, step.node)
        gains = [reference.gains(rows, j, sizes[j], family, criterion, min_leaf) for j in range(6)]
        for candidates, expected in zip(grower.candidates(step.node), gains, strict=True):
            assert candidates.gain == pytest.approx(max(expected, default=None), abs=1e-10)
        varying = [j for j in range(6) if reference.splits(rows, j, 0, family)]
        assert set(step.sampled) <= set(varying) and len(step.sampled) == min(len(varying), max_features or 6)
        sampled = [gain for j in step.sampled for gain in gains[j]]
        assert bool(sampled) == (step.split is not None)
        if sampled:
            j = tree.variable[step.node]
            left = {x[j] for x, _, _ in rows if not np.isnan(x[j]) and reference.goes_left(tree, step.node, x[j])}
            assert reference.gain(rows, j, left, criterion, min_leaf) == pytest.approx(max(sampled), abs=1e-10)
            assert step.gain == pytest.approx(max(sampled), abs=1e-10)
            if family != "threshold-subset":
                assert step.ties == sum(gain > max(sampled) - 1e-10 for gain in sampled) - 1


@pytest.mark.parametrize("family", ["threshold", "threshold-single", "threshold-subset"])
@pytest.mark.parametrize(("criterion", "classes"), [("gini", 2), ("entropy", 3), ("squared_error", 3)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_holes_that_predict_are_tried_on_each_side_and_alone(criterion, classes, family, is_weighted):
    (X, y), rng = reference.mixed_table(5, 90, classes), np.random.default_rng(0)
    codes = y.str[1:].astype(int).to_numpy()
    X = X.mask(rng.random(X.shape) < np.where(codes[:, None] == [0, 1, 0, 1], [0.7, 0.6, 0.2, 0.7], 0.1))
    y, weights = codes + rng.normal(0, 0.3, 90) if criterion == "squared_error" else y, rng.uniform(1, 2, 90)
    grower = av.grow_tree(
        X,
        y,
        sample_weight=weights if is_weighted else None,
        criterion=criterion,
        split_family=family,
        max_depth=2,
        random_state=0,
    )
    fit, verdicts = fit_of(grower.finish()), set()
    reference.check_rows(fit.tree, fit.training)
    for node in np.flatnonzero(fit.tree.kind != LEAF):
        rows = reference.rows_of(fit.tree, fit.training, node)
        for j, candidates in enumerate(grower.candidates(node)):
            chance, is_directed = reference.chance_of_holes(rows, j, criterion), bool(candidates.holes.any())
            # The kernel's quantile is an approximation.
            level = 0 if node and j == fit.tree.variable[0] and not fit.tree.holes[0] else 5e-4 if node else 1e-3
            assert is_directed == (chance < level) or level / 2 < chance < 2 * level
            verdicts.add(is_directed)
            gains = (reference.gains_with_holes if is_directed else reference.gains)(
                rows, j, fit.schema.sizes[j], family, criterion
            )
            assert candidates.gain == pytest.approx(max(gains, default=None), abs=1e-10)
            for index in range(0, len(candidates.gains) * is_directed * (node == 0), 11):
                forced = av.grow_tree(X, y, sample_weight=fit.training.weights, criterion=criterion).step(
                    0, candidates.split_of(index)
                )
                assert forced.gain == pytest.approx(candidates.gains[index], abs=1e-10)
    assert verdicts == {False, True}


def test_a_density_split_makes_the_other_columns_most_alike():
    table, kind = reference.mixed_table(0, 80)
    table = table.assign(kind=kind, flag=table.real > 1)
    forest = av.DensityForest(1, max_features=None, max_samples=1.0, random_state=0).fit(table)
    fit, grower = fit_of(forest), replay(forest)
    tree, X, sizes = fit.tree, fit.training.X, fit.schema.sizes
    scores = np.where(sizes > 0, X, stats.norm.ppf((stats.rankdata(X, axis=0) - 0.5) / 80))
    assert (tree.last - tree.first).min() >= 5 and len(tree) > 15
    for step in [step for step in grower.history if step.split][::3]:
        held, rows = (
            tree.rows[tree.first[step.node] : tree.last[step.node]],
            reference.rows_of(tree, fit.training, step.node),
        )
        expected = reference.density_gain(
            scores[held], sizes, step.split.variable, step.split.goes_left(X[held, step.split.variable])
        )
        assert dict(step.alike) == pytest.approx(expected) and step.gain == pytest.approx(sum(expected.values()))
        for j in 1, 2:
            sides = [
                np.isin(X[held, j], list(left)) for left in reference.splits(rows, j, sizes[j], "threshold-subset")
            ]
            gains = [
                sum(reference.density_gain(scores[held], sizes, j, own).values())
                for own in sides
                if 5 <= own.sum() <= len(own) - 5
            ]
            assert grower.candidates(step.node)[j].gain == pytest.approx(max(gains, default=None))
        assert step.gain == pytest.approx(max(own.gain or 0 for own in grower.candidates(step.node)))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_the_whole_tree_is_that_of_the_pseudocode(criterion):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(150, 3))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=150) > 0).astype(int)
    tree = fit_of(av.DecisionTree(criterion, max_depth=2).fit(X, y)).tree
    expected = reference.learn([(x, label, 1) for x, label in zip(X.tolist(), y, strict=True)], criterion, 2)
    assert [None if j < 0 else (j, value) for j, value in zip(tree.variable, tree.value, strict=True)] == expected


@pytest.mark.parametrize("classes", [2, 5])
def test_a_large_table_gives_the_leaves_of_scikit_learn(classes):
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(np.arange(20_000.0), (3, 1)), axis=1).T
    y = (X.sum(axis=1) / 9000 + rng.normal(size=len(X))).astype(int) % classes
    settings = {"max_depth": 5, "min_samples_leaf": 50, "criterion": "entropy"}
    ours, theirs = av.DecisionTree(**settings).fit(X, y), DecisionTreeClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
def test_subsets_of_two_classes_are_exact_beyond_ten_labels(criterion):
    rng = np.random.default_rng(1)
    codes = rng.integers(11, size=70)
    grower = av.grow_tree(codes[:, None], rng.random(70) < rng.random(11)[codes], criterion=criterion, categorical=[0])
    rows = reference.rows_of(fit_of(grower.model).tree, fit_of(grower.model).training, 0)
    assert grower.step().gain == pytest.approx(max(reference.gains(rows, 0, 11, "threshold-subset", criterion)))


def test_a_thousand_labels_are_sorted_into_their_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=8000)
    X, y = pd.DataFrame({"label": codes.astype(str)}), rng.integers(15, size=1000)[codes]
    with pytest.warns(av.DataWarning, match="'label' have so few rows.*threshold-single"):
        model = av.DecisionTree().fit(X, y)
    assert model.score(X, y) == 1 and len(fit_of(model).tree) == 29


@pytest.mark.parametrize(
    ("family", "kinds"),
    [
        ("threshold", [THRESHOLD, THRESHOLD, SUBSET, SUBSET]),
        ("threshold-single", [THRESHOLD, THRESHOLD, SINGLE, SINGLE]),
        ("threshold-subset", [THRESHOLD, THRESHOLD, SUBSET, SUBSET]),
        ("by-cardinality", [THRESHOLD, SINGLE, SINGLE, SUBSET]),
    ],
)
def test_each_family_has_its_kinds(family, kinds):
    X, y = reference.mixed_table(0, 300)
    model = av.DecisionTree(split_family=family).fit(X.assign(whole=X.whole.clip(upper=4)), y)
    tree = fit_of(model).tree
    assert [set(tree.kind[tree.variable == j]) for j in range(4)] == [{kind} for kind in kinds]
    assert set(tree.value[tree.variable == 0]) <= set(X.real)


def test_holes_go_to_the_sides_in_proportion():
    X = np.r_[np.full(1000, 2.0), np.full(3000, 5.0), np.full(4000, np.nan)][:, None]
    left, right = av.grow_tree(X, X[:, 0] == 2, holes="random", random_state=0).step().holes
    assert left + right == 4000 and abs(left - 1000) < 100


def test_a_label_that_a_node_lacks_joins_the_heavier_side():
    X = pd.DataFrame({"group": [*"xxxxyy"], "label": [*"abbbcc"]})
    for table in (X, X.assign(label=[*"baaacc"])):
        grower = av.grow_tree(table, [0, 1, 1, 1, 2, 2])
        grower.step(split=("group", "x"))
        assert grower.finish().predict(pd.DataFrame({"group": ["x"], "label": ["c"]})) == [1]


def test_variables_are_sampled_evenly():
    X = np.random.default_rng(0).random((12, 6))
    forest = av.RandomForest(600, 1, max_depth=1, bootstrap=False, random_state=0).fit(X, [0, 1] * 6)
    assert np.abs(np.bincount([tree.variable[0] for tree in fit_of(forest).trees]) - 100).max() < 35


def test_a_split_without_gain_is_taken():
    X, y = [[2, 2], [2, 3], [3, 2], [3, 3]], [0, 1, 1, 0]
    assert av.DecisionTree().fit(X, y).score(X, y) == 1
    assert len(fit_of(av.DecisionTree(min_impurity_decrease=1e-9).fit(X, y)).tree) == 1


def test_stop_rules_hold():
    X, y = reference.mixed_table(0, 400, holes=0.1)

    def grown(**parameters):
        tree = fit_of(av.DecisionTree(random_state=0, **parameters).fit(X, y)).tree
        return tree, tree.counts.sum(axis=1), tree.kind != LEAF

    assert depths(grown(max_depth=3)[0]).max() == 3
    assert grown(min_samples_leaf=7)[1].min() == 7
    assert grown(min_samples_leaf=0.05)[1].min() >= 20
    _, sizes, is_split = grown(min_samples_split=30)
    assert 30 <= sizes[is_split].min() < 40
    tree, sizes, is_split = grown(min_misclassification=0.2)
    assert 0.2 < (1 - tree.counts.max(axis=1) / sizes)[is_split].min() < 0.3
