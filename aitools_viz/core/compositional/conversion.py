"""A junction tree as a circuit: a sum for each separator cell, over a product for each cell of its set."""

from functools import cache

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitBuilder
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.kinds import CATEGORICAL
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track


def circuit_of(tree: JunctionTree, schema: Schema) -> Circuit:
    """Nodes are shared, so the circuit is as large as the tables."""
    builder, arrays = CircuitBuilder(), tree.arrays

    @cache
    def leaf(variable: int, code: int) -> int:
        background = tree.backgrounds[variable]
        is_hole = code == len(background)
        return builder.leaf(CATEGORICAL, variable, background if is_hole else np.eye(1, len(background), code)[0])

    group_nodes = np.empty(arrays.group[-1] + 1, np.int64)
    for node in track(reversed(range(len(tree.tables))), "Building the circuit", len(tree.tables)):
        table, shared = tree.tables[node], arrays.separator_width[node]
        cells = np.arange(arrays.cell_start[node], arrays.cell_start[node + 1])
        children = 1 + np.flatnonzero(arrays.parent[1:] == node)
        below = group_nodes[arrays.link[cells[:, None] + arrays.link_shift[children]]]
        for group in np.split(np.arange(len(cells)), 1 + np.flatnonzero(np.diff(arrays.group[cells]))):
            weights = arrays.conditional[cells[group]]
            if len(table.variables) == shared + 1 and not len(children):
                # One last variable needs no sum: its conditional distribution is a leaf.
                background = tree.backgrounds[table.variables[-1]]
                levels = np.bincount(table.cells[group, -1], weights, len(background) + 1)
                top = builder.leaf(CATEGORICAL, table.variables[-1], levels[:-1] + levels[-1] * background)
            else:
                terms = []
                for codes, lower in zip(table.cells[group, shared:].tolist(), below[group].tolist(), strict=True):
                    factors = [*map(leaf, table.variables[shared:], codes), *lower]
                    terms.append(builder.product(factors) if len(factors) > 1 else factors[0])
                top = builder.sum(terms, weights) if len(terms) > 1 else terms[0]
            group_nodes[arrays.group[cells[group[0]]]] = top
    return from_arrays(builder.finish(), schema)
