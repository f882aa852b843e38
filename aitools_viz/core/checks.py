"""Checks of single parameters, so that every learner refuses them in the same words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.wording import listing


def choice(name: str, value: Any, options: Sequence[str]) -> int:
    """The position of `value` among the options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {listing(options)}, not {value!r}.")
    return options.index(value)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int that fits the kernels' 32 bits."""
    if not types.is_integer(value) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return min(int(value), 2**31 - 1)


def non_negative(name: str, value: Any, most: float = math.inf) -> float:
    if not (types.is_float(value) or types.is_integer(value)) or not 0 <= value <= most or value == math.inf:
        span = "of at least 0" if math.isinf(most) else f"from 0 to {most}"
        raise ValueError(f"{name} must be a number {span}, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not types.is_bool(value):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}."
        ) from None


def shares_of_one(q: Any) -> np.ndarray:
    """The argument of a quantile function, as floats."""
    shares = np.asarray(q, dtype=np.float64)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError(f"A quantile is asked for by a share from 0 to 1, not {q!r}.")
    return shares
