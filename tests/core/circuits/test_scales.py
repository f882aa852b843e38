"""Scales keep a circuit exact: against brute force and quadrature, on ratings, zeros and measurements together."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.moments import _between
from aitools_viz.core.data.outline import OFF_MASS, Outline
from aitools_viz.core.data.possible import Precision
from aitools_viz.core.data.variables import ContinuousVariable
from tests.reference import leaves as reference
from tests.reference.circuits import assert_exact, mass


def loans(n=120, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n)
    return pd.DataFrame(
        {
            "rating": np.clip(np.round(2 + risk + 0.5 * rng.normal(size=n)), 1, 3).astype(int),
            "debt": np.where(risk + rng.normal(size=n) > 0.6, rng.lognormal(1 + risk / 2, 0.6), 0),
            "height": rng.normal(risk),
            "late": np.where(risk + rng.normal(size=n) > 0, "yes", "no"),
        }
    )


@cache
def model_of(name):
    table = loans()
    if name == "spn":
        return av.learn_spn(table, min_rows=70, random_state=0)
    forest = av.GenerativeForest(
        name.split()[0], n_estimators=2, max_depth=2 - ("learn" in name), max_features=1, random_state=4
    )
    forest.fit(table.drop(columns="late"), table["late"])
    return forest.to_circuit().expand() if "expanded" in name else forest


MODELS = ["spn", "factorized", "factorized expanded", "learnspn"]
EVIDENCE = [
    {"height": 0.3},
    {"rating": 2, "late": "yes"},
    {"debt": 0, "rating": (2, None)},
    {"debt": 2.5, "height": (-1, 1)},
    {"rating": 2.5, "debt": (0, 3)},
]


@pytest.mark.parametrize("name", MODELS[:3])
def test_the_mass_is_1(name):
    assert mass(model_of(name).to_circuit(), {}) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("evidence", EVIDENCE, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_marginals_and_conditionals_equal_brute_force(name, evidence):
    model = model_of(name)
    assert_exact(model, evidence, 1e-5)
    cells = {name: value for name, value in evidence.items() if not isinstance(value, tuple)}
    assert np.exp(model.log_likelihood(pd.DataFrame([cells]))) == pytest.approx(mass(model.to_circuit(), cells), 1e-5)


@pytest.mark.parametrize("evidence", [{}, {"late": "yes", "rating": (2, 3)}, {"height": 1.0, "debt": (0, 6)}], ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_draws_match_the_posterior(name, evidence):
    model = model_of(name)
    rows = model.sample(20_000, evidence, random_state=0)
    for column in "rating", "debt", "height":
        points = np.unique(loans()[column].quantile([0.1, 0.3, 0.5, 0.7, 0.8, 0.9], interpolation="lower"))
        below = [(rows[column] <= point).mean() for point in points]
        assert below == pytest.approx(model.query(column, evidence).cdf(points), abs=0.02)


@pytest.mark.parametrize("name", MODELS)
def test_the_density_and_the_atoms_are_the_marginal(name):
    model = model_of(name)
    posterior, x = model.query("debt"), np.array([-1, 0, 0.01, 2, 7, 500])
    marginal = np.exp(model.log_likelihood(pd.DataFrame({"debt": x})))
    assert posterior.pdf(x) + posterior.pmf(x) == pytest.approx(marginal)
    assert posterior.pdf(0) == 0 == posterior.pmf(2)
    assert posterior.quantile([0, 0.3]).tolist() == [0, 0]
    assert posterior.cdf(posterior.quantile(0.9)) == pytest.approx(0.9)
    assert 1 - OFF_MASS * 1.5 < model.query("rating").pmf([1, 2, 3]).sum() < 1


@given(st.floats(-34, 34), st.floats(1e-2, 60))
def test_moments_between_two_ends_match_scipy(a, width):
    assert _between(a, a + width) == pytest.approx(reference.between(a, a + width), rel=1e-4, abs=1e-9)


COLUMNS = st.lists(
    st.one_of(st.integers(-3, 3), st.integers(-(10**4), 10**4).map(lambda k: k / 8), st.just(10**9)),
    min_size=1,
    max_size=150,
).map(lambda values: np.array(values, float))


@given(COLUMNS)
def test_a_scale_rises_and_gives_each_atom_its_share(values):
    scale = Outline(ContinuousVariable("x"), values).ranks()
    distinct, counts = np.unique(values, return_counts=True)
    low, high = scale.edges(distinct)
    assert (np.diff(scale.scores) > 0).all() and (low[1:] > high[:-1]).all()
    assert scale.value(low / 2 + high / 2) == pytest.approx(distinct, abs=1e-5)
    is_atom = (20 * counts >= len(values)) | (len(distinct) <= 20)
    shares = stats.norm.cdf(high) - stats.norm.cdf(low)
    assert shares == pytest.approx(is_atom * counts / len(values), rel=2 * OFF_MASS)
    assert np.c_[low, high] == pytest.approx(np.array([reference.scores_of(scale, x)[:2] for x in distinct]))


@settings(max_examples=15)
@given(COLUMNS, st.floats(-3, 3), st.floats(0.05, 2), st.sampled_from([(-np.inf, np.inf), (-0.5, 1), (2, np.inf)]))
def test_a_leafs_mean_in_values_equals_quadrature(values, mean, std, ends):
    scale = Outline(ContinuousVariable("x"), values).ranks()
    found = np.ravel(Pieces(*np.array([[mean, std, *ends]]).T).in_values(scale))
    assert found == pytest.approx(
        reference.in_values(scale, mean, std, *ends), rel=2e-3, abs=1e-6 * np.ptp(scale.knots)
    )


@given(COLUMNS, st.lists(st.floats(-2000, 2000), min_size=1, max_size=20))
def test_possible_values_are_the_listed_ones(values, points):
    values = values[values < 1e9] if (values < 1e9).any() else np.zeros(1)
    possible = Outline(ContinuousVariable("x"), values).possible_values()
    step = possible.precision.step
    stretches = zip(possible.least, possible.greatest, strict=True)
    listed = np.unique([*values, *np.concatenate([np.arange(a, b, step) for a, b in stretches])])
    usual = (possible.usual[0] <= listed) & (listed < possible.usual[1])
    assert set(values) <= set(possible.nearest(values)) and ((listed[usual] - listed[usual][0]) % step == 0).all()
    if usual.all():
        below, above = possible.around(points)
        assert below.tolist() == [max(listed[listed < x], default=-np.inf) for x in points]
        assert above.tolist() == [min(listed[listed >= x], default=np.inf) for x in points]


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([3, 10, 4], 1),
        ([19.99, 5, 0.1 + 0.2], 0.01),
        ([2700, 3425, 3450], 25),
        ([1.5e-9, 2e-9], 5e-10),
        ([np.pi, 1], 0),
    ],
)
def test_the_precision_of_a_column(values, step):
    assert Precision.of(np.sort(values).astype(float)).step == pytest.approx(step)
