"""From the user's X and y to the encoded rows that trees are grown on."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable, infer_variable
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import counted, listing

FEW_VALUES = 5
"""The text's own split family gives single splits to variables of at most this many values."""
_MANY_LABELS, _FEW_ROWS_A_LABEL = 30, 10


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that `Tree.rows` index."""

    X: np.ndarray
    """float64, rows by features, encoded by the schema."""
    y: np.ndarray
    """int32: the class codes."""
    positions: np.ndarray
    """Where each row was in the user's table, from which rows without a class were left out."""


def read_training(
    X: Any, y: Any, categorical: Iterable[Hashable] | None = None, split_family: str | None = None, bounds: Any = None
) -> tuple[Schema, CategoricalVariable, TrainingSet]:
    """The features, the class variable and the encoded rows of a labelled table."""
    table = as_table(X)
    if table.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required. Add a column.")
    if len(table) == 0:
        raise ValueError("X has no rows. Give at least one.")
    table, classes, positions = labelled_rows(table, y)
    target = _infer_target(classes)
    schema = Schema.to_learn(table, categorical, bounds)
    if split_family == "by-cardinality":
        schema = replace(schema, variables=tuple(_as_labels_if_few(v, table[v.name]) for v in schema))
    if split_family == "threshold-subset" and (fine := [v.name for v in schema if _is_too_fine(v, table[v.name])]):
        notify(
            f"The columns {listing(fine)} have so few rows for each label, like an ID, that a subset of labels can fit "
            "any classes by chance. Leave them out, or use split_family='threshold-single'."
        )
    codes = target.encode(classes).astype(np.int32)
    return schema, target, TrainingSet(np.array(encode_features(schema, table), order="C"), codes, positions)


def _is_too_fine(variable: Variable, column: pd.Series) -> bool:
    return variable.size > _MANY_LABELS and column.count() < _FEW_ROWS_A_LABEL * variable.size


def labelled_rows(table: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """The rows that have a class, their classes and their positions."""
    classes = _as_series(y)
    if len(classes) != len(table):
        raise ValueError(f"X has {counted(len(table), 'row')}, but y has {len(classes):,}. Give a class for each row.")
    positions = np.flatnonzero(classes.notna())
    if len(positions) == len(table):
        return table, classes, positions
    if len(positions) == 0:
        raise ValueError(f"The class column {classes.name!r} is empty. Choose another, or fill it in.")
    notify(f"Left out {counted(len(table) - len(positions), 'row')} without a class in {classes.name!r}.")
    return table.iloc[positions], classes.iloc[positions], positions


def _as_series(y: Any) -> pd.Series:
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None. Give the class of each row.")
    if not isinstance(y := to_pandas(y), pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Its one column is the class."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array with the class of each row, but has the shape {y.shape}.")
    classes = y if isinstance(y, pd.Series) else pd.Series(y)
    return classes.rename("class") if classes.name is None else classes


def _infer_target(classes: pd.Series) -> CategoricalVariable:
    name = classes.name
    variable = infer_variable(name, classes)
    if isinstance(variable, ContinuousVariable):
        values = np.unique(variable.encode(classes))
        # Whole numbers are a measurement rather than codes when they are many, rarely repeated and far apart.
        is_measured = len(values) > max(20, len(classes) / 5) and np.ptp(values) > 2 * len(values)
        if variable.is_date or not variable.whole or is_measured:
            raise ValueError(
                f"Unknown label type: the class column {name!r} is continuous, with "
                f"{counted(len(values), 'distinct value')} in {counted(len(classes), 'row')}. Choose a column of "
                "labels, bin this one with pandas.qcut, or use .astype('category') if its values are classes."
            )
    # scikit-learn's metrics take classes_ to be sorted, whatever the order of a `category` column.
    target = infer_variable(name, classes.astype(object), categorical=True)
    assert isinstance(target, CategoricalVariable)
    if target.size > max(20, len(classes) / 2):
        notify(f"{name!r} has {target.size:,} classes in {len(classes):,} rows. Is it the right class column?")
    labels = tuple(sorted(target.labels)) if all(isinstance(label, str) for label in target.labels) else target.labels
    return replace(target, labels=labels, dtype=str(classes.dtype), order=getattr(variable, "order", ()))


def _as_labels_if_few(variable: Variable, column: pd.Series) -> Variable:
    is_number = isinstance(variable, ContinuousVariable) and not variable.is_date
    return infer_variable(variable.name, column, True) if is_number and 0 < column.nunique() <= FEW_VALUES else variable


def encode_features(schema: Schema, table: pd.DataFrame) -> np.ndarray:
    """`schema.encode`, in one pass for a table whose numbers are their own codes, since it may be very wide.

    The result may then be a read-only view of the table, in any layout.
    """
    is_plain = all(
        variable.labels in ((0,), (0, 1))
        if isinstance(variable, CategoricalVariable)
        else not (variable.is_coded or variable.empty)
        for variable in schema
    )
    is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes))
    if is_plain and is_numeric and table.columns.tolist() == schema.names:
        rows = table.to_numpy(dtype=np.float64)
        if _are_codes(rows, schema.sizes):
            return rows
    return schema.encode(table)


def _are_codes(rows: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether no cell is infinite, and each column of labels has only 0, its other label if it has one, and holes."""
    if not sizes.all() and np.isinf(rows).any():
        return False
    if not sizes.any():
        return True
    is_code = rows == 0
    is_code |= rows == (sizes == 2).astype(float)
    is_clean = is_code.all(axis=0) | (sizes == 0)
    return bool((is_code[:, ~is_clean] | np.isnan(rows[:, ~is_clean])).all())
