"""Which model is for which job: each one's predictions, fills and draws on held-out rows, and its likelihood."""

import math
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.kinds import CATEGORICAL, IS_SUM
from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.learning import learn_compositional
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.data.profile import kind_of
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.filling.imputer import Imputer
from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.forest import GenerativeForest, GenerativeForestRegressor
from aitools_viz.core.learnspn.learner import learn_spn
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import collecting, quiet, track
from aitools_viz.core.synthetic import telling

_MOST_LABELS = 30
_MOST_EXACT = 10
"""Beyond this many columns the exact search would take most of the time."""
_TREES, _LEAF_ROWS = 50, 3
_HIDDEN_SHARE, _MOST_TESTED = 0.2, 1000
MOST_CLOSENESS = 0.75
"""Rows that lie closer to the training rows are near copies, however well they pass for real."""
_MADE_FOR = {"predicting": "forest", "filling": "imputer", "drawing": "density forest"}


class Mark(NamedTuple):
    """A job's figure, the same as a loss, and about its standard error."""

    value: float
    loss: float
    error: float


@dataclass(frozen=True)
class Score:
    """`marks` has the jobs that could be scored.

    "predicting" is the accuracy, or a number's RMSE. "filling" is the share of the mean's or mode's error that is
    removed, averaged over the columns. "drawing" is the AUC of telling drawn rows from held-out ones.
    """

    family: str
    short: str
    settings: str
    marks: Mapping[str, Mark]
    closeness: float
    log_likelihood: float
    """The mean natural log of the held-out rows, by the same model of the binned table. NaN without a density."""
    parameters: int
    """The free ones of that model."""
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


class _Trial:
    """The held-out rows, and the cells of theirs that every model must fill."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame, target: Hashable) -> None:
        self.schema, self.target = Schema.to_learn(train, None), target
        self.known, self.truth = self.schema.encode(train), self.schema.encode(test[:_MOST_TESTED])
        lots = np.random.default_rng(0).random(self.truth.shape)
        self.is_hidden = (lots < _HIDDEN_SHARE) & ~np.isnan(self.truth) & ~np.isnan(self.known).all(axis=0)
        self.usual = np.array(
            [
                column.mode().min() if size else column.mean()
                for (_, column), size in zip(pd.DataFrame(self.known).items(), self.schema.sizes, strict=True)
            ]
        )

    def marks(self, model: Imputer | DensityModel, is_baseline: bool) -> tuple[dict[str, Mark], float]:
        """Also the closeness of its draws."""
        marks, closeness = {}, math.nan
        if self.target is not None:
            j = self.schema.position(self.target)
            marks["predicting"] = self._predicting(j, self.usual[j] if is_baseline else self._predicted(model, j))
        marks["filling"] = self._filling(self.usual if is_baseline else self._filled(model, self.is_hidden))
        if isinstance(model, DensityModel):
            drawn, rng = self.schema.encode(model.sample(len(self.truth), random_state=0)), np.random.default_rng(0)
            auc = telling.auc(self.schema, self.truth, drawn, rng)
            marks["drawing"] = Mark(auc, max(auc, 0.5), (4 * len(drawn)) ** -0.5)
            closeness = telling.distances(self.schema, self.known, drawn, self.truth, rng).closeness
        return {job: mark for job, mark in marks.items() if not math.isnan(mark.value)}, closeness

    def _filled(self, model: Imputer | DensityModel, is_hidden: np.ndarray) -> np.ndarray:
        rows = self.schema.decode(np.where(is_hidden, np.nan, self.truth))
        return self.schema.encode(model.transform(rows) if isinstance(model, Imputer) else model.impute(rows))

    def _predicted(self, model: Imputer | DensityModel, j: int) -> np.ndarray:
        if isinstance(model, Imputer) or not self.schema.is_number[j]:
            return self._filled(model, np.arange(len(self.schema)) == j)[:, j]
        return self.schema[j].encode(
            pd.Series(model.predict_distribution(self.schema.decode(self.truth), self.target).mean)
        )

    def _predicting(self, j: int, predicted: Any) -> Mark:
        gaps = (self.truth[:, j] - predicted)[~np.isnan(self.truth[:, j])]
        if not len(gaps):
            return Mark(math.nan, math.nan, math.nan)
        loss = self._loss(j, gaps)
        if self.schema.is_number[j]:
            return Mark(loss, loss, loss / math.sqrt(2 * len(gaps)))
        # With one more row wrong and one more right, so that a perfect score is not taken for certain.
        share = (loss * len(gaps) + 1) / (len(gaps) + 2)
        return Mark(1 - loss, loss, math.sqrt(share * (1 - share) / len(gaps)))

    def _filling(self, filled: np.ndarray) -> Mark:
        ours, plain, shares = self.truth - filled, self.truth - self.usual, []
        for j, hidden in enumerate(self.is_hidden.T):
            if hidden.any() and (baseline := self._loss(j, plain[hidden, j])):
                # A label that is nearly always the same would otherwise let two cells outweigh all other columns.
                shares.append(min(self._loss(j, ours[hidden, j]) / baseline, 2))
        loss = float(np.mean(shares)) if shares else math.nan
        return Mark(1 - loss, loss, loss / math.sqrt(2 * self.is_hidden.sum() or 1))

    def _loss(self, j: int, gaps: np.ndarray) -> float:
        return float(np.sqrt(np.mean(gaps**2)) if self.schema.is_number[j] else np.mean(gaps != 0))


def compare_families(train: pd.DataFrame, test: pd.DataFrame, target: Hashable) -> list[Score]:
    """Each kind of model, and last, as the baseline, independent columns. `target` is a class, a number or None.

    A forest for a target cannot learn from rows without it, so all the models leave those out.
    """
    if test.empty:
        raise ValueError("No rows are held out to score the models on. Raise the test share.")
    train = train if target is None else train.dropna(subset=[target])
    bins, held_out = binned(train, test)
    if bins.shape[1] < 2:
        raise ValueError("A comparison needs at least two columns with values in them.")
    train, test, scores = train[bins.columns], test[bins.columns], []
    learners = _learners(target, bins.shape[1])
    rehearsal = train[list(dict.fromkeys([*train.columns[:4], *[target] * (target is not None)]))].iloc[:200]
    # What the learners say of holes and labels, they would say again for each, and of tables that the user never sees.
    with collecting():
        trial = _Trial(train, test, target)
        for family, short, settings, learn in track(learners, "Comparing models", len(learners)):
            if rehearsal.notna().any().all():
                with quiet():
                    learn(rehearsal)  # so that loading or compiling its kernels is not in its time
            start = time.perf_counter()
            model = learn(train)
            seconds = time.perf_counter() - start
            marks, closeness = trial.marks(model, short == "independent")
            fit, size = math.nan, 0
            if isinstance(model, DensityModel):
                model = learn(bins)
                fit, size = float(model.log_likelihood(held_out).mean()), free_parameters(model)
            scores.append(Score(family, short, settings, marks, closeness, fit, size, seconds))
    return scores


def _learners(target: Hashable, columns: int) -> list[tuple[str, str, str, Callable[[pd.DataFrame], Any]]]:
    method = "exact" if columns <= _MOST_EXACT else "stepwise"

    def forest(rows: pd.DataFrame) -> Any:
        kind = GenerativeForestRegressor if kind_of(rows[target]) != "categorical" else GenerativeForest
        model = kind(n_estimators=_TREES, min_samples_leaf=_LEAF_ROWS, random_state=0)
        return model.fit(rows.drop(columns=[target]), rows[target])

    def independent(rows: pd.DataFrame) -> Any:
        return CompositionalModel(rows, [[name] for name in rows.columns])

    learners: list[tuple[str, str, str, Callable[[pd.DataFrame], Any]]] = [
        ("Generative forest", "forest", f"{_TREES} trees, at least {_LEAF_ROWS} rows in a leaf", forest),
        (
            "Density forest",
            "density forest",
            f"{_TREES} trees",
            lambda rows: DensityForest(_TREES, random_state=0).fit(rows),
        ),
        ("Imputer", "imputer", "a model for each column", lambda rows: Imputer(random_state=0).fit(rows)),
        ("LearnSPN circuit", "circuit", "default settings", partial(learn_spn, random_state=0)),
        (
            "Compositional model",
            "compositional",
            f"lowest BIC by the {method} search",
            partial(learn_compositional, method=method),
        ),
        ("Independent columns", "independent", "the mean or mode, and each column drawn alone", independent),
    ]
    return learners[target is None :]


def best_for(scores: Sequence[Score], job: str) -> list[Score]:
    """Those within two standard errors of the best, the one to use first. None, if the baseline is among them.

    Among equals that is the model which is made for the job, so that no advice turns on chance.
    """
    *able, baseline = scores
    able = [own for own in able if job in own.marks and not (job == "drawing" and own.closeness > MOST_CLOSENESS)]
    able.sort(key=lambda own: own.marks[job].loss)
    if not able or job not in baseline.marks:
        return []
    limit = able[0].marks[job].loss + 2 * able[0].marks[job].error
    if baseline.marks[job].loss <= limit:
        return []
    level = [own for own in able if own.marks[job].loss <= limit]
    return sorted(level, key=lambda own: own.short != _MADE_FOR[job])


def free_parameters(model: DensityModel) -> int:
    """Of a model of labels: each sum's weights and each leaf's probabilities, less the one that the rest fix."""
    if isinstance(model, CompositionalModel):
        return model.free_parameters
    arrays = arrays_of(model.to_circuit())
    weights = np.diff(arrays.edge_start)[IS_SUM[arrays.kind]]
    probabilities = np.diff(arrays.parameter_start)[arrays.kind == CATEGORICAL]
    return int((weights - 1).sum() + (probabilities - 1).sum())
