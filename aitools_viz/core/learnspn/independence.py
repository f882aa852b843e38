"""Tests of independence between every two columns, each on the rows where both are present.

Two continuous columns get Kendall's τ-b, two categorical ones Pearson's chi-square, and one of each Kruskal–Wallis.
Every statistic is referred to a χ² distribution, Kendall's as the square of its z-score.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.reporting import track

KENDALL, KRUSKAL, CHI_SQUARE, CUSTOM = range(4)
"""The first three count the categorical columns of a pair."""

TEST_NAMES = ("Kendall's τ", "Kruskal–Wallis", "chi-square", "custom test")
NAMED_TESTS = ("auto", "kendall", "chi-square")

_QUICK = 10_000_000
"""Rows × columns² that take too little time to report progress on."""

Test = str | Callable[[np.ndarray, np.ndarray], Any]


class PairTests(NamedTuple):
    """Symmetric matrices with a row and a column per variable. A pair that cannot be tested has the p-value 1."""

    p_values: np.ndarray
    statistics: np.ndarray
    """τ-b, H or χ², and NaN where there is none."""
    tests: np.ndarray
    """Positions in `TEST_NAMES`."""


def pair_tests(rows: np.ndarray, is_categorical: np.ndarray, test: Test = "auto") -> PairTests:
    """Test every two columns of encoded rows.

    "auto" chooses by the columns' types. "kendall" ranks labels in their order, and "chi-square" cuts numbers at their
    quantiles, which also finds dependence that is not monotone. A function gets two columns without holes, and gives
    a p-value or a SciPy result.

    >>> rows = np.array([[1.0, 1], [2, 3], [3, 2], [4, 4], [5, np.nan]])
    >>> result = pair_tests(rows, np.array([False, False]))
    >>> print(TEST_NAMES[result.tests[0, 1]], result.statistics[0, 1].round(3), result.p_values[0, 1].round(3))
    Kendall's τ 0.667 0.174
    """
    columns = np.array(rows.T, dtype=np.float64, order="C")
    if callable(test):
        return _custom_tests(columns, test)
    if test == "chi-square":
        for j in np.flatnonzero(~is_categorical):
            _cut_at_quantiles(columns[j])
    labelled = (is_categorical if test == "auto" else np.full(len(columns), test == "chi-square")).astype(np.int8)
    results = np.zeros((3, len(columns), len(columns)))
    work = np.zeros((5, len(rows) + 1), np.int64)
    order, ranks = _ranked(columns)
    if columns.size * len(columns) < _QUICK:
        _test_pairs(0, len(columns), order, ranks, labelled, work, results)
    else:
        for first in track(range(len(columns)), "Testing for independence", len(columns)):
            _test_pairs(first, first + 1, order, ranks, labelled, work, results)
    statistics, squares, freedom = results
    is_tested = freedom > 0
    p_values = np.ones(freedom.shape)
    p_values[is_tested] = special.chdtrc(freedom[is_tested], squares[is_tested])
    return PairTests(p_values, np.where(is_tested, statistics, np.nan), labelled[:, None] + labelled)


def dependent_groups(p_values: np.ndarray, significance: float) -> np.ndarray:
    """Number the connected components of the graph that joins the pairs with a p-value below `significance`.

    >>> dependent_groups(np.array([[1, 0.9, 0.001], [0.9, 1, 0.4], [0.001, 0.4, 1]]), 0.01).tolist()
    [0, 1, 0]
    """
    groups = np.full(len(p_values), -1)
    _number_components(p_values < significance, groups, np.empty_like(groups))
    return groups


def _ranked(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's rows in ascending order, and each cell's place among the distinct values, or -1 for a hole."""
    order, lines = columns.argsort(axis=1), np.arange(len(columns))[:, None]
    ordered, ranks = columns[lines, order], np.zeros(columns.shape, np.int32)
    ranks[lines, order[:, 1:]] = (ordered[:, 1:] != ordered[:, :-1]).cumsum(axis=1, dtype=np.int32)
    ranks[np.isnan(columns)] = -1
    return order, ranks


def _cut_at_quantiles(column: np.ndarray) -> None:
    present = ~np.isnan(column)
    values = column[present]
    ordered = np.sort(values)
    # About five rows to a cell of the pair's table, which the χ² approximation needs.
    bins = int(np.clip(np.sqrt(len(values) / 5), 2, 5))
    middle_ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
    column[present] = middle_ranks * bins // max(len(values), 1)


def _custom_tests(columns: np.ndarray, test: Callable[[np.ndarray, np.ndarray], Any]) -> PairTests:
    p_values = np.ones((len(columns), len(columns)))
    present = ~np.isnan(columns)
    for i, j in combinations(range(len(columns)), 2):
        both = present[i] & present[j]
        x, y = columns[i, both], columns[j, both]
        if len(x) > 2 and x.min() < x.max() and y.min() < y.max():
            result = test(x, y)
            p = np.asarray(getattr(result, "pvalue", result))
            if p.ndim or p.dtype.kind not in "fiu" or p < 0 or p > 1:
                raise ValueError(f"The test must give a p-value from 0 to 1, not {result!r}.")
            p_values[i, j] = p_values[j, i] = np.nan_to_num(p, nan=1.0)
    return PairTests(p_values, np.full(p_values.shape, np.nan), np.full(p_values.shape, CUSTOM, np.int8))


# Each test gets the ranks of y in ascending order of x, where each run of equal x ends, how often each rank of y
# occurs, and zeroed scratch space. It gives its statistic, the value to refer to χ², and the degrees of freedom.


@kernel
def _kendall(y: np.ndarray, ends: np.ndarray, totals: np.ndarray, tree: np.ndarray) -> tuple[float, float, float]:
    """Twin: `tests/reference/learnspn.py::pair_test`."""
    score, start = 0, 0
    x_pairs = x_triples = y_pairs = y_triples = 0.0
    for end in ends:
        # A Fenwick tree counts the rows of smaller x by their rank in y.
        for i in range(start, end):
            for bound in range(y[i], y[i] + 2):
                at = bound
                while at > 0:
                    score += tree[at]
                    at &= at - 1
            score -= start
        for i in range(start, end):
            at = y[i] + 1
            while at <= len(totals):
                tree[at] += 1
                at += at & -at
        tied, start = float(end - start), end
        x_pairs += tied * (tied - 1)
        x_triples += tied * (tied - 1) * (tied - 2)
    for total in totals:
        y_pairs += total * (total - 1.0)
        y_triples += total * (total - 1.0) * (total - 2.0)
    pairs = len(y) * (len(y) - 1.0)
    triples = pairs * (len(y) - 2.0)
    untied = (pairs - x_pairs) * (pairs - y_pairs)
    variance = untied / (2 * pairs) + (triples - x_triples) * (triples - y_triples) / (9 * max(triples, 1.0))
    return 2 * score / np.sqrt(untied), float(score) * score / variance, 1.0


@kernel
def _kruskal(y: np.ndarray, ends: np.ndarray, totals: np.ndarray, sums: np.ndarray) -> tuple[float, float, float]:
    """Twin: `tests/reference/learnspn.py::pair_test`."""
    start, spread, between, labels = 0, 0.0, 0.0, 0
    for end in ends:
        # Twice the distance from the run's middle rank to the mean rank.
        rank = start + end - len(y)
        for i in range(start, end):
            sums[y[i]] += rank
        spread += float(end - start) * rank * rank
        start = end
    for label in range(len(totals)):
        if totals[label]:
            between += float(sums[label]) * sums[label] / totals[label]
            labels += 1
    h = (len(y) - 1) * between / spread
    return h, h, labels - 1.0


@kernel
def _chi_square(y: np.ndarray, ends: np.ndarray, totals: np.ndarray, cells: np.ndarray) -> tuple[float, float, float]:
    """Twin: `tests/reference/learnspn.py::pair_test`."""
    # A line of the table at a time, since two columns of identifiers would make a table too large to hold.
    start, ratio, labels = 0, 0.0, 0
    for end in ends:
        for i in range(start, end):
            cells[y[i]] += 1
        is_short = end - start < len(totals)
        for i in range(end - start if is_short else len(totals)):
            label = y[start + i] if is_short else i
            if cells[label]:
                ratio += float(cells[label]) * cells[label] / (float(end - start) * totals[label])
                cells[label] = 0
        start = end
    for total in totals:
        labels += total > 0
    square = max(len(y) * (ratio - 1.0), 0.0)
    return square, square, (len(ends) - 1.0) * (labels - 1.0)


@kernel
def _test_pairs(
    first: int, last: int, order: np.ndarray, ranks: np.ndarray, labelled: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Test the pairs whose x is among first:last. That is the continuous column of a mixed pair, else the earlier.

    Twin: `tests/reference/learnspn.py::pair_test`.
    """
    m, n = ranks.shape
    y, ends, totals, scratch, run_ends = work[0], work[1], work[2], work[3], work[4]
    for a in range(first, last):
        runs = 0
        for i in range(n):
            if ranks[a, order[a, i]] >= 0:
                runs = ranks[a, order[a, i]] + 1
                run_ends[runs - 1] = i + 1
        for b in range(m if runs > 1 else 0):
            if labelled[b] < labelled[a] or (labelled[b] == labelled[a] and b <= a):
                continue
            count, kept, start, levels, by_a, of_b = 0, 0, 0, 0, order[a], ranks[b]
            for run in range(runs):
                before = count
                for i in range(start, run_ends[run]):
                    code = of_b[by_a[i]]
                    if code >= 0:
                        y[count] = code
                        totals[code] += 1
                        levels = max(levels, code + 1)
                        count += 1
                ends[kept], start = count, run_ends[run]
                kept += count > before
            if kept > 1 and totals[y[0]] < count:
                if labelled[a]:
                    result = _chi_square(y[:count], ends[:kept], totals[:levels], scratch)
                elif labelled[b]:
                    result = _kruskal(y[:count], ends[:kept], totals[:levels], scratch)
                else:
                    result = _kendall(y[:count], ends[:kept], totals[:levels], scratch)
                for k in range(3):
                    out[k, a, b] = out[k, b, a] = result[k]
            for level in range(levels + 1):
                totals[level] = scratch[level] = 0


@kernel
def _number_components(is_joined: np.ndarray, groups: np.ndarray, stack: np.ndarray) -> None:
    """Twin: `tests/reference/learnspn.py::groups`."""
    count = 0
    for first in range(len(groups)):
        if groups[first] < 0:
            groups[first], stack[0], top = count, first, 1
            while top:
                top -= 1
                i = stack[top]
                for j in range(len(groups)):
                    if groups[j] < 0 and is_joined[i, j]:
                        groups[j], stack[top] = count, j
                        top += 1
            count += 1
