"""Trees for one column, grown straight from encoded rows."""

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.trees.forest import Plan, Sampling
from aitools_viz.core.trees.kernels.records import GINI, SQUARED_ERROR, Rules
from aitools_viz.core.trees.ranks import rank_columns
from aitools_viz.core.trees.targets import Target


def plain_schema(sizes: np.ndarray) -> Schema:
    """Nameless variables with so many labels each. A number has 0."""
    return Schema(
        tuple(
            CategoricalVariable(j, tuple(range(size))) if size else ContinuousVariable(j)
            for j, size in enumerate(sizes.tolist())
        )
    )


def plan_for(
    X: np.ndarray, sizes: np.ndarray, y: np.ndarray, classes: int, *, share: float, leaf: int, tried: int, seed: int
) -> Plan:
    """For trees on a share of the rows, with `tried` features at a node. Without `classes`, y is a number."""
    criterion = GINI if classes else SQUARED_ERROR
    rules = Rules(
        criterion=criterion,
        max_features=tried,
        max_depth=len(X),
        min_split=2 * leaf,
        min_leaf=leaf,
        min_misclassification=0.0,
        min_decrease=0.0,
        min_weight_share=0.0,
        directs_holes=False,
    )
    target = Target(criterion, np.ascontiguousarray(y[:, None], np.float64), np.array([classes], np.int64))
    return Plan(rank_columns(X, plain_schema(sizes), "threshold-subset"), rules, target, None, Sampling(share), seed, 0)
