"""What the splits above each node of a tree leave of every variable."""

from typing import NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.trees.tree import LEAF, SINGLE, THRESHOLD, Tree


class Domains(NamedTuple):
    """Nodes by variables for the ranges [low, high), and nodes by the labels of all variables for `allowed`."""

    low: np.ndarray
    high: np.ndarray
    allowed: np.ndarray
    label_start: np.ndarray

    @classmethod
    def of(cls, tree: Tree, schema: Schema) -> "Domains":
        """The root has each variable's bounds."""
        label_start = np.append(0, np.cumsum(schema.sizes, dtype=np.int64))
        low, high = np.empty((2, len(tree), len(schema)))
        low[0], high[0] = schema.bounds[0], np.nextafter(schema.bounds[1], np.inf)
        domains = cls(low, high, np.ones((len(tree), label_start[-1]), bool), label_start)
        splits = tree.kind, tree.variable, tree.value, tree.left, tree.subsets
        _narrow(tuple(np.require(array, None, ["C", "W"]) for array in splits), domains)
        return domains

    def labels(self, variable: int) -> np.ndarray:
        return self.allowed[:, self.label_start[variable] : self.label_start[variable + 1]]


@kernel
def _narrow(splits: tuple[np.ndarray, ...], domains: Domains) -> None:
    """Twin: `tests/reference/trees.py::domain`."""
    (kind, variable, value, left, subsets), (low, high, allowed, label_start) = splits, domains
    for node in range(len(kind)):
        if kind[node] == LEAF:
            continue
        a, b, split = left[node], left[node] + 1, variable[node]
        for j in range(low.shape[1]):
            low[a, j] = low[b, j] = low[node, j]
            high[a, j] = high[b, j] = high[node, j]
        for label in range(allowed.shape[1]):
            allowed[a, label] = allowed[b, label] = allowed[node, label]
        if kind[node] == THRESHOLD:
            high[a, split] = low[b, split] = value[node]
        for label in range(label_start[split], label_start[split + 1]):
            code = label - label_start[split]
            goes_left = code == value[node] if kind[node] == SINGLE else subsets[int(value[node]) + code]
            allowed[b if goes_left else a, label] = False
