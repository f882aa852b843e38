"""Evidence as text, in which form a page keeps it and a figure states it."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from aitools_viz.core.data.evidence import Evidence, Given, by_position
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable

DOTS = re.compile(r"\.\.+|…")


class Fact(NamedTuple):
    """In the user's words, so that it outlives a change of model. An empty value only keeps the variable in sight."""

    variable: str
    value: str | tuple[str, ...]
    """Labels, or a text such as 4000 or 4000..5000."""

    def phrase(self) -> str:
        if isinstance(self.value, tuple):
            return f"{self.variable} = {' or '.join(self.value)}"
        low, dots, high = (part.strip() for part in DOTS.sub("..", self.value).partition(".."))
        sign = "=" if not dots else "in" if bool(low) == bool(high) else "≥" if low else "≤"
        return f"{self.variable} {sign} {self.value if sign == 'in' else low or high}"


def in_words(facts: Iterable[Fact]) -> str:
    """Such as "island = Dream and mass in 4000..5000"."""
    return " and ".join(fact.phrase() for fact in facts if fact.value)


def facts_of(schema: Schema, given: Given) -> tuple[Fact, ...]:
    """The evidence that `query` takes, as text. A binned variable has the bins that it touches."""
    evidence = Evidence.encode(schema, given)
    return tuple(fact_at(schema, evidence, j) for j in by_position(schema, given) if evidence.known[j])


def fact_at(schema: Schema, evidence: Evidence, position: int) -> Fact:
    variable = schema[position]
    if not isinstance(variable, ContinuousVariable):
        codes = np.flatnonzero(np.array(evidence.allowed[position])).tolist()
        return Fact(str(variable.name), tuple(map(variable.text, codes)))

    def text(end: float) -> str:
        if math.isinf(end):
            return ""
        if variable.is_coded:
            return variable.text(end)
        # An atom must be found again, which may take all its digits.
        return repr(short if variable.number(short := float(f"{end:.7g}")) == end else end).removesuffix(".0")

    low, high = float(evidence.low[position]), float(evidence.high[position])
    return Fact(str(variable.name), text(low) if low == high else f"{text(low)}..{text(high)}")
