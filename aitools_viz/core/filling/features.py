"""What one column's model reads of a row: its related columns, as they are and with their holes stood in for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.filling.normal import Normal
from aitools_viz.core.filling.terms import Terms, shares_of


class Features(NamedTuple):
    linear: np.ndarray
    """Without holes: the terms, and then each number in its own units."""
    filled: np.ndarray
    """A column for each related one, without holes."""
    holed: np.ndarray
    sizes: np.ndarray
    """The number of labels in each of those columns, and 0 for a number or for two labels."""

    def of_rows(self, which: np.ndarray) -> "Features":
        return Features(self.linear[which], self.filled[which], self.holed[which], self.sizes)


@dataclass(frozen=True, eq=False)
class Reader:
    """The stand-ins never depend on the column that is to be filled, so its known rows look just like its holes."""

    terms: Terms
    related: tuple[int, ...]
    normal: Normal
    """Of the related columns' terms."""

    @property
    def sizes(self) -> np.ndarray:
        """Where the terms leave out several labels, a hole is one more label."""
        sizes = self.terms.schema.sizes[list(self.related)]
        return np.where(sizes > 2, sizes + (self.terms.widths[list(self.related)] < sizes - 1), 0)

    @property
    def width(self) -> int:
        """Of `Features.linear`."""
        return len(self.normal.mean) + int(self.terms.schema.is_number[list(self.related)].sum())

    def features(self, cells: np.ndarray, values: np.ndarray) -> Features:
        """From the encoded cells of the related columns, and their terms' values."""
        whole, owners, is_hole = self.normal.completed(values), self.terms.owners(self.related), np.isnan(cells)
        filled, amounts = cells.copy(), []
        for k, j in enumerate(self.related):
            variable, own, holes = self.terms.schema[j], whole[:, owners == j], is_hole[:, k]
            if isinstance(variable, ContinuousVariable):
                filled[holes, k] = variable.scale.value(own[holes, 0])
                amounts.append(shares_of(filled[:, k], *self.terms.extents[j]))
            if variable.size <= 2:
                # Rounded, so that the last bits of a sum cannot change a row's side of a split.
                filled[:, k] = own[:, 0].round(7)
            elif len(labels := self.terms.labels[j]) < variable.size - 1:
                filled[holes, k] = variable.size
            else:
                codes = np.append(labels, np.setdiff1d(np.arange(variable.size), labels))
                filled[holes, k] = codes[np.column_stack([own[holes], 1 - own[holes].sum(axis=1)]).argmax(axis=1)]
        return Features(np.column_stack([whole, *amounts]), filled, np.where(is_hole, np.nan, filled), self.sizes)
