"""From the user's X and y to the encoded rows that trees are grown on."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable, is_single
from aitools_viz.core.reporting import notify
from aitools_viz.core.trees.weights import row_weights, with_class_weights
from aitools_viz.core.wording import counted, listing

FEW_VALUES = 5
"""The text's own split family gives single splits to variables of at most this many values."""
_MANY_LABELS, _FEW_ROWS_A_LABEL = 30, 10
_LARGEST_TARGET = 1e100


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that `Tree.rows` index."""

    X: np.ndarray
    """float64, rows by features, encoded by the schema."""
    y: np.ndarray
    """int32 class codes, or a float64 target. Without either it is all 0."""
    positions: np.ndarray
    """Where each row was in the user's table, from which rows without a target or of weight 0 were left out."""
    weights: np.ndarray | None = None
    """float64, all above 0. None where the rows have none."""
    table_rows: int = 0
    """How many rows the user's table had, where that is known."""
    completed: np.ndarray | None = None
    """X with draws in its holes, where the trees are grown on that."""

    def for_the_table(self, values: np.ndarray) -> np.ndarray:
        """Values of these rows at their places in the user's table, with NaN for the rows that were left out."""
        found = np.full((max(self.table_rows, self.positions[-1] + 1), *values.shape[1:]), np.nan)
        found[self.positions] = values
        return found


def read_training(
    model: Any, X: Any, y: Any, sample_weight: Any, variable_of: Callable[[pd.Series], Variable] | None
) -> tuple[Schema, Variable | None, TrainingSet]:
    """The features, the variable that `variable_of` makes of y, and the encoded rows. Without it y is ignored."""
    table = as_table(X)
    if table.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required. Add a column.")
    if len(table) == 0:
        raise ValueError("X has no rows. Give at least one.")
    weights, target, count = row_weights(sample_weight, len(table)), None, len(table)
    codes, positions = np.zeros(len(table), np.int32), np.arange(len(table))
    if variable_of is not None:
        table, column, positions = labelled_rows(table, y, "class" if variable_of is class_variable else "target")
        target, weights = variable_of(column), None if weights is None else weights[positions]
        codes = target.encode(column).astype(np.int32 if target.size else np.float64)
    if isinstance(target, CategoricalVariable):
        weights = with_class_weights(model.class_weight, target, codes, weights)
    if weights is not None and not weights.all():
        if not len(kept := np.flatnonzero(weights)):
            raise ValueError("All the weights are zero. At least one row must have a weight above zero.")
        table, codes, positions, weights = table.iloc[kept], codes[kept], positions[kept], weights[kept]
    schema = _features(model, table, target)
    if weights is not None and (weights == 1).all():
        weights = None
    return (
        schema,
        target,
        TrainingSet(np.array(encode_features(schema, table), order="C"), codes, positions, weights, count),
    )


def _features(model: Any, table: pd.DataFrame, target: Variable | None) -> Schema:
    schema = Schema.to_learn(table, model.categorical, feature_bounds(getattr(model, "bounds", None), target))
    if model.split_family == "by-cardinality":
        schema = replace(schema, variables=tuple(_as_labels_if_few(v, table[v.name]) for v in schema))
    if model.split_family == "threshold-subset" and (fine := [v.name for v in schema if _is_too_fine(v, table)]):
        notify(
            f"The columns {listing(fine)} have so few rows for each label, like an ID, that a subset of labels can fit "
            "any target by chance. Leave them out, or use split_family='threshold-single'."
        )
    return schema


def feature_bounds(bounds: Any, target: Variable | None) -> Any:
    """A generative model's bounds without those of its numeric target."""
    if isinstance(bounds, Mapping) and isinstance(target, ContinuousVariable):
        return {column: ends for column, ends in bounds.items() if column != target.name}
    return bounds


def _is_too_fine(variable: Variable, table: pd.DataFrame) -> bool:
    return variable.size > _MANY_LABELS and table[variable.name].count() < _FEW_ROWS_A_LABEL * variable.size


def labelled_rows(table: pd.DataFrame, y: Any, role: str = "class") -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """The rows that have a y, which is their "class" or their "target"; that y; and their positions."""
    column = _as_series(y, role)
    if len(column) != len(table):
        raise ValueError(f"X has {counted(len(table), 'row')}, but y has {len(column):,}. Give a {role} for each row.")
    positions = np.flatnonzero(column.notna())
    if len(positions) == len(table):
        return table, column, positions
    if len(positions) == 0:
        raise ValueError(f"The {role} column {column.name!r} is empty. Choose another, or fill it in.")
    notify(f"Left out {counted(len(table) - len(positions), 'row')} without a {role} in {column.name!r}.")
    return table.iloc[positions], column.iloc[positions], positions


def _as_series(y: Any, role: str) -> pd.Series:
    if y is None:
        raise ValueError(f"This model requires y to be passed, but the target y is None. Give the {role} of each row.")
    if not isinstance(y := to_pandas(y), pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] == 1:
        message = f"A column-vector y was passed when a 1d array was expected. Its one column is the {role}."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array with the {role} of each row, but has the shape {y.shape}.")
    column = y if isinstance(y, pd.Series) else pd.Series(y)
    return column.rename(role) if column.name is None else column


def numeric_variable(column: pd.Series) -> ContinuousVariable:
    """A regressor's target, which may also hold nothing but 0 and 1, or be a `category` of numbers."""
    variable = infer_variable(column.name, column)
    if isinstance(variable, CategoricalVariable):
        if not all(isinstance(label, int | float) for label in variable.labels):
            raise ValueError(
                f"The target {column.name!r} holds labels, such as {listing(variable.labels, 3)}. Predict them with "
                "a classifier, or choose a column of numbers."
            )
        is_whole = all(label % 1 == 0 for label in variable.labels)
        dtype = str(column.dtype) if column.dtype.kind in "iuf" else "int64" if is_whole else "float64"
        variable = ContinuousVariable(column.name, whole=is_whole, dtype=dtype, notation=variable.notation)
    if (size := np.abs(variable.encode(column)).max()) > _LARGEST_TARGET:
        raise ValueError(f"The target {column.name!r} reaches {size:g}, whose square is out of range. Use other units.")
    return variable


def class_variable(classes: pd.Series) -> CategoricalVariable:
    name = classes.name
    variable = infer_variable(name, classes)
    if isinstance(variable, ContinuousVariable):
        values = np.unique(variable.encode(classes))
        # Whole numbers are a measurement rather than codes when they are many, rarely repeated and far apart.
        is_measured = len(values) > max(20, len(classes) / 5) and np.ptp(values) > 2 * len(values)
        if variable.is_date or not variable.whole or is_measured:
            raise ValueError(
                f"Unknown label type: the class column {name!r} is continuous, with "
                f"{counted(len(values), 'distinct value')} in {counted(len(classes), 'row')}. Predict it with a "
                "regressor, bin it with pandas.qcut, or use .astype('category') if its values are classes."
            )
    # scikit-learn's metrics take classes_ to be sorted, whatever the order of a `category` column.
    distinct = classes if classes.dtype == object else classes.drop_duplicates()
    target = infer_variable(name, distinct.astype(object), categorical=True)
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

    The result has any layout, and may be a read-only view of the table.
    """
    is_plain = all(
        variable.labels in ((0,), (0, 1))
        if isinstance(variable, CategoricalVariable)
        else not (variable.is_coded or variable.empty)
        for variable in schema
    )
    dtypes = set(table.dtypes)
    is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    if is_plain and is_numeric and table.columns.tolist() == schema.names and _has_own_widths(schema, table, dtypes):
        rows = table.to_numpy(dtype=np.float64)
        if _are_codes(rows, schema.sizes):
            return rows
    return schema.encode_by_column(table)


def _has_own_widths(schema: Schema, table: pd.DataFrame, dtypes: set[np.dtype]) -> bool:
    """Whether just those numbers have 32 bits that had them in training."""
    if not any(map(is_single, dtypes | {variable.dtype for variable in schema})):
        return True
    pairs = {(variable.dtype, dtype) for variable, dtype in zip(schema, table.dtypes, strict=True) if not variable.size}
    return all(is_single(learned) == is_single(given) for learned, given in pairs)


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
