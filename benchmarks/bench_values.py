"""Whether draws are values that their columns could hold, for all three families on the mixed tables."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aitools_viz as av
from benchmarks.measure import Result

DRAWS = 20_000


def _forest(table: pd.DataFrame) -> Any:
    """The class is the first column of labels, or else the first with few values."""
    labels = table.select_dtypes(exclude="number").columns
    target = labels[0] if len(labels) else table.columns[table.nunique() <= 20][0]
    return av.GenerativeForest(random_state=0).fit(table.drop(columns=target), table[target].astype("category"))


FAMILIES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "generative forest": _forest,
    "LearnSPN": lambda table: av.learn_spn(table, random_state=0),
    "compositional": av.learn_compositional,
}


def run(data: Path) -> Iterator[Result]:
    tables = {path.name.split(".")[0]: pd.read_csv(path) for path in sorted((data / "mixed").iterdir())}
    for family, learn in FAMILIES.items():
        strays, gaps = 0, {}
        for name, table in tables.items():
            drawn = learn(table).sample(DRAWS, random_state=0)
            for column, real in table.select_dtypes("number").items():
                own = drawn[column].astype(float)
                strays += _strays(real, own)
                shares = real.value_counts(normalize=True)
                for value, share in shares[shares >= 0.2].items():
                    gaps[f"{name}, {column} = {value:g}"] = 100 * abs((own == value).mean() - share)
        yield Result(f"{family}: draws outside range, precision or values", strays, at_most=0)
        worst = max(gaps, key=gaps.__getitem__)
        note = f"{worst}; the mean of {len(gaps)} is {np.mean(list(gaps.values())):.2f}"
        yield Result(f"{family}: worst share of a value that holds a fifth", gaps[worst], "pts", at_most=3, note=note)


def _strays(real: pd.Series, drawn: pd.Series) -> int:
    if real.nunique() <= 20:
        return int((~drawn.isin(real)).sum())
    digits = next(digits for digits in range(18) if (real.round(digits) == real).all())
    return int((~drawn.between(real.min(), real.max()) | (drawn.round(digits) != drawn)).sum())
