"""scikit-learn's categorical splits, which it has from version 1.10.

It makes neither its encoder nor its routing of labels public, so every conversion is checked against `apply`.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable

_HASHED = 2
"""The `split_kind` of a random split, which sends each label by a hash of its code."""

Categories = dict[int, dict[Any, int]]
"""By position of a categorical feature: scikit-learn's code of each label. To it, None is a label and NaN is not."""


def categories_of(estimator: Any) -> Categories:
    if (is_categorical := getattr(estimator, "is_categorical_", None)) is None:
        return {}
    positions = np.flatnonzero(is_categorical).tolist()
    if _takes_codes(estimator):
        return {j: {code: code for code in range(estimator._categorical_counts[j])} for j in positions}
    labels = (pd.Index(own, dtype=own.dtype).tolist() for own in estimator._categorical_encoder.categories_)
    return {
        j: {label: code for code, label in enumerate(own) if label is None or not pd.isna(label)}
        for j, own in zip(positions, labels, strict=True)
    }


def _takes_codes(estimator: Any) -> bool:
    """A tree that was taken out of a forest leaves the encoding to that forest."""
    return getattr(estimator, "is_categorical_", None) is not None and estimator._categorical_encoder is None


def variable_of(name: Hashable, codes: dict[Any, int] | None) -> Variable:
    if codes is None:
        return ContinuousVariable(name)
    return CategoricalVariable(name, tuple(label for label in codes if label is not None))


def as_trained(table: pd.DataFrame, categories: Categories) -> np.ndarray:
    """The matrix that scikit-learn's trees were grown on."""
    rows = np.empty(table.shape, np.float32)
    for j, (_, column) in enumerate(table.items()):
        if j in categories:
            rows[:, j] = [categories[j].get(label, np.nan) for label in column.tolist()]
        else:
            rows[:, j] = column.to_numpy(dtype=np.float32, na_value=np.nan)
    return rows


def leaves_of(estimator: Any, table: pd.DataFrame) -> np.ndarray:
    """Rows by trees: what the estimator's own `apply` gives."""
    if _takes_codes(estimator):
        leaves = estimator.apply(as_trained(table, {}), check_input=False)
    elif hasattr(estimator, "feature_names_in_"):
        leaves = estimator.apply(table)
    else:
        leaves = estimator.apply(table.to_numpy() if categories_of(estimator) else as_trained(table, {}))
    return leaves.reshape(len(table), -1)


def label_sides(source: Any, schema: Schema, categories: Categories) -> dict[int, np.ndarray]:
    """For each categorical split, which of our labels go left. One that scikit-learn never saw goes as a hole does."""
    sides: dict[int, np.ndarray] = {}
    for j, theirs in categories.items():
        variable = schema[j]
        assert isinstance(variable, CategoricalVariable)
        nodes = np.flatnonzero((source.feature == j) & (source.children_left >= 0))
        codes = np.array([theirs.get(label, -1) for label in variable.labels], np.int64)
        words, known = source._left_cat_bitset[nodes], np.maximum(codes, 0).astype(np.uint32)
        listed = words[:, known // 32 % words.shape[1]] >> known % 32
        bits = np.where(source.split_kind[nodes, None] == _HASHED, _mixed(words[:, :1] ^ known), listed) & 1
        goes_left = np.where(codes < 0, source.missing_go_to_left[nodes, None], bits).astype(bool)
        sides |= zip(nodes.tolist(), goes_left, strict=True)
    return sides


def _mixed(x: np.ndarray) -> np.ndarray:
    """Wellons's hash lowbias32."""
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        x = (x ^ x >> shift) * np.uint32(factor)
    return x


def sole_children(source: Any, sides: dict[int, np.ndarray]) -> dict[int, int]:
    """The categorical splits that send all the labels that reach them to one child, with that child."""
    lefts, rights, features = source.children_left.tolist(), source.children_right.tolist(), source.feature.tolist()
    found = {}
    waiting: list[tuple[int, dict[int, np.ndarray]]] = [(0, {})] if sides else []
    while waiting:
        node, domains = waiting.pop()
        if node in sides:
            j, domain = features[node], domains.get(features[node], True)
            parts = (lefts[node], domain & sides[node]), (rights[node], domain & ~sides[node])
            reached = [(child, domains | {j: part}) for child, part in parts if part.any()]
            if len(reached) == 1:
                found[node] = reached[0][0]
            waiting += reached
        elif lefts[node] >= 0:
            waiting += [(lefts[node], domains), (rights[node], domains)]
    return found
