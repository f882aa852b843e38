"""The scorer in floats: for classes with any weights, for a number, and for all the columns of a density tree at once.

A group's cells are its rows, their weight, and then weighted sums: one for each class, or of the target's distance from
the node's mean, or of each column's standard score. The Gini gain, the fall in squared error and a density tree's gain
are then all the sum of squares between the two sides. `scorers.py` explains the functions.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import part
from aitools_viz.core.trees.kernels.records import (
    CUTS,
    DENSITY,
    ENTROPY,
    GATHERED,
    LEFT,
    MISCLASSIFICATION,
    OWN,
    ROW_SHIFT,
    SINGLES,
    SQUARED_ERROR,
    TIE,
    TOTAL,
    WHOLE,
    below,
    candidate_count,
    integer,
    next_move,
)

ROWS, WEIGHT, FIRST_SUM = range(3)
DENSITY_WIDTH = 50
"""A density tree scores as many of its columns, in a random order, as this many cells hold."""
MOST_LABELS = 12
"""A column with more labels has them merged at random, anew in each node."""
_SLIVER = 1e-13
"""A side with less of the weight is within rounding of having none."""


class Scorer(NamedTuple):
    cells: np.ndarray
    sums: np.ndarray
    """Its row OWN has each class's cell, or the column of each cell of a density tree."""
    groups: np.ndarray
    gains: np.ndarray
    bits: np.ndarray
    terms: np.ndarray
    """What each of the node's entries adds: its weight and then its class's cell or its distance; or all its cells."""
    values: np.ndarray
    """Rows by the target's columns: numbers and labels' codes."""
    labels: np.ndarray
    """Each of those columns' number of labels. A number has 0."""
    weights: np.ndarray
    order: np.ndarray
    """Room to shuffle those columns."""
    min_weight: float
    """What a side must weigh, unless it need have no rows either."""


def first_sum(s: Scorer) -> int:
    return integer(FIRST_SUM)


def amount(s: Scorer, cell: float) -> float:
    return cell


def size_of(s: Scorer, group: int, width: int) -> tuple[int, float]:
    return int(s.cells[group * width + ROWS]), s.cells[group * width + WEIGHT]


def weight_of(s: Scorer, entry: int) -> float:
    return s.weights[np.uint64(entry >> ROW_SHIFT)]


def open_node(
    s: Scorer, criterion: int, entries: Any, counts: Any, moments: Any, seed: Any
) -> tuple[int, float, float]:
    sums, terms, values, weights = s.sums, s.terms, s.values, s.weights
    width, weight = integer(FIRST_SUM), 0.0
    for k in range(len(counts)):
        sums[OWN, k], sums[WHOLE, width] = width, counts[k]
        width, weight = width + (counts[k] > 0), weight + counts[k]
    sums[WHOLE, ROWS], sums[WHOLE, WEIGHT] = len(entries), weight
    if criterion == DENSITY:
        return _open_columns(s, entries, weight, seed), weight * TIE, math.inf
    total = 0.0
    for i in range(len(entries)):
        row = np.uint64(entries[i] >> ROW_SHIFT)
        value, own = values[row, 0], weights[row]
        term = own * (value - moments[0]) if criterion == SQUARED_ERROR else sums[OWN, int(value)]
        terms[2 * i], terms[2 * i + 1], total = own, term, total + term
    if criterion != SQUARED_ERROR:
        return width, weight * TIE, math.inf
    sums[WHOLE, FIRST_SUM] = total
    return width, weight * moments[1] * TIE, weight * moments[1]


@part
def _open_columns(s: Scorer, entries: Any, weight: float, seed: Any) -> int:
    """Write each entry's standard scores, in which a hole is 0. Those of labels add up to the chi-square."""
    sums, terms, values, weights, order = s.sums, s.terms, s.values, s.weights, s.order
    width, stride = integer(FIRST_SUM), sums.shape[1]
    for j in range(len(order)):
        order[j] = j
    for i in range(len(entries)):
        terms[i * stride + ROWS], terms[i * stride + WEIGHT] = 1.0, weights[entries[i] >> ROW_SHIFT]
    for turn in range(len(order)):
        other = turn + below(~seed, -1 - turn, len(order) - turn)
        j, order[other] = order[other], order[turn]
        labels, first = s.labels[j], width
        if width + max(min(labels, MOST_LABELS), 1) > stride:
            break
        known = 0.0
        if labels == 0:
            origin, total, squares = math.nan, 0.0, 0.0
            for i in range(len(entries)):
                terms[i * stride + width] = value = values[np.uint64(entries[i] >> ROW_SHIFT), j]
                origin = value if math.isnan(origin) else origin
                own, gap = (0.0, 0.0) if math.isnan(value) else (terms[i * stride + WEIGHT], value - origin)
                known, total, squares = known + own, total + own * gap, squares + own * gap * gap
            if squares > 0.0:
                mean, unit = origin + total / known, math.sqrt(known / (squares - total * total / known))
                for i in range(len(entries)):
                    term = terms[i * stride + WEIGHT] * (terms[i * stride + width] - mean) * unit
                    terms[i * stride + width] = 0.0 if math.isnan(term) else term
                width += 1
        else:
            for k in range(min(labels, MOST_LABELS)):
                sums[LEFT, k] = 0.0
            for i in range(len(entries)):
                code = values[np.uint64(entries[i] >> ROW_SHIFT), j]
                if not math.isnan(code):
                    code = float(below(seed, -1 - int(code), MOST_LABELS)) if labels > MOST_LABELS else code
                    sums[LEFT, int(code)] += terms[i * stride + WEIGHT]
                    known += terms[i * stride + WEIGHT]
                s.gains[i] = code
            for k in range(min(labels, MOST_LABELS)):
                if 0.0 < sums[LEFT, k] < known:
                    share = sums[LEFT, k] / known
                    unit = 1.0 / math.sqrt(share)
                    for i in range(len(entries)):
                        term = terms[i * stride + WEIGHT] * ((s.gains[i] == k) - share) * unit
                        terms[i * stride + width] = 0.0 if math.isnan(s.gains[i]) else term
                    width += 1
        for k in range(first, width):
            sums[OWN, k], sums[WHOLE, k] = j, 0.0
    return width


def fill(s: Scorer, criterion: int, entries: Any, count: int, width: int) -> None:
    cells, groups, terms, stride = s.cells, s.groups, s.terms, s.sums.shape[1]
    for i in range(count * width):
        cells[i] = 0.0
    if criterion == DENSITY:
        for i in range(len(entries)):
            into, own = cells[groups[GATHERED, i] * width :], terms[i * stride :]
            for k in range(width):
                into[k] += own[k]
        return
    for i in range(len(entries)):
        at, own, term = groups[GATHERED, i] * width, terms[np.uint64(2 * i)], terms[np.uint64(2 * i + 1)]
        cells[np.uint64(at + ROWS)] += 1.0
        cells[np.uint64(at + WEIGHT)] += own
        if criterion == SQUARED_ERROR:
            cells[np.uint64(at + FIRST_SUM)] += term
        else:
            cells[np.uint64(at + int(term))] += own


def open_flags(s: Scorer, lists: Any, entries: Any, dropped: Any, width: int) -> None:
    pass


def fill_two(s: Scorer, words: Any, at: Any, slot: int, entries: Any, width: int) -> int:
    return integer(0)


def counts_in_gain(s: Scorer, criterion: int, variable: int, k: int) -> bool:
    if criterion == DENSITY:
        return s.sums[OWN, k] != variable
    return criterion == SQUARED_ERROR or s.sums[TOTAL, k] > _SLIVER * s.sums[WHOLE, k]


@part
def _xlogx(x: float) -> float:
    return x * math.log2(x) if x > 0.0 else 0.0


def score(s: Scorer, criterion: int, min_leaf: int, variable: int, listing: Any, gains: Any) -> tuple[int, float]:
    method, count, width = listing
    cells, side, total = s.cells, s.sums[LEFT], s.sums[TOTAL]
    weight, max_rows, best = total[WEIGHT], total[ROWS] - min_leaf, -1.0
    most_weight = weight - s.min_weight * (1 - TIE) if s.min_weight and min_leaf else math.inf

    if criterion == SQUARED_ERROR and method == CUTS:
        rows, left, first, mean = 0.0, 0.0, 0.0, total[FIRST_SUM] / weight
        for candidate in range(count - 1):
            rows, left = rows + cells[np.uint64(3 * candidate)], left + cells[np.uint64(3 * candidate + WEIGHT)]
            first += cells[np.uint64(3 * candidate + FIRST_SUM)]
            gain = (first - left * mean) ** 2 * weight / (left * (weight - left))
            gain = gain if weight - left > _SLIVER * weight else 0.0
            is_allowed = (rows >= min_leaf) & (rows <= max_rows) & (max(left, weight - left) <= most_weight)
            gains[candidate] = gain if is_allowed else -1.0
            best = max(best, gains[candidate])
        return count - 1, best

    # A density tree's variable earns nothing from its own cells, which lie side by side.
    own_first = own_last = width
    for k in range(width):
        side[k] = 0.0
        if criterion == DENSITY and k >= FIRST_SUM and s.sums[OWN, k] == variable:
            own_first, own_last = min(own_first, k), k + 1
    candidates, keep = candidate_count(method, count), 1.0 * (method != SINGLES)
    for candidate in range(candidates):
        group, sign = next_move(method, candidate, s.groups)
        moved = cells[group * width :]
        for k in range(width):
            side[k] = keep * side[k] + sign * moved[k]
        left, gain = side[WEIGHT], 0.0
        if side[ROWS] < min_leaf or side[ROWS] > max_rows or max(left, weight - left) > most_weight:
            gain = -1.0
        elif min(left, weight - left) <= _SLIVER * weight:
            gain = 0.0
        elif criterion == ENTROPY:
            gain = _xlogx(weight) - _xlogx(left) - _xlogx(weight - left)
            for k in range(FIRST_SUM, width):
                gain += _xlogx(side[k]) + _xlogx(total[k] - side[k]) - _xlogx(total[k])
            gain = max(gain, 0.0)
        elif criterion == MISCLASSIFICATION:
            most_left = most_right = most = 0.0
            for k in range(FIRST_SUM, width):
                most_left, most_right = max(most_left, side[k]), max(most_right, total[k] - side[k])
                most = max(most, total[k])
            gain = max(most_left + most_right - most, 0.0)
        else:
            share = left / weight
            for k in range(FIRST_SUM, own_first):
                gain += (side[np.uint64(k)] - share * total[np.uint64(k)]) ** 2
            for k in range(own_last, width):
                gain += (side[np.uint64(k)] - share * total[np.uint64(k)]) ** 2
            gain /= share * (weight - left)
        gains[candidate], best = gain, max(best, gain)
    return candidates, best


def tally(s: Scorer, criterion: int, entries: Any, nodes: Any, counts: Any, moments: Any, parent: int) -> None:
    for child in range(nodes[parent].left, nodes[parent].left + 2):
        own = entries[nodes[child].first : nodes[child].last]
        for k in range(counts.shape[1]):
            counts[child, k] = 0.0
        # Distances from one of the values leave exactly no variance where all are equal.
        origin, weight, total, squares = s.values[own[0] >> ROW_SHIFT, 0], 0.0, 0.0, 0.0
        for i in range(len(own)):
            row = np.uint64(own[i] >> ROW_SHIFT)
            if criterion < SQUARED_ERROR:
                counts[child, int(s.values[row, 0])] += s.weights[row]
            gap = s.values[row, 0] - origin
            weight, total = weight + s.weights[row], total + s.weights[row] * gap
            squares += s.weights[row] * gap * gap
        if criterion >= SQUARED_ERROR:
            counts[child, 0] = weight
        if criterion == SQUARED_ERROR:
            moments[child, 0] = origin + total / weight
            moments[child, 1] = max(squares / weight - (total / weight) ** 2, 0.0)
