"""A table as the cells that occur in it, with their counts. All that is computed from one table shares its cache."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.checks import choice
from aitools_viz.core.compositional.crossing import Crossing, keys_of
from aitools_viz.core.compositional.entropy import entropy
from aitools_viz.core.compositional.factors import Factor, number_rows
from aitools_viz.core.compositional.frequencies import recognised_counts
from aitools_viz.core.compositional.structure import Set
from aitools_viz.core.compositional.texts import Texts, numbered_texts
from aitools_viz.core.data.binning import bin_variable
from aitools_viz.core.data.identifiers import without_ids
from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.outline import FEW_VALUES
from aitools_viz.core.data.schema import Schema, as_table, categorical_names
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import counted, listing

DEFAULT_BINS = 5

Bins = int | Mapping[Hashable, int] | None


@dataclass(frozen=True, eq=False)
class Cells:
    """Distinct rows. A hole's code is its variable's number of labels."""

    schema: Schema
    codes: np.ndarray
    """int32, with a row for each variable and a column for each cell."""
    counts: np.ndarray
    """float64, all positive."""
    observed: "Cells | None" = None
    """The rows with their holes, where these cells are their completions."""

    @cached_property
    def total(self) -> float:
        """The number of records."""
        return float((self.observed or self).counts.sum())

    @cached_property
    def has_holes(self) -> np.ndarray:
        return self.codes.max(axis=1) == self.schema.sizes

    @cached_property
    def levels(self) -> np.ndarray:
        """Each variable's number of labels, and one more if it has holes."""
        return self.schema.sizes.astype(np.int64) + self.has_holes

    @cached_property
    def everything(self) -> Set:
        return tuple(range(len(self.schema)))

    @cached_property
    def _entropies(self) -> dict[Set, float]:
        return {(): 0.0}

    @cached_property
    def _level_list(self) -> list[int]:
        return self.levels.tolist()

    def size(self, members: Iterable[int]) -> int:
        """The number of cells in a set's table, whether they occur or not."""
        return math.prod(map(self._level_list.__getitem__, members))

    def link_parameters(self, a: int, b: int, given: Iterable[int]) -> int:
        """The free parameters that an edge adds, where its ends have these common neighbours."""
        return (self._level_list[a] - 1) * (self._level_list[b] - 1) * self.size(given)

    def entropy(self, members: Set) -> float:
        """In bits."""
        if (bits := self._entropies.get(members)) is None:
            bits = self._entropies[members] = entropy(self.codes, self.counts, self.levels, np.array(members, np.int64))
        return bits

    def information(self, a: int, b: int, given: Set) -> float:
        """The conditional mutual information I(a; b | given), in bits."""
        with_a, with_b = tuple(sorted((*given, a))), tuple(sorted((*given, b)))
        apart = self.entropy(with_a) + self.entropy(with_b)
        return max(0.0, apart - self.entropy(tuple(sorted((*with_a, b)))) - self.entropy(given))

    @cached_property
    def crossing(self) -> Crossing:
        return Crossing(self.codes, self.counts, self.levels)

    def informations(self, a: int, given: Set = ()) -> np.ndarray:
        """I(a; b | given) for every other variable b, in bits."""
        if self.crossing.can_cross((*given, a)):
            return self.crossing.informations(a, given)
        return np.array([0.0 if b in (a, *given) else self.information(a, b, given) for b in self.everything])

    def pair_information(self, first: int) -> np.ndarray:
        """The mutual information of `first` with each later variable, in bits."""
        return self.informations(first)[first + 1 :]

    def marginal(self, members: Set) -> Factor:
        """The counts of a set's cells."""
        if not members or self.size(members) > len(self.counts):
            return Factor(members, self.codes[list(members)].T, self.counts).marginal(members)
        counts = np.bincount(keys_of(self.codes, self.levels, members), self.counts)
        keys, varying = np.flatnonzero(counts), [i for i, j in enumerate(members) if self.levels[j] > 1]
        cells, rest = np.zeros((len(keys), len(members)), np.int32), keys
        for column in reversed(varying):
            rest, cells[:, column] = np.divmod(rest, self.levels[members[column]])
        return Factor(members, cells, counts[keys])


def tabulate(
    table: Any,
    columns: Iterable[Hashable] | None = None,
    /,
    *,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "level",
    categorical: Iterable[Hashable] | None = None,
) -> Cells:
    """Count the cells of a table, or of some of its columns. Cells that are already counted pass through.

    >>> cells = tabulate(pd.DataFrame({"a": ["x", "y", "x"], "n": [2, 1, 3]}), counts="n")
    >>> cells.codes.tolist(), cells.counts.tolist()
    ([[0, 1]], [5.0, 1.0])
    """
    if isinstance(table, Cells):
        if columns is None or len(wanted := set(columns)) == len(table.schema):
            return table
        kept = [position for position, name in enumerate(table.schema.names) if name in wanted]
        cells = distinct_cells(Schema(tuple(table.schema[j] for j in kept)), table.codes[kept], table.counts)
        return replace(cells, observed=table.observed and tabulate(table.observed, wanted))
    choice("missing", missing, ("observed", "level", "drop"))
    table = as_table(table)
    labelled = categorical_names(table, categorical)
    _check_bins(bins, table)
    wanted = set(table.columns if columns is None else columns)
    named = {*labelled, *(bins if isinstance(bins, Mapping) else ()), *(columns or ())}
    counts = counts_in(table, counts, named)
    weights = _weights(table, counts)
    if len(kept_names := [name for name in table.columns if name in wanted and name != counts]) < table.shape[1]:
        table = table[kept_names]
    read, rows = _read(table), len(table)
    sizes = {name: len(texts[1]) for name, (_, texts) in read.items() if texts}
    table, left_out = without_ids(table, named, counts is None, sizes) if columns is None else (table, ())
    table, weights = _usable(table, weights, missing, may_drop_columns=columns is None)
    read = read if len(table) == rows else _read(table)
    variables, codes = [], np.empty((table.shape[1], len(table)), np.int32)
    for name, row in zip(table.columns.tolist(), codes, strict=True):
        column, texts = read[name]
        places, distinct = texts or (row, [])
        variables.append(variable := _variable(name, column, weights, bins, name in labelled, distinct))
        if distinct:
            np.array([*map(variable.codes.get, distinct), variable.size], np.int32).take(places, out=row, mode="wrap")
        else:
            row[:] = np.fmin(variable.encode(column), variable.size)
    return distinct_cells(Schema(tuple(variables), left_out), codes, weights)


def counts_in(table: pd.DataFrame, counts: Hashable | None, variables: Collection[Hashable]) -> Hashable | None:
    """The column that the option `counts` stands for: None has it recognised, and False says that there is none."""
    return None if counts is False else recognised_counts(table, variables) if counts is None else counts


def distinct_cells(schema: Schema, codes: np.ndarray, weights: np.ndarray) -> Cells:
    examples, numbers = number_rows(codes.T)
    return Cells(schema, codes.take(examples, axis=1), np.bincount(numbers, weights))


def _weights(table: pd.DataFrame, counts: Hashable | None) -> np.ndarray:
    if counts is None:
        return np.ones(len(table))
    if not types.is_hashable(counts) or counts not in table.columns:
        raise ValueError(f"counts names a column, and there is no {counts!r}. They are {listing(table.columns)}.")
    weights = ContinuousVariable(counts).encode(table[counts])
    if (is_bad := ~(weights >= 0)).any():
        row = table.index[is_bad].tolist()[0]
        raise ValueError(f"The count in row {row!r} of {counts!r} is {weights[is_bad][0]:g}. It must be 0 or more.")
    if 0 < weights.sum() < 1 + 1e-6 and (weights % 1).any():
        raise ValueError(f"Column {counts!r} holds shares, not counts. Multiply it by the number of records.")
    return weights


def _check_bins(bins: Bins, table: pd.DataFrame) -> None:
    if isinstance(bins, Mapping) and (unknown := [name for name in bins if name not in table.columns]):
        raise ValueError(f"bins names {listing(unknown)}, but the columns are {listing(table.columns)}.")
    for number in bins.values() if isinstance(bins, Mapping) else [bins]:
        if number is not None and (not types.is_integer(number) or number < 2):
            raise ValueError(f"bins takes a whole number of at least 2, or a dict of them by column, not {number!r}.")


def _usable(
    table: pd.DataFrame, weights: np.ndarray, missing: str, may_drop_columns: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """Deal with empty columns and with holes, and say what was done."""
    if not weights.all():
        table, weights = table[weights > 0], weights[weights > 0]
    if not len(weights):
        raise ValueError("The table has no records to learn from.")
    is_hole = table.isna().to_numpy(dtype=bool)
    if (is_empty := is_hole.all(axis=0)).all():
        raise ValueError("The table has no column with a value in it.")
    if is_empty.any():
        if not may_drop_columns:
            raise ValueError(f"There are no values in {listing(table.columns[is_empty])}. Leave them out.")
        notify(f"Empty columns are left out: {listing(table.columns[is_empty])}.")
        table, is_hole = table.loc[:, ~is_empty], is_hole[:, ~is_empty]
    is_complete = ~is_hole.any(axis=1)
    if not (incomplete := weights[~is_complete].sum()):
        return table, weights
    holes = [f"{n:,.0f} in {name!r}" for name, n in zip(table.columns, weights @ is_hole, strict=True) if n]
    where = ", ".join(holes[:12]) + (f" and more in {counted(len(holes) - 12, 'column')}" if len(holes) > 12 else "")
    found = f"There are holes in {incomplete:,.0f} of {counted(weights.sum(), 'row')} ({where})."
    if missing != "drop":
        fate = (
            "They are a level of their own" if missing == "level" else "Those rows count for the cells that they have"
        )
        notify(f"{found} {fate}.")
        return table, weights
    if not is_complete.any():
        raise ValueError(f"{found} None would be left, so use missing='observed'.")
    notify(f"{found} Those rows are left out.")
    return table[is_complete], weights[is_complete]


def _read(table: pd.DataFrame) -> dict[Hashable, tuple[pd.Series, Texts | None]]:
    return {name: (column, numbered_texts(column)) for name, column in table.items()}


def _variable(
    name: Hashable, column: pd.Series, weights: np.ndarray, bins: Bins, is_labelled: bool, texts: list[str]
) -> CategoricalVariable:
    variable = infer_variable(name, column, is_labelled, texts)
    if not isinstance(variable, ContinuousVariable):
        if isinstance(bins, Mapping) and bins.get(name) and variable.size > bins[name]:
            raise ValueError(f"bins names {name!r}, which holds labels. Only numbers and dates can be binned.")
        return variable
    values = variable.encode(column)
    is_seen = ~np.isnan(values)
    number = bins.get(name) if isinstance(bins, Mapping) else bins
    count = len(np.unique(values[is_seen]))
    # Values that do not repeat are measurements, so other rows will bring values that these lack.
    most_labels = number or (FEW_VALUES if 2 * count <= weights[is_seen].sum() else DEFAULT_BINS)
    if not variable.is_date and count <= most_labels:
        labelled = infer_variable(name, column, categorical=True)
        assert isinstance(labelled, CategoricalVariable)
        return replace(labelled, is_numeric=True)
    return bin_variable(variable, values[is_seen], weights[is_seen], number or DEFAULT_BINS)
