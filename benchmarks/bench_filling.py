"""Filling beside missForest, the coverage of multiple imputation, and how the imputer scales."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import aitools_viz as av
from benchmarks import mixed
from benchmarks.measure import Result

SEEDS = 200
Filler = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]


def miss_forest(holed: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """Four rounds of scikit-learn's forests, from means and modes."""
    rows, labels = mixed.codes(holed, truth), mixed.is_label(truth)
    holes, codes = np.isnan(rows), pd.DataFrame(rows)
    rows = np.where(holes, np.where(labels, codes.mode().iloc[0], codes.mean()), rows)
    for j in [*np.argsort(holes.sum(axis=0))] * 4:
        forest = (RandomForestClassifier if labels[j] else RandomForestRegressor)(max_features="sqrt", random_state=0)
        others, own = np.delete(rows, j, axis=1), holes[:, j]
        rows[own, j] = forest.fit(others[~own], rows[~own, j]).predict(others[own])
    return rows


def imputer(holed: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    return mixed.codes(av.Imputer(0, n_jobs=1).fit_transform(holed), truth)


def density_forest(holed: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    return mixed.codes(av.DensityForest(random_state=0, n_jobs=1).fit(holed).impute(holed), truth)


def measured(fill: Filler, data: Path) -> pd.DataFrame:
    found = {}
    for name, table in mixed.tables(data):
        (truth, holed), start = mixed.with_holes(table), time.process_time()
        filled = fill(holed, truth)
        found[name] = time.process_time() - start, *mixed.filling_scores(filled, truth, holed)
    return pd.DataFrame(found, ["seconds", "error", "right"]).T


def simulated(seed: int, interaction: float, everywhere: bool) -> pd.DataFrame:
    """x is hidden the more often the greater y is. With `everywhere`, so is a seventh of z and of y, at random."""
    rng = np.random.default_rng(seed)
    x, z = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 400).T
    y = x + z / 2 + interaction * x * z + rng.normal(size=400)
    lacks_z, lacks_y = rng.random((2, 400)) < everywhere / 7
    # A hole that depended on a hidden y would not be missing at random.
    lacks_x = rng.random(400) < 1 / (1 + np.exp(0.8 - 0.8 * np.where(lacks_y, 0, y)))
    return pd.DataFrame({"x": x, "z": z, "y": y}).mask(np.column_stack([lacks_x, lacks_z, lacks_y]))


def pooled(interaction: float, everywhere: bool, seeds: int = SEEDS) -> tuple[float, float]:
    """The bias of the slope of x, or of the interaction if there is one, and how often its interval holds the truth."""
    found, truth = [], interaction or 1.0
    for seed in range(seeds):
        estimates, variances = [], []
        for table in av.multiple_impute(simulated(seed, interaction, everywhere), 10, seed):
            x, z, y = table.to_numpy().T
            terms = np.column_stack([x * z] * bool(interaction) + [x, z, np.ones(len(x))])
            inverse, freedom = np.linalg.inv(terms.T @ terms), len(x) - terms.shape[1]
            estimates.append(slopes := inverse @ terms.T @ y)
            variances.append(np.diag(inverse) * np.sum((y - terms @ slopes) ** 2) / freedom)
        found.append(av.pool(estimates, variances, freedom).iloc[0])
    rows = pd.DataFrame(found)
    return rows["estimate"].mean() - truth, 100 * ((rows["low"] <= truth) & (truth <= rows["high"])).mean()


def _filling(data: Path) -> Iterator[Result]:
    fillers, peer = {"Imputer": imputer, "DensityForest": density_forest}, measured(miss_forest, data)
    yield Result("missForest: RMSE over the mean's", peer["error"].mean())
    yield Result("missForest: labels right", peer["right"].mean(), "%")
    yield Result("missForest: processor time", peer["seconds"].sum(), "s")
    for (name, fill), error, points in zip(fillers.items(), (0.98, 1.05), (0, -3), strict=True):
        fill(*mixed.with_holes(next(mixed.tables(data))[1].head(200))[::-1])  # loads the kernels
        own = measured(fill, data)
        ratio, lead = own["error"].mean() / peer["error"].mean(), own["right"].mean() - peer["right"].mean()
        yield Result(f"{name}: RMSE over missForest's", ratio, "×", at_most=error, note=f"{own['error'].mean():.3f}")
        yield Result(f"{name}: more labels right", lead, "pts", at_least=points, note=f"{own['right'].mean():.1f}%")
        share, seconds = own["seconds"].sum() / peer["seconds"].sum(), f"{own['seconds'].sum():.1f} s"
        yield Result(f"{name}: time over missForest's", share, "×", at_most=0.2, note=seconds)


def scaling(data: Path) -> Iterator[Result]:
    table, costs = pd.read_csv(next((data / "classification").glob("electricity*"))), []
    for rows in 3000, 30_000:
        holed = table.sample(rows, random_state=0)
        holed, start = holed.mask(np.random.RandomState(1).rand(*holed.shape) < 0.2), time.process_time()
        av.Imputer(0, n_jobs=1).fit_transform(holed)
        seconds = time.process_time() - start
        tracemalloc.start()
        av.Imputer(0, n_jobs=1).fit_transform(holed)
        costs.append((seconds, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    (seconds, size), (more_seconds, more_size) = costs
    name = "Imputer, 30,000 rows over 3,000"
    yield Result(f"{name}: time", more_seconds / seconds, "×", at_most=15, note=f"{more_seconds:.1f} s")
    yield Result(f"{name}: memory", more_size / size, "×", at_most=12, note=f"{more_size:.0f} MB")


def run(data: Path) -> Iterator[Result]:
    yield from _filling(data)
    for everywhere in False, True:
        for interaction in 0.0, 0.5:
            bias, coverage = pooled(interaction, everywhere, SEEDS // (1 + everywhere))
            name = f"multiple_impute, {'interaction' if interaction else 'slope'}{', holes everywhere' * everywhere}"
            yield Result(f"{name}: bias", bias, at_least=-0.05, at_most=0.05)
            yield Result(f"{name}: coverage", coverage, "%", at_least=90)
    yield from scaling(data)
