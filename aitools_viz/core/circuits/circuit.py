"""The probabilistic circuit as users meet it."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.checks import choice
from aitools_viz.core.circuits import properties
from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.expansion import expand
from aitools_viz.core.circuits.kinds import SUM_SPLIT
from aitools_viz.core.circuits.nodes import Node, compile_nodes
from aitools_viz.core.circuits.solver import CircuitSolver
from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.questions.conditionals import Mixtures
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.wording import counted, listing


class Circuit(DensityModel):
    """A probabilistic circuit: sums and products over distributions of single variables.

    Learn one with `learn_spn`, get one from any model's `to_circuit()`, or build one from its root node. `labels`
    lists the labels of a categorical variable whose leaves do not mention them all. The answers are those of the
    normalised distribution. A question that the structure cannot answer exactly raises a ValueError with the reason.

    >>> from aitools_viz import Categorical, Normal, Product, Sum
    >>> child = Product([Normal("height", 120, 15), Categorical("drives", {"no": 1.0})])
    >>> adult = Product([Normal("height", 172, 10), Categorical("drives", {"no": 0.2, "yes": 0.8})])
    >>> people = Circuit(Sum([child, adult], [0.25, 0.75]))
    >>> people.query("drives").round(2).to_dict()
    {'no': 0.4, 'yes': 0.6}
    >>> round(people.query("height", evidence={"drives": "no"}).mean, 1)
    139.5
    """

    _n_jobs: int | None = -1

    def __init__(self, root: Node, *, labels: Mapping[Hashable, Iterable[Any]] | None = None) -> None:
        if not isinstance(root, Node):
            raise ValueError(
                "A circuit is built from its root node alone, as in Circuit(Sum([...], [...])). "
                "To learn one from a table, use learn_spn."
            )
        self._arrays, self._own_schema = compile_nodes(root, labels or {})

    @property
    def _schema(self) -> Schema:
        return self._own_schema

    @property
    def normalizing_constant(self) -> float:
        """The total mass, by which the root's value is divided to give a probability.

        >>> from aitools_viz import Equal, Sum
        >>> round(Circuit(Sum([Equal("coin", "heads"), Equal("coin", "tails")], [2, 3])).normalizing_constant, 9)
        5.0
        """
        return math.exp(self._engine.log_total)

    def to_circuit(self) -> "Circuit":
        """The circuit itself."""
        return self

    def expand(self) -> "Circuit":
        """The same distribution with each sum-split node written out as a sum, two products and two indicators.

        >>> from aitools_viz import Less, SumSplit, Uniform
        >>> Circuit(SumSplit([Uniform("age", 0, 18), Uniform("age", 18, 90)], [0.2, 0.8], Less("age", 18))).expand()
        Circuit of 7 nodes over 'age'
        """
        return from_arrays(expand(self._arrays), self._schema) if (self._arrays.kind == SUM_SPLIT).any() else self

    def trace(self, evidence: Given = None) -> pd.DataFrame:
        """Algorithm 4 worked out: a row for each node, children first, with its `kind`, `formula` and `value`.

        Nodes have the numbers that `plot` shows. The last value is the circuit's, before it is normalised.

        >>> from aitools_viz import Sum, Uniform
        >>> Circuit(Sum([Uniform("x", 0, 1), Uniform("x", 0, 4)], [0.5, 0.5])).trace({"x": 2}).formula.tolist()
        ['p(x = 2) = 0', 'p(x = 2) = 1 / (4 − 0)', '0.5 · #0 + 0.5 · #1 = 0.5 · 0 + 0.5 · 0.25']
        """
        from aitools_viz.core.circuits.formulas import Worked

        return Worked(self, evidence).table()

    def is_smooth(self) -> bool:
        """Whether the children of each sum have the same variables."""
        return self.check("smooth").holds

    def is_decomposable(self) -> bool:
        """Whether the children of each product have no variable in common."""
        return self.check("decomposable").holds

    def is_consistent(self) -> bool:
        """Whether a product's children share variables only through indicators that agree with their sibling."""
        return self.check("consistent").holds

    def is_deterministic(self) -> bool | None:
        """Whether each sum has at most one child that is not 0, for any complete row. None if that is undecided."""
        return self.check("deterministic").holds

    def is_normalized(self) -> bool:
        """Whether the weights of each sum add up to 1."""
        return self.check("normalized").holds

    def check(self, name: str) -> properties.Verdict:
        """Whether a property `holds`, with the `reason` and the `node` at fault.

        The names are "smooth", "decomposable", "consistent", "deterministic" and "normalized". Nodes are numbered
        children first, as in `to_networkx`.

        >>> from aitools_viz import Normal, Sum
        >>> Circuit(Sum([Normal("x", 0, 1), Normal("y", 0, 1)], [0.5, 0.5])).check("smooth")
        Verdict(holds=False, reason="Only some children of sum 2 have 'x', 'y'.", node=2)
        """
        choice("The property", name, list(properties.PROPERTIES))
        return properties.PROPERTIES[name].check(self._arrays, self._schema)

    def scope(self, node: int) -> tuple[Hashable, ...]:
        """The variables that a node depends on.

        >>> from aitools_viz import Less, Normal, Product
        >>> circuit = Circuit(Product([Normal("x", 0, 1), Normal("y", 0, 1), Less("y", 2)]))
        >>> circuit.scope(0), circuit.scope(3), circuit.shared_variables(3)
        (('x',), ('x', 'y'), ('y',))
        """
        return tuple(self._schema.names[j] for j in self._scopes.of(self._checked(node)))

    def shared_variables(self, node: int) -> tuple[Hashable, ...]:
        """The variables that several of a node's children have. A decomposable product has none."""
        return tuple(self._schema.names[j] for j in self._scopes.shared(self._checked(node)))

    def __repr__(self) -> str:
        return f"Circuit of {counted(len(self._arrays), 'node')} over {listing(self._schema.names, 6)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_arrays, (self._arrays, self._schema)

    def _checked(self, node: Any) -> int:
        if not types.is_integer(node) or not 0 <= node < len(self._arrays):
            raise ValueError(f"There is no node {node!r}. The circuit has the nodes 0 to {self._arrays.root}.")
        return int(node)

    @cached_property
    def _scopes(self) -> properties.Scopes:
        return properties.Scopes(self._arrays)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._arrays, self._schema, self._n_jobs)

    @cached_property
    def _solver(self) -> CircuitSolver:
        return CircuitSolver(self._engine)

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        return self._engine.log_likelihood(rows)

    def _log_masses(self, rows: np.ndarray, evidence: Evidence) -> np.ndarray:
        return self._engine.log_likelihood(rows, evidence)

    def _posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        return self._engine.posteriors(positions, evidence)

    def _sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        return self._engine.sample(n, evidence, rng)

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._engine.draw_holes(rows, rng)

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return self._engine.conditionals(rows, positions)

    def _mixtures(self, rows: np.ndarray, position: int) -> Mixtures:
        return self._engine.mixtures(rows, position)


def from_arrays(arrays: CircuitArrays, schema: Schema, n_jobs: int | None = -1) -> Circuit:
    """A circuit from arrays that are known to be sound."""
    circuit = object.__new__(Circuit)
    circuit._arrays, circuit._own_schema, circuit._n_jobs = arrays, schema, n_jobs
    return circuit


def arrays_of(circuit: Circuit) -> CircuitArrays:
    return circuit._arrays
