"""LearnSPN with its default settings: held-out likelihood beside a fully factorised model, and the time to learn."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import aitools_viz as av
from aitools_viz.core.circuits.circuit import arrays_of
from benchmarks.measure import Result

TARGETS = {"nltcs": (-6.09, None), "plants": (-13.04, 20.0)}
SEEDS = range(3)


def _factorized(train: pd.DataFrame) -> av.Circuit:
    return av.learn_spn(train, min_rows=len(train) + 1)


def _standard_splits(data: Path) -> Iterator[Result]:
    for name, (target, limit) in TARGETS.items():
        train, test = (pd.read_csv(data / "discrete" / f"{name}-{part}.csv.gz") for part in ("train", "test"))
        scores, seconds = [], []
        for seed in SEEDS:
            start = time.perf_counter()
            spn = av.learn_spn(train, random_state=seed)
            seconds.append(time.perf_counter() - start)
            scores.append(spn.log_likelihood(test).mean())
        note = f"best {max(scores):.3f}; factorised {_factorized(train).log_likelihood(test).mean():.3f}"
        yield Result(f"{name}: test log-likelihood, worst of {len(SEEDS)} seeds", min(scores), "", target, note=note)
        yield Result(
            f"{name}: learning, slowest seed", max(seconds), "s", at_most=limit, note=f"{len(arrays_of(spn)):,} nodes"
        )


def _gain(table: pd.DataFrame) -> float:
    """By three-fold cross-validation. A row outside the domain is impossible under both models, and is left out."""
    folds, gains = np.random.default_rng(0).permutation(len(table)) % 3, []
    for fold in range(3):
        train, test = table[folds != fold], table[folds == fold]
        baseline = _factorized(train).log_likelihood(test)
        possible = np.isfinite(baseline)
        gains.extend(av.learn_spn(train, random_state=0).log_likelihood(test[possible]) - baseline[possible])
    return float(np.mean(gains))


def run(data: Path) -> Iterator[Result]:
    tables = {name: av.load_dataset(name) for name in ("iris", "penguins", "moons")}
    tables |= {path.name.split(".")[0]: pd.read_csv(path) for path in sorted((data / "classification").iterdir())}
    # The small tables come first, so that the kernels are compiled before anything is timed.
    for name, table in tables.items():
        yield Result(f"{name}: held-out log-likelihood above a factorised model", _gain(table), "nats", at_least=0)
    yield from _standard_splits(data)
