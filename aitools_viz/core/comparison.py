"""The three model families on the same binned table, by held-out log-likelihood, size and time."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.kinds import CATEGORICAL, IS_SUM
from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.learning import learn_compositional
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.learnspn.learner import learn_spn
from aitools_viz.core.reporting import collecting, track

_MOST_LABELS = 30
_MOST_EXACT = 10
"""Beyond this many columns the exact search would take most of the time."""
_TREES, _LEAF_ROWS = 30, 10

Model = GenerativeForest | Circuit | CompositionalModel


@dataclass(frozen=True)
class Score:
    """`log_likelihood` is the mean natural log of the held-out rows, and `parameters` counts the free ones."""

    family: str
    short: str
    settings: str
    log_likelihood: float
    parameters: int
    learning_seconds: float


def binned(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables as labels, by the training rows' bins. A column's rarest labels beyond 30 become one.

    A test label that training did not see becomes a hole, since every model would give its row probability 0.

    >>> _, test = binned(pd.DataFrame({"age": np.arange(50.0)}), pd.DataFrame({"age": [-3.0, 25.0, 99.0]}))
    >>> test["age"].tolist()
    [0, 2, 4]
    """
    with collecting():
        schema = tabulate(train, counts=False).schema
        known, held_out = schema.encode(train), schema.encode(test)
    columns = {}
    for variable, codes in zip(schema, np.vstack([known, held_out]).T, strict=True):
        codes = np.nan_to_num(codes, nan=-1).astype(int)
        if variable.size > _MOST_LABELS:
            counts = np.bincount(codes[: len(known)] + 1, minlength=variable.size + 1)[1:]
            ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_LABELS - 1)
            codes = np.append(ranks, -1)[codes]
        columns[variable.name] = pd.Categorical.from_codes(codes, range(min(variable.size, _MOST_LABELS)))
    both = pd.DataFrame(columns)
    return both.iloc[: len(known)], both.iloc[len(known) :]


def compare_families(train: pd.DataFrame, test: pd.DataFrame, target: Hashable) -> list[Score]:
    """A generative forest, a circuit and a compositional model, and last, as the baseline, independent columns.

    The forest needs a class, so all of them leave out the training rows without one.

    >>> import aitools_viz as av
    >>> table = av.load_dataset("asia")
    >>> *families, baseline = compare_families(table[:1000], table[1000:2000], "D")
    >>> all(score.log_likelihood > baseline.log_likelihood for score in families)
    True
    """
    if test.empty:
        raise ValueError("No rows are held out to score the models on. Raise the test share.")
    train, test = binned(train.dropna(subset=[target]), test)
    if train.shape[1] < 2:
        raise ValueError("A comparison needs at least two columns with values in them.")
    method = "exact" if train.shape[1] <= _MOST_EXACT else "stepwise"

    def forest(rows: pd.DataFrame) -> Model:
        model = GenerativeForest(n_estimators=_TREES, min_samples_leaf=_LEAF_ROWS, random_state=0)
        return model.fit(rows.drop(columns=[target]), rows[target])

    def compositional(rows: pd.DataFrame) -> Model:
        return learn_compositional(rows, method=method)

    def independent(rows: pd.DataFrame) -> Model:
        return CompositionalModel(rows, [[name] for name in rows.columns])

    learners: list[tuple[str, str, str, Callable[[pd.DataFrame], Model]]] = [
        ("Generative forest", "forest", f"{_TREES} trees, at least {_LEAF_ROWS} rows in a leaf", forest),
        ("LearnSPN circuit", "circuit", "default settings", lambda rows: learn_spn(rows, random_state=0)),
        ("Compositional", "compositional", f"lowest BIC by the {method} search", compositional),
        ("Independent", "independent", "each column on its own, as a baseline", independent),
    ]
    rehearsal = train[[*train.columns.drop(target)[:4], target]].iloc[:500]
    rehearsal = rehearsal.loc[:, rehearsal.notna().any()]
    scores = []
    # What the learners say of holes is about the binned table, which the user never sees.
    with collecting():
        for family, short, settings, learn in track(learners, "Comparing models", len(learners)):
            if rehearsal.shape[1] > 1:
                learn(rehearsal)  # so that loading or compiling its kernels is not in its time
            start = time.perf_counter()
            model = learn(train)
            seconds = time.perf_counter() - start
            fit = float(model.log_likelihood(test).mean())
            scores.append(Score(family, short, settings, fit, free_parameters(model), seconds))
    return scores


def free_parameters(model: Model) -> int:
    """Of a model of labels: each sum's weights and each leaf's probabilities, less the one that the rest fix."""
    if isinstance(model, CompositionalModel):
        return model.free_parameters
    arrays = arrays_of(model.to_circuit())
    weights = np.diff(arrays.edge_start)[IS_SUM[arrays.kind]]
    probabilities = np.diff(arrays.parameter_start)[arrays.kind == CATEGORICAL]
    return int((weights - 1).sum() + (probabilities - 1).sum())
