"""How each column of a file was written. The table carries this in its `attrs`, and a model keeps it."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import pandas as pd

from aitools_viz.core.data.cells.holes import hole_words

KINDS = ("", "numbers", "dates", "labels")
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

    def stated(self) -> dict[str, Any]:
        """The fields that say something."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}


Notations = Mapping[Hashable, Notation]


def attach(table: pd.DataFrame, notations: Mapping[str, Notation]) -> None:
    # As one string: pandas copies `attrs` deeply for every column that is taken, and saves them as JSON in Parquet.
    table.attrs[_KEY] = json.dumps({name: notation.stated() for name, notation in notations.items()})


def notation_of(column: pd.Series) -> Notation:
    text = column.attrs.get(_KEY)
    return _parsed(text).get(column.name, Notation()) if isinstance(text, str) else Notation()


@lru_cache(maxsize=4)
def _parsed(text: str) -> Notations:
    return {name: Notation.of(stated) for name, stated in json.loads(text).items()}
