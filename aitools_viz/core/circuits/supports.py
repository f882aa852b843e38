"""Where each leaf of a circuit is not 0, and where each sum-split's test holds."""

from typing import NamedTuple

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, runs, starts
from aitools_viz.core.data.schema import Schema


class Supports(NamedTuple):
    """By node. One on numbers has the range [low, high) in `ends`, and one on labels a flag for each of them."""

    ends: np.ndarray
    flag_start: np.ndarray
    flags: np.ndarray

    @classmethod
    def of(cls, arrays: CircuitArrays, schema: Schema) -> "Supports":
        form, at, splits = arrays.kind.copy(), arrays.parameter_start[:-1].copy(), arrays.kind == kinds.SUM_SPLIT
        form[splits] = arrays.parameters[at[splits]]
        at[splits] += 1
        places = kinds.END_PLACES[form]
        ends = np.where(places < 0, [-np.inf, np.inf], arrays.parameters.take(at[:, None] + places, mode="clip"))
        sizes = np.where(kinds.TAKES_LABELS[form], schema.sizes[arrays.variable], 0)
        own_form, own_at, label = np.repeat(form, sizes), np.repeat(at, sizes), runs(np.zeros_like(sizes), sizes)
        is_listed = kinds.PARAMETER_COUNT[own_form] == kinds.BY_LABEL
        parameter = arrays.parameters[own_at + label * is_listed]
        flags = np.where(is_listed, parameter > 0, (label == parameter) == (own_form == kinds.EQUAL))
        return cls(ends, starts(sizes), flags)
