"""A model's answers for a second table: predictions with probabilities or intervals, odd cells, or its holes filled."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.decoding import as_encoded
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.preparation import with_kind
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.data.writing.rewriting import extended_file
from aitools_viz.core.questions.density import DensityModel, label_probabilities, schema_of
from aitools_viz.core.questions.distributions import numeric_source
from aitools_viz.core.reporting import notify
from aitools_viz.core.trees.classifiers import TreeClassifier
from aitools_viz.core.trees.estimators import Predictor, fit_of
from aitools_viz.core.wording import counted, listing

Model = Predictor | DensityModel
INTERVAL = (0.05, 0.95)
_ODD_NAMES = {
    "score": "oddness",
    "column": "oddest column",
    "value": "its value",
    "expected": "expected",
    "low": "usual from",
    "high": "usual to",
}


def variables_of(model: Model) -> Schema:
    if isinstance(model, DensityModel):
        return schema_of(model)
    return fit_of(model).schema.with_target(fit_of(model).target)


def notations_of(model: Model) -> Notations:
    """How the columns were written in the file that the model learned from."""
    return variables_of(model).notations


def target_of(model: Model) -> Hashable | None:
    """What a model predicts unless asked for another column: its target, else its last labels, else its last."""
    if isinstance(model, Predictor):
        return fit_of(model).target.name
    variables = [v for v in variables_of(model) if not getattr(v, "empty", not v.size)]
    best = max(reversed(variables), key=lambda v: (v.is_target, v.size > 0), default=None)
    return None if best is None else best.name


def is_number(variable: Variable) -> bool:
    """Whether it is predicted by a mean, and not by its likeliest label."""
    return isinstance(variable, ContinuousVariable | BinnedVariable)


def matched(model: Model, table: pd.DataFrame) -> tuple[pd.DataFrame, list[Hashable]]:
    """The model's columns as it knows them, and the name of each in `table`.

    A model whose variables have no names takes the columns in order.
    """
    schema = variables_of(model)
    lacks_class = schema.is_unnamed and "x0" not in table.columns and table.shape[1] == len(schema.columns) - 1
    aligned = (replace(schema, variables=schema.variables[:-1]) if lacks_class else schema).align(table)
    own_names = dict(zip(aligned.columns, table.columns, strict=True))
    columns = {v.name: _as_known(v, aligned[v.name]) for v in schema if v.name in own_names}
    return pd.DataFrame(columns), [own_names[name] for name in columns]


def _as_known(variable: Variable, column: pd.Series) -> pd.Series:
    """The Data page can make dates of text or numbers, and a second table then needs the same."""
    variable = variable.source if isinstance(variable, BinnedVariable) else variable
    if isinstance(variable, CategoricalVariable) or column.dtype.kind == "M" or column.isna().all():
        return column
    is_written_out = variable.calendar == "digits" and pd.to_numeric(column, errors="coerce").count() < column.count()
    return with_kind(column, "date")[0] if variable.is_date or is_written_out else column


def answers(model: Model, table: pd.DataFrame, target: Hashable | None) -> pd.DataFrame:
    """The columns to add to `table`: the prediction of `target`, and then each label's probability.

    For a number a density model gives the ends of a 90% interval instead. The table's own `target` is not looked at.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    >>> answers(model, pd.DataFrame({"C": ["y"]}), "B").round(2)
      predicted B  P(B = n)  P(B = y)
    0           n      0.71      0.29
    """
    if target is None:
        raise ValueError("This model has no column to predict.")
    schema = variables_of(model)
    given = matched(model, table)[0].drop(columns=[target], errors="ignore")
    if absent := [name for name in schema.names if name != target and name not in given.columns]:
        notify(f"Columns that the table lacks count as missing: {listing(absent)}.")
        given = pd.concat([given, pd.DataFrame(np.nan, given.index, absent)], axis="columns")
    added = (_numbers if is_number(schema[schema.position(target)]) else _labels)(model, given, target)
    return pd.DataFrame({_unused(name, table.columns): values for name, values in added.items()}, table.index)


def _labels(model: Model, given: pd.DataFrame, target: Hashable) -> dict[str, np.ndarray]:
    schema = variables_of(model)
    variable = schema[position := schema.position(target)]
    assert isinstance(variable, CategoricalVariable)
    if isinstance(model, TreeClassifier) and target == target_of(model):
        shares = model.predict_proba(given)
    else:
        assert isinstance(model, DensityModel)
        shares = label_probabilities(model, schema.encode(given), position)
    if (is_lost := np.isnan(shares[:, 0])).any():
        notify(f"The model gives probability 0 to {counted(is_lost.sum(), 'row')}, and so predicts nothing there.")
    labels = pd.Series([*variable.labels, None], dtype=object).to_numpy()
    added = {f"predicted {target}": labels[np.where(is_lost, -1, shares.argmax(axis=1))]}
    for code in range(variable.size):
        added[_unused(f"P({target} = {variable.text(code)})", added)] = shares[:, code]
    return added


def _numbers(model: Any, given: pd.DataFrame, target: Hashable) -> dict[str, Any]:
    """The mean, and an interval whose ends are values that the column could hold."""
    if not isinstance(model, DensityModel):
        return {f"predicted {target}": model.predict(given)}
    found, schema = model.predict_distribution(given, target), variables_of(model)
    variable, added = numeric_source(schema[schema.position(target)]), {f"predicted {target}": found.mean}
    for share, ends in zip(INTERVAL, as_encoded(variable, found.quantile(INTERVAL)).T, strict=True):
        added[f"{target} at {share:.0%}"] = variable.decode(variable.nearest(ends)).array
    return added


def odd_cells(model: DensityModel, table: pd.DataFrame) -> pd.DataFrame:
    """The columns to add to `table`: those of `outliers`, under names that make sense beside the user's own."""
    given, names = matched(model, table)
    found = model.outliers(given)
    found["column"] = found["column"].map(dict(zip(given.columns, names, strict=True)))
    return found.rename(columns={own: _unused(name, table.columns) for own, name in _ODD_NAMES.items()})


def file_with_answers(model: Model, file: TableFile, target: Hashable | None) -> bytes:
    """The user's file with the columns of `answers` added. Values of the target are spelled as its own are."""
    added = answers(model, file.table, target)
    own_name = respelled([target], file.table.columns).get(target, target)
    return extended_file(file, added, {name: own_name for name, own in added.items() if own.dtype.kind != "f"})


def file_with_odd_cells(model: DensityModel, file: TableFile) -> bytes:
    """The user's file with the columns of `odd_cells` added."""
    added = odd_cells(model, file.table)
    if file.format == "parquet":  # whose columns cannot mix labels and numbers
        added = added.apply(lambda own: own.map(str, na_action="ignore") if own.dtype == object else own)
    return extended_file(file, added)


def _unused(name: str, taken: pd.Index | dict[str, np.ndarray]) -> str:
    return next(new for copy in range(1, len(taken) + 2) if (new := name + f" ({copy})" * (copy > 1)) not in taken)


def filled(model: DensityModel, table: pd.DataFrame) -> pd.DataFrame:
    """`table` with the holes of the model's columns filled, and every other cell as it was.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    >>> filled(model, pd.DataFrame({"B": [None, None], "C": ["y", "n"]})).to_numpy().tolist()
    [['n', 'y'], ['y', 'n']]
    """
    given, names = matched(model, table)
    result = filled_from(table, model.impute(given).set_axis(pd.Index(names, tupleize_cols=False), axis="columns"))
    if unknown := [name for name in table.columns if name not in names and table[name].hasnans]:
        notify(f"The model does not know {listing(unknown)}, so the holes there stay.")
    return result


def filled_from(table: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """`table` with its holes taken from some of its columns, which were filled after their kinds were changed."""
    result = table.copy()
    for name, column in source.items():
        if (is_hole := (own := table[name]).isna()).any():
            if column.dtype.kind == "M" and own.dtype.kind in "iuf" and not is_hole.all():
                column = pd.to_numeric(column.dt.strftime("%Y%m%d"))
            is_alike = column.dtype == own.dtype != object
            result[name] = (
                own.mask(is_hole, column) if is_alike else own.astype(object).mask(is_hole, column.astype(object))
            )
    return result
