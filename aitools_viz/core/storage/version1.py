"""The migration of generative forests from format version 1, which held each as its trees and again as a circuit.

That circuit's variables are the features and then the class.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, runs
from aitools_viz.core.circuits.chains import cut_out
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.generative.conversion import tree_arrays
from aitools_viz.core.generative.joint import Joint, Leaves
from aitools_viz.core.storage.archive import Section
from aitools_viz.core.storage.circuits import read_circuit
from aitools_viz.core.storage.variables import read_schema
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.tree import LEAF, Tree


def features_of(circuit: Section, fit: Fit) -> Schema:
    *features, target = read_schema(circuit)
    circuit.require((target.name, target.size) == (fit.target.name, fit.target.size), "variables", "end in the class")
    return Schema(tuple(features))


def joint_of(section: Section, bare: Joint, alpha: Any) -> Joint:
    """Read the leaf tables off the circuit. They must give that circuit back."""
    arrays = arrays_of(read_circuit(section))
    roots = arrays.children_of(arrays.root).tolist()

    def require(holds: Any) -> None:
        section.require(holds, "nodes", "be proper, with the splits of the trees")

    require(arrays.trusted and len(arrays.origin) and arrays.origin[-1] < 0 and len(roots) == len(bare.trees))
    spans = list(zip([0, *(root + 1 for root in roots)], [root + 1 for root in roots], strict=False))
    leaves = []
    for tree, (first, last) in zip(bare.trees, spans, strict=True):
        origin = arrays.origin[first:last]
        require(np.array_equal(np.unique(origin), np.arange(len(tree))))
        leaves.append(_leaves(bare, tree, cut_out(arrays, first, last), origin, require))
    joint = replace(bare, alpha=_alpha(bare, arrays, spans, leaves, alpha), leaves=tuple(leaves))
    for index, span in enumerate(spans):
        ours, theirs = vars(tree_arrays(joint, index)), vars(cut_out(arrays, *span))
        require(all(np.array_equal(ours[key], theirs[key]) for key in ("kind", "variable", "edge_start", "children")))
        require(all(np.allclose(ours[key], theirs[key], 1e-6, 0) for key in ("weights", "parameters")))
    return joint


def _leaves(bare: Joint, tree: Tree, circuit: CircuitArrays, origin: np.ndarray, require: Any) -> Leaves:
    """Factorised leaves come first, in the order of their ids, and then those that LearnSPN made."""
    width, own = len(bare.schema), np.flatnonzero(tree.kind[origin] == LEAF)
    require(own[-1] == len(own) - 1)
    first = np.flatnonzero(np.diff(origin[own], prepend=-1))
    ids, last = origin[first], np.append(first[1:], len(own))
    require(len(ids) == len(tree) // 2 + 1 and not (circuit.kind[own] == kinds.SUM_SPLIT).any())
    pattern = circuit.variable[np.minimum(first[:, None] + np.arange(width + 1), len(circuit) - 1)]
    is_plain = (pattern == [*range(width), -1]).all(axis=1) & (last - first == width + 1)
    is_plain &= circuit.kind[last - 1] == kinds.PRODUCT
    count = int(np.append(is_plain & (np.diff(ids, prepend=-1) > 0), False).argmin())
    nodes = (first[:count, None] + bare.columns).ravel()
    require(np.isin(circuit.kind[nodes], (kinds.TRUNCATED_NORMAL, kinds.CATEGORICAL)).all())
    table = circuit.parameters[runs(circuit.parameter_start[nodes], np.tile(np.diff(bare.table_start), count))]
    learned = {int(ids[k]): cut_out(circuit, first[k], last[k]) for k in range(count, len(ids))}
    return Leaves(table.reshape(count, bare.table_start[-1]), np.arange(count, dtype=np.int32), learned)


def _alpha(bare: Joint, arrays: CircuitArrays, spans: list, leaves: list[Leaves], parameter: Any) -> float:
    """What was added to the class counts. The parameter may have been set anew after the fit."""
    counts, shares = [], []
    for tree, own, (first, _) in zip(bare.trees, leaves, spans, strict=True):
        nodes = first + len(bare.columns) + (len(bare.schema) + 1) * np.arange(len(own.entry))
        counts.append(tree.counts[own.factorised(tree)])
        shares.append(arrays.parameters[arrays.parameter_start[nodes, None] + np.arange(tree.counts.shape[1])])
    count, share = np.concatenate(counts), np.concatenate(shares)
    stated = float(parameter) if isinstance(parameter, int | float) and 0 <= parameter < 1e300 else 0.0
    if np.allclose(replace(bare, alpha=stated).class_shares(count), share, 1e-12, 0):
        return stated
    leaf, label = np.unravel_index(share.argmin(), share.shape)
    with np.errstate(all="ignore"):
        found = (share[leaf, label] * count[leaf].sum() - count[leaf, label]) / (
            1 - share[leaf, label] * share.shape[1]
        )
    return max(float(np.nan_to_num(found)), 0.0)
