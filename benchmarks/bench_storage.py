"""Saving and loading the generative forest of a large table, beside pickle, which checks nothing."""

import multiprocessing
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aitools_viz as av
from benchmarks.measure import Result, best_seconds


def run(data: Path) -> Iterator[Result]:
    table = pd.read_csv(data / "classification" / "electricity.csv.gz")
    rows = table.iloc[::200].mask(np.random.RandomState(0).rand(*table.iloc[::200].shape) < 0.3)
    for leaf in 5, 1:
        name = f"electricity's generative forest, min_samples_leaf={leaf}"
        model = av.GenerativeForest(min_samples_leaf=leaf, random_state=0).fit(table.iloc[:, :-1], table.iloc[:, -1])
        with tempfile.TemporaryDirectory() as folder:
            yield from _measure(name, model, rows, Path(folder))


def _measure(name: str, model: Any, rows: pd.DataFrame, folder: Path) -> Iterator[Result]:
    ours, theirs = folder / "model.avz", folder / "model.pickle"
    saving, pickling = best_seconds(lambda: av.save(model, ours), lambda: _pickle(model, theirs))
    yield Result(f"{name}: save", saving, "s", at_most=3, note=f"pickle {pickling:.2f} s, both flushed to disk")
    loading, unpickling = best_seconds(lambda: av.load(ours), lambda: pickle.loads(theirs.read_bytes()))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        first = pool.submit(_first_load, ours).result()
    note = f"pickle {unpickling:.2f} s; ours as a process's first, with its imports, {first:.2f} s"
    yield Result(f"{name}: load", loading, "s", at_most=3, note=note)
    note = f"pickle {theirs.stat().st_size / 1e6:.0f} MB"
    yield Result(f"{name}: file", ours.stat().st_size / 1e6, "MB", at_most=60, note=note)
    changed = np.count_nonzero(av.load(ours).log_likelihood(rows) != model.log_likelihood(rows))
    yield Result(f"{name}: likelihoods that changed", changed, at_most=0, note=f"of {len(rows)}")


def _pickle(model: object, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)
        file.flush()
        os.fsync(file.fileno())


def _first_load(path: Path) -> float:
    start = time.perf_counter()
    av.load(path)
    return time.perf_counter() - start
