"""A circuit's part in `explain`, `ask_next` and `most_probable`. `questions/solver.py` says what each method gives."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.special import softmax

from aitools_viz.core.circuits import kernels, kinds
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.halves import mixture_means, pays_off
from aitools_viz.core.circuits.kernels import Box
from aitools_viz.core.circuits.layers import NEVER, Layers, levels_of
from aitools_viz.core.circuits.maximising import MaxPass
from aitools_viz.core.circuits.properties import check_determinism
from aitools_viz.core.circuits.ranges import range_shares
from aitools_viz.core.circuits.tractability import IntractableQueryError
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track

_NUMBERS_A_BLOCK = 2**17
_NEGLIGIBLE = 1e-12
"""A leaf with less of the posterior is left out of the tables."""
_RANGE_WORK, _FEWEST_RANGES, _MOST_RANGES = 2**20, 32, 256
"""A number gets as many ranges as keep leaves times ranges near the first figure."""


class CircuitSolver:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def subset_answers(self, target: int, evidence: Evidence, subsets: np.ndarray) -> np.ndarray:
        layers = self._layers
        # A unit's log is linear in the flags of the cells that are given. The last flag is always set.
        gains = np.zeros((layers.size, evidence.known.sum() + 1))
        gains[:, -1] = self._summed_out
        for column, (holders, logs) in enumerate(self._gains(evidence)):
            gains[holders, column] = logs
        leaves, holders = layers.terms(target)
        summaries = self._summaries(target, leaves)
        outcomes = np.zeros((layers.size, summaries.shape[1]))
        outcomes[holders] = summaries
        answers = np.full((len(subsets), outcomes.shape[1]), np.nan)
        if (weights := layers.mixture_weights) is not None and pays_off(subsets, outcomes.shape[1]):
            answers = mixture_means(weights + gains[:, -1], gains[:, :-1], outcomes, subsets)
        left, step = np.flatnonzero(np.isnan(answers[:, 0])), max(_NUMBERS_A_BLOCK // layers.size, 16)
        for at in track(range(0, len(left), step), "Leaving cells out", -(-len(left) // step)):
            own = left[at : at + step]
            answers[own] = layers.flows(gains @ np.vstack([subsets[own].T, np.ones(len(own))]))[0].T @ outcomes
        return answers

    def pair_tables(self, target: int, positions: Sequence[int], evidence: Evidence) -> list[np.ndarray]:
        layers, box = self._layers, self._engine.locate(evidence)[1]
        own = self._summed_out[:, None].copy()
        for holders, logs in self._gains(evidence):
            own[holders, 0] += logs
        flows, (total,) = layers.flows(own.copy())
        if total <= NEVER / 2:
            raise self._engine.impossible(evidence)
        posterior = flows[:, 0]
        live = {}
        for j in (target, *positions):
            leaves, holders = layers.terms(j)
            live[j] = leaves[is_live := posterior[holders] > _NEGLIGIBLE], holders[is_live]
        numbers = sum(len(leaves) for j, (leaves, _) in live.items() if self._engine.is_continuous[j])
        count = int(np.clip(_RANGE_WORK // max(numbers, 1), _FEWEST_RANGES, _MOST_RANGES))

        def cells(j: int) -> np.ndarray:
            return self._cell_shares(j, live[j][0], posterior[live[j][1]], box, count)

        width = self._engine.schema[target].size or count
        require_room(40 * layers.size * width, "Weighing each value of the target", "Merge its rare labels.")
        shares = cells(target)
        logs = np.zeros((layers.size, shares.shape[1]))
        logs[layers.terms(target)[1]] = NEVER
        with np.errstate(divide="ignore"):
            logs[live[target][1]] = np.maximum(np.log(shares), NEVER)
        flows, totals = layers.flows(logs + own)
        flows *= softmax(totals)
        return [flows[live[j][1]].T @ cells(j) for j in track(positions, "Weighing the questions", len(positions))]

    def likeliest(self, evidence: Evidence) -> tuple[np.ndarray, bool]:
        return self.finish(self.max_pass(evidence))

    def max_pass(self, evidence: Evidence) -> MaxPass:
        return MaxPass(self._engine, self._levels, evidence)

    def finish(self, found: MaxPass) -> tuple[np.ndarray, bool]:
        """A row that gets more than its own branch gives disproves determinism, and spares the slower check."""
        is_shared = found.log_heights(found.row[None])[0] > found.values[-1] + 1e-9
        return (found.climbed(), False) if is_shared or not self._is_deterministic else (found.row, True)

    @cached_property
    def _is_deterministic(self) -> bool:
        return bool(check_determinism(self._engine.arrays, self._engine.schema).holds)

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        return levels_of(self._engine.arrays)

    @cached_property
    def _layers(self) -> Layers:
        for j, reason in self._engine.obstacles.items():
            name = self._engine.schema.names[j]
            raise IntractableQueryError(
                f"This question sums out every variable, and the circuit cannot do so for {name!r}, because {reason}. "
                "Mend the circuit."
            )
        return Layers(self._engine, self._levels)

    @cached_property
    def _summed_out(self) -> np.ndarray:
        """By unit, the log of its terms when nothing is known."""
        layers = self._layers
        return np.bincount(layers.holders, self._open_logs(layers.leaves), layers.size)

    def _gains(self, evidence: Evidence) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each variable that is known: the units that hold its leaves, and what knowing it adds to their logs."""
        row, box = self._engine.locate(evidence)
        lifted = self._engine.lift(row[None])
        for j in np.flatnonzero(evidence.known).tolist():
            leaves, holders = self._layers.terms(j)
            yield holders, self._leaf_logs(leaves, lifted, box) - self._open_logs(leaves)

    def _open_logs(self, leaves: np.ndarray) -> np.ndarray:
        """A distribution sums to 1, but an indicator that is no guard counts its labels."""
        engine, logs = self._engine, np.zeros(len(leaves))
        if (counts := kinds.IS_INDICATOR[engine.arrays.kind[leaves]]).any():
            unknown = engine.lift(engine.nothing_known.points[None])
            logs[counts] = self._leaf_logs(leaves[counts], unknown, engine.open_box)
        return logs

    def _leaf_logs(self, leaves: np.ndarray, lifted: np.ndarray, box: Box) -> np.ndarray:
        engine, logs = self._engine, np.empty((1, len(leaves)))
        kernels.log_values(engine.program, leaves.astype(np.int64), lifted, box, engine.workspace(), logs)
        return np.maximum(logs[0], NEVER)

    def _summaries(self, j: int, leaves: np.ndarray) -> np.ndarray:
        """Leaves by labels, or their means."""
        engine, variable = self._engine, self._engine.schema[j]
        if isinstance(variable, ContinuousVariable):
            return engine.pieces(leaves).in_values(variable.scale)[0][:, None]
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(engine.label_probabilities(leaves, j, engine.open_box))

    def _cell_shares(self, j: int, leaves: np.ndarray, weights: np.ndarray, box: Box, count: int) -> np.ndarray:
        engine, variable = self._engine, self._engine.schema[j]
        if isinstance(variable, ContinuousVariable):
            return range_shares(variable, engine.pieces(leaves).within(*box.ends[j]), weights, count)
        return engine.label_probabilities(leaves, j, box)
