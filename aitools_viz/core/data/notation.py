"""How each column of a file was written. The table carries this in its `attrs`, and a model keeps it."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.cells.holes import hole_words

KINDS = ("", "numbers", "dates", "labels")
MOST_GUESSED = 10_000
TARGET = "target"
"""The key in `attrs` of the column that the table is meant to predict."""
_KEY = "notations"


@dataclass(frozen=True)
class Notation:
    """What a second file, which may be too short to tell, is read by. An empty field says nothing."""

    kind: str = ""
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    decimal: str = ""
    unit: str = ""
    order: str = ""
    """Of day, month and year: "dmy", "mdy" or "ymd"."""
    last_year: int = 0
    merges_case: bool = False
    guessed: tuple[str, ...] = ()
    """The cells, such as 8.500, whose value rests on a guess at the decimal mark. No model keeps these."""

    @classmethod
    def of(cls, stated: Mapping[str, Any]) -> "Notation":
        """From JSON, which has lists for tuples."""
        values: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stated.items()
        }
        return cls(**values)

    @property
    def hole_words(self) -> frozenset[str]:
        return hole_words(self.missing, self.not_missing)

    def finds_holes(self, column: pd.Series) -> np.ndarray:
        """The cells that hold one of the file's own words for a hole, or its code for one, such as -99."""
        if not (words := [word for word in self.missing if word not in self.not_missing]):
            return np.zeros(len(column), bool)
        if column.dtype.kind in "iuf":
            codes = pd.to_numeric(pd.Series(words).str.replace(self.decimal or ".", "."), errors="coerce")
            return column.isin(codes.dropna()).to_numpy(dtype=bool)
        return column.isin(words).to_numpy(dtype=bool) & (column.dtype.kind == "O")

    def stated(self) -> dict[str, Any]:
        """The fields that say something."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}


Notations = Mapping[Hashable, Notation]


def attach(table: pd.DataFrame, notations: Mapping[Any, Notation]) -> None:
    # As one string: pandas copies `attrs` deeply for every column that is taken, and saves them as JSON in Parquet.
    table.attrs[_KEY] = json.dumps({name: notation.stated() for name, notation in notations.items()})


def notations_in(table: pd.DataFrame | pd.Series) -> Notations:
    text = table.attrs.get(_KEY)
    return _parsed(text) if isinstance(text, str) else {}


def notation_of(column: pd.Series) -> Notation:
    return notations_in(column).get(column.name, Notation())


def notation_to_keep(column: pd.Series) -> Notation:
    """What a model remembers. A column may have changed since it was read, and what it holds now is no hole."""
    notation = notation_of(column)
    if notation.missing and notation.finds_holes(column).any():
        unused = (word for word in notation.missing if not replace(notation, missing=(word,)).finds_holes(column).any())
        notation = replace(notation, missing=tuple(unused))
    return replace(notation, guessed=()) if notation.guessed else notation


@lru_cache(maxsize=4)
def _parsed(text: str) -> Notations:
    return {name: Notation.of(stated) for name, stated in json.loads(text).items()}
