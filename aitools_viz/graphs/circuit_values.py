"""A circuit with its values for some evidence, or with blanks for a student to fill in."""

import numpy as np
from scipy.special import logsumexp

from aitools_viz.core.circuits import kinds
from aitools_viz.core.wording import from_log
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.scene import Scene


def valued_scene(graph: CircuitGraph, folding: Folding, log_values: np.ndarray | None, is_blank: bool) -> Scene:
    """Among blanks, a node that cannot be worked out from the picture keeps its value, if `log_values` has it."""
    arrays, nodes, open_parts = graph.arrays, graph.nodes, set(graph.open_parts(folding))

    def value(node: int) -> str:
        is_computable = node in open_parts if kinds.IS_INNER[arrays.kind[node]] else nodes.is_stated(node)
        return "" if log_values is None or (is_blank and is_computable) else from_log(log_values[node])

    def run_value(owner: int, edges: range) -> str:
        """What the run must be worth as one child, under the one weight that its edge shows."""
        assert log_values is not None
        logs, weights = log_values[arrays.children[edges.start : edges.stop]], arrays.weights[edges.start : edges.stop]
        if arrays.kind[owner] == kinds.PRODUCT:
            return from_log(logs.sum())
        return from_log(float(logsumexp(logs, b=weights / (weights.sum() or 1))))

    return graph.scene(
        folding, lambda node: nodes.glyph(node, value(node)), run_value=None if log_values is None else run_value
    )
