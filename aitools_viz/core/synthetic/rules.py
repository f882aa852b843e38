"""Rules a ≤ b between two columns, which a model of smooth dependence does not know to be strict."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aitools_viz.core.data.orders import amounts_of, obeyed
from aitools_viz.core.data.schema import Schema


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
    theirs, names = amounts_of(schema, synthetic), schema.names
    pairs = obeyed(schema, amounts_of(schema, real), theirs)
    found = (Rule(names[a], names[b], float((theirs[a] > theirs[b]).mean())) for a, b in pairs)
    return tuple(sorted((rule for rule in found if rule.broken), key=lambda rule: -rule.broken))
