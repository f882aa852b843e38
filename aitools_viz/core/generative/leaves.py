"""Fitting the leaves of grown trees to the rows that each tree was grown on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder
from aitools_viz.core.circuits.calibration import calibrated, has_ranks
from aitools_viz.core.circuits.fitting import ColumnFitter, Smoothing, within_domain
from aitools_viz.core.circuits.moments import Nest
from aitools_viz.core.circuits.pooling import pooled
from aitools_viz.core.data.outline import places_of
from aitools_viz.core.generative.conversion import forest_arrays
from aitools_viz.core.generative.holes import FIRST_TREES, estimate_holes, regrouped
from aitools_viz.core.generative.joint import Joint, Leaves
from aitools_viz.core.generative.widening import widened
from aitools_viz.core.learnspn.leaves import add_circuit
from aitools_viz.core.learnspn.structure import Settings, cut_blocks
from aitools_viz.core.reporting import quiet
from aitools_viz.core.threads import in_threads
from aitools_viz.core.trees.domains import Domains
from aitools_viz.core.trees.tree import LEAF, Tree, parents

_FEWEST_LEARNED_ROWS = 30
_CALIBRATING_LEAVES = 6000
"""As many of the first trees as have this many leaves stand for the forest's marginals."""


def with_leaves(
    bare: Joint,
    rows: np.ndarray,
    smoothing: Smoothing,
    learn: bool,
    seed: int,
    n_jobs: int | None,
    regroups: bool = True,
) -> Joint:
    """Give trees their leaves. `rows` are encoded by the joint schema. With `learn`, large leaves get LearnSPN.

    With `regroups`, the trees sent holes to random sides, so the rows that have any are first moved where they belong.
    """
    fitter, trees, estimates = _Fitter(bare, rows, smoothing), bare.trees, None

    def fitted(count: int, with_spns: bool) -> Joint:
        def job(index: int) -> Leaves:
            tree = trees[index] if estimates is None else regrouped(bare, trees[index], estimates)
            with quiet():
                return fitter.leaves(tree, (seed, index) if with_spns else None)

        leaves = tuple(in_threads(job, range(count), "Fitting leaves", n_jobs))
        return replace(bare, trees=trees[:count], leaves=leaves)

    if regroups and np.isnan(rows).any():
        estimates, scores = estimate_holes(fitted(min(FIRST_TREES, len(trees)), False), rows, n_jobs)
        fitter.take_estimates(estimates, scores)
    joint = fitted(len(trees), learn)
    if _has_numeric_target(joint) and smoothing.shrinkage and not learn:
        joint = widened(joint, rows, n_jobs)
    if not any(map(has_ranks, joint.schema)):
        return joint
    count = _calibrating_trees(trees)
    arrays = forest_arrays(replace(joint, trees=trees[:count], leaves=joint.leaves[:count]), n_jobs)
    return replace(joint, schema=calibrated(arrays, joint.schema, _known_shares(arrays, trees[:count], rows), n_jobs))


def _known_shares(arrays: CircuitArrays, trees: Sequence[Tree], rows: np.ndarray) -> np.ndarray:
    """For each node of the trees' circuit that has a variable, the share of its rows that have that."""
    shares, is_known = np.ones(len(arrays)), ~np.isnan(rows)
    if is_known.all():
        return shares
    ends = np.append(0, arrays.children_of(arrays.root) + 1)
    for tree, nodes in zip(trees, map(np.arange, ends[:-1], ends[1:]), strict=True):
        weights = np.append(0, np.cumsum(tree.weights))
        known = np.insert(np.cumsum(is_known[tree.rows] * tree.weights[:, None], axis=0), 0, 0, axis=0)
        first, last, j = tree.first[arrays.origin[nodes]], tree.last[arrays.origin[nodes]], arrays.variable[nodes]
        shares[nodes] = (known[last, j] - known[first, j]) / np.maximum(weights[last] - weights[first], 1e-300)
    return shares


def shaping_trees(joint: Joint, has_holes: bool) -> int:
    """How many of the first trees have a say in the others' leaves and scales."""
    return max(_calibrating_trees(joint.trees), FIRST_TREES * (has_holes or _has_numeric_target(joint)))


def _has_numeric_target(joint: Joint) -> bool:
    return joint.target is not None and joint.classes is None


def _calibrating_trees(trees: Sequence[Tree]) -> int:
    return 1 + int(np.cumsum([len(tree) // 2 + 1 for tree in trees]).searchsorted(_CALIBRATING_LEAVES))


class _Fitter:
    """The training rows, and what all trees share when they are fitted to them."""

    def __init__(self, bare: Joint, rows: np.ndarray, smoothing: Smoothing) -> None:
        self._bare, self._rows, self._smoothing = bare, rows, smoothing
        self._columns = [ColumnFitter(v, np.ascontiguousarray(rows[:, j])) for j, v in enumerate(bare.schema)]

    def take_estimates(self, estimates: np.ndarray, scores: np.ndarray) -> None:
        self._rows = np.where(self._bare.schema.is_number, estimates, self._rows)
        for j in np.flatnonzero(self._bare.schema.is_number):
            self._columns[j].take_estimates(scores[:, j])

    def leaves(self, tree: Tree, seed: Sequence[int] | None) -> Leaves:
        """With a seed, each leaf of enough rows is learned by LearnSPN."""
        bare, is_leaf = self._bare, tree.kind == LEAF
        nodes = Nest(
            parents(tree),
            tree.first,
            np.where(is_leaf, tree.last, tree.first),
            tree.rows,
            tree.weights.astype(np.float64),
        )
        nest, group = pooled(nodes, self._smoothing.fewest, tree.counts.argmax(axis=1))
        above, domains = nest.parent, Domains.of(tree, bare.features)
        allowed = domains._replace(allowed=domains.allowed[np.append(np.arange(len(tree)), above[len(tree) :])]).labels
        fits, borrows = zip(
            *(self._columns[j].fit(nest, self._smoothing, None, allowed(k)) for k, j in enumerate(bare.columns)),
            strict=True,
        )
        is_learned = is_leaf & (tree.last - tree.first >= _FEWEST_LEARNED_ROWS) & (seed is not None)
        source = np.append(np.where(np.all(borrows, axis=0), above, np.arange(len(above))), -1)
        while (source != source[source]).any():
            source = source[source]
        kept, entry = np.unique(source[group[is_leaf & ~is_learned]], return_inverse=True)
        circuits = {
            leaf: self._learned(tree, leaf, [own[above[leaf]] for own in fits], domains, [*(seed or ()), leaf])
            for leaf in np.flatnonzero(is_learned).tolist()
        }
        return Leaves(np.hstack([own[kept] for own in fits]), entry.astype(np.int32), circuits)

    @cached_property
    def _places(self) -> np.ndarray:
        return places_of(self._bare.schema, self._rows)

    def _learned(
        self, tree: Tree, leaf: int, above: list[np.ndarray], domains: Domains, seed: list[int]
    ) -> CircuitArrays:
        bare, members = self._bare, slice(tree.first[leaf], tree.last[leaf])
        rows, weights, rng = tree.rows[members], tree.weights[members].astype(np.float64), np.random.default_rng(seed)
        steps = list(cut_blocks(self._rows[rows], bare.schema.sizes, Settings(), rng, weights, self._places[rows]))

        def fit(j: int, nest: Nest) -> np.ndarray:
            nest = nest._replace(members=rows[nest.members], copies=weights[nest.members])
            if j == bare.classes:
                # The class keeps the tree's own shares.
                unshrunk = replace(self._smoothing, shrinkage=0.0, fewest=1)
                return self._columns[j].fit(nest, unshrunk, bare.class_shares(tree.counts[leaf]))[0]
            k = int(bare.columns.searchsorted(j))
            allowed = np.tile(domains.labels(k)[leaf], (len(nest.parent), 1))
            fits = self._columns[j].fit(nest, self._smoothing, above[k], allowed)[0][:-1]
            return within_domain(fits, allowed) if allowed.size else fits

        builder = CircuitBuilder()
        low, high = np.full((2, len(bare.schema)), np.nan)
        low[bare.columns], high[bare.columns] = domains.low[leaf], domains.high[leaf]
        add_circuit(builder, steps, bare.schema, fit, self._smoothing.fewest, (low, high))
        return builder.finish(trusted=True)
