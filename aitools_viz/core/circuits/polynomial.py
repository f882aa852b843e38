"""The network polynomial of a small discrete circuit."""

import math
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.wording import listing, rounded

_MOST_STATES = 2**16
_MOST_SHOWN = 32


@dataclass(frozen=True, eq=False, repr=False)
class NetworkPolynomial:
    """The sum, over all states, of the circuit's value times the indicators λ of that state."""

    _schema: Schema
    coefficients: np.ndarray
    """The circuit's value, not normalised, with an axis per variable."""

    def __call__(self, evidence: Given = None) -> float:
        """The value with λ = 1 for the labels that the evidence leaves open, and 0 for the others."""
        value = self.coefficients
        for mask in Evidence.encode(self._schema, evidence).allowed:
            value = (value if mask is None else value[mask]).sum(axis=0)
        return float(value)

    def __repr__(self) -> str:
        states = np.argwhere(self.coefficients)
        terms = []
        for state in states[:_MOST_SHOWN]:
            indicators = (f"λ[{v.name}={v.text(code)}]" for v, code in zip(self._schema, state, strict=True))
            terms.append("·".join([rounded(self.coefficients[tuple(state)]), *indicators]))
        if len(states) > _MOST_SHOWN:
            terms.append(f"{len(states) - _MOST_SHOWN:,} more")
        return " + ".join(terms) or "0"


def network_polynomial(circuit: Circuit) -> NetworkPolynomial:
    """The polynomial of a circuit over categorical variables. It prints its terms, and is called with evidence.

    >>> from aitools_viz import Equal, Sum
    >>> polynomial = network_polynomial(Circuit(Sum([Equal("coin", "heads"), Equal("coin", "tails")], [2, 3])))
    >>> polynomial
    2·λ[coin=heads] + 3·λ[coin=tails]
    >>> round(polynomial({"coin": "tails"}) / polynomial(), 9)
    0.6
    """
    if not isinstance(circuit, Circuit):
        raise ValueError(f"A network polynomial needs a circuit, not {type(circuit).__name__}. Use model.to_circuit().")
    schema, sizes = schema_of(circuit), schema_of(circuit).sizes.tolist()
    if continuous := [variable.name for variable in schema if not variable.size]:
        raise ValueError(f"A network polynomial needs categorical variables, but has {listing(continuous)} as numbers.")
    if math.prod(sizes) > _MOST_STATES:
        raise ValueError(
            f"The network polynomial would have {math.prod(sizes):,} terms, and the limit is {_MOST_STATES:,}. "
            "Use fewer variables, or ask the circuit itself."
        )
    states = np.ascontiguousarray(np.indices(sizes, np.float64).reshape(len(sizes), -1).T)
    return NetworkPolynomial(schema, np.exp(circuit._engine.log_values(states)).reshape(sizes))
