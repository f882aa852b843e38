"""Algorithms 1 and 2 in plain Python, by trying everything. A row is (values, target, weight), and a hole is NaN."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.splits import constraints
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, SINGLE, THRESHOLD


def tree_of(model):
    """The arrays of a fitted tree, or of a grower's present one."""
    return fit_of(getattr(model, "model", model)).tree


def domain(tree, schema, node):
    """What `constraints` leaves of every variable, within the variable's own domain."""
    found, domains = constraints(tree, schema, node), []
    for j, variable in enumerate(schema):
        if variable.size:
            domains.append(found.get(j, np.ones(variable.size, dtype=bool)))
        else:
            low, high = found.get(j, (-math.inf, math.inf))
            domains.append((max(low, variable.low), min(high, variable.high)))
    return domains


def size(rows):
    return sum(weight for _, _, weight in rows)


def impurity(rows, criterion):
    if criterion == "squared_error":
        mean = sum(y * weight for _, y, weight in rows) / size(rows)
        return sum((y - mean) ** 2 * weight for _, y, weight in rows) / size(rows)
    counts = Counter()
    for _, label, weight in rows:
        counts[label] += weight
    shares = [count / counts.total() for count in counts.values()]
    if criterion == "gini":
        return 1 - sum(p * p for p in shares)
    return -sum(p * math.log2(p) for p in shares) if criterion == "entropy" else 1 - max(shares)


def splits(rows, variable, labels, family):
    """Each split of the family, as the set of the node's values that go left. `labels` is 0 if continuous."""
    values = sorted({x[variable] for x, _, _ in rows if not math.isnan(x[variable])})
    if labels == 0 or family == "threshold" or (family == "by-cardinality" and labels > 5):
        return [set(values[:cut]) for cut in range(1, len(values))]
    if family == "threshold-subset":
        return [set(chosen) for count in range(1, len(values)) for chosen in combinations(values[:-1], count)]
    return [{value} for value in values] if len(values) > 2 else [{value} for value in values[:-1]]


def gain(rows, variable, left_values, criterion, min_leaf=1):
    """The gain among the rows without a hole, times their share. None if a side is too small."""
    known = [row for row in rows if not math.isnan(row[0][variable])]
    sides = [[row for row in known if (row[0][variable] in left_values) == is_left] for is_left in (True, False)]
    if min(map(len, sides)) < min_leaf:
        return None
    after = sum(size(side) / size(known) * impurity(side, criterion) for side in sides)
    return (impurity(known, criterion) - after) * size(known) / size(rows)


def gains(rows, variable, labels, family, criterion, min_leaf=1):
    found = [gain(rows, variable, left, criterion, min_leaf) for left in splits(rows, variable, labels, family)]
    return [value for value in found if value is not None]


def chance_of_holes(rows, variable, criterion):
    """The p-value of the likelihood-ratio test of the target against being a hole. 1 with under three on a side."""
    sides = [[row for row in rows if math.isnan(row[0][variable]) == is_hole] for is_hole in (True, False)]
    if min(map(len, sides)) < 3:
        return 1.0
    worth, measure = (
        size(rows) ** 2 / sum(w * w for _, _, w in rows),
        criterion if criterion == "squared_error" else "entropy",
    )
    before, after = impurity(rows, measure), sum(size(side) / size(rows) * impurity(side, measure) for side in sides)
    if criterion == "squared_error":
        return stats.chi2.sf((worth - 2.5) * math.log(before / max(after, 1e-12 * before)), 1)
    return stats.chi2.sf(2 * math.log(2) * worth * (before - after), len({y for _, y, _ in rows}) - 1)


def gains_with_holes(rows, variable, labels, family, criterion, min_leaf=1):
    """Over all the rows: each split with the holes on the right and on the left, and the holes alone."""
    filled = [([math.inf if math.isnan(x[variable]) else x[variable]], y, w) for x, y, w in rows]
    lefts = splits(rows, variable, labels, family)
    lefts += [*(left | {math.inf} for left in lefts), {math.inf}]
    return [value for left in lefts if (value := gain(filled, 0, left, criterion, min_leaf)) is not None]


def density_gain(scores, labels, variable, goes_left):
    """By other column: the share of its variance between the sides, or for labels the chi-square of a row."""
    found = {}
    for j in set(range(scores.shape[1])) - {variable}:
        column = scores[:, j]
        if len(set(column)) > 1 and labels[j]:
            found[j] = stats.chi2_contingency(pd.crosstab(column, goes_left), correction=False).statistic / len(column)
        elif len(set(column)) > 1:
            found[j] = np.corrcoef(column, goes_left)[0, 1] ** 2
    return found


def learn(rows, criterion, max_depth):
    """Algorithm 2 on complete numeric rows. Returns each node's (variable, threshold) or None, in order of creation."""
    todo, decided = [(rows, 0)], []
    while todo:
        here, depth = todo.pop(0)
        options = [(j, left) for j in range(len(here[0][0])) for left in splits(here, j, 0, "threshold")]
        if impurity(here, "gini") == 0 or depth >= max_depth or not options:
            decided.append(None)
            continue
        j, left = max(options, key=lambda option: gain(here, *option, criterion))
        decided.append((j, min(x[j] for x, _, _ in here if x[j] not in left)))
        todo += [([row for row in here if (row[0][j] in left) == side], depth + 1) for side in (True, False)]
    return decided


def goes_left(tree, node, value):
    if math.isnan(value):
        return tree.holes[node] == LEFT_SIDE
    if tree.kind[node] == THRESHOLD:
        return value < tree.value[node]
    return value == tree.value[node] if tree.kind[node] == SINGLE else tree.subsets[int(tree.value[node] + value)]


def predict(tree, x, node=0):
    """Algorithm 1, following both branches at a hole that has no side."""
    if tree.kind[node] == LEAF:
        return tree.moments[node, :1] if tree.is_regression else tree.counts[node] / tree.counts[node].sum()
    left, value = tree.left[node], x[tree.variable[node]]
    if math.isnan(value) and tree.holes[node] == BOTH_SIDES:
        both = [tree.counts[child].sum() * predict(tree, x, child) for child in (left, left + 1)]
        return sum(both) / tree.counts[node].sum()
    return predict(tree, x, left if goes_left(tree, node, value) else left + 1)


def rows_of(tree, training, node):
    held = slice(tree.first[node], tree.last[node])
    rows = tree.rows[held]
    return list(zip(training.X[rows].tolist(), training.y[rows].tolist(), tree.weights[held].tolist(), strict=True))


def check_rows(tree, training, counts=True):
    """Assert that children share out their parent's rows as its split says, and that the counts are those rows'."""
    assert (tree.first[0], tree.last[0]) == (0, len(set(tree.rows)))
    assert sorted([*tree.left[tree.kind != LEAF], *tree.left[tree.kind != LEAF] + 1]) == list(range(1, len(tree)))
    for node in range(len(tree)):
        rows = rows_of(tree, training, node)
        if counts and tree.is_regression:
            mean = sum(y * weight for _, y, weight in rows) / size(rows)
            expected = [size(rows), mean, impurity(rows, "squared_error")]
            np.testing.assert_allclose([*tree.counts[node], *tree.moments[node]], expected, atol=1e-12)
        elif counts:
            expected = [size(r for r in rows if r[1] == k) for k in range(tree.counts.shape[1])]
            assert np.allclose(tree.counts[node], expected, rtol=1e-12, atol=0)
        if tree.kind[node] != LEAF:
            left = tree.left[node]
            assert left > node
            assert tree.first[node] == tree.first[left] and tree.last[left + 1] == tree.last[node]
            assert tree.last[left] == tree.first[left + 1]
            for place, (x, _, _) in enumerate(rows, start=tree.first[node]):
                value = x[tree.variable[node]]
                is_free = math.isnan(value) and tree.holes[node] == BOTH_SIDES
                assert is_free or goes_left(tree, node, value) == (place < tree.last[left])


def mixed_table(seed, rows=60, classes=3, holes=0.0):
    """Numbers with and without ties, and two columns of labels, all of which say something about the class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    table = pd.DataFrame(
        {
            "real": rng.normal(y, 2),
            "whole": rng.integers(4, size=rows) + 2 * (y == 0),
            "few": np.array(list("abc"))[(rng.integers(2, size=rows) + y) % 3],
            "many": np.array(list("pqrstuv"))[(rng.integers(5, size=rows) + 2 * y) % 7],
        }
    )
    return table.mask(rng.random(table.shape) < holes), pd.Series([f"c{label:02}" for label in y], name="kind")
