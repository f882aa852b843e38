"""The six mixed tables, and what their protocols share. Text and 0/1 columns are labels, and peers get sorted codes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

NAMES = "credit", "visits", "diamonds", "concrete", "college", "personality"


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in NAMES:
        yield name, pd.read_csv(next((data / "mixed").glob(f"{name}.csv*")))


def shuffled(table: pd.DataFrame, most: int, rng: np.random.RandomState) -> pd.DataFrame:
    return table.iloc[rng.permutation(len(table))[:most]].reset_index(drop=True)


def is_label(table: pd.DataFrame) -> np.ndarray:
    return np.array([column.dtype.kind not in "iuf" or column.isin([0, 1]).all() for _, column in table.items()])


def codes(table: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    """Some rows as floats, with the labels coded as in the whole table."""
    columns = [
        pd.Categorical(column, np.sort(whole[name].unique())).codes if label else column
        for (name, column), label in zip(table.items(), is_label(whole), strict=True)
    ]
    return np.where(table.isna(), np.nan, np.column_stack(columns).astype(float))


def with_holes(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At most 2,000 shuffled rows, and the same with a fifth of their cells hidden."""
    truth = shuffled(table, 2000, np.random.RandomState(0))
    return truth, truth.mask(np.random.RandomState(1).rand(*truth.shape) < 0.2)


def filling_scores(filled: np.ndarray, truth: pd.DataFrame, holed: pd.DataFrame) -> tuple[float, float]:
    """The mean over numeric columns of the RMSE over that of the mean, and the percentage of labels that are right."""
    true, is_hole, labels, ratios = codes(truth, truth), holed.isna().to_numpy(), is_label(truth), []
    for j in np.flatnonzero(~labels):
        shown, hidden = np.unique(true[~is_hole[:, j], j]), true[is_hole[:, j], j]
        nearest = shown[np.abs(filled[is_hole[:, j], j, None] - shown).argmin(axis=1)]
        ratios.append(np.linalg.norm(nearest - hidden) / np.linalg.norm(true[~is_hole[:, j], j].mean() - hidden))
    return float(np.mean(ratios)), 100 * (filled == true)[is_hole & labels].mean() if labels.any() else np.nan
