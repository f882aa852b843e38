"""A model's answers for a second table: predictions, probabilities and outlier scores, or its holes filled."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.preparation import with_kind
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, Variable
from aitools_viz.core.data.writing.rewriting import extended_file
from aitools_viz.core.questions.density import DensityModel, label_probabilities, schema_of
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.core.trees.estimators import TreeClassifier, fit_of
from aitools_viz.core.wording import counted, listing

Model = TreeClassifier | DensityModel
OUTLIER_SCORE = "outlier score"


def variables_of(model: Model) -> Schema:
    if isinstance(model, DensityModel):
        return schema_of(model)
    return Schema((*fit_of(model).schema, fit_of(model).target))


def notations_of(model: Model) -> Notations:
    """How the columns were written in the file that the model learned from."""
    return {}


def matched(model: Model, table: pd.DataFrame, ignore_case: bool = False) -> tuple[pd.DataFrame, list[Hashable]]:
    """The model's columns as it knows them, and the name of each in `table`.

    Two files need not give a column the same type, so a label is also matched by how it is written. A model whose
    variables have no names takes the columns in order.
    """
    schema = variables_of(model)
    pairs = [(variable, variable.name) for variable in schema if variable.name in table.columns]
    if schema.is_unnamed and "x0" not in table.columns and len(schema) - table.shape[1] in (0, 1):
        pairs = list(zip(schema, table.columns, strict=False))
    if not pairs:
        raise ValueError(f"The table has none of the model's columns, which are {listing(schema.names)}.")
    columns = {variable.name: _as_known(variable, table[name], ignore_case) for variable, name in pairs}
    return pd.DataFrame(columns), [name for _, name in pairs]


def _as_known(variable: Variable, column: pd.Series, ignore_case: bool) -> pd.Series:
    variable = variable.source if isinstance(variable, BinnedVariable) else variable
    if not isinstance(variable, CategoricalVariable):
        return with_kind(column, "date")[0] if variable.is_date and column.notna().any() else column
    own = CategoricalVariable(column.name, tuple(column.dropna().unique().tolist()))
    if all(label in variable.codes for label in own.labels):
        return column
    fold = str.lower if ignore_case else str
    by_text = {fold(variable.text(code)): label for code, label in enumerate(variable.labels)}
    known = [
        label if label in variable.codes else by_text.get(fold(own.text(code)), label)
        for code, label in enumerate(own.labels)
    ]
    codes = np.nan_to_num(own.encode(column), nan=-1).astype(int)
    return pd.Series([*known, None], dtype=object).iloc[codes].set_axis(column.index)


def answers(model: Model, table: pd.DataFrame, target: Hashable | None, ignore_case: bool = False) -> pd.DataFrame:
    """The columns to add to `table`: the likeliest label of `target`, each label's probability, and an outlier score.

    The score, which only a density model gives, is −log p of the row without `target`. Neither looks at `target`.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    >>> answers(model, pd.DataFrame({"C": ["y"]}), "B").round(2)
      predicted B  P(B = n)  P(B = y)  outlier score
    0           n      0.71      0.29           0.69
    """
    schema = variables_of(model)
    given = matched(model, table, ignore_case)[0].drop(columns=[target], errors="ignore")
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


def file_with_answers(model: Model, file: TableFile, target: Hashable | None, ignore_case: bool = False) -> bytes:
    """The user's file with the columns of `answers` added."""
    added = answers(model, file.table, target, ignore_case)
    return extended_file(file, added, {} if target is None else {added.columns[0]: target})


def _unused(name: str, taken: pd.Index | dict[str, np.ndarray]) -> str:
    return next(new for copy in range(1, len(taken) + 2) if (new := name + f" ({copy})" * (copy > 1)) not in taken)


def filled(model: DensityModel, table: pd.DataFrame, ignore_case: bool = False) -> pd.DataFrame:
    """`table` with the holes of the model's columns filled, and every other cell as it was.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    >>> filled(model, pd.DataFrame({"B": [None, None], "C": ["Y", "n"]}), ignore_case=True).to_numpy().tolist()
    [['n', 'Y'], ['y', 'n']]
    """
    given, names = matched(model, table, ignore_case)
    result = table.copy()
    for name, (known, column) in zip(names, model.impute(given).items(), strict=True):
        if (is_hole := table[name].isna()).any():
            is_own = given[known].dtype == table[name].dtype != object
            result[name] = column if is_own else table[name].astype(object).mask(is_hole, column.astype(object))
    if unknown := [name for name in table.columns if name not in names and table[name].hasnans]:
        notify(f"The model does not know {listing(unknown)}, so the holes there stay.")
    return result
