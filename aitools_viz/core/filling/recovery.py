"""How far a filled column can be trusted: hide some of its known cells, fill them, and compare."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.filling.columns import Lesson, each
from aitools_viz.core.filling.tables import learned_rows
from aitools_viz.core.trees.parameters import resolve_seed

_HIDDEN_SHARE, _MOST_HIDDEN, _FEWEST_KNOWN = 0.2, 2000, 5
_FIELDS = {"hidden": "int64", "measure": "str", "imputer": "float64", "baseline": "float64", "gain": "float64"}


def recovery(table: Any, random_state: Any = 0, columns: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """A row for each column with at least five known cells, of which a fifth are `hidden`, one column at a time.

    The `measure` is a number's root-mean-square "error", or the share of labels that are "right". `imputer` has it for
    the filled cells and `baseline` for the mean or mode. `gain` is the share of the baseline's error that is removed.

    >>> x = np.arange(100.0) % 17
    >>> bool(recovery(pd.DataFrame({"x": x, "y": 2 * x}))["gain"].min() > 0.9)
    True
    """
    (schema, rows), seed = learned_rows(table, None), resolve_seed(random_state)
    wanted = schema.names if columns is None else list(columns)
    counts, lesson = (~np.isnan(rows)).sum(axis=0), Lesson(schema, rows, seed)
    positions = [j for j, name in enumerate(schema.names) if name in wanted and counts[j] >= _FEWEST_KNOWN]

    def tried(j: int) -> tuple[Any, ...]:
        known = lesson.known(j)
        hidden, shown = np.split(known, [min(round(_HIDDEN_SHARE * len(known)), _MOST_HIDDEN)])
        blanked, truth = rows[hidden], rows[hidden, j]
        blanked[:, j] = np.nan
        found = lesson.filler(j, shown).fills(blanked)
        if schema.is_number[j]:
            variable = lesson.terms.schema[j]
            assert isinstance(variable, ContinuousVariable)
            guesses = found, variable.best_guess(np.sum(rows[shown, j] / len(shown), keepdims=True))
            ours, plain = (float(linalg.norm(own - truth) / np.sqrt(len(truth))) for own in guesses)
            return len(hidden), "error", ours, plain, _gain(ours, plain)
        ours, plain = (
            float(np.mean(own == truth)) for own in (found, np.bincount(rows[shown, j].astype(int)).argmax())
        )
        return len(hidden), "right", ours, plain, _gain(1 - ours, 1 - plain)

    names = pd.Index([schema.names[j] for j in positions], name="column", tupleize_cols=False)
    found = list(each(tried, positions, "Recovering hidden cells", -1))
    return pd.DataFrame(found, names, list(_FIELDS)).astype(_FIELDS)


def _gain(error: float, baseline: float) -> float:
    return 1 - error / baseline if baseline else -1.0 * (error > 0) + 0.0
