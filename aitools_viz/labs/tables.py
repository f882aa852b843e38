"""The table that the labs of one browser tab share, with the user's choices about it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from aitools_viz.core.data.datasets import DATASETS, load_dataset
from aitools_viz.core.data.reading import read_table


@dataclass(frozen=True, eq=False)
class Data:
    """Never changed in place, since labs read it on their own threads.

    Every column of `table` already has the type that gives it its kind. `loading` is Python that makes `table`.
    `builtin` is the name of the built-in table that this is, if it is one.
    """

    name: str
    table: pd.DataFrame
    target: Hashable
    loading: str
    test_share: float = 0.25
    builtin: str | None = None
    meanings: Mapping[Hashable, str] = field(default_factory=dict)

    @classmethod
    def of_builtin(cls, name: str) -> "Data":
        table, about = load_dataset(name), DATASETS[name]
        return cls(
            name, table, about.target, f"table = av.load_dataset({name!r})", builtin=name, meanings=about.meanings
        )

    @classmethod
    def of_file(cls, path: Path) -> "Data":
        table = read_table(path)
        return cls(path.name, table, table.columns[-1], f"table = av.read_table({path.name!r})")

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.table.sample(frac=self.test_share, random_state=0)

    @cached_property
    def train(self) -> pd.DataFrame:
        return self.table.drop(index=self.test.index)

    def split(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        """Features and class."""
        return rows.drop(columns=[self.target]), rows[self.target]

    def code(self, *, held_out: bool = True, labelled: bool = False) -> str:
        """Python that makes `table`; with `held_out` also `train` and `test`; and with `labelled` also `X` and `y`."""
        lines = ["import aitools_viz as av", "", self.loading]
        if held_out:
            lines += [
                f"test = table.sample(frac={self.test_share!r}, random_state=0)",
                "train = table.drop(index=test.index)",
            ]
        if labelled:
            lines += [f"X, y = train.drop(columns=[{self.target!r}]), train[{self.target!r}]"]
        return "\n".join(lines) + "\n"
