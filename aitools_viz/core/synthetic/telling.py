"""Whether synthetic rows can be told from real ones, and whether they give real ones away."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from aitools_viz.core.data.associations import common_labels
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track

FEWEST_ROWS_TO_TELL = 15
_FOLDS = 3
_MOST_ROWS, _MOST_CELLS = 10_000, 500_000
_CELLS_TO_COMPARE, _FEWEST_QUERIES, _MOST_QUERIES = 2 * 10**9, 200, 3000
_DISTANCES_A_BLOCK = 2**21


class Distances(NamedTuple):
    """Means over the columns of the difference in rank share, with 1 for another label."""

    to_real: np.ndarray
    """From some synthetic rows to the nearest real one."""
    reference: np.ndarray
    """From the same rows to the nearest unseen one, or else from some real rows to the nearest other."""
    closeness: float


def some(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.permutation(len(rows))[:most]]


def auc(schema: Schema, real: np.ndarray, synthetic: np.ndarray, rng: np.random.Generator) -> float:
    """How well boosted trees tell equally many rows of each apart, in rows that they have not seen."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score
    from threadpoolctl import threadpool_limits

    if (n := min(len(real), len(synthetic), _MOST_ROWS, max(_MOST_CELLS // len(schema), 500))) < FEWEST_ROWS_TO_TELL:
        return float("nan")
    rows, is_drawn = np.vstack([some(real, n, rng), some(synthetic, n, rng)]), np.arange(2 * n) >= n
    # Drawn rows have no holes, which would tell them apart at once. So each side gets the other's too.
    rows[np.roll(np.isnan(rows), n, axis=0)] = np.nan
    for j in np.flatnonzero(schema.sizes > 100):
        rows[:, j] = pd.Index(common_labels(rows[:, j], schema.sizes[j])).get_indexer(rows[:, j])
    # A row whose copy was learned under the other answer would be judged wrongly on purpose.
    folds, found = rng.permutation(2 * n)[_identities(rows)] % _FOLDS, []
    if len(np.unique(_identities(rows))) < n / 2:
        folds = np.arange(2 * n) % _FOLDS
    # Waiting threads spin, which takes ten times as long whenever another program runs.
    with threadpool_limits(1, "openmp"):
        for fold in track(range(_FOLDS), "Telling the tables apart", _FOLDS):
            is_test = folds == fold
            usable = ~np.isnan(rows[~is_test]).all(axis=0)
            if usable.any() and all(0 < is_drawn[own].mean() < 1 for own in (is_test, ~is_test)):
                trees = HistGradientBoostingClassifier(min_samples_leaf=min(20, n // 10 + 1), random_state=0)
                trees.fit(rows[~is_test][:, usable], is_drawn[~is_test])
                found.append(roc_auc_score(is_drawn[is_test], trees.decision_function(rows[is_test][:, usable])))
    return float(np.mean(found)) if found else float("nan")


def _identities(rows: np.ndarray) -> np.ndarray:
    """A number for each row, which equal rows share."""
    return pd.factorize(_hashes(rows))[0]


def _hashes(rows: np.ndarray) -> pd.Series:
    return pd.util.hash_pandas_object(pd.DataFrame(np.nan_to_num(rows + 0.0, nan=np.inf)), index=False)


def share_in(rows: np.ndarray, others: np.ndarray | None) -> float:
    """The share of rows that equal one of the others in every cell, or without them another of their own."""
    own = _hashes(rows)
    return float((own.duplicated(keep=False) if others is None else own.isin(_hashes(others))).mean())


def distances(
    schema: Schema, real: np.ndarray, synthetic: np.ndarray, unseen: np.ndarray | None, rng: np.random.Generator
) -> Distances:
    """The closeness is 0.5 for rows that are no nearer to the real ones than new real rows are, and 1 for copies."""
    known = real if unseen is None else np.vstack([real, unseen])
    count = int(np.clip(_CELLS_TO_COMPARE // known.size, _FEWEST_QUERIES, _MOST_QUERIES))
    both = np.vstack([known, some(synthetic, count, rng)])
    for j in np.flatnonzero(schema.is_number):
        values = np.sort(known[~np.isnan(known[:, j]), j])
        ranks = (values.searchsorted(both[:, j]) + values.searchsorted(both[:, j], "right")) / 2 / len(values)
        both[:, j] = np.where(np.isnan(both[:, j]), np.nan, ranks)
    ours, others, drawn = np.split(both, [len(real), len(known)])
    to_real = _nearest(drawn, ours, schema.is_number)
    if unseen is None:
        chosen = rng.permutation(len(ours))[:count]
        # With their holes, real rows would lie further from each other than whole rows do.
        whole = chosen[np.isnan(ours[chosen]).sum(axis=1) <= np.isnan(ours).sum(axis=1).min()]
        chosen = whole if len(whole) >= min(30, len(ours) / 2) else chosen
        drawn[np.isnan(ours[np.resize(chosen, len(drawn))])] = np.nan
        to_real = to_real if chosen is whole else _nearest(drawn, ours, schema.is_number)
        reference = np.sort(_nearest(ours[chosen], ours, schema.is_number, chosen))
        further = len(reference) - (reference.searchsorted(to_real) + reference.searchsorted(to_real, "right")) / 2
        return Distances(to_real, reference, float(further.mean() / len(reference)))
    reference = _nearest(drawn, others, schema.is_number)
    share = (1 + np.sign(reference - to_real).mean()) / 2
    # The larger table is the nearer more often, by chance alone.
    ties = np.mean(reference == to_real)
    chance = ties / 2 + (1 - ties) * len(real) / len(known)
    return Distances(to_real, reference, float(np.interp(share, [0, chance, 1], [0, 0.5, 1])))


def _nearest(queries: np.ndarray, rows: np.ndarray, is_number: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
    """A hole lies at the middle rank, or is a label of its own. `own` has the row that each query is."""
    sides = [np.where(np.isnan(side), np.where(is_number, 0.5, -2), side) for side in (queries, rows)]
    numbers, labels = ([np.ascontiguousarray(side[:, kind]) for side in sides] for kind in (is_number, ~is_number))
    found, size = np.empty(len(queries)), _DISTANCES_A_BLOCK // len(rows) + 1
    for start in track(starts := range(0, len(queries), size), "Finding the nearest rows", len(starts)):
        block, sums = slice(start, start + size), np.zeros((len(queries[start : start + size]), len(rows)))
        if is_number.any():
            sums += cdist(numbers[0][block], numbers[1], "cityblock")
        if not is_number.all():
            sums += cdist(labels[0][block], labels[1], "hamming") * (~is_number).sum()
        if own is not None and len(rows) > 1:
            sums[np.arange(len(sums)), own[block]] = np.inf
        found[block] = sums.min(axis=1)
    return (found / len(is_number)).round(12)
