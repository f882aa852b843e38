import sys

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from aitools_viz import Circuit, Normal, Sum, TruncatedNormal, Uniform

RANGES = [
    (-np.inf, np.inf),
    (-1, 2),
    (0, np.inf),
    (2.2, 3),
    (-np.inf, -8),
    (30, np.inf),
    (-31, -30),
    (-40, 0.1),
    (36, 37),
]


@pytest.mark.parametrize(("a", "b"), RANGES)
@pytest.mark.parametrize("as_evidence", [False, True])
def test_a_truncated_normal_matches_scipy_far_into_the_tails(a, b, as_evidence):
    expected, ends = stats.truncnorm(a, b, 5, 2), (5 + 2.0 * a, 5 + 2.0 * b)
    circuit = Circuit(Normal("x", 5, 2) if as_evidence else TruncatedNormal("x", 5, 2, *ends))
    evidence = {"x": ends} if as_evidence else None
    posterior, shares = circuit.query("x", evidence), np.array([1e-6, 0.1, 0.5, 0.99])
    x = expected.ppf(shares)
    assert posterior.quantile(shares) == pytest.approx(x, rel=1e-9)
    assert posterior.cdf(x) == pytest.approx(shares, rel=1e-5)
    assert posterior.pdf(x) == pytest.approx(expected.pdf(x), rel=1e-9)
    assert (posterior.mean, posterior.std) == pytest.approx((expected.mean(), expected.std()), rel=1e-6)
    assert stats.kstest(circuit.sample(2000, evidence, random_state=0)["x"], expected.cdf).pvalue > 1e-3
    if not as_evidence:
        assert circuit.log_likelihood(pd.DataFrame({"x": x})) == pytest.approx(expected.logpdf(x), rel=1e-9)


@pytest.mark.parametrize("width", [1e-5, 1e-7, 1e-12])
def test_a_sliver_is_uniform(width):
    circuit = Circuit(Normal("x", 0, 1))
    posterior = circuit.query("x", {"x": (3, 3 + width)})
    assert ((posterior.mean - 3) / width, posterior.std / width) == pytest.approx((0.5, 12**-0.5), rel=1e-3)
    drawn = circuit.sample(1000, {"x": (3, 3 + width)}, random_state=0)["x"]
    assert stats.kstest((drawn - 3) / width, "uniform").pvalue > 1e-3


def test_a_thousand_sigmas_out_the_tail_is_exponential():
    posterior = Circuit(Normal("x", 0, 1)).query("x", {"x": (1000, None)})
    excess = posterior.mean - 1000, posterior.std, posterior.quantile(0.5) - 1000
    assert excess == pytest.approx((1e-3, 1e-3, np.log(2) / 1000), rel=1e-4)


def test_a_mixtures_functions_agree_with_each_other():
    posterior = Circuit(Sum([Uniform("x", -3, -2), TruncatedNormal("x", 0, 1, low=0)], [1, 3])).query("x")
    x = np.array([[2.0, -2.5], [0.5, -1.0]])
    assert posterior.pdf(x) == pytest.approx(0.25 * stats.uniform.pdf(x, -3) + 0.75 * stats.halfnorm.pdf(x))
    assert posterior.cdf(1.0) == pytest.approx(0.25 + integrate.quad(posterior.pdf, 0, 1)[0])
    assert posterior.cdf(posterior.quantile([0.1, 0.25, 0.9])) == pytest.approx([0.1, 0.25, 0.9])
    assert posterior.quantile([0, 1]).tolist() == [-3, np.inf]
    assert posterior.cdf([-np.inf, np.inf]) == pytest.approx([0, 1])
    with pytest.raises(ValueError, match="from 0 to 1"):
        posterior.quantile(50)


def test_a_given_value_is_certain():
    posterior = Circuit(Normal("x", 0, 1)).query("x", {"x": 2})
    assert (posterior.mean, posterior.std, posterior.quantile(0.3)) == (2, 0, 2)
    assert posterior.cdf([1.9, 2]).tolist() == [0, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("low", [0.0, 1.0, -sys.float_info.max])
def test_a_range_that_ends_at_the_largest_float_is_as_good_as_open(low):
    found = Circuit(Normal("x", 0.0, 0.1)).query("x", {"x": (low, sys.float_info.max)})
    expected = stats.truncnorm(low / 0.1, np.inf, scale=0.1)
    assert [found.mean, found.std, found.quantile(0.3)] == pytest.approx(
        [expected.mean(), expected.std(), expected.ppf(0.3)]
    )
