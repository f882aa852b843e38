"""Rules a ≤ b between two columns, which a model of smooth dependence does not know to be strict."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable

_FIRST_ROWS, _FEWEST_ROWS = 64, 5


@dataclass(frozen=True)
class Rule:
    """That the column `low` is at most the column `high`. Called on rows, as by `sample(where=)`, it says which obey.

    >>> Rule("loan", "price")(pd.DataFrame({"loan": [5, 9, None], "price": [8, 8, 8]})).tolist()
    [True, False, True]
    """

    low: Hashable
    high: Hashable
    broken: float = field(default=0.0, compare=False)
    """The share of the synthetic rows that break it."""

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        is_known, obeys = (rows[self.low].notna() & rows[self.high].notna()).to_numpy(), np.ones(len(rows), bool)
        low, high = (pd.Series(rows[name][is_known].to_numpy()) for name in (self.low, self.high))
        obeys[is_known] = low <= high
        return obeys

    def __str__(self) -> str:
        return f"{self.low} ≤ {self.high}"


def broken_rules(schema: Schema, real: np.ndarray, synthetic: np.ndarray) -> tuple[Rule, ...]:
    """The rules that all the encoded real rows obey and some synthetic ones break, the most broken first."""
    kinds, found = np.array([_kind(variable) for variable in schema]), []
    for kind in sorted(set(kinds) - {""}):
        alike = [schema[j] for j in np.flatnonzero(kinds == kind)]
        ours, theirs = (
            np.array([_amounts(variable, own) for variable, own in zip(alike, rows.T[kinds == kind], strict=True)])
            for rows in (real, synthetic)
        )
        for a, variable in enumerate(alike):
            # A few rows rule out most pairs.
            for b in np.flatnonzero(~(ours[a, :_FIRST_ROWS] > ours[:, :_FIRST_ROWS]).any(axis=1)).tolist():
                share = float((theirs[a] > theirs[b]).mean())
                if share and not (ours[a] > ours[b]).any() and (ours[a] <= ours[b]).sum() >= _FEWEST_ROWS:
                    found.append(Rule(variable.name, alike[b].name, share))
    return tuple(sorted(found, key=lambda rule: -rule.broken))


def _kind(variable: Variable) -> str:
    """Only columns of one kind can be compared. For a pair of 0 and 1, a ≤ b says that a implies b."""
    if not isinstance(variable, ContinuousVariable):
        return "flag" if variable.labels == (0, 1) else ""
    if variable.is_date:
        return "zoned date" if "," in variable.dtype else "date"
    return variable.calendar or ("duration" if variable.is_time else "number")


def _amounts(variable: Variable, codes: np.ndarray) -> np.ndarray:
    """Undo what is particular to one column's coding."""
    if not isinstance(variable, ContinuousVariable):
        return np.where(codes < 0, np.nan, codes)
    if variable.is_date and "," in variable.dtype:
        return ContinuousVariable(variable.name, dtype="datetime64[us, UTC]").encode(variable.decode(codes))
    return codes + variable.origin
