"""Learning each column of some encoded rows from the others, and filling its holes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.data.outline import with_scales
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.filling.blend import MOST_ROWS_A_TREE, SHARE_A_TREE, Blend, blend_for
from aitools_viz.core.filling.features import Features, Reader
from aitools_viz.core.filling.normal import Normal
from aitools_viz.core.filling.terms import MOST_RELATED_TERMS, Terms, extent, shares_of
from aitools_viz.core.reporting import quiet
from aitools_viz.core.threads import in_threads

_MOST_ROWS, _ROWS_A_BLOCK = 100_000, 20_000
_ROWS_A_NORMAL, _ROWS_A_WIDE_NORMAL = 10_000, 1000
_CELLS_FOR_TREES, _FEWEST_TREES, _MOST_TREES = 3_000_000, 10, 50
_PRACTICE_HOLES, _FEWEST_ROWS_TO_PRACTISE = 0.08, 50


@dataclass(frozen=True, eq=False)
class Filler:
    """The model of one column."""

    position: int
    reader: Reader
    blends: tuple[Blend, ...]
    """One, unless a number has several `parts`. Then there is one for each, and a last that chooses among them."""

    @property
    def variable(self) -> Variable:
        return self.reader.terms.schema[self.position]

    def fills(self, rows: np.ndarray) -> np.ndarray:
        """The encoded values for the column's holes in these rows."""
        holes, related, found = np.flatnonzero(np.isnan(rows[:, self.position])), self.reader.related, [np.empty(0)]
        for start in range(0, len(holes), _ROWS_A_BLOCK):
            own = rows[holes[start : start + _ROWS_A_BLOCK]]
            found.append(self._predict(self.reader.features(own[:, related], self.reader.terms.values(own, related))))
        return np.concatenate(found)

    def _predict(self, features: Features) -> np.ndarray:
        if not isinstance(variable := self.variable, ContinuousVariable):
            return self.blends[0].predict(features)
        found = np.empty(len(features.linear))
        parts = self.blends[-1].predict(features) if len(self.blends) > 1 else np.zeros(len(found))
        for k in np.unique(parts).astype(int).tolist():
            low, high = extent(variable, *variable.parts[k])
            shares = self.blends[k].predict(features.of_rows(parts == k)).clip(0, 1).round(12)
            found[parts == k] = (1 - shares) * low + shares * high
        return variable.best_guess(found)


class Lesson:
    """A table's rows, prepared once for all its columns. A column's model depends on no other's."""

    def __init__(self, schema: Schema, rows: np.ndarray, seed: int) -> None:
        self.terms, self.seed = Terms.of(with_scales(schema, rows, "ranks"), rows), seed
        rng, columns = np.random.default_rng(seed), np.flatnonzero(self.terms.widths).tolist()
        self.rows, self.order, self.owners = rows, rng.permutation(len(rows)), self.terms.owners(columns)
        first = rows[self.order[:_MOST_ROWS]]
        self.related, self.normal = self.terms.related(first), None
        if 0 < len(self.owners) <= MOST_RELATED_TERMS:
            self.normal = Normal.of(self.terms.values(first[:_ROWS_A_NORMAL], columns))

    @cached_property
    def _hole_shares(self) -> np.ndarray:
        return np.isnan(self.rows).mean(axis=0)

    @property
    def fillable(self) -> list[int]:
        return np.flatnonzero(self._hole_shares < 1).tolist()

    def known(self, j: int) -> np.ndarray:
        """The rows to learn a column from, in a random order."""
        return self.order[~np.isnan(self.rows[self.order, j])][:_MOST_ROWS]

    def filler(self, j: int, known: np.ndarray | None = None) -> Filler:
        related, variable, known = self.related[j], self.terms.schema[j], self.known(j) if known is None else known
        if self.normal is not None:
            normal = self.normal.marginal(np.flatnonzero(self.owners != j))
        elif related:
            normal = Normal.of(self.terms.values(self.rows[self.order[:_ROWS_A_WIDE_NORMAL]], related))
        else:
            normal = Normal(np.empty(0), np.empty((0, 0)))
        reader, rows = Reader(self.terms, related, normal), self._with_practice_holes(self.rows[known], j)
        features, y = reader.features(rows[:, related], self.terms.values(rows, related)), rows[:, j]
        cells = min(SHARE_A_TREE * len(y), MOST_ROWS_A_TREE) * len(self.terms.schema)
        trees = int(np.clip(_CELLS_FOR_TREES / cells, _FEWEST_TREES, min(_MOST_TREES, _FEWEST_TREES + len(y) // 4)))
        seed = int(np.random.default_rng([self.seed, j]).integers(2**31))
        if not isinstance(variable, ContinuousVariable):
            return Filler(j, reader, (blend_for(features, y, variable.size, trees, seed),))
        parts, blends = np.searchsorted([low for low, _ in variable.parts], y, "right") - 1, []
        for k, part in enumerate(variable.parts):
            # A rare part may be lacking in a sample of very many rows, and is then never chosen.
            own = np.flatnonzero(parts == k) if (parts == k).any() else np.arange(1)
            blends.append(blend_for(features.of_rows(own), shares_of(y[own], *extent(variable, *part)), 0, trees, seed))
        if len(blends) > 1:
            blends.append(blend_for(features, parts, len(blends), trees, seed))
        return Filler(j, reader, tuple(blends))

    def _with_practice_holes(self, rows: np.ndarray, j: int) -> np.ndarray:
        """A later row may lack a cell that every training row has. So some rows lose a few, to show what then holds."""
        if len(rows) >= _FEWEST_ROWS_TO_PRACTISE:
            related, some = list(self.related[j]), rows[::3]
            chances = 3 * (_PRACTICE_HOLES - self._hole_shares[related])
            is_hidden = np.random.default_rng([self.seed, j, 1]).random((len(some), len(related))) < chances
            some[:, related] = np.where(is_hidden, np.nan, some[:, related])
        return rows


def each(job: Callable[[Any], Any], items: Sequence[Any], task: str, n_jobs: int | None) -> Iterator[Any]:
    """Progress is counted in columns, and not within them."""

    def quietly(item: Any) -> Any:
        with quiet():
            return job(item)

    return in_threads(quietly, items, task, n_jobs)
