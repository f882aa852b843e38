"""The four questions that every density model answers: likelihood, posterior, sample and imputation.

This class checks and encodes what the user gives, and decodes the answers. A model implements the four hooks, on
encoded rows.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import softmax

from aitools_viz.core.checks import generator
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.evidence import Evidence, Given
from aitools_viz.core.data.filling import with_holes_filled
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import UNSEEN, ContinuousVariable, Variable
from aitools_viz.core.questions.posterior import Posterior
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import listing


class DensityModel:
    """A joint distribution over some variables."""

    @property
    def _schema(self) -> Schema:
        """The model's variables."""
        raise NotImplementedError

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the variables, in the order of the columns of `sample`."""
        return tuple(self._schema.names)

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        """The natural log of each encoded row's density, with NaN cells summed out."""
        raise NotImplementedError

    def _posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        """For each variable, its labels' probabilities as an array, or an object for a continuous distribution."""
        raise NotImplementedError

    def _sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        """Encoded rows drawn given the evidence."""
        raise NotImplementedError

    def _impute(self, rows: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """The rows with their NaN cells filled: by a joint draw, or without `rng` by each cell's mean or mode."""
        raise NotImplementedError

    def log_likelihood(self, table: Any) -> np.ndarray:
        """The natural log of each row's density. Missing cells and absent columns are summed out.

        A label that the model has not seen gives −∞.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["A", "F"]], [["A"], ["F"]], pseudo_count=0)
        >>> np.exp(model.log_likelihood(pd.DataFrame({"A": ["y", None]}))).round(3)
        array([0.522, 1.   ])
        """
        table = self._schema.align(table)
        if unknown := [name for name in table.columns if name not in self._schema.names]:
            notify(f"The model does not know the columns {listing(unknown)}, so they are ignored.")
        rows = self._schema.encode(table, keep_unseen=True)
        is_labelled = np.array([not isinstance(variable, ContinuousVariable) for variable in self._schema])
        is_unseen = (rows == UNSEEN) & is_labelled
        rows[is_unseen] = np.nan
        return np.where(is_unseen.any(axis=1), -np.inf, self._log_likelihood(rows))

    def query(self, variable: Hashable, evidence: Given = None) -> Any:
        """The distribution of one variable given the evidence.

        Evidence maps names to a label or number, a list or set of labels, or a closed range (low, high) with None
        for an open end. The answer for a categorical variable is a Series of probabilities by label. For a
        continuous one it has `mean`, `std`, `pdf`, `cdf` and `quantile`, in the column's own units.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> float(model.query("B", evidence={"C": "y"})["y"].round(2))
        0.29
        """
        answer, own = posteriors(self, evidence, [variable])[0], self._schema[self._schema.position(variable)]
        return Posterior(own, answer) if isinstance(own, ContinuousVariable) else answer

    def sample(self, n: int = 1, evidence: Given = None, random_state: Any = None) -> pd.DataFrame:
        """Draw `n` rows given the evidence. Whole-number columns are rounded last, and within the evidence.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> model.sample(3, evidence={"C": "y"}, random_state=0)["C"].tolist()
        ['y', 'y', 'y']
        """
        if not types.is_integer(n) or n < 0:
            raise ValueError(f"The number of rows to draw must be a whole number of at least 0, not {n!r}.")
        encoded = Evidence.encode(self._schema, evidence)
        rng = generator(random_state)
        rows = _round_whole(self._schema, self._sample(int(n), encoded, rng), encoded)
        given = {} if evidence is None else evidence
        return pd.DataFrame(
            {v.name: _decode(v, rows[:, j], rng, given.get(v.name)) for j, v in enumerate(self._schema)}
        )

    def impute(self, table: Any, method: str = "expected", random_state: Any = None) -> pd.DataFrame:
        """A copy of the table with its holes filled, and every other cell as it was.

        "expected" gives each hole its conditional mean or most probable label. "draw" samples a row's holes
        together, for multiple imputation. A label that the model has not seen stays, but tells it nothing.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> model.impute(pd.DataFrame({"B": [None, None], "C": ["y", "n"]}))["B"].tolist()
        ['n', 'y']
        """
        if method not in ("expected", "draw"):
            raise ValueError(f"method must be 'expected' or 'draw', not {method!r}.")
        result = self._schema.align(table).copy()
        present = [name for name in self._schema.names if name in result.columns]
        if not present:
            raise ValueError(f"The table has none of the model's columns, which are {listing(self._schema.names)}.")
        if unfilled := [name for name, column in result.items() if name not in present and column.hasnans]:
            notify(f"The model does not know {listing(unfilled)}, so the holes there stay.")
        holes = result[present].isna()
        incomplete = holes.any(axis="columns").to_numpy()
        rng = generator(random_state) if method == "draw" else None
        given = self._schema.encode(result)[incomplete]
        rows = _round_whole(self._schema, self._impute(given.copy(), rng), Evidence.encode(self._schema, None))
        for name in present:
            is_hole, j = holes[name].to_numpy(), self._schema.position(name)
            if is_hole.any():
                variable, codes = self._schema[j], rows[is_hole[incomplete], j]
                if rng is None and isinstance(variable, BinnedVariable):
                    values = variable.expected(self._bin_shares(given[is_hole[incomplete]], j, codes))
                else:
                    values = _decode(variable, codes, rng)
                result[name] = with_holes_filled(result[name], is_hole, values)
        return result.set_axis(table.columns, axis="columns") if isinstance(table, pd.DataFrame) else result

    def _bin_shares(self, rows: np.ndarray, position: int, modes: np.ndarray) -> np.ndarray:
        """Rows by bins: one variable's posterior in each row. A row of probability 0 gets its bin in `modes`."""
        bins, is_own = np.arange(self._schema[position].size), np.arange(rows.shape[1]) == position
        logs = np.column_stack([self._log_likelihood(np.where(is_own, code, rows)) for code in bins])
        logs = np.where(np.isneginf(logs).all(axis=1, keepdims=True) & (bins == modes[:, None]), 0, logs)
        return softmax(logs, axis=1)


def schema_of(model: DensityModel) -> Schema:
    return model._schema


def posteriors(model: DensityModel, evidence: Given, names: Sequence[Hashable]) -> list[Any]:
    """What `query` gives for each of `names`, from one pass over the model. Dates stay days since 1970."""
    schema = model._schema
    positions = [schema.position(name) for name in names]
    answers = model._posteriors(positions, Evidence.encode(schema, evidence))
    for index, position in enumerate(positions):
        variable = schema[position]
        if not isinstance(variable, ContinuousVariable):
            labels = pd.Index(variable.labels, name=variable.name, tupleize_cols=False)
            answers[index] = pd.Series(np.minimum(answers[index], 1), index=labels, name="probability")
    return answers


def _decode(variable: Variable, codes: np.ndarray, rng: np.random.Generator | None, evidence: Any = None) -> pd.Series:
    """The user's values. A bin that was drawn becomes a number drawn within it."""
    if rng is not None and isinstance(variable, BinnedVariable):
        return variable.draw(codes, evidence, rng)
    return variable.decode(codes)


def _round_whole(schema: Schema, rows: np.ndarray, evidence: Evidence) -> np.ndarray:
    for j, variable in enumerate(schema):
        if isinstance(variable, ContinuousVariable) and variable.whole:
            low, high = np.ceil(max(variable.low, evidence.low[j])), np.floor(min(variable.high, evidence.high[j]))
            # Evidence that holds no whole number wins over the rounding.
            if low <= high:
                rows[:, j] = np.clip(np.round(rows[:, j]), low, high) + 0.0
    return rows
