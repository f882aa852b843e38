"""The questions that every density model answers.

This class checks and encodes what the user gives, and decodes the answers. A model implements seven hooks, on
encoded rows, and may bring a `Solver` of its own.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.checks import draw_count, generator
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.evidence import Evidence, Given, ImpossibleEvidenceError, by_position
from aitools_viz.core.data.filling import with_holes_filled
from aitools_viz.core.data.frames import like, to_pandas
from aitools_viz.core.data.outline import OFF_MASS
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import UNSEEN, ContinuousVariable, Variable
from aitools_viz.core.questions.asking import ask_next
from aitools_viz.core.questions.conditionals import (
    Mixtures,
    RowModel,
    blocks_of,
    expected,
    widths_of,
    with_hole,
    without_each,
)
from aitools_viz.core.questions.distributions import predict_distribution
from aitools_viz.core.questions.events import joint, log_probability
from aitools_viz.core.questions.explanation import Explanation, explain
from aitools_viz.core.questions.likeliest import MostProbable, most_probable
from aitools_viz.core.questions.oddness import outliers
from aitools_viz.core.questions.posterior import Posterior, captioned, given_words
from aitools_viz.core.questions.rejection import Where, conditions_in, drawn_where
from aitools_viz.core.questions.solver import Solver
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import counted, listing

_NUMBERS_A_BLOCK = 2**24
_CELLS_A_DRAW = 2**21
UNFOUNDED = "The table never shows this evidence, and only the pseudo-count allows it, so no row supports the answer."


class DensityModel:
    """A joint distribution over some variables."""

    _rows_a_judgement = 2048
    """How many rows `outliers` hands to `_without_each` at once."""

    @property
    def _schema(self) -> Schema:
        """The model's variables."""
        raise NotImplementedError

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the variables, in the order of the columns of `sample`."""
        return tuple(self._schema.names)

    def to_circuit(self) -> Any:
        """The same distribution as a `Circuit`."""
        raise NotImplementedError

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        """The natural log of each encoded row's density, with NaN cells summed out."""
        raise NotImplementedError

    def _log_masses(self, rows: np.ndarray, evidence: Evidence) -> np.ndarray:
        """As `_log_likelihood`, with NaN cells summed only over what the evidence leaves open."""
        raise NotImplementedError

    def _posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        """For each variable, its labels' probabilities as an array, or an object for a continuous distribution."""
        raise NotImplementedError

    def _sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        """Encoded rows drawn given the evidence."""
        raise NotImplementedError

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows with their NaN cells drawn together. A row of probability 0 keeps them."""
        raise NotImplementedError

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        """In each row, the distribution of the variables at ascending positions given its cells, side by side.

        `conditionals.py` has the form. It means something only where the cell is NaN. An impossible row is all NaN.
        """
        raise NotImplementedError

    def _mixtures(self, rows: np.ndarray, position: int) -> Mixtures:
        """In each row, the whole distribution of a continuous variable that is a hole there."""
        raise NotImplementedError

    def _without_each(self, rows: np.ndarray) -> list[np.ndarray]:
        """For each variable, given each row's other cells: its labels' probabilities, or `Mixtures.on_scale`."""
        return without_each(self._schema, rows, self._conditionals, self._mixtures)

    def _unacquainted(self, rows: np.ndarray) -> RowModel:
        """What answers for just these rows as if it had not learned from them, if the model has such a part."""
        return self

    def _named(self, table: Any) -> pd.DataFrame:
        """A table with the variables' names."""
        return self._schema.align(table)

    @property
    def _solver(self) -> Solver:
        """What works out `explain`, `ask_next` and `most_probable`."""
        return self.to_circuit()._solver

    def _is_unfounded(self, evidence: Evidence) -> bool:
        """Whether the evidence would be impossible but for a pseudo-count. Only a compositional model can tell."""
        return False

    def _doubt(self, evidence: Evidence) -> None:
        if evidence.known.any() and self._is_unfounded(evidence):
            notify(UNFOUNDED)

    def log_likelihood(self, table: Any) -> np.ndarray:
        """The natural log of each row's density. Missing cells and absent columns are summed out.

        A label that the model has not seen gives −∞.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["A", "F"]], [["A"], ["F"]], pseudo_count=0)
        >>> np.exp(model.log_likelihood(pd.DataFrame({"A": ["y", None]}))).round(3)
        array([0.522, 1.   ])
        """
        table = self._named(table)
        if unknown := [name for name in table.columns if name not in self._schema.columns]:
            notify(f"The model does not know the columns {listing(unknown)}, so they are ignored.")
        rows = self._schema.encode(table, keep_unseen=True)
        is_unseen = (rows == UNSEEN) & ~self._schema.is_number
        rows[is_unseen] = np.nan
        costs = [np.log(OFF_MASS) if getattr(variable, "is_numeric", False) else -np.inf for variable in self._schema]
        return self._log_likelihood(rows) + np.where(is_unseen, costs, 0).sum(axis=1)

    def query(self, variable: Hashable | list[Any], evidence: Given = None) -> Any:
        """The distribution of a variable, or of a list of them, given the evidence.

        Evidence maps names to a label or number, a list or set of labels, or a closed range (low, high) with None
        for an open end. The answer for a categorical variable is a Series of probabilities by label. For a
        continuous one it has `mean`, `std`, `pdf`, `pmf`, `cdf` and `quantile`, in the column's own units. For a
        list of labelled or few-valued variables it is a Series over their combinations.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> float(model.query("B", evidence={"C": "y"})["y"].round(2))
        0.29
        >>> model.query(["B", "C"]).round(2).to_dict()
        {('n', 'n'): 0.06, ('n', 'y'): 0.36, ('y', 'n'): 0.43, ('y', 'y'): 0.15}
        """
        schema = self._schema
        if types.is_list_like(variable) and not (isinstance(variable, tuple) and variable in schema.names):
            answer = joint(self, list(variable), evidence)  # type: ignore[arg-type]
            own, subject = None, " and ".join(map(str, answer.index.names))
        else:
            assert isinstance(variable, Hashable)
            answer, own = posteriors(self, evidence, [variable])[0], schema[schema.position(variable)]
            subject = str(own.name)
        self._doubt(encoded := Evidence.encode(schema, evidence))
        caption = subject + given_words(schema, encoded)
        if isinstance(own, ContinuousVariable):
            return Posterior(own, answer, caption)
        return captioned(answer if own is None else answer.iloc[own.reading_order], caption)

    def explain(self, target: Hashable, evidence: Given = None, *, random_state: Any = 0) -> Explanation:
        """How each given cell moved the target's probabilities, or a number's mean, from `prior` to `posterior`.

        The `contributions` are Shapley values over the model's own conditionals, and add up to the difference. They
        are `exact` for up to 12 cells. For more, orders of the cells are sampled, and `std_error` says how well.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("asia")[["S", "L", "X"]], "(S,L)(L,X)")
        >>> model.explain("L", {"S": "no", "X": "yes"}).contributions["yes"].round(2).to_dict()
        {'S': -0.21, 'X': 0.35}
        """
        return explain(self, target, evidence, random_state)

    def ask_next(self, target: Hashable, evidence: Given = None) -> pd.Series:
        """The bits that each unknown column is expected to tell about the target, the best question first.

        That is their mutual information given the evidence. For it a number is cut into 32 to 256 ranges.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("asia")[["S", "L", "X"]], "(S,L)(L,X)")
        >>> model.ask_next("L").index.tolist()
        ['X', 'S']
        """
        return ask_next(self, target, evidence)

    def most_probable(self, evidence: Given = None) -> MostProbable:
        """The likeliest whole `row` given the evidence, with its `log_likelihood`, and whether it is `exact`.

        It is exact for compositional models and deterministic circuits. Densities are compared on the columns' scales,
        so units do not matter, and among the values that the columns could hold.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("asia")[["S", "L", "X"]], "(S,L)(L,X)")
        >>> best = model.most_probable({"X": "yes"})
        >>> best.row.to_dict(), best.exact
        ({'S': 'yes', 'L': 'yes', 'X': 'yes'}, True)
        """
        return most_probable(self, evidence)

    def probability(self, evidence: Given) -> float:
        """The probability that all of the evidence holds: labels, sets of labels and closed ranges.

        A single value of a number has one only if it is an atom. Any other has a density, and is refused.

        >>> import aitools_viz as av
        >>> model = av.Circuit(av.Product([av.Uniform("x", 0, 4), av.Categorical("y", {"a": 0.9, "b": 0.1})]))
        >>> round(model.probability({"x": (1, 3), "y": "a"}), 9)
        0.45
        """
        return float(np.exp(log_probability(self, evidence)))

    def sample(
        self, n: int = 1, evidence: Given = None, random_state: Any = None, *, where: Where = None
    ) -> pd.DataFrame:
        """Draw `n` rows given the evidence. Each number is one that its column could hold, if the evidence allows.

        `where` is a function that says of a DataFrame which rows to keep, or a list of them. Rows are drawn until `n`
        are kept, and a condition that fewer than one in a thousand meet is refused.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> model.sample(3, evidence={"C": "y"}, random_state=0)["C"].tolist()
        ['y', 'y', 'y']
        """
        n, encoded = draw_count(n, len(self._schema)), Evidence.encode(self._schema, evidence)
        rng, size = generator(random_state), max(_CELLS_A_DRAW // len(self._schema), 1)
        if conditions := conditions_in(where):
            return drawn_where(lambda count: self.sample(count, evidence, rng), n, conditions, len(self._schema))
        rows, starts = np.empty((n, len(self._schema))), range(0, max(n, 1), size)
        for start in track(starts, "Drawing rows", len(starts)):
            drawn = self._sample(min(size, n - start), encoded, rng)
            rows[start : start + size] = _round_whole(self._schema, drawn, encoded)
        given = by_position(self._schema, evidence)
        return pd.DataFrame({v.name: _decode(v, rows[:, j], rng, given.get(j)) for j, v in enumerate(self._schema)})

    def predict_distribution(self, table: Any, column: Hashable) -> Any:
        """A column's distribution in each row, given the row's other cells. Any of them may be missing.

        For labels that is a DataFrame of probabilities. For numbers it is an object whose `mean`, `std`, `cdf(x)` and
        `quantile(q)` have a value, or a row of values, for each row. What the table has in that column is ignored.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> model.predict_distribution(pd.DataFrame({"C": ["y", None]}), "B").round(2).to_numpy().tolist()
        [[0.71, 0.29], [0.42, 0.58]]
        """
        schema, name = self._schema, self._schema[self._schema.position(column)].name
        given = self._named(table).copy()
        given[name] = np.nan
        if absent := [other for other in schema.names if other not in given.columns]:
            notify(f"Columns that the table lacks count as missing: {listing(absent)}.")
        return predict_distribution(self, given, _within_bounds(schema, schema.encode(given)), name)

    def outliers(self, table: Any) -> pd.DataFrame:
        """For each row its oddest cell, given the rest of the row. The highest `score` is the oddest row.

        The score is in standard deviations, so units do not matter. `column` and `value` name the cell, `expected` is
        what would have been filled in, and 95% of such numbers lie from `low` to `high`.

        >>> import aitools_viz as av
        >>> penguins = av.load_dataset("penguins")
        >>> penguins.loc[7, "body_mass_g"] = 46750
        >>> odd = av.DensityForest(random_state=0).fit(penguins).outliers(penguins).nlargest(1, "score")
        >>> odd[["column", "value"]].to_dict("index")
        {7: {'column': 'body_mass_g', 'value': 46750.0}}
        """
        named = self._named(frame := to_pandas(table))
        if unknown := [name for name in named.columns if name not in self._schema.columns]:
            notify(f"The model does not know the columns {listing(unknown)}, so they are not judged.")
        return outliers(self, named, (frame if isinstance(frame, pd.DataFrame) else named).columns)

    def impute(self, table: Any, method: str = "expected", random_state: Any = None) -> pd.DataFrame:
        """A copy of the table with its holes filled, and every other cell as it was.

        "expected" gives each hole its most probable label, or the value nearest to its conditional mean that the column
        could hold. "draw" samples a row's holes together. A label that the model has not
        seen stays, but tells it nothing.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> model.impute(pd.DataFrame({"B": [None, None], "C": ["y", "n"]}))["B"].tolist()
        ['n', 'y']
        """
        if method not in ("expected", "draw"):
            raise ValueError(f"method must be 'expected' or 'draw', not {method!r}.")
        result = self._named(frame := to_pandas(table)).copy()
        present = [name for name in self._schema.names if name in result.columns]
        if unfilled := [name for name, column in result.items() if name not in present and column.hasnans]:
            notify(f"The model does not know {listing(unfilled)}, so the holes there stay.")
        holes = result[present].isna()
        incomplete = holes.any(axis="columns").to_numpy()
        rng = generator(random_state) if method == "draw" else None
        given = _within_bounds(self._schema, self._schema.encode(result)[incomplete])
        positions = [j for j, name in enumerate(self._schema.names) if name in present and holes[name].any()]
        rows = self._expected(given, positions) if rng is None else self._drawn(given, rng)
        for j in positions:
            variable = self._schema[j]
            is_hole = holes[variable.name].to_numpy()
            own = rows[is_hole[incomplete], j]
            values = getattr(variable, "source", variable).decode(own) if rng is None else _decode(variable, own, rng)
            result[variable.name] = with_holes_filled(result[variable.name], is_hole, values)
        return (
            like(table, result.set_axis(frame.columns, axis="columns")) if isinstance(frame, pd.DataFrame) else result
        )

    def _expected(self, given: np.ndarray, positions: list[int]) -> np.ndarray:
        """The cells at `positions` that stand for their distributions. A binned variable gets a number, not a bin."""
        schema, width = self._schema, int(widths_of(self._schema, positions).sum())

        def answer(rows: np.ndarray) -> np.ndarray:
            found, size = np.full(rows.shape, np.nan), max(_NUMBERS_A_BLOCK // max(width, 1), 1)
            for start in range(0, len(rows) if width else 0, size):
                part = rows[start : start + size]
                blocks = self._unacquainted(part)._conditionals(part, positions)
                for j, block in zip(positions, blocks_of(schema, positions, blocks), strict=True):
                    own = np.flatnonzero(np.isnan(part[:, j]) & ~np.isnan(blocks[:, 0]))
                    found[start + own, j] = expected(schema[j], block[own])
            return np.where(np.isnan(rows), found, rows)

        return _with_fallback(schema, given, positions, answer)

    def _drawn(self, given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rows = _with_fallback(
            self._schema, given, range(len(self._schema)), lambda rows: self._unacquainted(rows)._draw_holes(rows, rng)
        )
        return _round_whole(self._schema, rows, Evidence.encode(self._schema, None))


def _within_bounds(schema: Schema, rows: np.ndarray) -> np.ndarray:
    if (is_outside := (rows < schema.bounds[0]) | (rows > schema.bounds[1])).any():
        names = [name for name, outside in zip(schema.names, is_outside.any(axis=0), strict=True) if outside]
        notify(f"Values outside the model's bounds in {listing(names)} stay, but tell it nothing.")
    return np.where(is_outside, np.nan, rows)


def _with_fallback(
    schema: Schema, rows: np.ndarray, positions: Sequence[int], fill: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A row that `fill` leaves with holes has probability 0, and is filled again without its cells."""
    fillable, filled = np.flatnonzero(widths_of(schema, positions)), fill(rows)
    if (is_lost := np.isnan(filled[:, fillable]).any(axis=1)).any():
        filled[is_lost] = fill(np.full((is_lost.sum(), len(schema)), np.nan))
        if np.isnan(filled[:, fillable]).any():
            raise ImpossibleEvidenceError("This model is 0 everywhere, so it is no distribution.")
        lost = counted(is_lost.sum(), "row")
        notify(f"The model gives probability 0 to {lost}, whose holes are filled as if nothing were known.")
    return filled


def label_probabilities(model: DensityModel, rows: np.ndarray, position: int) -> np.ndarray:
    """Rows by labels: a variable's posterior given each encoded row's other cells, or NaN if those are impossible."""
    return model._conditionals(with_hole(rows, position), [position])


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
