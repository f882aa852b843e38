"""Many rows through generative trees with factorised leaves, several times as fast as through their circuit.

Whatever is asked of a row, such as its class or a hole's mean, is a mean over the leaves that the row may be in, each
weighed by its mass and its density at the row's cells.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.values import summaries
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.threads import by_holes, in_blocks, in_threads
from aitools_viz.core.trees.prediction import blank_shares, join
from aitools_viz.core.trees.tree import LEAF, SINGLE, THRESHOLD

_ROWS_A_BLOCK = 512
_LEAST_SCORE = -1e300
"""Every score is kept finite, so that a row that fits no leaf is still classified."""


class _Forest(NamedTuple):
    """The trees end to end, and their leaves counted through."""

    structure: tuple[np.ndarray, ...]
    rows: np.ndarray
    """By node: its training rows."""
    roots: np.ndarray
    leaf: np.ndarray
    """By node: which leaf it is."""
    normals: np.ndarray
    """Leaves by (μ, 1/σ, log peak) by numeric variables."""
    logs: np.ndarray
    """Leaves by slots: the log probability of each label and each atom. The last slot is 0."""


class _Rows(NamedTuple):
    features: np.ndarray
    scores: np.ndarray
    seen: np.ndarray
    """1 where a numeric cell has a density. Both are 0 elsewhere, since at random holes a product beats a branch."""
    slots: np.ndarray
    """For each variable with labels or atoms, the row's slot, or the last."""
    voters: np.ndarray


class Evaluator:
    def __init__(self, joint: Joint, n_jobs: int | None) -> None:
        self.joint, self.n_jobs, self._summaries = joint, n_jobs, dict[int, np.ndarray]()
        schema = joint.schema
        self._numbers = [(j, v.scale) for j, v in enumerate(schema) if isinstance(v, ContinuousVariable)]
        self._slot_start = starts(
            np.array([len(v.scale.atoms) if isinstance(v, ContinuousVariable) else v.size for v in schema])
        )
        self._leaf_start = starts(np.array([len(leaves.entry) for leaves in joint.leaves]))
        # By column, since that is how it is read.
        self._parameters = np.empty((joint.parameter_start[-1], self._leaf_start[-1]))
        for index, own in enumerate(
            in_threads(joint.parameters, range(len(joint.trees)), "Reading the leaves", n_jobs)
        ):
            self._parameters[:, self._leaf_start[index] : self._leaf_start[index + 1]] = own.T

    def pieces(self, j: int) -> Pieces:
        """Every leaf's distribution of a numeric variable, on its scale."""
        return Pieces(*self._own(j)).on(dict(self._numbers)[j])

    def summaries(self, j: int) -> np.ndarray:
        """Every leaf's distribution of a variable, as `DensityModel._conditionals` has them."""
        variable = self.joint.schema[j]
        if not isinstance(variable, ContinuousVariable):
            return self._own(j).T
        if j not in self._summaries:
            pieces, found = self.pieces(j), np.empty((self._leaf_start[-1], 2 * len(variable.parts)))

            def job(block: slice) -> None:
                found[block] = summaries(variable, pieces.take(block))

            in_blocks(job, len(found), 2**15, "Averaging leaves", self.n_jobs)
            self._summaries[j] = found
        return self._summaries[j]

    @cached_property
    def raw_shares(self) -> np.ndarray:
        """Leaves by classes, without smoothing."""
        counts = np.concatenate([tree.counts[tree.kind == LEAF] for tree in self.joint.trees])
        return counts / counts.sum(axis=1, keepdims=True)

    def means(self, rows: np.ndarray, values: np.ndarray, task: str, voters: np.ndarray | None = None) -> np.ndarray:
        """For each row, the posterior mean of `values`, which has a row for each leaf.

        With `voters`, rows by trees, it is the average of those trees' own. Otherwise it is the mixture's, and NaN for
        a row of probability 0.
        """
        forest, values, out = self._forest, np.ascontiguousarray(values), blank_shares(len(rows), values.shape[1])

        def job(block: Any) -> None:
            sums = out[block]
            own = np.ones((len(sums), len(forest.roots) - 1), bool) if voters is None else voters[block].copy()
            _add_trees(forest, self._prepared(rows[block], own), values, voters is None, sums)
            out[block] = sums

        by_holes(job, rows, _ROWS_A_BLOCK, task, self.n_jobs)
        return out if voters is None else out / voters.sum(axis=1, keepdims=True)

    def _own(self, j: int) -> np.ndarray:
        return self._parameters[slice(*self.joint.parameter_start[j : j + 2])]

    @cached_property
    def _forest(self) -> _Forest:
        count, schema = self._leaf_start[-1], self.joint.schema
        normals, logs = np.empty((count, 3, len(self._numbers))), np.zeros((count, self._slot_start[-1] + 1))

        def job(block: slice) -> None:
            for k, (j, scale) in enumerate(self._numbers):
                pieces = Pieces(*self._own(j)[:, block]).on(scale)
                normals[block, :, k] = np.column_stack([pieces.location, 1 / pieces.scale, pieces.log_peak()])
                whole = pieces.log_mass() if len(scale.atoms) else 0
                for slot, ends in enumerate(zip(*scale.edges(scale.atoms), strict=True), self._slot_start[j]):
                    logs[block, slot] = pieces.within(*ends).log_mass() - whole
            for j in np.flatnonzero(schema.sizes).tolist():
                with np.errstate(divide="ignore"):
                    logs[block, slice(*self._slot_start[j : j + 2])] = np.log(self._own(j)[:, block]).T

        in_blocks(job, count, 2**13, "Preparing the leaves", self.n_jobs)
        structure, totals, _, roots = join(self.joint.trees)
        return _Forest(structure, totals, roots, np.cumsum(structure[0] == LEAF) - 1, normals, logs)

    def _prepared(self, rows: np.ndarray, voters: np.ndarray) -> _Rows:
        slots, scores = np.nan_to_num(rows, nan=-1), np.empty((len(rows), len(self._numbers)))
        for k, (j, scale) in enumerate(self._numbers):
            slots[:, j] = scale.atom_of(rows[:, j])
            scores[:, k] = np.where(slots[:, j] < 0, scale.edges(rows[:, j])[0], np.nan)
        slots = np.where(slots < 0, self._slot_start[-1], slots + self._slot_start[:-1])
        slots = np.ascontiguousarray(slots[:, (slots < self._slot_start[-1]).any(axis=0)], np.uint32)
        seen = ~np.isnan(scores)
        features = np.ascontiguousarray(rows[:, self.joint.columns])
        return _Rows(features, np.where(seen, scores, 0.0), seen.astype(float), slots, voters)


@njit(cache=True, nogil=True, error_model="numpy")
def _add_trees(forest: _Forest, given: _Rows, values: np.ndarray, is_mixture: bool, out: np.ndarray) -> None:
    """All rows go down a tree together, so that each node is read once. Those at a node are members[:size].

    Twin: `tests/reference/leaves.py::tree_posterior`.
    """
    (kind, variable, value, left, subsets), totals, roots, leaf_of, normals, logs = forest
    features, scores, seen, slots, voters = given
    n, width, room = len(out), out.shape[1], 0
    for tree in range(len(roots) - 1):
        room = max(room, roots[tree + 1] - roots[tree])
    nodes, parents, sizes, log_masses = (
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(room),
    )
    # A row's highest score so far is the unit of its weight and its votes.
    members, best, weight, votes = np.zeros(n, np.uint64), np.zeros(n), np.zeros(n), np.zeros((n, width))
    for tree in range(len(roots) - 1):
        size = 0
        for i in range(n):
            members[size] = i
            size += voters[i, tree]
            if tree == 0 or not is_mixture:
                best[i], weight[i] = -math.inf, 0.0
        node, log_mass, top = np.int64(roots[tree]), 0.0, 0
        while True:
            if size and kind[node] != LEAF:
                for child in range(left[node], left[node] + 2):
                    share = totals[child] / (totals[left[node]] + totals[left[node] + 1])
                    nodes[top], parents[top], sizes[top], log_masses[top] = (
                        child,
                        node,
                        size,
                        log_mass + math.log(share),
                    )
                    top += 1
            elif size:
                leaf = np.uint64(leaf_of[node])
                for k in range(size):
                    row, score = members[k], log_mass
                    for j in range(scores.shape[1]):
                        z = (scores[row, j] - normals[leaf, 0, j]) * normals[leaf, 1, j]
                        score += seen[row, j] * (normals[leaf, 2, j] - 0.5 * z * z)
                    if score < best[row] - 40.0:
                        continue
                    for j in range(slots.shape[1]):
                        score += logs[leaf, slots[row, j]]
                    score = score if score > _LEAST_SCORE else _LEAST_SCORE
                    if score < best[row] - 40.0:
                        continue
                    ratio = math.exp(-abs(score - best[row]))
                    kept, share = (ratio, 1.0) if score > best[row] else (1.0, ratio)
                    best[row], weight[row] = max(best[row], score), weight[row] * kept + share
                    for j in range(width):
                        votes[row, j] = votes[row, j] * kept + share * values[leaf, j]
            if top == 0:
                break
            top -= 1
            node, split, log_mass, size = nodes[top], parents[top], log_masses[top], 0
            test, tested, cut, is_left = kind[split], np.uint64(variable[split]), value[split], node == left[split]
            for k in range(sizes[top]):
                row = members[k]
                x = features[row, tested]
                if test == THRESHOLD:
                    holds = x < cut
                else:
                    holds = x == cut if test == SINGLE else not math.isnan(x) and subsets[int(cut + x)]
                members[k], members[size] = members[size], row
                size += (holds == is_left) | math.isnan(x)
        for i in range(n):
            if is_mixture and tree == len(roots) - 2 and best[i] == _LEAST_SCORE:
                weight[i] = math.nan
            for j in range(width * (tree == len(roots) - 2 if is_mixture else voters[i, tree])):
                out[i, j] += votes[i, j] / weight[i]
