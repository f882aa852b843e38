"""Class probabilities from a generative forest: the average of each tree's p(class | the cells that are given)."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from aitools_viz.core.circuits import arrays as kinds
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.kernels import Program
from aitools_viz.core.trees.tree import Tree


def class_probabilities(engine: Engine, trees: Sequence[Tree], features: np.ndarray) -> np.ndarray:
    """Rows by classes, for encoded rows without the class column."""
    arrays, (low, high) = engine.arrays, engine.domain
    # No leaf has mass beyond the bounds, and the nearest value within them goes the same way at every split.
    rows = np.clip(np.column_stack([features, np.full(len(features), np.nan)]), low, high)
    totals = np.zeros((len(rows), engine.schema.sizes[-1]))

    def by_counts(block: slice) -> None:
        for root, tree in zip(engine.roots.tolist(), trees, strict=True):
            counts = np.require(tree.counts, requirements=["C", "W"])
            _add_tree(engine.program, arrays.origin, root, counts, rows[block], totals[block])

    def by_circuit(block: slice) -> None:
        given, work = rows[block], engine.workspace()
        totals[block] = engine.expectations(given, np.ones((len(given), len(trees))), engine.leaf_means, work)[1][-1]
        totals[block][~totals[block].any(axis=1)] = trees[0].counts[0]

    # LearnSPN turns some leaves into more nodes than one product of distributions.
    leaves = sum((len(tree) + 1) // 2 for tree in trees)
    is_factorised = len(arrays) == leaves * (len(engine.schema) + 2) - len(trees) + 1
    engine.in_blocks(by_counts if is_factorised else by_circuit, len(rows), "Classifying", 512)
    return totals / totals.sum(axis=1, keepdims=True)


@njit(cache=True, nogil=True, error_model="numpy")
def _add_tree(c: Program, origin: np.ndarray, root: int, counts: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Weigh the class shares of the leaves that a row may be in by their mass and their density at its cells."""
    children, parameters, classes = c.children, c.parameters, out.shape[1]
    stack, log_masses = np.empty(len(counts), np.int64), np.empty(len(counts))
    votes = np.zeros(classes)
    for i in range(len(rows)):
        stack[0], log_masses[0], top, best, total = root, 0.0, 1, -math.inf, 0.0
        while top:
            top -= 1
            node, score = stack[top], log_masses[top]
            while c.kind[node] == kinds.SUM_SPLIT:
                x, at, edge = rows[i, c.variable[node]], c.parameter_start[node], c.edge_start[node]
                if math.isnan(x):
                    stack[top], log_masses[top] = children[edge + 1], score + c.log_weights[edge + 1]
                    top += 1
                elif parameters[at] == kinds.LESS:
                    edge += x >= parameters[at + 1]
                elif parameters[at] == kinds.EQUAL:
                    edge += x != parameters[at + 1]
                else:
                    edge += parameters[at + 1 + int(x)] == 0.0
                node, score = np.int64(children[edge]), score + c.log_weights[edge]
            # A leaf that is the only one needs no density.
            chance = 1.0
            for edge in range(c.edge_start[node], c.edge_start[node + 1] if top or total else 0):
                leaf = children[edge]
                x, at = rows[i, c.variable[leaf]], c.parameter_start[leaf]
                if math.isnan(x):
                    continue
                # Both limits keep the score finite, so that a row that fits no leaf is still classified.
                if c.kind[leaf] == kinds.CATEGORICAL:
                    chance *= max(parameters[at + int(x)], 1e-100)
                    if chance < 1e-200:
                        score, chance = score + math.log(chance), 1.0
                else:
                    z = (x - parameters[at]) / parameters[at + 1]
                    score += c.log_peak[leaf] - 0.5 * min(z * z, 1e300)
            if chance < 1.0:
                score += math.log(chance)
            if score < best - 40.0:
                continue
            kept, share = (math.exp(best - score), 1.0) if score > best else (1.0, math.exp(score - best))
            best, total, source, size = max(best, score), total * kept + share, origin[node], 0.0
            for label in range(classes):
                size += counts[source, label]
            for label in range(classes):
                votes[label] = votes[label] * kept + share / size * counts[source, label]
        for label in range(classes):
            out[i, label] += votes[label] / total
