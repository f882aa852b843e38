"""A grown decision tree, frozen into flat arrays."""

from dataclasses import dataclass

import numpy as np

LEAF, THRESHOLD, SINGLE, SUBSET = range(4)


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays by node id. The root is node 0, and a child's id is above its parent's.

    A row goes left when x < value (THRESHOLD), when x == value (SINGLE), or when subsets[int(value) + x] is true
    (SUBSET, which holds a flag for every label of its variable). Thresholds are only ever on continuous variables.
    """

    kind: np.ndarray
    """int8: LEAF, THRESHOLD, SINGLE or SUBSET."""
    variable: np.ndarray
    """int32: the split variable's position in the schema, and -1 in a leaf."""
    value: np.ndarray
    """float64: the threshold, the label's code, or where the node's flags start in `subsets`."""
    left: np.ndarray
    """int32: the left child, and -1 in a leaf. The right child is left + 1."""
    subsets: np.ndarray
    """bool: the flags of all subset splits, end to end."""
    counts: np.ndarray
    """float64, nodes by classes: the node's rows of each class, a row counting as often as it was sampled."""
    first: np.ndarray
    """int32: the node holds rows[first:last]."""
    last: np.ndarray
    rows: np.ndarray
    """int32: the distinct training rows that the tree was grown on. Empty when they are not known."""
    weights: np.ndarray
    """int32: how often each entry of `rows` was sampled."""

    def __len__(self) -> int:
        return len(self.kind)
