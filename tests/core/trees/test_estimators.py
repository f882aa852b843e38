import pickle
import warnings
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import aitools_viz as av
from aitools_viz.core.reporting import listening
from aitools_viz.core.trees.estimators import fit_of, grow_forest, set_fit
from aitools_viz.core.trees.evaluation import out_of_bag, score_by_split
from aitools_viz.core.trees.prediction import mean_predictions, votes, weighted_paths
from aitools_viz.core.trees.tree import LEAF, after_splits, depths, node_predictions, same_tree
from tests.reference import trees as reference

X, y = reference.mixed_table(0, 200, holes=0.15)
BOTH = pytest.mark.parametrize(
    "model", [av.DecisionTree(random_state=0), av.RandomForest(15, n_jobs=1, random_state=0)]
)


def excused(model):
    """As scikit-learn excuses its own forests."""
    return (
        {"check_sample_weight_equivalence_on_dense_data": "rows are sampled"} if hasattr(model, "n_estimators") else {}
    )


def same_forest(one, other):
    return all(same_tree(*pair) for pair in zip(fit_of(one).trees, fit_of(other).trees, strict=True))


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@parametrize_with_checks(
    [
        av.DecisionTree(),
        av.RandomForest(5, n_jobs=1),
        av.DecisionTreeRegressor(),
        av.RandomForestRegressor(5, n_jobs=1),
    ],
    expected_failed_checks=excused,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@BOTH
def test_works_in_a_pipeline_and_a_grid_search_and_survives_pickle(model):
    pipeline = make_pipeline(FunctionTransformer(), clone(model))
    name = f"{pipeline.steps[1][0]}__max_depth"
    search = GridSearchCV(pipeline, {name: [0, 3]}, cv=3, scoring="roc_auc_ovr").fit(X, y)
    assert search.best_params_ == {name: 3}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@BOTH
@pytest.mark.parametrize("family", ["threshold-single", "threshold-subset"])
def test_predictions_follow_algorithm_1(model, family):
    model = clone(model).set_params(split_family=family).fit(X, y)
    rows = fit_of(model).schema.encode(reference.mixed_table(1, 300, holes=0.3)[0])
    expected = np.array([[reference.predict(tree, row) for tree in fit_of(model).trees] for row in rows])
    np.testing.assert_allclose(model.predict_proba(fit_of(model).schema.decode(rows)), expected.mean(axis=1))
    np.testing.assert_allclose(votes(fit_of(model).trees, rows[0]), expected[0])
    tree = fit_of(model).trees[0]
    for row, shares in zip(rows[:20], expected[:, 0], strict=False):
        leaves = {node: weight for node, weight in weighted_paths(tree, row).items() if tree.kind[node] == LEAF}
        np.testing.assert_allclose(list(leaves.values()) @ node_predictions(tree)[list(leaves)], shares)


@BOTH
def test_columns_are_matched_by_name(model):
    expected = model.fit(X, y).predict_proba(X)
    assert list(model.feature_names_in_) == list(X.columns)
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1].assign(extra=1)), expected)
    np.testing.assert_array_equal(model.predict_proba(X.to_numpy()), expected)
    with pytest.warns(av.DataWarning, match="lacks count as missing: 'real'"):
        np.testing.assert_array_equal(model.predict(X.drop(columns="real")), model.predict(X.assign(real=np.nan)))
    with pytest.raises(ValueError, match="none of the model's columns"):
        model.predict(X.add_prefix("other "))
    assert model.predict(X[:0]).shape == (0,)
    model.fit(X.to_numpy(), y)
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_any_number_of_jobs_gives_the_same_forest_and_answers():
    forests = [av.RandomForest(12, n_jobs=jobs, random_state=5).fit(X, y) for jobs in (1, 2, -1, None)]
    many = pd.concat([X] * 30)
    for forest in forests[1:]:
        assert same_forest(forest, forests[0])
        np.testing.assert_array_equal(forest.predict_proba(many), forests[0].predict_proba(many))
    assert not same_forest(forests[0], av.RandomForest(12, random_state=6).fit(X, y))
    unseeded = av.RandomForest(3).fit(X, y)
    assert same_forest(unseeded, av.RandomForest(3, random_state=unseeded.seed_).fit(X, y))


def test_the_same_forest_grows_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    jobs = [
        (av.RandomForest(8, random_state=0), y),
        (av.GenerativeForestRegressor(n_estimators=4, random_state=0), y.str[1:].astype(float)),
        (av.DensityForest(4, random_state=0), None),
    ]
    cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1")
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        forests, tasks = [], [0]
        for model, target in jobs:
            forests.append(clone(model).fit(X, target))
            tasks.append(sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))
    assert (np.diff(tasks) > 0).all()
    assert all(same_forest(forest, model.fit(X, target)) for forest, (model, target) in zip(forests, jobs, strict=True))


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("max_samples", [0.5, 100])
def test_samples(bootstrap, stratify, max_samples):
    classes = np.repeat([0, 1, 2], [160, 38, 2])
    forest = av.RandomForest(8, bootstrap=bootstrap, stratify=stratify, max_samples=max_samples, random_state=0)
    trees = fit_of(forest.fit(X, classes)).trees
    assert {tree.weights.sum() for tree in trees} == {100}
    assert {tree.weights.max() > 1 for tree in trees} == {bootstrap}
    assert ({tuple(tree.counts[0]) for tree in trees} == {(80, 19, 1)}) == stratify
    assert len({frozenset(tree.rows) for tree in trees}) == 8


def test_out_of_bag_figures_equal_a_recount():
    forest = av.RandomForest(20, oob_score=True, random_state=0).fit(X, y)
    rows, codes = fit_of(forest).training.X, fit_of(forest).training.y
    shares = np.array([mean_predictions([tree], rows) for tree in fit_of(forest).trees])
    unseen = np.array([~np.isin(np.arange(200), tree.rows) for tree in fit_of(forest).trees])
    sums, voters = np.cumsum(shares * unseen[..., None], axis=0), np.cumsum(unseen, axis=0)
    scores = out_of_bag(fit_of(forest).trees, fit_of(forest).training)
    np.testing.assert_allclose(scores.scores, np.mean(sums.argmax(axis=2) == codes, axis=1, where=voters > 0))
    np.testing.assert_array_equal(scores.confusion, confusion_matrix(codes, sums[-1].argmax(axis=1)))
    np.testing.assert_allclose(forest.oob_decision_function_, sums[-1] / voters[-1, :, None])
    assert forest.oob_score_ == scores.scores[-1]
    with pytest.warns(av.DataWarning, match="leaves out 200 rows"):
        assert np.isnan(forest.set_params(bootstrap=False).fit(X, y).oob_score_)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_accuracy_by_split_equals_that_of_each_smaller_tree():
    model = av.DecisionTree(random_state=0).fit(X, y)
    test, classes = reference.mixed_table(1, 100, holes=0.1)
    rows, codes, tree = fit_of(model).schema.encode(test), fit_of(model).target.encode(classes), fit_of(model).tree
    smaller = [after_splits(tree, splits) for splits in range(len(tree) // 2 + 1)]
    expected = [np.mean(mean_predictions([part], rows).argmax(axis=1) == codes) for part in smaller]
    np.testing.assert_allclose(score_by_split(tree, fit_of(model).schema, rows, codes), expected)


def test_trees_arrive_one_by_one_and_a_cancelled_fit_changes_nothing():
    forest = av.RandomForest(40, random_state=0)
    stages = list(grow_forest(forest, X, y))
    assert [len(fit_of(stage).trees) for stage in stages] == list(range(1, 41))
    assert same_forest(stages[-1], forest.fit(X, y))

    class Cancel:
        def progress(self, task, done, total):
            if (task, done, total) == ("Growing trees", 2, 40):
                raise TimeoutError

    with listening(Cancel()), warnings.catch_warnings(action="error"), pytest.raises(TimeoutError):
        forest.fit(X[["real"]], y)
    assert forest.n_features_in_ == 4 and same_forest(stages[-1], forest)


def test_a_model_needs_no_data():
    forest = av.RandomForest(3).fit(X, y)
    bare = set_fit(av.RandomForest(), replace(fit_of(forest), training=None, seed=None))
    assert fit_of(bare).training is None and list(bare.predict(X)) == list(forest.predict(X))


@BOTH
@pytest.mark.parametrize(
    ("table", "classes"),
    [
        ({"x": np.arange(150) // 10}, [f"kind {i // 10}" for i in range(150)]),
        ({"x": [2.0, 3.0]}, ["only", "only"]),
        ({"x": [2.0], "text": ["a"]}, ["only"]),
        ({"same": 7.0, "empty": np.nan, "none": None, "text": "a", "x": [2, 3] * 20}, [True, False] * 20),
        ({"x": [1.0, 1.0 + 1e-7, 1.0 + 2e-7] * 20}, [5, -1, 5] * 20),
        ({"x": [1e12, 1e12 + 1, 1e12 + 1e-3, -1.7e308, 1.7e308] * 20}, [1.0, 2.0, 3.0, 4.0, 5.0] * 20),
        ({"when": pd.to_datetime(["2020-01-01", "2020-01-02"] * 20)}, [1, "one"] * 20),
        ({0: pd.array([1, 2] * 20, dtype="Int64"), (1, 2): pd.array([None, True] * 20)}, ["a", "b"] * 20),
    ],
)
def test_awkward_tables_are_learned(model, table, classes):
    table = pd.DataFrame(table)
    assert model.fit(table, classes).predict(table).tolist() == classes
    assert model.score(table, classes) == 1
    assert model.feature_importances_.sum() == pytest.approx(int(len(set(classes)) > 1))


def test_a_tree_5000_levels_deep():
    rows, classes = np.arange(5001.0)[:, None], np.arange(5001) % 2
    model = pickle.loads(pickle.dumps(av.DecisionTree().fit(rows, classes)))
    assert depths(fit_of(model).tree).max() == 5000 and model.score(rows, classes) == 1
    np.testing.assert_allclose(model.predict_proba([[np.nan]]), [[2501 / 5001, 2500 / 5001]])


def test_classes_are_sorted_whatever_the_order_of_their_categories():
    model = av.DecisionTree().fit(X, y.astype(pd.CategoricalDtype(["c02", "unused", "c00", "c01"])))
    assert list(model.classes_) == list(fit_of(model).target.labels) == ["c00", "c01", "c02"]


@BOTH
def test_unseen_labels_count_as_missing_with_one_warning(model):
    for table, unseen in [(X, {"few": "new", "many": "newer"}), (pd.DataFrame({"flag": X.real > 1}) * 1, {"flag": 2})]:
        with pytest.warns(av.DataWarning, match="count as missing") as caught:
            shares = model.fit(table, y).predict_proba(table.assign(**unseen))
        assert len(caught) == 1
        np.testing.assert_array_equal(shares, model.predict_proba(table.assign(**dict.fromkeys(unseen, np.nan))))


@BOTH
def test_rows_without_a_class_are_left_out(model):
    with pytest.warns(av.DataWarning, match="Left out 20 rows without a class in 'kind'"):
        shares = model.fit(X, y.mask(y.index < 20)).predict_proba(X)
    assert list(fit_of(model).training.positions) == list(range(20, 200))
    np.testing.assert_array_equal(shares, model.fit(X[20:], y[20:]).predict_proba(X))


@BOTH
def test_bad_tables_are_refused_by_name(model):
    numbers = X[["real", "whole"]]
    for table, classes, message in [
        (X.assign(real=np.inf), y, "'real' holds an infinite value"),
        (X, X.real.fillna(0), "class column 'real' is continuous"),
        (X, pd.Series(np.arange(200) // 2 * 25, name="grams"), "class column 'grams' is continuous"),
        (X, y.mask(y.notna()), "'kind' is empty"),
        (X, y[:5], "200 rows, but y has 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(table, classes)
    with pytest.raises(ValueError, match="'whole' holds an infinite value"):
        model.fit(numbers, y).predict(numbers.assign(whole=-np.inf))


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "mse"},
        {"split_family": None},
        {"max_depth": -1},
        {"max_depth": 2.5},
        {"min_samples_leaf": 0},
        {"min_samples_split": True},
        {"max_features": "half"},
        {"min_misclassification": 2},
        {"min_impurity_decrease": np.nan},
        {"n_estimators": 0},
        {"n_jobs": 0},
        {"max_samples": 201},
        {"max_samples": 1.5},
        {"bootstrap": "no"},
        {"random_state": -1},
        {"categorical": "few"},
        {"holes": "left"},
        {"ccp_alpha": -1},
        {"min_weight_fraction_leaf": 0.6},
        {"class_weight": "even"},
        {"class_weight": {"c0": 2}},
    ],
)
def test_bad_parameters_are_refused_by_name(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        av.RandomForest(**parameters).fit(X, y)


def test_a_forest_is_the_mean_of_its_estimators_and_a_tree_knows_its_size():
    forest = av.RandomForest(5, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        np.mean([tree.predict_proba(X) for tree in forest.estimators_], 0), forest.predict_proba(X)
    )
    for tree in forest.estimators_:
        nodes = av.to_networkx(tree).nodes.values()
        assert tree.get_n_leaves() == sum(node["kind"] == "leaf" for node in nodes)
        assert tree.get_depth() == max(node["depth"] for node in nodes)
