"""Decision trees turned into circuits: splits become sum-split nodes, and leaves become small distributions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits import arrays as kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder, starts
from aitools_viz.core.circuits.learnspn_structure import Block, Settings, assemble, blocks_of, cut_blocks
from aitools_viz.core.circuits.node_fits import NodeFits, NodeFitter
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree

_TESTS = np.zeros(4)
_TESTS[[THRESHOLD, SINGLE, SUBSET]] = kinds.LESS, kinds.EQUAL, kinds.SUBSET


def convert_tree(tree: Tree, fitter: NodeFitter, spn: Settings | None, seed: Sequence[int]) -> CircuitArrays:
    """The circuit of one tree. With `spn`, each leaf of enough rows is learned by LearnSPN."""
    fits, is_leaf = fitter.fit(tree), tree.kind == LEAF
    is_learned = is_leaf & (tree.last - tree.first >= (spn.min_rows if spn else np.inf))
    factorised, learned = np.flatnonzero(is_leaf & ~is_learned), np.flatnonzero(is_learned)
    parts = [_factorised_leaves(factorised, fits, fitter)]
    if spn:
        parts += [
            _learned_leaf(tree, u, fits, fitter, spn, np.random.default_rng([*seed, u])) for u in learned.tolist()
        ]
    ends, splits = starts(np.array([len(part) for part in parts])), np.flatnonzero(~is_leaf)[::-1]
    tops = np.empty(len(tree), np.int32)
    tops[factorised], tops[learned] = np.flatnonzero(parts[0].kind == kinds.PRODUCT), ends[2:] - 1
    tops[splits] = ends[-1] + np.arange(len(splits))
    return _join(parts, _sum_splits(tree, splits, tops, fitter.schema.sizes))


def mix_trees(trees: Sequence[CircuitArrays]) -> CircuitArrays:
    """The forest: the trees end to end, under one sum of equal weights."""
    builder = CircuitBuilder()
    builder.sum((np.cumsum([len(tree) for tree in trees]) - 1).tolist(), [1 / len(trees)] * len(trees))
    return _join(trees, replace(builder.finish(), origin=np.array([-1], np.int32)))


def tree_of(forest: CircuitArrays, index: int) -> CircuitArrays:
    """One tree of what `mix_trees` made, expanded or not, with its ids counted from 0."""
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


def _join(parts: Sequence[CircuitArrays], top: CircuitArrays) -> CircuitArrays:
    """Lay circuits end to end. The last, `top`, already knows its children by their new ids."""
    parts = [*parts, top]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])

    def joined_starts(name: str) -> np.ndarray:
        return starts(np.concatenate([np.diff(getattr(part, name)) for part in parts]))

    shifts = [*starts(np.array([len(part) for part in parts]))[:-2].tolist(), 0]
    return CircuitArrays(
        joined("kind"),
        joined("variable"),
        joined_starts("edge_start"),
        np.concatenate([part.children + shift for part, shift in zip(parts, shifts, strict=True)]),
        joined("weights"),
        joined_starts("parameter_start"),
        joined("parameters"),
        joined("origin"),
        trusted=True,
    )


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
        np.tile(kind.astype(np.int8), count),
        np.tile(np.array([*range(width), -1], np.int32), count),
        starts(np.tile([0] * width + [width], count)),
        np.arange(count * (width + 1), dtype=np.int32).reshape(count, width + 1)[:, :width].ravel(),
        np.ones(count * width),
        starts(np.tile(lengths, count)),
        parameters.ravel(),
        np.repeat(leaves.astype(np.int32), width + 1),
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
        splits.astype(np.int32),
    )


def _learned_leaf(
    tree: Tree, leaf: int, fits: NodeFits, fitter: NodeFitter, settings: Settings, rng: np.random.Generator
) -> CircuitArrays:
    members = slice(tree.first[leaf], tree.last[leaf])
    rows, weights = tree.rows[members], tree.weights[members]
    steps = list(cut_blocks(fitter.rows[rows], fitter.schema.sizes, settings, rng, weights))
    own = fitter.fit_blocks(blocks_of(steps), rows, weights, NodeFits(*(values[leaf] for values in fits)))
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
