"""Numbering the texts of a column. Reading them can take as long as a search, so it is done a word at a time."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aitools_viz.core.compiling.kernel import kernel, part

Texts = tuple[np.ndarray, list[str]]
"""Each row's place among the distinct texts, or −1 for a hole, and those texts in order of appearance."""

_FEWEST_ROWS = 8192
"""In a shorter column the kernel would save too little to be worth compiling."""
_SLOT_BITS = 10
_MOST_TEXTS = 256


def numbered_texts(column: pd.Series) -> Texts | None:
    """None unless the column is one of Arrow's strings.

    >>> numbered_texts(pd.Series(["b", None, "a", "b"], dtype="string[pyarrow]"))
    (array([ 0, -1,  1,  0], dtype=int32), ['b', 'a'])
    """
    if not isinstance(column.dtype, pd.StringDtype) or column.dtype.storage != "pyarrow":
        return None
    texts = pa.array(column.array)
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    if len(texts) >= _FEWEST_ROWS and (found := _of_few(texts)):
        return found
    coded = texts.dictionary_encode()
    places = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return places.to_numpy(), coded.dictionary.to_pylist()


def _of_few(texts: Any) -> Texts | None:
    """The quick way, for a column without holes that has few distinct texts."""
    if texts.null_count or texts.type != pa.large_string() or sys.byteorder != "little":
        return None
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    own, ends = memoryview(data or b"")[ends[0] : ends[-1]], ends - ends[0]
    # A word is read from two, so the last text needs some to spare. What they hold is shifted out.
    words = np.empty(len(own) // 8 + 2, np.uint64)
    words.view(np.uint8)[: len(own)] = np.frombuffer(own, np.uint8)
    places, known = np.empty(len(texts), np.int64), np.empty((_MOST_TEXTS, 3), np.int64)
    if (count := _number(ends, words, np.zeros(1 << _SLOT_BITS, np.int64), known, places)) < 0:
        return None
    return places, [str(own[start : start + size], "utf-8") for _, start, size in known[:count].tolist()]


@part
def _word(words: np.ndarray, at: int, left: int) -> np.int64:
    """Eight bytes from `at` on, or the `left` that there are."""
    index, shift = np.uint64(at >> 3), np.uint64(at << 3 & 63)
    word = words[index] >> shift | words[index + np.uint64(1)] << np.uint64(1) << np.uint64(63) - shift
    return np.int64(word) << 64 - 8 * min(left, 8)


@kernel
def _number(ends: np.ndarray, words: np.ndarray, slots: np.ndarray, known: np.ndarray, places: np.ndarray) -> int:
    """Fill `places`, and `known` with each distinct text's hash, start and size. Gives their number, or −1 if too many.

    Twin: `tests/reference/compositional.py::numbered`.
    """
    count = 0
    for row in range(len(places)):
        start, size = ends[row], ends[row + 1] - ends[row]
        key = done = 0
        while done < size:
            key = (key ^ key >> 32 & 0xFFFFFFFF ^ _word(words, start + done, size - done)) * -7046029254386353131
            done += 8
        slot = key >> 64 - _SLOT_BITS & len(slots) - 1
        while slots[slot]:
            place = np.uint64(slots[slot] - 1)
            if known[place, 0] == key and known[place, 2] == size:
                # Where the hash and the later words agree, so does the first.
                done, other = 8, known[place, 1]
                while done < size and _word(words, start + done, size - done) == _word(
                    words, other + done, size - done
                ):
                    done += 8
                if done >= size:
                    break
            slot = slot + 1 & len(slots) - 1
        if not slots[slot]:
            if count == len(known):
                return -1
            known[count, 0], known[count, 1], known[count, 2] = key, start, size
            count += 1
            slots[slot] = count
        places[row] = slots[slot] - 1
    return count
