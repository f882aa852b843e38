"""Check the parameters of trees and forests, and turn them into plain numbers."""

import math
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.checks import choice, non_negative, whole_number
from aitools_viz.core.trees.kernels.records import Rules

CLASS_CRITERIA = ("gini", "entropy", "misclassification")
CRITERIA = (*CLASS_CRITERIA, "squared_error", "density")
"""In the order of the kernels' codes."""
HOLES = ("auto", "random")
_UNLESS_GIVEN = {
    "criterion": "density",
    "holes": "random",
    "min_samples_split": 2,
    "min_misclassification": 0,
    "min_weight_fraction_leaf": 0,
    "min_impurity_decrease": 1e-12,
}
"""For a model without these parameters. A density tree makes no split that tells nothing of the other columns."""
SPLIT_FAMILIES = ("threshold", "threshold-single", "threshold-subset", "by-cardinality")


def growth_rules(model: Any, rows: int, features: int) -> Rules:
    """The rules that a tree or forest sets for a table of this size."""
    given = _UNLESS_GIVEN | model.get_params(deep=False)
    choice("split_family", given["split_family"], SPLIT_FAMILIES)
    choice("criterion", given["criterion"], model._criteria)
    choice("holes", given["holes"], HOLES)
    min_leaf = count_or_share("min_samples_leaf", given["min_samples_leaf"], rows)
    min_split = count_or_share("min_samples_split", given["min_samples_split"], rows)
    return Rules(
        criterion=CRITERIA.index(given["criterion"]),
        max_features=_max_features(given["max_features"], features),
        max_depth=rows if given["max_depth"] is None else whole_number("max_depth", given["max_depth"], least=0),
        min_split=max(min_split, 2 * min_leaf),
        min_leaf=min_leaf,
        min_misclassification=non_negative("min_misclassification", given["min_misclassification"], most=1),
        min_decrease=non_negative("min_impurity_decrease", given["min_impurity_decrease"]),
        min_weight_share=non_negative("min_weight_fraction_leaf", given["min_weight_fraction_leaf"], most=0.5),
        directs_holes=given["holes"] == "auto" and model._may_direct_holes,
    )


def resolve_seed(random_state: Any) -> int:
    """One number that stands for `random_state`. None draws from NumPy's global generator, as in scikit-learn."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    if types.is_integer(random_state) and random_state >= 0:
        return int(random_state)
    raise ValueError(f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}.")


def count_or_share(name: str, value: Any, total: int, rounding: Any = math.ceil, others: str = "") -> int:
    """A whole number as it is, or a float as a share of `total`."""
    if types.is_float(value) and 0 < value <= 1:
        return max(1, rounding(value * total))
    if types.is_integer(value) and value >= 1:
        return whole_number(name, value)
    raise ValueError(f"{name} must be {others}a whole number of at least 1 or a share in (0, 1], not {value!r}.")


def _max_features(value: Any, features: int) -> int:
    if value is None:
        return features
    if isinstance(value, str) and value in ("sqrt", "log2"):
        return max(1, int(math.sqrt(features) if value == "sqrt" else math.log2(features)))
    return min(features, count_or_share("max_features", value, features, math.floor, "None, 'sqrt', 'log2', "))
