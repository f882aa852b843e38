"""What is derived from a generative forest to answer with, each part when it is first needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.generative.conversion import forest_arrays
from aitools_viz.core.generative.evaluator import Evaluator
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.trees.prediction import mean_shares


class Answers:
    def __init__(self, joint: Joint, n_jobs: int | None) -> None:
        self.joint, self.n_jobs = joint, n_jobs
        self._is_factorised = not any(leaves.circuits for leaves in joint.leaves)

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (self.joint, self.n_jobs)

    @cached_property
    def circuit(self) -> Circuit:
        return from_arrays(forest_arrays(self.joint, self.n_jobs), self.joint.schema, self.n_jobs)

    def conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        if not self._is_factorised:
            return self.circuit._conditionals(rows, positions)
        values = np.hstack([self._evaluator.summaries(j) for j in positions])
        return self._evaluator.means(rows, values, "Weighing the rows")

    def class_probabilities(self, features: np.ndarray) -> np.ndarray:
        """The average of each tree's p(class | the cells that are given), by its raw counts."""
        joint, voters = self.joint, np.ones((len(features), len(self.joint.trees)), bool)
        # No leaf has mass beyond the bounds, and the nearest value within them goes the same way at every split.
        rows = np.insert(np.clip(features, *joint.features.bounds), joint.target, np.nan, axis=1)
        if self._is_factorised:
            return self._evaluator.means(rows, self._evaluator.raw_shares, "Classifying", voters)
        shares = self._unsmoothed.conditionals(rows, [joint.target], voters)
        # A row that has density 0 in every tree still reaches their leaves.
        if (is_lost := np.isnan(shares[:, 0])).any():
            shares[is_lost] = mean_shares(joint.trees, features[is_lost])
        return shares

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.joint, self.n_jobs)

    @cached_property
    def _unsmoothed(self) -> Engine:
        joint = self.joint
        leaves = tuple(
            replace(own, circuits={n: _by_counts(c, joint.target, tree.counts[n]) for n, c in own.circuits.items()})
            for tree, own in zip(joint.trees, joint.leaves, strict=True)
        )
        return Engine(forest_arrays(replace(joint, alpha=0.0, leaves=leaves), self.n_jobs), joint.schema, self.n_jobs)


def _by_counts(circuit: CircuitArrays, target: int, counts: np.ndarray) -> CircuitArrays:
    """A leaf's circuit with its raw class counts. Where it has clusters, each is confined to the leaf's classes."""
    places = circuit.parameter_start[:-1][circuit.variable == target, None] + np.arange(len(counts))
    parameters = circuit.parameters.copy()
    shares = parameters[places] * (counts > 0) if len(places) > 1 else counts[None]
    parameters[places] = shares / shares.sum(axis=1, keepdims=True)
    return replace(circuit, parameters=parameters)
