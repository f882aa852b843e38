"""Looking inside trees: the leaf and the path of each row, and each leaf's rule."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from aitools_viz.core.data.decoding import as_differences, as_values
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.splits import Region, split_at
from aitools_viz.core.trees.tree import LEAF, Tree, node_predictions, node_weights, parents


def leaves_of(tree: Tree, X: np.ndarray) -> np.ndarray:
    """Each encoded row's leaf. A hole that would follow both branches takes the one with more training rows."""
    nodes, totals = reached_nodes(tree, X), node_weights(tree)
    while len(stuck := np.flatnonzero(tree.kind[nodes] != LEAF)):
        left = tree.left[nodes[stuck]]
        nodes[stuck] = reached_nodes(tree, X[stuck], left + (totals[left + 1] > totals[left]))
    return nodes.astype(np.int64)


def paths_to(tree: Tree, leaves: np.ndarray) -> sparse.csr_matrix:
    """Rows by nodes, with 1 from the root down to each row's leaf."""
    above, rows, nodes = parents(tree), [np.arange(len(leaves))], [leaves]
    while (is_below := nodes[-1] > 0).any():
        rows.append(rows[-1][is_below])
        nodes.append(above[nodes[-1][is_below]])
    at = np.concatenate(rows), np.concatenate(nodes)
    return sparse.csr_matrix((np.ones(len(at[0]), np.int64), at), (len(leaves), len(tree)))


def rule_table(fit: Fit) -> pd.DataFrame:
    """A row for each leaf of a model of one tree, from left to right."""
    tree, schema, texts = fit.tree, fit.schema, {}
    waiting = [(0, Region())]
    for _ in track(range(len(tree)), "Writing the rules", len(tree)):
        node, region = waiting.pop()
        if (split := split_at(tree, schema, node)) is None:
            texts[node] = " and ".join(region.conditions(schema)) or "always"
        else:
            waiting += [(tree.left[node] + side, region.narrowed(schema, split, not side)) for side in (1, 0)]
    leaves = np.array(list(texts))
    weights, predictions = node_weights(tree)[leaves], node_predictions(tree)[leaves]
    is_weighted = tree.weights.dtype.kind == "f" or (weights % 1).any()
    columns: dict[str, Any] = {
        "rule": list(texts.values()),
        "weight" if is_weighted else "rows": weights if is_weighted else weights.astype(int),
    }
    if isinstance(target := fit.target, CategoricalVariable):
        columns["prediction"] = target.decode(predictions.argmax(axis=1).astype(float)).array
        columns |= {f"P({target.name} = {target.text(k)})": predictions[:, k] for k in target.reading_order}
    else:
        columns["prediction"] = as_values(target, predictions[:, 0])
        columns["std"] = as_differences(target, np.sqrt(tree.moments[leaves, 1]))
    return pd.DataFrame(columns, pd.Index(leaves, name="leaf"))
