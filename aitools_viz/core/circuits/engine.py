"""Exact answers from a circuit, on encoded rows: the checks, the blocks of work, and the calls of the kernels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from aitools_viz.core.circuits import kernels, kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.kernels import Box, Program, Work
from aitools_viz.core.circuits.mixture import KnownValue, Mixture
from aitools_viz.core.circuits.row_mixtures import RowMixtures
from aitools_viz.core.circuits.tractability import IntractableQueryError, tractability
from aitools_viz.core.circuits.values import draws, summaries
from aitools_viz.core.data.evidence import Evidence, ImpossibleEvidenceError
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.conditionals import widths_of
from aitools_viz.core.threads import by_holes, in_blocks
from aitools_viz.core.wording import listing

_MOST_STATES = 2**20
"""How many states are added up one by one, where the structure does not give the normalising constant."""
_NODES_A_BLOCK = 2**16
_LABELS_A_BLOCK = 2**21

_COMPARISONS = {
    kinds.EQUAL: np.equal,
    kinds.NOT_EQUAL: np.not_equal,
    kinds.LESS: np.less,
    kinds.GREATER_EQUAL: np.greater_equal,
}


class Engine:
    """Answers questions about one circuit. Threads may share it, since each call has its own scratch space."""

    def __init__(self, arrays: CircuitArrays, schema: Schema, n_jobs: int | None = -1) -> None:
        # A memory-mapped model is read-only, for which every kernel would be compiled again.
        fields = {name: array for name, array in vars(arrays).items() if isinstance(array, np.ndarray)}
        writable: dict[str, Any] = {name: np.require(array, None, ["C", "W"]) for name, array in fields.items()}
        self.arrays = arrays = replace(arrays, **writable)
        self.schema, self.n_jobs = schema, n_jobs
        self.is_continuous = schema.is_number
        self.scales = {j: v.scale for j, v in enumerate(schema) if isinstance(v, ContinuousVariable) and v.scale.knots}
        guard, self.obstacles = tractability(arrays, schema)
        with np.errstate(divide="ignore"):
            log_weights = np.log(arrays.weights)
        structure = arrays.kind, arrays.variable, arrays.edge_start, arrays.children
        densities = np.zeros(len(arrays)), np.zeros((len(arrays), 2))
        self.program = Program(*structure, log_weights, arrays.parameter_start, arrays.parameters, guard, *densities)
        self.in_blocks(self._place_leaves, len(arrays), "Preparing the leaves", _NODES_A_BLOCK)
        # A forest is evaluated a tree at a time, which fits the cache.
        is_forest = _is_forest(arrays)
        self.roots = np.array(arrays.children_of(arrays.root) if is_forest else [arrays.root], np.int64)
        self.log_priors = log_weights[arrays.edges_of(arrays.root)] if is_forest else np.zeros(1)
        self.nothing_known = Evidence.encode(schema, None)
        self.open_box = self.locate(self.nothing_known)[1]

    def _place_leaves(self, block: slice) -> None:
        leaves = block.start + np.flatnonzero(kinds.IS_DENSITY[self.arrays.kind[block]])
        pieces, variables = Pieces.of(self.arrays, leaves), self.arrays.variable[leaves]
        for j, scale in self.scales.items():
            own = np.flatnonzero(variables == j)
            _, _, pieces.low[own], pieces.high[own] = pieces.take(own).on(scale)
        self.program.log_peak[leaves] = pieces.log_peak()
        self.program.ends[leaves, 0], self.program.ends[leaves, 1] = pieces.low, pieces.high

    def pieces(self, leaves: np.ndarray) -> Pieces:
        """The distributions of continuous leaves, on their scales."""
        return Pieces.of(self.arrays, leaves)._replace(
            low=self.program.ends[leaves, 0], high=self.program.ends[leaves, 1]
        )

    def lift(self, rows: np.ndarray) -> np.ndarray:
        """Encoded rows with the four planes that the kernels take."""
        lifted = np.zeros((len(rows), 4, rows.shape[1]))
        lifted[:, kernels.VALUE] = lifted[:, kernels.LOWEST] = lifted[:, kernels.HIGHEST] = rows
        for j, scale in self.scales.items():
            if not np.isnan(values := rows[:, j]).all():
                lifted[:, kernels.LOWEST, j], lifted[:, kernels.HIGHEST, j] = scale.edges(values)
                lifted[:, kernels.LOG_SLOPE, j] = scale.log_slope(values)
        return lifted

    def locate(self, evidence: Evidence) -> tuple[np.ndarray, Box]:
        """Evidence as the kernels take it: a row of its points, and a box for the rest."""
        row, low = evidence.points, evidence.low.copy()
        label_start = starts(self.schema.sizes)
        allowed = np.ones(label_start[-1], bool)
        for j, mask in enumerate(evidence.allowed):
            if mask is not None:
                allowed[label_start[j] : label_start[j + 1]], low[j] = mask, 0.0
        ends = np.column_stack([evidence.low, evidence.high])
        for j in self.scales.keys() & np.flatnonzero(evidence.known).tolist():
            (ends[j, 0], _), (_, ends[j, 1]) = self.scales[j].edges(ends[j])
        return row, Box(low, evidence.high.copy(), ends, allowed, label_start, False)

    def workspace(self, whole: bool = False) -> Work:
        """Room for a pass from any one of `roots`, or from the root of the whole circuit."""
        ends = np.array([len(self.arrays)]) if whole else self.roots + 1
        size = np.diff(ends + self.arrays.edge_start[ends], prepend=0).max() + 1
        floats = ("pending", "value", "flow", "share")
        return Work(*(np.zeros(size, np.float64 if name in floats else np.int32) for name in Work._fields))

    def in_blocks(self, job: Callable[[slice], None], n: int, task: str, size: int) -> None:
        """Run a job on each block of n rows, on threads."""
        in_blocks(job, n, size, task, self.n_jobs)

    def require_summable(self, rows: np.ndarray) -> None:
        """Refuse to sum out a variable for which one pass would give a wrong number."""
        for j, reason in self.obstacles.items():
            if np.isnan(rows[..., j]).any():
                name = self.schema.names[j]
                raise IntractableQueryError(
                    f"This circuit cannot sum out {name!r} exactly, because {reason}. "
                    f"Give {name!r} a single value, or mend the circuit."
                )

    def impossible(self, evidence: Evidence) -> ImpossibleEvidenceError:
        """The error for evidence of probability 0, which blames one variable where that is enough."""
        names = [name for name, known in zip(self.schema.names, evidence.known, strict=True) if known]
        for variable, low, high in zip(self.schema, evidence.low, evidence.high, strict=True):
            if isinstance(variable, ContinuousVariable) and (high < variable.low or low > variable.high):
                return ImpossibleEvidenceError(
                    f"The evidence on {variable.name!r} is impossible: the model has it between "
                    f"{variable.text(variable.low)} and {variable.text(variable.high)}. Change it, or leave it out."
                )
        if not names:
            return ImpossibleEvidenceError("This circuit is 0 everywhere, so it is no distribution.")
        return ImpossibleEvidenceError(
            f"The evidence on {listing(names)} has probability 0. Widen it, or leave some out."
        )

    def log_terms(self, rows: np.ndarray, box: Box, work: Work, program: Program | None = None) -> np.ndarray:
        """Rows by `roots`: the logs of the terms that add up to the circuit's value."""
        terms = np.empty((len(rows), len(self.roots)))
        kernels.log_values(program or self.program, self.roots, self.lift(rows), box, work, terms)
        return terms + self.log_priors

    def log_values(self, rows: np.ndarray, within: Evidence | None = None) -> np.ndarray:
        """The log of the root's value for each row, not normalised. Its holes lie `within` the evidence."""
        self.require_summable(rows)
        values, box, program = np.empty(len(rows)), self.open_box, self.program
        if within is not None:
            box, program = self.locate(within)[1], self._with_bin_shares(within)

        def job(block: Any) -> None:
            values[block] = logsumexp(self.log_terms(rows[block], box, self.workspace(), program), axis=1)

        by_holes(job, rows, 1024, "Scoring rows", self.n_jobs)
        return values

    def _with_bin_shares(self, evidence: Evidence) -> Program:
        """The leaves of a binned variable are all categorical, so each can take the shares as a factor."""
        parameters = self.arrays.parameters.copy() if evidence.bin_shares else self.arrays.parameters
        for j, shares in evidence.bin_shares.items():
            leaves = np.flatnonzero((self.arrays.variable == j) & (self.arrays.kind == kinds.CATEGORICAL))
            parameters[self.arrays.parameter_start[leaves, None] + np.arange(len(shares))] *= shares
        return self.program._replace(parameters=parameters)

    @cached_property
    def log_total(self) -> float:
        """The log of the normalising constant."""
        if self.arrays.trusted:
            return 0.0
        sizes = self.schema.sizes.tolist()
        if not self.obstacles:
            return float(self.log_values(np.full((1, len(sizes)), np.nan))[0])
        if not 0 < math.prod(sizes) <= _MOST_STATES:
            reason = next(iter(self.obstacles.values()))
            raise IntractableQueryError(
                f"The normalising constant cannot be found exactly, because {reason}. Mend that."
            )
        states = np.indices(sizes, np.float64).reshape(len(sizes), -1).T
        return float(logsumexp(self.log_values(np.ascontiguousarray(states))))

    def log_likelihood(self, rows: np.ndarray, within: Evidence | None = None) -> np.ndarray:
        self.require_summable(rows)
        if self.log_total == -np.inf:
            raise self.impossible(self.nothing_known)
        return self.log_values(rows, within) - self.log_total

    def arrivals(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the posterior flows: the nodes reached, the edges taken (-1 for the root), and their shares."""
        row, box = self.locate(evidence)
        self.require_summable(row)
        found = self.spread(self.lift(row[None])[0], box, self.workspace(whole=True))
        if not len(found[0]):
            raise self.impossible(evidence)
        return found

    def spread(self, lifted: np.ndarray, box: Box, work: Work) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`arrivals` for one lifted row. An impossible one has none."""
        count = kernels.evaluate(self.program, self.arrays.root, lifted, box, work)
        end = 0 if work.value[count - 1] == -np.inf else kernels.spread(self.program, count, work)
        return work.reached[:end], work.via[:end], work.share[:end]

    def leaf_shares(self, positions: Sequence[int], evidence: Evidence) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each variable, the leaves that its posterior is a mixture of, and their weights."""
        nodes, edges, shares = self.arrivals(evidence)
        if len(positions) < 2:
            own = np.flatnonzero(self.arrays.variable[nodes] == (positions[0] if positions else len(self.schema)))
            nodes, edges, shares = nodes[own], edges[own], shares[own]
        weighs = kinds.IS_LEAF[self.arrays.kind[nodes]] & ~self.program.guard[edges]
        variables = np.where(weighs, self.arrays.variable[nodes], -1)
        # NumPy sorts small integers by radix.
        order = np.argsort(variables.astype(np.min_scalar_type(-len(self.schema))), kind="stable")
        start = np.cumsum(np.bincount(variables + 1, minlength=len(self.schema) + 1))
        owned = (order[start[j] : start[j + 1]] for j in positions)
        return [(nodes[own], shares[own] / shares[own].sum()) for own in owned]

    def posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        row, box = self.locate(evidence)
        answers: list[Any] = []
        for j, (leaves, weights) in zip(positions, self.leaf_shares(positions, evidence), strict=True):
            variable = self.schema[j]
            if not np.isnan(row[j]):
                is_given = np.arange(variable.size) == row[j]
                answers.append(KnownValue(float(row[j])) if self.is_continuous[j] else is_given.astype(float))
            elif isinstance(variable, ContinuousVariable):
                pieces = self.pieces(leaves).within(*box.ends[j])
                answers.append(Mixture(variable, weights, pieces, (box.low[j], box.high[j])))
            else:
                answers.append(weights @ self.label_probabilities(leaves, j, box))
        return answers

    def weigh_roots(self, evidence: Evidence) -> np.ndarray:
        """The posterior probability of each of `roots`."""
        row, box = self.locate(evidence)
        self.require_summable(row)
        terms = self.log_terms(row[None], box, self.workspace())[0]
        if terms.max() == -np.inf:
            raise self.impossible(evidence)
        return softmax(terms)

    def sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        row, box = self.locate(evidence)
        roots = rng.choice(self.roots, n, p=self.weigh_roots(evidence))
        seeds, shares = randomness(rng, n, len(row))
        rows, by_root = np.tile(row, (n, 1)), np.argsort(roots, kind="stable")

        def job(block: slice) -> None:
            own = by_root[block]
            rows[own] = self.draw(roots[own], rows[own], box, seeds[own], shares[own], self.workspace())[0]

        self.in_blocks(job, n, "Drawing rows", self._draws_a_block(8192))
        return rows

    def _draws_a_block(self, most: int) -> int:
        """A draw lays out the probability of every label."""
        return max(min(most, _LABELS_A_BLOCK // max(int(self.schema.sizes.max()), 1)), 1)

    def draw(
        self, roots: np.ndarray, rows: np.ndarray, box: Box, seeds: np.ndarray, shares: np.ndarray, work: Work
    ) -> tuple[np.ndarray, int]:
        """The rows with their open cells drawn from below their roots, and the length of the last walk in `work`."""
        leaves, drawn = np.zeros(rows.shape, np.int32), rows.copy()
        steps = kernels.draw_leaves(self.program, roots, self.lift(rows), box, work, seeds, leaves)
        for j, variable in enumerate(self.schema):
            holes = np.flatnonzero(np.isnan(rows[:, j]))
            if isinstance(variable, ContinuousVariable):
                pieces = Pieces.of(self.arrays, leaves[holes, j])
                drawn[holes, j] = draws(variable, pieces, box.low[j], box.high[j], shares[holes, j])
            elif variable.size:
                below = self.label_probabilities(leaves[holes, j], j, box).cumsum(axis=1)
                drawn[holes, j] = (below < shares[holes, j, None] * below[:, -1:]).sum(axis=1)
        return drawn, steps

    def draw_holes(self, rows: np.ndarray, rng: np.random.Generator, voters: np.ndarray | None = None) -> np.ndarray:
        """The rows with their holes drawn together. One of probability 0 keeps them.

        With `voters`, rows by roots, each of those roots that allows a row is as likely to draw it.
        """
        self.require_summable(rows)
        drawn, (seeds, shares) = rows.copy(), randomness(rng, len(rows), len(self.schema) + 1)
        positions = np.arange(len(rows))

        def job(block: Any) -> None:
            work = self.workspace()
            if voters is None:
                weights = self._root_shares(rows[block], work)
            else:
                weights = voters[block] * (self.log_terms(rows[block], self.open_box, work) > -np.inf)
            is_possible = weights.any(axis=1)
            own, below = positions[block][is_possible], weights[is_possible].cumsum(axis=1)
            roots = self.roots[(below < shares[own, -1:] * below[:, -1:]).sum(axis=1)]
            drawn[own] = self.draw(roots, rows[own], self.open_box, seeds[own], shares[own], work)[0]

        by_holes(job, rows, self._draws_a_block(256), "Filling holes", self.n_jobs)
        return drawn

    def conditionals(self, rows: np.ndarray, positions: Sequence[int], voters: np.ndarray | None = None) -> np.ndarray:
        """The distributions of the rows' holes at ascending positions, side by side. See `DensityModel._conditionals`.

        With `voters`, rows by roots, those roots' own conditionals are averaged. One that rules a row out is ignored.
        """
        self.require_summable(rows)
        widths = widths_of(self.schema, positions)
        out = np.zeros((len(rows), widths.sum()))
        leaves = self._summaries if self.is_continuous[list(positions)].any() else np.empty((0, 0))

        def job(block: Any) -> None:
            work, sums = self.workspace(), out[block]
            weights = self._root_shares(rows[block], work) if voters is None else voters[block].astype(float)
            given = self.lift(rows[block])
            kernels.expect(self.program, self.roots, weights, given, self.open_box, work, leaves, starts(widths), sums)
            with np.errstate(invalid="ignore"):
                out[block] = sums / weights.sum(axis=1, keepdims=True)

        by_holes(job, rows, 256, "Weighing the rows", self.n_jobs)
        return out

    def mixtures(self, rows: np.ndarray, position: int, voters: np.ndarray | None = None) -> RowMixtures:
        """`DensityModel._mixtures`, with `voters` as in `conditionals`."""
        self.require_summable(rows)
        work, variable, found = self.workspace(), self.schema[position], np.empty((64 * len(rows), 3))
        assert isinstance(variable, ContinuousVariable)
        shares = self._root_shares(rows, work) if voters is None else voters.astype(float)
        given = self.program, self.roots, shares, self.lift(rows), self.open_box, work, position
        while (count := kernels.list_leaves(*given, found)) > len(found):
            found = np.empty((count, 3))
        (row, leaf), weights = found[:count, :2].T.astype(np.int64), found[:count, 2]
        matrix = sparse.csr_array(
            (weights / np.bincount(row, weights)[row], (row, leaf)), (len(rows), len(self.arrays))
        )
        return RowMixtures.of(variable, matrix, self.pieces)

    def _root_shares(self, rows: np.ndarray, work: Work) -> np.ndarray:
        """Rows by roots: their posterior, which is all 0 for a row of probability 0."""
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(softmax(self.log_terms(rows, self.open_box, work), axis=1))

    @cached_property
    def _summaries(self) -> np.ndarray:
        numbers = [(j, v) for j, v in enumerate(self.schema) if isinstance(v, ContinuousVariable)]
        found = np.zeros((len(self.arrays), 2 * max(len(variable.parts) for _, variable in numbers)))

        def job(block: slice) -> None:
            leaves = block.start + np.flatnonzero(kinds.IS_DENSITY[self.arrays.kind[block]])
            variables = self.arrays.variable[leaves]
            for j, variable in numbers:
                if len(own := leaves[variables == j]):
                    found[own, : 2 * len(variable.parts)] = summaries(variable, self.pieces(own))

        self.in_blocks(job, len(self.arrays), "Averaging leaves", _NODES_A_BLOCK)
        return found

    def label_probabilities(self, leaves: np.ndarray, j: int, box: Box) -> np.ndarray:
        """Leaves by labels: what each leaf of the categorical variable j becomes within the box."""
        labels, parameters = np.arange(self.schema.sizes[j]), self.arrays.parameters
        kind, start = self.arrays.kind[leaves], self.arrays.parameter_start[leaves]
        # Labels by leaves, since NumPy is slow along a short last axis.
        weights = parameters.take(labels[:, None] + start, mode="clip")
        for indicator, compare in _COMPARISONS.items():
            if (own := kind == indicator).any():
                weights[:, own] = compare(labels[:, None], parameters[start[own]])
        weights *= box.allowed[box.label_start[j] : box.label_start[j + 1], None]
        weights /= weights.sum(axis=0)
        return weights.T


def _is_forest(arrays: CircuitArrays) -> bool:
    """Whether the root is a sum of circuits that lie end to end and share no node."""
    tops = arrays.children_of(arrays.root)
    if arrays.kind[-1] != kinds.SUM or (np.diff(tops) <= 0).any() or kinds.IS_LEAF[arrays.kind[tops]].any():
        return False
    firsts = np.append(0, tops[:-1] + 1)
    lowest = np.minimum.reduceat(arrays.children[: arrays.edge_start[-2]], arrays.edge_start[firsts])
    return bool((lowest >= firsts).all())


def randomness(rng: np.random.Generator, n: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """All that n draws need, taken beforehand so that threads do not matter: a seed, and shares between 0 and 1."""
    return rng.integers(2**64, size=n, dtype=np.uint64), np.maximum(rng.random((n, width)), 2.0**-54)
