"""Decision trees turned into circuits: splits become sum-split nodes, and leaves become small distributions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder, starts
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.generative.holes import FIRST_TREES, estimate_holes, regrouped
from aitools_viz.core.generative.leaves import NodeFits, NodeFitter
from aitools_viz.core.learnspn.structure import Block, Settings, assemble, blocks_of, cut_blocks
from aitools_viz.core.threads import in_threads
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree

_FEWEST_LEARNED_ROWS = 30
_TESTS = np.zeros(4)
_TESTS[[THRESHOLD, SINGLE, SUBSET]] = kinds.LESS, kinds.EQUAL, kinds.SUBSET
_DTYPES = {name: array.dtype for name, array in vars(CircuitBuilder().finish()).items() if name != "trusted"}


def convert_forest(
    trees: Sequence[Tree], fitter: NodeFitter, learn: bool, seed: int, n_jobs: int | None
) -> CircuitArrays:
    """The circuit of a forest: its trees end to end, under one sum of equal weights."""

    def converted(count: int, with_spns: bool, estimates: np.ndarray | None) -> CircuitArrays:
        def job(index: int) -> CircuitArrays:
            tree = trees[index] if estimates is None else regrouped(trees[index], estimates)
            return _convert_tree(tree, fitter, with_spns, (seed, index))

        chain, builder = _Chain(), CircuitBuilder()
        for part in in_threads(job, range(count), "Fitting leaves", n_jobs):
            chain.add(part)
        builder.sum(chain.roots, [1 / count] * count)
        return chain.finish(replace(builder.finish(), origin=np.array([-1])))

    first, estimates = trees[:FIRST_TREES], None
    if np.isnan(fitter.rows).any():
        estimates = estimate_holes(
            Engine(converted(len(first), False, None), fitter.schema, n_jobs), first, fitter.rows
        )
        fitter.take_estimates(estimates)
    return converted(len(trees), learn, estimates)


def _convert_tree(tree: Tree, fitter: NodeFitter, learn: bool, seed: Sequence[int]) -> CircuitArrays:
    """The circuit of one tree. With `learn`, each leaf of enough rows is learned by LearnSPN."""
    fits, is_leaf = fitter.fit(tree), tree.kind == LEAF
    is_learned = is_leaf & (tree.last - tree.first >= _FEWEST_LEARNED_ROWS) & learn
    factorised, learned = np.flatnonzero(is_leaf & ~is_learned), np.flatnonzero(is_learned)
    chain, products = _Chain(), _factorised_leaves(factorised, fitter.keeping_means(fits), fitter)
    chain.add(products)
    for leaf in learned.tolist():
        chain.add(_learned_leaf(tree, leaf, fits, fitter, np.random.default_rng([*seed, leaf])))
    splits, tops = np.flatnonzero(~is_leaf)[::-1], np.empty(len(tree), np.int32)
    tops[factorised], tops[learned] = np.flatnonzero(products.kind == kinds.PRODUCT), chain.roots[1:]
    tops[splits] = chain.roots[-1] + 1 + np.arange(len(splits))
    return chain.finish(_sum_splits(tree, splits, tops, fitter.schema.sizes))


def tree_of(forest: CircuitArrays, index: int) -> CircuitArrays:
    """One tree of what `convert_forest` made, expanded or not, with its ids counted from 0."""
    ends = [0, *(forest.children_of(forest.root) + 1).tolist()]
    first, last = ends[:-1][index], ends[1:][index]
    edge_start, parameter_start = forest.edge_start[first : last + 1], forest.parameter_start[first : last + 1]
    edges = slice(edge_start[0], edge_start[-1])
    return CircuitArrays(
        forest.kind[first:last],
        forest.variable[first:last],
        edge_start - edge_start[0],
        forest.children[edges] - first,
        forest.weights[edges],
        parameter_start - parameter_start[0],
        forest.parameters[parameter_start[0] : parameter_start[-1]],
        forest.origin[first:last],
        forest.trusted,
    )


def top_nodes(tree: CircuitArrays) -> np.ndarray:
    """For each node of a decision tree, the topmost node that it became in the circuit of that one tree."""
    tops = np.zeros(tree.origin.max() + 1, np.int64)
    np.maximum.at(tops, tree.origin, np.arange(len(tree)))
    return tops


class _Chain:
    """Circuits laid end to end as they arrive. A bytearray grows in place, so a forest is never held twice."""

    def __init__(self) -> None:
        self.roots: list[int] = []
        self._buffers = {name: bytearray(8 if name.endswith("_start") else 0) for name in _DTYPES}

    def add(self, part: CircuitArrays) -> None:
        self._append(part, self._count("kind"))
        self.roots.append(self._count("kind") - 1)

    def finish(self, top: CircuitArrays) -> CircuitArrays:
        """Add nodes that already know their children by their ids in the chain."""
        self._append(top, 0)
        arrays = {name: np.frombuffer(buffer, _DTYPES[name]) for name, buffer in self._buffers.items()}
        return CircuitArrays(**arrays, trusted=True)

    def _count(self, name: str) -> int:
        return len(self._buffers[name]) // _DTYPES[name].itemsize

    def _append(self, part: CircuitArrays, shift: int) -> None:
        arrays = vars(part) | {
            "children": part.children + shift,
            "edge_start": part.edge_start[1:] + self._count("children"),
            "parameter_start": part.parameter_start[1:] + self._count("parameters"),
        }
        for name, buffer in self._buffers.items():
            buffer += np.ascontiguousarray(arrays[name], _DTYPES[name]).data


def _factorised_leaves(leaves: np.ndarray, fits: NodeFits, fitter: NodeFitter) -> CircuitArrays:
    """For each leaf, a distribution per variable in the schema's order, and then their product."""
    is_continuous, width, count = fitter.is_continuous, len(fitter.schema), len(leaves)
    lengths = np.append(np.where(is_continuous, 4, fitter.schema.sizes), 0)
    parameters = np.empty((count, lengths.sum()))
    is_number = np.repeat(is_continuous, lengths[:-1])
    numbers = np.stack([values[leaves][:, is_continuous] for values in fits[:4]], axis=2)
    parameters[:, is_number] = numbers.reshape(count, is_number.sum())
    parameters[:, ~is_number] = fits.probabilities[leaves]
    kind = np.append(np.where(is_continuous, kinds.TRUNCATED_NORMAL, kinds.CATEGORICAL), kinds.PRODUCT)
    return CircuitArrays(
        np.tile(kind, count),
        np.tile(np.array([*range(width), -1], np.int32), count),
        starts(np.tile([0] * width + [width], count)),
        np.arange(count * (width + 1), dtype=np.int32).reshape(count, width + 1)[:, :width].ravel(),
        np.ones(count * width),
        starts(np.tile(lengths, count)),
        parameters.ravel(),
        np.repeat(leaves, width + 1),
    )


def _sum_splits(tree: Tree, splits: np.ndarray, tops: np.ndarray, sizes: np.ndarray) -> CircuitArrays:
    sides = tree.left[splits, None] + np.array([0, 1])
    rows = tree.counts.sum(axis=1)[sides]
    is_subset, value = tree.kind[splits] == SUBSET, tree.value[splits]
    lengths = 1 + np.where(is_subset, sizes[tree.variable[splits]], 1)
    parameter_start = starts(lengths)
    parameters, is_flag = np.repeat(value, lengths), np.repeat(is_subset, lengths)
    is_flag[parameter_start[:-1]] = False
    label = np.arange(len(parameters)) - np.repeat(parameter_start[:-1] + 1, lengths)
    parameters[is_flag] = tree.subsets[parameters[is_flag].astype(np.int64) + label[is_flag]]
    parameters[parameter_start[:-1]] = _TESTS[tree.kind[splits]]
    return CircuitArrays(
        np.full(len(splits), kinds.SUM_SPLIT, np.int8),
        tree.variable[splits],
        2 * np.arange(len(splits) + 1),
        tops[sides].ravel(),
        (rows / rows.sum(axis=1, keepdims=True)).ravel(),
        parameter_start,
        parameters,
        splits,
    )


def _learned_leaf(tree: Tree, leaf: int, fits: NodeFits, fitter: NodeFitter, rng: np.random.Generator) -> CircuitArrays:
    members = slice(tree.first[leaf], tree.last[leaf])
    rows, weights = tree.rows[members], tree.weights[members]
    steps = list(cut_blocks(fitter.rows[rows], fitter.schema.sizes, Settings(), rng, weights))
    own = fitter.fit_blocks(blocks_of(steps), rows, weights, NodeFits(*(values[leaf] for values in fits)))
    own = fitter.keeping_means(own)
    builder, label_start = CircuitBuilder(), fitter.label_start

    def add_leaves(block: Block) -> list[int]:
        numbers, probabilities = np.transpose([values[block.id] for values in own[:4]]), own.probabilities[block.id]
        return [
            builder.leaf(kinds.TRUNCATED_NORMAL, j, numbers[j].tolist())
            if fitter.is_continuous[j]
            else builder.leaf(kinds.CATEGORICAL, j, probabilities[label_start[j] : label_start[j + 1]].tolist())
            for j in block.variables.tolist()
        ]

    assemble(steps, builder, add_leaves)
    arrays = builder.finish()
    return replace(arrays, origin=np.full(len(arrays), leaf, np.int32))
