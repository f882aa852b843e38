import itertools
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import aitools_viz as av
from aitools_viz import DataWarning, DecisionTree, GenerativeForest, RandomForest
from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.chains import cut_out
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.tractability import tractability
from aitools_viz.core.data.evidence import ImpossibleEvidenceError
from aitools_viz.core.generative.conversion import top_nodes
from aitools_viz.core.generative.model import tree_circuit
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import listening
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import LEAF
from tests.core.trees.test_estimators import excused
from tests.reference.circuits import assert_exact, mass
from tests.reference.leaves import tree_posterior


def birds(n=80, seed=0, holes=0.0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n)
    X = pd.DataFrame(
        {
            "wing": rng.normal(kind, 0.8),
            "nest": np.array(["cup", "hole", "ledge", "mound"])[(kind + rng.binomial(2, 0.3, n)) % 4],
            "eggs": rng.poisson(2 + 2 * kind),
        }
    )
    return X.mask(rng.random(X.shape) < holes), pd.Series(np.array(["crow", "owl", "tit"])[kind], name="bird")


def small_forest(leaves="factorized", family="threshold-subset", holes=0.0, **more):
    X, y = birds(150, holes=holes)
    parameters = {"n_estimators": 2, "max_depth": 2, "split_family": family, "random_state": 1} | more
    return GenerativeForest(leaves, **parameters).fit(X[["wing", "nest"]], y)


VARIANTS = [
    ("factorized", "threshold-subset", 0.0),
    ("factorized", "threshold-single", 0.3),
    ("learnspn", "threshold-subset", 0.0),
    ("learnspn", "threshold", 0.15),
]


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def small(request):
    return small_forest(*request.param)


@pytest.fixture(scope="module")
def model():
    return GenerativeForest(n_estimators=12, random_state=0).fit(*birds())


def test_the_mass_is_1_and_every_marginal_is_right_before_and_after_expansion(small):
    cells = {"wing": 0.7, "nest": "hole", "bird": "owl"}
    patterns = [{name: cells[name] for name in names} for k in range(4) for names in itertools.combinations(cells, k)]
    for circuit in small.to_circuit(), small.to_circuit().expand():
        expected = [mass(circuit, pattern) for pattern in patterns]
        assert expected[0] == pytest.approx(1)
        assert np.exp(circuit.log_likelihood(pd.DataFrame(patterns))) == pytest.approx(expected)


@pytest.mark.parametrize("evidence", [{}, {"wing": (0.2, 1.4), "nest": ["cup", "ledge"]}, {"wing": 1.1, "bird": "tit"}])
def test_every_conditional_is_right_before_and_after_expansion(small, evidence):
    assert_exact(small, evidence)
    assert_exact(small.to_circuit().expand(), evidence)


def test_two_continuous_columns_with_bounds_integrate_to_1():
    X, y = birds()
    forest = GenerativeForest(bounds={"wing": (-3, 6)}, n_estimators=1, max_depth=1, random_state=0)
    forest.fit(X[["wing", "eggs"]], y)
    assert mass(forest.to_circuit(), {}) == pytest.approx(1)
    assert_exact(forest, {"eggs": (2, 5)})


def test_conditional_samples_match_the_posterior(small):
    evidence = {"wing": (0.5, None), "bird": ["owl", "crow"]}
    rows = small.sample(5000, evidence, random_state=0)
    assert stats.kstest(rows["wing"][:500], small.query("wing", evidence).cdf).pvalue > 1e-3
    shares = small.query("nest", evidence)
    assert stats.chisquare(rows["nest"].value_counts().reindex(shares.index, fill_value=0), 5000 * shares).pvalue > 1e-3
    assert set(rows["bird"]) == {"owl", "crow"}


def test_imputation_averages_the_trees_conditional_means(small):
    filled = pickle.loads(pickle.dumps(small)).impute(pd.DataFrame({"wing": [np.nan], "nest": "cup"}))
    own = [tree_circuit(small, index).query("wing", {"nest": "cup"}).mean for index in range(2)]
    assert filled["wing"][0] == pytest.approx(np.mean(own))


@pytest.mark.parametrize(("leaves", "family", "holes"), VARIANTS)
def test_prediction_averages_the_trees_own_posteriors(leaves, family, holes):
    forest, X = small_forest(leaves, family, holes, alpha=0, max_depth=3), birds(12, seed=1, holes=0.4)[0]
    X, trees = X[["wing", "nest"]], [tree_circuit(forest, index) for index in range(2)]
    expected = [tree_posterior(trees, "bird", row) for _, row in X.iterrows()]
    assert forest.predict_proba(X) == pytest.approx(np.array(expected))


def test_learnspn_leaves_hold_sums_and_capture_what_factorised_leaves_cannot():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 400), columns=["a", "b"])
    flat, deep = (
        GenerativeForest(leaves, n_estimators=2, max_depth=0).fit(X, ["one"] * 400)
        for leaves in ("factorized", "learnspn")
    )
    assert abs(flat.sample(2000, random_state=0)[["a", "b"]].corr().iloc[0, 1]) < 0.1
    assert deep.sample(2000, random_state=0)[["a", "b"]].corr().iloc[0, 1] > 0.75


def test_the_structure_is_what_the_engine_trusts_it_to_be(small):
    circuit = small.to_circuit()
    expanded = circuit.expand()
    assert circuit.is_smooth() and circuit.is_decomposable() and circuit.is_normalized()
    assert expanded.is_smooth() and expanded.is_consistent() and not expanded.is_decomposable()
    doubted = replace(arrays_of(expanded), trusted=False)
    guard, obstacles = tractability(doubted, schema_of(circuit))
    assert not obstacles
    assert np.array_equal(guard, tractability(arrays_of(expanded), schema_of(circuit)).guard)


def test_each_tree_is_deterministic_and_the_forest_is_not(model):
    assert tree_circuit(model, 3).expand().is_deterministic() is True
    assert model.to_circuit().is_deterministic() is False


def test_circuit_nodes_lead_back_to_the_trees_nodes(model):
    tree, circuit = fit_of(model).trees[5], tree_circuit(model, 5)
    for arrays, split_kind in (arrays_of(circuit), kinds.SUM_SPLIT), (arrays_of(circuit.expand()), kinds.SUM):
        tops = top_nodes(arrays)
        assert np.array_equal(arrays.kind[tops], np.where(tree.kind == LEAF, kinds.PRODUCT, split_kind))
        rows = tree.counts.sum(axis=1)
        for node in np.flatnonzero(tree.kind != LEAF):
            assert arrays.weights_of(tops[node])[0] == pytest.approx(rows[tree.left[node]] / rows[node])
    forest = arrays_of(model.to_circuit().expand())
    own = cut_out(forest, *forest.children_of(forest.root)[4:6] + 1)
    assert np.array_equal(own.children, arrays_of(circuit.expand()).children)


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0, 0.3]), st.sampled_from(["threshold-subset", "threshold-single"]))
def test_on_complete_rows_it_predicts_what_its_forest_predicts(seed, holes, family):
    X, y = birds(seed=seed, holes=holes)
    parameters = {"n_estimators": 5, "split_family": family, "random_state": seed}
    new = birds(seed=seed + 1)[0].query("nest in @X.nest").assign(eggs=lambda table: table["eggs"] * 3 - 4)
    expected = RandomForest(holes="random", **parameters).fit(X, y).predict_proba(new)
    assert GenerativeForest(**parameters).fit(X, y).predict_proba(new) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(5, random_state=0),
        RandomForestClassifier(5, class_weight="balanced", min_samples_leaf=3, random_state=0),
        ExtraTreesClassifier(5, random_state=0),
        DecisionTreeClassifier(random_state=0),
        RandomForest(5, random_state=0),
        DecisionTree(random_state=0),
    ],
)
def test_a_converted_forest_keeps_its_predictions_at_the_very_thresholds(forest):
    X, y = birds()
    X = X.assign(nest=(X["nest"] == "cup").astype(int))
    converted = GenerativeForest.from_forest(clone(forest).fit(X, y), X, y)
    tree = fit_of(converted).trees[0]
    cuts = tree.value[tree.variable == 0]
    new = X.iloc[: 2 * len(cuts)].assign(wing=[*cuts, *np.nextafter(cuts, -np.inf)])
    assert converted.predict_proba(new) == pytest.approx(clone(forest).fit(X, y).predict_proba(new))
    assert np.isfinite(converted.log_likelihood(X.assign(bird=y))).all()
    assert not tractability(replace(arrays_of(converted.to_circuit()), trusted=False), schema_of(converted)).obstacles


def test_converting_our_forest_equals_fitting_and_needs_its_own_rows(model):
    X, y = birds()
    forest = RandomForest(12, random_state=0).fit(X, y)
    assert np.array_equal(GenerativeForest.from_forest(forest, X, y).score_samples(X), model.score_samples(X))
    with pytest.raises(ValueError, match="not the rows"):
        GenerativeForest.from_forest(forest, *birds(seed=1))
    with pytest.raises(ValueError, match="'max_depth' cannot be set"):
        GenerativeForest.from_forest(forest, X, y, max_depth=3)


@pytest.mark.parametrize("factor", [2.0**-600, 1e-7, 1000, 2.0**600])
@pytest.mark.parametrize("holes", [0, 0.2])
def test_rescaling_a_column_changes_no_prediction(factor, holes):
    (X, y), new = birds(holes=holes), birds(seed=1, holes=0.4)[0]
    plain = GenerativeForest(n_estimators=5, random_state=0).fit(X, y)
    scaled = clone(plain).fit(X.assign(wing=X["wing"] * factor), y)
    assert scaled.predict_proba(new.assign(wing=new["wing"] * factor)) == pytest.approx(plain.predict_proba(new))
    assert scaled.query("wing").std / factor == pytest.approx(plain.query("wing").std)


@pytest.mark.parametrize("leaves", ["factorized", "learnspn"])
@pytest.mark.parametrize("n", [1, 2, 70])
@pytest.mark.parametrize("smoothing", [{}, {"shrinkage": 0, "alpha": 0}])
def test_awkward_columns_and_one_row_leaves_give_finite_numbers(leaves, n, smoothing):
    X, y = birds(n)
    X = X.assign(zero=0.0, seven=7, huge=1e12, empty=np.nan, close=1e12 + X["eggs"] * 1e-3, word="same")
    X["unlabelled"] = pd.Categorical([None] * n)
    with pytest.warns(av.DataWarning, match="'empty', 'unlabelled' are empty"):
        forest = GenerativeForest(leaves, n_estimators=4, random_state=0, **smoothing).fit(X, y)
    assert np.isfinite(forest.predict_proba(X.assign(wing=1e200, nest=None))).all()
    assert np.isfinite(forest.score_samples(X.iloc[fit_of(forest).trees[0].rows])).all()
    drawn = forest.sample(50, random_state=0)
    assert drawn.drop(columns=["empty", "unlabelled"]).notna().all(axis=None)
    assert (drawn["seven"] == 7).all() and drawn["huge"].between(1e12 - 1, 1e12 + 1).all()
    assert forest.impute(X.assign(seven=np.nan))["seven"].eq(7).all()


def test_a_tree_thousands_of_levels_deep():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    forest = GenerativeForest(n_estimators=1, bootstrap=False).fit(X, y)
    assert forest.predict_proba([[np.nan]])[0] == pytest.approx([0.5, 0.5])
    assert forest.to_circuit().expand().query("class").tolist() == pytest.approx([0.5, 0.5])


def test_bounds_hold_for_samples_and_likelihoods_but_a_row_outside_is_classified():
    X, y = birds()
    top = int(X["eggs"].max())
    forest = GenerativeForest(bounds={"eggs": (0, top)}, n_estimators=10, random_state=0).fit(X, y)
    drawn = forest.sample(3000, random_state=0)["eggs"]
    assert drawn.dtype == np.int64 and drawn.between(0, top).all()
    rows = X.iloc[[0] * 3].assign(eggs=[-1, top, top + 1], wing=np.nan)
    assert np.isfinite(forest.score_samples(rows)).tolist() == [False, True, False]
    assert forest.predict_proba(rows).sum(axis=1) == pytest.approx(1)
    with pytest.raises(ImpossibleEvidenceError, match="'eggs' is impossible"):
        forest.sample(5, {"eggs": -1})


def test_whole_numbers_are_rounded_within_the_evidence(model):
    assert set(model.sample(300, {"eggs": (2.2, 4.9)}, random_state=0)["eggs"]) == {3, 4}
    assert (model.impute(birds(holes=0.3)[0])["eggs"] % 1 == 0).all()


def test_an_unseen_label(model):
    row = pd.DataFrame({"wing": [1.0], "nest": "burrow", "eggs": 3})
    with pytest.warns(DataWarning, match="burrow"):
        assert np.array_equal(model.predict_proba(row), model.predict_proba(row.assign(nest=None)))
    with pytest.warns(DataWarning, match="burrow"):
        assert model.score_samples(row)[0] == -np.inf
    with pytest.raises(ValueError, match="Its labels are 'cup', 'hole'"):
        model.query("bird", {"nest": "burrow"})


def test_score_samples_sums_out_the_class(model):
    X, y = birds(5, seed=2)
    joint = [np.exp(model.log_likelihood(X.assign(bird=label))) for label in model.classes_]
    assert np.exp(model.score_samples(X.assign(bird=y))) == pytest.approx(np.sum(joint, axis=0))
    assert np.array_equal(model.score_samples(X.to_numpy()), model.score_samples(X))


def test_training_holes_are_filled_about_as_well_as_new_ones_and_columns_keep_their_spread():
    rng = np.random.default_rng(0)
    common = rng.normal(size=(600, 1))
    truth = pd.DataFrame(np.column_stack([common + 0.4 * rng.normal(size=(600, 6)), rng.normal(size=600)]))
    hide = rng.random(truth.shape) < [*[0.3] * 6, 0.7]
    y = common[:, 0] + 0.5 * rng.normal(size=600) > 0
    forest = GenerativeForest(n_estimators=40, random_state=0).fit(truth.mask(hide)[:300], y[:300])
    squares = ((forest.impute(truth.mask(hide)) - truth) ** 2).where(hide).iloc[:, :6]
    assert squares[:300].mean(axis=None) < 1.2 * squares[300:].mean(axis=None) < 0.45
    assert forest.query(6).std == pytest.approx(truth.mask(hide)[6][:300].std(), rel=0.1)


def test_threads_and_pickling_change_no_answer():
    X, y = birds(holes=0.2)
    one, two = (GenerativeForest("learnspn", n_estimators=4, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
    two = pickle.loads(pickle.dumps(two))
    assert one.sample(20_000, random_state=0).equals(two.sample(20_000, random_state=0))
    many = pd.concat([birds(seed=1, holes=0.2)[0].dropna(subset="wing")] * 10)
    assert one.impute(many, "draw", random_state=0).equals(two.impute(many, "draw", random_state=0))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"leaves": "deep"}, "leaves must be one of 'factorized'"),
        ({"shrinkage": -1}, "shrinkage must be a number of at least 0"),
        ({"alpha": "much"}, "alpha must be a number"),
        ({"bounds": (0, 1)}, "bounds is a dict"),
        ({"bounds": {"nest": (0, 1)}}, "'nest' is categorical"),
        ({"bounds": {"eggs": (0, 3)}}, "Column 'eggs' holds .*, outside its bounds 0 to 3"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(model, parameters, message):
    forest = pickle.loads(pickle.dumps(model)).set_params(**parameters)
    with pytest.raises(ValueError, match=message):
        forest.fit(*birds(seed=1))
    assert np.array_equal(forest.predict_proba(birds(holes=0.3)[0]), model.predict_proba(birds(holes=0.3)[0]))


def test_the_class_needs_a_name_of_its_own_and_the_model_a_fit():
    X, y = birds()
    with pytest.raises(ValueError, match="The class is called 'bird', and so is a column"):
        GenerativeForest(n_estimators=1).fit(X.assign(bird=y), y)
    with pytest.raises(NotFittedError):
        GenerativeForest().sample()


def test_long_work_can_be_cancelled(model):
    class Cancelling:
        def progress(self, task, done, total):
            if done:
                raise InterruptedError(task)

    with listening(Cancelling()), pytest.raises(InterruptedError, match="Drawing rows"):
        model.sample(50_000)


def test_it_is_a_scikit_learn_classifier():
    check_estimator(
        model := GenerativeForest(n_estimators=3, n_jobs=1), on_skip=None, expected_failed_checks=excused(model)
    )
    assert 0.4 < GenerativeForest(n_estimators=30, oob_score=True, random_state=0).fit(*birds()).oob_score_ < 1


def test_a_wild_outlier_still_gets_a_filling_within_the_data():
    X, y = birds()
    forest = GenerativeForest(n_estimators=5, random_state=0).fit(X.assign(tags=5.0), y)
    filled = forest.impute(pd.DataFrame({"wing": [np.nan], "tags": 1e9}))
    assert X["wing"].min() < filled["wing"][0] < X["wing"].max()


@pytest.mark.parametrize("holes", [0.0, 0.2])
def test_learnspn_leaves_that_are_pure_or_small_vote_by_their_raw_counts(holes):
    X, y = birds(400, holes=holes)
    X["wing"] = X["wing"].fillna(0) + (y == "tit") * (10 + 3 * X["eggs"].fillna(6))
    parameters = {"n_estimators": 3, "max_features": None, "random_state": 0}
    model = GenerativeForest("learnspn", alpha=1, **parameters).fit(X, y)
    assert (arrays_of(model.to_circuit()).kind == kinds.SUM).sum() > 1
    rows = pd.concat([birds(30, seed=1)[0], X.head(30).dropna(), X.head(1).assign(wing=1e300, nest="cup", eggs=2)])
    assert model.predict_proba(rows) == pytest.approx(
        RandomForest(holes="random", **parameters).fit(X, y).predict_proba(rows)
    )


@pytest.mark.parametrize("rows", [29, 30])
def test_only_a_leaf_of_30_rows_is_learned(rows):
    X = np.arange(rows)[:, None] * [1.0, 2.0]
    forest = GenerativeForest("learnspn", n_estimators=1, bootstrap=False, max_depth=0).fit(X, np.arange(rows) == 0)
    kinds = [kind for _, kind in av.to_networkx(forest).nodes(data="kind")]
    assert (kinds.count("Sum") > 1) == (rows == 30)


def test_a_forest_of_an_array_takes_a_frame_by_position():
    table = av.load_dataset("iris")
    X = table.drop(columns="species")
    forest, holed = GenerativeForest(n_estimators=3).fit(X.to_numpy(), table["species"]), X.mask(X > 7)
    assert forest.score_samples(X) == pytest.approx(forest.score_samples(X.to_numpy()))
    assert forest.impute(holed).equals(forest.impute(holed.to_numpy()).set_axis(X.columns, axis="columns"))


@pytest.mark.parametrize("leaves", ["factorized", "learnspn"])
def test_a_skewed_column_keeps_its_mean(leaves):
    rng = np.random.default_rng(0)
    spend = np.where(rng.random(1000) < 0.5, 0, rng.lognormal(4, 1.5, 1000))
    X, y = pd.DataFrame({"spend": spend, "noise": rng.normal(size=1000)}), (spend > 0) ^ (rng.random(1000) < 0.2)
    forest = GenerativeForest(leaves, n_estimators=20, min_samples_leaf=15, bootstrap=False, random_state=0).fit(X, y)
    assert forest.query("spend").mean == pytest.approx(spend.mean(), rel=0.08)
