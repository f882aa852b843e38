"""The features as ranks, coded once for all trees and packed into as few bits as they need.

Growing a tree waits mostly on memory, so a table that fits the processor's cache grows several times as fast.
"""

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.kernels.records import COLUMN, CUTS, SINGLES, SUBSETS, Columns
from aitools_viz.core.trees.training import FEW_VALUES

_CACHED_BYTES = 1_000_000
_NARROW_COLUMNS = 64


def rank_columns(X: np.ndarray, schema: Schema, split_family: str) -> Columns:
    about = np.zeros(len(schema), dtype=COLUMN)
    ranks, values = np.empty(X.T.shape, dtype=np.uint32), []
    for j, size in enumerate(track(schema.sizes, "Ranking columns", len(schema))):
        column = X[:, j].copy()
        is_hole = np.isnan(column)
        column[is_hole] = size or np.inf  # Holes sort last, and NumPy sorts far faster without NaN.
        levels, ranks[j] = (np.arange(size, dtype=np.float64), column) if size else _ranked(column)
        values.append(levels)
        about["has_holes"][j], about["method"][j] = is_hole.any(), _method(size, split_family)
    about["levels"], about["is_label"] = [len(levels) for levels in values], schema.sizes > 0
    about["start"] = np.cumsum(about["levels"]) - about["levels"]
    bits = [max(int(most).bit_length(), 1) for most in about["levels"] - 1 + about["has_holes"]]
    about["mask"] = [(1 << own) - 1 for own in bits]
    # When ranks overflow the cache, a narrow row is fetched once for all the variables sampled from it.
    by_row = len(X) * sum(bits) > 8 * _CACHED_BYTES and len(schema) <= _NARROW_COLUMNS
    words, about["first_bit"], about["row_bits"] = (_packed_by_row if by_row else _packed_by_column)(ranks, bits)
    return Columns(words, about, np.concatenate(values))


def overflows_the_cache(columns: Columns) -> bool:
    return columns.words.nbytes > _CACHED_BYTES


def ranks_of(columns: Columns, variable: int, rows: np.ndarray) -> np.ndarray:
    about = columns.about[variable]
    bits = about["first_bit"] + rows * about["row_bits"]
    return (columns.words[bits >> 6] >> (bits & 63)) & about["mask"]


def _ranked(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct finite values in order, and each row's place among them."""
    sample = column[:: len(column) // 256 + 1]
    if 2 * len(np.unique(sample)) < len(sample):
        # Sorting the values alone is far quicker when many are equal.
        levels = np.unique(column)
        ranks = np.searchsorted(levels, column)
    else:
        order, ranks = np.argsort(column), np.empty(len(column), dtype=np.uint32)
        ascending = column[order]
        is_new = np.concatenate([[True], ascending[1:] != ascending[:-1]])
        levels, ranks[order] = ascending[is_new], np.cumsum(is_new, dtype=np.uint32) - 1
    return levels[levels < np.inf], ranks


def _method(labels: int, split_family: str) -> int:
    if labels == 0 or split_family == "threshold" or (split_family == "by-cardinality" and labels > FEW_VALUES):
        return CUTS
    return SUBSETS if split_family == "threshold-subset" else SINGLES


def _packed_by_column(ranks: np.ndarray, bits: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words, each column's first bit, and its bits from one row to the next. No rank straddles two words."""
    widths = [1 << (own - 1).bit_length() for own in bits]
    parts = []
    for column, width in zip(ranks, widths, strict=True):
        padded = np.zeros(-(-len(column) * width // 64) * (64 // width), dtype=f"<u{max(width // 8, 1)}")
        padded[: len(column)] = column
        if width < 8:
            padded = np.bitwise_or.reduce([padded[k :: 8 // width] << (k * width) for k in range(8 // width)])
        parts.append(padded.view("<i8"))
    sizes = np.array([len(part) for part in parts])
    return np.concatenate(parts), 64 * (np.cumsum(sizes) - sizes), np.array(widths)


def _packed_by_row(ranks: np.ndarray, bits: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    words, first_bits, used = [np.zeros(ranks.shape[1], dtype=np.int64)], [], 0
    for column, width in zip(ranks, bits, strict=True):
        if used + width > 64:
            words.append(np.zeros_like(words[0]))
            used = 0
        words[-1] |= column.astype(np.int64) << used
        first_bits.append(64 * (len(words) - 1) + used)
        used += width
    return np.column_stack(words).ravel(), np.array(first_bits), np.full(len(bits), 64 * len(words))
