"""What the kernels pass to each other.

An *entry* is a sampled row packed as row << 32 | class << 12 | weight, and a node owns a slice of the entries. A
*group* is the rows of a node that share a value, and has `width` *cells* that sum them up. Gains are kept in rows, as
the text's gain₁ is: divide by the node's weight for the gain proper.
"""

from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import part

GINI, ENTROPY, MISCLASSIFICATION, SQUARED_ERROR, DENSITY = range(5)
# How a variable's candidates are listed: cuts of its values in order, each label against the rest, every subset of
# its labels, or cuts of its labels in the order of one class's share.
CUTS, SINGLES, SUBSETS, SHARES = range(4)
TODO, SPLIT, FORCED, PURE, MAX_DEPTH, FEW_ROWS, LOW_MISCLASSIFICATION, NO_SPLIT, LOW_GAIN, PRUNED = range(10)

EXHAUSTIVE_LABELS = 10
TIE = 1e-12
ROW_SHIFT, CLASS_SHIFT = 32, 12
WEIGHT_MASK = (1 << CLASS_SHIFT) - 1
LOW = (1 << 32) - 1

# The rows of a scorer's arrays. `groups`: each group's rank, the groups by share, 0, 1, 2, …, and each entry's group.
RANK, ORDER, NATURAL, GATHERED = range(4)
# `bits`: a bit per rank, a bit per word, and the groups before each word.
WORDS, SUMMARY, BEFORE = range(3)
# `sums`: the cells of the whole node, of the rows that are being divided, and of a left side; then the scorer's own.
WHOLE, TOTAL, LEFT, OWN = range(4)

# A node's `scattered` has the bit variable % 64 for each variable whose holes an ancestor sent to random sides.
NODE = np.dtype(
    [("seed", "u8"), ("value", "f8"), ("scattered", "i8")]
    + [(name, "i4") for name in ("variable", "left", "first", "last", "depth", "step", "after")]
    + [("kind", "i1"), ("status", "i1"), ("holes", "i1")],
    align=True,
)
COLUMN = np.dtype(
    [(name, "i8") for name in ("start", "levels", "method", "first_bit", "row_bits", "mask", "slot")]
    + [("is_label", "?"), ("has_holes", "?")],
    align=True,
)

integer: Any = np.int64
"""Widens a number, and keeps numba from compiling a callee once more for a literal argument."""


class Rules(NamedTuple):
    """The tree's parameters, as plain numbers."""

    criterion: int
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_misclassification: float
    min_decrease: float
    min_weight_share: float
    directs_holes: bool


class Columns(NamedTuple):
    """The features as ranks. Rank r of a column is values[start + r], and `levels` is a hole."""

    words: np.ndarray
    """int64, with a row's rank of a variable at the bit first_bit + row * row_bits, under its mask."""
    about: np.ndarray
    values: np.ndarray
    lists: np.ndarray
    """uint32: a row's rare flags that are 1 are lists[lists[row] : lists[row + 1]], each as its `slot`.

    Any other variable has the slot −1.
    """


@part
def mix(seed: Any, salt: Any) -> Any:
    """SplitMix64: a random number that depends on nothing but the two arguments."""
    z = seed + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@part
def below(seed: Any, salt: Any, count: int) -> Any:
    """A random whole number from 0 to count − 1."""
    return (integer(mix(seed, salt) >> np.uint64(33)) * count) >> 31


@part
def popcount(word: Any) -> Any:
    """The number of set bits. LLVM turns this pattern into one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return integer((x * np.uint64(0x0101010101010101)) >> np.uint64(56))


@part
def rank_of(words: Any, at: tuple[int, int, int], entry: int) -> Any:
    """An entry's rank, given its column's first_bit, row_bits and mask."""
    bit = at[0] + (entry >> ROW_SHIFT) * at[1]
    return (words[np.uint64(bit >> 6)] >> (bit & 63)) & at[2]


@part
def candidate_count(method: int, count: int) -> int:
    return (1 << (count - 1)) - 1 if method == SUBSETS else count - (method != SINGLES or count == 2)


@part
def next_move(method: int, candidate: int, groups: Any) -> tuple[int, int]:
    """The group that changes sides from one candidate to the next, with 1 if it goes left and −1 if it goes right."""
    if method == SUBSETS:  # In Gray code, a subset differs from the last by one label.
        group = popcount(candidate & ~(candidate + 1))
        return group, 1 - 2 * (((candidate + 1) >> (group + 1)) & 1)
    return integer(groups[ORDER if method == SHARES else NATURAL, candidate]), 1
