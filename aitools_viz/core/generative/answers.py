"""What is derived from a generative forest to answer with, each part when it is first needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.row_mixtures import RowMixtures
from aitools_viz.core.circuits.values import draws
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.conversion import forest_arrays
from aitools_viz.core.generative.evaluator import Evaluator
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.questions.conditionals import without_each
from aitools_viz.core.reporting import track
from aitools_viz.core.threads import in_threads
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.training import TrainingSet

Voters = np.ndarray | None
"""Rows by trees: which trees are asked about each row. None is all."""
_ROWS_A_DRAW = 4096


class Answers:
    """Its answers for rows are averages of the trees' own. `training` has the rows that grew them."""

    def __init__(self, joint: Joint, n_jobs: int | None, training: TrainingSet | None = None) -> None:
        self.joint, self.n_jobs, self.training = joint, n_jobs, training
        self._is_factorised = not any(leaves.circuits for leaves in joint.leaves)

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (self.joint, self.n_jobs)

    def __deepcopy__(self, _: Any) -> "Answers":
        return self

    @cached_property
    def circuit(self) -> Circuit:
        return from_arrays(forest_arrays(self.joint, self.n_jobs), self.joint.schema, self.n_jobs)

    def unacquainted(self, rows: np.ndarray) -> Voters:
        """For a training row the trees that were grown without it, if there are any, and for any other row all."""
        if self.training is None:
            return None
        known, is_unseen = self._training_rows
        return is_unseen[known.get_indexer(_hashes(rows[:, : self.training.X.shape[1]]))]

    @cached_property
    def _training_rows(self) -> tuple[pd.Index, np.ndarray]:
        """The distinct rows' hashes, and the voters of each and last of a new row.

        A row that was entered twice would vouch for itself, so its voters saw neither copy. Of more, one is left out.
        """
        assert self.training is not None
        hashes, first, kind, copies = np.unique(_hashes(self.training.X), True, True, True)
        is_unseen = np.ones((len(hashes) + 1, len(self.joint.trees)), bool)
        is_decisive = (copies[kind] == 2) | (first[kind] == np.arange(len(kind)))
        for index, tree in enumerate(self.joint.trees):
            is_unseen[kind[tree.rows[is_decisive[tree.rows]]], index] = False
        return pd.Index(hashes), is_unseen | ~is_unseen.any(axis=1, keepdims=True)

    def predictions(self, features: np.ndarray) -> np.ndarray:
        """The target's class shares by raw counts, or its mean, given the cells that are there."""
        joint, target = self.joint, self.joint.target
        assert target is not None
        # No leaf has mass beyond the bounds, and the nearest value within them goes the same way at every split.
        rows = np.clip(np.insert(features, target, np.nan, axis=1), *joint.schema.bounds)
        if self._is_factorised:
            return self._evaluator.means(rows, self._evaluator.predictions, "Predicting rows", always=True)
        found = self._unsmoothed.conditionals(rows, [target], self._all_or(None, rows))
        if joint.classes is None:
            found = np.split(found, 2, axis=1)[1].sum(axis=1, keepdims=True)
        # A row that has density 0 in every tree still reaches their leaves.
        if (is_lost := np.isnan(found[:, 0])).any():
            found[is_lost] = mean_predictions(joint.trees, features[is_lost])
        return found

    def conditionals(self, rows: np.ndarray, positions: Sequence[int], voters: Voters = None) -> np.ndarray:
        """`DensityModel._conditionals`. The target alone, asked of all the trees, is what `predictions` gives."""
        is_prediction = voters is None and list(positions) == [self.joint.target]
        if not self._is_factorised:
            engine = self._unsmoothed if is_prediction else self.circuit._engine
            return engine.conditionals(rows, positions, self._all_or(voters, rows))
        values = np.hstack([self._summaries(j, is_prediction) for j in positions])
        return self._evaluator.means(rows, values, "Weighing the rows", voters, may_stop=not is_prediction)

    def _summaries(self, j: int, is_prediction: bool) -> np.ndarray:
        variable, evaluator = self.joint.schema[j], self._evaluator
        if j == self.joint.classes and is_prediction:
            return evaluator.predictions
        if j == self.joint.target and isinstance(variable, ContinuousVariable) and len(variable.parts) == 1:
            return np.insert(evaluator.predictions, 0, 1.0, axis=1)
        return evaluator.summaries(j)

    def mixtures(self, rows: np.ndarray, position: int, voters: Voters = None) -> RowMixtures:
        if not self._is_factorised:
            return self.circuit._engine.mixtures(rows, position, self._all_or(voters, rows))
        variable, weights = self.joint.schema[position], self._evaluator.weights(rows, voters)
        assert isinstance(variable, ContinuousVariable)
        return RowMixtures.of(variable, weights, lambda leaves: self._pieces(position, leaves).on(variable.scale))

    def _pieces(self, position: int, leaves: np.ndarray) -> Pieces:
        return Pieces(*np.ascontiguousarray(self._evaluator.parameters(position)[:, leaves]))

    def without_each(self, rows: np.ndarray, voters: Voters) -> list[np.ndarray]:
        """`DensityModel._without_each`, in one pass.

        A number's variance is the mean of the trees' own. Their disagreement averages out, so adding it would overstate
        how far values lie from the forest's mean.
        """
        schema = self.joint.schema
        if not self._is_factorised:
            return without_each(
                schema, rows, partial(self.conditionals, voters=voters), partial(self.mixtures, voters=voters)
            )
        blocks, axes = self._moments
        found = self._evaluator.means_without_each(rows, blocks, voters)
        for j, (centre, unit) in axes.items():
            found[j] = np.column_stack([centre + unit * found[j][:, 0], unit * np.sqrt(np.maximum(found[j][:, 1], 0))])
        return found

    @cached_property
    def _moments(self) -> tuple[list[np.ndarray], dict[int, tuple[float, float]]]:
        """Each leaf's probabilities of the labels, or a number's first two moments on its scale about a centre.

        They are in a unit of their own, so that no square overflows or vanishes.
        """
        axes = {}

        def block(j: int) -> np.ndarray:
            if not self.joint.schema.is_number[j]:
                return self._evaluator.summaries(j)
            means, stds = self._evaluator.pieces(j).moments()
            centre, unit = axes[j] = float(np.median(means)), float(stds.max()) or 1.0
            means, stds = (means - centre) / unit, stds / unit
            return np.column_stack([means, means**2 + stds**2])

        return list(in_threads(block, range(len(self.joint.schema)), "Averaging leaves", self.n_jobs)), axes

    def drawn(self, rows: np.ndarray, rng: np.random.Generator, voters: Voters) -> np.ndarray:
        """`DensityModel._draw_holes`, each row from a random one of its trees that allows it."""
        voters = self._all_or(voters, rows)
        if not self._is_factorised:
            return self.circuit._engine.draw_holes(rows, rng, voters)
        size = int(np.clip(len(rows) // 8, 1, _ROWS_A_DRAW))
        leaves, blocks = np.full(len(rows), -1), range(0, len(rows), size)
        for start in track(blocks, "Filling holes", len(blocks)):
            own = np.arange(start, min(start + size, len(rows)))
            one = (rng.random(voters[own].shape) * voters[own]).argmax(axis=1)
            leaves[own] = self._random_leaves(rows[own], one[:, None] == np.arange(voters.shape[1]), rng)
            if len(again := own[leaves[own] < 0]):
                leaves[again] = self._random_leaves(rows[again], voters[again], rng)
        drawn, shares = rows.copy(), np.maximum(rng.random(rows.shape), 2.0**-54)
        for j, variable in enumerate(self.joint.schema):
            holes = np.flatnonzero(np.isnan(rows[:, j]) & (leaves >= 0))
            if isinstance(variable, ContinuousVariable):
                drawn[holes, j] = draws(variable, self._pieces(j, leaves[holes]), -np.inf, np.inf, shares[holes, j])
            elif variable.size:
                below = self._evaluator.parameters(j)[:, leaves[holes]].cumsum(axis=0)
                drawn[holes, j] = (below < shares[holes, j] * below[-1]).sum(axis=0)
        return drawn

    def _random_leaves(self, rows: np.ndarray, voters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A leaf for each row, by its posterior, or −1."""
        weights = self._evaluator.weights(rows, voters)
        first, last, below = weights.indptr[:-1], weights.indptr[1:], np.append(0, np.cumsum(weights.data))
        chosen = np.clip(below.searchsorted(below[first] + rng.random(len(rows)), "right") - 1, first, last - 1)
        return np.append(weights.indices, -1)[np.where(first < last, chosen, -1)]

    def _all_or(self, voters: Voters, rows: np.ndarray) -> np.ndarray:
        return np.ones((len(rows), len(self.joint.trees)), bool) if voters is None else voters

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.joint, self.n_jobs)

    @cached_property
    def _unsmoothed(self) -> Engine:
        joint = self.joint
        if (target := joint.classes) is None:
            return self.circuit._engine
        leaves = tuple(
            replace(own, circuits={n: _by_counts(c, target, tree.counts[n]) for n, c in own.circuits.items()})
            for tree, own in zip(joint.trees, joint.leaves, strict=True)
        )
        return Engine(forest_arrays(replace(joint, alpha=0.0, leaves=leaves), self.n_jobs), joint.schema, self.n_jobs)


def _hashes(rows: np.ndarray) -> np.ndarray:
    """Adding 0 makes one of 0 and −0, and no cell is infinite."""
    return pd.util.hash_pandas_object(pd.DataFrame(np.nan_to_num(rows + 0.0, nan=np.inf)), index=False).to_numpy()


def _by_counts(circuit: CircuitArrays, target: int, counts: np.ndarray) -> CircuitArrays:
    """A leaf's circuit with its raw class counts. Where it has clusters, each is confined to the leaf's classes."""
    places = circuit.parameter_start[:-1][circuit.variable == target, None] + np.arange(len(counts))
    parameters = circuit.parameters.copy()
    shares = parameters[places] * (counts > 0) if len(places) > 1 else counts[None]
    parameters[places] = shares / shares.sum(axis=1, keepdims=True)
    return replace(circuit, parameters=parameters)
