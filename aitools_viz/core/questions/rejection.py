"""Drawing rows that meet a condition, by drawing more and keeping those that do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.reporting import quiet, track

Condition = Callable[[pd.DataFrame], Any]
Where = Condition | Sequence[Condition] | None

LEAST_SHARE = 0.001
_FEWEST_DRAWS, _DRAWS_TO_GIVE_UP = 1000, 10_000
_CELLS_A_BLOCK = 2**21
_STEPS = 100


def conditions_in(where: Any) -> list[Condition]:
    conditions = [] if where is None else list(where) if isinstance(where, list | tuple) else [where]
    if not all(map(callable, conditions)):
        raise ValueError(
            f"where takes a function of the rows, such as lambda rows: rows.a <= rows.b, or a list of them, not "
            f"{where!r}. Give labels and ranges as evidence."
        )
    return conditions


def drawn_where(draw: Callable[[int], pd.DataFrame], n: int, conditions: list[Condition], width: int) -> pd.DataFrame:
    """The first n of `draw`'s rows, of `width` columns, that meet all the conditions."""
    kept: list[pd.DataFrame] = []

    def steps() -> Iterator[None]:
        tried = passed = reported = 0
        while passed < n:
            if tried >= _DRAWS_TO_GIVE_UP and passed < LEAST_SHARE * tried:
                raise ValueError(
                    f"Only {passed:,} of {tried:,} drawn rows ({100 * passed / tried:.2g}%) meet the condition, and "
                    f"{LEAST_SHARE:.1%} must. Loosen it, or give its labels and ranges as evidence, which is exact."
                )
            # Until enough have passed to tell their share, no more are drawn than it takes to refuse.
            is_hopeful = passed >= LEAST_SHARE * max(tried, _DRAWS_TO_GIVE_UP)
            size = int(1.1 * (n - passed) * (tried + 1) / (passed + 1))
            size = min(size, _CELLS_A_BLOCK // width if is_hopeful else _DRAWS_TO_GIVE_UP - tried)
            with quiet():
                rows = draw(max(size, _FEWEST_DRAWS))
            kept.append(rows[np.all([_met(condition, rows) for condition in conditions], axis=0)])
            tried, passed = tried + len(rows), passed + len(kept[-1])
            done = _STEPS * min(passed, n) // n
            # A round that gains no step is still a chance to cancel.
            yield from [None] * max(done - reported, reported < _STEPS)
            reported = max(done, min(reported + 1, _STEPS))

    for _ in track(steps(), "Drawing rows that meet the condition", _STEPS):
        pass
    return pd.concat(kept or [draw(0)], ignore_index=True).iloc[:n]


def _met(condition: Condition, rows: pd.DataFrame) -> np.ndarray:
    answer = condition(rows.copy(deep=False))
    if np.shape(answer) != (len(rows),) or types.infer_dtype(flags := pd.Series(answer)) != "boolean":
        raise ValueError(
            "where must give True or False for each row, as lambda rows: (rows.a <= rows.b) & (rows.a > 0) does."
        )
    if flags.index.sort_values().equals(rows.index):
        flags = flags.sort_index()
    return flags.to_numpy(bool, na_value=False)
