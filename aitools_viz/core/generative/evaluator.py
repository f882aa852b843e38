"""Class probabilities from a generative forest: the average of each tree's p(class | the cells that are given)."""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.kernels import Program
from aitools_viz.core.trees.prediction import mean_shares
from aitools_viz.core.trees.tree import Tree


class _Rows(NamedTuple):
    """A block of rows on its way through the trees."""

    cells: np.ndarray
    numbers: np.ndarray
    seen: np.ndarray
    """1 where a continuous cell is given. Both are 0 elsewhere, since at random holes a product beats a branch."""
    members: np.ndarray
    best: np.ndarray
    """Each row's highest leaf score in the current tree, which is the unit of its `votes`."""
    votes: np.ndarray
    whole: np.ndarray
    real: np.ndarray
    """Rows of scratch space, for the stack and for the current leaf."""


def class_probabilities(engine: Engine, trees: Sequence[Tree], features: np.ndarray) -> np.ndarray:
    """Rows by classes, for encoded rows without the class column."""
    arrays, (low, high) = engine.arrays, engine.domain
    # No leaf has mass beyond the bounds, and the nearest value within them goes the same way at every split.
    rows = np.ascontiguousarray(np.clip(np.column_stack([features, np.full(len(features), np.nan)]), low, high))
    totals = np.zeros((len(rows), engine.schema.sizes[-1]))

    def by_counts(block: slice) -> None:
        given, n = rows[block], len(rows[block])
        seen = ~np.isnan(given) & engine.is_continuous
        state = np.arange(n, dtype=np.uint64), np.full(n, -np.inf), np.zeros_like(totals[block])
        room = max(len(engine.schema), *map(len, trees))
        scratch = np.zeros((5, room), np.int64), np.zeros((4, room))
        prepared = _Rows(given, np.where(seen, given, 0.0), seen.astype(float), *state, *scratch)
        for root, tree in zip(engine.roots.tolist(), trees, strict=True):
            counts = np.require(tree.counts, requirements=["C", "W"])
            _add_tree(engine.program, arrays.origin, root, counts, prepared, totals[block])

    def by_circuit(block: slice) -> None:
        given, work, no_means = rows[block], engine.workspace(), np.zeros(len(arrays))
        totals[block] = engine.expectations(given, np.ones((len(given), len(trees))), no_means, work)[1][-1]

    # LearnSPN turns some leaves into more nodes than one product of distributions.
    leaves = sum((len(tree) + 1) // 2 for tree in trees)
    is_factorised = len(arrays) == leaves * (len(engine.schema) + 2) - len(trees) + 1
    if not is_factorised:
        engine = _unsmoothed(engine, trees)
    job, size = (by_counts, 1024) if is_factorised else (by_circuit, 256)
    engine.in_blocks(job, len(rows), "Classifying", size)
    # A row that has density 0 in every tree still reaches their leaves.
    if (is_lost := np.isnan(totals[:, 0])).any():
        totals[is_lost] = mean_shares(trees, features[is_lost])
    return totals / totals.sum(axis=1, keepdims=True)


_RAW_PARAMETERS: WeakKeyDictionary[Engine, np.ndarray] = WeakKeyDictionary()


def _unsmoothed(engine: Engine, trees: Sequence[Tree]) -> Engine:
    """The engine with raw class counts in each leaf. Where a leaf has clusters, each is confined to its classes."""
    if engine not in _RAW_PARAMETERS:
        arrays, parameters = engine.arrays, engine.arrays.parameters.copy()
        nodes = np.flatnonzero(arrays.variable == len(engine.schema) - 1)
        for tree, own in zip(trees, np.split(nodes, nodes.searchsorted(engine.roots[:-1], "right")), strict=True):
            leaves = arrays.origin[own]
            counts, places = tree.counts[leaves], arrays.parameter_start[own, None] + np.arange(tree.counts.shape[1])
            shares = np.where(np.bincount(leaves)[leaves, None] > 1, parameters[places] * (counts > 0), counts)
            parameters[places] = shares / shares.sum(axis=1, keepdims=True)
        _RAW_PARAMETERS[engine] = parameters
    raw = copy(engine)
    raw.program = engine.program._replace(parameters=_RAW_PARAMETERS[engine])
    return raw


@njit(cache=True, nogil=True, error_model="numpy")
def _add_tree(c: Program, origin: np.ndarray, root: int, counts: np.ndarray, given: _Rows, out: np.ndarray) -> None:
    """Weigh the class shares of the leaves that a row may be in by their mass and their density at its cells.

    All rows go down together, so that each node is read once. Those at a node are the first `size` of `members`.
    """
    (rows, numbers, seen, members, best, votes, whole, real), parameters = given, c.parameters
    parents, edges, sizes, labelled, tables = whole[0], whole[1], whole[2], whole[3], whole[4]
    log_masses, means, precisions, log_peaks = real[0], real[1], real[2], real[3]
    width, classes = rows.shape[1], out.shape[1]
    node, size, log_mass, top = root, len(rows), 0.0, 0
    while top >= 0:
        first, last = c.edge_start[node], c.edge_start[node + 1]
        if size and c.kind[node] == kinds.SUM_SPLIT:
            for edge in range(first, last):
                parents[top], edges[top], sizes[top], log_masses[top] = node, edge, size, log_mass + c.log_weights[edge]
                top += 1
        elif size:
            source, total, count = origin[node], 0.0, 0
            for label in range(classes):
                total += counts[source, label]
            for edge in range(first, last):
                leaf = c.children[edge]
                j, at = c.variable[leaf], c.parameter_start[leaf]
                if c.kind[leaf] != kinds.CATEGORICAL:
                    means[j], precisions[j], log_peaks[j] = parameters[at], 1.0 / parameters[at + 1], c.log_peak[leaf]
                elif j < width - 1:
                    labelled[count], tables[count] = j, at
                    count += 1
            for k in range(size):
                row, score, chance = members[k], log_mass, 1.0
                for j in range(width - 1):
                    z = (numbers[row, j] - means[j]) * precisions[j]
                    score += seen[row, j] * (log_peaks[j] - 0.5 * z * z)
                # The limits keep every score finite, so that a row that fits no leaf is still classified.
                score = max(score, -1e300)
                if score < best[row] - 40.0:
                    continue
                for index in range(count):
                    x = rows[row, labelled[index]]
                    if not math.isnan(x):
                        chance *= max(parameters[tables[index] + int(x)], 1e-100)
                    if chance < 1e-200:
                        score, chance = score + math.log(chance), 1.0
                score += math.log(chance) if chance < 1.0 else 0.0
                ratio = math.exp(-abs(score - best[row]))
                kept, share = (ratio, 1.0) if score > best[row] else (1.0, ratio)
                best[row] = max(best[row], score)
                for label in range(classes):
                    votes[row, label] = votes[row, label] * kept + share * counts[source, label] / total
        top -= 1
        if top < 0:
            break
        split, edge, log_mass, size = parents[top], edges[top], log_masses[top], 0
        j, at, is_left = c.variable[split], c.parameter_start[split], edge == c.edge_start[split]
        node, test, value = c.children[edge], parameters[at], parameters[at + 1]
        for k in range(sizes[top]):
            row = members[k]
            x = rows[row, j]
            if test == kinds.SUBSET:
                holds = not math.isnan(x) and parameters[at + 1 + int(x)] > 0.0
            else:
                holds = x < value if test == kinds.LESS else x == value
            members[k], members[size] = members[size], row
            size += (holds == is_left) | math.isnan(x)
    for i in range(len(rows)):
        best[i], total = -math.inf, 0.0
        for label in range(classes):
            total += votes[i, label]
        for label in range(classes):
            out[i, label] += votes[i, label] / total
