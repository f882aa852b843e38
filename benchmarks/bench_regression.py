"""Numeric targets on the mixed tables, beside scikit-learn's forest and quantile-forest, and the speed of a fit."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aitools_viz as av
from benchmarks import mixed
from benchmarks.measure import Result, best_seconds

LEVELS = np.linspace(0.05, 0.95, 10)
Answer = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray | None]]
"""From rows to their means, and their quantiles at the levels."""


def run(data: Path) -> Iterator[Result]:
    ours, plain, forest, quantile = (scores(data, fit) for fit in (generative, _plain, _scikit_learn, _quantile_forest))
    note = f"scikit-learn {forest[0, 0]:.3f}, quantile-forest {quantile[0, 0]:.3f}"
    yield Result("RMSE, complete rows", ours[0, 0], at_most=1.015 * forest[0, 0], note=note)
    yield Result("RMSE, complete rows, RandomForestRegressor", plain[0, 0], at_most=1.015 * forest[0, 0])
    note = f"scikit-learn {forest[1, 0]:.3f}, KNNImputer and quantile-forest {quantile[1, 0]:.3f}"
    yield Result("RMSE, 30% hidden", ours[1, 0], at_most=0.675, note=f"{note}, RandomForestRegressor {plain[1, 0]:.3f}")
    for row, (rows, most) in enumerate((("complete rows", 0.55), ("30% hidden", 0.63))):
        yield Result(
            f"pinball loss, {rows}", ours[row, 1], at_most=most, note=f"quantile-forest {quantile[row, 1]:.3f}"
        )
        yield Result(
            f"90% intervals hold, {rows}", ours[row, 2], "%", 87, 94, f"quantile-forest {quantile[row, 2]:.1f}"
        )
    yield from _speed(data)


def scores(data: Path, fit: Callable[[pd.DataFrame, pd.Series, pd.DataFrame], Answer]) -> np.ndarray:
    """(complete, hidden) by (RMSE, pinball loss, coverage), as means over the tables."""
    found = []
    for _, table in mixed.tables(data):
        rng, X, y = np.random.RandomState(0), table.iloc[:, :-1], table.iloc[:, -1]
        is_test = rng.permutation(len(table)) % 4 == 0
        answer, test, truth = fit(X[~is_test], y[~is_test], X), X[is_test], y[is_test].to_numpy()
        usual = _pinball(truth, np.quantile(y[~is_test], LEVELS)[None])
        for rows in test, test.mask(rng.rand(*test.shape) < 0.3):
            means, quantiles = answer(rows)
            found.append([np.sqrt(np.mean((means - truth) ** 2)) / truth.std(), np.nan, np.nan])
            if quantiles is not None:
                holds = (quantiles[:, 0] <= truth) & (truth <= quantiles[:, -1])
                found[-1][1:] = _pinball(truth, quantiles) / usual, 100 * holds.mean()
    return np.reshape(found, (-1, 2, 3)).mean(axis=0)


def _pinball(truth: np.ndarray, quantiles: np.ndarray) -> float:
    gaps = truth[:, None] - quantiles
    return float(np.maximum(LEVELS * gaps, (LEVELS - 1) * gaps).mean())


def generative(X: pd.DataFrame, y: pd.Series, _: pd.DataFrame, **parameters: object) -> Answer:
    model = av.GenerativeForestRegressor(random_state=0).set_params(**parameters).fit(X, y)
    return lambda rows: (model.predict(rows), model.predict_distribution(rows, y.name).quantile(LEVELS))


def _plain(X: pd.DataFrame, y: pd.Series, _: pd.DataFrame) -> Answer:
    model = av.RandomForestRegressor(random_state=0).fit(X, y)
    return lambda rows: (model.predict(rows), None)


def _scikit_learn(X: pd.DataFrame, y: pd.Series, whole: pd.DataFrame) -> Answer:
    model = RandomForestRegressor(n_jobs=2, random_state=0).fit(mixed.codes(X, whole), y)
    return lambda rows: (model.predict(mixed.codes(rows, whole)), None)


def _quantile_forest(X: pd.DataFrame, y: pd.Series, whole: pd.DataFrame) -> Answer:
    from quantile_forest import RandomForestQuantileRegressor

    filler = make_pipeline(StandardScaler(), KNNImputer())
    model = RandomForestQuantileRegressor(
        min_samples_leaf=3, max_features=0.5, max_samples_leaf=None, n_jobs=2, random_state=0
    )
    model.fit(filler.fit_transform(mixed.codes(X, whole)), y)

    def answer(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        filled = filler.transform(mixed.codes(rows, whole))
        return model.predict(filled, "mean"), model.predict(filled, LEVELS.tolist())

    return answer


def _speed(data: Path) -> Iterator[Result]:
    table = pd.read_csv(data / "classification" / "electricity.csv.gz")
    X, y = table.drop(columns="nswprice"), table["nswprice"]
    for name, more in ("leaves of 1", {"min_samples_leaf": 1}), ("leaves of 5", {"min_samples_leaf": 5}):
        settings = {"n_estimators": 40, "n_jobs": 2, "random_state": 0, **more}
        ours = partial(av.RandomForestRegressor(**settings).fit, X, y)
        mine, peer = best_seconds(ours, partial(RandomForestRegressor(**settings).fit, mixed.codes(X, X), y), repeats=2)
        note = f"{mine:.3g} s against {peer:.3g} s"
        yield Result(f"electricity, {name}: fit, speed-up over scikit-learn", peer / mine, "×", at_least=3, note=note)
