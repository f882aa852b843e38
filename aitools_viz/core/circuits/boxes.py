"""Where each node of a circuit can be non-zero, as a box, and what that proves about its products and sums.

A box is a vector of floats. A categorical variable has a 1 or 0 in it for each label, and a continuous one −low and
high for the range [low, high). So the minimum of two boxes is their intersection, the maximum is the least box around
both, and ≤ is inclusion.
"""

from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.supports import Supports
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track

WEIGHED_TWICE, OUTSIDE_GUARD, INDICATORS_DISAGREE, MAY_OVERLAP = range(1, 5)
"""Three ways for a product to be inconsistent, and a sum with two children whose boxes meet."""

_ABSENT, _WEIGHED, _INDICATED, _SETTLED = range(4)
_CHUNK = 200_000


class Boxes(NamedTuple):
    """What the kernels need to find a leaf's box. Variable j has the places starts[j]:starts[j + 1] of a box."""

    kind: np.ndarray
    variable: np.ndarray
    supports: Supports
    sizes: np.ndarray
    starts: np.ndarray
    everything: np.ndarray

    @classmethod
    def of(cls, arrays: CircuitArrays, schema: Schema) -> "Boxes":
        widths = np.where(schema.sizes, schema.sizes, 2)
        everything = np.where(schema.sizes, 1.0, np.inf).repeat(widths)
        return cls(arrays.kind, arrays.variable, Supports.of(arrays, schema), schema.sizes, starts(widths), everything)


def find_faults(arrays: CircuitArrays, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Each node's fault, or 0, and for a product the variable at fault."""
    boxes, n = Boxes.of(arrays, schema), len(arrays)
    slots, last_parent, free = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.empty(n, np.int32)
    count = _assign_slots(arrays.kind, arrays.edge_start, arrays.children, last_parent, free, slots)
    pool, has = np.empty((count + 1, len(boxes.everything))), np.empty((count, len(schema)), np.int8)
    faults, culprits = np.zeros(n, np.int8), np.zeros(n, np.int32)
    chunks = range(0, n, _CHUNK)
    for start in track(chunks, "Checking the circuit", len(chunks)):
        stop = min(start + _CHUNK, n)
        _sweep(boxes, arrays.edge_start, arrays.children, start, stop, slots, pool, has, faults, culprits)
    return faults, culprits


@kernel
def _assign_slots(
    kind: np.ndarray,
    edge_start: np.ndarray,
    children: np.ndarray,
    last_parent: np.ndarray,
    free: np.ndarray,
    slots: np.ndarray,
) -> int:
    """A box is kept only until the node's last parent has read it, and a leaf below products needs none.

    Twin: `tests/reference/circuit_properties.py::is_consistent`.
    """
    for node in range(len(kind)):
        for edge in range(edge_start[node], edge_start[node + 1]):
            last_parent[children[edge]] = node
            if kind[node] != kinds.PRODUCT:
                slots[children[edge]] = 0
    count = top = 0
    for node in range(len(kind)):
        if kinds.IS_INNER[kind[node]] or slots[node] == 0:
            if top:
                top -= 1
                slots[node] = free[top]
            else:
                slots[node] = count
                count += 1
        for edge in range(edge_start[node], edge_start[node + 1]):
            child = children[edge]
            if slots[child] >= 0 and last_parent[child] == node:
                free[top], last_parent[child] = slots[child], -1
                top += 1
    return count


@kernel
def narrow(b: Boxes, node: Any, side: Any, box: np.ndarray) -> tuple[bool, bool, bool]:
    """Intersect `box` with a leaf's support, or with side 0 or 1 of a sum-split.

    Tell whether anything is left, whether the box lay inside that support, and whether it held all of it.

    Twin: `tests/reference/circuit_properties.py::is_positive`.
    """
    j, (ends, flag_start, flags) = b.variable[node], b.supports
    low, high = ends[node, 0], ends[node, 1]
    if side:
        low, high = (high, np.inf) if low == -np.inf else (-np.inf, low)
    first, is_left, was_inside, held_all = b.starts[j], False, True, True
    for i in range(b.starts[j + 1] - first):
        limit = high if i else -low
        if b.sizes[j]:
            limit = 1.0 if flags[flag_start[node] + i] != (side == 1) else 0.0
        was_inside &= box[first + i] <= limit
        held_all &= limit <= box[first + i]
        box[first + i] = min(box[first + i], limit)
        is_left |= box[first + i] > 0.0
    return is_left if b.sizes[j] else -box[first] < box[first + 1], was_inside, held_all


@kernel
def _sweep(
    b: Boxes,
    edge_start: np.ndarray,
    children: np.ndarray,
    start: int,
    stop: int,
    slots: np.ndarray,
    pool: np.ndarray,
    has: np.ndarray,
    faults: np.ndarray,
    culprits: np.ndarray,
) -> None:
    """Twin: `tests/reference/circuit_properties.py::is_consistent`."""
    width, m, whole, spare = pool.shape[1], has.shape[1], np.int64(0), pool[-1]
    for node in range(start, stop):
        if slots[node] < 0:
            continue
        kind, first, last = b.kind[node], edge_start[node], edge_start[node + 1]
        box, own = pool[slots[node]], has[slots[node]]
        for i in range(width):
            box[i] = b.everything[i] if not kinds.IS_SUM[kind] else -np.inf
        for j in range(m):
            own[j] = j == b.variable[node]
        if kinds.IS_LEAF[kind]:
            narrow(b, node, whole, box)
        elif kinds.IS_SUM[kind]:
            for edge in range(first, last):
                slot = slots[children[edge]]
                for i in range(width):
                    spare[i] = pool[slot, i]
                if kind == kinds.SUM_SPLIT:
                    narrow(b, node, edge - first, spare)
                for i in range(width):
                    box[i] = max(box[i], spare[i])
                for j in range(m):
                    own[j] |= has[slot, j] != _ABSENT
                for earlier in range(first, edge if kind == kinds.SUM and not faults[node] else first):
                    if _meet(b.sizes, b.starts, spare, pool[slots[children[earlier]]]):
                        faults[node] = MAY_OVERLAP
        else:
            # Two turns through the children: first those that weigh a variable, then the indicators.
            for turn in range(2 * (last - first)):
                is_second = turn >= last - first
                child = np.int64(children[first + turn - is_second * (last - first)])
                if kinds.IS_INDICATOR[b.kind[child]] != is_second:
                    continue
                if kinds.IS_INNER[b.kind[child]]:
                    for i in range(width):
                        box[i] = min(box[i], pool[slots[child], i])
                    for j in range(m):
                        if has[slots[child], j]:
                            if own[j]:
                                faults[node], culprits[node] = WEIGHED_TWICE, j
                            own[j] = _WEIGHED
                    continue
                j = b.variable[child]
                _, was_inside, held_all = narrow(b, child, whole, box)
                if not is_second:
                    if own[j]:
                        faults[node], culprits[node] = WEIGHED_TWICE, j
                    own[j] = _WEIGHED
                elif own[j] == _WEIGHED:
                    if not was_inside and not faults[node]:
                        faults[node], culprits[node] = OUTSIDE_GUARD, j
                elif held_all:
                    # With indicators alone, one of them must lie inside all the others.
                    own[j] = _SETTLED
                elif not was_inside:
                    own[j] = _INDICATED
            for j in range(m):
                if own[j] == _INDICATED and not faults[node]:
                    faults[node], culprits[node] = INDICATORS_DISAGREE, j


@kernel
def _meet(sizes: np.ndarray, starts: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Twin: `tests/reference/circuit_properties.py::is_deterministic`."""
    for j in range(len(sizes)):
        at = starts[j]
        is_common = sizes[j] == 0 and -min(one[at], other[at]) < min(one[at + 1], other[at + 1])
        for i in range(at, at + sizes[j]):
            is_common |= min(one[i], other[i]) > 0.0
        if not is_common:
            return False
    return True
