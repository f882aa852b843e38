"""Fitting a distribution to each variable in each node of a decision tree, within the node's domain."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.circuits.skew import STD_FLOOR, before_truncation, mean_and_spread
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.learnspn.structure import Block
from aitools_viz.core.trees.tree import LEAF, SINGLE, THRESHOLD, Tree

_LEAST_MEAN = 0.05
"""How far a skewed leaf's mean lies above its lower end at least, in its own deviations."""


class NodeFits(NamedTuple):
    """Nodes by variables for the continuous ones, and nodes by the labels of all variables for the categorical ones.

    An extra last row is the root's parent. A domain is [low, high), or the labels that are `allowed`.
    """

    mean: np.ndarray
    std: np.ndarray
    low: np.ndarray
    high: np.ndarray
    probabilities: np.ndarray
    allowed: np.ndarray


class NodeFitter:
    """The encoded training rows, with the class last, and what all trees share when they are fitted to them."""

    def __init__(self, schema: Schema, rows: np.ndarray, shrinkage: float, alpha: float) -> None:
        self.schema, self.rows, self.label_start = schema, rows, starts(schema.sizes)
        self.is_continuous = np.array([isinstance(variable, ContinuousVariable) for variable in schema])
        self._shrinkage, self._alpha = float(shrinkage), float(alpha)
        self._doubts = np.zeros(rows.shape)
        columns = np.zeros((4, len(schema)))
        for j, variable in enumerate(schema):
            if isinstance(variable, ContinuousVariable):
                values = rows[~np.isnan(rows[:, j]), j]
                if len(outside := values[(values < variable.low) | (values > variable.high)]):
                    raise ValueError(
                        f"Column {variable.name!r} holds {variable.text(outside[0])}, outside its bounds "
                        f"{variable.text(variable.low)} to {variable.text(variable.high)}. Widen them, or mend it."
                    )
                columns[:, j] = *mean_and_spread(values), variable.low, math.nextafter(variable.high, math.inf)
        self._columns = NodeFits._make([*columns, np.zeros(self.label_start[-1]), np.ones(self.label_start[-1], bool)])
        mean, spread, low, _ = columns
        # No truncated normal distribution is this wide for its mean. Without shrinkage the fit is the text's own.
        self._skewed = np.flatnonzero(self.is_continuous & (mean > low) & (spread > mean - low) & (shrinkage > 0))

    def take_estimates(self, estimates: np.ndarray) -> None:
        """Count estimates of the continuous holes as values, with the variance that keeps each column's own."""
        is_estimated = np.isnan(self.rows) & ~np.isnan(estimates) & self.is_continuous
        self.rows = np.where(is_estimated, estimates, self.rows)
        for j in np.flatnonzero(is_estimated.any(axis=0)):
            scores = (estimates[is_estimated[:, j], j] - self._columns.mean[j]) / self._columns.std[j]
            self._doubts[is_estimated[:, j], j] = max(0.0, 1 - np.mean(scores**2))

    def fit(self, tree: Tree) -> NodeFits:
        """The distributions of a tree's nodes."""
        fits, parents = _blank(len(tree), self._columns), np.full(len(tree), -1)
        _narrow(tree.kind, tree.variable, tree.value, tree.left, tree.subsets, self.label_start, fits, parents)
        self._fill(fits, parents, tree.left, tree.first, tree.last, tree.rows, tree.weights)
        classes = tree.counts + self._alpha
        fits.probabilities[:-1, self.label_start[-2] :] = classes / classes.sum(axis=1, keepdims=True)
        return fits

    def fit_blocks(self, blocks: Sequence[Block], rows: np.ndarray, weights: np.ndarray, leaf: NodeFits) -> NodeFits:
        """The distributions of the blocks into which LearnSPN cut the `rows` of one leaf."""
        # A block with all the rows of its parent is given none, so that it inherits.
        own = [block.rows[: 0 if block.share == 1 else None] for block in blocks]
        ends, members = starts(np.array([len(block) for block in own])).astype(np.int32), np.concatenate(own)
        parents, no_children = np.array([block.parent for block in blocks]), np.full(len(blocks), -1, np.int32)
        fits = _blank(len(blocks), leaf)
        return self._fill(fits, parents, no_children, ends[:-1], ends[1:], rows[members], weights[members])

    def keeping_means(self, fits: NodeFits) -> NodeFits:
        """The fits as the parameters of leaves. In a skewed column, truncation must not raise a leaf's mean."""
        if not len(self._skewed):
            return fits
        mean, std, low, high = (values[:, self._skewed] for values in fits[:4])
        above = np.maximum(mean - low, _LEAST_MEAN * std)
        mu, sigma = before_truncation(above, std)
        # Higher up in a bounded domain, the truncation at its top makes up for that at its bottom.
        leans = 3 * above < high - low
        kept = fits._replace(mean=fits.mean.copy(), std=fits.std.copy())
        kept.mean[:, self._skewed], kept.std[:, self._skewed] = (
            np.where(leans, low + mu, mean),
            np.where(leans, sigma, std),
        )
        return kept

    def _fill(self, fits: NodeFits, parents: np.ndarray, *membership: np.ndarray) -> NodeFits:
        left, first, last, members, copies = membership
        weight, distinct = np.zeros((2, *fits.mean.shape))
        shared = self.label_start, self._columns.std, fits, weight, distinct
        _gather(left, first, last, members, copies, self.rows, self._doubts, *shared)
        _shrink(parents, self._shrinkage, self._alpha, *shared)
        return fits


def _blank(count: int, above: NodeFits) -> NodeFits:
    """Nodes that have counted nothing yet, and have the domain of `above`."""
    fits = NodeFits(*(np.tile(values, (count + 1, 1)) for values in above))
    fits.mean[:-1] = fits.std[:-1] = fits.probabilities[:-1] = 0
    return fits


@njit(cache=True, nogil=True, error_model="numpy")
def _gather(
    left: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    members: np.ndarray,
    copies: np.ndarray,
    rows: np.ndarray,
    doubts: np.ndarray,
    label_start: np.ndarray,
    spreads: np.ndarray,
    fits: NodeFits,
    weight: np.ndarray,
    distinct: np.ndarray,
) -> None:
    """Count in the leaves and merge upwards. This leaves squared deviations, in column spreads, in `fits.std`."""
    mean, squares, counts = fits.mean, fits.std, fits.probabilities
    for node in range(len(left) - 1, -1, -1):
        a, b = left[node], left[node] + 1
        if a >= 0:
            for label in range(counts.shape[1]):
                counts[node, label] = counts[a, label] + counts[b, label]
            for j in range(rows.shape[1]):
                weight[node, j], distinct[node, j] = weight[a, j] + weight[b, j], distinct[a, j] + distinct[b, j]
                if weight[node, j] > 0.0:
                    gap, share = mean[b, j] - mean[a, j], weight[b, j] / weight[node, j]
                    mean[node, j] = mean[a, j] + share * gap
                    between = (gap / spreads[j]) ** 2 * weight[a, j] * share
                    squares[node, j] = squares[a, j] + squares[b, j] + between
            continue
        for member in range(first[node], last[node]):
            for j in range(rows.shape[1]):
                x, times = rows[members[member], j], copies[member]
                if math.isnan(x):
                    continue
                if label_start[j] < label_start[j + 1]:
                    counts[node, label_start[j] + int(x)] += times
                    continue
                gap, share = x - mean[node, j], times / (weight[node, j] + times)
                mean[node, j] += share * gap
                squares[node, j] += (gap / spreads[j]) ** 2 * weight[node, j] * share
                squares[node, j] += times * doubts[members[member], j]
                weight[node, j] += times
                distinct[node, j] += 1.0


@njit(cache=True, nogil=True, error_model="numpy")
def _shrink(
    parents: np.ndarray,
    shrinkage: float,
    alpha: float,
    label_start: np.ndarray,
    spreads: np.ndarray,
    fits: NodeFits,
    weight: np.ndarray,
    distinct: np.ndarray,
) -> None:
    """From the root down, turn each node's sums into distributions that are drawn towards its parent's."""
    mean, std, _, _, probabilities, allowed = fits
    for node in range(len(parents)):
        parent = parents[node]
        for j in range(len(spreads)):
            first, last, k = label_start[j], label_start[j + 1], distinct[node, j]
            if k == 0.0:
                mean[node, j], std[node, j] = mean[parent, j], std[parent, j]
            else:
                pooled = k * std[node, j] / weight[node, j] + shrinkage * (std[parent, j] / spreads[j]) ** 2
                std[node, j] = spreads[j] * max(math.sqrt(pooled / (k + shrinkage)), STD_FLOOR)
            seen, inherited, total = 0.0, 0.0, 0.0
            for label in range(first, last):
                if allowed[node, label]:
                    seen += probabilities[node, label]
                    inherited += probabilities[parent, label]
            # The class, which is last, keeps the tree's own shares.
            pull = shrinkage / inherited if j < len(spreads) - 1 and inherited > 0.0 else 0.0
            for label in range(first, last):
                if not allowed[node, label]:
                    probabilities[node, label] = 0.0
                elif seen > 0.0:
                    probabilities[node, label] += alpha + pull * probabilities[parent, label]
                else:
                    probabilities[node, label] = probabilities[parent, label] if inherited > 0.0 else 1.0
                total += probabilities[node, label]
            for label in range(first, last):
                probabilities[node, label] /= total


@njit(cache=True, nogil=True, error_model="numpy")
def _narrow(
    kind: np.ndarray,
    variable: np.ndarray,
    value: np.ndarray,
    left: np.ndarray,
    subsets: np.ndarray,
    label_start: np.ndarray,
    fits: NodeFits,
    parents: np.ndarray,
) -> None:
    """From the root down, give each node its parent and its domain."""
    _, _, low, high, _, allowed = fits
    for node in range(len(kind)):
        if kind[node] == LEAF:
            continue
        a, b, split = left[node], left[node] + 1, variable[node]
        parents[a] = parents[b] = node
        for j in range(low.shape[1]):
            low[a, j] = low[b, j] = low[node, j]
            high[a, j] = high[b, j] = high[node, j]
            for label in range(label_start[j], label_start[j + 1]):
                allowed[a, label] = allowed[b, label] = allowed[node, label]
        if kind[node] == THRESHOLD:
            high[a, split] = low[b, split] = value[node]
        for label in range(label_start[split], label_start[split + 1]):
            code = label - label_start[split]
            goes_left = code == value[node] if kind[node] == SINGLE else subsets[int(value[node]) + code]
            allowed[b if goes_left else a, label] = False
