from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans

import aitools_viz as av
from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.properties import Scopes
from aitools_viz.core.learnspn.clustering import cluster_rows
from aitools_viz.core.learnspn.learner import SPNLearner
from aitools_viz.core.learnspn.structure import Action, Settings, blocks_of, cut_blocks
from tests.reference.learnspn import lloyd_step


@pytest.fixture(scope="module")
def penguins():
    return av.load_dataset("penguins")


def mixed_table(seed, n, holes):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=n)
    table = pd.DataFrame({"x": rng.normal(3 * group - 3), "count": rng.poisson(1 + 4 * group)})
    table = table.assign(label=np.array(list("abc"))[group], flag=rng.integers(2, size=n))
    return table.mask((rng.random(table.shape) < holes) & (np.arange(n) > 0)[:, None])


def is_sound(circuit):
    return circuit.is_smooth() and circuit.is_decomposable() and circuit.is_normalized()


def halves(points, k, rng):
    return points[:, 0] > np.median(points[:, 0])


def test_the_density_is_that_of_the_recursive_pseudocode():
    def density(data, x):
        if data.shape[1] == 1:
            return stats.norm.pdf(x[:, 0], data.mean(), data.std())
        if len(data) < 20:
            count, groups = data.shape[1], np.arange(data.shape[1])
        else:
            p = [[stats.kendalltau(a, b, method="asymptotic").pvalue for a in data.T] for b in data.T]
            count, groups = connected_components(np.array(p) < 0.01)
        if count > 1:
            return np.prod([density(data[:, groups == g], x[:, groups == g]) for g in range(count)], axis=0)
        upper = halves(data, 2, None)
        return sum(part.mean() * density(data[part], x) for part in (upper, ~upper))

    rng = np.random.default_rng(0)
    data = rng.normal(size=(300, 2))[:, [0, 1, 0, 1, 0]] + rng.normal(size=(300, 5)) / 3
    spn = av.learn_spn(data, significance=0.01, clustering=halves, min_rows=20, shrinkage=0)
    assert (arrays_of(spn).kind == kinds.SUM).sum() > 5
    np.testing.assert_allclose(spn.log_likelihood(data), np.log(density(data, data)), rtol=1e-9)


@given(st.integers(0, 1000), st.integers(1, 120), st.sampled_from([0, 0.3, 0.8]), st.integers(2, 4))
def test_any_table_gives_a_sound_circuit_with_finite_numbers(seed, n, holes, k):
    table = mixed_table(seed, n, holes)
    spn = av.learn_spn(table, n_clusters=k, min_rows=2, significance=0.3, random_state=seed)
    assert is_sound(spn)
    assert np.isfinite(spn.log_likelihood(table)).all()
    assert spn.sample(20, random_state=0)["count"].min() >= 0


def test_the_mass_is_one():
    spn = av.learn_spn(
        mixed_table(0, 200, 0.2)[["count", "label", "flag"]],
        numbers="normal",
        bounds={"count": (0, None)},
        random_state=0,
    )
    grid, mass = np.linspace(0, 60, 6001), 0
    for label, flag in product("abc", [0, 1]):
        density = np.exp(spn.log_likelihood(pd.DataFrame({"count": grid, "label": label, "flag": flag})))
        mass += integrate.simpson(density, x=grid)
    assert mass == pytest.approx(1, abs=1e-6)


def test_stepping_equals_learning_and_every_snapshot_maps_blocks_to_nodes(penguins):
    learner = SPNLearner(penguins, random_state=3)
    so_far = [learner.model.log_likelihood(penguins)]
    while not learner.done:
        assert learner.explain(learner.step()).endswith(".")
        so_far.append(learner.model.log_likelihood(penguins))
    assert learner.step() is None
    np.testing.assert_array_equal(so_far[-1], av.learn_spn(penguins, random_state=3).log_likelihood(penguins))
    for taken in 0, 1, 7, len(learner.steps):
        circuit, nodes = learner.snapshot(taken)
        np.testing.assert_array_equal(circuit.log_likelihood(penguins), so_far[taken])
        assert is_sound(circuit) and nodes[0] == arrays_of(circuit).root
        for step in learner.steps[:taken]:
            assert Scopes(arrays_of(circuit)).of(nodes[step.block.id]) == step.block.variables.tolist()
            if step.children:
                assert arrays_of(circuit).children_of(nodes[step.block.id]).tolist() == [
                    nodes[c.id] for c in step.children
                ]


def test_the_records_tile_the_table_and_hold_the_reason(penguins):
    learner = SPNLearner(penguins, random_state=0)
    covered = np.zeros(penguins.shape, int)
    for step in learner:
        if step.children:
            assert (connected_components(step.pairs.p_values < 0.1 / 7)[0] > 1) == (step.action is Action.PRODUCT)
        else:
            covered[np.ix_(step.block.rows, step.block.variables)] += 1
    assert (covered == 1).all()
    assert [block.id for block in blocks_of(learner.steps)] == list(range(len(learner.steps)))


def test_rows_that_clustering_cannot_separate_are_factorised(penguins):
    learner = SPNLearner(penguins, Settings(clustering=lambda points, k, rng: np.full(len(points), 7)))
    (step,) = learner
    assert step.action is Action.INSEPARABLE and "cannot separate" in learner.explain(step)
    assert len(arrays_of(learner.model)) == penguins.shape[1] + 1


def test_k_means_ends_where_lloyds_step_changes_nothing():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=90) * 50, rng.integers(3, size=90), rng.exponential(size=90)])
    rows[rng.random(rows.shape) < [0.2, 0.2, 0]] = np.nan
    sizes, weights = np.array([0, 3, 0]), rng.integers(1, 4, 90).astype(float)
    labels = cluster_rows(rows, sizes, weights, 3, "kmeans", rng)
    assert labels.max() == 2 and np.array_equal(lloyd_step(rows, sizes, weights, labels), labels)


def test_row_weights_set_the_shares():
    rows = np.array([[0.0, 0], [1, 1]]).repeat(20, axis=0)
    step = next(cut_blocks(rows, np.array([2, 2]), Settings(), np.random.default_rng(0), np.repeat([1, 3], 20)))
    assert {(child.rows[0], child.share) for child in step.children} == {(0, 0.25), (20, 0.75)}


@pytest.mark.parametrize("k", [2, 3])
def test_k_means_agrees_with_scikit_learn_on_the_points_that_a_function_gets(k):
    rng = np.random.default_rng(1)
    group = rng.integers(k, size=200)
    rows = np.column_stack(
        [rng.normal(4 * group) * 1000, rng.normal(-3 * group), (group + (rng.random(200) < 0.1)) % k]
    )
    weights, sizes = rng.integers(1, 4, 200).astype(float), np.array([0, 0, k])

    def by_scikit_learn(points, k, rng):
        np.testing.assert_allclose(np.average(points[:, :2] ** 2, axis=0, weights=weights), 1)
        np.testing.assert_array_equal(points[:, 2:], np.eye(k)[rows[:, 2].astype(int)])
        return KMeans(k, n_init=10, tol=0, random_state=0).fit_predict(points, sample_weight=weights)

    ours, theirs = (cluster_rows(rows, sizes, weights, k, method, rng) for method in ("kmeans", by_scikit_learn))
    assert len(set(zip(ours, theirs, strict=True))) == k


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"test": "kendall"},
        {"test": "chi-square"},
        {"test": stats.spearmanr},
        {"clustering": "gmm"},
        {"n_clusters": 3},
    ],
)
def test_every_method_beats_independence_on_held_out_rows(settings):
    train, test = mixed_table(0, 300, 0.2), mixed_table(1, 300, 0)
    spn = av.learn_spn(train, random_state=0, **settings)
    assert spn.log_likelihood(test).mean() > av.learn_spn(train, min_rows=301).log_likelihood(test).mean() + 0.5
    assert np.diff(arrays_of(spn).edge_start)[arrays_of(spn).kind == kinds.SUM].max() == settings.get("n_clusters", 2)


@pytest.mark.parametrize("factor", [1e-200, 1000, 1e200])
def test_rescaling_a_column_only_shifts_the_density(factor):
    table = mixed_table(0, 200, 0)
    scaled = table.assign(x=table.x * factor)
    before, after = (av.learn_spn(t, random_state=0).log_likelihood(t) for t in (table, scaled))
    np.testing.assert_allclose(after + np.log(factor), before, atol=1e-7)


@pytest.mark.parametrize("n", [1, 60])
def test_constant_and_empty_columns(n):
    table = mixed_table(0, n, 0).assign(year=2020, tiny=-1e-9, same="s", blank=np.nan)
    table["no label"] = pd.Series([None] * n, dtype="category")
    with pytest.warns(av.DataWarning, match="'blank', 'no label' are empty"):
        spn = av.learn_spn(table, random_state=0)
    assert np.isfinite(spn.log_likelihood(table)).all()
    drawn = spn.sample(200, random_state=0)
    assert set(drawn.year) == {2020} and set(drawn.same) == {"s"}
    np.testing.assert_allclose(drawn.tiny, -1e-9, rtol=0.01)


def test_numeric_codes_can_be_labels(penguins):
    assert av.learn_spn(penguins, categorical=["year"]).query("year").index.tolist() == [2007, 2008, 2009]


@pytest.mark.parametrize(
    "settings",
    [
        *({"test": "t"}, {"clustering": 3}, {"n_clusters": 1}, {"min_rows": 2.5}, {"significance": 0}),
        *({"alpha": -1}, {"shrinkage": np.nan}, {"clustering": lambda points, k, rng: [0, 1]}),
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_bad_settings_are_named(penguins, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must"):
        av.learn_spn(penguins, **settings)


def test_a_table_without_rows_is_refused(penguins):
    with pytest.raises(ValueError, match="no rows"):
        av.learn_spn(penguins[:0])


def test_a_cancelled_step_can_be_taken_again(penguins):
    calls = []

    def at_random(points, k, rng):
        return rng.integers(k, size=len(points))

    def interrupted_once(points, k, rng):
        calls.append(at_random(points, k, rng))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return calls[-1]

    learner = SPNLearner(penguins, Settings(clustering=interrupted_once), random_state=0)
    with pytest.raises(KeyboardInterrupt):
        list(learner)
    assert list(learner) and learner.done
    expected = av.learn_spn(penguins, clustering=at_random, random_state=0)
    np.testing.assert_array_equal(learner.model.log_likelihood(penguins), expected.log_likelihood(penguins))


def test_a_column_that_starts_at_0_keeps_its_mean():
    rng = np.random.default_rng(0)
    spend = np.where(rng.random(2000) < 0.7, 0, rng.lognormal(4, 1.5, 2000))
    table = pd.DataFrame({"spend": spend, "tip": spend * rng.random(2000), "wait": np.abs(rng.normal(1, 2, 2000))})
    spn = av.learn_spn(table, random_state=0)
    assert [spn.query(name).mean for name in table] == pytest.approx(table.mean().tolist(), rel=0.05)
    assert spn.query("wait").std == pytest.approx(table["wait"].std(), rel=0.01)


def test_a_label_among_many_numbers_is_not_outvoted():
    """The label shifts twelve numbers, and a hidden cause that it has nothing to do with shifts them a little more."""
    rng = np.random.default_rng(0)
    label, hidden = rng.integers(2, size=(2, 700, 1))
    numbers = rng.normal(size=(700, 12)) + 1.6 * label * np.resize([1, -1], 12) + 1.85 * hidden
    table = pd.DataFrame(numbers).add_prefix("x")
    table["label"] = np.array(["a", "b"])[label[:, 0]]
    train, test = table[:200].mask(np.eye(200, 13, dtype=bool)), table[200:]
    learner = SPNLearner(train, random_state=0)
    step = learner.step()
    assert step.by_label[0] == 12 and "its labels cut the 200 rows" in learner.explain(step)
    assert [train.label.iloc[child.rows].nunique() for child in step.children] == [1, 1]
    clusters = SPNLearner(train, Settings(clustering="kmeans"), random_state=0).step().children
    assert [train.label.iloc[child.rows].nunique() for child in clusters] == [2, 2]
    assert (av.learn_spn(train, random_state=0).impute(test.assign(label=None)).label == test.label).mean() > 0.97


def test_a_label_that_says_little_leaves_the_clusters_alone():
    wine = av.load_dataset("wine").iloc[:, :-1].assign(coin=np.random.default_rng(0).choice(list("abc"), 178))
    learned = [av.learn_spn(wine, clustering=name, min_rows=60, random_state=0) for name in ("auto", "kmeans")]
    np.testing.assert_array_equal(*(spn.log_likelihood(wine) for spn in learned))
