"""The compiled passes over a circuit: values upwards (Algorithms 4 and 5), flows and draws (Algorithm 6) downwards.

Evidence is a row of points, in which NaN means "anywhere in the `Box`". A row has four planes, each with a cell for
every variable: its VALUE, its LOWEST and HIGHEST score, and the LOG_SLOPE of its scale. Nodes' values are natural logs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.circuits.kinds import (
    EQUAL,
    GREATER_EQUAL,
    IS_DENSITY,
    IS_INDICATOR,
    IS_INNER,
    IS_LEAF,
    IS_SUM,
    IS_THRESHOLD,
    LESS,
    NOT_EQUAL,
    PRODUCT,
    SUM_SPLIT,
    TRUNCATED_NORMAL,
    UNIFORM,
)
from aitools_viz.core.compiling.kernel import kernel

LOG_ROOT_TAU = 0.5 * math.log(math.tau)
HOLDS, FAILS, EITHER = 1, 2, 3
VALUE, LOWEST, HIGHEST, LOG_SLOPE = range(4)


class Program(NamedTuple):
    """A circuit's arrays, with what is worked out once for all queries."""

    kind: np.ndarray
    variable: np.ndarray
    edge_start: np.ndarray
    children: np.ndarray
    log_weights: np.ndarray
    parameter_start: np.ndarray
    parameters: np.ndarray
    guard: np.ndarray
    """By edge, and a last False for the root: the child is an indicator that only repeats what its sibling implies."""
    log_peak: np.ndarray
    """By node: a continuous leaf's log density is log_peak − z²/2, on its scale."""
    ends: np.ndarray
    """Nodes by (low, high): a continuous leaf's ends on its scale."""


class Box(NamedTuple):
    """Where the variables lie that a row leaves open. `low` is finite for a categorical one that is restricted."""

    low: np.ndarray
    high: np.ndarray
    ends: np.ndarray
    """Variables by (low, high) on their scales."""
    allowed: np.ndarray
    label_start: np.ndarray
    """The labels of variable j are allowed[label_start[j]:label_start[j + 1]]."""
    everywhere: bool
    """Visit also the nodes that cannot affect the root."""


class Work(NamedTuple):
    """Scratch space. It is never cleared, so a pass costs only what it visits."""

    stack: np.ndarray
    pending: np.ndarray
    """Beside the stack: a product's value so far, or a sum's open sides."""
    slot: np.ndarray
    """Where node u is in `order`, at index root − u, which keeps each tree of a forest in the same few pages."""
    order: np.ndarray
    value: np.ndarray
    sides: np.ndarray
    flow: np.ndarray
    reached: np.ndarray
    """The nodes that a downward pass reached, with the edge (-1 for the root) and the share of each arrival."""
    via: np.ndarray
    share: np.ndarray


@kernel
def _log_tail(z: float) -> float:
    """log(1 − Φ(z)).

    Twin: `tests/reference/leaves.py::between`.
    """
    if z < 35.0:
        return math.log(0.5 * math.erfc(z * math.sqrt(0.5)))
    r = 1.0 / (z * z)
    return -0.5 * z * z - math.log(z) - LOG_ROOT_TAU + math.log1p(r * (-1.0 + r * (3.0 + r * (-15.0 + r * 105.0))))


@kernel
def _log_mass(mean: float, std: float, low: float, high: float) -> float:
    """The log of a normal distribution's mass between low and high, also for a far tail or a sliver.

    Twin: `tests/reference/leaves.py::between`.
    """
    if not low < high:
        return -math.inf
    a, b, width = (low - mean) / std, (high - mean) / std, (high - low) / std
    middle = 0.5 * (a + b)
    if width * (1.0 + abs(middle)) < 1e-3:
        curvature = (middle * middle - 1.0) * width * width / 24.0
        return math.log(high - low) - math.log(std) - 0.5 * middle * middle - LOG_ROOT_TAU + curvature
    if a < 0.0 < b:
        return math.log(0.5 * (math.erf(b * math.sqrt(0.5)) - math.erf(a * math.sqrt(0.5))))
    near, far = (_log_tail(a), _log_tail(b)) if a >= 0.0 else (_log_tail(-b), _log_tail(-a))
    return near if far == -math.inf else near + math.log(-math.expm1(far - near))


@kernel
def log_masses(mean: np.ndarray, std: np.ndarray, low: np.ndarray, high: np.ndarray, out: np.ndarray) -> None:
    """Twin: `tests/reference/leaves.py::between`."""
    for i in range(len(out)):
        out[i] = _log_mass(mean[i], std[i], low[i], high[i])


@kernel
def _piece(kind: int, parameters: np.ndarray, at: int) -> tuple[float, float, float, float]:
    """Any continuous leaf as a truncated normal. A uniform one is a sliver of a very wide normal.

    Twin: `tests/reference/circuits.py::terminal`.
    """
    first, second = parameters[at], parameters[at + 1]
    if kind == TRUNCATED_NORMAL:
        return first, second, parameters[at + 2], parameters[at + 3]
    if kind == UNIFORM:
        return 0.5 * (first + second), 1e9 * (second - first), first, second
    return first, second, -math.inf, math.inf


@kernel
def read_pieces(kind: np.ndarray, start: np.ndarray, parameters: np.ndarray, out: np.ndarray) -> None:
    """Twin: `tests/reference/circuits.py::terminal`."""
    for i in range(len(kind)):
        out[0, i], out[1, i], out[2, i], out[3, i] = _piece(kind[i], parameters, start[i])


@kernel
def _weight(kind: int, parameters: np.ndarray, at: int, x: float) -> float:
    """The value of an indicator or of a categorical distribution at x.

    Twin: `tests/reference/circuits.py::terminal`.
    """
    if kind == LESS:
        return 1.0 if x < parameters[at] else 0.0
    if kind == GREATER_EQUAL:
        return 1.0 if x >= parameters[at] else 0.0
    if kind == EQUAL:
        return 1.0 if x == parameters[at] else 0.0
    if kind == NOT_EQUAL:
        return 1.0 if x != parameters[at] else 0.0
    return parameters[at + int(x)]


@kernel
def _sides(kind: int, parameters: np.ndarray, at: int, box: Box, j: int) -> int:
    """Whether an indicator HOLDS, FAILS or may do EITHER within the box.

    Twin: `tests/reference/circuits.py::evi_iterative`.
    """
    first, last = box.label_start[j], box.label_start[j + 1]
    sides = 0
    for label in range(first, last):
        if box.allowed[label]:
            sides |= HOLDS if _weight(kind, parameters, at, float(label - first)) > 0.0 else FAILS
    if first == last and IS_THRESHOLD[kind]:
        sides |= HOLDS if _weight(kind, parameters, at, box.low[j]) > 0.0 else FAILS
        sides |= HOLDS if _weight(kind, parameters, at, box.high[j]) > 0.0 else FAILS
    return sides if sides else EITHER


@kernel
def may_hold(c: Program, indicators: np.ndarray, box: Box, out: np.ndarray) -> None:
    """Twin: `tests/reference/circuits.py::evi_iterative`."""
    for i, node in enumerate(indicators):
        out[i] = _sides(c.kind[node], c.parameters, c.parameter_start[node], box, c.variable[node]) & HOLDS


@kernel
def _summed(c: Program, leaf: Any, box: Box) -> float:
    """The log of a leaf's mass within the box.

    Twin: `tests/reference/circuits.py::mass`.
    """
    kind, parameters, at, j = c.kind[leaf], c.parameters, c.parameter_start[leaf], c.variable[leaf]
    if IS_DENSITY[kind]:
        mean, std, _, _ = _piece(kind, parameters, at)
        low, high = c.ends[leaf, 0], c.ends[leaf, 1]
        inside = _log_mass(mean, std, max(low, box.ends[j, 0]), min(high, box.ends[j, 1]))
        return inside - _log_mass(mean, std, low, high)
    total, first = 0.0, box.label_start[j]
    for label in range(first, box.label_start[j + 1]):
        if box.allowed[label]:
            total += _weight(kind, parameters, at, float(label - first))
    return math.log(total)


@kernel(stands_alone=True)
def evaluate(c: Program, root: int, row: np.ndarray, box: Box, w: Work) -> int:
    """Evaluate the branches that the evidence leaves open, and give the number of nodes put in `w.order`.

    The leaves of a product are folded into it first, so that a guard of 0 closes the branch beside it.

    Twin: `tests/reference/circuits.py::evi_iterative`.
    """
    kinds, children, parameters, stack, order, value = c.kind, c.children, c.parameters, w.stack, w.order, w.value
    count, top = 0, 1
    stack[0] = root
    while top:
        top -= 1
        node, result = np.int64(stack[top]), w.pending[top]
        is_new = node >= 0
        if not is_new:
            node = ~node
        elif w.slot[root - node] < count and order[w.slot[root - node]] == node:
            continue
        kind, first, last, sides = kinds[node], c.edge_start[node], c.edge_start[node + 1], EITHER
        if is_new and not IS_SUM[kind]:
            result, has_inner = 0.0, False
            # A leaf that is visited in its own right is a product of itself alone, over the edge -1.
            for edge in range(first, last) if kind == PRODUCT else range(-1, 0):
                leaf = np.int64(children[edge]) if edge >= 0 else node
                form, j, at = kinds[leaf], c.variable[leaf], c.parameter_start[leaf]
                if IS_INNER[form]:
                    has_inner = True
                    continue
                x = row[VALUE, j]
                if not math.isnan(x):
                    if IS_DENSITY[form]:
                        mean, std, low, high = _piece(form, parameters, at)
                        if not low <= x < high:
                            result = -math.inf
                        elif row[LOWEST, j] < row[HIGHEST, j]:
                            mass = _log_mass(mean, std, row[LOWEST, j], row[HIGHEST, j])
                            result += mass + c.log_peak[leaf] + math.log(std) + LOG_ROOT_TAU
                        else:
                            z = (row[LOWEST, j] - mean) / std
                            result += c.log_peak[leaf] - 0.5 * z * z + row[LOG_SLOPE, j]
                    else:
                        result += math.log(_weight(form, parameters, at, x))
                elif c.guard[edge]:
                    if not _sides(form, parameters, at, box, j) & HOLDS:
                        result = -math.inf
                elif IS_INDICATOR[form] or box.low[j] > -math.inf or box.high[j] < math.inf:
                    result += _summed(c, leaf, box)
            descend = kind == PRODUCT and (box.everywhere or (has_inner and result > -math.inf))
        else:
            descend = is_new
            if is_new and kind == SUM_SPLIT:
                j, at = c.variable[node], c.parameter_start[node]
                test: Any = np.int8(parameters[at])
                if not math.isnan(row[VALUE, j]):
                    sides = HOLDS if _weight(test, parameters, at + 1, row[VALUE, j]) > 0.0 else FAILS
                elif box.low[j] > -math.inf or box.high[j] < math.inf:
                    sides = _sides(test, parameters, at + 1, box, j)
        if descend:
            stack[top], w.pending[top] = ~node, result if kind == PRODUCT else float(sides)
            top += 1
            for edge in range(last - 1, first - 1, -1):
                is_open = IS_INNER[kinds[children[edge]]] if kind == PRODUCT else _is_open(sides, edge - first)
                if is_open or box.everywhere:
                    stack[top] = children[edge]
                    top += 1
            continue
        if IS_SUM[kind]:
            sides, result = int(result), -math.inf
            for edge in range(first, last):
                if _is_open(sides, edge - first):
                    term = c.log_weights[edge] + value[w.slot[root - children[edge]]]
                    larger, gap = max(term, result), abs(term - result)
                    result = larger + math.log1p(math.exp(-gap)) if gap < 40.0 else larger
        elif not is_new:
            for edge in range(first, last):
                if IS_INNER[kinds[children[edge]]]:
                    result += value[w.slot[root - children[edge]]]
        w.slot[root - node], order[count], value[count], w.sides[count], w.flow[count] = count, node, result, sides, 0.0
        count += 1
    return count


@kernel
def _is_open(sides: int, position: int) -> bool:
    """Twin: `tests/reference/circuits.py::evi_iterative`."""
    return sides == EITHER or sides == position + 1


@kernel(stands_alone=True)
def spread(c: Program, count: int, w: Work) -> int:
    """After `evaluate`, pass the posterior down from a root of positive value, and give the number of arrivals.

    Twin: `tests/reference/circuits.py::assert_exact`.
    """
    root = w.order[count - 1]
    w.flow[count - 1], w.reached[0], w.via[0], w.share[0], arrivals = 1.0, root, -1, 1.0, 1
    for slot in range(count - 1, -1, -1):
        if w.flow[slot] == 0.0:
            continue
        node = w.order[slot]
        is_product, first, before, total = c.kind[node] == PRODUCT, c.edge_start[node], arrivals, 0.0
        for edge in range(first, c.edge_start[node + 1]):
            if not _is_open(w.sides[slot], edge - first):
                continue
            child, share = c.children[edge], 1.0
            if not is_product:
                share = math.exp(c.log_weights[edge] + w.value[w.slot[root - child]] - w.value[slot])
            if share * w.flow[slot] > 0.0:
                w.reached[arrivals], w.via[arrivals], w.share[arrivals] = child, edge, share
                arrivals, total = arrivals + 1, total + share
        # For a wild outlier the logs are so large that rounding keeps the shares from adding up to 1.
        for arrival in range(before, arrivals):
            w.share[arrival] *= w.flow[slot] if is_product else w.flow[slot] / total
            if IS_INNER[c.kind[w.reached[arrival]]]:
                w.flow[w.slot[root - w.reached[arrival]]] += w.share[arrival]
    return arrivals


@kernel
def log_values(c: Program, roots: np.ndarray, rows: np.ndarray, box: Box, w: Work, out: np.ndarray) -> None:
    """The value of each of `roots` for each row. Rows are the inner loop, so that one tree stays in the cache.

    Twin: `tests/reference/circuits.py::evi_iterative`.
    """
    for r in range(len(roots)):
        for i in range(len(rows)):
            out[i, r] = w.value[evaluate(c, roots[r], rows[i], box, w) - 1]


@kernel
def expect(
    c: Program,
    roots: np.ndarray,
    shares: np.ndarray,
    rows: np.ndarray,
    box: Box,
    w: Work,
    summaries: np.ndarray,
    out_start: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add up the posteriors of the rows' open cells, weighing the roots by `shares`.

    Variable j has the places out_start[j]:out_start[j + 1], for its labels or its leaves' `summaries`, or none.
    The share of a root that is 0 for the row is set to 0.

    Twin: `tests/reference/circuits.py::assert_exact`.
    """
    for r in range(len(roots)):
        for i in range(len(rows)):
            if shares[i, r] < 1e-18:
                continue
            count = evaluate(c, roots[r], rows[i], box, w)
            if w.value[count - 1] == -math.inf:
                shares[i, r] = 0.0
                continue
            for arrival in range(spread(c, count, w)):
                leaf, share = w.reached[arrival], shares[i, r] * w.share[arrival]
                kind, j, at = c.kind[leaf], c.variable[leaf], c.parameter_start[leaf]
                if IS_INNER[kind] or c.guard[w.via[arrival]] or not math.isnan(rows[i, VALUE, j]):
                    continue
                if IS_INDICATOR[kind]:
                    share /= math.exp(_summed(c, np.int64(leaf), box))
                for k in range(out_start[j + 1] - out_start[j]):
                    own = summaries[leaf, k] if IS_DENSITY[kind] else _weight(kind, c.parameters, at, float(k))
                    out[i, out_start[j] + k] += share * own


@kernel
def list_leaves(
    c: Program,
    roots: np.ndarray,
    shares: np.ndarray,
    rows: np.ndarray,
    box: Box,
    w: Work,
    variable: int,
    out: np.ndarray,
) -> int:
    """As `expect`, but list (row, leaf, weight) for one variable as far as `out` has room, and give their number.

    Twin: `tests/reference/circuits.py::assert_exact`.
    """
    found = 0
    for r in range(len(roots)):
        for i in range(len(rows)):
            count = evaluate(c, roots[r], rows[i], box, w) if shares[i, r] >= 1e-18 else 0
            if count == 0 or w.value[count - 1] == -math.inf:
                continue
            for arrival in range(spread(c, count, w)):
                leaf, share = w.reached[arrival], shares[i, r] * w.share[arrival]
                if IS_DENSITY[c.kind[leaf]] and c.variable[leaf] == variable and share > 1e-12:
                    if found < len(out):
                        out[found, 0], out[found, 1], out[found, 2] = i, leaf, share
                    found += 1
    return found


@kernel
def draw_leaves(
    c: Program, roots: np.ndarray, rows: np.ndarray, box: Box, w: Work, seeds: np.ndarray, leaves: np.ndarray
) -> int:
    """Walk down from each row's root, choosing by the posterior, and note the leaf that each variable ends in.

    The last walk is left in `w.reached` and `w.via`, and its length is returned.

    Twin: `tests/reference/circuits.py::draw`.
    """
    steps = 0
    for i in range(len(rows)):
        root, state = roots[i], seeds[i]
        is_same = i > 0 and root == roots[i - 1]
        for j in range(rows.shape[2]):
            x, before = rows[i, VALUE, j], rows[i - 1, VALUE, j]
            is_same = is_same and (x == before or (math.isnan(x) and math.isnan(before)))
        if not is_same:
            evaluate(c, root, rows[i], box, w)
        w.stack[0], top, steps = -1, 1, 0
        while top:
            top -= 1
            via = w.stack[top]
            node = np.int64(c.children[via]) if via >= 0 else root
            kind, first, last = c.kind[node], c.edge_start[node], c.edge_start[node + 1]
            if c.guard[via]:
                continue
            w.reached[steps], w.via[steps] = node, via
            steps += 1
            if IS_LEAF[kind]:
                leaves[i, c.variable[node]] = node
                continue
            slot = w.slot[root - node]
            # One walk meets a node twice only if all its variables are given, so once is enough.
            if w.flow[slot] == i + 1:
                continue
            w.flow[slot] = i + 1
            if kind == PRODUCT:
                for edge in range(last - 1, first - 1, -1):
                    w.stack[top] = edge
                    top += 1
                continue
            # SplitMix64, so that a row's draw depends on its own seed alone.
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            remaining = float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
            for edge in range(first, last):
                if remaining >= 0.0 and _is_open(w.sides[slot], edge - first):
                    share = math.exp(c.log_weights[edge] + w.value[w.slot[root - c.children[edge]]] - w.value[slot])
                    if share > 0.0:
                        w.stack[top] = edge
                        remaining -= share
            top += 1
    return steps
