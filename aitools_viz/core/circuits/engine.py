"""Exact answers from a circuit, on encoded rows: the checks, the blocks of work, and the calls of the kernels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from aitools_viz.core.circuits import kernels, kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.continuous import ContinuousPosterior, KnownValue, Pieces
from aitools_viz.core.circuits.kernels import Box, Program, Work
from aitools_viz.core.circuits.tractability import IntractableQueryError, tractability
from aitools_viz.core.data.evidence import Evidence, ImpossibleEvidenceError
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.reporting import notify
from aitools_viz.core.threads import in_blocks
from aitools_viz.core.wording import counted, listing

_MOST_STATES = 2**20
"""How many states are added up one by one, where the structure does not give the normalising constant."""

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
        self.is_continuous = np.array([isinstance(variable, ContinuousVariable) for variable in schema])
        guard, self.obstacles = tractability(arrays, schema)
        with np.errstate(divide="ignore"):
            log_weights = np.log(arrays.weights)
        structure = arrays.kind, arrays.variable, arrays.edge_start, arrays.children
        self.program = Program(
            *structure, log_weights, arrays.parameter_start, arrays.parameters, guard, np.zeros(len(arrays))
        )
        kernels.find_log_peaks(self.program)
        # A forest is evaluated a tree at a time, which fits the cache.
        is_forest = _is_forest(arrays)
        self.roots = np.array(arrays.children_of(arrays.root) if is_forest else [arrays.root], np.int64)
        self.log_priors = log_weights[arrays.edges_of(arrays.root)] if is_forest else np.zeros(1)
        self.nothing_known = Evidence.encode(schema, None)
        self.open_box = self.locate(self.nothing_known)[1]

    def locate(self, evidence: Evidence) -> tuple[np.ndarray, Box]:
        """Evidence as the kernels take it: a row of its points, and a box for the rest."""
        row, low = np.where(evidence.low == evidence.high, evidence.low, np.nan), evidence.low.copy()
        label_start = starts(self.schema.sizes)
        allowed = np.ones(label_start[-1], bool)
        for j, mask in enumerate(evidence.allowed):
            if mask is not None:
                allowed[label_start[j] : label_start[j + 1]], low[j] = mask, 0.0
                row[j] = mask.argmax() if mask.sum() == 1 else np.nan
        return row, Box(low, evidence.high.copy(), allowed, label_start, False)

    def workspace(self, whole: bool = False) -> Work:
        """Room for a pass from any one of `roots`, or from the root of the whole circuit."""
        ends = np.array([len(self.arrays)]) if whole else self.roots + 1
        size = np.diff(ends + self.arrays.edge_start[ends], prepend=0).max() + 1
        floats = ("pending", "value", "flow", "share")
        return Work(*(np.zeros(size, np.float64 if name in floats else np.int32) for name in Work._fields))

    def in_blocks(self, job: Callable[[slice], None], n: int, task: str, size: int = 1024) -> None:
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

    def log_terms(self, rows: np.ndarray, box: Box, work: Work) -> np.ndarray:
        """Rows by `roots`: the logs of the terms that add up to the circuit's value."""
        terms = np.empty((len(rows), len(self.roots)))
        kernels.log_values(self.program, self.roots, rows, box, work, terms)
        return terms + self.log_priors

    def log_values(self, rows: np.ndarray) -> np.ndarray:
        """The log of the root's value for each row, not normalised."""
        self.require_summable(rows)
        values = np.empty(len(rows))

        def job(block: slice) -> None:
            values[block] = logsumexp(self.log_terms(rows[block], self.open_box, self.workspace()), axis=1)

        self.in_blocks(job, len(rows), "Scoring rows")
        return values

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

    def log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        self.require_summable(rows)
        if self.log_total == -np.inf:
            raise self.impossible(self.nothing_known)
        return self.log_values(rows) - self.log_total

    def arrivals(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the posterior flows: the nodes reached, the edges taken (-1 for the root), and their shares."""
        (row, box), work = self.locate(evidence), self.workspace(whole=True)
        self.require_summable(row)
        count = kernels.evaluate(self.program, self.arrays.root, row, box, work)
        if work.value[count - 1] == -np.inf:
            raise self.impossible(evidence)
        end = kernels.spread(self.program, count, work)
        return work.reached[:end], work.via[:end], work.share[:end]

    def posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        nodes, edges, shares = self.arrivals(evidence)
        weighs = kinds.IS_LEAF[self.arrays.kind[nodes]] & ~self.program.guard[edges]
        variables = np.where(weighs, self.arrays.variable[nodes], -1)
        # NumPy sorts small integers by radix.
        order = np.argsort(variables.astype(np.min_scalar_type(-len(self.schema))), kind="stable")
        start = np.cumsum(np.bincount(variables + 1, minlength=len(self.schema) + 1))
        row, box = self.locate(evidence)
        answers: list[Any] = []
        for j in positions:
            variable, own = self.schema[j], order[start[j] : start[j + 1]]
            if not np.isnan(row[j]):
                is_given = np.arange(variable.size) == row[j]
                answers.append(KnownValue(float(row[j])) if self.is_continuous[j] else is_given.astype(float))
            elif isinstance(variable, ContinuousVariable):
                pieces = Pieces.of(self.arrays, nodes[own]).within(box.low[j], box.high[j])
                answers.append(ContinuousPosterior(shares[own] / shares[own].sum(), pieces))
            else:
                answers.append(shares[own] / shares[own].sum() @ self._label_probabilities(nodes[own], j, box))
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

        self.in_blocks(job, n, "Drawing rows", 8192)
        return rows

    def draw(
        self, roots: np.ndarray, rows: np.ndarray, box: Box, seeds: np.ndarray, shares: np.ndarray, work: Work
    ) -> tuple[np.ndarray, int]:
        """The rows with their open cells drawn from below their roots, and the length of the last walk in `work`."""
        leaves, drawn = np.zeros(rows.shape, np.int32), rows.copy()
        steps = kernels.draw_leaves(self.program, roots, rows, box, work, seeds, leaves)
        for j, size in enumerate(self.schema.sizes):
            holes = np.flatnonzero(np.isnan(rows[:, j]))
            if self.is_continuous[j]:
                pieces = Pieces.of(self.arrays, leaves[holes, j]).within(box.low[j], box.high[j])
                drawn[holes, j] = pieces.quantiles(shares[holes, j])
            elif size:
                below = self._label_probabilities(leaves[holes, j], j, box).cumsum(axis=1)
                drawn[holes, j] = (below < shares[holes, j, None] * below[:, -1:]).sum(axis=1)
        return drawn, steps

    def impute(self, rows: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        self.require_summable(rows)
        low, high = self.domain
        is_outside = (rows < low) | (rows > high)
        if is_outside.any():
            names = [name for name, outside in zip(self.schema.names, is_outside.any(axis=0), strict=True) if outside]
            notify(f"Values outside the model's bounds in {listing(names)} stay, but tell it nothing.")
        filled, is_impossible = np.where(is_outside, np.nan, rows), np.zeros(len(rows), bool)
        seeds, shares = (None, None) if rng is None else randomness(rng, len(rows), len(self.schema) + 1)
        leaf_means = self.leaf_means if rng is None else np.empty(0)

        def job(block: slice) -> None:
            given, work = filled[block], self.workspace()
            terms = self.log_terms(given, self.open_box, work)
            is_impossible[block] = lost = terms.max(axis=1) == -np.inf
            given[lost] = np.nan
            self.require_summable(given)
            terms[lost] = self.log_terms(given[lost], self.open_box, work)
            if terms.max(axis=1).min() == -np.inf:
                raise self.impossible(self.nothing_known)
            weights = softmax(terms, axis=1)
            if seeds is None or shares is None:
                given[:] = np.where(np.isnan(given), self.expected(given, weights, leaf_means, work), given)
            else:
                below = weights.cumsum(axis=1)
                roots = self.roots[(below < shares[block, -1:] * below[:, -1:]).sum(axis=1)]
                given[:] = self.draw(roots, given, self.open_box, seeds[block], shares[block], work)[0]

        self.in_blocks(job, len(rows), "Filling holes", 256)
        if is_impossible.any():
            lost = counted(is_impossible.sum(), "row")
            notify(f"The model gives probability 0 to {lost}, whose holes are filled as if nothing were known.")
        return np.where(np.isnan(rows), filled, rows)

    def expectations(
        self, rows: np.ndarray, weights: np.ndarray, leaf_means: np.ndarray, work: Work
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The open cells' means, and each variable's label probabilities, averaged over the roots with `weights`.

        Roots that rule a row out do not count. If all do, the answers are NaN.
        """
        box = self.open_box
        means, probabilities = np.zeros(rows.shape), np.zeros((len(rows), len(box.allowed)))
        kernels.expect(self.program, self.roots, weights, rows, box, work, leaf_means, means, probabilities)
        with np.errstate(invalid="ignore"):
            total = weights.sum(axis=1, keepdims=True)
            return means / total, np.split(probabilities / total, box.label_start[1:-1], axis=1)

    def expected(self, rows: np.ndarray, weights: np.ndarray, leaf_means: np.ndarray, work: Work) -> np.ndarray:
        """The open cells' means and most probable labels."""
        values, probabilities = self.expectations(rows, weights, leaf_means, work)
        for j in np.flatnonzero(~self.is_continuous):
            values[:, j] += probabilities[j].argmax(axis=1) if self.schema.sizes[j] else np.nan
        return np.clip(values, *self.domain)

    @cached_property
    def domain(self) -> np.ndarray:
        """The least and the greatest encoded value of each variable."""
        return np.array([(v.low, v.high) if isinstance(v, ContinuousVariable) else (0, v.size) for v in self.schema]).T

    @cached_property
    def leaf_means(self) -> np.ndarray:
        """By node, the mean of each continuous leaf."""
        means = np.zeros(len(self.arrays))
        leaves = np.flatnonzero(kinds.IS_DENSITY[self.arrays.kind])

        def job(block: slice) -> None:
            means[leaves[block]] = Pieces.of(self.arrays, leaves[block]).moments()[0]

        self.in_blocks(job, len(leaves), "Averaging leaves", 2**15)
        return means

    def _label_probabilities(self, leaves: np.ndarray, j: int, box: Box) -> np.ndarray:
        """Leaves by labels: what each leaf of the categorical variable j becomes within the box."""
        labels, parameters = np.arange(self.schema.sizes[j]), self.arrays.parameters
        kind, start = self.arrays.kind[leaves], self.arrays.parameter_start[leaves, None]
        weights = parameters.take(start + labels, mode="clip")
        for indicator, compare in _COMPARISONS.items():
            weights[kind == indicator] = compare(labels, parameters[start[kind == indicator]])
        weights *= box.allowed[box.label_start[j] : box.label_start[j + 1]]
        return weights / weights.sum(axis=1, keepdims=True)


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
