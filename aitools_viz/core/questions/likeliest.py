"""The most probable whole row, given the evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.evidence import Evidence, Given, by_position
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.wording import rounded, time_text

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel


@dataclass(frozen=True, eq=False, repr=False)
class MostProbable:
    """What `most_probable` gives."""

    row: pd.Series
    """A value for every variable, the given ones too."""
    log_likelihood: float
    """That of the whole row, as the model's `log_likelihood` gives it."""
    exact: bool
    """Whether it is proven that no row is likelier."""
    _is_given: tuple[bool, ...]

    def __repr__(self) -> str:
        return f"{verdict_of(self)}\n{self.row.to_string()}"


def most_probable(model: "DensityModel", given: Given) -> MostProbable:
    schema = model._schema
    evidence, values = Evidence.encode(schema, given), by_position(schema, given)
    model._posteriors([], evidence)  # refuses what is impossible
    model._doubt(evidence)
    is_given = ~np.isnan(row := evidence.points)
    row, exact = (row, True) if is_given.all() else model._solver.likeliest(evidence)
    row = np.where([getattr(variable, "empty", False) for variable in schema], np.nan, row)
    cells = [_cell(v, row[j], values[j] if evidence.known[j] else None) for j, v in enumerate(schema)]
    cells_by_name = pd.Series(cells, pd.Index(schema.names, tupleize_cols=False), object, "most probable")
    return MostProbable(cells_by_name, float(model._log_likelihood(row[None])[0]), exact, tuple(is_given.tolist()))


def verdict_of(found: MostProbable) -> str:
    likelihood = f"Its log-likelihood is {rounded(found.log_likelihood, 4)}."
    if found.exact:
        return f"This is the most probable row. {likelihood}"
    return f"This is the likeliest row found. The model is not deterministic, so a likelier one may exist. {likelihood}"


def cells_of(found: MostProbable) -> list[tuple[str, str, bool]]:
    """Each variable's name, its value as text, and whether the evidence gave it."""

    def text(value: Any) -> str:
        if pd.isna(value):
            return "empty"
        return f"{value:.7g}".replace("-", "−") if isinstance(value, float) and abs(value) < 1e7 else time_text(value)

    return list(zip(map(str, found.row.index), map(text, found.row), found._is_given, strict=True))


def _cell(variable: Variable, code: float, given: Any) -> Any:
    """A bin stands for its mean, or for the nearest value that the evidence allows."""
    codes = np.array([code])
    if not isinstance(variable, BinnedVariable) or given is None:
        return variable.decode(codes).tolist()[0]
    source, (_, low, high) = variable.source, variable._read(given)
    held = source.possible and source.possible.within(low, high)
    mean = source.nearest(np.array([variable.means[int(code)]]))
    return source.decode(np.clip(mean, *(held or (low, high)))).tolist()[0]
