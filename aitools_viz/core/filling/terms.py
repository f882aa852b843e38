"""A table's columns as terms for linear models: a number's normal score, and indicators of all labels but one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitools_viz.core.data.associations import common_labels, correlations, indicators
from aitools_viz.core.data.outline import places_of
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.filling.ordering import Orders, orders_in

MOST_RELATED_TERMS = 64
_ALWAYS_RELATED_TERMS = 12
_NUMBERS_TO_RELATE = 2**22


@dataclass(frozen=True, eq=False)
class Terms:
    schema: Schema
    """With the scale of ranks on every number."""
    labels: tuple[np.ndarray, ...]
    """For each variable the codes that have a term. A number has none."""
    orders: Orders

    @classmethod
    def of(cls, schema: Schema, rows: np.ndarray) -> "Terms":
        common = [common_labels(rows[:, j], variable.size) for j, variable in enumerate(schema)]
        labels = tuple(own[: max(size - 1, 0)] for own, size in zip(common, schema.sizes, strict=True))
        return cls(schema, labels, orders_in(schema, rows))

    @cached_property
    def extents(self) -> list[tuple[float, float]]:
        return [extent(v) if isinstance(v, ContinuousVariable) else (0.0, 0.0) for v in self.schema]

    @cached_property
    def widths(self) -> np.ndarray:
        """A column that is empty or has one value says nothing, and has no term."""
        varies = [low < high for low, high in self.extents]
        return np.array(varies) + np.array([len(own) for own in self.labels])

    def owners(self, columns: Sequence[int]) -> np.ndarray:
        """The column of each of these columns' terms."""
        return np.repeat(np.array(columns, np.int64), self.widths[list(columns)])

    def values(self, rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """Rows by the terms of some columns that have any. A number beyond its range counts as that range's end."""
        blocks = [np.empty((len(rows), 0))]
        for j in columns:
            variable = self.schema[j]
            if isinstance(variable, ContinuousVariable):
                blocks.append(places_of(Schema((variable,)), rows[:, [j]].clip(*self.extents[j])))
            else:
                blocks.append(indicators(rows[:, j], self.labels[j]))
        return np.hstack(blocks)

    def related(self, rows: np.ndarray) -> list[tuple[int, ...]]:
        """For each column the others that its model reads: all, or on a wide table those that it depends on most."""
        columns = np.flatnonzero(self.widths)
        if self.widths.sum() <= MOST_RELATED_TERMS:
            return [tuple(columns[columns != j].tolist()) for j in range(len(self.schema))]
        owners = self.owners(columns.tolist())
        found: list[tuple[int, ...]] = [()] * len(self.schema)
        terms = self.values(rows[:: len(rows) * len(owners) // _NUMBERS_TO_RELATE + 1], columns.tolist())
        # Squares find a column that rises on both sides of another's middle.
        numbers = self.schema.is_number[owners]
        strengths, counts = correlations(np.hstack([terms, terms[:, numbers] ** 2]))
        evidence, owners = np.abs(strengths) * np.sqrt(counts), np.append(owners, owners[numbers])
        for j in columns.tolist():
            best = np.zeros(len(self.schema))
            np.maximum.at(best, owners, evidence[owners == j].max(axis=0))
            order = columns[np.argsort(-best[columns], kind="stable")]
            order = order[order != j]
            used, is_beyond_chance = np.cumsum(self.widths[order]), best[order] ** 2 > 2 * np.log(len(owners))
            is_kept = used <= np.where(is_beyond_chance, MOST_RELATED_TERMS, _ALWAYS_RELATED_TERMS)
            found[j] = tuple(sorted(order[is_kept].tolist()))
        return found


def extent(variable: ContinuousVariable, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
    """The least and the greatest value that a column had within a range."""
    return (variable.possible and variable.possible.within(low, high)) or (0.0, 0.0)


def shares_of(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Values as shares of the way from `low` to `high`, whose squares cannot overflow."""
    return (values.clip(low, high) / 2 - low / 2) / (high / 2 - low / 2 or 1.0)
