"""The textbook distributions on their own, over SciPy, with the parameters and the checks of the circuit's leaves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import stats

from aitools_viz.core.checks import draw_count, generator, shares_of_one, whole_number
from aitools_viz.core.circuits import nodes
from aitools_viz.core.wording import listing

Probabilities = Mapping[Any, float] | Sequence[float]


class Continuous:
    """A distribution of numbers. Each function takes a number or an array."""

    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen

    def pdf(self, x: Any) -> Any:
        """The density at x."""
        return self._frozen.pdf(x)

    def logpdf(self, x: Any) -> Any:
        """The natural log of the density at x."""
        return self._frozen.logpdf(x)

    def cdf(self, x: Any) -> Any:
        """The probability of a value of at most x."""
        return self._frozen.cdf(x)

    def quantile(self, q: Any) -> Any:
        """The inverse of `cdf`."""
        return self._frozen.ppf(shares_of_one(q))

    def sample(self, n: int = 1, random_state: Any = None) -> np.ndarray:
        """An array of n draws."""
        return self._frozen.rvs(draw_count(n, 1), generator(random_state))


class Discrete:
    """A distribution of labels, which `cdf` and `quantile` take in the order given."""

    def __init__(self, probabilities: Probabilities) -> None:
        self._probabilities = pd.Series(nodes.checked_probabilities("x", probabilities))
        running = self._probabilities.cumsum()
        self._below = running / running.iloc[-1]

    def pmf(self, x: Any) -> Any:
        """The probability of a label, or of each in a list. Any other value has 0."""
        return np.vectorize(self._probabilities.to_dict().get, otypes=[float])(np.asarray(x, object), 0.0)[()]

    def cdf(self, x: Any) -> Any:
        """The probability of a label or an earlier one. Ascending numeric labels allow any number."""
        labels = self._below.index
        if types.is_any_real_numeric_dtype(labels) and labels.is_monotonic_increasing:
            return np.where(np.isnan(x), np.nan, np.append(0, self._below)[labels.searchsorted(x, "right")])[()]
        below, given = self._below.to_dict(), np.asarray(x, object)
        if unknown := [label for label in given.flat if label not in below]:
            raise ValueError(f"There is no label {listing(unknown, 3)}. The labels are {listing(labels)}.")
        return np.vectorize(below.get, otypes=[float])(given)[()]

    def quantile(self, q: Any) -> Any:
        """The first possible label whose `cdf` reaches q."""
        below = self._below[self._probabilities > 0]
        return below.index.to_numpy()[below.searchsorted(shares_of_one(q))]

    def sample(self, n: int = 1, random_state: Any = None) -> np.ndarray:
        """An array of n labels."""
        return self.quantile(generator(random_state).random(draw_count(n, 1)))


class Counts:
    """A distribution of how often each label comes up. Vectors have no order, so it has no `cdf` or `quantile`."""

    def __init__(self, trials: int, probabilities: Probabilities) -> None:
        self._trials = whole_number("The number of trials", trials, least=0)
        self._probabilities = np.array(list(nodes.checked_probabilities("x", probabilities).values()))

    def pmf(self, counts: Any) -> Any:
        """The probability of a count per label, or of each row of such counts."""
        if np.shape(counts)[-1:] != self._probabilities.shape:
            raise ValueError(f"Give a count for each of the {len(self._probabilities)} labels, not {counts!r}.")
        return stats.multinomial.pmf(counts, self._trials, self._probabilities)

    def sample(self, n: int = 1, random_state: Any = None) -> np.ndarray:
        """n rows, each with a count per label."""
        rng = generator(random_state)
        return rng.multinomial(self._trials, self._probabilities, draw_count(n, len(self._probabilities)))


class distributions:
    """Distributions of one variable. Each takes the parameters of the leaf of that name, without the variable.

    A continuous one has `pdf`, `logpdf`, `cdf`, `quantile` and `sample`, and a discrete one `pmf` for the first two.

    >>> print(distributions.normal(170, 10).quantile(0.975).round(1))
    189.6
    """

    @staticmethod
    def uniform(low: float, high: float) -> Continuous:
        """The uniform distribution on [low, high].

        >>> print(distributions.uniform(2, 6).cdf(3))
        0.25
        """
        low, high = nodes.checked_finite_range("x", low, high)
        return Continuous(stats.uniform(low, high - low))

    @staticmethod
    def normal(mean: float = 0.0, std: float = 1.0) -> Continuous:
        """A normal distribution, by default the standard one.

        >>> print(distributions.normal().cdf(1).round(4))
        0.8413
        """
        return Continuous(stats.norm(*nodes.checked_normal("x", mean, std)))

    @staticmethod
    def truncated_normal(mean: float, std: float, low: float | None = None, high: float | None = None) -> Continuous:
        """A normal distribution confined to [low, high], with None for an open end. It is precise in a far tail too.

        >>> print(distributions.truncated_normal(0, 1, low=30).quantile(0.5).round(4))
        30.0231
        """
        (mean, std), (low, high) = nodes.checked_normal("x", mean, std), nodes.checked_range("x", low, high)
        return Continuous(stats.truncnorm((low - mean) / std, (high - mean) / std, mean, std))

    @staticmethod
    def bernoulli(p: float) -> Discrete:
        """1 with probability p, and otherwise 0.

        >>> distributions.bernoulli(0.25).pmf([0, 1]).tolist()
        [0.75, 0.25]
        """
        if not types.is_number(p) or not 0 <= p <= 1:
            raise ValueError(f"p must be a probability from 0 to 1, not {p!r}.")
        return Discrete([1 - p, p])

    @staticmethod
    def categorical(probabilities: Probabilities) -> Discrete:
        """A probability for each label. A plain list is for the labels 0, 1, …

        >>> distributions.categorical({"low": 0.5, "middle": 0.3, "high": 0.2}).quantile(0.6)
        'middle'
        """
        return Discrete(probabilities)

    @staticmethod
    def multinomial(trials: int, probabilities: Probabilities) -> Counts:
        """The counts of the labels in some draws from a categorical distribution.

        >>> print(distributions.multinomial(3, [0.5, 0.5]).pmf([2, 1]).round(3))
        0.375
        """
        return Counts(trials, probabilities)
