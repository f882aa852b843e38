"""The probability of an event, and the joint distribution of several variables."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.evidence import Evidence, Given, ImpossibleEvidenceError, by_position
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.wording import listing

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel

MOST_COMBINATIONS = 100_000


class NoProbabilityError(ValueError):
    """The evidence gives a single value of a number, which has a density."""


def log_probability(model: "DensityModel", given: Given) -> float:
    """The natural log of `probability`, which no length of evidence makes underflow."""
    schema = model._schema
    try:
        evidence = Evidence.encode(schema, given)
    except ImpossibleEvidenceError:
        return -math.inf
    shares = {}
    for j, value in by_position(schema, given).items():
        variable, low = schema[j], evidence.low[j]
        if isinstance(variable, BinnedVariable) and evidence.allowed[j] is not None:
            if (own := variable.shares_within(value)) is None:
                raise _no_probability(variable, "a bin's label")
            shares[j] = own
        elif isinstance(variable, ContinuousVariable) and low == evidence.high[j] and low not in variable.scale.atoms:
            if len(variable.few_values) or not variable.low <= low <= variable.high:
                return -math.inf
            raise _no_probability(variable, "ask log_likelihood for the density")
    return min(float(model._log_masses(evidence.points[None], replace(evidence, bin_shares=shares))[0]), 0.0)


def joint(model: "DensityModel", names: Sequence[Hashable], given: Given) -> pd.Series:
    """The posterior probability of each combination of values, the first variable changing slowest."""
    schema = model._schema
    positions = [schema.position(name) for name in names]
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"Name one or more variables, each once, from {listing(schema.names)}.")
    variables = [schema[j] for j in positions]
    codes, levels = zip(*map(_values, variables), strict=True)
    if (count := math.prod(map(len, codes))) > MOST_COMBINATIONS:
        many = f"{count:,}" if count < 10**15 else "too many"
        raise ValueError(
            f"{listing(names)} have {many} combinations, and a query lists at most {MOST_COMBINATIONS:,}. "
            "Name fewer variables, or ask probability for the combinations that you need."
        )
    evidence = Evidence.encode(schema, given)
    cells = np.column_stack([own.ravel() for own in np.meshgrid(*codes, indexing="ij")])
    is_open = np.ones(count, bool)
    for j, column in zip(positions, cells.T, strict=True):
        mask = evidence.allowed[j]
        is_open &= (
            (evidence.low[j] <= column) & (column <= evidence.high[j]) if mask is None else mask[column.astype(int)]
        )
    logs, size = np.full(count, -np.inf), max(2**22 // len(schema), 1)
    for block in np.split(np.flatnonzero(is_open), range(size, int(is_open.sum()), size)):
        rows = np.tile(evidence.points, (len(block), 1))
        rows[:, positions] = cells[block]
        logs[block] = model._log_masses(rows, evidence)
    if logs.max() == -np.inf:
        raise ImpossibleEvidenceError(
            f"With this evidence every combination of {listing(names)} has probability 0. Widen it, or leave some out."
        )
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)
    return pd.Series(softmax(logs), index=index, name="probability")


def _values(variable: Variable) -> tuple[np.ndarray, pd.Index]:
    """A variable's few values, encoded and as the user knows them."""
    values: Any
    if isinstance(variable, ContinuousVariable):
        codes = variable.few_values
        values = variable.decode(codes)
    else:
        codes = np.array(variable.reading_order, float)
        values = [variable.labels[code] for code in variable.reading_order]
    if not len(codes):
        raise ValueError(
            f"{variable.name!r} has no list of values, as labels and numbers with few values have. "
            "Query it alone, or ask probability for a range of it."
        )
    return codes, pd.Index(values, name=variable.name, tupleize_cols=False)


def _no_probability(variable: Variable, otherwise: str) -> NoProbabilityError:
    return NoProbabilityError(
        f"A single value of {variable.name!r} has a density, and no probability. "
        f"Give a range (low, high), or {otherwise}."
    )
