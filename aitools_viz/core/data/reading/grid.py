"""A file's rows of trimmed text cells, each row with its place in the file."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.reporting import track

_CELLS_A_CHUNK = 50_000

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty. Row i is on line `lines[i]`, and has `widths[i]` of the `cells` from `starts[i]`.

    `reach[i]` is its width up to its last filled cell. A worksheet has no `separator`, but may have `merged` cells.
    """

    cells: pa.Array
    starts: np.ndarray
    widths: np.ndarray
    reach: np.ndarray
    lines: np.ndarray
    separator: str | None
    merged: np.ndarray | None = None
    """For each cell, the index of the one whose value it shows."""
    typed: frozenset[int] = frozenset()
    """The positions at which a worksheet has fractions as numbers, whose point can be no thousands separator."""

    @classmethod
    def of(cls, rows: Iterable[Row], separator: str | None, expected_cells: int) -> "Grid":
        # A text file is small enough for offsets of 32 bits, which would otherwise outweigh its short cells.
        kind = pa.large_list(pa.large_string() if separator is None else pa.string())
        lines, chunks, widths, reach = array("q"), [], [], []
        for records in track(_chunks(rows, lines, kind), "Reading rows", expected_cells // _CELLS_A_CHUNK + 1):
            chunks.append(cells := pc.utf8_trim_whitespace(records.flatten()))
            offsets, filled = records.offsets.to_numpy(), np.flatnonzero(pc.binary_length(cells).to_numpy())
            widths.append(np.diff(offsets))
            reach.append(np.append(0, filled + 1)[np.searchsorted(filled, offsets[1:])] - offsets[:-1])
        sizes, ends = np.concatenate(widths), np.concatenate(reach)
        kept = ends > 0
        starts = (np.cumsum(sizes) - sizes)[kept]
        return cls(
            pa.concat_arrays(chunks), starts, sizes[kept], ends[kept], np.array(lines, np.int64)[kept], separator
        )

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {self.lines[row]}"

    def row(self, row: int) -> list[str]:
        """A merged cell's value stands only in its first column here, so that a wide title still looks like one."""
        return self.cells.slice(self.starts[row], self.widths[row]).to_pylist()

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        """The cells of `rows` at one position, which are empty in rows that are too short."""
        places = self.starts[rows] + position
        places = places if self.merged is None else self.merged.take(places, mode="clip")
        return self.cells.take(pa.array(places, mask=self.widths[rows] <= position)).fill_null("")

    def is_covered(self, position: int, rows: np.ndarray) -> np.ndarray:
        """Which of these cells lie under a merged one."""
        places = self.starts[rows] + position
        return np.zeros(len(rows), bool) if self.merged is None else self.merged[places] != places


def _chunks(rows: Iterable[Row], lines: array, kind: pa.DataType) -> Iterator[pa.Array]:
    chunk, size = [], 0
    for line, cells in rows:
        lines.append(line)
        chunk.append(cells)
        size += len(cells)
        if size >= _CELLS_A_CHUNK:
            yield pa.array(chunk, kind)
            chunk, size = [], 0
    yield pa.array(chunk, kind)
