"""Circuits in our format, and the checks that the kernels rely on for a circuit from any file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, runs, starts
from aitools_viz.core.circuits.circuit import Circuit, arrays_of, from_arrays
from aitools_viz.core.circuits.properties import Scopes, check_consistency, check_normalization
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import track
from aitools_viz.core.storage.archive import FINITE, Document, Section, damaged
from aitools_viz.core.storage.variables import read_schema, write_schema

_COUNT = 0, 2**31 - 1
_MOST_SCOPE_BITS = 2**33
_NODES_A_CHUNK = 2**15
TOLERANCE = 1e-4

_FILE_KINDS = np.array(
    [
        *(kinds.SUM, kinds.SUM_SPLIT, kinds.PRODUCT),
        *(kinds.NORMAL, kinds.TRUNCATED_NORMAL, kinds.UNIFORM, kinds.CATEGORICAL),
        *(kinds.EQUAL, kinds.NOT_EQUAL, kinds.LESS, kinds.GREATER_EQUAL, kinds.SUBSET),
    ],
    np.int8,
)
"""The kind that each code of the format stands for. New ones go at the end."""
_FILE_CODES = np.argsort(_FILE_KINDS)


def write_circuit(circuit: Circuit) -> Document:
    arrays = arrays_of(circuit)
    return {"variables": write_schema(schema_of(circuit)), "proper": arrays.trusted, "nodes": write_nodes(arrays)}


def write_nodes(arrays: CircuitArrays) -> Document:
    child_counts, parameters = np.diff(arrays.edge_start), arrays.parameters.copy()
    tests = arrays.parameter_start[:-1][arrays.kind == kinds.SUM_SPLIT]
    parameters[tests] = _FILE_CODES[parameters[tests].astype(int)]
    return {
        "kind": _FILE_CODES[arrays.kind],
        "variable": arrays.variable,
        "child_count": child_counts,
        "children": arrays.children,
        "weights": arrays.weights[np.repeat(kinds.IS_SUM[arrays.kind], child_counts)],
        "parameter_count": np.diff(arrays.parameter_start),
        "parameters": parameters,
        "tree_node": arrays.origin if len(arrays.origin) else None,
    }


def read_nodes(nodes: Section, schema: Schema) -> CircuitArrays:
    kind = _FILE_KINDS[nodes.array("kind", np.int8, (None,), (0, len(_FILE_KINDS) - 1))]
    nodes.require(n := len(kind), "kind", "have a root")
    child_counts, lengths = (nodes.array(key, np.int32, (n,), _COUNT) for key in ("child_count", "parameter_count"))
    edge_start, parameter_start = starts(child_counts), starts(lengths)
    children = nodes.array("children", np.int32, (int(edge_start[-1]),), (0, n - 1))
    weights, is_weighted = np.ones(len(children)), np.repeat(kinds.IS_SUM[kind], child_counts)
    weights[is_weighted] = nodes.array("weights", np.float64, (int(is_weighted.sum()),))
    variable = nodes.array("variable", np.int32, (n,))
    parameters = nodes.array("parameters", np.float64, (int(parameter_start[-1]),))
    tests = parameter_start[:-1][(kind == kinds.SUM_SPLIT) & (lengths > 0)]
    tests = tests[np.isin(parameters[tests], _FILE_CODES)]
    parameters[tests] = _FILE_KINDS[parameters[tests].astype(int)]
    arrays = CircuitArrays(kind, variable, edge_start, children, weights, parameter_start, parameters)
    check_circuit(arrays, schema, lambda node: f"node {node}")
    if nodes.has("tree_node"):
        arrays = replace(arrays, origin=nodes.array("tree_node", np.int32, (n,), (-1, n - 1)))
        nodes.require(_is_made_of_trees(arrays), "tree_node", "be -1 only in a root sum over trees that lie end to end")
    return arrays


def read_circuit(document: Section) -> Circuit:
    schema = read_schema(document)
    arrays = read_nodes(document.section("nodes"), schema)
    if document.value("proper", bool):
        document.require(is_proper(arrays, schema), "proper", "be false: it is not smooth, consistent and normalised")
        arrays = replace(arrays, trusted=True)
    return from_arrays(arrays, schema)


def check_circuit(arrays: CircuitArrays, schema: Schema, place: Callable[[int], str]) -> None:
    """Check arrays whose lengths, kinds and children are in range. `place` says where a node is in the file."""
    if np.count_nonzero(kinds.IS_INNER[arrays.kind]) * len(schema) > _MOST_SCOPE_BITS:
        raise damaged(f"it has more than {_MOST_SCOPE_BITS:,} pairs of an inner node and a variable")
    chunks = range(0, len(arrays), _NODES_A_CHUNK)
    for start in track(chunks, "Checking the nodes", len(chunks)):
        _check_nodes(arrays, start, schema, place)
    is_reached = np.zeros(len(arrays), bool)
    is_reached[arrays.children] = is_reached[-1] = True
    if not is_reached.all():
        raise damaged(f"{place(int(is_reached.argmin()))} must lie below the root")


def _check_nodes(arrays: CircuitArrays, start: int, schema: Schema, place: Callable[[int], str]) -> None:
    """Check one chunk, which is small enough for the processor's cache."""

    def require(holds: np.ndarray, expected: str, nodes: Any = None) -> None:
        if not holds.all():
            at = int(holds.argmin())
            raise damaged(f"{place(start + (at if nodes is None else int(nodes[at])))} must {expected}")

    own, ends = slice(start, start + _NODES_A_CHUNK), slice(start, start + _NODES_A_CHUNK + 1)
    kind, variable = arrays.kind[own], arrays.variable[own]
    edge_start, parameter_start = arrays.edge_start[ends], arrays.parameter_start[ends]
    child_counts, edges = np.diff(edge_start), slice(edge_start[0], edge_start[-1])
    is_split, is_inner = kind == kinds.SUM_SPLIT, kinds.IS_INNER[kind]
    require((child_counts > 0) == is_inner, "have children if it is a sum or a product, and else none")
    require(~is_split | (child_counts == 2), "have two children")
    parents, weights = np.repeat(np.arange(len(kind)), child_counts), arrays.weights[edges]
    require(arrays.children[edges] < start + parents, "come after its children", parents)
    require((weights >= 0) & (weights <= FINITE), "have finite weights of at least 0", parents)
    has_variable = is_split | ~is_inner
    is_known = np.where(has_variable, (variable >= 0) & (variable < len(schema)), variable == -1)
    require(is_known, f"have a variable from 0 to {len(schema) - 1} if it is a leaf or a sum-split, and else none")

    # From here on a sum-split is taken as the indicator that it tests.
    numbers, lengths = arrays.parameters, np.diff(parameter_start)
    require(~is_split | (lengths > 0), "have a test")
    splits, form = np.flatnonzero(is_split), kind.copy()
    tests = numbers[parameter_start[splits]]
    require(np.isin(tests, np.flatnonzero(kinds.IS_INDICATOR)), "have an indicator as its test", splits)
    form[splits] = tests
    is_suited = kinds.TAKES_LABELS[form] != schema.is_number[variable]
    require(is_suited | ~has_variable, "suit its variable, which has labels or numbers")
    sizes, wanted = schema.sizes[variable], kinds.PARAMETER_COUNT[form]
    require(
        lengths - is_split == np.where(wanted == kinds.BY_LABEL, sizes, wanted), "have as many parameters as its kind"
    )

    def of(*forms: int) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.flatnonzero(np.any([form == one for one in forms], axis=0))
        return nodes, parameter_start[nodes] + is_split[nodes]

    nodes, at = of(kinds.NORMAL, kinds.TRUNCATED_NORMAL)
    stds = numbers[at + 1]
    require(np.isfinite(numbers[at]) & (stds > 0) & (stds <= FINITE), "have a finite mean, and σ above 0", nodes)
    nodes, at = of(kinds.TRUNCATED_NORMAL)
    require(numbers[at + 2] < numbers[at + 3], "have its lower end below its upper end", nodes)
    nodes, at = of(kinds.UNIFORM)
    require(np.isfinite(numbers[[at, at + 1]]).all(axis=0) & (numbers[at] < numbers[at + 1]), "have a range", nodes)
    nodes, at = of(kinds.LESS, kinds.GREATER_EQUAL)
    require(~np.isnan(numbers[at]), "have a threshold", nodes)
    nodes, at = of(kinds.EQUAL, kinds.NOT_EQUAL)
    codes = numbers[at]
    require((codes >= 0) & (codes < sizes[nodes]) & (codes == np.floor(codes)), "have a label of its variable", nodes)
    nodes, at = of(kinds.CATEGORICAL, kinds.SUBSET)
    owner = np.repeat(np.arange(len(nodes)), sizes[nodes])
    shares = numbers[runs(at, sizes[nodes])]
    is_subset = form[nodes] == kinds.SUBSET
    require(~is_subset[owner] | (shares == 0) | (shares == 1), "have 1 or 0 for each label", nodes[owner])
    totals = np.bincount(owner, np.where(shares >= 0, shares, np.nan), len(nodes))
    is_whole = is_subset | (sizes[nodes] == 0) | (np.abs(totals - 1) <= TOLERANCE)
    require(is_whole, "have probabilities of at least 0 that add up to 1", nodes)


def _is_made_of_trees(arrays: CircuitArrays) -> bool:
    """A root without an origin marks a forest, whose trees are cut out and evaluated one at a time."""
    if (arrays.origin[:-1] < 0).any() or arrays.origin[-1] >= 0:
        return bool((arrays.origin >= 0).all())
    roots = arrays.children_of(arrays.root)
    if arrays.kind[-1] != kinds.SUM or (np.diff(roots) <= 0).any():
        return False
    firsts = np.append(0, roots[:-1] + 1)
    lowest = np.repeat(firsts, arrays.edge_start[roots + 1] - arrays.edge_start[firsts])
    return bool((arrays.children[: len(lowest)] >= lowest).all())


def is_proper(arrays: CircuitArrays, schema: Schema) -> bool:
    """What queries take for granted in a trusted circuit, as far as one pass can tell.

    That a sum-split's children keep to their sides is left out: it can change a number, but no index.
    """
    is_below_sum = np.repeat(kinds.IS_SUM[arrays.kind], np.diff(arrays.edge_start))
    if kinds.IS_INDICATOR[arrays.kind[np.append(arrays.children[is_below_sum], arrays.root)]].any():
        return False
    # The distributions alone must give every variable exactly once. Indicators may only repeat what they imply.
    is_distribution = kinds.IS_DISTRIBUTION[arrays.kind]
    if not is_distribution.any():
        return False
    scopes = Scopes(replace(arrays, variable=np.where(is_distribution, arrays.variable, -1)))
    if max(scopes.first_unsmooth, scopes.first_sharing) >= 0 or scopes.of(arrays.root) != list(range(len(schema))):
        return False
    is_consistent = not kinds.IS_INDICATOR[arrays.kind].any() or check_consistency(arrays, schema).holds
    return is_consistent and check_normalization(arrays, schema).holds
