"""Which unknown column would tell most about a target."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import entr

from aitools_viz.core.data.evidence import Given
from aitools_viz.core.questions.explanation import target_and_evidence
from aitools_viz.core.questions.posterior import captioned, given_words

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel

_ROUNDING = 1e-12


def ask_next(model: "DensityModel", target: Hashable, given: Given) -> pd.Series:
    schema = model._schema
    position, evidence = target_and_evidence(model, target, given, keeps_range=True)
    unknown = [j for j in np.flatnonzero(~evidence.known).tolist() if j != position]
    askable = [j for j in unknown if not getattr(schema[j], "empty", not schema[j].size)]
    tables = model._solver.pair_tables(position, askable, evidence)
    bits = dict(zip(askable, map(information, tables), strict=True))
    names = pd.Index([schema[j].name for j in unknown], tupleize_cols=False)
    answer = pd.Series([bits.get(j, 0.0) for j in unknown], names, float, "bits")
    caption = f"What each column would tell about {schema[position].name}{given_words(schema, evidence)}"
    return captioned(answer.sort_values(ascending=False, kind="stable"), caption)


def entropy(shares: np.ndarray) -> float:
    """In bits."""
    return float(entr(shares / shares.sum()).sum() / np.log(2))


def information(table: np.ndarray) -> float:
    """The mutual information of a table's rows and columns, in bits.

    >>> information(np.eye(2)), information(np.ones((2, 3)))
    (1.0, 0.0)
    """
    bits = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table)
    return bits if bits > _ROUNDING else 0.0
