"""Structure searches: the exact ones against the clock, and the stepwise one against pyAgrum's hill climbing."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyagrum as gum

import aitools_viz as av
from benchmarks.measure import Result, best_seconds


def run(data: Path) -> Iterator[Result]:
    reinis, asia = av.load_dataset("reinis"), av.load_dataset("asia")
    av.exhaustive_search(reinis), av.learn_compositional(reinis), av.stepwise_search(reinis)  # Compile the kernels.
    alarm = pd.read_csv(data / "discrete" / "alarm.csv.gz", dtype=str)

    searches = []
    (seconds,) = best_seconds(lambda: searches.append(av.exhaustive_search(asia)), repeats=1)
    yield Result("exhaustive search on ASIA", seconds, "s", at_most=30, note=f"{searches[0].examined:,} models")
    twelve, fourteen = best_seconds(*(lambda n=n: av.learn_compositional(alarm.iloc[:, :n]) for n in (12, 14)))
    yield Result("exact BIC optimum, 12 columns of alarm", twelve, "s", at_most=30)
    yield Result("exact BIC optimum, 14 columns of alarm", fourteen, "s")

    train, test = alarm[:16_000], alarm[16_000:]
    search = av.stepwise_search(train)
    yield Result("alarm, held-out log-likelihood: stepwise", search.best.log_likelihood(test).mean(), at_least=-11.01)
    yield Result("alarm, held-out log-likelihood: Chow–Liu", search.model(0).log_likelihood(test).mean())
    free = av.stepwise_search(train, decomposable=False).best.log_likelihood(test).mean()
    yield Result("alarm, held-out log-likelihood: decomposable=False", free, at_least=-10.93)
    network = _hill_climb(train, 1)
    yield Result("alarm, held-out log-likelihood: pyAgrum", _mean_log(network, test), note="any Bayesian network")
    # pyAgrum can be far slower on two threads than on one, so it gets the better of the two.
    ours, networks, *peer = best_seconds(
        lambda: av.learn_compositional(train),
        lambda: av.stepwise_search(train, decomposable=False).best,
        lambda: _hill_climb(train, 1),
        lambda: _hill_climb(train, 2),
        repeats=5,
    )
    theirs = min(peer)
    for name, seconds, most in ("learning time", ours, 0.1), ("decomposable=False, time", networks, 0.5):
        note = f"{seconds:.3f} s against {theirs:.3f} s"
        yield Result(f"alarm, {name} as a share of pyAgrum's", seconds / theirs, at_most=most, note=note)

    wide = _random_network(variables=1000, rows=5000)
    (seconds,) = best_seconds(lambda: av.learn_compositional(wide), repeats=1)
    yield Result("stepwise search, 1,000 binary variables by 5,000 rows", seconds, "s", at_most=60)


def _hill_climb(table: pd.DataFrame, threads: int) -> Any:
    gum.setNumberOfThreads(threads)
    learner = gum.BNLearner(table)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useSmoothingPrior(1)
    return learner.learnBN()


def _mean_log(network: Any, table: pd.DataFrame) -> float:
    state, total = network.completeInstantiation(), 0.0
    for row in table.to_dict("records"):
        state.fromdict(row)
        total += network.log2JointProbability(state)
    return total * math.log(2) / len(table)


def _random_network(variables: int, rows: int) -> pd.DataFrame:
    """A sample of a Bayesian network in which each variable has up to three parents among the twenty before it."""
    rng = np.random.default_rng(0)
    columns = np.zeros((variables, rows), np.int8)
    for j in range(variables):
        parents = rng.choice(range(max(0, j - 20), j), min(j, 3), replace=False).astype(int)
        chances = rng.beta(0.5, 0.5, 2 ** len(parents))
        columns[j] = rng.random(rows) < chances[2 ** np.arange(len(parents)) @ columns[parents]]
    return pd.DataFrame(columns.T).add_prefix("x")
