"""Generative forests in our format: the trees, and their leaf tables. The circuit is derived again."""

from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.chains import cut_out, mean_of
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.joint import Joint, Leaves
from aitools_viz.core.generative.model import GenerativeModel, bare_joint, joint_of, set_joint
from aitools_viz.core.storage import version1
from aitools_viz.core.storage.archive import FINITE, MOST_GROWTH, Document, Section, too_large
from aitools_viz.core.storage.circuits import TOLERANCE, is_proper, read_nodes, write_nodes
from aitools_viz.core.storage.trees import read_trees, write_trees
from aitools_viz.core.storage.variables import read_schema, write_schema
from aitools_viz.core.trees.domains import Domains
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.tree import LEAF

_MOST_SHARING = 100
"""Beyond `MOST_GROWTH`, how many leaves may share each row of the table. Every leaf gets a copy when it is used."""
_LEAF_KINDS = kinds.SUM, kinds.PRODUCT, kinds.TRUNCATED_NORMAL, kinds.CATEGORICAL


def write_generative_forest(model: GenerativeModel) -> Document:
    joint = joint_of(model)
    circuits = [circuit for leaves in joint.leaves for circuit in leaves.circuits.values()]
    entries = []
    for tree, leaves in zip(joint.trees, joint.leaves, strict=True):
        entry = np.full(len(tree), -1)
        entry[leaves.factorised(tree)] = leaves.entry
        entries.append(entry[tree.kind == LEAF])
    chain = (replace(circuit, origin=np.zeros(len(circuit), np.int32)) for circuit in circuits)
    document = {
        "variables": write_schema(joint.features),
        "alpha": joint.alpha,
        "row_count": np.array([len(leaves.table) for leaves in joint.leaves]),
        "table": np.concatenate([leaves.table for leaves in joint.leaves]).T,
        "row": np.concatenate(entries),
        "circuits": write_nodes(mean_of(chain)) if circuits else None,
    }
    return write_trees(model) | {"leaves": document}


def read_generative_forest(kind: type[GenerativeModel], document: Section) -> GenerativeModel:
    model = read_trees(kind, document)
    fit = fit_of(model)
    section = document.section("circuit" if document.version == 1 else "leaves")
    features = version1.features_of(section, fit) if document.version == 1 else read_schema(section)
    target = fit.predicted
    known = [*fit.schema, *([target] if isinstance(target, ContinuousVariable) else [])]
    is_alike = [(type(v), v.name, v.size) for v in known] == [(type(v), v.name, v.size) for v in features]
    section.require(
        is_alike and (target is None or target.name not in fit.schema.names), "variables", "be the features"
    )
    if isinstance(target, ContinuousVariable):
        features, target = Schema(features.variables[:-1]), features[-1]
    document.require(not any(tree.holes.any() for tree in fit.trees), "trees/holes", "be absent")
    document.require(
        all(tree.counts.any(axis=1).all() for tree in fit.trees), "trees/counts", "have rows in every node"
    )
    if document.version == 1:
        joint = version1.joint_of(section, bare_joint(fit, features, target, 0.0), model.alpha)
    else:
        joint = _with_leaves(section, bare_joint(fit, features, target, section.number("alpha", float, 0, 1e300)))
    _check_leaves(section, joint)
    return set_joint(model, joint)


def _with_leaves(section: Section, bare: Joint) -> Joint:
    row_counts = section.array("row_count", np.int32, (len(bare.trees),), (0, 2**31 - 1))
    table = section.array("table", np.float64, (int(bare.table_start[-1]), int(row_counts.sum())), (-FINITE, FINITE)).T
    leaf_counts = np.array([len(tree) // 2 + 1 for tree in bare.trees])
    rows = section.array("row", np.int32, (int(leaf_counts.sum()),), (-1, 2**31 - 1))
    section.require((rows < np.repeat(row_counts, leaf_counts)).all(), "row", "be a row of its tree's table")
    if 8 * len(rows) * table.shape[1] > MOST_GROWTH + _MOST_SHARING * table.nbytes:
        raise too_large()
    circuits = iter(_read_circuits(section, bare, int((rows < 0).sum())))
    leaves = []
    own_parts = zip(np.split(table, starts(row_counts)[1:-1]), np.split(rows, starts(leaf_counts)[1:-1]), strict=True)
    for tree, (own, entry) in zip(bare.trees, own_parts, strict=True):
        learned = np.flatnonzero(tree.kind == LEAF)[entry < 0].tolist()
        leaves.append(Leaves(own, entry[entry >= 0], {leaf: next(circuits) for leaf in learned}))
    return replace(bare, leaves=tuple(leaves))


def _read_circuits(section: Section, bare: Joint, count: int) -> list[CircuitArrays]:
    if not count:
        return []
    chain = read_nodes(section.section("circuits"), bare.schema)
    roots = chain.children_of(chain.root).tolist()
    is_chain = len(chain.origin) and chain.origin[-1] < 0 and len(roots) == count
    section.require(is_chain and is_proper(chain, bare.schema), "circuits", "be a proper circuit for each such leaf")
    chain = replace(chain, trusted=True)
    return [cut_out(chain, first + 1, root + 1) for first, root in zip([-1, *roots], roots, strict=False)]


def _check_leaves(section: Section, joint: Joint) -> None:
    is_number, first = joint.features.is_number, joint.table_start[:-1]
    is_label = np.repeat(~is_number, np.diff(joint.table_start))
    for tree, leaves in zip(joint.trees, joint.leaves, strict=True):
        section.require((leaves.table[:, first[is_number] + 1] > 0).all(), "table", "have each σ above 0")
        if (shares := leaves.table[:, is_label]).size:
            totals = np.add.reduceat(shares, starts(joint.features.sizes[joint.features.sizes > 0])[:-1], axis=1)
            is_whole = (shares >= 0).all() and (np.abs(totals - 1) <= TOLERANCE).all()
            section.require(is_whole, "table", "have probabilities of at least 0 that add up to 1")
        domains = Domains.of(tree, joint.features)
        section.require((domains.low < domains.high).all(), "variables", "have room for each side of every split")
        is_plain = all(np.isin(circuit.kind, _LEAF_KINDS).all() for circuit in leaves.circuits.values())
        section.require(is_plain, "circuits", "hold only sums, products, truncated normals and categoricals")
