"""`pairs`, against brute force and SciPy."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.compositional.cells import tabulate
from tests.reference import compositional as reference

STRUCTURES = ["(A,B)(B,C)(B,D)(E)", "(C,E)(A,C,D)(A,B)", "(A)(B)(A,B,C)(C,D)(A,D,E)", "(A,B,C,D,E)"]


@pytest.mark.parametrize(("seed", "structure"), list(enumerate(STRUCTURES * 2)))
def test_against_the_joint_table(seed, structure):
    table = reference.random_table(seed, 5, 600)
    model, joint = av.CompositionalModel(table, structure), reference.frequencies(table)
    sets = [[table.columns.get_loc(name) for name in members] for members in model.structure]
    composed, pairs = reference.composition(joint, sets), model.pairs()
    assert pairs.columns.tolist() == ["linked", "bits", "p_value", "sign", "unexplained_bits"]
    assert pairs.index.tolist() == list(combinations(table.columns, 2)) and pairs["sign"].isna().all()
    for pair, row in zip(combinations(range(5), 2), pairs.itertuples(), strict=True):
        test = stats.chi2_contingency(stats.contingency.crosstab(*(table[n] for n in row.Index)).count, False, 0)
        missed = reference.kl(reference.marginal(joint, pair), reference.marginal(composed, pair))
        assert row.linked == (pair in reference.edges(sets))
        assert row.bits == pytest.approx(reference.information(joint, pair[:1], pair[1:], []), abs=1e-10)
        assert (row.p_value, row.unexplained_bits) == pytest.approx((test.pvalue, missed), abs=1e-9)


@given(st.integers(0, 999), st.sets(st.integers(1, 3), max_size=2), st.sampled_from([1, 0.37]))
def test_one_variable_against_all_others(seed, members, weight):
    table = reference.random_table(seed, 5, 60)
    found = tabulate(table.assign(n=weight), counts="n").informations(0, tuple(members))
    others = [j for j in range(1, 5) if j not in members]
    expected = [reference.information(reference.frequencies(table), [0], [j], members) for j in others]
    assert found[others] == pytest.approx(expected, abs=1e-10)


def test_signs_are_spearmans_where_both_have_an_order():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    levels = ["low", "mid", "high"]
    grade = pd.Categorical.from_codes(np.digitize(x + rng.normal(size=400), [-1, 1]), levels, ordered=True)
    table = pd.DataFrame({"x": x, "rating": np.clip(3 - x, 1, 5).round(), "flag": x > rng.normal(size=400)})
    signs = av.learn_compositional(table.assign(grade=grade, word=grade.astype(str))).pairs()["sign"]
    assert signs.xs("word", level="second").isna().all()
    numbers = table.assign(grade=grade.codes)
    assert signs.dropna().to_dict() == {
        (a, b): np.sign(stats.spearmanr(numbers[a], numbers[b]).statistic) for a, b in combinations(numbers, 2)
    }


def test_holes_leave_a_pair_the_rows_that_have_both():
    table = reference.random_table(1, 4, 800).mask(np.random.default_rng(0).random((800, 4)) < 0.2)
    model = av.CompositionalModel(table, "(A,B)(B,C)(D)")
    for (a, b), row in model.pairs().iterrows():
        seen = reference.frequencies(table[[a, b]].dropna())
        assert row["bits"] == pytest.approx(reference.information(seen, [0], [1], []))
        assert row["unexplained_bits"] == pytest.approx(reference.kl(seen, model.query([a, b]).to_dict()), abs=1e-9)


def test_without_a_table_the_bits_are_the_models_own():
    network = av.load_network("asia")
    pairs, joint = network.pairs(), network.to_distribution()
    assert pairs["bits"].tolist() == pytest.approx([joint.mutual_information(*pair) for pair in pairs.index], abs=1e-10)
    assert pairs[["p_value", "unexplained_bits"]].isna().all(axis=None)
    model = av.learn_compositional(av.load_dataset("reinis"))
    before, after = (
        own.pairs().query("linked")[["bits", "p_value"]] for own in (model, pickle.loads(pickle.dumps(model)))
    )
    pd.testing.assert_frame_equal(before, after)


def test_only_misses_beyond_chance_are_drawn():
    table = av.load_network("asia").sample(5000, random_state=0)
    assert av.CompositionalModel(table, "(A,T)(S,L,B)(L,T,E)(E,X)(B,E,D)").pairs().attrs["worst_misses"] == []
    pairs = av.CompositionalModel(table, "(A,T)(S,L,B)(L,T,E)(X)(B,E,D)").pairs()
    assert pairs.attrs["worst_misses"][0] == ["E", "X"]
    for drawn, words in (pairs, "misses, in bits: E and X"), (pairs[pairs["linked"]], "thicker link"):
        assert words in " ".join(text.get_text() for text in av.plot(drawn).axes[0].texts)


@pytest.mark.parametrize("rows", [[["x"]], [["x", 1], ["x", 2]]])
def test_tiny_tables(rows):
    pairs = av.learn_compositional(pd.DataFrame(rows)).pairs()
    assert pairs[["bits", "p_value", "unexplained_bits"]].to_numpy().tolist() == [[0, 1, 0]] * (len(rows[0]) - 1)
