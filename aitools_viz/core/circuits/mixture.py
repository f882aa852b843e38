"""The posterior of a numeric variable: a mixture of truncated normals on its scale, or a value that is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.checks import shares_of_one
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.kernels import LOG_ROOT_TAU
from aitools_viz.core.circuits.values import quantile_values
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.variables import ContinuousVariable


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """`mean` and `std` are numbers, and the methods take a number or an array. All are in encoded values."""

    variable: ContinuousVariable
    weights: np.ndarray
    pieces: Pieces
    """On the variable's scale."""
    ends: tuple[float, float] = (-np.inf, np.inf)
    """The closed range that the evidence leaves."""

    @cached_property
    def _moments(self) -> tuple[float, float]:
        means, stds = self.pieces.in_values(self.variable.scale)
        mean = float(means[0] + self.weights @ (means - means[0]))
        spreads = np.hypot(stds, means - mean)
        # Scaled, since the square of a very large or small spread is out of range.
        return mean, float(spreads.max() * np.sqrt(self.weights @ (spreads / (spreads.max() or 1)) ** 2))

    @cached_property
    def _log_mass(self) -> np.ndarray:
        return self.pieces.log_mass()

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def std(self) -> float:
        return self._moments[1]

    def pdf(self, x: Any) -> Any:
        """The density at x, which leaves the atoms out."""
        values, scale = np.array(x, dtype=np.float64, order="C"), self.variable.scale
        order = np.argsort(values, axis=None)
        ascending, densities = values.ravel()[order], np.zeros(values.size)
        lowest, scores = scale.edges(ascending)
        location, std, low, high = self.pieces
        log_peak = np.log(self.weights) - np.log(std) - LOG_ROOT_TAU - self._log_mass
        first, last = np.searchsorted(scores, [low, high])
        _add_densities(location, std, log_peak, first, last, scores, densities)
        densities *= np.exp(scale.log_slope(ascending)) * (lowest == scores)
        values.ravel()[order] = np.where(np.isnan(ascending), np.nan, densities)
        return values[()]

    def pmf(self, x: Any) -> Any:
        """The probability of x itself, which only an atom has."""
        return self._between(*self.variable.scale.edges(np.asarray(x, np.float64)))

    def cdf(self, x: Any) -> Any:
        """The probability of a value of at most x."""
        return self._between(-np.inf, self.variable.scale.edges(np.asarray(x, np.float64))[1])

    def quantile(self, q: Any) -> Any:
        """The value with the share q of the probability below it. Like a draw, it keeps to the column's range."""
        scores = np.vectorize(self._score_at, otypes=[float])(shares_of_one(q))
        return quantile_values(self.variable, scores, self.ends)[()]

    def histogram(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability between each two of some ascending values, without the atoms, and that of each atom."""
        scale = self.variable.scale
        cuts = np.unique(np.concatenate([scale.edges(edges)[0], *scale.edges(scale.atoms)]))
        line = np.r_[cuts[0] - np.ptp(cuts), cuts, cuts[-1] + np.ptp(cuts)]
        masses = self.pieces.on_segments(line, line, self.weights, reach=5.0)[1][1:-1]
        atom = scale.atom_of(values := scale.value(cuts[:-1] / 2 + cuts[1:] / 2))
        by_atom = np.bincount(atom + 1, masses, len(scale.atoms) + 1)[1:]
        return np.histogram(values, edges, weights=masses * (atom < 0))[0], by_atom

    def _between(self, low: Any, high: Any) -> Any:
        return np.vectorize(self._mass, otypes=[float])(low, high)[()]

    def _mass(self, low: float, high: float) -> float:
        if np.isnan(high):
            return np.nan
        return min(float(self.weights @ np.exp(self.pieces.within(low, high).log_mass() - self._log_mass)), 1.0)

    def _score_at(self, q: float) -> float:
        from scipy.optimize import brentq

        if q in (0, 1):
            return float(self.pieces.high.max() if q else self.pieces.low.min())
        # The mixture's quantile lies between those of its parts.
        own = self.pieces.quantiles(np.full(len(self.weights), q))
        low, high = float(own.min()), float(own.max())
        if self._mass(-np.inf, low) >= q:
            return low
        if self._mass(-np.inf, high) <= q:
            return high
        return brentq(lambda z: self._mass(-np.inf, z) - q, low, high, xtol=1e-15 * (high - low), maxiter=500)


@dataclass(frozen=True)
class KnownValue:
    """The posterior of a continuous variable whose value the evidence gives."""

    mean: float
    std: float = 0.0

    def pdf(self, x: Any) -> Any:
        """Infinite at the value, and 0 elsewhere."""
        return np.where(np.equal(x, self.mean), np.inf, 0.0)[()]

    def pmf(self, x: Any) -> Any:
        return np.where(np.equal(x, self.mean), 1.0, 0.0)[()]

    def cdf(self, x: Any) -> Any:
        return np.where(np.greater_equal(x, self.mean), 1.0, 0.0)[()]

    def quantile(self, q: Any) -> Any:
        return np.full_like(shares_of_one(q), self.mean)[()]


@kernel
def _add_densities(
    location: np.ndarray,
    scale: np.ndarray,
    log_peak: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    points: np.ndarray,
    out: np.ndarray,
) -> None:
    """Twin: `tests/reference/circuits.py::terminal`."""
    for piece in range(len(location)):
        for i in range(first[piece], last[piece]):
            z = (points[i] - location[piece]) / scale[piece]
            exponent = log_peak[piece] - 0.5 * z * z
            if exponent > -708.0:
                out[i] += np.exp(exponent)
