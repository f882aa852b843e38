"""Generative forests: classifying with holes, filling holes, synthetic rows, and speed and memory on a large table."""

import multiprocessing
import resource
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aitools_viz as av
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.questions.density import posteriors, schema_of
from benchmarks.measure import Result, best_seconds

TABLES = "diabetes", "wdbc", "vehicle", "german", "cmc", "banknote", "vowel"
LARGE = {"n_estimators": 100, "min_samples_leaf": 5, "n_jobs": 2, "random_state": 0}


def run(data: Path) -> Iterator[Result]:
    yield from missing_values(data)
    yield from imputation(data)
    yield from synthetic_rows(data)
    yield from speed(data)


def missing_values(data: Path) -> Iterator[Result]:
    """Train on complete rows, and classify rows with 30% of their cells hidden, over five folds."""
    scores = []
    for name in TABLES:
        X, y = _load(data, name)
        fold, hide = _folds_and_holes(X)
        codes, holed, right = _codes(X), X.mask(hide), np.zeros((3, len(X)))
        for k in range(5):
            train, test = fold != k, fold == k
            ours = av.GenerativeForest(random_state=0).fit(X[train], y[train])
            forest = RandomForestClassifier(random_state=0)
            peers = make_pipeline(StandardScaler(), KNNImputer(n_neighbors=7), forest), forest
            guesses = [peer.fit(codes[train], y[train]).predict(np.where(hide, np.nan, codes)[test]) for peer in peers]
            right[:, test] = np.array([ours.predict(holed[test]), *guesses]) == y[test].to_numpy()
        scores.append(100 * right.mean(axis=1))
        yield _accuracies(name, scores[-1])
    yield _accuracies("mean", np.mean(scores, axis=0), 79.0)


def imputation(data: Path) -> Iterator[Result]:
    """Train with 30% of the cells hidden, and fill them. Every method sees the class."""
    errors, accuracies = [], []
    for name in TABLES:
        X, y = _load(data, name)
        hide, schema = _folds_and_holes(X)[1], Schema.infer(X)
        truth, holed, is_number = schema.encode(X), X.mask(hide), schema.sizes == 0
        table = holed.assign(**{y.name: y})
        ours = schema.encode(av.GenerativeForest(random_state=0).fit(holed, y).impute(table))
        numbers = np.column_stack([schema.encode(holed), pd.get_dummies(y)])
        scaler = StandardScaler().fit(numbers)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peers = [
                scaler.inverse_transform(imputer.fit_transform(scaler.transform(numbers)))[:, : len(schema)]
                for imputer in (KNNImputer(n_neighbors=7), IterativeImputer(random_state=0))
            ]
        gaps = [((filled - truth) / truth.std(axis=0))[hide & is_number] for filled in (ours, *peers)]
        errors.append([np.sqrt(np.mean(gap**2)) for gap in gaps])
        if not is_number.all():
            guesses = ours, schema.encode(holed.mode()[:1]), *(filled.round() for filled in peers)
            accuracies.append([100 * (guess == truth)[hide & ~is_number].mean() for guess in guesses])
    ours, knn, iterative = np.mean(errors, axis=0)
    note = f"KNNImputer {knn:.3f}, IterativeImputer {iterative:.3f}"
    yield Result("imputation, standardised RMSE", ours, at_most=knn, note=note)
    ours, common, knn, iterative = np.mean(accuracies, axis=0)
    note = f"most common label {common:.1f}; on rounded codes KNNImputer {knn:.1f}, IterativeImputer {iterative:.1f}"
    yield Result("imputation, labels right", ours, "%", at_least=common, note=note)


def synthetic_rows(data: Path) -> Iterator[Result]:
    """How well boosted trees tell samples from the unseen half of a table, over five halvings. 0.5 is not at all."""
    for name, target in ("banknote", 0.66), ("wdbc", 0.88):
        X, y = _load(data, name)
        for leaves in "factorized", "learnspn":
            scores = [_detection(X, y, leaves, seed) for seed in range(5)]
            at_most, note = target if leaves == "learnspn" else None, f"from {min(scores):.2f} to {max(scores):.2f}"
            yield Result(f"synthetic {name}, {leaves} leaves", np.mean(scores), "AUC", at_most=at_most, note=note)


def speed(data: Path) -> Iterator[Result]:
    X, y = _load(data, "electricity")
    codes, peer = _codes(X), RandomForestClassifier(**LARGE)
    av.GenerativeForest(n_estimators=2).fit(X[:100], y[:100]).sample(1)
    ours, theirs = best_seconds(lambda: _fit_and_draw(X, y), lambda: peer.fit(codes, y))
    note = f"scikit-learn's fit alone {theirs:.2f} s"
    yield Result("electricity: fit, convert, draw 100,000 rows", ours, "s", at_most=theirs, note=note)
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        peak = pool.submit(_peak_megabytes, data).result()
    yield Result("electricity: peak memory of that process", peak, "MB", at_most=1000)

    fold, hide = _folds_and_holes(X)
    train, test = fold != 0, np.flatnonzero(fold == 0)[:2000]
    model = av.GenerativeForest(**LARGE).fit(X[train], y[train])
    pipeline = make_pipeline(StandardScaler(), KNNImputer(n_neighbors=7), peer).fit(codes[train], y[train])
    holed, holed_codes = X.mask(hide).iloc[test], np.where(hide, np.nan, codes)[test]
    ours, theirs = best_seconds(lambda: model.predict(holed), lambda: pipeline.predict(holed_codes))
    right = model.score(holed, y.iloc[test]), pipeline.score(holed_codes, y.iloc[test])
    note = f"{ours:.2f} s against KNNImputer and a forest's {theirs:.2f} s; {right[0]:.1%} right against {right[1]:.1%}"
    yield Result("electricity: classify 2,000 rows with holes", theirs / ours, "× as fast", at_least=8, note=note)

    X, y = _load(data, "wdbc")
    model = av.GenerativeForest(random_state=0).fit(X, y)
    (seconds,) = best_seconds(lambda: posteriors(model, {"V1": (12, 15)}, schema_of(model).names))
    yield Result("wdbc: all 31 posteriors given a range", 1000 * seconds, "ms", at_most=50)


def _load(data: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(next((data / "classification").glob(f"{name}.csv*")))
    return table.iloc[:, :-1], table.iloc[:, -1]


def _codes(table: pd.DataFrame) -> np.ndarray:
    return Schema.infer(table).encode(table)


def _folds_and_holes(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.RandomState(0)
    return rng.permutation(len(X)) % 5, rng.rand(*X.shape) < 0.3


def _accuracies(name: str, scores: np.ndarray, target: float | None = None) -> Result:
    note = f"KNNImputer and a forest {scores[1]:.1f}, scikit-learn's forest on the holes {scores[2]:.1f}"
    return Result(f"accuracy with 30% missing, {name}", scores[0], "%", at_least=target, note=note)


def _detection(X: pd.DataFrame, y: pd.Series, leaves: str, seed: int) -> float:
    is_seen = np.random.RandomState(seed).permutation(len(X)) % 2 == 0
    model = av.GenerativeForest(leaves=leaves, random_state=seed).fit(X[is_seen], y[is_seen])
    real = X.assign(**{y.name: y})[~is_seen]
    both = _codes(pd.concat([real, model.sample(len(real), random_state=seed)], ignore_index=True))
    judge, folds = HistGradientBoostingClassifier(random_state=0), StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(judge, both, np.repeat([0, 1], len(real)), cv=folds, scoring="roc_auc").mean()


def _fit_and_draw(X: pd.DataFrame, y: pd.Series) -> None:
    av.GenerativeForest(**LARGE).fit(X, y).sample(100_000, random_state=0)


def _peak_megabytes(data: Path) -> float:
    _fit_and_draw(*_load(data, "electricity"))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
