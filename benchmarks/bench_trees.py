"""Random forests beside scikit-learn's, with 100 trees, min_samples_leaf=5 and two threads on both sides."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import aitools_viz as av
from aitools_viz.core.trees.estimators import fit_of
from benchmarks.measure import Result, best_seconds

SETTINGS: dict[str, Any] = {"n_estimators": 100, "min_samples_leaf": 5, "n_jobs": 2, "random_state": 0}


def run(data: Path) -> Iterator[Result]:
    table = pd.read_csv(data / "classification" / "electricity.csv.gz")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    av.RandomForest(2).fit(X[:100], y[:100]).predict(X[:100])
    yield from _beside_scikit_learn("electricity", X, y, test_size=0.25, targets=(6, 3, 3))
    yield from _beside_scikit_learn(
        "7,500 × 500", *_generated(15_000, 500, informative=30), test_size=0.5, targets=(3, 1.5)
    )
    yield from _beside_scikit_learn("7,500 × 500 of 0 and 1", *_sparse(15_000, 500), test_size=0.5, targets=(4, 2))
    yield from _beside_ydf(table)
    yield from _tenfold("electricity", X, y)
    yield from _tenfold("15,000 × 500", *_generated(15_000, 500, informative=30))
    yield from _tenfold("200,000 × 20", *_generated(200_000, 20, informative=10))
    yield from _many_labels()
    yield from _stepping(X, y)


def _generated(rows: int, columns: int, informative: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = make_classification(rows, columns, n_informative=informative, random_state=0)
    return pd.DataFrame(X).add_prefix("v"), pd.Series(y)


def _sparse(rows: int, columns: int) -> tuple[pd.DataFrame, pd.Series]:
    """Like words in texts: about one cell in twenty is 1, and a few columns are far more common than the rest."""
    rng = np.random.default_rng(0)
    X = (rng.random((rows, columns)) < 0.03 * rng.lognormal(0, 1, columns)).astype(float)
    scores = X @ rng.normal(size=columns)
    return pd.DataFrame(X).add_prefix("v"), pd.Series(scores > np.median(scores))


def _beside_scikit_learn(
    name: str, X: pd.DataFrame, y: pd.Series, test_size: float, targets: tuple[float, ...]
) -> Iterator[Result]:
    """The best time and the mean accuracy of three seeds, since a seed alone moves the accuracy by half a point.

    The targets are for `fit`, for predicting the test rows, and if there is a third, for predicting the whole table.
    """
    coded = X.apply(lambda column: column if column.dtype.kind == "f" else pd.factorize(column, sort=True)[0])
    parts = train_test_split(X, coded, y, test_size=test_size, random_state=0)
    train, test, coded_train, coded_test, y_train, y_test = parts
    jobs = ["fit", "predict_proba", f"predict_proba of all {len(X):,} rows"][: len(targets)]
    seconds, scores = [], []
    for seed in range(3):
        settings = SETTINGS | {"random_state": seed}
        ours, theirs = av.RandomForest(**settings), RandomForestClassifier(**settings)
        own = [best_seconds(partial(ours.fit, train, y_train), partial(theirs.fit, coded_train, y_train), repeats=1)]
        for rows, coded_rows in [(test, coded_test), (X, coded)][: len(targets) - 1]:
            own.append(best_seconds(partial(ours.predict_proba, rows), partial(theirs.predict_proba, coded_rows)))
        seconds.append(own)
        scores.append([ours.score(test, y_test), theirs.score(coded_test, y_test)])
    for job, (mine, peer), target in zip(jobs, np.min(seconds, axis=0), targets, strict=True):
        note = f"{mine:.3g} s against {peer:.3g} s"
        yield Result(f"{name}: {job}, speed-up over scikit-learn", peer / mine, "×", at_least=target, note=note)
    mine, peer = 100 * np.mean(scores, axis=0)
    note = f"{mine:.2f}% against {peer:.2f}%"
    yield Result(f"{name}: test accuracy above scikit-learn's", mine - peer, "pt", at_least=-0.5, note=note)


def _beside_ydf(table: pd.DataFrame) -> Iterator[Result]:
    """YDF's forest, with trees as deep as ours and averaged in the same way."""
    import ydf

    train, test = train_test_split(table, test_size=0.25, random_state=0)
    options = {"min_examples": 5, "max_depth": -1, "winner_take_all": False, "compute_oob_performances": False}
    learner, ours = (
        ydf.RandomForestLearner("class", num_trees=100, num_threads=2, **options),
        av.RandomForest(**SETTINGS),
    )
    trained = []
    fits = best_seconds(
        partial(ours.fit, train.drop(columns="class"), train["class"]),
        lambda: trained.append(learner.train(train, verbose=0)),
    )
    answers = best_seconds(partial(ours.predict_proba, test), partial(trained[0].predict, test, num_threads=2))
    for job, (mine, peer) in ("fit", fits), ("predict_proba", answers):
        yield Result(
            f"electricity: {job}, speed-up over YDF", peer / mine, "×", note=f"{mine:.3g} s against {peer:.3g} s"
        )
    mine, peer = 100 * ours.score(test, test["class"]), 100 * trained[0].evaluate(test).accuracy
    yield Result("electricity: test accuracy above YDF's", mine - peer, "pt", note=f"{mine:.2f}% against {peer:.2f}%")


def _tenfold(name: str, X: pd.DataFrame, y: pd.Series) -> Iterator[Result]:
    tenth = X.sample(frac=0.1, random_state=0).index
    fits = [partial(av.RandomForest(**SETTINGS).fit, *part) for part in ((X.loc[tenth], y[tenth]), (X, y))]
    small, large = best_seconds(*fits, repeats=2)
    note = f"{small:.3g} s to {large:.3g} s"
    yield Result(f"{name}: fit time over that of a tenth of the rows", large / small, "×", at_most=15, note=note)
    small, large = map(_peak_megabytes, fits)
    note = f"{small:.3g} MB to {large:.3g} MB"
    yield Result(f"{name}: peak memory over that of a tenth of the rows", large / small, "×", at_most=12, note=note)


def _peak_megabytes(job: Any) -> float:
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _many_labels() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=20_000)
    X = pd.DataFrame({"label": codes.astype(str), "noise": rng.random(len(codes))})
    y = np.where(rng.random(len(codes)) < 0.8, rng.integers(15, size=1000)[codes], rng.integers(15, size=len(codes)))
    (seconds,) = best_seconds(partial(av.RandomForest(**SETTINGS).fit, X, y), repeats=1)
    yield Result("20,000 rows, 1,000 labels, 15 classes: fit", seconds, "s")


def _stepping(X: pd.DataFrame, y: pd.Series) -> Iterator[Result]:
    grower = av.grow_tree(X, y, max_features=2, random_state=0)
    (finish,) = best_seconds(grower.finish, repeats=1)
    name, steps = f"electricity, a tree of {len(fit_of(grower.model).tree):,} nodes", len(grower.history)
    rewind, _ = best_seconds(partial(grower.seek, steps // 2), partial(grower.seek, steps))
    yield Result(f"{name}: finish", finish, "s", at_most=0.5)
    yield Result(f"{name}: rewind half way", rewind, "s", at_most=0.5)
