"""A probabilistic circuit frozen into flat arrays, and a builder that adds one node at a time.

Every node comes after its children, so the root is the last node and counting up is the order of Algorithm 4. A node
may have several parents. `kinds.py` says what `parameters` holds for each kind.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from aitools_viz.core.circuits.kinds import PRODUCT, SUM, SUM_SPLIT


@dataclass(frozen=True, eq=False)
class CircuitArrays:
    """Arrays by node id, and by edge id. Every node is reachable from the root."""

    kind: np.ndarray
    """int8."""
    variable: np.ndarray
    """int32: the schema position of a leaf's or a sum-split's variable, and -1 in a sum or product."""
    edge_start: np.ndarray
    """int64, one longer than `kind`: node u owns the edges edge_start[u]:edge_start[u + 1]."""
    children: np.ndarray
    """int32, by edge."""
    weights: np.ndarray
    """float64, by edge: the weight itself, not its log, and 1 below a product."""
    parameter_start: np.ndarray
    """int64, one longer than `kind`: node u owns parameters[parameter_start[u]:parameter_start[u + 1]]."""
    parameters: np.ndarray
    """float64."""
    origin: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """int32: the node of a decision tree that each node was made from, or -1. Empty if there was no tree.

    Of the nodes that a tree's node became, the last is the topmost. Expanding a sum-split keeps its origin on the sum
    and on the new products and indicators.
    """
    trusted: bool = False
    """The maker vouches that every variable can be summed out, that each indicator is a guard, and that the mass is 1.

    Queries then skip the check of the structure.
    """

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def root(self) -> int:
        return len(self.kind) - 1

    def edges_of(self, node: int) -> slice:
        return slice(int(self.edge_start[node]), int(self.edge_start[node + 1]))

    def children_of(self, node: int) -> np.ndarray:
        return self.children[self.edges_of(node)]

    def weights_of(self, node: int) -> np.ndarray:
        return self.weights[self.edges_of(node)]

    def parameters_of(self, node: int) -> np.ndarray:
        return self.parameters[self.parameter_start[node] : self.parameter_start[node + 1]]


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each of several runs begins when they are laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def runs(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers first, first + 1, … of each run, end to end.

    >>> runs(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    offsets = starts(lengths)
    return np.repeat(first - offsets[:-1], lengths) + np.arange(offsets[-1])


class CircuitBuilder:
    """Collects nodes, children first. Each method gives the new node's id, and the last node added is the root.

    >>> from aitools_viz.core.circuits.kinds import NORMAL
    >>> builder = CircuitBuilder()
    >>> left, right = builder.leaf(NORMAL, 0, [-1, 1]), builder.leaf(NORMAL, 0, [1, 1])
    >>> builder.sum([left, right], [0.3, 0.7])
    2
    >>> builder.finish().children_of(2).tolist()
    [0, 1]
    """

    def __init__(self) -> None:
        self._kind: list[int] = []
        self._variable: list[int] = []
        self._edge_start = [0]
        self._children: list[int] = []
        self._weights: list[float] = []
        self._parameter_start = [0]
        self._parameters: list[float] = []

    def leaf(self, kind: int, variable: int, parameters: Iterable[float]) -> int:
        """Add a distribution or an indicator."""
        return self._add(kind, variable, (), (), parameters)

    def sum(self, children: Sequence[int], weights: Iterable[float]) -> int:
        return self._add(SUM, -1, children, weights, ())

    def product(self, children: Sequence[int]) -> int:
        return self._add(PRODUCT, -1, children, [1.0] * len(children), ())

    def sum_split(
        self, children: Sequence[int], weights: Iterable[float], test: int, variable: int, parameters: Iterable[float]
    ) -> int:
        """Add a sum of two children that takes the first where an indicator of the kind `test` holds."""
        return self._add(SUM_SPLIT, variable, children, weights, (test, *parameters))

    def finish(self, trusted: bool = False) -> CircuitArrays:
        """Freeze the nodes. All of them must be reachable from the last."""
        return CircuitArrays(
            np.array(self._kind, np.int8),
            np.array(self._variable, np.int32),
            np.array(self._edge_start, np.int64),
            np.array(self._children, np.int32),
            np.array(self._weights, np.float64),
            np.array(self._parameter_start, np.int64),
            np.array(self._parameters, np.float64),
            trusted=trusted,
        )

    def _add(
        self, kind: int, variable: int, children: Sequence[int], weights: Iterable[float], parameters: Iterable[float]
    ) -> int:
        self._kind.append(kind)
        self._variable.append(variable)
        self._children.extend(children)
        self._weights.extend(weights)
        self._edge_start.append(len(self._children))
        self._parameters.extend(parameters)
        self._parameter_start.append(len(self._parameters))
        return len(self._kind) - 1
