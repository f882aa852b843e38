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
_DECIMAL = re.compile(r"\d+\.\d+(?:e[-+]\d+)?")


def as_printed(value: float) -> float:
    """A number of 32 bits without the digits that widening it adds. Any other stays.

    >>> as_printed(39.099998474121094), as_printed(1 / 3), as_printed(1234567.125)
    (39.1, 0.3333333333333333, 1234567.125)
    """
    value = float(value)
    is_widened = (
        len(repr(value)) > 12 and not value.is_integer() and abs(value) < 1e7 and float(np.float32(value)) == value
    )
    return float(str(np.float32(value))) if is_widened else value


def _shortened(decimal: re.Match[str]) -> str:
    value = float(decimal[0])
    return decimal[0] if (short := as_printed(value)) == value else repr(short)


class Fact(NamedTuple):
    """In the user's words, so that it outlives a change of model. An empty value only keeps the variable in sight."""

    variable: str
    value: str | tuple[str, ...]
    """Labels, or a text such as 4000 or 4000..5000."""

    def phrase(self) -> str:
        if isinstance(self.value, tuple):
            return f"{self.variable} = {' or '.join(self.value)}"
        # The value itself keeps its digits, since a cut may lie between the two numbers.
        text = _DECIMAL.sub(_shortened, self.value)
        low, dots, high = (part.strip() for part in DOTS.sub("..", text).partition(".."))
        sign = "=" if not dots else "in" if bool(low) == bool(high) else "≥" if low else "≤"
        return f"{self.variable} {sign} {text if sign == 'in' else low or high}"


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
