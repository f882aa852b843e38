"""The weights of training rows: their own, times those of their classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import non_negative
from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.wording import counted, listing

_LARGEST = 1e50


def row_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    """A float for each row of the table, by position."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(to_pandas(sample_weight), dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold a number for each row, and nothing else.") from None
    if weights.ndim and weights.shape != (rows,):
        raise ValueError(f"X has {counted(rows, 'row')}, but sample_weight has the shape {weights.shape}.")
    weights = np.broadcast_to(weights, rows).copy()
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= _LARGEST)))):
        raise ValueError(
            f"A weight is a number from 0 to {_LARGEST:g}, but sample_weight[{wrong[0]}] is {weights[wrong[0]]}."
        )
    return weights


def with_class_weights(
    class_weight: Any, target: CategoricalVariable, codes: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """ "balanced" gives every class the same total. A dict gives 1 to the classes that it leaves out."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, Mapping):
        factors, named = np.ones(target.size), target.encode(pd.Series(list(class_weight), dtype=object))
        unknown = [label for label, code in zip(class_weight, named, strict=True) if not code >= 0]
        # A fold of a cross-validation may lack a class, which is no slip if all that it has are named.
        if unknown and len(named) - len(unknown) < target.size:
            raise ValueError(f"class_weight names {listing(unknown)}, but the classes are {listing(target.labels)}.")
        for (label, factor), code in zip(class_weight.items(), named, strict=True):
            if code >= 0:
                factors[int(code)] = non_negative(f"The weight of class {label!r}", factor, _LARGEST)
    elif isinstance(class_weight, str) and class_weight in ("balanced", "balanced_subsample"):
        totals = np.bincount(codes, weights, target.size)
        factors = totals.sum() / np.where(totals > 0, totals * np.count_nonzero(totals), np.inf)
    else:
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict from classes to weights, not {class_weight!r}."
        )
    return factors[codes] * (1 if weights is None else weights)
