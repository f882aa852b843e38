"""The value of every node, also of those that the evidence keeps from affecting the root."""

import numpy as np

from aitools_viz.core.circuits import kernels, kinds
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.data.evidence import Evidence


def node_values(engine: Engine, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The log of each node's value, and which edges count. The evidence may close one side of a sum-split."""
    arrays, (row, box), work = engine.arrays, engine.locate(evidence), engine.workspace(whole=True)
    engine.require_summable(row)
    count = kernels.evaluate(
        engine.program, arrays.root, engine.lift(row[None])[0], box._replace(everywhere=True), work
    )
    values = np.empty(len(arrays))
    values[work.order[:count]] = work.value[:count]
    is_open = np.ones(len(arrays.children), bool)
    splits = np.flatnonzero(arrays.kind[work.order[:count]] == kinds.SUM_SPLIT)
    left, sides = arrays.edge_start[work.order[splits]], work.sides[splits]
    is_open[left], is_open[left + 1] = sides & kernels.HOLDS, sides & kernels.FAILS
    return values, is_open


def settle_guards(engine: Engine, values: np.ndarray, evidence: Evidence) -> None:
    """Where its variable is open, a guard counts as 1 or 0, not as the size of its set."""
    arrays, (row, box) = engine.arrays, engine.locate(evidence)
    guards = np.unique(arrays.children[engine.program.guard[:-1]])
    guards = guards[np.isnan(row[arrays.variable[guards]])]
    may_hold = np.zeros(len(guards), bool)
    kernels.may_hold(engine.program, guards, box, may_hold)
    values[guards] = np.where(may_hold, 0, -np.inf)
