"""Many truncated normals at once, and their mixture, which is the posterior of a continuous variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import special

from aitools_viz.core.checks import shares_of_one
from aitools_viz.core.circuits import kernels
from aitools_viz.core.circuits.arrays import CircuitArrays

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)


class Pieces(NamedTuple):
    """Normal distributions, each truncated to its own [low, high)."""

    location: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, arrays: CircuitArrays, leaves: np.ndarray) -> "Pieces":
        """The distributions of continuous leaves."""
        out = np.empty((4, len(leaves)))
        kernels.read_pieces(arrays.kind[leaves], arrays.parameter_start[leaves], arrays.parameters, out)
        return cls(*out)

    def within(self, low: Any, high: Any) -> "Pieces":
        return self._replace(low=np.maximum(self.low, low), high=np.minimum(self.high, high))

    def take(self, which: np.ndarray) -> "Pieces":
        return Pieces(*(column[which] for column in self))

    def log_mass(self) -> np.ndarray:
        """The log of what each normal distribution has between its ends."""
        out = np.empty(len(self.low))
        kernels.log_masses(self.location, self.scale, self.low, self.high, out)
        return out

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations."""
        a, b = (self.low - self.location) / self.scale, (self.high - self.location) / self.scale
        log_mass = self.log_mass()
        # The closed form cancels in a tail or on a sliver, where the mass is small.
        is_delicate = log_mass < -4
        a, b = np.clip(a, -40, 40), np.clip(b, -40, 40)
        at_a, at_b = (np.exp(-0.5 * z * z - kernels.LOG_ROOT_TAU - np.maximum(log_mass, -4)) for z in (a, b))
        mean = self.location + self.scale * (at_a - at_b)
        std = self.scale * np.sqrt(np.maximum(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0))
        mean[is_delicate], std[is_delicate] = self.take(is_delicate)._moments_by_quadrature()
        return mean, std

    def _moments_by_quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        peak = np.clip(self.location, self.low, self.high)
        z = (peak - self.location) / self.scale
        # Beyond this reach the density is below e⁻⁴⁰ of its peak.
        reach = 80 / (np.hypot(z, np.sqrt(80)) + np.abs(z))
        start, end = (
            np.maximum((self.low - peak) / self.scale, -reach),
            np.minimum((self.high - peak) / self.scale, reach),
        )
        steps = start + np.outer((_NODES + 1) / 2, end - start)
        density = _NODE_WEIGHTS[:, None] * np.exp(-steps * (z + steps / 2))
        density /= density.sum(axis=0)
        shift = (density * steps).sum(axis=0)
        return peak + self.scale * shift, self.scale * np.sqrt((density * (steps - shift) ** 2).sum(axis=0))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Each distribution's quantile at its own share, which lies strictly between 0 and 1."""
        a, b = (self.low - self.location) / self.scale, (self.high - self.location) / self.scale
        # Φ is precise only on the left, so work on the mirror image of what lies to the right.
        is_mirrored = a > -b
        start, part = np.where(is_mirrored, -b, a), np.where(is_mirrored, 1 - shares, shares)
        below = np.logaddexp(special.log_ndtr(start), np.log(part) + self.log_mass())
        z = special.ndtri_exp(np.minimum(below, -1e-300))
        values = self.location + self.scale * np.where(is_mirrored, -z, z)
        flat = np.flatnonzero((b - a) * (1 + np.abs(start)) < 1e-7)
        values[flat] = self.low[flat] + shares[flat] * (self.high[flat] - self.low[flat])
        return np.clip(values, self.low, np.nextafter(self.high, -np.inf))


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousPosterior:
    """The distribution of a continuous variable given evidence: a mixture of truncated normals.

    `mean` and `std` are numbers. `pdf`, `cdf` and `quantile` take a number or an array. Dates count days since 1970.
    """

    weights: np.ndarray
    pieces: Pieces

    @cached_property
    def _moments(self) -> tuple[float, float]:
        means, stds = self.pieces.moments()
        mean = float(means[0] + self.weights @ (means - means[0]))
        spreads = np.hypot(stds, means - mean)
        # Scaled, since the square of a very large or small spread is out of range.
        return mean, float(spreads.max() * np.sqrt(self.weights @ (spreads / spreads.max()) ** 2))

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
        """The density at x."""
        points = np.array(x, dtype=np.float64, order="C")
        order = np.argsort(points, axis=None)
        ascending, densities = points.ravel()[order], np.zeros(points.size)
        location, scale, low, high = self.pieces
        log_peak = np.log(self.weights) - np.log(scale) - kernels.LOG_ROOT_TAU - self._log_mass
        first, last = np.searchsorted(ascending, [low, high])
        _add_densities(location, scale, log_peak, first, last, ascending, densities)
        points.ravel()[order] = np.where(np.isnan(ascending), np.nan, densities)
        return points[()]

    def cdf(self, x: Any) -> Any:
        """The probability of a value of at most x."""
        return np.vectorize(self._below, otypes=[float])(x)[()]

    def quantile(self, q: Any) -> Any:
        """The value with the share q of the probability below it."""
        return np.vectorize(self._quantile, otypes=[float])(shares_of_one(q))[()]

    def _below(self, x: float) -> float:
        if np.isnan(x):
            return np.nan
        shares = np.exp(self.pieces.within(-np.inf, x).log_mass() - self._log_mass)
        return min(float(self.weights @ shares), 1.0)

    def _quantile(self, q: float) -> float:
        from scipy.optimize import brentq

        if q in (0, 1):
            return float(self.pieces.high.max() if q else self.pieces.low.min())
        # The mixture's quantile lies between those of its parts.
        own = self.pieces.quantiles(np.full(len(self.weights), q))
        low, high = float(own.min()), float(own.max())
        if self._below(low) >= q:
            return low
        if self._below(high) <= q:
            return high
        return brentq(lambda x: self._below(x) - q, low, high, xtol=1e-15 * (high - low), maxiter=500)


@dataclass(frozen=True)
class KnownValue:
    """The posterior of a continuous variable whose value the evidence gives."""

    mean: float
    std: float = 0.0

    def pdf(self, x: Any) -> Any:
        """Infinite at the value, and 0 elsewhere."""
        return np.where(np.equal(x, self.mean), np.inf, 0.0)[()]

    def cdf(self, x: Any) -> Any:
        return np.where(np.greater_equal(x, self.mean), 1.0, 0.0)[()]

    def quantile(self, q: Any) -> Any:
        return np.full_like(shares_of_one(q), self.mean)[()]


@njit(cache=True, nogil=True, error_model="numpy")
def _add_densities(
    location: np.ndarray,
    scale: np.ndarray,
    log_peak: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    points: np.ndarray,
    out: np.ndarray,
) -> None:
    for piece in range(len(location)):
        for i in range(first[piece], last[piece]):
            z = (points[i] - location[piece]) / scale[piece]
            exponent = log_peak[piece] - 0.5 * z * z
            if exponent > -708.0:
                out[i] += np.exp(exponent)
