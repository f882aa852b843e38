"""What each leaf is fitted to, and that a model does not hold the rows that it was fitted to."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.fitting import Smoothing
from aitools_viz.core.circuits.moments import STD_FLOOR, Nest
from aitools_viz.core.circuits.pooling import pooled
from aitools_viz.core.data.outline import with_scales
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.generative.answers import Answers
from aitools_viz.core.generative.conversion import top_nodes
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.generative.leaves import with_leaves
from aitools_viz.core.generative.model import joint_of, tree_circuit
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import LEAF, parents
from tests.core.generative.test_forest import birds
from tests.core.storage.examples import loaded, saved, unpacked
from tests.reference import leaves as reference
from tests.reference.circuits import draw
from tests.reference.trees import domain


@given(st.integers(0, 999), st.integers(2, 5))
def test_small_leaves_are_pooled_with_the_nearest_of_their_class(seed, fewest):
    tree = fit_of(av.RandomForest(1, random_state=seed).fit(*birds(seed=seed))).tree
    nest, group = pooled(
        Nest(parents(tree), tree.first, np.where(tree.left < 0, tree.last, tree.first), tree.rows, tree.weights),
        fewest,
        tree.counts.argmax(axis=1),
    )
    found = {(nest.parent[g], frozenset(np.flatnonzero(group == g))) for g in range(len(tree), len(nest.parent))}
    assert found == set(reference.pools(tree, fewest)[0])
    assert sorted(nest.members) == sorted(tree.rows)


@pytest.mark.parametrize(("shrinkage", "fewest"), [(0, 1), (2, 3)])
def test_each_leaf_is_the_shrunk_fit_to_its_trees_sample(shrinkage, fewest):
    (X, y), alpha = birds(), 0.5
    forest = av.GenerativeForest(shrinkage=shrinkage, alpha=alpha, n_estimators=1, random_state=3).fit(X, y)
    fit, arrays = fit_of(forest), arrays_of(tree_circuit(forest, 0))
    tree, cells, tops = fit.tree, fit.training.X, top_nodes(arrays)
    schema = with_scales(fit.schema, cells, "auto")
    assert [bool(schema[j].scale.knots) for j in (0, 2)] == [False, True]
    above, group_of = dict(enumerate(parents(tree))), {}
    for host, members in reference.pools(tree, fewest)[0]:
        above[members] = host
        group_of |= dict.fromkeys(members, members)
    children = {parent: [child for child in above if above[child] == parent] for parent in above.values()}
    leaves = np.flatnonzero(tree.kind == LEAF).tolist()
    for j, variable in enumerate(schema):
        own = {}
        for leaf in leaves:
            for at in range(tree.first[leaf], tree.last[leaf]):
                x = cells[tree.rows[at], j]
                value = int(x) if variable.size else reference.scores_of(variable.scale, x)[:2]
                own.setdefault(group_of.get(leaf, leaf), []).append((value, tree.weights[at]))
        whole = [cells[:, j].mean(), cells[:, j].std()], np.bincount(cells[:, 1].astype(int)) / len(X), [0, 1]
        fits = {-1: np.array(whole[j])}
        for group, parent in above.items():
            allowed = domain(tree, schema, parent if group in group_of.values() else group)[j] if j == 1 else None
            rows = reference.used_rows(children, own, group, fewest)
            fits[group] = reference.fit(rows, fits[parent], shrinkage, alpha, fewest, STD_FLOOR * fits[-1][1], allowed)
        for leaf in leaves:
            found, expected = arrays.parameters_of(arrays.children_of(tops[leaf])[j]), fits[group_of.get(leaf, leaf)]
            within = domain(tree, schema, leaf)[j]
            expected = expected * within / (expected @ within) if j == 1 else [*expected, *within]
            assert found == pytest.approx(expected, rel=1e-5, abs=1e-9)
    for leaf in leaves:
        counts = tree.counts[leaf] + alpha
        assert arrays.parameters_of(arrays.children_of(tops[leaf])[3]) == pytest.approx(counts / counts.sum())


def people(n=60, holes=0.0):
    """Every cell differs from every other, and the class is noise, so that leaves are small."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, 3))).mask(rng.random((n, 3)) < holes), rng.integers(3, size=n)


def means_in(circuit):
    arrays = arrays_of(circuit)
    return arrays.parameters[arrays.parameter_start[:-1][kinds.IS_DENSITY[arrays.kind]]]


@pytest.mark.parametrize("holes", [0, 0.4])
@pytest.mark.parametrize(
    "learn",
    [
        lambda X, y, **more: av.GenerativeForest(n_estimators=20, random_state=0, **more).fit(X, y),
        lambda X, y, **more: av.learn_spn(X, min_rows=2, significance=1, random_state=0, **more),
    ],
)
def test_no_leaf_of_a_saved_model_is_centred_on_a_cell_or_between_two(learn, holes):
    X, y = people(holes=holes)
    cells = X.to_numpy()
    small_means = np.concatenate([((column[:, None] + column) / 2).ravel() for column in cells.T])

    def given_away(**more):
        means = means_in(loaded(saved(learn(X, y, **more))).to_circuit())
        return np.isclose(means[:, None], small_means, rtol=0, atol=1e-11).any(axis=1).sum()

    assert given_away() == 0 and given_away(shrinkage=0) > 10


@pytest.mark.parametrize("learner", ["forest", "circuit"])
def test_no_sum_or_difference_of_leaf_means_isolates_a_row(learner):
    """Each mean is a weighted sum of the rows. Moving one row at a time shows the weights."""
    X, y = people(40)
    forest = av.RandomForest(1, bootstrap=False, random_state=0).fit(X[[0, 1]], y)
    fit, rows = fit_of(forest), np.column_stack([X, y])
    schema = Schema.infer(X.assign(y=y.astype(str)))

    def means(column):
        if learner == "circuit":
            # Tests and clusters that ignore the cells keep the structure as it is.
            uneven = {"test": lambda *_: 0.0, "clustering": lambda points, *_: np.arange(len(points)) % 7 < 5}
            return means_in(av.learn_spn(pd.DataFrame({0: X[0], 2: column}), min_rows=2, numbers="normal", **uneven))
        rows[:, 2] = column
        joint = with_leaves(Joint(schema, 3, 0.01, fit.trees), rows, Smoothing.of(2, 0.01), False, 0, 1)
        return joint.leaves[0].table[:, 4]

    weights = np.array([means(X[2] + step) - means(X[2]) for step in np.eye(len(X))]).T
    # A row can be read off exactly if its unit vector lies in the span of the weights.
    share_known = np.diag(np.linalg.pinv(weights, 1e-9) @ weights)
    assert 0.2 < share_known.max() <= 1 / 3 + 1e-6


@pytest.mark.parametrize("model", [av.DecisionTree(), av.RandomForest(3), av.GenerativeForest(n_estimators=3)])
def test_a_pickle_leaves_the_rows_behind_and_a_copy_keeps_them(model):
    X, y = people(200)
    content = pickle.dumps(model.set_params(max_depth=2, random_state=0).fit(X, y))
    assert sum(cell.tobytes() in content for cell in X.to_numpy().ravel()) <= 9  # the thresholds
    back = pickle.loads(content)
    assert not any(len(tree.rows) for tree in fit_of(back).trees)
    assert np.array_equal(back.predict_proba(X.mask(X > 1)), model.predict_proba(X.mask(X > 1)))
    again, first = (av.GenerativeForest.from_forest(own, X, y).score_samples(X) for own in (back, model))
    assert np.array_equal(again, first)
    assert fit_of(copy.deepcopy(model)).training is not None


def test_a_file_holds_the_leaves_once_and_no_circuit():
    forest = av.GenerativeForest(n_estimators=5, random_state=0).fit(*people(200))
    document = unpacked(saved(forest))
    table = document["leaves"]["table"]
    assert "circuit" not in document and document["leaves"]["circuits"] is None
    assert table.shape[1] < 0.7 * len(document["leaves"]["row"])
    assert all(len(np.unique(leaves.table, axis=0)) == len(leaves.table) for leaves in joint_of(forest).leaves)


@pytest.mark.parametrize("learn", [False, True])
def test_the_class_can_stand_anywhere(learn):
    X, y = birds(120, holes=0.1)
    fit = fit_of(av.RandomForest(4, max_depth=2, random_state=0).fit(X, y))
    answers = []
    for target in 0, 2, 3:
        variables = list(fit.schema)
        variables.insert(target, fit.target)
        rows = np.insert(fit.training.X, target, fit.training.y, axis=1)
        bare = Joint(with_scales(Schema(tuple(variables)), rows, "auto"), target, 0.01, fit.trees)
        own = Answers(with_leaves(bare, rows, Smoothing.of(2, 0.01), learn, 0, 1), 1)
        answers.append([*own.circuit.log_likelihood(X.assign(bird=y)), *own.predictions(fit.training.X).ravel()])
    assert answers[0] == pytest.approx(answers[2]) and answers[1] == pytest.approx(answers[2])


def test_the_evaluator_and_the_circuit_agree_on_every_column():
    X, y = birds(holes=0.3)
    joint = joint_of(av.GenerativeForest(n_estimators=6, random_state=0).fit(X, y))
    answers, rows = Answers(replace(joint), 1), joint.schema.encode(X)
    for j in range(4):
        own = rows[np.isnan(rows[:, j])]
        assert answers.conditionals(own, [j], np.ones((len(own), 6), bool)) == pytest.approx(
            answers.circuit._engine.conditionals(own, [j], np.ones((len(own), 6), bool))
        )


def test_draws_are_those_of_algorithm_6():
    circuit = av.GenerativeForest(n_estimators=2, max_depth=2, random_state=0).fit(*birds()).to_circuit().expand()
    arrays, rng = arrays_of(circuit), np.random.default_rng(0)
    leaves = [draw(arrays, arrays.root, rng) for _ in range(2000)]
    joint = np.mean([np.outer(arrays.parameters_of(own[1]), arrays.parameters_of(own[3])) for own in leaves], axis=0)
    rows = circuit.sample(20_000, random_state=0)
    assert pd.crosstab(rows["nest"], rows["bird"], normalize=True).to_numpy() == pytest.approx(joint, abs=0.02)


def test_a_lone_row_that_no_leaf_counts_leaves_no_trace_in_the_deviations_or_the_label_shares():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"key": np.sqrt(np.arange(9, 50)), "x": rng.uniform(size=41), "colour": rng.choice(["red", "blue"], 41)}
    )
    y = ["a"] * 20 + ["b"] * 20 + ["rare"]

    def parameters(x, colour):
        X.loc[40, ["x", "colour"]] = x, colour
        forest = av.GenerativeForest(n_estimators=1, bootstrap=False, max_features=None).fit(X, y)
        return joint_of(forest).leaves[0].table

    assert parameters(0.3, "red") == pytest.approx(parameters(0.6, "blue"), rel=1e-9)
