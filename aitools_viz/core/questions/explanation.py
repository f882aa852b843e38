"""How each given cell moved an answer from its prior to its posterior."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import generator
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.decoding import as_differences, as_values
from aitools_viz.core.data.evidence import Evidence, Given, by_position
from aitools_viz.core.data.facts import fact_at
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.questions.shapley import MOST_EXACT, shapley_values
from aitools_viz.core.questions.solver import without
from aitools_viz.core.questions.waterfall import Waterfall
from aitools_viz.core.reporting import notify

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` gives: prior + contributions.sum() = posterior, for each label or for a number's "mean"."""

    _variable: Variable
    _cells: dict[Hashable, str]
    """Each given variable's evidence in words."""
    _ends: np.ndarray
    """The encoded prior and posterior."""
    _values: np.ndarray
    _errors: np.ndarray

    @property
    def prior(self) -> pd.Series:
        """The answer without any evidence."""
        return self._answer(self._ends[0], "prior")

    @property
    def posterior(self) -> pd.Series:
        """The answer given all of it."""
        return self._answer(self._ends[1], "posterior")

    @property
    def contributions(self) -> pd.DataFrame:
        """The Shapley values, with a row for each given column."""
        return self._table(self._values)

    @property
    def std_error(self) -> pd.DataFrame:
        """The standard error of each contribution, which is 0 unless they are sampled."""
        return self._table(self._errors)

    @property
    def exact(self) -> bool:
        """Whether every order of the cells was counted, as it is for up to 12."""
        return len(self._cells) <= MOST_EXACT

    def __repr__(self) -> str:
        sentence = waterfall_of(self).sentence()
        return f"{sentence}\n{self.contributions!r}" if self._cells else sentence

    def _answer(self, values: np.ndarray, name: str) -> pd.Series:
        variable = self._variable
        if isinstance(variable, ContinuousVariable):
            return pd.Series(as_values(variable, values), ["mean"], name=name)
        labels = pd.Index(variable.labels, name=variable.name, tupleize_cols=False)
        return pd.Series(values, labels, name=name).iloc[variable.reading_order]

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        variable, given = self._variable, pd.Index(list(self._cells), tupleize_cols=False)
        if isinstance(variable, ContinuousVariable):
            return pd.DataFrame({"mean": as_differences(variable, values[:, 0])}, given)
        return pd.DataFrame(values[:, variable.reading_order], given, self.prior.index)


def explain(model: "DensityModel", target: Hashable, given: Given, random_state: Any) -> Explanation:
    schema, rng = model._schema, generator(random_state)
    position, evidence = target_and_evidence(model, target, given, keeps_range=False)
    variable, known = schema[position], evidence.known
    answers = [model._posteriors([position], own)[0] for own in (Evidence.encode(schema, None), evidence)]
    ends = np.array([[own.mean] if isinstance(variable, ContinuousVariable) else np.minimum(own, 1) for own in answers])
    bin_means = np.array(variable.means)[:, None] if isinstance(variable, BinnedVariable) else None
    variable = variable.source if isinstance(variable, BinnedVariable) else variable

    def read(found: np.ndarray) -> np.ndarray:
        return found if bin_means is None else found @ bin_means

    ends = read(ends)
    values, errors = shapley_values(
        lambda subsets: read(model._solver.subset_answers(position, evidence, subsets)), int(known.sum()), ends, rng
    )
    in_order = [j for j in by_position(schema, given) if known[j]]
    places = np.flatnonzero(known).searchsorted(in_order)
    cells = {schema[j].name: fact_at(schema, evidence, j).phrase() for j in in_order}
    return Explanation(variable, cells, ends, values[places], errors[places])


def target_and_evidence(
    model: "DensityModel", target: Hashable, given: Given, keeps_range: bool
) -> tuple[int, Evidence]:
    """A whole row may be given, and its own value of the target would answer the question by itself."""
    schema = model._schema
    position, evidence = schema.position(target), Evidence.encode(schema, given)
    variable = schema[position]
    if variable.empty if isinstance(variable, ContinuousVariable) else not variable.size:
        raise ValueError(f"The column {variable.name!r} is empty, so nothing is known of it. Ask about another.")
    if evidence.known[position] and not (keeps_range and np.isnan(evidence.points[position])):
        notify(f"The question is about {variable.name!r}, so its own value is left out of the evidence.")
        evidence = without(evidence, position)
    model._doubt(evidence)
    return position, evidence


def waterfall_of(explanation: Explanation, code: int | None = None) -> Waterfall:
    """For the label of this code, by default the one that the evidence raised most."""
    prior, posterior = explanation._ends
    if code is None:
        code = int(np.lexsort((posterior, (posterior - prior).round(9)))[-1])
    cells, values, errors = explanation._cells, explanation._values[:, code], explanation._errors[:, code]
    return Waterfall(explanation._variable, code, prior[code], posterior[code], cells, values, errors)


def code_of(explanation: Explanation, label: Any) -> int:
    variable = explanation._variable
    if isinstance(variable, ContinuousVariable):
        raise ValueError(f"{variable.name!r} is a number, whose mean is explained. Leave label out.")
    if len(codes := np.flatnonzero(variable.allowed(label))) != 1:
        raise ValueError(f"Give one label of {variable.name!r}, not {label!r}.")
    return int(codes[0])
