"""Checks of single parameters, so that every learner refuses them in the same words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.memory import require_room
from aitools_viz.core.wording import listing

_BYTES_A_DRAWN_CELL = 24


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


def draw_count(n: Any, columns: int) -> int:
    """The number of rows to draw, of so many columns each."""
    if not types.is_integer(n) or n < 0:
        raise ValueError(f"The number of draws must be a whole number of at least 0, not {n!r}.")
    count = min(int(n), 10**18)
    rows = f"{'over ' * (n > count)}{count:,} rows"
    require_room(_BYTES_A_DRAWN_CELL * columns * count, f"Drawing {rows}", "Draw fewer at a time.")
    return int(n)


def non_negative(name: str, value: Any, most: float = math.inf) -> float:
    if (
        not (types.is_float(value) or types.is_integer(value))
        or not 0 <= (value if types.is_integer(value) else float(value)) <= most
        or value == math.inf
    ):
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
