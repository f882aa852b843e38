"""Trees from scikit-learn. CI runs this file on its newest release too."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.data.thresholds import strict_thresholds
from aitools_viz.core.trees.conversion import from_sklearn
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.restoring import with_training
from aitools_viz.core.trees.splits import rule
from aitools_viz.core.trees.tree import SUBSET, THRESHOLD
from tests.reference.trees import check_rows, domain

# scikit-learn 1.10 says this to itself while it fits a forest with categorical features.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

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


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="GradientBoostingClassifier cannot be converted"):
        from_sklearn(GradientBoostingClassifier())
    with pytest.raises(ValueError, match="not fitted"):
        from_sklearn(RandomForestClassifier())


def test_a_threshold_is_written_as_scikit_learn_has_it():
    peer = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["a", "b", "b", "c"])
    fit = fit_of(from_sklearn(peer))
    rules = {rule(fit.tree, fit.schema, leaf)[0] for leaf in np.flatnonzero(fit.tree.left < 0)}
    assert rules == {"x0 ≤ 1.5", "1.5 < x0 ≤ 3.5", "x0 > 3.5"}


@pytest.mark.parametrize("with_rows", [False, True])
def test_a_conversion_that_disagrees_with_apply_is_refused(with_rows):
    class Mirrored(DecisionTreeClassifier):
        def apply(self, X):
            return super().apply(X.assign(a=-X.a))

    X, y = numbers()
    with pytest.raises(ValueError, match="sends rows to other leaves"):
        from_sklearn(Mirrored(random_state=0).fit(X, y), *[X, y][: 2 * with_rows])


needs_categorical_splits = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs scikit-learn 1.10"
)
LABELLED = ["town", "code", "grade"]


def labels(seed, rows=400, holes=0.0):
    rng = np.random.default_rng(seed)
    town, code, grade = rng.integers(70, size=rows), rng.integers(6, size=rows), rng.integers(3, size=rows)
    X = pd.DataFrame({"size": rng.normal(size=rows), "town": [f"t{n}" for n in town], "code": 100 - 7 * code})
    X["grade"] = pd.Categorical.from_codes(grade, ["low", "mid", "high", "unused"])
    y = pd.Series((town % 3 == 0) ^ (code % 2 == 0) ^ (X["size"] + grade + rng.normal(size=rows) > 2), name="answer")
    return X.mask(rng.random(X.shape) < holes), y


@needs_categorical_splits
@pytest.mark.filterwarnings("ignore:Left out the branches")
@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize("peer", [*PEERS, DecisionTreeClassifier(splitter="random", random_state=0)])
def test_categorical_splits_send_every_label_the_same_way(peer, holes):
    (X, y), new = labels(0, holes=holes), labels(1)[0]
    peer = clone(peer).set_params(categorical_features=LABELLED).fit(X, y)
    new = new[new.town.isin(X.town)]
    for model in from_sklearn(peer), from_sklearn(peer, X, y):
        np.testing.assert_allclose(model.predict_proba(new), peer.predict_proba(new), atol=1e-12)
        for tree in fit_of(model).trees:
            for leaf in np.flatnonzero(tree.left < 0):
                assert all(own.any() for own in domain(tree, fit_of(model).schema, leaf)[1:])
    for tree in fit_of(model).trees:
        check_rows(tree, fit_of(model).training)


@needs_categorical_splits
@pytest.mark.filterwarnings("ignore:Left out the branches")
@pytest.mark.parametrize(
    "reshape",
    [
        lambda X: X.to_numpy(),
        lambda X: X.set_axis(range(4), axis="columns"),
        lambda X: X.assign(town=X.town.astype(object).where(X.index % 5 > 0, None)),
        lambda X: X.assign(town=X.town > "t4", code=X.code / 10),
    ],
    ids=["array", "unnamed", "None", "flags and fractions"],
)
def test_labels_of_any_type_are_found_again(reshape):
    X, y = labels(0)
    X = reshape(X)
    peer = RandomForestClassifier(3, categorical_features=[1, 2, 3], random_state=0).fit(X, y)
    complete = np.asarray(pd.notna(X)).all(axis=1)
    for model in from_sklearn(peer), from_sklearn(peer, X, y):
        np.testing.assert_allclose(model.predict_proba(X[complete]), peer.predict_proba(X[complete]), atol=1e-12)


@needs_categorical_splits
def test_a_tree_out_of_a_forest_takes_codes():
    X, y = labels(0)
    forest = ExtraTreesClassifier(1, categorical_features=LABELLED, random_state=0).fit(X, y)
    codes = X.assign(**{name: pd.factorize(X[name].astype(object), sort=True)[0] for name in LABELLED}).to_numpy()
    np.testing.assert_allclose(from_sklearn(forest.estimators_[0]).predict_proba(codes), forest.predict_proba(X))
