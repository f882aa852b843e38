"""A model's answers for a second table: predictions, probabilities and outlier scores, or its holes filled."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.preparation import with_kind
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, Variable
from aitools_viz.core.data.writing.rewriting import extended_file
from aitools_viz.core.questions.density import DensityModel, label_probabilities, schema_of
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.core.trees.classifiers import TreeClassifier
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.wording import counted, listing

Model = TreeClassifier | DensityModel
OUTLIER_SCORE = "outlier score"


def variables_of(model: Model) -> Schema:
    if isinstance(model, DensityModel):
        return schema_of(model)
    return fit_of(model).schema.with_target(fit_of(model).target)


def notations_of(model: Model) -> Notations:
    """How the columns were written in the file that the model learned from."""
    return variables_of(model).notations


def target_of(model: Model) -> Hashable | None:
    """The column that a model predicts unless it is asked for another: its table's class, or else its last labels."""
    labelled = [v for v in variables_of(model) if isinstance(v, CategoricalVariable) and v.size]
    return max(reversed(labelled), key=lambda variable: variable.is_target).name if labelled else None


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
    """The columns to add to `table`: the likeliest label of `target`, each label's probability, and an outlier score.

    The score, which only a density model gives, is −log p of the row without `target`. Neither looks at `target`.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    >>> answers(model, pd.DataFrame({"C": ["y"]}), "B").round(2)
      predicted B  P(B = n)  P(B = y)  outlier score
    0           n      0.71      0.29           0.69
    """
    schema = variables_of(model)
    given = matched(model, table)[0].drop(columns=[target], errors="ignore")
    if absent := [name for name in schema.names if name != target and name not in given.columns]:
        notify(f"Columns that the table lacks count as missing: {listing(absent)}.")
        given = pd.concat([given, pd.DataFrame(np.nan, given.index, absent)], axis="columns")
    added: dict[str, np.ndarray] = {}
    if target is not None:
        variable = schema[position := schema.position(target)]
        assert isinstance(variable, CategoricalVariable)
        if isinstance(model, TreeClassifier):
            shares = model.predict_proba(given)
        else:
            shares = label_probabilities(model, schema.encode(given), position)
        labels = pd.Series([*variable.labels, None], dtype=object).to_numpy()
        added[f"predicted {target}"] = labels[np.where(np.isnan(shares[:, 0]), -1, shares.argmax(axis=1))]
        for code in range(variable.size):
            added[_unused(f"P({target} = {variable.text(code)})", added)] = shares[:, code]
    if isinstance(model, DensityModel):
        with collecting():
            added[OUTLIER_SCORE] = scores = 0.0 - model.log_likelihood(given)
        if impossible := int(np.isinf(scores).sum()):
            notify(
                f"The outlier score of {counted(impossible, 'row')} is infinite: there, a new label or a value out of "
                "bounds has probability 0."
            )
    return pd.DataFrame({_unused(name, table.columns): values for name, values in added.items()}, table.index)


def file_with_answers(model: Model, file: TableFile, target: Hashable | None) -> bytes:
    """The user's file with the columns of `answers` added."""
    added = answers(model, file.table, target)
    own_name = respelled([target], file.table.columns).get(target, target)
    return extended_file(file, added, {} if target is None else {added.columns[0]: own_name})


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
    result = table.copy()
    for name, (known, column) in zip(names, model.impute(given).items(), strict=True):
        if (is_hole := table[name].isna()).any():
            if column.dtype.kind == "M" and table[name].dtype.kind in "iuf" and not is_hole.all():
                column = pd.to_numeric(column.dt.strftime("%Y%m%d"))
            is_own = given[known].dtype == table[name].dtype != object
            result[name] = column if is_own else table[name].astype(object).mask(is_hole, column.astype(object))
    if unknown := [name for name in table.columns if name not in names and table[name].hasnans]:
        notify(f"The model does not know {listing(unknown)}, so the holes there stay.")
    return result
