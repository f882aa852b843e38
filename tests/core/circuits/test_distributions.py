import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import aitools_viz as av
from aitools_viz import distributions

CONTINUOUS = [
    ("uniform", av.Uniform, (2, 6), lambda x: 1.0, 2, 6),
    ("normal", av.Normal, (3, 2), lambda x: math.exp(-((x - 3) ** 2) / 8), -20, 26),
    ("truncated_normal", av.TruncatedNormal, (1, 2, 0, 3), lambda x: math.exp(-((x - 1) ** 2) / 8), 0, 3),
    ("truncated_normal", av.TruncatedNormal, (0, 1, 30, None), lambda x: math.exp(450 - x * x / 2), 30, 32),
    ("truncated_normal", av.TruncatedNormal, (0, 2, -61, -60), lambda x: math.exp(450 - x * x / 8), -61, -60),
]


@pytest.mark.parametrize(("name", "leaf", "parameters", "shape", "low", "high"), CONTINUOUS)
def test_continuous_distributions_match_quadrature_and_the_leaves(name, leaf, parameters, shape, low, high):
    distribution, shares = getattr(distributions, name)(*parameters), np.array([0.001, 0.3, 0.5, 0.999])
    points, total = distribution.quantile(shares), integrate.quad(shape, low, high)[0]
    np.testing.assert_allclose([integrate.quad(shape, low, x)[0] / total for x in points], shares, rtol=1e-7)
    np.testing.assert_allclose(distribution.cdf(points), shares, rtol=1e-7)
    np.testing.assert_allclose(distribution.pdf(points), [shape(x) / total for x in points], rtol=1e-7)
    by_leaf = av.Circuit(leaf("x", *parameters)).log_likelihood(pd.DataFrame({"x": points}))
    np.testing.assert_allclose(distribution.logpdf(points), by_leaf, atol=1e-9)
    draws = distribution.sample(2000, random_state=0)
    np.testing.assert_array_equal(draws, distribution.sample(2000, random_state=0))
    assert stats.kstest(draws, distribution.cdf).pvalue > 0.001


def test_the_standard_normal_is_the_default():
    assert distributions.normal().cdf(0.7) == pytest.approx((1 + math.erf(0.7 / math.sqrt(2))) / 2)


def test_bernoulli_matches_scipy():
    ours, theirs, points = distributions.bernoulli(0.3), stats.bernoulli(0.3), [-1, 0, 0.5, 1, 2]
    np.testing.assert_allclose(ours.pmf(points), theirs.pmf(points))
    np.testing.assert_allclose(ours.cdf(points), theirs.cdf(points))
    assert ours.quantile([0, 0.7, 0.71, 1]).tolist() == [0, 0, 1, 1]
    assert ours.sample(5000, random_state=0).mean() == pytest.approx(0.3, abs=0.02)


def test_a_categorical_distribution_keeps_its_labels_and_their_order():
    size = distributions.categorical({"none": 0, "small": 0.5, "medium": 0.3, "large": 0.2})
    assert size.pmf("medium") == 0.3 and size.pmf(["large", "huge"]).tolist() == [0.2, 0]
    assert size.cdf(["small", "medium", "large"]).tolist() == [0.5, 0.8, 1]
    assert size.quantile([0, 0.5, 0.51, 1]).tolist() == ["small", "small", "medium", "large"]
    shares = pd.Series(size.sample(5000, random_state=0)).value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"small": 0.5, "medium": 0.3, "large": 0.2}, abs=0.02)


def test_the_multinomial_follows_its_formula():
    die = distributions.multinomial(4, [0.5, 0.3, 0.2])
    assert die.pmf([[2, 1, 1], [1, 1, 1]]).tolist() == pytest.approx([12 * 0.25 * 0.3 * 0.2, 0])
    draws = die.sample(5000, random_state=0)
    assert set(draws.sum(axis=1)) == {4}
    np.testing.assert_allclose(draws.mean(axis=0), [2, 1.2, 0.8], atol=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: distributions.normal(0, 0), "std"),
        (lambda: distributions.uniform(1, 1), "low below high"),
        (lambda: distributions.bernoulli(1.5), "probability"),
        (lambda: distributions.categorical([0.5, 0.6]), "add up to 1.1"),
        (lambda: distributions.categorical({"a": 1}).cdf("b"), "labels are 'a'"),
        (lambda: distributions.multinomial(2.5, [1]), "trials"),
        (lambda: distributions.multinomial(2, [0.5, 0.5]).pmf([2]), "each of the 2 labels"),
        (lambda: distributions.normal().quantile(2), "from 0 to 1"),
        (lambda: distributions.normal().sample(-1), "draws"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
