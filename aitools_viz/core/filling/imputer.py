"""A scikit-learn transformer that fills each column's holes by a model of that column."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.schema import Schema, are_unnamed, as_table
from aitools_viz.core.filling.columns import Filler, Lesson, each
from aitools_viz.core.filling.tables import holed_positions, learned_rows, with_fills
from aitools_viz.core.filling.terms import Terms
from aitools_viz.core.reporting import notify
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.parameters import resolve_seed
from aitools_viz.core.wording import listing


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills each hole with the best guess from the rest of its row, and leaves every other cell as it is.

    Each column gets a blend of forests and linear models, weighted by how well they predict its known cells. A filled
    number is one that the column could hold. `categorical` names numeric columns to take as labels. Best guesses vary
    less than true values do, so for standard errors use `multiple_impute`.

    >>> table = pd.DataFrame({"kind": [*"aaaabbb", None], "size": [1, 2, None, 2, 8, 9, 8, 9]})
    >>> Imputer(random_state=0).fit_transform(table).loc[[2, 7]].to_numpy().tolist()
    [['a', 2.0], ['b', 9.0]]
    """

    _terms: Terms
    _fillers: tuple[Filler, ...]
    seed_: int
    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self, random_state: Any = None, *, categorical: Iterable[Hashable] | None = None, n_jobs: int | None = -1
    ):
        self.random_state, self.categorical, self.n_jobs = random_state, categorical, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn every column of X, with or without holes, from the others. `y` is ignored, as in scikit-learn."""
        seed, n_jobs = resolve_seed(self.random_state), check_jobs(self.n_jobs)
        lesson = Lesson(*learned_rows(X, self.categorical), seed)
        set_fillers(
            self, lesson.terms, list(each(lesson.filler, lesson.fillable, "Learning the columns", n_jobs)), seed
        )
        return self

    def transform(self, X: Any) -> Any:
        """A copy of X with its holes filled, of the same kind and with the same index and types."""
        schema, frame = imputer_schema(self), to_pandas(X)
        if not isinstance(frame, pd.DataFrame) and (width := as_table(frame).shape[1]) != self.n_features_in_:
            raise ValueError(
                f"X has {width} features, but Imputer is expecting {self.n_features_in_} features as input: "
                f"{listing(schema.columns)}."
            )
        table = schema.align(frame)
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if output != "default" and table.columns.tolist() != schema.columns:
            # scikit-learn would write the fitted names over the columns, whatever they hold.
            raise ValueError(
                f"With set_output, X must have just the fitted columns, in order: {listing(schema.columns)}."
            )
        if absent := [name for name in schema.names if name not in table.columns]:
            notify(f"Columns that X lacks count as missing: {listing(absent)}.")
        rows, holed = schema.encode(table), set(holed_positions(schema, table))
        fillers = [filler for filler in self._fillers if filler.position in holed]
        found = each(lambda own: (own.position, own.fills(rows)), fillers, "Filling the columns", self.n_jobs)
        return with_fills(X, table, self._terms, rows, dict(found))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def set_fillers(imputer: Imputer, terms: Terms, fillers: Sequence[Filler], seed: int) -> Imputer:
    """Make `imputer` a fitted one, forgetting any earlier fit."""
    names = terms.schema.columns
    imputer._terms, imputer._fillers, imputer.seed_, imputer.n_features_in_ = terms, tuple(fillers), seed, len(names)
    imputer.__dict__.pop("feature_names_in_", None)
    if not are_unnamed(names) and all(isinstance(name, str) for name in names):
        imputer.feature_names_in_ = np.array(names, dtype=object)
    return imputer


def fillers_of(imputer: Imputer) -> tuple[Terms, tuple[Filler, ...]]:
    check_is_fitted(imputer)
    return imputer._terms, imputer._fillers


def imputer_schema(imputer: Imputer) -> Schema:
    return fillers_of(imputer)[0].schema


def fill_holes(data: Any, random_state: Any = 0) -> Any:
    """What `Imputer.fit_transform` gives. Only the columns with holes are learned, and no model is kept."""
    seed, table = resolve_seed(random_state), as_table(data)
    if not table.isna().any(axis=None):
        return with_fills(data, table, Terms(Schema(()), (), ()), np.empty((0, 0)), {})
    schema, rows = learned_rows(table, None)
    lesson = Lesson(schema, rows, seed)
    holed = sorted(set(holed_positions(schema, table)).intersection(lesson.fillable))
    found = each(lambda j: (j, lesson.filler(j).fills(rows)), holed, "Filling the columns", -1)
    return with_fills(data, table, lesson.terms, rows, dict(found))
