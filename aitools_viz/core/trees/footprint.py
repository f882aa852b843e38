"""The memory that trees take, judged before they are grown."""

import math
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.forest import Plan

_BYTES_A_TREE, _BYTES_A_NODE, _BYTES_A_ROW = 1500, 60, 8
_BYTES_A_COUNT = 24
"""A node's count of one class is held again as a share for predicting, and once more while the trees are joined."""
_NOTABLE_LABELS = 100


@dataclass(frozen=True)
class Footprint:
    """`trees` of `rows` distinct rows each. `bytes_a_leaf` is what a leaf holds beside its class counts."""

    trees: int
    rows: float
    classes: int
    bytes_a_leaf: float

    def size(self, leaves: float, flags: float = 0) -> float:
        """The bytes for fitting and predicting, if a tree has so many leaves and so many flags of subset splits."""
        nodes = (2 * leaves - 1) * (_BYTES_A_NODE + _BYTES_A_COUNT * self.classes)
        return self.trees * (_BYTES_A_TREE + _BYTES_A_ROW * self.rows + nodes + leaves * self.bytes_a_leaf + 2 * flags)


def distinct_rows(plan: Plan) -> float:
    rows, sampling = len(plan.target.values), plan.sampling
    return rows * (-math.expm1(-sampling.share) if sampling.replace else sampling.share)


def leaf_range(plan: Plan) -> tuple[float, float]:
    """About the fewest leaves that a tree can have, which is one for each class in its sample, and the most."""
    columns, rules, y, rows = plan.columns, plan.rules, plan.target.classes, distinct_rows(plan)
    kinds_of_row = np.log2(np.maximum(columns.about["levels"] + columns.about["has_holes"], 1)).sum()
    most = max(min(rows / rules.min_leaf, 2 ** min(rules.max_depth, kinds_of_row, 62)), 1)
    if (
        rules.min_decrease
        or rules.min_misclassification
        or rules.min_split > 2
        or rules.min_weight_share
        or plan.ccp_alpha
    ):
        return 1, most
    classes = (1 - (1 - rows / len(y)) ** np.bincount(y)).sum()
    is_free = rules.max_depth >= len(y)
    return max(min(classes, columns.about["levels"].max()), 1) if is_free else 1, most


def smaller(fit: Fit, trees: int, leaves_hold_labels: bool) -> str:
    """What would make the model smaller."""
    ways = f"{'lower n_estimators, ' * (trees > 1)}raise min_samples_leaf or set max_depth"
    held = filter(None, [fit.predicted, *(fit.schema if leaves_hold_labels else ())])
    widest = max(held, key=lambda variable: variable.size)
    if widest.size < _NOTABLE_LABELS:
        return f"To make it smaller, {ways}."
    return (
        f"Each leaf holds a number for each of the {widest.size:,} labels of {widest.name!r}. "
        f"Merge the rare ones, or {ways}."
    )
