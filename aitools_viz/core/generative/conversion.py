"""Generative trees as circuits: splits become sum-split nodes, and leaves become small distributions."""

from dataclasses import replace
from functools import partial

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.chains import Chain, mean_of
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.memory import require_room
from aitools_viz.core.threads import in_threads
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree

_BYTES_A_NODE = 80
"""In the circuit's arrays, and in those that its engine adds."""
_TESTS = np.zeros(4)
_TESTS[[THRESHOLD, SINGLE, SUBSET]] = kinds.LESS, kinds.EQUAL, kinds.SUBSET


def forest_arrays(joint: Joint, n_jobs: int | None) -> CircuitArrays:
    """The trees end to end, under one sum of equal weights."""
    size = joint.leaf_count * (_BYTES_A_NODE * (len(joint.schema) + 2) + 8 * int(joint.parameter_start[-1]))
    advice = "Grow fewer trees, or raise min_samples_leaf."
    require_room(size, f"The circuit of {joint.leaf_count:,} leaves, which this question needs,", advice)
    return mean_of(in_threads(partial(tree_arrays, joint), range(len(joint.trees)), "Building the circuit", n_jobs))


def tree_arrays(joint: Joint, index: int) -> CircuitArrays:
    tree, leaves = joint.trees[index], joint.leaves[index]
    factorised = leaves.factorised(tree)
    chain, products = Chain(), _products(joint, factorised, joint.parameters(index))
    chain.add(products)
    for leaf, circuit in leaves.circuits.items():
        chain.add(replace(circuit, origin=np.full(len(circuit), leaf, np.int32)))
    splits, tops = np.flatnonzero(tree.kind != LEAF)[::-1], np.empty(len(tree), np.int32)
    tops[factorised], tops[list(leaves.circuits)] = np.flatnonzero(products.kind == kinds.PRODUCT), chain.roots[1:]
    tops[splits] = chain.roots[-1] + 1 + np.arange(len(splits))
    return chain.finish(_sum_splits(joint, tree, splits, tops))


def top_nodes(tree: CircuitArrays) -> np.ndarray:
    """For each node of a decision tree, the topmost node that it became in the circuit of that one tree."""
    tops = np.zeros(tree.origin.max() + 1, np.int64)
    np.maximum.at(tops, tree.origin, np.arange(len(tree)))
    return tops


def _products(joint: Joint, leaves: np.ndarray, parameters: np.ndarray) -> CircuitArrays:
    """For each leaf, a distribution per variable in the schema's order, and then their product."""
    width, count = len(joint.schema), len(leaves)
    kind = np.append(np.where(joint.schema.is_number, kinds.TRUNCATED_NORMAL, kinds.CATEGORICAL), kinds.PRODUCT)
    return CircuitArrays(
        np.tile(kind.astype(np.int8), count),
        np.tile(np.array([*range(width), -1], np.int32), count),
        starts(np.tile([0] * width + [width], count)),
        np.arange(count * (width + 1), dtype=np.int32).reshape(count, width + 1)[:, :width].ravel(),
        np.ones(count * width),
        starts(np.tile(np.append(np.diff(joint.parameter_start), 0), count)),
        parameters.ravel(),
        np.repeat(leaves, width + 1),
    )


def _sum_splits(joint: Joint, tree: Tree, splits: np.ndarray, tops: np.ndarray) -> CircuitArrays:
    sides, variables = tree.left[splits, None] + np.array([0, 1]), joint.columns[tree.variable[splits]]
    rows = tree.counts.sum(axis=1)[sides]
    is_subset, value = tree.kind[splits] == SUBSET, tree.value[splits]
    lengths = 1 + np.where(is_subset, joint.schema.sizes[variables], 1)
    parameter_start = starts(lengths)
    parameters, is_flag = np.repeat(value, lengths), np.repeat(is_subset, lengths)
    is_flag[parameter_start[:-1]] = False
    label = np.arange(len(parameters)) - np.repeat(parameter_start[:-1] + 1, lengths)
    parameters[is_flag] = tree.subsets[parameters[is_flag].astype(np.int64) + label[is_flag]]
    parameters[parameter_start[:-1]] = _TESTS[tree.kind[splits]]
    return CircuitArrays(
        np.full(len(splits), kinds.SUM_SPLIT, np.int8),
        variables,
        2 * np.arange(len(splits) + 1),
        tops[sides].ravel(),
        (rows / rows.sum(axis=1, keepdims=True)).ravel(),
        parameter_start,
        parameters,
        splits,
    )
