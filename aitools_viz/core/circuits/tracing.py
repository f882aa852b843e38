"""What happens inside a circuit during a query, read from the kernels that answer it, for the screens to show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.engine import randomness
from aitools_viz.core.circuits.everywhere import node_values, settle_guards
from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.questions.density import schema_of


@dataclass(frozen=True)
class Flows:
    """The share of the posterior that passes through each node and each edge, by id. The root has 1."""

    nodes: np.ndarray
    edges: np.ndarray


@dataclass(frozen=True)
class Draw:
    """One run of Algorithm 6. Guards are skipped, and a sum's choice is the step after it."""

    nodes: np.ndarray
    """The nodes in the order of the visits. At a leaf, its variable takes its value in `row`."""
    edges: np.ndarray
    """The edge that led to each, and -1 for the root."""
    row: np.ndarray
    """The encoded sample."""


def node_log_values(circuit: Circuit, evidence: Given) -> np.ndarray:
    """Algorithm 4: the log of every node's value, by id. Counting up the ids is its order, children first.

    The values are not normalised, and any circuit has them for a complete row.

    >>> import aitools_viz as av
    >>> circuit = av.Circuit(av.Sum([av.Uniform("x", 0, 1), av.Uniform("x", 0, 4)], [0.5, 0.5]))
    >>> np.exp(node_log_values(circuit, {"x": 2})).round(3)
    array([0.   , 0.25 , 0.125])
    """
    return evaluation(circuit, evidence)[0]


def evaluation(circuit: Circuit, evidence: Given) -> tuple[np.ndarray, np.ndarray]:
    """`node_log_values`, and which edges count. The evidence may close one side of a sum-split."""
    encoded = Evidence.encode(schema_of(circuit), evidence)
    values, is_open = node_values(circuit._engine, encoded)
    settle_guards(circuit._engine, values, encoded)
    return values, is_open


def flows(circuit: Circuit, evidence: Given = None) -> Flows:
    """Which branches carry the answer to a query, and how much of it.

    >>> import aitools_viz as av
    >>> circuit = av.Circuit(av.Sum([av.Uniform("x", 0, 1), av.Uniform("x", 0, 4)], [0.5, 0.5]))
    >>> flows(circuit, {"x": (0, 1)}).edges.round(3)
    array([0.8, 0.2])
    """
    nodes, edges, shares = circuit._engine.arrivals(Evidence.encode(schema_of(circuit), evidence))
    by_edge = np.zeros(len(arrays_of(circuit).children))
    by_edge[edges[1:]] = shares[1:]
    return Flows(np.bincount(nodes, shares, len(arrays_of(circuit))), by_edge)


def trace_draw(circuit: Circuit, evidence: Given = None, random_state: Any = None) -> Draw:
    """Draw one row, and keep the way that it took.

    >>> import aitools_viz as av
    >>> circuit = av.Circuit(av.Sum([av.Uniform("x", 0, 1), av.Uniform("x", 0, 4)], [0.5, 0.5]))
    >>> trace_draw(circuit, {"x": (2, 3)}, random_state=0).nodes.tolist()
    [2, 1]
    """
    engine, encoded = circuit._engine, Evidence.encode(schema_of(circuit), evidence)
    (row, box), work = engine.locate(encoded), engine.workspace(whole=True)
    engine.weigh_roots(encoded)
    seeds, shares = randomness(np.random.default_rng(random_state), 1, len(row))
    drawn, steps = engine.draw(np.array([arrays_of(circuit).root]), row[None], box, seeds, shares, work)
    return Draw(work.reached[:steps].copy(), work.via[:steps].copy(), drawn[0])
