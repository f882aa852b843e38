"""Small classes for writing a circuit by hand. `Circuit(root)` compiles them, and a node used twice is shared."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.wording import counted, listing


class Node:
    """A node of a hand-built circuit."""

    _kind: int
    _children: tuple["Node", ...] = ()


class _Leaf(Node):
    """A leaf over a continuous variable has `_numbers`, and one over a categorical variable `_by_label`."""

    _variable: Hashable
    _numbers: tuple[float, ...] = ()
    _by_label: Mapping[Any, float] | None = None


class Product(Node):
    """The product of its children.

    >>> node = Product([Normal("height", 170, 10), Categorical("hand", {"left": 0.1, "right": 0.9})])
    """

    _kind = kinds.PRODUCT

    def __init__(self, children: Iterable[Node]) -> None:
        self._children = _checked_children(children)


class Sum(Node):
    """The weighted sum of its children. The weights need not add up to 1.

    >>> node = Sum([Normal("height", 165, 7), Normal("height", 178, 7)], [0.5, 0.5])
    """

    _kind = kinds.SUM

    def __init__(self, children: Iterable[Node], weights: Iterable[float]) -> None:
        self._children, self._weights = _checked_children(children), _checked_weights(weights, "weights of a sum")
        if len(self._weights) != len(self._children):
            children_count = counted(len(self._children), "child", "children")
            raise ValueError(f"A sum has {children_count} but {counted(len(self._weights), 'weight')}. Give one each.")


class SumSplit(Sum):
    """A sum that takes its first child where the indicator `split` holds, and its second elsewhere.

    >>> node = SumSplit([Uniform("age", 0, 18), Uniform("age", 18, 90)], [0.2, 0.8], Less("age", 18))
    """

    _kind = kinds.SUM_SPLIT

    def __init__(self, children: Iterable[Node], weights: Iterable[float], split: Node) -> None:
        super().__init__(children, weights)
        if len(self._children) != 2 or not isinstance(split, _Leaf) or not kinds.IS_INDICATOR[split._kind]:
            raise ValueError("A sum-split takes two children, and an Equal, NotEqual, Less, GreaterEqual or Subset.")
        self._split = split


class Normal(_Leaf):
    """A normal distribution.

    >>> node = Normal("height", mean=170, std=10)
    """

    _kind = kinds.NORMAL

    def __init__(self, variable: Hashable, mean: float, std: float) -> None:
        self._variable, self._numbers = variable, checked_normal(variable, mean, std)


class TruncatedNormal(_Leaf):
    """A normal distribution confined to the range from `low` to `high`, with None for an open end.

    >>> node = TruncatedNormal("rain", mean=2, std=5, low=0)
    """

    _kind = kinds.TRUNCATED_NORMAL

    def __init__(
        self, variable: Hashable, mean: float, std: float, low: float | None = None, high: float | None = None
    ) -> None:
        self._variable, self._numbers = (
            variable,
            (*checked_normal(variable, mean, std), *checked_range(variable, low, high)),
        )


class Uniform(_Leaf):
    """The uniform distribution from `low` to `high`.

    >>> node = Uniform("angle", 0, 360)
    """

    _kind = kinds.UNIFORM

    def __init__(self, variable: Hashable, low: float, high: float) -> None:
        self._variable, self._numbers = variable, checked_finite_range(variable, low, high)


class Categorical(_Leaf):
    """A probability for each label. A plain list is for the labels 0, 1, …

    >>> node = Categorical("hand", {"left": 0.1, "right": 0.9})
    """

    _kind = kinds.CATEGORICAL

    def __init__(self, variable: Hashable, probabilities: Mapping[Any, float] | Sequence[float]) -> None:
        self._variable, self._by_label = variable, checked_probabilities(variable, probabilities)


class Subset(_Leaf):
    """The indicator of a set of labels.

    >>> node = Subset("day", ["Saturday", "Sunday"])
    """

    _kind = kinds.SUBSET

    def __init__(self, variable: Hashable, labels: Iterable[Any]) -> None:
        if not types.is_list_like(labels):
            raise ValueError(f"A subset of {variable!r} takes a list of labels: write [{labels!r}].")
        ordered = sorted(labels, key=str) if isinstance(labels, set | frozenset) else labels
        self._variable, self._by_label = variable, dict.fromkeys(ordered, 1.0)


class _LabelTest(_Leaf):
    def __init__(self, variable: Hashable, label: Any) -> None:
        self._variable, self._by_label = variable, {label: 1.0}


class Equal(_LabelTest):
    """The indicator of one label.

    >>> node = Equal("hand", "left")
    """

    _kind = kinds.EQUAL


class NotEqual(_LabelTest):
    """The indicator of all labels but one.

    >>> node = NotEqual("hand", "left")
    """

    _kind = kinds.NOT_EQUAL


class _ThresholdTest(_Leaf):
    def __init__(self, variable: Hashable, threshold: float) -> None:
        self._variable, self._numbers = variable, (_finite(variable, "threshold", threshold),)


class Less(_ThresholdTest):
    """The indicator of the values below a threshold.

    >>> node = Less("age", 18)
    """

    _kind = kinds.LESS


class GreaterEqual(_ThresholdTest):
    """The indicator of the values from a threshold on.

    >>> node = GreaterEqual("age", 18)
    """

    _kind = kinds.GREATER_EQUAL


def children_first(root: Node) -> list[Node]:
    """The distinct nodes from left to right, each after its children. A node's place here is its id in the circuit."""
    done: dict[Node, None] = {}
    stack = [(root, False)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            done[node] = None
        elif node not in done:
            stack += [(node, True), *((child, False) for child in reversed(node._children))]
    return list(done)


def compile_nodes(root: Node, labels: Mapping[Hashable, Iterable[Any]]) -> tuple[CircuitArrays, Schema]:
    """The arrays of a hand-built circuit, and its variables in the order of their first leaves."""
    nodes = children_first(root)
    leaves_of: dict[Hashable, list[_Leaf]] = {}
    for node in nodes:
        if isinstance(leaf := node._split if isinstance(node, SumSplit) else node, _Leaf):
            leaves_of.setdefault(leaf._variable, []).append(leaf)
    if unknown := [name for name in labels if name not in leaves_of]:
        raise ValueError(f"labels names {listing(unknown)}, but the circuit's variables are {listing(leaves_of)}.")
    schema = Schema(tuple(_variable(name, leaves, labels.get(name)) for name, leaves in leaves_of.items()))
    positions = {name: j for j, name in enumerate(leaves_of)}
    tests = (leaf for leaves in leaves_of.values() for leaf in leaves if isinstance(leaf, _ThresholdTest))
    thresholds = {(test._variable, *test._numbers) for test in tests}

    def encoded(leaf: _Leaf) -> tuple[int, int, list[float]]:
        j = positions[leaf._variable]
        variable, parameters, by_label = schema[j], list(leaf._numbers), leaf._by_label or {}
        if isinstance(variable, CategoricalVariable):
            codes = [float(variable.codes[label]) for label in by_label]
            parameters = codes if isinstance(leaf, _LabelTest) else [by_label.get(v, 0.0) for v in variable.labels]
        elif isinstance(leaf, Uniform | TruncatedNormal) and parameters[-1] == variable.high:
            # Ranges leave out their upper end, so that neighbours do not overlap. The last has no neighbour.
            is_claimed = (variable.name, variable.high) in thresholds
            parameters[-1] = variable.high if is_claimed else math.nextafter(variable.high, math.inf)
        return leaf._kind, j, parameters

    builder, ids = CircuitBuilder(), {node: index for index, node in enumerate(nodes)}
    for node in nodes:
        children = [ids[child] for child in node._children]
        if isinstance(node, _Leaf):
            builder.leaf(*encoded(node))
        elif isinstance(node, SumSplit):
            builder.sum_split(children, node._weights, *encoded(node._split))
        elif isinstance(node, Sum):
            builder.sum(children, node._weights)
        else:
            builder.product(children)
    return builder.finish(), schema


def _variable(name: Hashable, leaves: list[_Leaf], given: Iterable[Any] | None) -> Variable:
    continuous = [leaf for leaf in leaves if leaf._by_label is None]
    if continuous and (len(continuous) < len(leaves) or given is not None):
        raise ValueError(
            f"{name!r} has labels, but its {type(continuous[0]).__name__} node needs a number. "
            "Use Categorical, Equal, NotEqual and Subset for labels, and the other leaves for numbers."
        )
    if continuous:
        distributions = [leaf for leaf in leaves if kinds.IS_DISTRIBUTION[leaf._kind]]
        if not distributions or any(isinstance(leaf, Normal) for leaf in distributions):
            return ContinuousVariable(name)
        ends = np.array([leaf._numbers[-2:] for leaf in distributions])
        return ContinuousVariable(name, float(ends.min()), float(ends.max()))
    mentioned = dict.fromkeys(label for leaf in leaves for label in leaf._by_label or ())
    labels = mentioned if given is None else dict.fromkeys(given)
    if stray := [label for label in mentioned if label not in labels]:
        raise ValueError(f"The circuit uses {listing(stray)} for {name!r}, whose labels are {listing(labels)}.")
    if not labels:
        raise ValueError(f"{name!r} has no labels. List them with labels={{{name!r}: [...]}}.")
    return CategoricalVariable(name, tuple(labels))


def _checked_children(children: Any) -> tuple[Node, ...]:
    nodes = tuple(children) if types.is_list_like(children) else ()
    if not nodes or not all(isinstance(node, Node) for node in nodes):
        raise ValueError("A sum or product takes a list of one or more nodes first, such as [Normal('x', 0, 1)].")
    return nodes


def _checked_weights(weights: Any, what: str) -> tuple[float, ...]:
    numbers = tuple(weights) if types.is_list_like(weights) else (weights,)
    if not all(types.is_number(number) and 0 <= number < math.inf for number in numbers):
        raise ValueError(f"The {what} must be finite numbers of at least 0, not {listing(numbers)}.")
    return tuple(map(float, numbers))


def _finite(variable: Hashable, what: str, number: Any) -> float:
    if not types.is_number(number) or not math.isfinite(number):
        raise ValueError(f"The {what} of {variable!r} must be a finite number, not {number!r}.")
    return float(number)


def checked_normal(variable: Hashable, mean: float, std: float) -> tuple[float, float]:
    if _finite(variable, "std", std) <= 0:
        raise ValueError(f"The std of {variable!r} must be above 0, not {std!r}.")
    return _finite(variable, "mean", mean), float(std)


def checked_range(variable: Hashable, low: Any, high: Any) -> tuple[float, float]:
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if not (types.is_number(low) and types.is_number(high) and low < high):
        raise ValueError(f"The range of {variable!r} needs two numbers, low below high, not {low!r} and {high!r}.")
    return float(low), float(high)


def checked_finite_range(variable: Hashable, low: Any, high: Any) -> tuple[float, float]:
    return checked_range(variable, _finite(variable, "low", low), _finite(variable, "high", high))


def checked_probabilities(variable: Hashable, probabilities: Any) -> dict[Any, float]:
    if not types.is_list_like(probabilities):
        raise ValueError(f"{variable!r} needs a probability for each label, as a dict or a list.")
    is_labelled = types.is_dict_like(probabilities)
    by_label = dict(probabilities if is_labelled else enumerate(probabilities))
    total = math.fsum(_checked_weights(by_label.values(), f"probabilities of {variable!r}"))
    if abs(total - 1) > 1e-6:
        raise ValueError(f"The probabilities of {variable!r} add up to {total:.7g}. Make them add up to 1.")
    return {label: p / total for label, p in by_label.items()}
