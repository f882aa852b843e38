"""Algorithm 4 written out: how each node's value comes about, with the numbers in it."""

import math

import numpy as np
import pandas as pd

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.tracing import evaluation
from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.data.facts import fact_at
from aitools_viz.core.data.thresholds import range_text
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import counted, from_log, listing, rounded, stated

_MOST_NODES = 1_000_000
_MOST_TERMS = 50


class Worked:
    """One evaluation of a circuit. `values` has the log of each node's value."""

    def __init__(self, circuit: Circuit, given: Given) -> None:
        self.arrays, self.schema, self._engine = arrays_of(circuit), schema_of(circuit), circuit._engine
        self.evidence = Evidence.encode(self.schema, given)
        self._known = self.evidence.known
        self.values, self._is_open = evaluation(circuit, given)

    def table(self) -> pd.DataFrame:
        nodes = range(len(self.arrays))
        if len(nodes) > _MOST_NODES:
            raise ValueError(f"A trace has at most {_MOST_NODES:,} rows, not {len(nodes):,}. Trace a smaller circuit.")
        values = np.exp(self.values)
        if lost := int(((values == 0) & (self.values > -np.inf)).sum()):
            notify(f"The value of {counted(lost, 'node')} is too small for a float, and shows as 0.")
        columns = {
            "kind": [kinds.KINDS[kind].name for kind in self.arrays.kind],
            "formula": [self._formula(node) for node in track(nodes, "Writing the formulas", len(nodes))],
            "value": values,
        }
        return pd.DataFrame(columns).rename_axis("node")

    def arithmetic(self, node: int, most: int = _MOST_TERMS, by_number: bool = False) -> str:
        """An inner node's value from its children's. Of too many terms it keeps those that decide the value."""
        edges = self.arrays.edges_of(node)
        is_open, is_product = self._is_open[edges], self.arrays.kind[node] == kinds.PRODUCT
        children, weights = self.arrays.children[edges][is_open], self.arrays.weights[edges][is_open]
        with np.errstate(divide="ignore"):
            logs = np.log(weights) + self.values[children]
        order = np.argsort(-np.abs(logs) if is_product else -logs, kind="stable")
        terms = [
            ("" if is_product else f"{stated(weights[k])} · ")
            + (f"#{children[k]}" if by_number else from_log(self.values[children[k]]))
            for k in np.sort(order[:most])
        ]
        return (" × " if is_product else " + ").join(terms + ["…"] * (len(children) > most))

    def _formula(self, node: int) -> str:
        kind, j = self.arrays.kind[node], int(self.arrays.variable[node])
        if kinds.IS_INNER[kind]:
            return f"{self.arithmetic(node, by_number=True)} = {self.arithmetic(node)}"
        variable = self.schema[j]
        given = fact_at(self.schema, self.evidence, j).phrase() if self._known[j] else f"{variable.name} summed out"
        if kinds.IS_INDICATOR[kind]:
            return f"[{self._condition(node)}] with {given}"
        if not self._known[j]:
            return given
        if isinstance(variable, ContinuousVariable):
            is_density, formula = self._density(node, variable, self.evidence.low[j], self.evidence.high[j])
            return f"{'p' if is_density else 'P'}({given}) = {formula}"
        return f"P({given}) = {' + '.join(map(stated, self.arrays.parameters_of(node)[self.evidence.allowed[j]]))}"

    def _condition(self, node: int) -> str:
        kind, parameters = self.arrays.kind[node], self.arrays.parameters_of(node)
        variable = self.schema[self.arrays.variable[node]]
        if kinds.IS_THRESHOLD[kind]:
            return range_text(
                variable, *((-math.inf, parameters[0]) if kind == kinds.LESS else (parameters[0], math.inf))
            )
        if kind == kinds.SUBSET:
            return f"{variable.name} ∈ {{{listing(map(variable.text, np.flatnonzero(parameters).tolist()))}}}"
        return f"{variable.name} {'=' if kind == kinds.EQUAL else '≠'} {variable.text(parameters[0])}"

    def _density(self, node: int, variable: ContinuousVariable, low: float, high: float) -> tuple[bool, str]:
        """Whether the leaf's value is a density, and its formula. φ and Φ are those of the standard normal."""
        mean, std, start, end = (float(own[0]) for own in self._engine.pieces(np.array([node])))
        (first, _), (_, last) = variable.scale.edges(np.array([low, high]))
        is_density, first, last = first == last, max(first, start), min(last, end)
        if self.values[node] == -np.inf:
            return is_density, "0"
        if self.arrays.kind[node] == kinds.UNIFORM:
            length = "1" if is_density else f"({stated(last, 6)} − {_signed(first, 6)})"
            return is_density, f"{length} / ({stated(end, 6)} − {_signed(start, 6)})"

        def mass(a: float, b: float) -> str:
            upper = "1" if math.isinf(b) else f"Φ({rounded((b - mean) / std, 4)})"
            return upper if math.isinf(a) else f"({upper} − Φ({rounded((a - mean) / std, 4)}))"

        if is_density:
            digits = digits_to_tell(mean, std)
            formula = f"φ(({stated(first, digits)} − {_signed(mean, digits)}) / {stated(std)}) / {stated(std)}"
            slope = "" if variable.scale.is_plain else f" · {from_log(float(variable.scale.log_slope(np.array(low))))}"
        else:
            formula, slope = mass(first, last), ""
        whole = "" if math.isinf(start) and math.isinf(end) else f" / {mass(start, end)}"
        return is_density, formula + whole + slope


def digits_to_tell(mean: float, std: float) -> int:
    """The significant digits that give a number near the mean to a hundredth of σ.

    >>> digits_to_tell(2008.31, 0.8), digits_to_tell(0.5, 3)
    (7, 3)
    """
    return min(3 + max(math.floor(math.log10(abs(mean) or std)) - math.floor(math.log10(std)), 0), 15)


def _signed(value: float, digits: int) -> str:
    return f"({stated(value, digits)})" if value < 0 else stated(value, digits)
