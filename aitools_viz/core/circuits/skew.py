"""Normal distributions that have a given mean after they are truncated, for columns that lean on their lower end."""

from typing import Any

import numpy as np
from scipy.special import erfcx


def _mills(z: Any) -> Any:
    """φ(z) / Φ(z)."""
    return np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))


# For each z = μ/σ, the deviation over the mean of a normal distribution truncated at 0. It is nearly exponential at −6.
_Z = np.linspace(8, -6, 1401)
_SPREADS = np.sqrt(1 - _mills(_Z) * (_Z + _mills(_Z))) / (_Z + _mills(_Z))


def before_truncation(mean: Any, std: Any) -> tuple[Any, Any]:
    """The μ and σ of the normal distribution that has this positive mean and deviation once it is truncated at 0.

    That is the fit of greatest likelihood. None has a deviation above its mean, so then the mean alone is kept.

    >>> from scipy.stats import truncnorm
    >>> mu, sigma = before_truncation(3.0, 2.0)
    >>> np.round(truncnorm.stats(-mu / sigma, np.inf, mu, sigma), 3).tolist()
    [3.0, 4.0]
    """
    z, is_clear = np.interp(std / mean, _SPREADS, _Z), std < mean * _SPREADS[0]
    sigma = mean / (z + _mills(z))
    return np.where(is_clear, mean, z * sigma)[()], np.where(is_clear, std, sigma)[()]


STD_FLOOR = 1e-3


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The normal distribution of a whole column, from which shrinkage starts. The spread is never 0."""
    if not len(values):
        return 0.0, 1.0
    size = float(np.abs(values).max()) or 1.0
    if values.min() == values.max():
        # Narrow enough that a whole number rounds back to itself, and wide enough for a float to resolve.
        return float(values[0]), max(1e-3 * min(size, 1.0), 1e-13 * size)
    return float(np.mean(values / size)) * size, float(np.std(values / size)) * size
