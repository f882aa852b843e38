"""How well two tables' columns agree, one at a time and in pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aitools_viz.core.data.associations import common_labels, correlations, indicators
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable

_MOST_BARS = 20
_NUMBERS_TO_CORRELATE = 2**23


class Profile(NamedTuple):
    """One column in both tables: the shares of its labels, or of ranges that hold equally many real rows."""

    texts: list[str]
    real: np.ndarray
    synthetic: np.ndarray


def agreement(variable: Variable, real: np.ndarray, synthetic: np.ndarray) -> float:
    """1 less the Kolmogorov–Smirnov distance of numbers, or less the total variation of labels. Holes do not count.

    >>> agreement(ContinuousVariable("x"), np.array([1.0, 2, 3, 4]), np.array([1.0, 2, 3, 9]))
    0.75
    """
    if np.isnan(real).all() or np.isnan(synthetic).all():
        return 0.0
    gaps = np.subtract(*_shares(real, synthetic)[1:])
    return 1 - float(
        np.abs(gaps.cumsum()).max() if isinstance(variable, ContinuousVariable) else np.abs(gaps).sum() / 2
    )


def _shares(real: np.ndarray, synthetic: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values of both, and each one's share in either."""
    sides = [own[~np.isnan(own)] for own in (real, synthetic)]
    values = np.unique(np.concatenate(sides))
    ours, theirs = (np.bincount(values.searchsorted(own), minlength=len(values)) / max(len(own), 1) for own in sides)
    return values, ours, theirs


def profile(variable: Variable, real: np.ndarray, synthetic: np.ndarray) -> Profile:
    values, ours, theirs = _shares(real, synthetic)
    if not isinstance(variable, ContinuousVariable):
        shown = np.isin(values, values[np.argsort(-ours, kind="stable")[:_MOST_BARS]]) & (values >= 0)
        texts = [*map(variable.text, values[shown]), *["any other"] * (not shown.all())]
        return Profile(texts, *(np.append(own[shown], own[~shown].sum())[: len(texts)] for own in (ours, theirs)))
    starts = np.arange(len(values))
    if len(values) > _MOST_BARS:
        cuts = ours.cumsum().searchsorted(np.arange(1, 10) / 10 - 1e-9) + 1
        starts = np.unique(np.append(0, cuts[cuts < len(values)]))
    ends = zip(values[starts], values[np.append(starts[1:], len(values)) - 1], strict=True)
    texts = [" to ".join(dict.fromkeys(_brief(variable, end) for end in own)) for own in ends]
    return Profile(texts, np.add.reduceat(ours, starts), np.add.reduceat(theirs, starts))


def _brief(variable: ContinuousVariable, value: float) -> str:
    return variable.text(value if variable.is_coded or variable.whole else float(f"{value:.6g}"))


def dependences(schema: Schema, real: np.ndarray, synthetic: np.ndarray) -> pd.DataFrame:
    """Each pair's dependence in both tables, the widest `gap` first.

    That is Spearman's ρ for numbers, Cramér's V for labels, and the correlation ratio of the ranks for one of each. The
    gap is the same measure of the difference, so it also shows a link that is as strong but joins other labels.
    """
    labels = [common_labels(own, variable.size) for variable, own in zip(schema, real.T, strict=True)]
    widths = np.array([max(len(own), 1) for own in labels])
    starts, (first, second) = np.cumsum(widths) - widths, np.triu_indices(len(schema), 1)
    freedom = np.where(schema.is_number, 1, np.maximum(widths - 1, 1))

    def sizes(links: np.ndarray) -> np.ndarray:
        squares = np.add.reduceat(np.add.reduceat(links**2, starts, axis=0), starts, axis=1)[first, second]
        return np.sqrt(squares / np.minimum(freedom[first], freedom[second]))

    ours, theirs = (
        _links(rows[:: len(rows) * widths.sum() // _NUMBERS_TO_CORRELATE + 1], labels) for rows in (real, synthetic)
    )
    is_signed, names = schema.is_number[first] & schema.is_number[second], pd.Series(schema.names, dtype=object)
    found = {"first": names[first].to_numpy(), "second": names[second].to_numpy()}
    for side, links in ("real", ours), ("synthetic", theirs):
        found[side] = np.where(is_signed, links[starts[first], starts[second]], sizes(links).clip(max=1))
    return pd.DataFrame(found | {"gap": sizes(ours - theirs)}).sort_values(
        "gap", ascending=False, kind="stable", ignore_index=True
    )


def _links(rows: np.ndarray, labels: list[np.ndarray]) -> np.ndarray:
    """The terms' correlations, weighted so that their squares over two columns add up to χ² a row."""
    blocks, weights = [], list[float]()
    for column, own in zip(rows.T, labels, strict=True):
        block = indicators(column, own) if len(own) else pd.DataFrame(column).rank(pct=True).to_numpy()
        shares = np.nansum(block, axis=0) / max((~np.isnan(column)).sum(), 1)
        blocks.append(block)
        weights.extend(np.sqrt(1 - shares) if len(own) else [1.0])
    return correlations(np.hstack(blocks))[0] * np.outer(weights, weights)
