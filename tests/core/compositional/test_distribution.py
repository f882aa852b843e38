import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from tests.reference import compositional as reference


def random_array(seed, *shape):
    return np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape))).reshape(shape)


@given(st.integers(0, 999))
def test_composition_follows_definition_1(seed):
    left, right = random_array(seed, 2, 3), random_array(seed + 1, 4, 3)
    p, q = av.Distribution(["a", "b"], left), av.Distribution(["c", "b"], right)
    composed = p >> q
    assert composed.variables == ("a", "b", "c")
    assert np.allclose(composed.to_series(), np.einsum("ab,cb->abc", left, right / right.sum(axis=0)).ravel())
    assert composed.is_consistent(p) and not composed.is_consistent(q)
    assert composed.is_independent("a", "c", "b") and not composed.is_independent("a", "b", "c")
    assert av.compose(q, p).kl(composed) > 0


def test_labels_are_matched_by_value():
    p = av.Distribution({"a": ["x", "y"]}, [0.9, 0.1])
    q = av.Distribution({"a": ["y", "z", "x"], "b": [0, 1]}, [[0.2, 0], [0.3, 0.3], [0, 0.2]])
    assert av.compose(p, q).to_series().to_dict() == pytest.approx({("x", 1): 0.9, ("y", 0): 0.1})
    assert q.marginal("a").dominates(p) and not p.dominates(q.marginal("a"))
    with pytest.raises(av.UndefinedCompositionError, match=r"\(a\).*a='z'"):
        av.compose(q, p)


@given(st.integers(0, 999))
def test_information_measures(seed):
    table = reference.random_table(seed)
    p, joint = av.Distribution.from_table(table), reference.frequencies(table)
    assert p.entropy() == pytest.approx(stats.entropy(list(joint.values()), base=2))
    assert p.mutual_information("A", ["B", "D"], "C") == pytest.approx(reference.information(joint, [0], [1, 3], [2]))
    apart = p.marginal("D") >> p.marginal("C") >> p.marginal("B") >> p.marginal("A")
    expected = reference.kl(joint, reference.composition(joint, [[0], [1], [2], [3]]))
    assert (p.kl(apart), p.multi_information()) == pytest.approx((expected, expected))


def test_a_zero_cell_breaks_independence():
    assert not av.Distribution(["a", "b"], [[0.5, 0], [0, 0.5]]).is_independent("a", "b")
    assert av.Distribution(["a", "b"], [[0.5, 0.5], [0, 0]]).is_independent("a", "b")


def test_holes_are_a_missing_label():
    with pytest.warns(av.DataWarning):
        series = av.Distribution.from_table(pd.DataFrame({"a": ["x", None, None, None]})).to_series()
    assert series.tolist() == [0.25, 0.75] and series.index.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: av.Distribution(["a"], [0.5, 0.6]), "sum to 1.1"),
        (lambda p: av.Distribution(["a"], [1.5, -0.5]), "at least 0"),
        (lambda p: av.Distribution(["a"], [np.nan, 1]), "at least 0"),
        (lambda p: av.Distribution(["a", "b"], [0.5, 0.5]), "1 axis"),
        (lambda p: av.Distribution({"a": ["x", "x"]}, [0.5, 0.5]), "2 distinct labels"),
        (lambda p: p.marginal("c"), "no variable 'c'"),
        (lambda p: p.mutual_information("a", "a"), "share no variable"),
        (lambda p: p.kl(p.marginal("a")), "same variables"),
        (lambda p: av.compose(p, [1]), "not list"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(av.Distribution(["a", "b"], [[0.5, 0], [0, 0.5]]))


def test_a_series_or_a_frame_is_read_by_its_labels():
    shares = pd.Series({"y": 0.2, "n": 0.8})
    for variables in {"rain": ["n", "y", "snow"]}, ["rain"]:
        assert av.Distribution(variables, shares).to_series().to_dict() == shares.to_dict()
    table = av.load_dataset("reinis")
    expected = av.Distribution.from_table(table[["B", "C"]])
    for shares in pd.crosstab(table["C"], table["B"], normalize=True), table[["C", "B"]].value_counts(normalize=True):
        assert av.Distribution({"B": ["y", "n"], "C": ["y", "n"]}, shares).kl(expected) == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="name 'y', but 'rain' has 'no', 'yes'"):
        av.Distribution({"rain": ["no", "yes"]}, pd.Series({"y": 1.0}))
