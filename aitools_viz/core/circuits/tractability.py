"""Which variables one pass over a circuit can sum out exactly, and why not the others.

A variable can be summed out when the children of each sum agree on having it, when a product has it in one child
apart from guards, and when each child of a sum-split keeps to its own side.
"""

import math
from typing import NamedTuple

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.supports import Supports
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track

_UNSMOOTH, _INCONSISTENT, _LEAKING, _UNGUARDED, _ABSENT = range(1, 6)
_REASONS = {
    _UNSMOOTH: "node {node} is a sum that is not smooth: only some of its children have {name!r}",
    _INCONSISTENT: "node {node} is a product that is not consistent, nor decomposable: two children weigh {name!r}",
    _LEAKING: "node {node} is a sum-split on {name!r} with a child that has mass on the other side",
    _UNGUARDED: "node {node} is an indicator of the continuous {name!r} that guards no distribution",
    _ABSENT: "no node has {name!r}",
}


class IntractableQueryError(ValueError):
    """The circuit's structure does not let it answer this question exactly."""


class Tractability(NamedTuple):
    guard: np.ndarray
    """By edge, and a last False: the child is an indicator that is 1 wherever its siblings' product is not 0."""
    obstacles: dict[int, str]
    """For each variable that cannot be summed out, the reason."""


def tractability(arrays: CircuitArrays, schema: Schema) -> Tractability:
    """Find the guards and the obstacles. A trusted circuit is taken at its word."""
    if arrays.trusted:
        return Tractability(np.append(kinds.IS_INDICATOR[arrays.kind[arrays.children]], False), {})
    guard, obstacles = np.zeros(len(arrays.children) + 1, bool), {}
    structure = arrays.kind, arrays.variable, arrays.edge_start, arrays.children, Supports.of(arrays, schema)
    for j, variable in enumerate(track(schema, "Checking the circuit", len(schema))):
        has, ends = np.zeros(len(arrays), bool), np.zeros((len(arrays), 2))
        labels = np.zeros((len(arrays), -(-variable.size // 64)), np.uint64)
        fault, node = _check(*structure, j, variable.size, has, ends, labels, guard)
        if fault:
            obstacles[j] = _REASONS[fault].format(node=node, name=variable.name)
    return Tractability(guard, obstacles)


@kernel
def _check(
    kind: np.ndarray,
    variable: np.ndarray,
    edge_start: np.ndarray,
    children: np.ndarray,
    supports: Supports,
    j: int,
    size: int,
    has: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
    guard: np.ndarray,
) -> tuple[int, int]:
    """The first fault for variable j, and its node. A node's support is within `ends`, or the bits of `labels`.

    Twin: `tests/reference/circuit_properties.py::is_consistent`.
    """
    for node in range(len(kind)):
        first, last = edge_start[node], edge_start[node + 1]
        if variable[node] == j:
            has[node] = True
            ends[node, 0], ends[node, 1] = supports.ends[node, 0], supports.ends[node, 1]
            for label in range(size):
                is_in = supports.flags[supports.flag_start[node] + label]
                labels[node, label // 64] |= np.uint64(is_in) << np.uint64(label % 64)
            if kind[node] == kinds.SUM_SPLIT:
                left, right = children[first], children[first + 1]
                is_apart = size > 0 or ends[right, 0] >= ends[node, 1] or ends[right, 1] <= ends[node, 0]
                for word in range(labels.shape[1]):
                    is_apart &= not labels[right, word] & labels[node, word]
                if not (has[left] and has[right] and is_apart and _is_inside(left, np.int32(node), ends, labels)):
                    return _LEAKING, node
        if kinds.IS_LEAF[kind[node]]:
            continue
        main, holders = -1, 0
        for edge in range(first, last):
            child = children[edge]
            if has[child]:
                holders += 1
                # Among indicators alone, the narrowest does the weighing.
                is_narrower = main >= 0 and kinds.IS_INDICATOR[kind[children[main]]]
                is_narrower = is_narrower and _is_inside(child, children[main], ends, labels)
                if main < 0 or not kinds.IS_INDICATOR[kind[child]] or is_narrower:
                    main = edge
        if not holders:
            continue
        if kind[node] != kinds.PRODUCT and holders < last - first:
            return _UNSMOOTH, node
        has[node], ends[node, 0], ends[node, 1] = True, math.inf, -math.inf
        for edge in range(first, last):
            child = children[edge]
            if not has[child]:
                continue
            if kind[node] == kinds.PRODUCT and edge != main:
                if not kinds.IS_INDICATOR[kind[child]] or not _is_inside(children[main], child, ends, labels):
                    return _INCONSISTENT, node
                guard[edge] = True
                continue
            if size == 0 and kinds.IS_INDICATOR[kind[child]]:
                return _UNGUARDED, child
            ends[node, 0], ends[node, 1] = min(ends[node, 0], ends[child, 0]), max(ends[node, 1], ends[child, 1])
            for word in range(labels.shape[1]):
                labels[node, word] = labels[child, word] | (labels[node, word] if edge > first else np.uint64(0))
    root = len(kind) - 1
    if size == 0 and has[root] and kinds.IS_INDICATOR[kind[root]]:
        return _UNGUARDED, root
    return 0 if has[root] else _ABSENT, root


@kernel
def _is_inside(inner: np.int32, outer: np.int32, ends: np.ndarray, labels: np.ndarray) -> bool:
    """Twin: `tests/reference/circuit_properties.py::is_consistent`."""
    for word in range(labels.shape[1]):
        if labels[inner, word] & ~labels[outer, word]:
            return False
    return ends[outer, 0] <= ends[inner, 0] and ends[inner, 1] <= ends[outer, 1]
