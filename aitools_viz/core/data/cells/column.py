"""A column of text cells, in which each distinct cell is looked at once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Column:
    """Cell i is `labels[codes[i]]`, or a hole where the code is -1. `place` says where cell i is in the file."""

    name: str
    labels: pa.Array
    codes: np.ndarray
    place: Callable[[int], str]

    @classmethod
    def of(cls, name: str, cells: pa.Array, place: Callable[[int], str]) -> "Column":
        encoded = cells.dictionary_encode()
        return cls(name, encoded.dictionary, encoded.indices.to_numpy(), place)

    def __len__(self) -> int:
        return len(self.labels)

    def without(self, chosen: np.ndarray) -> "Column":
        """With holes in place of the chosen labels."""
        if not chosen.any():
            return self
        codes = np.append(np.where(chosen, -1, np.cumsum(~chosen) - 1), -1).astype(np.int32)
        return replace(self, labels=self.labels.filter(~chosen), codes=codes[self.codes])

    def matches(self, pattern: str) -> np.ndarray:
        return matching(self.labels, pattern)

    def all_match(self, pattern: str) -> bool:
        return bool(matching(self.labels[:50], pattern).all() and (len(self) <= 50 or self.matches(pattern).all()))

    def is_in(self, words: Collection[str]) -> np.ndarray:
        return pc.is_in(self.labels, pa.array(list(words), self.labels.type)).to_numpy(zero_copy_only=False)

    def words(self, chosen: np.ndarray) -> list[str]:
        return self.labels.filter(chosen).to_pylist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self) + 1)[1:]

    def share(self, chosen: np.ndarray) -> float:
        """The share of the filled cells that have one of the chosen labels."""
        return float(self.counts[chosen].sum() / max(self.counts.sum(), 1))

    def cite(self, chosen: np.ndarray) -> str:
        """The first cell that has one of the chosen labels."""
        code = int(np.argmax(chosen))
        return f"{self.labels[code].as_py()[:60]!r} on {self.place(int(np.argmax(self.codes == code)))}"

    def spread(self, values: pd.Series) -> pd.Series:
        """From a value per label to a value per cell."""
        return pd.Series(values.array.take(self.codes, allow_fill=True)).infer_objects()
