from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.trees.conversion import from_sklearn, with_training
from aitools_viz.core.trees.estimators import fit_of, set_fit
from aitools_viz.core.trees.splits import rule, strict_thresholds
from aitools_viz.core.trees.tree import SUBSET, THRESHOLD
from tests.reference.trees import check_rows, domain, mixed_table

PEERS = [
    DecisionTreeClassifier(random_state=0),
    DecisionTreeClassifier(max_leaf_nodes=9, criterion="log_loss", random_state=0),
    RandomForestClassifier(4, random_state=0),
    RandomForestClassifier(4, max_samples=0.5, min_samples_leaf=3, random_state=0),
    ExtraTreesClassifier(4, random_state=0),
]


def numbers(holes=0.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=200), "b": rng.random(200) * 1e6, "flag": rng.integers(2, size=200)})
    y = pd.Series(np.where(X.a + X.flag + rng.normal(size=200) > 0.5, "yes", "no"), name="answer")
    return X.mask(rng.random(X.shape) < holes), y


@given(st.floats(-1e38, 1e38) | st.floats(-(2.0**100), 2.0**100, width=32))
def test_a_strict_threshold_is_the_first_number_to_go_right(threshold):
    (first,) = strict_thresholds(np.array([threshold]))
    assert float(np.float32(np.nextafter(first, -np.inf))) <= threshold < float(np.float32(first))


@pytest.mark.parametrize("peer", PEERS)
def test_rows_on_and_beside_every_threshold_go_the_same_way(peer):
    X, y = numbers()
    model = from_sklearn(peer.fit(X, y))
    probes = []
    for tree in fit_of(model).trees:
        for node in np.flatnonzero(tree.kind == THRESHOLD)[:12]:
            for value in (tree.value[node], np.nextafter(tree.value[node], -np.inf)):
                probes.append(X.assign(**{X.columns[tree.variable[node]]: value}))
    rows = pd.concat(probes)
    np.testing.assert_allclose(model.predict_proba(rows), peer.predict_proba(rows), atol=1e-12)
    np.testing.assert_allclose(model.feature_importances_, peer.feature_importances_, atol=1e-9)
    assert fit_of(model).training is None


@pytest.mark.parametrize("peer", PEERS)
def test_with_data_each_tree_holds_its_own_sample(peer):
    X, y = numbers()
    model = with_training(peer.fit(X, y), X[["flag", "b", "a"]], y)
    assert fit_of(model).target.name == "answer"
    assert any((tree.kind == SUBSET).any() for tree in fit_of(model).trees)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    for tree, sample in zip(fit_of(model).trees, getattr(peer, "estimators_samples_", [range(200)]), strict=True):
        check_rows(tree, fit_of(model).training)
        assert sorted(np.repeat(tree.rows, tree.weights)) == sorted(sample)


def test_holes_stay_where_scikit_learn_put_them_and_no_domain_is_empty():
    X, y = numbers(holes=0.2)
    peer = RandomForestClassifier(4, random_state=0).fit(X, y)
    with pytest.warns(av.DataWarning, match="only a missing value"):
        model = from_sklearn(peer, X, y)
    complete = numbers()[0]
    np.testing.assert_allclose(model.predict_proba(complete), peer.predict_proba(complete), atol=1e-12)
    for tree in fit_of(model).trees:
        check_rows(tree, fit_of(model).training)
        assert np.isnan(fit_of(model).training.X[tree.rows]).any()
        for node in range(len(tree)):
            a, b, flag = domain(tree, fit_of(model).schema, node)
            assert a[0] < a[1] and b[0] < b[1] and flag.any()


def test_class_weights_carry_over():
    X, y = numbers()
    peer = DecisionTreeClassifier(max_depth=3, class_weight={"yes": 2.5, "no": 1}).fit(X, y)
    np.testing.assert_allclose(from_sklearn(peer, X, y).predict_proba(X), peer.predict_proba(X))


@pytest.mark.parametrize("model", [RandomForestClassifier(3, random_state=0), av.RandomForest(3, random_state=0)])
def test_other_rows_are_refused(model):
    X, y = numbers()
    model.fit(X, y)
    for other in [(X[:100], y[:100]), (X[::-1], y[::-1]), (X, y[::-1])]:
        with pytest.raises(ValueError, match="not the rows"):
            with_training(model, *other)
    with pytest.raises(ValueError, match="'maybe'"):
        with_training(model, X, y.replace("no", "maybe"))


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="GradientBoostingClassifier cannot be converted"):
        from_sklearn(GradientBoostingClassifier())
    with pytest.raises(ValueError, match="not fitted"):
        from_sklearn(RandomForestClassifier())


@pytest.mark.parametrize("knows_seed", [True, False])
@pytest.mark.parametrize("model", [av.RandomForest(3), av.DecisionTree()])
def test_a_model_without_rows_gets_them_back(model, knows_seed):
    X, y = mixed_table(0, holes=0.2)
    originals = fit_of(model.set_params(random_state=1).fit(X, y)).trees
    bare = [replace(tree, rows=tree.rows[:0], weights=tree.weights[:0]) for tree in originals]
    set_fit(model, replace(fit_of(model), trees=tuple(bare), training=None, seed=model.seed_ if knows_seed else None))
    filled = with_training(model, X, y)
    np.testing.assert_array_equal(filled.predict_proba(X), model.predict_proba(X))
    for tree, original in zip(fit_of(filled).trees, originals, strict=True):
        check_rows(tree, fit_of(filled).training, counts=knows_seed)
        assert list(tree.rows) == list(original.rows) if knows_seed else sorted(tree.rows) == list(range(len(X)))


def test_a_threshold_is_written_as_scikit_learn_has_it():
    peer = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["a", "b", "b", "c"])
    fit = fit_of(from_sklearn(peer))
    rules = {rule(fit.tree, fit.schema, leaf)[0] for leaf in np.flatnonzero(fit.tree.left < 0)}
    assert rules == {"x0 ≤ 1.5", "1.5 < x0 ≤ 3.5", "x0 > 3.5"}
