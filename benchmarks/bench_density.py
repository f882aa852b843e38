"""The density forest on the mixed tables: synthetic rows and odd cells beside their peers, its speed and its growth."""

import multiprocessing
import resource
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import aitools_viz as av
from aitools_viz.core.generative import evaluator
from aitools_viz.core.generative.model import joint_of, set_joint
from benchmarks import mixed
from benchmarks.measure import Result, best_seconds


def run(data: Path) -> Iterator[Result]:
    ours, peer = (synthetic(data, draw).mean(axis=0) for draw in (drawn, _sequential_cart))
    yield Result(
        "synthetic rows, told from real ones", ours[0], "AUC", at_most=0.67, note=f"sequential CART {peer[0]:.3f}"
    )
    yield Result("synthetic rows, closeness", ours[1], at_most=0.63, note=f"sequential CART {peer[1]:.3f}")
    ours, local, isolated = (odd_cells(data, judge).mean() for judge in (oddness, _local_outlier_factor, _isolation))
    note = f"local outlier factor {local:.3f}, isolation forest {isolated:.3f}"
    yield Result("odd cells", ours, "AUC", at_least=0.7, note=note)
    yield from stopping_early(data)
    yield from _speed(data)
    yield from tenfold(data)
    yield from _wide()


def synthetic(data: Path, draw: Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]) -> np.ndarray:
    """Tables by (AUC, closeness)."""
    found = []
    for _, table in mixed.tables(data):
        rows = mixed.shuffled(table, len(table) // 2 * 2, np.random.RandomState(0))
        seen, unseen = np.split(mixed.codes(rows, table), 2)
        fake = draw(rows[: len(seen)], table)
        judge, folds = HistGradientBoostingClassifier(random_state=0), StratifiedKFold(3, shuffle=True, random_state=0)
        is_fake = np.repeat([0, 1], len(seen))
        auc = cross_val_score(judge, np.vstack([unseen, fake]), is_fake, cv=folds, scoring="roc_auc").mean()
        places = np.split(_places(np.vstack([fake, seen, unseen]), mixed.is_label(table)), 3)
        near, far = (pairwise_distances_argmin_min(places[0], half, metric="manhattan")[1] for half in places[1:])
        found.append([auc, np.mean((near < far) + 0.5 * (near == far))])
    return np.array(found)


def _places(rows: np.ndarray, is_label: np.ndarray) -> np.ndarray:
    """Rank shares, and for labels flags such that another label is 1 away."""
    flags = [pd.get_dummies(column).to_numpy() / 2 for column in rows[:, is_label].T]
    return np.hstack([rankdata(rows[:, ~is_label], axis=0) / len(rows), *flags])


def drawn(train: pd.DataFrame, whole: pd.DataFrame, **parameters: Any) -> np.ndarray:
    return mixed.codes(
        av.DensityForest(random_state=0, **parameters).fit(train).sample(len(train), random_state=0), whole
    )


def _sequential_cart(train: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    """Each column is drawn from the rows in the leaf of a tree on the columns before it."""
    rows, rng = mixed.codes(train, whole), np.random.default_rng(0)
    fake = rows[rng.integers(len(rows), size=len(rows))]
    for j, is_label in list(enumerate(mixed.is_label(whole)))[1:]:
        tree = (DecisionTreeClassifier if is_label else DecisionTreeRegressor)(min_samples_leaf=5, random_state=0)
        leaves = tree.fit(rows[:, :j], rows[:, j]).apply(rows[:, :j])
        order, wanted = np.argsort(leaves), tree.apply(fake[:, :j])
        first, last = (leaves[order].searchsorted(wanted, side) for side in ("left", "right"))
        fake[:, j] = rows[order[rng.integers(first, last)], j]
    return fake


def odd_cells(data: Path, judge: Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]) -> np.ndarray:
    """For each table, how well the scores find the rows in which a number was moved half of its column's ranks."""
    found = []
    for _, whole in mixed.tables(data):
        table = mixed.shuffled(whole, 1000, rng := np.random.RandomState(0))
        spoilt, is_moved = table.copy(), np.zeros(table.shape, bool)
        for row in range(0, len(table), 20):
            j = rng.choice(np.flatnonzero(~mixed.is_label(whole)))
            column = table.iloc[:, j].to_numpy()
            rank = int(rankdata(column, "ordinal")[row]) - 1
            spoilt.iloc[row, j], is_moved[row, j] = np.sort(column)[(rank + len(table) // 2) % len(table)], True
        spoilt = spoilt.mask((rng.rand(*table.shape) < 0.05) & ~is_moved)
        found.append(roc_auc_score(is_moved.any(axis=1), judge(spoilt, whole)))
    return np.array(found)


def oddness(table: pd.DataFrame, _: pd.DataFrame, **parameters: Any) -> np.ndarray:
    return av.DensityForest(random_state=0, **parameters).fit(table).outliers(table)["score"].to_numpy()


def _for_peers(table: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    rows = mixed.codes(table, whole)
    return scale(np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows))


def _local_outlier_factor(table: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    return -LocalOutlierFactor().fit(_for_peers(table, whole)).negative_outlier_factor_


def _isolation(table: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    return -IsolationForest(random_state=0).fit(rows := _for_peers(table, whole)).score_samples(rows)


def _electricity(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "classification" / "electricity.csv.gz")


def stopping_early(data: Path) -> Iterator[Result]:
    """How far the numbers filled into 300 new rows lie from those of all the trees, over their columns' deviations."""
    found: dict[float, list[list[float]]] = {0.2: [], 0.5: []}
    for _, whole in [*mixed.tables(data), ("electricity", _electricity(data))]:
        table = mixed.shuffled(whole, 6000, rng := np.random.RandomState(0))
        model, rows = av.DensityForest(random_state=0).fit(table[300:]), table[:300]
        if joint_of(model).leaf_count <= evaluator._LARGE_FOREST:
            continue
        for share, own in found.items():
            holed = rows.mask(is_hole := rng.rand(*rows.shape) < share)
            stopped = model.impute(holed)
            with patch.object(evaluator, "_LARGE_FOREST", np.inf):
                answers = stopped, model.impute(holed), rows
            unit, counts = mixed.codes(table, whole).std(axis=0), is_hole & ~mixed.is_label(whole)
            some, every, truth = ((mixed.codes(answer, whole) / unit)[counts] for answer in answers)
            own.append([np.sqrt(np.mean(gap**2)) for gap in (some - every, some - truth, every - truth)])
    for share, own in found.items():
        moves, stopped_errors, errors = np.transpose(own)
        note = (
            f"{moves.min():.1%} to {moves.max():.1%} on {len(own)} tables; "
            f"RMSE {stopped_errors.mean():.3f}, and {errors.mean():.3f} with every tree"
        )
        yield Result(f"stopping early, {share:.0%} hidden: a filled number moves", 100 * moves.mean(), "%", note=note)


def _speed(data: Path) -> Iterator[Result]:
    table = _electricity(data)
    rows, peer = mixed.codes(table, table), RandomForestClassifier(n_jobs=2, random_state=0)
    fit = partial(av.DensityForest(n_jobs=2, random_state=0).fit, table)
    ours, theirs = best_seconds(fit, partial(peer.fit, rows[:, :-1], rows[:, -1]), repeats=2)
    note = f"{ours:.2f} s against {theirs:.2f} s"
    yield Result(
        "electricity: fit time over that of scikit-learn's classifier", ours / theirs, "×", at_most=2, note=note
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        yield Result("electricity: peak memory of that process", pool.submit(_peak, data).result(), "MB", at_most=1000)


def _peak(data: Path) -> float:
    av.DensityForest(n_jobs=2, random_state=0).fit(_electricity(data))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def tenfold(data: Path, clock: Callable[[], float] = perf_counter) -> Iterator[Result]:
    """3,000 and 30,000 rows of electricity, with a fifth of the cells hidden. Each job gets a model that is new."""
    table = _electricity(data).sample(30_000, random_state=0)
    hide = np.random.RandomState(0).rand(*table.shape) < 0.2
    table = table.mask(hide)

    def jobs(rows: pd.DataFrame) -> Iterator[tuple[str, Callable[[], Any]]]:
        model, labelled = av.DensityForest(random_state=0), rows.dropna(subset="class")
        yield "fit", partial(model.fit, rows)
        yield "impute", partial(model.impute, rows)
        yield "outliers", partial(model.outliers, rows)
        classifier = av.GenerativeForest(random_state=0).fit(labelled.drop(columns="class"), labelled["class"])
        yield "a classifier's impute", partial(classifier.impute, rows)

    for (name, small), (_, large) in zip(jobs(table[:3000]), jobs(table), strict=True):
        seconds, sizes = np.array([_cost(job, clock) for job in (small, large)]).T
        note = "{:.3g} {unit} to {:.3g} {unit}".format
        yield Result(
            f"ten times the rows: time of {name}", seconds[1] / seconds[0], "×", None, 15, note(*seconds, unit="s")
        )
        yield Result(
            f"ten times the rows: memory of {name}", sizes[1] / sizes[0], "×", None, 12, note(*sizes, unit="MB")
        )


def _cost(job: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, float]:
    """Tracing would slow the job, so a twin of it is traced."""
    twin = partial(getattr(_fresh(job.func.__self__), job.func.__name__), *job.args)
    start = clock()
    job()
    seconds = clock() - start
    tracemalloc.start()
    try:
        twin()
        return seconds, tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _fresh(model: Any) -> Any:
    """A copy that has derived nothing yet, which the model itself is then made too."""
    if not hasattr(model, "seed_"):
        return copy(model)
    return set_joint(copy(set_joint(model, joint_of(model))), joint_of(model))


def _wide() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(2000, 5)) @ rng.normal(size=(5, 500)) + rng.normal(size=(2000, 500))
    table, model = pd.DataFrame(truth).mask(is_hole := rng.random(truth.shape) < 0.2), av.DensityForest(random_state=0)
    filled: list[pd.DataFrame] = []
    jobs = partial(model.fit, table), lambda: filled.append(model.impute(table)), partial(model.outliers, table)
    for name, seconds in zip(("fit", "impute", "outliers"), best_seconds(*jobs, repeats=1), strict=True):
        yield Result(f"2,000 × 500, a fifth hidden: {name}", seconds, "s")
    error = np.linalg.norm((filled[0].to_numpy() - truth)[is_hole]) / np.linalg.norm(truth[is_hole])
    yield Result("2,000 × 500: RMSE over that of the mean", error)
