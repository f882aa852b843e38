"""Replacing sum-split nodes by sums, products and indicators."""

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, runs, starts


def expanded_ids(arrays: CircuitArrays) -> np.ndarray:
    """Each node's id after `expand`. A sum-split's indicators and products, left then right, come just before it."""
    return np.arange(len(arrays)) + 4 * np.cumsum(arrays.kind == kinds.SUM_SPLIT)


def expand(arrays: CircuitArrays) -> CircuitArrays:
    """Turn each edge (u, v) of a sum-split into u → Product(z, v), where z indicates that side of the split."""
    is_split = arrays.kind == kinds.SUM_SPLIT
    splits, ids = np.flatnonzero(is_split), expanded_ids(arrays)
    copies, sums = np.where(is_split, 5, 1), ids[splits]
    test = arrays.parameters[arrays.parameter_start[splits]].astype(np.int8)
    indicators, products = sums[:, None] - [4, 2], sums[:, None] - [3, 1]

    kind, variable = np.repeat(arrays.kind, copies), np.repeat(arrays.variable, copies)
    kind[sums], kind[products], kind[indicators] = (
        kinds.SUM,
        kinds.PRODUCT,
        np.column_stack([test, kinds.OPPOSITE[test]]),
    )
    variable[sums] = variable[products] = -1

    # Four new edges go before each split's own two, which keep their weights.
    degrees = np.repeat(np.diff(arrays.edge_start), copies)
    degrees[indicators] = 0
    edge_start, old_edges = starts(degrees), arrays.edge_start[splits]
    children = np.insert(ids[arrays.children].astype(np.int32), np.repeat(old_edges, 4), 0)
    own_edges = edge_start[sums, None] + [0, 1]
    children[edge_start[products]], children[edge_start[products] + 1] = indicators, children[own_edges]
    children[own_edges] = products
    weights = np.insert(arrays.weights, np.repeat(old_edges, 4), 1.0)

    # Both indicators copy the split's parameters, without the test's kind.
    lengths = np.repeat(np.diff(arrays.parameter_start) - is_split, copies)
    lengths[sums] = lengths[products] = 0
    parameter_start = starts(lengths)
    parameters = arrays.parameters[runs(np.repeat(arrays.parameter_start[:-1] + is_split, copies), lengths)]
    is_complement = np.zeros(len(kind), bool)
    is_complement[indicators[test == kinds.SUBSET, 1]] = True
    np.subtract(1, parameters, out=parameters, where=np.repeat(is_complement, lengths))

    origin = np.repeat(arrays.origin, copies) if len(arrays.origin) else arrays.origin
    return CircuitArrays(
        kind, variable, edge_start, children, weights, parameter_start, parameters, origin, arrays.trusted
    )
