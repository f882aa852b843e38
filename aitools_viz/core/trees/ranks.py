"""The features as ranks, coded once for all trees and packed into as few bits as they need.

Growing a tree waits mostly on memory, so a table that fits the processor's cache grows several times as fast.
"""

from collections.abc import Iterator

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.kernels.records import COLUMN, CUTS, SINGLES, SUBSETS, Columns
from aitools_viz.core.trees.training import FEW_VALUES

_CACHED_BYTES = 1_000_000
_NARROW_COLUMNS = 64
_TILE = 512, 16
_ADDITIONS_A_LOOK, _FEWEST_LOOKS, _MOST_RAISED = 6, 4, 0.25


def rank_columns(X: np.ndarray, schema: Schema, split_family: str, sampled: int = 0) -> Columns:
    """Given the number of variables that are `sampled` at a node, rare flags are also listed by row where that pays."""
    about = np.zeros(len(schema), dtype=COLUMN)
    ranks, values, has_holes, sizes = [], [], [], schema.sizes.tolist()
    for size, column in zip(track(sizes, "Ranking columns", len(schema)), _copied_columns(X), strict=True):
        has_holes.append((is_hole := np.isnan(column)).any())
        if has_holes[-1]:
            column[is_hole] = size or np.inf  # Holes sort last, and NumPy sorts far faster without NaN.
        levels, own = (np.arange(size, dtype=np.float64), column) if size else _ranked(column)
        ranks.append(own.astype(np.min_scalar_type(len(levels))))
        values.append(levels)
    about["has_holes"], about["method"] = has_holes, [_method(size, split_family) for size in sizes]
    about["levels"], about["is_label"] = [len(levels) for levels in values], schema.sizes > 0
    about["start"] = np.cumsum(about["levels"]) - about["levels"]
    bits = [max(int(most).bit_length(), 1) for most in about["levels"] - 1 + about["has_holes"]]
    about["mask"] = [(1 << own) - 1 for own in bits]
    # When ranks overflow the cache, a narrow row is fetched once for all the variables sampled from it.
    by_row = len(X) * sum(bits) > 8 * _CACHED_BYTES and len(schema) <= _NARROW_COLUMNS
    words, about["first_bit"], about["row_bits"] = (_packed_by_row if by_row else _packed_by_column)(ranks, bits)
    rare = _rare_flags(ranks, bits, sampled / len(schema))
    about["slot"] = -1
    about["slot"][rare] = np.arange(len(rare))
    return Columns(words, about, np.concatenate(values), _lists([ranks[j] for j in rare]))


def overflows_the_cache(columns: Columns) -> bool:
    return columns.words.nbytes > _CACHED_BYTES


def ranks_of(columns: Columns, variable: int, rows: np.ndarray) -> np.ndarray:
    about = columns.about[variable]
    bits = about["first_bit"] + rows * about["row_bits"]
    return (columns.words[bits >> 6] >> (bits & 63)) & about["mask"]


def _copied_columns(X: np.ndarray) -> Iterator[np.ndarray]:
    """Tile by tile, since neighbouring columns share the lines of the cache."""
    rows, columns = _TILE
    for first in range(0, X.shape[1], columns):
        copies = np.empty((part := X[:, first : first + columns].T).shape)
        for start in range(0, len(X), rows):
            copies[:, start : start + rows] = part[:, start : start + rows]
        yield from copies


def _rare_flags(ranks: list[np.ndarray], bits: list[int], chance: float) -> list[int]:
    """The flags that cost less to add wherever they are 1 than to look up in each row of a node that samples them."""
    rows = len(ranks[0])
    most = rows * min(_ADDITIONS_A_LOOK * chance, _MOST_RAISED)
    rare = [j for j, own in enumerate(ranks) if bits[j] == 1 and np.count_nonzero(own) <= most]
    return rare if len(rare) * chance >= _FEWEST_LOOKS and rows + len(rare) * most < 2**31 else []


def _lists(flags: list[np.ndarray]) -> np.ndarray:
    """`Columns.lists` of these flags."""
    if not flags:
        return np.empty(0, np.uint32)
    keys = np.concatenate([np.flatnonzero(flag.view(bool)) << 32 | slot for slot, flag in enumerate(flags)])
    keys.sort()
    rows = len(flags[0])
    starts = rows + 1 + np.searchsorted(keys, np.arange(rows + 1) << 32)
    return np.concatenate([starts.astype(np.uint32), keys.astype(np.uint32)])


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


def _packed_by_column(ranks: list[np.ndarray], bits: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words, each column's first bit, and its bits from one row to the next. No rank straddles two words."""
    widths = [1 << (own - 1).bit_length() for own in bits]
    parts = []
    for column, width in zip(ranks, widths, strict=True):
        padded = np.zeros(-(-len(column) * width // 64) * (64 // width), dtype=f"<u{max(width // 8, 1)}")
        padded[: len(column)] = column
        if width == 1:
            padded = np.packbits(padded, bitorder="little")
        elif width < 8:
            padded = np.bitwise_or.reduce([padded[k :: 8 // width] << (k * width) for k in range(8 // width)])
        parts.append(padded.view("<i8"))
    sizes = np.array([len(part) for part in parts])
    return np.concatenate(parts), 64 * (np.cumsum(sizes) - sizes), np.array(widths)


def _packed_by_row(ranks: list[np.ndarray], bits: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    words, first_bits, used = [np.zeros(len(ranks[0]), dtype=np.int64)], [], 0
    for column, width in zip(ranks, bits, strict=True):
        if used + width > 64:
            words.append(np.zeros_like(words[0]))
            used = 0
        words[-1] |= column.astype(np.int64) << used
        first_bits.append(64 * (len(words) - 1) + used)
        used += width
    return np.column_stack(words).ravel(), np.array(first_bits), np.full(len(bits), 64 * len(words))
