"""Every pair of a model's variables: how they depend on each other in the table, and what the model makes of it."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import decomposable_cover, edges
from aitools_viz.core.compositional.estimation import needs_rows
from aitools_viz.core.compositional.factors import composed_marginals
from aitools_viz.core.compositional.implied import PairLayout
from aitools_viz.core.compositional.model import CompositionalModel, ascending_sets, junction_of, state_of
from aitools_viz.core.compositional.structure import Set, has_rip, nontrivial
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.memory import require_room

COLUMNS = ["linked", "bits", "p_value", "sign", "unexplained_bits"]
MISSES = "worst_misses"
"""The key in a table's `attrs`. Which misses are beyond chance takes more than the columns tell."""
_MOST_MISSES = 20
_FALSE_ALARMS = 0.01
"""The chance that a model which is right is said to miss any pair at all."""


class PairTable(pd.DataFrame):
    """What `pairs` gives: a plain DataFrame, which a notebook shows as a graph. Any part of it shows as a table."""


def pair_table(model: CompositionalModel) -> PairTable:
    names = model.variables
    facts, level = pair_facts(model, range(len(names))), pd.Index(names, tupleize_cols=False)
    index = pd.MultiIndex([level, level], facts.index.codes, names=["first", "second"])
    table = PairTable(facts[COLUMNS].set_axis(index))
    table.attrs[MISSES] = [[names[a], names[b]] for a, b in worst_misses(facts, _MOST_MISSES)]
    return table


def worst_misses(facts: pd.DataFrame, most: int) -> list[Set]:
    """Of the `pair_facts`, those without an edge that are missed beyond chance, worst first."""
    return facts["unexplained_bits"][facts["missed"] & ~facts["linked"]].nlargest(most).index.tolist()


def pair_facts(model: CompositionalModel, positions: Iterable[int]) -> pd.DataFrame:
    """The `COLUMNS` for the pairs of these variables, by position, and whether each is `missed` beyond chance."""
    schema, source, chosen = state_of(model).schema, state_of(model).source, np.array(sorted(positions))
    layout = PairLayout({j: schema[j].size for j in chosen.tolist()})
    needed = 56 * layout.width**2
    require_room(needed, f"The pairs of these {layout.width:,} labels", "Choose fewer columns, or merge their labels.")
    shares = implied = _implied(model, layout)
    linked, unknown = edges(nontrivial(ascending_sets(model))), np.full((len(chosen),) * 2, np.nan)
    records, unexplained = unknown, unknown
    if isinstance(source, Cells):
        counts = layout.counted(source.observed or source)
        records, shares = layout.summed(counts), layout.shares(counts)
        unexplained = layout.divergence(shares, np.maximum(implied, 1e-300)).round(12)
    # For each level, its share in the table that it has with each variable. Holes make those differ.
    margins = np.add.reduceat(shares, layout.starts, axis=1)
    expected = margins[:, layout.owner]
    bits = layout.divergence(shares, expected * expected.T)
    seen = np.maximum(np.add.reduceat(margins > 0, layout.starts, axis=0, dtype=np.int64) - 1, 0)
    ends = np.triu_indices(len(chosen), 1)
    pairs: list[Set] = list(zip(chosen[ends[0]].tolist(), chosen[ends[1]].tolist(), strict=True))
    is_linked, scale = np.array([pair in linked for pair in pairs], bool), 2 * np.log(2) * records[ends]
    if source is not None and not isinstance(source, Cells) and not needs_rows(source):
        scale = np.where(is_linked, 2 * np.log(2) * source.tables[0].values.sum(), np.nan)
    free = (seen * seen.T)[ends]
    chance = chdtrc(np.maximum(free, 1), scale * unexplained[ends])
    columns = {
        "linked": is_linked,
        "bits": bits[ends],
        "p_value": np.where(free > 0, chdtrc(np.maximum(free, 1), scale * bits[ends]), 1.0 + 0 * scale),
        "sign": _signs([schema[j] for j in layout.sizes], layout, shares, margins)[ends],
        "unexplained_bits": unexplained[ends],
        "missed": chance * len(pairs) < _FALSE_ALARMS,
    }
    return pd.DataFrame(columns, pd.MultiIndex([chosen, chosen], ends))


def _implied(model: CompositionalModel, layout: PairLayout) -> np.ndarray:
    """From plain frequencies, as the scores are, unless the tables had to be fitted to rows with holes."""
    state = state_of(model)
    if state.source is None or needs_rows(state.source):
        return layout.implied(junction_of(model).tables[1:], junction_of(model).backgrounds)
    sets = nontrivial(tuple(tuple(sorted(members)) for members in state.sets))
    tables = [state.source.marginal(members) for members in sets]
    if not has_rip(sets):
        tables = composed_marginals(tables, decomposable_cover(sets, len(state.schema)))
    return layout.implied(tables)


def _signs(variables: list[Any], layout: PairLayout, shares: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Of Spearman's correlation. NaN where either variable has no order."""
    ranks, is_ordered = np.zeros_like(margins), np.zeros(len(variables), bool)
    for index, (variable, start) in enumerate(zip(variables, layout.starts, strict=True)):
        if (order := _rising(variable)) is not None:
            own = margins[start + order]
            ranks[start + order], is_ordered[index] = own.cumsum(axis=0) - own / 2 - 0.5, True
    centred = ranks[:, layout.owner]
    covariance = layout.summed(shares * centred * centred.T).round(12)
    return np.where(np.outer(is_ordered, is_ordered), np.sign(covariance) + 0.0, np.nan)


def _rising(variable: CategoricalVariable) -> np.ndarray | None:
    """The codes from low to high, for bins, ordered categories, numbers and truth values."""
    if isinstance(variable, BinnedVariable) or variable.order:
        return np.array(variable.reading_order)
    is_number = all(isinstance(label, Real | np.bool_) for label in variable.labels)
    return np.argsort(variable.labels) if is_number else None
