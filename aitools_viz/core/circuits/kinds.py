"""The kinds of node in a circuit. `KINDS` says what each is, and all other code asks the tables made from it.

A code means nothing by its size, and files have codes of their own. Labels in parameters are their codes.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

SUM, SUM_SPLIT, PRODUCT, NORMAL, TRUNCATED_NORMAL, UNIFORM, CATEGORICAL = range(7)
EQUAL, NOT_EQUAL, LESS, GREATER_EQUAL, SUBSET = range(7, 12)
BY_LABEL = -1


class Kind(NamedTuple):
    name: str
    role: Literal["sum", "product", "distribution", "indicator"]
    takes: Literal["numbers", "labels", None] = None
    parameters: int = 0
    """How many it has, or BY_LABEL for one a label."""
    low: int = -1
    high: int = -1
    """The places of the parameters between which it is not 0, on [low, high). -1 is an open end."""
    opposite: int = -1
    """The indicator that holds elsewhere with the same parameters. A subset's flags must be flipped."""


KINDS = {
    SUM: Kind("Sum", "sum"),
    # Its parameters are an indicator's kind, then that one's own. The first of two children is where it holds.
    SUM_SPLIT: Kind("SumSplit", "sum"),
    PRODUCT: Kind("Product", "product"),
    # μ and σ come first, and are on the variable's scale. Ends and thresholds are always the column's own values.
    NORMAL: Kind("Normal", "distribution", "numbers", 2),
    TRUNCATED_NORMAL: Kind("TruncatedNormal", "distribution", "numbers", 4, low=2, high=3),
    UNIFORM: Kind("Uniform", "distribution", "numbers", 2, low=0, high=1),
    CATEGORICAL: Kind("Categorical", "distribution", "labels", BY_LABEL),
    EQUAL: Kind("Equal", "indicator", "labels", 1, opposite=NOT_EQUAL),
    NOT_EQUAL: Kind("NotEqual", "indicator", "labels", 1, opposite=EQUAL),
    LESS: Kind("Less", "indicator", "numbers", 1, high=0, opposite=GREATER_EQUAL),
    GREATER_EQUAL: Kind("GreaterEqual", "indicator", "numbers", 1, low=0, opposite=LESS),
    SUBSET: Kind("Subset", "indicator", "labels", BY_LABEL, opposite=SUBSET),
}


def _by_code(read: Callable[[Kind], Any]) -> np.ndarray:
    return np.array([read(KINDS[code]) for code in range(len(KINDS))])


IS_SUM = _by_code(lambda kind: kind.role == "sum")
IS_INNER = _by_code(lambda kind: kind.role in ("sum", "product"))
IS_DISTRIBUTION = _by_code(lambda kind: kind.role == "distribution")
IS_INDICATOR = _by_code(lambda kind: kind.role == "indicator")
TAKES_LABELS = _by_code(lambda kind: kind.takes == "labels")
IS_LEAF = ~IS_INNER
IS_DENSITY = IS_DISTRIBUTION & ~TAKES_LABELS
IS_THRESHOLD = IS_INDICATOR & ~TAKES_LABELS
PARAMETER_COUNT = _by_code(lambda kind: kind.parameters)
END_PLACES = _by_code(lambda kind: (kind.low, kind.high))
OPPOSITE = _by_code(lambda kind: kind.opposite).astype(np.int8)
